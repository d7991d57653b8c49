//! The formats that Helm enforces, in drafts 4 to 7. In later drafts a format is only a note.

use apps_cel::is_request_uri;

use super::{Format, is_date, is_ipv6, is_match};

pub(super) static FORMATS: &[Format] = &[
    Format::new("json-pointer", |text| is_match!("^(/([^~/]|~[01])*)*$", text)),
    Format::new("relative-json-pointer", |text| is_match!("^(0|[1-9][0-9]*)(#|(/([^~/]|~[01])*)*)$", text)),
    Format::new("uuid", |text| is_match!("^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$", text)),
    Format::new("duration", is_duration),
    Format::new("period", is_period),
    Format::new("ipv4", is_ipv4),
    Format::new("ipv6", is_ipv6),
    Format::new("hostname", is_hostname),
    Format::new("email", is_email),
    Format::new("date", is_date),
    Format::new("time", is_time),
    Format::new("date-time", is_date_time),
    Format::new("uri", is_absolute_url),
    Format::new("iri", is_absolute_url),
    Format::new("uri-reference", is_reference),
    Format::new("iri-reference", is_reference),
    Format::new("uri-template", is_template),
    Format::new("semver", |text| semver::Version::parse(text).is_ok()),
    Format::new("regex", |text| apps_machinery::re2::compile(text).is_ok()),
];

fn is_duration(text: &str) -> bool {
    is_match!("^P([0-9]+W|([0-9]+Y)?([0-9]+M)?([0-9]+D)?(T([0-9]+H)?([0-9]+M)?([0-9]+S)?)?)$", text)
        && !text.ends_with(['P', 'T'])
}

fn is_period(text: &str) -> bool {
    text.split_once('/').is_some_and(|(start, end)| {
        (is_date_time(start) && (is_date_time(end) || is_duration(end))) || (is_duration(start) && is_date_time(end))
    })
}

fn is_ipv4(text: &str) -> bool {
    text.parse::<std::net::Ipv4Addr>().is_ok()
}

fn is_hostname(text: &str) -> bool {
    let name = text.strip_suffix('.').unwrap_or(text);
    name.len() <= 253 && name.split('.').all(|label| is_match!("^[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?$", label))
}

fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else { return false };
    let atom = |atom: &str| is_match!("^[-a-zA-Z0-9!#$%&'*+/=?^_`{|}~]+$", atom);
    let host = match domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.strip_prefix("IPv6:").map_or_else(|| is_ipv4(address), is_ipv6),
        None => is_hostname(domain),
    };
    let mailbox = local.is_empty() || local.split('.').all(atom) || is_match!(r#"^"[^"\\]*.$"#, local);
    text.len() <= 254 && local.len() <= 64 && mailbox && host
}

fn is_time(text: &str) -> bool {
    if !is_match!(
        r"^([01][0-9]|2[0-3]):[0-5][0-9]:([0-5][0-9]|60)(\.[0-9]+)?([zZ]|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$",
        text
    ) {
        return false;
    }
    let minutes = |clock: &str| clock[..2].parse::<i32>().unwrap_or(0) * 60 + clock[3..5].parse::<i32>().unwrap_or(0);
    let offset = |sign: char| text.split_once(sign).map_or(0, |(_, zone)| minutes(zone));
    // A leap second is the last of a day in UTC.
    &text[6..8] != "60" || (minutes(text) - offset('+') + offset('-')).rem_euclid(24 * 60) == 24 * 60 - 1
}

fn is_date_time(text: &str) -> bool {
    text.split_once(['t', 'T']).is_some_and(|(date, time)| is_date(date) && is_time(time))
}

fn has_scheme(text: &str) -> bool {
    is_match!("^[a-zA-Z][-+.a-zA-Z0-9]*:", text)
}

/// Whether Go reads it as a URL, absolute or not. Go takes much that RFC 3986 does not, such as a space in a path.
fn is_url(text: &str) -> bool {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    let absolute = match text {
        _ if has_scheme(text) => text.into(),
        _ if text.starts_with("//") => format!("a:{text}"),
        _ => format!("/{text}"),
    };
    // Without a scheme, a colon in the first segment could be taken for one.
    let ambiguous = !has_scheme(text) && is_match!("^[^/?]*:", text);
    let bare_ipv6 = is_match!(r"^[^/:]+://([^/?]*@)?[^/?@\[:]*:[^/?@:]*:[^/?@]*($|[/?])", &absolute);
    !ambiguous && !bare_ipv6 && is_request_uri(&absolute) && is_match!("^([^%]|%[0-9a-fA-F]{2})*$", fragment)
}

fn is_absolute_url(text: &str) -> bool {
    has_scheme(text) && is_url(text)
}

fn is_reference(text: &str) -> bool {
    !text.contains('\\') && is_url(text)
}

fn is_template(text: &str) -> bool {
    let path = text.split(['?', '#']).next().unwrap_or_default();
    is_url(text) && path.split('/').all(|segment| is_match!(r"^([^{}]|\{[^{}]*\})*$", segment))
}
