//! The policy `templated-values`. Many charts pass values through `tpl`, where `lookup` reads Secrets with Flux's rights.

use apps_machinery::field::FieldError;
use apps_machinery::text::quote;
use apps_schema::{Path, Visit};
use serde_json::Value;

use super::is_untouched;

pub(crate) const OPENING: &str = "{{";

/// Whether there is a template in any key or string.
pub(super) fn is_in(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(OPENING),
        Value::Array(items) => items.iter().any(is_in),
        Value::Object(fields) => fields.iter().any(|(key, child)| key.contains(OPENING) || is_in(child)),
        _ => false,
    }
}

/// Looks at one value and its key, and not below.
pub(super) fn check(visit: &Visit) -> Vec<FieldError> {
    let is_new = visit.old.is_none() && visit.default.is_none();
    let (what, marked) = match visit.path {
        _ if visit.templates => return Vec::new(),
        Path::Field(parent, key) if is_new && key.contains(OPENING) => ("a key", *parent),
        _ if visit.value.is_string() && is_in(visit.value) && !is_untouched(visit) => ("a value", visit.path),
        _ => return Vec::new(),
    };
    let hint = Some(hint_path(marked)).filter(|path| !path.is_empty());
    let detail = format!(
        "{what} may not contain \"{OPENING}\", which a chart could run as a template (policy templated-values). An \
         operator can allow it with this in the ApplicationDefinition's hints: {{path: {}, schema: {{x-apps-templates: true}}}}",
        quote(hint.as_deref().unwrap_or("."))
    );
    vec![FieldError::forbidden(visit.path, detail)]
}

/// The path in the notation of `hints`.
fn hint_path(path: &Path) -> String {
    match path {
        Path::Spec => String::new(),
        Path::Item(parent, _) => format!("{}[*]", hint_path(parent)),
        Path::Field(parent, key) | Path::Entry(parent, key) => {
            let plain = !key.is_empty() && key.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
            let step = if plain {
                format!(".{key}")
            } else {
                format!("['{}']", key.replace('\\', r"\\").replace('\'', r"\'"))
            };
            hint_path(parent) + &step
        }
    }
}
