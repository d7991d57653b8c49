//! A schema for a chart that has none, from its `values.yaml`.
//!
//! It is for `kubectl explain` and for plain mistakes. It refuses no unknown key, requires nothing, and gives no type
//! where the default is only a placeholder.

use std::collections::HashMap;
use std::ops::ControlFlow;

use apps_schema::reference::Draft;
use serde_json::{Map, Value, json};

use crate::input;

/// Deeper values are left open.
const MAX_DEPTH: usize = 16;

/// The schema of `values`. Descriptions come from the comments in `text`.
pub fn schema(values: &Map<String, Value>, text: &str) -> Value {
    let mut schema = object(values, &[], &descriptions(text));
    schema["$schema"] = Draft::V7.url().into();
    schema
}

type Descriptions = HashMap<String, String>;

fn object(entries: &Map<String, Value>, path: &[&str], descriptions: &Descriptions) -> Value {
    let property = |(key, value): (&String, &Value)| {
        let path = [path, &[key]].concat();
        let mut schema = match value {
            Value::Object(entries) if !entries.is_empty() && path.len() < MAX_DEPTH => {
                object(entries, &path, descriptions)
            }
            other => leaf(&key.to_lowercase(), other),
        };
        if let Some(description) = descriptions.get(&path.join(".")) {
            schema["description"] = description.as_str().into();
        }
        (key.clone(), schema)
    };
    json!({"type": "object", "properties": entries.iter().map(property).collect::<Map<_, _>>()})
}

fn leaf(key: &str, default: &Value) -> Value {
    let either = ["string", "number"];
    match default {
        Value::Bool(_) => json!({"type": "boolean", "default": default}),
        // A port can be given by its name.
        Value::Number(_) if key.ends_with("port") => json!({"type": either, "default": default}),
        // Other numbers can also be quantities, durations or percentages: 500m, 30s, 25%.
        Value::Number(_) => json!({"type": either, "pattern": "^([-+.0-9]|$)", "default": default}),
        Value::String(text) if text.is_empty() || text.parse::<bool>().is_ok() => json!({}),
        Value::String(text) => {
            let numeric = is_numeric(text) || ["tag", "version", "port"].iter().any(|it| key.ends_with(it));
            json!({"type": if numeric { json!(either) } else { json!("string") }, "default": default})
        }
        Value::Array(items) if !items.is_empty() => json!({"type": "array"}),
        _ => json!({}),
    }
}

/// Whether a number could stand in its place: it is a version, or an amount such as 8Gi. Not `2xlarge` or `t1.nano`.
///
/// Anything else gets one type, since `kubectl explain` shows a choice of types as an object.
fn is_numeric(text: &str) -> bool {
    let text = text.trim_start_matches(['v', '-', '+']);
    let unit = text.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
    text.starts_with(|it: char| it.is_ascii_digit()) && unit.chars().take_while(char::is_ascii_alphabetic).count() <= 2
}

/// By dotted path: a `@param` line that names it, or else the comment right above its key.
fn descriptions(text: &str) -> Descriptions {
    fn comment(line: &str) -> Option<&str> {
        line.trim_start().strip_prefix('#').map(|rest| rest.trim_start_matches('#').trim())
    }
    let lines: Vec<_> = text.lines().collect();
    let mut found = Descriptions::new();
    let _ = input::nodes(text, |node| {
        let (before, line) = lines.split_at((node.entry.line - 1).min(lines.len()));
        let indent = |line: &str| line.len() - line.trim_start().len();
        // A key that does not start its line is in a flow mapping, and the comment is about its parent.
        if line.first().is_some_and(|line| indent(line) + 1 == node.entry.column) {
            let above = before.iter().rev().take_while(|line| indent(line) + 1 == node.entry.column);
            let mut above: Vec<_> = above.map_while(|line| comment(line)).collect();
            above.reverse();
            // helm-docs starts a description with two dashes. What comes before them is about something else.
            let start = above.iter().rposition(|line| line.starts_with("-- ")).unwrap_or(0);
            let prose = above[start..].iter().filter(|line| !line.is_empty() && !line.starts_with('@'));
            let description = prose.map(|line| line.trim_start_matches("-- ")).collect::<Vec<_>>().join("\n");
            if !description.is_empty() && node.path.len() > 1 {
                found.insert(node.path[1..].join("."), description);
            }
        }
        ControlFlow::Continue(())
    });
    let params = lines.iter().filter_map(|line| comment(line)?.strip_prefix("@param ")?.split_once(' '));
    found.extend(params.map(|(path, description)| (path.to_owned(), description.trim().to_owned())));
    found
}
