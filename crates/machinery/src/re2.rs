//! Regular expressions with Go's syntax and meaning.
//!
//! The `regex` crate has the same matching rules but another dialect: its `\d`, `\w`, `\s` and `\b` are Unicode, it
//! gives meaning to `[`, `&&` and `--` in a class, and it rejects `\Q..\E`, `[\w-.]` and a literal `{`. A pattern is
//! therefore rewritten before it is compiled.

use regex::{Regex, RegexBuilder};

const MAX_PATTERN_BYTES: usize = 64 << 10;
const MAX_COMPILED_BYTES: usize = 8 << 20;
/// Go's bound on a repeat count, and on the product of nested ones.
const MAX_REPEAT: u32 = 1000;
/// What a class such as `\pL` counts for in [`size`].
const UNICODE_CLASS_SIZE: usize = 300;

/// Why a pattern cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("error parsing regexp: {problem}: `{fragment}`")]
pub struct Error {
    problem: &'static str,
    fragment: String,
}

fn error(problem: &'static str, fragment: &str) -> Error {
    Error { problem, fragment: fragment.chars().take(256).collect() }
}

/// Compiles `pattern` as Go's `regexp.Compile` reads it.
pub fn compile(pattern: &str) -> Result<Regex, Error> {
    let (rewritten, _) = rewrite(pattern)?;
    RegexBuilder::new(&rewritten).size_limit(MAX_COMPILED_BYTES).build().map_err(|cause| match cause {
        regex::Error::CompiledTooBig(_) => error("expression too large", pattern),
        _ => error("invalid character class or nesting too deep", pattern),
    })
}

/// The pattern's length with every repeat written out, which compiling takes time and memory in proportion to.
pub fn size(pattern: &str) -> usize {
    rewrite(pattern).map_or(pattern.len(), |(_, size)| size)
}

fn rewrite(pattern: &str) -> Result<(String, usize), Error> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(error("expression too large", pattern));
    }
    Rewriter { pattern, rest: pattern, out: String::new() }.run()
}

/// How much a part of a pattern holds.
#[derive(Clone, Copy)]
struct Extent {
    /// How often its most repeated part occurs.
    copies: u32,
    size: usize,
}

impl Extent {
    const EMPTY: Self = Self { copies: 1, size: 0 };

    fn add(&mut self, part: Self) {
        *self = Self { copies: self.copies.max(part.copies), size: self.size + part.size };
    }
}

enum Atom {
    Char(char),
    /// In the `regex` crate's syntax, valid inside and outside of brackets.
    Class(String),
}

struct Rewriter<'a> {
    pattern: &'a str,
    rest: &'a str,
    out: String,
}

