//! Chart versions and constraints, in Helm's dialect.
//!
//! Cargo's, which the `semver` crate reads, has no `||`, `!=` or `a - b`, and takes a bare `1.2` for `^1.2`.

use semver::Version;

/// Longer ones first, and last the one that is left out.
const OPERATORS: [&str; 12] = ["!=", ">=", "=>", "<=", "=<", "~>", ">", "<", "~", "^", "=", ""];

/// A version whose last numbers may be missing, or wildcards.
#[derive(Clone, Debug)]
struct Pattern {
    lowest: Version,
    /// How many of the three numbers are written.
    given: usize,
}

impl Pattern {
    fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let (core, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
        let written = core.split('.').take_while(|part| !["x", "X", "*"].contains(part));
        let mut numbers: Vec<u64> = written.map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let given = numbers.len();
        numbers.resize(given.max(3), 0);
        let [major, minor, patch] = numbers[..] else { return None };
        Some(Self { lowest: format!("{major}.{minor}.{patch}{suffix}").parse().ok()?, given })
    }

    fn admits(&self, operator: &str, version: &Version) -> bool {
        let numbers = |it: &Version| [it.major, it.minor, it.patch];
        let shares = |count: usize| numbers(version).starts_with(&numbers(&self.lowest)[..count.min(self.given)]);
        let order = version.cmp_precedence(&self.lowest);
        let equal = if self.given == 3 { order.is_eq() } else { shares(3) };
        match operator {
            "!=" => !equal,
            ">" => order.is_gt() && !equal,
            "<" => order.is_lt(),
            ">=" | "=>" => order.is_ge(),
            "<=" | "=<" => order.is_lt() || equal,
            "~" | "~>" => order.is_ge() && shares(2),
            "^" => order.is_ge() && shares(1 + numbers(&self.lowest).iter().take_while(|it| **it == 0).count()),
            _ => order.is_ge() && equal,
        }
    }
}

/// Whether a text names one version, with all three numbers.
pub fn is_exact(text: &str) -> bool {
    Pattern::parse(text).is_some_and(|pattern| pattern.given == 3)
}

/// What `--version` and a dependency's `version` hold.
#[derive(Clone, Debug)]
pub struct Constraint {
    pub text: String,
    /// A version must meet all the comparisons of one alternative.
    alternatives: Vec<Vec<(&'static str, Pattern)>>,
}

impl std::str::FromStr for Constraint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let alternatives = text.split("||").map(comparisons).collect::<Option<_>>();
        let alternatives = alternatives.ok_or("it is neither a version such as 1.2.3 nor a constraint such as ^1.2")?;
        Ok(Self { text: text.trim().into(), alternatives })
    }
}

fn comparisons(text: &str) -> Option<Vec<(&'static str, Pattern)>> {
    let mut words = text.split([' ', ',']).filter(|word| !word.is_empty()).peekable();
    let mut all = Vec::new();
    while let Some(word) = words.next() {
        let (operator, rest) = OPERATORS.into_iter().find_map(|it| Some((it, word.strip_prefix(it)?)))?;
        let pattern = Pattern::parse(if rest.is_empty() { words.next()? } else { rest })?;
        match words.next_if_eq(&"-") {
            Some(_) => all.extend([(">=", pattern), ("<=", Pattern::parse(words.next()?)?)]),
            None => all.push((operator, pattern)),
        }
    }
    (!all.is_empty()).then_some(all)
}

impl Constraint {
    /// Whether one version comes after another.
    pub fn is_newer(version: &str, than: &str) -> bool {
        Pattern::parse(version)
            .zip(Pattern::parse(than))
            .is_some_and(|(a, b)| a.lowest.cmp_precedence(&b.lowest).is_gt())
    }

    /// The version that is spelled as the constraint is, or else the highest that meets it.
    pub fn choose<T>(&self, among: impl IntoIterator<Item = T>, version: impl Fn(&T) -> &str) -> Option<T> {
        let ranked = among.into_iter().filter_map(|candidate| {
            let parsed = Pattern::parse(version(&candidate))?.lowest;
            self.admits(&parsed).then(|| ((version(&candidate) == self.text, parsed), candidate))
        });
        ranked.max_by(|a, b| a.0.cmp(&b.0)).map(|(_, candidate)| candidate)
    }

    /// A pre-release counts only for an alternative that names one.
    fn admits(&self, version: &Version) -> bool {
        self.alternatives.iter().any(|all| {
            (version.pre.is_empty() || all.iter().any(|(_, pattern)| !pattern.lowest.pre.is_empty()))
                && all.iter().all(|(operator, pattern)| pattern.admits(operator, version))
        })
    }
}
