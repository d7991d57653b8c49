//! The syntax of names and labels. Each check returns Kubernetes' messages, and none for a valid value.

const LABEL_LENGTH: usize = 63;
const SUBDOMAIN_LENGTH: usize = 253;

const DNS1035_SYNTAX: &str = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an \
    alphabetic character, and end with an alphanumeric character (e.g. 'my-name',  or 'abc-123', regex used for \
    validation is '[a-z]([-a-z0-9]*[a-z0-9])?')";
const DNS1123_SYNTAX: &str = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and \
    must start and end with an alphanumeric character (e.g. 'my-name',  or '123-abc', regex used for validation is \
    '[a-z0-9]([-a-z0-9]*[a-z0-9])?')";
const SUBDOMAIN_SYNTAX: &str = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' \
    or '.', and must start and end with an alphanumeric character (e.g. 'example.com', regex used for validation is \
    '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";
const NAME_SYNTAX: &str = "must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an \
    alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used for validation is \
    '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";
const VALUE_SYNTAX: &str = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or \
    '.', and must start and end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  or '12345', regex \
    used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";

/// A label that starts with a letter, as the name of a Service must.
pub fn dns1035_label(value: &str) -> Vec<String> {
    let valid = is_dns_label(value) && value.starts_with(|first: char| first.is_ascii_lowercase());
    check(value, LABEL_LENGTH, valid, DNS1035_SYNTAX)
}

/// A label that may start with a digit, as the name of a namespace may.
pub fn dns1123_label(value: &str) -> Vec<String> {
    let syntax = if is_subdomain(value) { "must not contain dots" } else { DNS1123_SYNTAX };
    check(value, LABEL_LENGTH, is_dns_label(value), syntax)
}

/// Labels joined by dots.
pub fn dns1123_subdomain(value: &str) -> Vec<String> {
    check(value, SUBDOMAIN_LENGTH, is_subdomain(value), SUBDOMAIN_SYNTAX)
}

/// The key of a label or annotation, or a finalizer: a name with an optional `subdomain/` before it.
pub fn qualified_name(value: &str) -> Vec<String> {
    let (mut messages, name) = match value.split_once('/') {
        None => (Vec::new(), value),
        Some((_, name)) if name.contains('/') => {
            return vec![format!(
                "a qualified name {NAME_SYNTAX} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')"
            )];
        }
        Some(("", name)) => (vec!["prefix part must be non-empty".to_owned()], name),
        Some((prefix, name)) => {
            (dns1123_subdomain(prefix).iter().map(|why| format!("prefix part {why}")).collect(), name)
        }
    };
    if name.is_empty() {
        messages.push("name part must be non-empty".to_owned());
    }
    messages.extend(check(name, LABEL_LENGTH, is_name(name), NAME_SYNTAX).iter().map(|why| format!("name part {why}")));
    messages
}

/// The value of a label.
pub fn label_value(value: &str) -> Vec<String> {
    check(value, LABEL_LENGTH, value.is_empty() || is_name(value), VALUE_SYNTAX)
}

/// A name that can stand as one segment of a URL's path.
pub fn path_segment(value: &str) -> Vec<String> {
    if matches!(value, "." | "..") {
        return vec![format!("may not be '{value}'")];
    }
    ['/', '%'].into_iter().filter(|bad| value.contains(*bad)).map(|bad| format!("may not contain '{bad}'")).collect()
}

fn check(value: &str, max_length: usize, well_formed: bool, syntax: &str) -> Vec<String> {
    let too_long = (value.len() > max_length).then(|| format!("must be no more than {max_length} characters"));
    too_long.into_iter().chain((!well_formed).then(|| syntax.to_owned())).collect()
}

fn is_dns_label(value: &str) -> bool {
    is_word(value, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

fn is_subdomain(value: &str) -> bool {
    value.split('.').all(is_dns_label)
}

fn is_name(value: &str) -> bool {
    is_word(value, u8::is_ascii_alphanumeric, b"-_.")
}

/// Whether `value` starts and ends with a `letter` and has only those and `inner` between.
fn is_word(value: &str, letter: impl Fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = value.as_bytes();
    bytes.first().is_some_and(&letter)
        && bytes.last().is_some_and(&letter)
        && bytes.iter().all(|byte| letter(byte) || inner.contains(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_syntax_has_its_own_edges() {
        type Check = fn(&str) -> Vec<String>;
        let (longest, too_long) = ("a".repeat(63), "a".repeat(64));
        let cases: [(Check, &[&str], &[&str]); 6] = [
            (dns1035_label, &["a", "a-1", &longest], &["", "1a", "a-", "A", "a.b", "a\n", &too_long]),
            (dns1123_label, &["1a", &longest], &["", "-a", "a.b", "a_b", &too_long]),
            (dns1123_subdomain, &["a.b-c.1", &too_long], &["", "a..b", ".a", "a.B"]),
            (qualified_name, &["A_b.c", "a.io/B"], &["", "/a", "a/", "a/b/c", "A.io/b", "é", &too_long]),
            (label_value, &["", "A_b.c"], &["a/b", "_a", &too_long]),
            (path_segment, &["a:b", "..."], &[".", "..", "a/b", "a%2f"]),
        ];
        for (check, good, bad) in cases {
            good.iter().for_each(|value| assert_eq!(check(value), [""; 0], "{value}"));
            bad.iter().for_each(|value| assert_ne!(check(value), [""; 0], "{value}"));
        }
    }
}