impl<'a> Rewriter<'a> {
    fn run(mut self) -> Result<(String, usize), Error> {
        let (mut operand, mut group, mut outer) = (None::<Extent>, Extent::EMPTY, Vec::new());
        let mut last_repeat = None;
        loop {
            let (start, written) = (self.rest, self.out.len());
            if let Some(count) = self.repeat()? {
                let refuse = |problem| error(problem, self.since(last_repeat.unwrap_or(start)));
                let repeated = match operand {
                    _ if last_repeat.is_some() => return Err(refuse("invalid nested repetition operator")),
                    None => return Err(refuse("missing argument to repetition operator")),
                    Some(it) if it.copies.saturating_mul(count) > MAX_REPEAT => {
                        return Err(refuse("invalid repeat count"));
                    }
                    Some(it) => it,
                };
                group.add(Extent {
                    copies: repeated.copies * count,
                    size: repeated.size * count.saturating_sub(1) as usize,
                });
                self.out.push_str(self.since(start));
                last_repeat = Some(start);
                continue;
            }
            let Some(next) = self.next() else { break };
            (operand, last_repeat) = (None, None);
            match next {
                '(' if self.open_group(start)? => outer.push(std::mem::replace(&mut group, Extent::EMPTY)),
                '(' => {}
                ')' => {
                    let enclosing = outer.pop().ok_or_else(|| error("unexpected )", self.pattern))?;
                    operand = Some(std::mem::replace(&mut group, enclosing));
                    self.out.push(')');
                }
                '^' | '$' | '.' | '|' => self.out.push(next),
                '[' => self.class(start)?,
                '\\' => self.escape_outside_class(start)?,
                _ => self.push(Atom::Char(next)),
            }
            if !matches!(next, '(' | ')' | '|') {
                let text = &self.out[written..];
                let tables = text.matches(r"\p{").count() + text.matches(r"\P{").count();
                operand = Some(Extent { copies: 1, size: text.len() + tables * UNICODE_CLASS_SIZE });
            }
            group.add(operand.unwrap_or(Extent::EMPTY));
        }
        if outer.is_empty() { Ok((self.out, group.size)) } else { Err(error("missing closing )", self.pattern)) }
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, limit: usize, accept: impl Fn(&u8) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.bytes().take(limit).take_while(accept).count());
        self.rest = rest;
        taken
    }

    fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }

    fn push(&mut self, atom: Atom) {
        match atom {
            Atom::Char(literal) => self.out.push_str(&regex::escape(literal.encode_utf8(&mut [0; 4]))),
            Atom::Class(class) => self.out.push_str(&class),
        }
    }

    /// Consumes a repetition operator, and returns how many copies of its operand it needs.
    fn repeat(&mut self) -> Result<Option<u32>, Error> {
        let start = self.rest;
        let mut count = 1;
        if self.eat("{") {
            let min = self.count();
            let max = if self.eat(",") && !self.rest.starts_with('}') { self.count() } else { min };
            let (Some(min), Some(max), true) = (min, max, self.eat("}")) else {
                self.rest = start;
                return Ok(None);
            };
            if min > max {
                return Err(error("invalid repeat count", self.since(start)));
            }
            count = max;
        } else if !(self.eat("*") || self.eat("+") || self.eat("?")) {
            return Ok(None);
        }
        self.eat("?");
        Ok(Some(count))
    }

    fn count(&mut self) -> Option<u32> {
        let digits = self.take_while(usize::MAX, u8::is_ascii_digit);
        (digits == "0" || !(digits.is_empty() || digits.starts_with('0'))).then(|| digits.parse().unwrap_or(u32::MAX))
    }

    /// Returns false for `(?flags)`, which opens nothing.
    fn open_group(&mut self, start: &'a str) -> Result<bool, Error> {
        if self.eat("?P<") || self.eat("?<") {
            let name = self.take_while(usize::MAX, |byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            if name.is_empty() || !self.eat(">") {
                return Err(error("invalid named capture", start));
            }
        } else if self.eat("?") {
            let flags = self.take_while(usize::MAX, |byte| b"imsU-".contains(byte));
            let end = self.next();
            if !matches!(end, Some(':' | ')')) || flags.ends_with('-') || flags.matches('-').count() > 1 {
                return Err(error("invalid or unsupported Perl syntax", self.since(start)));
            }
            if !flags.is_empty() || end == Some(':') {
                self.out.push_str(self.since(start));
            }
            return Ok(end == Some(':'));
        }
        self.out.push_str("(?:");
        Ok(true)
    }

    fn escape_outside_class(&mut self, start: &'a str) -> Result<(), Error> {
        if self.eat("Q") {
            let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            self.out.push_str(&regex::escape(quoted));
            self.rest = rest;
        } else if self.eat("A") || self.eat("z") || self.eat("b") || self.eat("B") {
            self.out.push_str(&format!("(?-u:{})", self.since(start)));
        } else {
            let atom = self.escape(start)?;
            self.push(atom);
        }
        Ok(())
    }

    fn escape(&mut self, start: &'a str) -> Result<Atom, Error> {
        let letter = self.next().ok_or_else(|| error("trailing backslash at end of expression", ""))?;
        let class = |members| {
            let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
            Ok(Atom::Class(format!("[{negation}{members}]")))
        };
        let is_octal = |byte: &u8| (b'0'..=b'7').contains(byte);
        let code = match letter {
            'd' | 'D' => return class("0-9"),
            'w' | 'W' => return class("0-9A-Za-z_"),
            's' | 'S' => return class(r"\t\n\f\r "),
            'p' | 'P' => return self.unicode_class(letter == 'P', start),
            'a' => Some(7),
            't' => Some(9),
            'n' => Some(10),
            'v' => Some(11),
            'f' => Some(12),
            'r' => Some(13),
            // A lone digit other than 0 would be a backreference.
            '0'..='7' if letter == '0' || self.rest.as_bytes().first().is_some_and(is_octal) => {
                self.take_while(2, is_octal);
                u32::from_str_radix(&self.since(start)[1..], 8).ok()
            }
            'x' if self.eat("{") => {
                let digits = self.take_while(usize::MAX, u8::is_ascii_hexdigit);
                u32::from_str_radix(digits, 16).ok().filter(|_| self.eat("}"))
            }
            'x' => {
                let digits = self.take_while(2, u8::is_ascii_hexdigit);
                u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 2)
            }
            _ => (letter.is_ascii() && !letter.is_ascii_alphanumeric()).then_some(letter.into()),
        };
        code.and_then(char::from_u32).map(Atom::Char).ok_or_else(|| error("invalid escape sequence", self.since(start)))
    }

    fn unicode_class(&mut self, negated: bool, start: &'a str) -> Result<Atom, Error> {
        let braced = self.eat("{");
        let negated = negated != (braced && self.eat("^"));
        let limit = if braced { usize::MAX } else { 1 };
        let name = self.take_while(limit, |byte| byte.is_ascii_alphabetic() || *byte == b'_');
        if name.is_empty() || (braced && !self.eat("}")) {
            return Err(error("invalid character class range", self.since(start)));
        }
        Ok(Atom::Class(format!(r"\{}{{{name}}}", if negated { 'P' } else { 'p' })))
    }

    fn class(&mut self, class_start: &'a str) -> Result<(), Error> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        // A `]` that comes first is a member.
        loop {
            let start = self.rest;
            let low = self.member(class_start)?;
            let from = if let Atom::Char(from) = low { Some(from) } else { None };
            self.push(low);
            if let Some(from) = from
                && !self.rest.starts_with("-]")
                && self.eat("-")
            {
                self.out.push('-');
                match self.member(class_start)? {
                    Atom::Char(to) if from <= to => self.push(Atom::Char(to)),
                    _ => return Err(error("invalid character class range", self.since(start))),
                }
            }
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn member(&mut self, class_start: &'a str) -> Result<Atom, Error> {
        const NAMES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        let start = self.rest;
        if let Some((name, rest)) = start.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
            self.rest = rest;
            if !NAMES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
                return Err(error("invalid character class range", self.since(start)));
            }
            return Ok(Atom::Class(self.since(start).to_owned()));
        }
        match self.next().ok_or_else(|| error("missing closing ]", class_start))? {
            '\\' => self.escape(start),
            literal => Ok(Atom::Char(literal)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{compile, size};

    #[test]
    fn size_counts_repeats_written_out() {
        assert_eq!(["abc", "a{10}", "x(ab{5}|c){10}", "(ab)*"].map(size), [3, 10, 71, 2]);
    }

    #[test]
    fn patterns_mean_what_they_mean_in_go() {
        for (pattern, matching, other) in [
            (r"^\d+$", "42", "٤٢"),
            (r"^\w+$", "a_1", "é"),
            (r"^[^\W]$", "a", "é"),
            (r"^\s$", " ", "\u{b}"),
            (r"a\b", "aé", "ab"),
            (r"a\B", "ab", "aé"),
            (r"^\Qa.b\E+$", "a.bb", "axb"),
            (r"^[\w-.]+$", "a-b.c", "a/b"),
            (r"^[a&&b[]+$", "a&[", "c"),
            (r"^[]a-]+$", "]-", "b"),
            (r"^[+--]$", ",", "."),
            (r"^{{.*}}$", "{{a}}", "a"),
            (r"^a{,2}$", "a{,2}", "aa"),
            (r"^(?P<n>a){2,}?$", "aaa", "a"),
            (r"(?i)^[[:lower:]]\<\/\101\x42\x{43}$", "X</abc", "x/abc"),
            (r"^\pL\p{^Greek}$", "αa", "aα"),
            (r"\Aa\z", "a", "a\n"),
        ] {
            let regex = compile(pattern).expect(pattern);
            assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern}");
        }
    }

    #[test]
    fn what_go_refuses_is_refused() {
        for (pattern, message) in [
            ("(a", "missing closing ): `(a`"),
            ("a)", "unexpected ): `a)`"),
            ("x[a", "missing closing ]: `[a`"),
            ("a**", "invalid nested repetition operator: `**`"),
            ("*a", "missing argument to repetition operator: `*`"),
            ("(?!a)", "invalid or unsupported Perl syntax: `(?!`"),
            (r"(a)\1", r"invalid escape sequence: `\1`"),
            (r"\u0041", r"invalid escape sequence: `\u`"),
            ("[z-a]", "invalid character class range: `z-a`"),
            ("a{1001}", "invalid repeat count: `{1001}`"),
            ("(a{100}){11}", "invalid repeat count: `{11}`"),
        ] {
            assert_eq!(compile(pattern).expect_err(pattern).to_string(), format!("error parsing regexp: {message}"));
        }
        assert!(compile(&"a".repeat(100_000)).is_err());
        assert!(compile(&format!("{}{}", "(".repeat(9000), ")".repeat(9000))).is_err());
    }
}
