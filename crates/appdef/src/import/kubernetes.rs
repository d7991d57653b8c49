//! What a schema from Kubernetes needs in order to behave here as it does at its source.
//!
//! Kubernetes' types are recognized by their shape, since a CRD inlines them without their names.

use apps_api::definition::{ApplicationSpec, Hint};
use serde_json::{Value, json};

use super::Shape;

/// Bounds the walk, as shared definitions can stand for exponentially many places.
const MAX_PLACES: usize = 200_000;

/// The schema's part of a definition for this schema of `spec`.
pub fn application(mut spec: Value, shape: &Shape) -> ApplicationSpec {
    // The source drops what it does not declare. Here the top would be open, and pass it to the chart.
    let is_open = spec.get("additionalProperties").is_some() || spec["x-kubernetes-preserve-unknown-fields"] == true;
    if spec.get("properties").is_some() && !is_open {
        spec["additionalProperties"] = false.into();
    }
    let mut walk = Walk { top: &spec, hints: Vec::new(), above: Vec::new(), places: 0 };
    walk.visit(&spec, "", false);
    let hints = walk.hints;
    ApplicationSpec { hints, open_api_schema: Some(shape.schema_text(spec)), ..Default::default() }
}

struct Walk<'a> {
    top: &'a Value,
    hints: Vec<Hint>,
    above: Vec<&'a Value>,
    places: usize,
}

impl<'a> Walk<'a> {
    /// The definition that a schema stands for, or the schema itself.
    fn target(&self, schema: &'a Value) -> &'a Value {
        let reference = schema.get("$ref").or(schema.pointer("/allOf/0/$ref")).and_then(Value::as_str);
        reference.and_then(|it| self.top.pointer(it.strip_prefix('#')?)).unwrap_or(schema)
    }

    fn visit(&mut self, written: &'a Value, path: &str, mut marked: bool) {
        let schema = self.target(written);
        self.places += 1;
        if self.places > MAX_PLACES || self.above.iter().any(|above| std::ptr::eq(*above, schema)) {
            return;
        }
        if let Some(syntax) = self.syntax(schema, path).filter(|_| !marked) {
            self.hint(path, json!({"x-apps-syntax": syntax}));
            marked = true;
        }
        self.default_map_keys(schema, path);

        self.above.push(schema);
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            self.visit(property, &format!("{path}{}", segment(name)), marked);
        }
        for element in [&schema["items"], &schema["additionalProperties"]].into_iter().filter(|it| it.is_object()) {
            self.visit(element, &format!("{path}[*]"), marked);
        }
        self.above.pop();
    }

    fn hint(&mut self, path: &str, schema: Value) {
        self.hints.push(Hint { path: if path.is_empty() { "." } else { path }.into(), schema });
    }

    /// The `x-apps-syntax` of a scheduling type.
    fn syntax(&self, schema: &'a Value, path: &str) -> Option<&'static str> {
        let has = |schema: &Value, names: &[&str]| names.iter().all(|name| schema["properties"].get(name).is_some());
        let items = self.target(&schema["items"]);
        let is_string_map = schema["additionalProperties"]["type"] == "string";
        let preference = self.target(&schema["properties"]["preferredDuringSchedulingIgnoredDuringExecution"]["items"]);
        [
            ("tolerations", has(items, &["key", "operator", "effect", "tolerationSeconds"])),
            ("topologySpreadConstraints", has(items, &["maxSkew", "topologyKey", "whenUnsatisfiable"])),
            (
                "affinity",
                ["nodeAffinity", "podAffinity", "podAntiAffinity"].iter().filter(|it| has(schema, &[it])).count() > 1,
            ),
            ("nodeAffinity", has(preference, &["preference", "weight"])),
            ("nodeSelector", is_string_map && path.ends_with(".nodeSelector")),
            ("labels", is_string_map && [".metadata.labels", ".matchLabels"].iter().any(|it| path.ends_with(it))),
            ("annotations", is_string_map && path.ends_with(".metadata.annotations")),
            ("topologyKey", schema["type"] == "string" && path.ends_with(".topologyKey")),
        ]
        .into_iter()
        .find_map(|(syntax, matches)| matches.then_some(syntax))
    }

    /// Gives the keys of a map list the defaults that Kubernetes applies in code. Compiling warns of the rest.
    fn default_map_keys(&mut self, list: &'a Value, path: &str) {
        let keys = list["x-kubernetes-list-map-keys"].as_array().map_or(&[][..], Vec::as_slice);
        let items = self.target(&list["items"]);
        for key in keys.iter().filter_map(Value::as_str) {
            let Some(property) = items["properties"].get(key) else { continue };
            let is_required = items["required"].as_array().is_some_and(|names| names.iter().any(|name| name == key));
            let default = match key {
                _ if is_required || property.get("default").is_some() => continue,
                "protocol" if keys.iter().any(|key| key == "port" || key == "containerPort") => "TCP",
                "name" if path.ends_with(".imagePullSecrets") => "",
                _ => continue,
            };
            self.hint(&format!("{path}[*]{}", segment(key)), json!({"default": default}));
        }
    }
}

/// A name as a step of a hint's path.
fn segment(name: &str) -> String {
    match !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || "-_".contains(it)) {
        true => format!(".{name}"),
        false => format!("['{}']", name.replace('\\', "\\\\").replace('\'', "\\'")),
    }
}
