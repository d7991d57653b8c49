//! URLs as Go reads them. It takes much that RFC 3986 and browsers do not, such as a space in a path.

use super::{is_ipv6, is_match};

/// An absolute URL or an absolute path.
pub(super) fn is_request_uri(text: &str) -> bool {
    text == "*" || ((text.starts_with('/') || has_scheme(text)) && parses(text, has_scheme(text)))
}

pub(super) fn is_absolute(text: &str) -> bool {
    has_scheme(text) && is_url(text)
}

pub(super) fn is_reference(text: &str) -> bool {
    !text.contains('\\') && is_url(text)
}

pub(super) fn is_template(text: &str) -> bool {
    let path = text.split(['?', '#']).next().unwrap_or_default();
    is_url(text) && path.split('/').all(|segment| is_match!(r"^([^{}]|\{[^{}]*\})*$", segment))
}

fn has_scheme(text: &str) -> bool {
    is_match!("^[a-zA-Z][-+.a-zA-Z0-9]*:", text)
}

fn is_url(text: &str) -> bool {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    let authority = has_scheme(text) || !text.starts_with("///");
    is_escaped(fragment) && parses(text, authority)
}

fn parses(text: &str, may_have_authority: bool) -> bool {
    let rest = text.split('?').next().unwrap_or_default();
    let rest = if has_scheme(rest) { rest.split_once(':').map_or(rest, |(_, rest)| rest) } else { rest };
    let valid = match rest.strip_prefix("//").filter(|_| may_have_authority) {
        Some(rest) => is_escaped(rest) && is_authority(rest.split('/').next().unwrap_or_default()),
        None if rest.starts_with('/') => is_escaped(rest),
        None => has_scheme(text) || (is_escaped(rest) && !is_match!("^[^/]*:", rest)),
    };
    valid && !text.contains(|it: char| it.is_ascii_control())
}

fn is_authority(text: &str) -> bool {
    let (user, host) = text.rsplit_once('@').unwrap_or(("", text));
    let valid_host = match host.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
        Some((address, port)) => is_ipv6(address) && is_match!("^(:[0-9]*)?$", port),
        None => is_match!(r#"^([-._~!$&'()*+,;=<>"a-zA-Z0-9]|[^\x00-\x7f]|%[89a-fA-F].|%25)*(:[0-9]*)?$"#, host),
    };
    valid_host && is_match!("^[-._:~!$&'()*+,;=%@a-zA-Z0-9]*$", user)
}

fn is_escaped(text: &str) -> bool {
    text.split('%').skip(1).all(|rest| is_match!("^[0-9a-fA-F]{2}", rest))
}
