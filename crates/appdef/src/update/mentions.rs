//! Where a definition's own fields name the chart's values.

use std::sync::LazyLock;

use apps_schema::Segment;
use regex::Regex;
use serde_json::Value;

use super::outline::{Outline, ValuePath};

/// A selection from `spec` in CEL. A method's name at its end is no value that a chart knew, so it does no harm.
static SELECTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|[^.\w]|\b(?:self|oldSelf)\.\??)spec((?:\.\??\w+)+)").expect("it is valid"));

/// One path in one field.
pub struct Mention {
    /// As in `spec.application.expose[0]`.
    pub field: String,
    pub path: ValuePath,
    /// Whether the field is wrong without that value. Otherwise it only has no effect.
    pub is_essential: bool,
}

/// It takes JSON, since the definition need not be valid while it is between two versions.
pub fn all(definition: &Value) -> Vec<Mention> {
    let (application, release) = (&definition["spec"]["application"], &definition["spec"]["release"]);
    let mut found = Vec::new();
    let mut add = |field: &str, path, is_essential| {
        found.push(Mention { field: format!("spec.{field}"), path, is_essential });
    };
    let own_api = application["openAPISchema"].as_str().filter(|text| !text.trim().is_empty());
    for (path, _) in leaves(&release["values"]) {
        add(&format!("release.values{path}"), path, false);
    }
    if let Some(text) = own_api {
        // The other fields are about this schema, which stays.
        let schema = serde_json::from_str(text).ok().filter(|_| release["mergeSpec"] != false).unwrap_or_default();
        for (path, outline) in Outline::new(&schema, &Value::Null).unwrap_or_default().all(ValuePath::default()) {
            if outline.children.is_empty() {
                add("application.openAPISchema", path, false);
            }
        }
        return found;
    }

    let texts = |list: &'static str, pointer: &'static str| {
        let items = application[list].as_array().into_iter().flatten().enumerate();
        items.filter_map(move |(at, it)| Some((format!("application.{list}[{at}]"), it.pointer(pointer)?.as_str()?)))
    };
    for (field, text) in texts("expose", "").chain(texts("hints", "/path")) {
        add(&field, ValuePath(Segment::parse(text).unwrap_or_default()), true);
    }
    let scale = application["scale"]["specReplicasPath"].as_str().map(|text| ("application.scale".to_owned(), text));
    for (field, text) in texts("printerColumns", "/jsonPath").chain(scale) {
        // JSONPath has indexes and filters too. What is before them still counts.
        let Some(text) = text.strip_prefix(".spec") else { continue };
        let path = Segment::parse(text).or_else(|_| Segment::parse(text.split('[').next().unwrap_or_default()));
        add(&field, ValuePath(path.unwrap_or_default()), field == "application.scale");
    }
    let templates = [("release.values", &release["values"]), ("outputs", &definition["spec"]["outputs"])];
    let templates = templates.into_iter().flat_map(|(field, tree)| {
        leaves(tree).into_iter().map(move |(path, value)| (format!("{field}{path}"), value.to_string()))
    });
    let rules = texts("validations", "/rule").map(|(field, rule)| (field, rule.to_owned()));
    for (field, text) in templates.filter(|(_, text)| text.contains("${")).chain(rules) {
        for selection in SELECTION.captures_iter(&text) {
            add(&field, ValuePath(Segment::parse(&selection[1].replace('?', "")).unwrap_or_default()), true);
        }
    }
    found
}

/// A list counts as one value.
fn leaves(tree: &Value) -> Vec<(ValuePath, &Value)> {
    let Some(entries) = tree.as_object().filter(|it| !it.is_empty()) else { return vec![(ValuePath::default(), tree)] };
    let below = entries.iter().flat_map(|(key, inner)| {
        let top = ValuePath(vec![Segment::Key(key.clone())]);
        leaves(inner).into_iter().map(move |(path, value)| (top.join(&path.0), value))
    });
    below.collect()
}
