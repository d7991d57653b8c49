//! Kubernetes' library of named string formats.

use apps_machinery::names;

use super::table::Table;
use crate::budget::Budget;
use crate::error::{EvalError, Result};
use crate::time;
use crate::url::Url;
use crate::value::{Opaque, Val};

/// The complaints about a string, which are none when it has the format.
type Validator = fn(&str) -> Vec<String>;

macro_rules! formats {
    ($($name:literal => $validator:expr,)*) => {
        const FORMATS: &[(&str, Validator)] = &[$(($name, $validator),)*];

        pub(super) const TABLE: Table = &[
            $((concat!("format.", $name, " -> NamedFormat"), |_, _| Ok(Opaque::Format($name).into())),)*
            ("format.named string -> optional<NamedFormat>", named),
            (".validate NamedFormat string -> optional<list<string>>", validate),
        ];
    };
}

formats! {
    "dns1123Label" => names::dns1123_label,
    "dns1123Subdomain" => names::dns1123_subdomain,
    "dns1035Label" => names::dns1035_label,
    "dns1123LabelPrefix" => |text| names::dns1123_label(&completed(text)),
    "dns1123SubdomainPrefix" => |text| names::dns1123_subdomain(&completed(text)),
    "dns1035LabelPrefix" => |text| names::dns1035_label(&completed(text)),
    "qualifiedName" => names::qualified_name,
    "labelValue" => names::label_value,
    "uri" => |text| Url::parse_request(text).err().into_iter().collect(),
    "uuid" => |text| unless(is_uuid(text), "does not match the UUID format"),
    "byte" => |text| unless(is_base64(text), "invalid base64"),
    "date" => |text| unless(time::parse_date(text).is_some(), "invalid date"),
    "datetime" => |text| unless(time::parse_date_time(text).is_some(), "invalid datetime"),
}

fn unless(valid: bool, complaint: &str) -> Vec<String> {
    if valid { Vec::new() } else { vec![complaint.to_owned()] }
}

/// A prefix may end in a dash. Kubernetes puts one letter in place of the dash and of what precedes it.
fn completed(prefix: &str) -> String {
    match prefix.strip_suffix('-').filter(|rest| !rest.is_empty()) {
        Some(rest) => format!("{}a", &rest[..rest.floor_char_boundary(rest.len() - 1)]),
        None => prefix.to_owned(),
    }
}

/// Whether a string has the format `uuid`, in which each dash is optional.
pub fn is_uuid(text: &str) -> bool {
    let rest = [8, 4, 4, 4, 12].into_iter().try_fold(text, |rest, length| {
        let (digits, rest) = rest.strip_prefix('-').filter(|_| length != 8).unwrap_or(rest).split_at_checked(length)?;
        digits.bytes().all(|digit| digit.is_ascii_hexdigit()).then_some(rest)
    });
    rest == Some("")
}

/// Whether a string has the format `byte`.
pub fn is_base64(text: &str) -> bool {
    let data = text.trim_end_matches('=');
    let digits = data.bytes().all(|digit| digit.is_ascii_alphanumeric() || b"+/".contains(&digit));
    digits && !text.is_empty() && text.len().is_multiple_of(4) && text.len() - data.len() <= 2
}

fn named<'a>(args: &[Val<'a>], _: &mut Budget) -> Result<Val<'a>> {
    let format = FORMATS.iter().find(|(name, _)| Some(*name) == args[0].as_str());
    Ok(Val::optional(format.map(|(name, _)| Opaque::Format(name).into())))
}

fn validate<'a>(args: &[Val<'a>], budget: &mut Budget) -> Result<Val<'a>> {
    let format =
        FORMATS.iter().find(|(name, _)| matches!(args[0].opaque(), Some(Opaque::Format(wanted)) if wanted == name));
    let complaints = format.ok_or_else(EvalError::no_overload)?.1(args[1].str()?);
    budget.scan(complaints.iter().map(String::len).sum())?;
    Ok(Val::optional(
        (!complaints.is_empty()).then(|| complaints.into_iter().map(Val::text).collect::<Vec<_>>().into()),
    ))
}
