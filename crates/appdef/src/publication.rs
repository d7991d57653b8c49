//! What a schema has that is enforced as written, but published in a simpler form.
//!
//! The server's own warnings leave these out, since nearly every chart has them. `lint` says each once.

use std::collections::BTreeMap;
use std::convert::Infallible;

use apps_api::definition::ApplicationSpec;
use apps_machinery::decode;
use apps_schema::{Diagnostic, Part};
use serde_json::Value;

use crate::subschemas;
use crate::terminal::count;

/// One warning for each kind of simplification, at the first place that has it.
pub fn simplifications(application: &ApplicationSpec) -> Vec<Diagnostic> {
    let texts = [(Part::OpenApiSchema, &application.open_api_schema), (Part::ValuesSchema, &application.values_schema)];
    let parsed = texts.into_iter().find_map(|(part, text)| Some((part, decode::json(text.as_ref()?.as_bytes()).ok()?)));
    let Some((part, mut schema)) = parsed else { return Vec::new() };

    let mut found = BTreeMap::<_, (String, usize)>::new();
    let Ok(()) = subschemas::visit(&mut schema.value, "", &(), &mut |keywords, pointer, ()| {
        for (keyword, value) in keywords.iter() {
            // Closing the top is what the warning about an open one asks for.
            let closes_top = pointer.is_empty() && *value == false;
            if let Some(fate) = fate(keyword, value).filter(|_| !closes_top) {
                found.entry((keyword.clone(), fate)).or_insert_with(|| (format!("{pointer}/{keyword}"), 0)).1 += 1;
            }
        }
        Ok::<_, Infallible>(())
    });
    let warning = |((_, fate), (pointer, places)): ((_, &str), (String, usize))| {
        let others = if places > 1 { format!(" (and in {})", count(places - 1, "more place")) } else { String::new() };
        Diagnostic { part, pointer, position: None, message: format!("is enforced, but {fate}{others}") }
    };
    found.into_iter().map(warning).collect()
}

fn fate(keyword: &str, value: &Value) -> Option<&'static str> {
    let alternatives =
        |null: &dyn Fn(&Value) -> bool| value.as_array().map_or(0, |all| all.iter().filter(|it| !null(it)).count());
    Some(match (keyword, value) {
        ("additionalProperties", Value::Bool(true)) => "is published as x-kubernetes-preserve-unknown-fields",
        ("additionalProperties", Value::Bool(false)) => "is not published",
        ("anyOf" | "oneOf", _) if alternatives(&|branch| branch["type"] == "null") > 1 => {
            "only what its branches have in common is published"
        }
        ("type", _) if alternatives(&|name| name == "null") > 1 => {
            "a list of types is published as any value, or as int-or-string"
        }
        ("items" | "prefixItems", Value::Array(_)) => "a tuple's items are published as any value",
        ("if" | "not" | "patternProperties" | "propertyNames" | "contains" | "dependencies", Value::Object(_))
        | ("dependentRequired" | "dependentSchemas" | "unevaluatedProperties" | "unevaluatedItems", _) => {
            "is not published"
        }
        _ => return None,
    })
}
