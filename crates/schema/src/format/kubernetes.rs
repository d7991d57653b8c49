//! The formats of a CRD, as lenient as kube-apiserver is with each.

use apps_cel::{is_base64, is_request_uri, is_uuid, parse_schema_duration};
use apps_machinery::names;

use super::{Format, is_date, is_ipv6, is_match};

pub(super) static FORMATS: &[Format] = &[
    Format::new("bsonobjectid", |text| is_match!("^[0-9a-fA-F]{24}$", text)),
    Format::new("uri", is_request_uri),
    Format::new("email", is_email),
    Format::new("hostname", is_hostname),
    Format::new("ipv4", |text| text.contains('.') && address_bits(text).is_some()),
    Format::new("ipv6", is_ipv6),
    Format::new("cidr", is_cidr),
    Format::new("mac", is_mac),
    Format::new("uuid", is_uuid),
    Format::new("uuid3", |text| is_uuid_version(text, b'3', false)),
    Format::new("uuid4", |text| is_uuid_version(text, b'4', true)),
    Format::new("uuid5", |text| is_uuid_version(text, b'5', true)),
    Format::new("isbn", |text| is_isbn10(text) || is_isbn13(text)),
    Format::new("isbn10", is_isbn10),
    Format::new("isbn13", is_isbn13),
    Format::new("creditcard", is_credit_card),
    Format::new("ssn", |text| is_match!("^[0-9]{3}[- ][0-9]{2}[- ][0-9]{4}$", text)),
    Format::new("hexcolor", |text| is_match!("^#?([0-9a-fA-F]{3}){1,2}$", text)),
    Format::new("rgbcolor", is_rgb),
    Format::new("byte", is_base64),
    Format::new("password", |_| true),
    Format::new("date", is_date),
    Format::new("duration", |text| parse_schema_duration(text).is_some()),
    Format::new("date-time", is_date_time),
    Format::new("datetime", is_date_time),
    Format::new("k8s-short-name", |text| names::dns1123_label(text).is_empty()),
    Format::new("k8s-long-name", |text| names::dns1123_subdomain(text).is_empty()),
];

/// A mailbox of RFC 5322, bare or in angle brackets after a name.
fn is_email(text: &str) -> bool {
    let text = text.trim_matches([' ', '\t']);
    let address = match text.strip_suffix('>').and_then(|rest| rest.rsplit_once('<')) {
        Some((name, address)) if is_match!(r#"^("[^"]*"|[^"@<>,:;\[\]\\])*$"#, name) => address,
        _ => text.split_once(" (").filter(|_| text.ends_with(')')).map_or(text, |(address, _comment)| address),
    };
    let atoms = |part: &str| part.split('.').all(|atom| is_match!(r#"^[^\x00-\x20\x7f()<>\[\]:;@\\,"]+$"#, atom));
    address.rsplit_once('@').is_some_and(|(local, domain)| {
        let literal = domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        (atoms(local) || is_match!(r#"^"([^"\\]|\\.)+"$"#, local))
            && (atoms(domain) || literal.is_some_and(|address| address.parse::<std::net::IpAddr>().is_ok()))
    })
}

fn is_hostname(text: &str) -> bool {
    let shape = match text.rsplit_once('.') {
        // A lone label may have one dash, and only as its second character.
        None => is_match!(r"^[0-9\pS\pL]-?[0-9\pS\pL]*$", text),
        Some((labels, top)) => {
            let label = |it: &str| is_match!(r"^[-0-9\pS\pL]+$", it) && !it.starts_with('-') && !it.ends_with('-');
            labels.split('.').all(label) && is_match!(r"^\pL{2,}$", top)
        }
    };
    shape && text.len() <= 255 && text.split('.').all(|label| label.len() <= 63)
}

/// The width of an IP address. Kubernetes still takes leading zeros.
fn address_bits(text: &str) -> Option<u32> {
    let octet = |part: &str| decimal(part).is_some_and(|number| number < 256);
    let v4 = text.split('.').count() == 4 && text.split('.').all(octet);
    if v4 { Some(32) } else { is_ipv6(text).then_some(128) }
}

fn decimal(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

fn is_cidr(text: &str) -> bool {
    let parts = text.split_once('/').and_then(|(address, prefix)| address_bits(address).zip(decimal(prefix)));
    parts.is_some_and(|(bits, prefix)| prefix <= bits)
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        let hex = |group: &str| group.len() == width && group.bytes().all(|byte| byte.is_ascii_hexdigit());
        text.split(separator).all(hex) && [12, 16, 40].contains(&(text.split(separator).count() * width))
    })
}

fn is_uuid_version(text: &str, version: u8, with_variant: bool) -> bool {
    let digits = text.replace('-', "").into_bytes();
    is_uuid(text) && digits[12] == version && (!with_variant || b"89abAB".contains(&digits[16]))
}

/// The sum of an ISBN's digits, each times the weight of its position, if it has the right shape.
fn isbn_sum(text: &str, shape: fn(&str) -> bool, weight: fn(u32) -> u32) -> Option<u32> {
    let digits = text.replace(|it: char| it == '-' || it.is_ascii_whitespace(), "");
    shape(&digits).then(|| (0..).zip(digits.chars()).map(|(at, it)| weight(at) * it.to_digit(10).unwrap_or(10)).sum())
}

fn is_isbn10(text: &str) -> bool {
    isbn_sum(text, |digits| is_match!("^[0-9]{9}[0-9X]$", digits), |at| at + 1).is_some_and(|sum| sum % 11 == 0)
}

fn is_isbn13(text: &str) -> bool {
    isbn_sum(text, |digits| is_match!("^[0-9]{13}$", digits), |at| 1 + at % 2 * 2).is_some_and(|sum| sum % 10 == 0)
}

fn is_credit_card(text: &str) -> bool {
    let number: String = text.chars().filter(char::is_ascii_digit).collect();
    let prefixes: &[&str] = match number.len() {
        13 => &["4"],
        14 => &["300", "301", "302", "303", "304", "305", "36", "38"],
        15 => &["34", "37", "2131", "1800"],
        16 => &["4", "51", "52", "53", "54", "55", "6011", "65", "35"],
        _ => return false,
    };
    let digits = number.bytes().rev().map(|digit| usize::from(digit - b'0'));
    let luhn: usize = digits.enumerate().map(|(at, digit)| digit << (at % 2)).map(|it| it / 10 + it % 10).sum();
    prefixes.iter().any(|prefix| number.starts_with(prefix)) && luhn.is_multiple_of(10)
}

fn is_rgb(text: &str) -> bool {
    let channel = |part: &str| part.trim_ascii().parse::<u8>().is_ok_and(|it| it.to_string() == part.trim_ascii());
    let inside = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    inside.is_some_and(|inside| inside.split(',').count() == 3 && inside.split(',').all(channel))
}

fn is_date_time(text: &str) -> bool {
    let mut parts = text.split(['t', 'T']);
    parts.next().is_some_and(is_date)
        && parts.next().is_some_and(|time| {
            is_match!("^([01][0-9]|2[0-3])(:[0-5][0-9]){2}(.[0-9]+)?([zZ]|[-+][0-9]{2}:[0-9]{2})$", time)
        })
}
