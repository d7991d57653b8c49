//! Seeded schemas and values over a tiny vocabulary, so that values often meet the schemas' conditions.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const KEYS: [&str; 4] = ["a", "b", "c", "ab"];
const TYPES: [&str; 7] = ["object", "array", "string", "integer", "number", "boolean", "null"];
const KEYWORDS: &str = "type properties items additionalProperties required enum const default description title allOf \
    anyOf oneOf not if then else $ref $defs definitions $id id $schema $anchor $dynamicRef $recursiveRef nullable format \
    pattern patternProperties prefixItems additionalItems contains dependencies dependentSchemas propertyNames minimum \
    exclusiveMinimum maxLength multipleOf unevaluatedProperties x-kubernetes-int-or-string x-kubernetes-list-type \
    x-kubernetes-list-map-keys x-kubernetes-embedded-resource x-kubernetes-preserve-unknown-fields examples unheard-of";

pub struct Generator(Rng);

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    fn some(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> Value) -> Value {
        (0..self.0.usize(1..=most)).map(|_| make(self)).collect()
    }

    fn keyed(&mut self, mut make: impl FnMut(&mut Self) -> Value) -> Value {
        (0..self.0.usize(..4)).map(|_| (self.pick(&KEYS), make(self))).collect()
    }

    pub fn value(&mut self, depth: u32) -> Value {
        match self.0.u8(..if depth == 0 { 5 } else { 10 }) {
            0 => self.pick(&[json!(null), json!(true), json!(false)]),
            1 | 2 => self.pick(&[json!(0), json!(1), json!(2), json!(-3), json!(1.5)]),
            3 | 4 => self.pick(&["", "a", "ab", "bcd"]).into(),
            5 | 6 => (0..self.0.usize(..3)).map(|_| self.value(depth - 1)).collect(),
            _ => self.object(depth - 1),
        }
    }

    pub fn object(&mut self, depth: u32) -> Value {
        self.keyed(|this| this.value(depth))
    }

    /// Any JSON, with keywords for keys.
    pub fn junk(&mut self, depth: u32) -> Value {
        let keywords: Vec<_> = KEYWORDS.split(' ').collect();
        match self.0.u8(..if depth == 0 { 4 } else { 10 }) {
            0 => self.value(1),
            1 => self.pick(&TYPES).into(),
            2 => self
                .pick(&["#", "#/properties/a", "#/$defs/d", "b.json#/x", "\u{7f}\u{92}", "map", "set", "[(", "date"])
                .into(),
            3 => {
                self.pick(&[json!(5.0), json!(1e308), json!(u64::MAX), json!(-1), json!(true), json!(false), json!({})])
            }
            4 => self.some(2, |this| this.junk(depth - 1)),
            _ => (0..self.0.usize(..4)).map(|_| (self.pick(&keywords), self.junk(depth - 1))).collect(),
        }
    }

    /// Replaces one part of `value` with junk.
    pub fn corrupt(&mut self, value: &mut Value) {
        match value {
            Value::Object(entries) if !entries.is_empty() && self.0.u8(..4) > 0 => {
                let index = self.0.usize(..entries.len());
                entries.values_mut().nth(index).into_iter().for_each(|entry| self.corrupt(entry));
            }
            _ => *value = self.junk(2),
        }
    }

    /// A well-formed schema for `spec`. `crd` adds Kubernetes' keywords.
    pub fn schema(&mut self, crd: bool) -> Value {
        let mut top = self.keywords(2, crd);
        top.insert("type".into(), "object".into());
        top.insert("properties".into(), self.keyed(|this| this.subschema(2, crd)));
        let mut shared = self.keywords(1, crd);
        shared.remove("$ref");
        top.insert("$defs".into(), json!({"d": shared}));
        for keyword in ["enum", "const", "$ref", "x-kubernetes-int-or-string"] {
            top.remove(keyword);
        }
        top.into()
    }

    fn subschema(&mut self, depth: u32, crd: bool) -> Value {
        if self.0.u8(..12) == 0 { self.0.bool().into() } else { self.keywords(depth, crd).into() }
    }

    fn keywords(&mut self, depth: u32, crd: bool) -> Map<String, Value> {
        let mut schema = Map::new();
        if self.0.bool() {
            let one = self.pick(&TYPES[..6]);
            let other = self.pick(&TYPES);
            schema.insert(
                "type".into(),
                if one != other && self.0.u8(..3) == 0 { json!([one, other]) } else { one.into() },
            );
        }
        for _ in 0..self.0.usize(..3) {
            let (keyword, value) =
                if depth > 0 && self.0.u8(..3) > 0 { self.applicator(depth - 1, crd) } else { self.assertion(crd) };
            if keyword == "if" {
                schema.insert(self.pick(&["then", "else"]).into(), self.subschema(depth - 1, crd));
            }
            schema.insert(keyword.into(), value);
        }
        schema
    }

    fn applicator(&mut self, depth: u32, crd: bool) -> (&'static str, Value) {
        let sub = |this: &mut Self| this.subschema(depth, crd);
        match self.0.u8(..12) {
            0..3 => (self.pick(&["properties", "properties", "dependentSchemas"]), self.keyed(sub)),
            3..6 => (self.pick(&["allOf", "anyOf", "oneOf", "prefixItems"]), self.some(3, sub)),
            6 => ("patternProperties", json!({"^a": sub(self)})),
            7 | 8 => (self.pick(&["items", "additionalProperties"]), sub(self)),
            _ => (
                self.pick(&[
                    "if",
                    "if",
                    "not",
                    "contains",
                    "propertyNames",
                    "unevaluatedProperties",
                    "unevaluatedItems",
                ]),
                sub(self),
            ),
        }
    }

    fn assertion(&mut self, crd: bool) -> (&'static str, Value) {
        let counts =
            ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "maxContains"];
        match self.0.u8(..if crd { 14 } else { 11 }) {
            0 => ("enum", json!([self.value(1), "ab"])),
            1 => ("const", self.value(1)),
            2 => ("required", json!([self.pick(&KEYS)])),
            3 => (self.pick(&counts), self.0.u8(..3).into()),
            4 => (
                self.pick(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
                self.0.u8(1..3).into(),
            ),
            5 => ("pattern", self.pick(&["^a", "b$"]).into()),
            6 => ("uniqueItems", true.into()),
            7 => ("dependentRequired", json!({self.pick(&KEYS): [self.pick(&KEYS)]})),
            8 => ("$ref", "#/$defs/d".into()),
            9 => ("properties", json!({"c": {"$ref": "#"}})),
            10 | 11 => ("default", self.value(1)),
            _ => (
                self.pick(&["nullable", "x-kubernetes-int-or-string", "x-kubernetes-preserve-unknown-fields"]),
                true.into(),
            ),
        }
    }

    pub fn paths(&mut self) -> Vec<String> {
        (0..self.0.usize(..3)).map(|_| self.pick(&[".a", ".b", ".a.b", ".c[*].a", ".ab.c.a"]).into()).collect()
    }
}
