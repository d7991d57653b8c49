//! Seeded inputs for any schema: mostly what it asks for, with slips of every kind.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const DEEPEST: usize = 7;

pub struct Inputs<'a> {
    root: &'a Value,
    random: Rng,
    /// One value in this many is a slip.
    slips: u32,
}

impl<'a> Inputs<'a> {
    pub fn new(root: &'a Value, seed: u64) -> Self {
        Self { root, random: Rng::with_seed(seed), slips: 1 }
    }

    /// A `spec`. Keys of `defaults`, a chart's values, are used as well as the schema's.
    pub fn spec(&mut self, defaults: &'a Value) -> Value {
        self.slips = [3, 6, 1000][self.random.usize(..3)];
        let mut spec = self.object(self.root, defaults, 0);
        spec.retain(|key, _| !key.starts_with('_'));
        spec.into()
    }

    fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let choices: Vec<_> = choices.into_iter().collect();
        self.random.choice(choices)
    }

    fn slip(&mut self) -> bool {
        self.random.u32(..self.slips) == 0
    }

    fn any(&mut self) -> Value {
        let values = json!([null, null, null, true, 0, -1, 7, 2.5, "", "text", "12", [], ["a"], [{"a": 1}], [null], {}, {"a": null}]);
        self.pick(values.as_array().into_iter().flatten()).cloned().unwrap_or_default()
    }

    /// The schema with what it refers to, and some of its branches.
    fn parts(&mut self, schema: &'a Value) -> Vec<&'a Value> {
        let mut parts = vec![schema];
        for index in 0..20 {
            let Some(part) = parts.get(index).copied() else { break };
            parts.extend(part["$ref"].as_str().and_then(|reference| self.root.pointer(reference.strip_prefix('#')?)));
            parts.extend(part["allOf"].as_array().into_iter().flatten());
            parts.extend(["if", "then", "else"].iter().filter_map(|key| part.get(key)).filter(|_| self.random.bool()));
            for keyword in ["anyOf", "oneOf"] {
                parts.extend(self.pick(part[keyword].as_array().into_iter().flatten()));
            }
        }
        parts
    }

    fn value(&mut self, schema: &'a Value, default: &'a Value, depth: usize) -> Value {
        if self.slip() || depth > DEEPEST {
            return self.any();
        }
        let parts = self.parts(schema);
        let keyword = |name: &str| parts.iter().find_map(|part| part.get(name)).unwrap_or(&Value::Null);
        let listed = ["examples", "enum"].into_iter().find_map(|name| keyword(name).as_array());
        if let Some(value) =
            self.pick(listed.into_iter().flatten()).or(Some(keyword("const")).filter(|it| !it.is_null()))
        {
            return value.clone();
        }
        let declared = keyword("type").as_array().map_or(Some(keyword("type")), |names| self.pick(names));
        let implied = (default.is_object() || keyword("properties").is_object()).then_some("object");
        match declared.and_then(Value::as_str).or(implied) {
            Some("object") => self.object(schema, default, depth).into(),
            Some("array") => {
                (0..self.random.usize(..4)).map(|_| self.value(keyword("items"), &Value::Null, depth + 1)).collect()
            }
            Some("boolean") => self.random.bool().into(),
            Some("integer" | "number") => {
                let near = ["minimum", "maximum"].into_iter().filter_map(|bound| keyword(bound).as_i64()).chain([2]);
                self.pick(near).unwrap_or_default().saturating_add(self.random.i64(-1..=1)).into()
            }
            Some("string") if self.slip() => self.pick(["", "Not A Name", "1x", "é"]).into(),
            Some("string") if default.is_string() && self.random.bool() => default.clone(),
            Some("string") => self.pick(["1Gi", "500m", "2"]).into(),
            _ if default.is_null() => self.any(),
            _ => default.clone(),
        }
    }

    fn object(&mut self, schema: &'a Value, default: &'a Value, depth: usize) -> Map<String, Value> {
        let parts = self.parts(schema);
        let entries = |keyword: &'static str| parts.iter().filter_map(move |part| part[keyword].as_object()).flatten();
        let required = parts.iter().filter_map(|part| part["required"].as_array()).flatten().filter_map(Value::as_str);
        let mut keys: Vec<&str> = required.filter(|key| default.get(key).is_none() && !self.slip()).collect();
        let known = entries("properties").chain(default.as_object().into_iter().flatten()).map(|(key, _)| key.as_str());
        let known: Vec<_> = known.collect();
        keys.extend((0..self.random.usize(1..4)).filter_map(|_| self.pick(known.iter().copied())).collect::<Vec<_>>());
        let others = parts.iter().map(|part| &part["additionalProperties"]).find(|others| others.is_object());
        let others = others.or(entries("patternProperties").map(|(_, schema)| schema).next());
        if others.is_some() || self.slip() {
            keys.extend(self.pick(["extra", "other-key"]));
        }
        let entry = |key: &str| {
            let property = entries("properties").find(|(name, _)| *name == key).map(|(_, schema)| schema);
            (key.to_owned(), self.value(property.or(others).unwrap_or(&Value::Null), &default[key], depth + 1))
        };
        keys.into_iter().map(entry).collect()
    }
}
