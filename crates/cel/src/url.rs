//! URLs, as Go reads them.
//!
//! The `url` crate follows browsers: it lowercases hosts, drops default ports, resolves `..` and refuses a bare path.
//! Rules are written against Go's `net/url`, which does none of that.

use apps_machinery::text::quote;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

/// The parts of a URL. Only the host is decoded.
#[derive(Debug, Default, PartialEq)]
pub struct Url {
    pub(crate) scheme: String,
    user: String,
    pub(crate) host: String,
    pub(crate) path: String,
    pub(crate) query: String,
    pub(crate) fragment: String,
}

pub(crate) fn split_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, ""))
}

fn is_plain(letter: char, also: &str) -> bool {
    letter.is_ascii_alphanumeric() || "-_.~!$&'()*+,;=:%".contains(letter) || also.contains(letter)
}

pub(crate) fn decode(text: &str) -> Result<String, String> {
    for after in text.split('%').skip(1) {
        if after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() < 2 {
            return Err(format!(
                "invalid URL escape {}",
                quote(&format!("%{}", &after[..after.floor_char_boundary(2)]))
            ));
        }
    }
    Ok(percent_decode_str(text).decode_utf8_lossy().into_owned())
}

fn host(text: &str) -> Result<String, String> {
    if text.starts_with('[') && !text.contains(']') {
        return Err("missing ']' in host".to_owned());
    }
    let port = split_port(text).1;
    if !port.bytes().all(|digit| digit.is_ascii_digit()) {
        return Err(format!("invalid port {} after host", quote(&format!(":{port}"))));
    }
    match text.chars().find(|letter| letter.is_ascii() && !is_plain(*letter, "[]<>\"")) {
        Some(letter) => Err(format!("invalid character {} in host name", quote(&letter.to_string()))),
        None => decode(text),
    }
}

impl Url {
    pub(crate) fn len(&self) -> usize {
        [&self.scheme, &self.user, &self.host, &self.path, &self.query, &self.fragment].map(String::len).iter().sum()
    }

    /// Go's `ParseRequestURI`: an absolute URL or an absolute path.
    pub(crate) fn parse_request(text: &str) -> Result<Self, String> {
        Self::parse(text, true)
    }

    pub(crate) fn parse(text: &str, request: bool) -> Result<Self, String> {
        Self::parts(text, request).map_err(|why| format!("parse {}: {why}", quote(text)))
    }

    fn parts(text: &str, request: bool) -> Result<Self, String> {
        match text {
            "" => return Err("empty url".to_owned()),
            "*" => return Ok(Self { path: text.to_owned(), ..Self::default() }),
            _ if text.starts_with(':') => return Err("missing protocol scheme".to_owned()),
            _ if text.contains(|letter: char| letter.is_ascii_control()) => {
                return Err("net/url: invalid control character in URL".to_owned());
            }
            _ => {}
        }
        let is_scheme = |scheme: &str| {
            scheme.starts_with(|first: char| first.is_ascii_alphabetic())
                && scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
        };
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (mut path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Self { scheme: scheme.to_ascii_lowercase(), query: query.to_owned(), ..Self::default() };
        if !path.starts_with('/') {
            // As in `mailto:a@b`, which has neither host nor path.
            url.user = path.to_owned();
            return if scheme.is_empty() { Err("invalid URI for request".to_owned()) } else { Ok(url) };
        }
        if let Some(rest) =
            path.strip_prefix("//").filter(|rest| !scheme.is_empty() || !(request || rest.starts_with('/')))
        {
            let authority;
            (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let (user, address) = authority.rsplit_once('@').unwrap_or(("", authority));
            url.host = host(address)?;
            if !user.chars().all(|letter| is_plain(letter, "@")) {
                return Err("net/url: invalid userinfo".to_owned());
            }
            url.user = decode(user)?;
        }
        decode(path)?;
        Ok(Self { path: path.to_owned(), ..url })
    }
}

/// Whether a string has the format `uri`: an absolute URL or an absolute path.
pub fn is_request_uri(text: &str) -> bool {
    Url::parse_request(text).is_ok()
}

/// The path as it was written if that is a valid encoding, and encoded afresh if not.
pub(crate) fn escaped_path(path: &str) -> String {
    const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    const SEPARATORS: &AsciiSet = &UNRESERVED.remove(b'/').remove(b':').remove(b';').remove(b',').remove(b'=');
    const ESCAPED: &AsciiSet = &SEPARATORS.remove(b'$').remove(b'&').remove(b'+').remove(b'@');
    if path.chars().all(|letter| is_plain(letter, "/@[]")) {
        return path.to_owned();
    }
    percent_encode(&percent_decode_str(path).collect::<Vec<_>>(), ESCAPED).to_string()
}
