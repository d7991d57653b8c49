//! Kubernetes' URL library.

use std::collections::BTreeMap;
use std::rc::Rc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::table::Table;
use crate::budget::Budget;
use crate::error::{EvalError, Result, failed};
use crate::url::{Url, decode, escaped_path, split_port};
use crate::value::{Key, Map, Opaque, Val};

/// All but RFC 3986's unreserved characters, so the result fits any part of a URL.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) const TABLE: Table = &[
    ("urlEscape string -> string", |a, budget| {
        budget.scan(2 * a[0].weight())?;
        Ok(Val::text(utf8_percent_encode(a[0].str()?, RESERVED).to_string()))
    }),
    ("url string -> URL", |a, _| {
        let text = a[0].str()?;
        // Only the second reading knows about fragments.
        let parsed = Url::parse_request(text).and_then(|_| Url::parse(text.split('#').next().unwrap_or(text), false));
        let mut url = parsed.map_err(|cause| failed!("URL parse error during conversion from string: {cause}"))?;
        url.fragment = text.split_once('#').map_or("", |(_, fragment)| fragment).to_owned();
        Ok(Opaque::Url(url).into())
    }),
    ("isURL string -> bool", |a, _| Ok(Url::parse_request(a[0].str()?).is_ok().into())),
    (".getScheme URL -> string", |a, _| Ok(Val::text(&*url(&a[0])?.scheme))),
    (".getHost URL -> string", |a, _| Ok(Val::text(&*url(&a[0])?.host))),
    (".getHostname URL -> string", |a, _| Ok(Val::text(split_port(&url(&a[0])?.host).0.trim_matches(['[', ']'])))),
    (".getPort URL -> string", |a, _| Ok(Val::text(split_port(&url(&a[0])?.host).1))),
    (".getEscapedPath URL -> string", |a, _| Ok(Val::text(escaped_path(&url(&a[0])?.path)))),
    (".getQuery URL -> map<string,list<string>>", query),
];

fn url<'a>(value: &'a Val<'_>) -> Result<&'a Url> {
    if let Some(Opaque::Url(url)) = value.opaque() { Ok(url) } else { Err(EvalError::no_overload()) }
}

fn query<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for pair in url(&args[0])?.query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
        budget.spend(4)?;
        let pair = pair.replace('+', " ");
        let (name, value) = pair.split_once('=').unwrap_or((&pair, ""));
        if let (Ok(name), Ok(value)) = (decode(name), decode(value)) {
            values.entry(name).or_default().push(Val::text(value));
        }
    }
    let members = values.into_iter().map(|(name, values)| Ok((Key::new(Val::text(name))?, values.into())));
    Ok(Val::Map(Map::Built(Rc::new(members.collect::<Result<_>>()?))))
}
