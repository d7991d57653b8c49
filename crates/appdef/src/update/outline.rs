//! The paths that a chart knows, from its schema and its values.

use std::collections::BTreeMap;
use std::fmt;

use apps_schema::Segment;
use apps_schema::reference::{Draft, Keyword, Resolver, Scope, Target};
use serde_json::Value;

/// References can make a small schema describe more paths than there is memory for.
const MAX_STEPS: usize = 500_000;
const MAX_DEPTH: usize = 200;

/// A path as `expose` takes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ValuePath(pub Vec<Segment>);

impl ValuePath {
    pub fn join(&self, rest: &[Segment]) -> Self {
        Self([&self.0, rest].concat())
    }
}

impl fmt::Display for ValuePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |key: &str| !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || "_-".contains(it));
        self.0.iter().try_for_each(|segment| match segment {
            Segment::Each => f.write_str("[*]"),
            Segment::Key(key) if is_plain(key) => write!(f, ".{key}"),
            Segment::Key(key) => write!(f, "['{}']", key.replace('\\', r"\\").replace('\'', r"\'")),
        })
    }
}

/// A value, and those below it.
#[derive(Default)]
pub struct Outline<'a> {
    pub children: BTreeMap<Segment, Self>,
    pub description: Option<&'a str>,
    pub default: Option<&'a Value>,
}

impl<'a> Outline<'a> {
    /// None if the schema describes too many paths.
    pub fn new(schema: &'a Value, values: &'a Value) -> Option<Self> {
        let mut walk = Walk { resolver: Resolver::new(Draft::HELM_DEFAULT), above: Vec::new(), steps: 0 };
        let scope = walk.resolver.add(&"file:///values.schema.json".parse().expect("it is a URL"), schema);
        let mut outline = Self::default();
        walk.add(&mut outline, schema, &scope)?;
        outline.add_values(values);
        Some(outline)
    }

    fn add_values(&mut self, values: &'a Value) {
        self.default = Some(values);
        for (key, value) in values.as_object().into_iter().flatten() {
            self.children.entry(Segment::Key(key.clone())).or_default().add_values(value);
        }
    }

    /// A map's schema stands for any key.
    pub fn child(&self, segment: &Segment) -> Option<&Self> {
        self.children.get(segment).or_else(|| self.children.get(&Segment::Each))
    }

    pub fn at(&self, path: &[Segment]) -> Option<&Self> {
        path.iter().try_fold(self, Self::child)
    }

    /// The highest paths that this has and `other` lacks.
    pub fn beyond(&self, other: &Self) -> Vec<ValuePath> {
        let (mut found, nothing) = (Vec::new(), Self::default());
        for (segment, child) in &self.children {
            let path = ValuePath(vec![segment.clone()]);
            match other.child(segment) {
                None if *segment != Segment::Each => found.push(path),
                theirs => found.extend(child.beyond(theirs.unwrap_or(&nothing)).iter().map(|it| path.join(&it.0))),
            }
        }
        found
    }

    /// This and everything below it, given its own path.
    pub fn all(&self, path: ValuePath) -> Vec<(ValuePath, &Self)> {
        let below = self.children.iter().flat_map(|(key, child)| child.all(path.join(std::slice::from_ref(key))));
        std::iter::once((path.clone(), self)).chain(below).collect()
    }
}

struct Walk<'a> {
    resolver: Resolver<'a>,
    /// The schemas that are being read. One that refers back to them adds nothing new.
    above: Vec<&'a Value>,
    steps: usize,
}

impl<'a> Walk<'a> {
    fn add(&mut self, outline: &mut Outline<'a>, schema: &'a Value, outer: &Scope<'a>) -> Option<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.above.len() > MAX_DEPTH {
            return None;
        }
        let is_new = schema.is_object() && !self.above.iter().any(|it| std::ptr::eq(*it, schema));
        let Some(scope) = is_new.then(|| self.resolver.enter(schema, outer).ok()).flatten() else { return Some(()) };
        self.above.push(schema);
        outline.description = outline.description.or(schema["description"].as_str());
        outline.default = outline.default.or(schema.get("default"));

        let named = |keyword: &str| schema[keyword].as_object().into_iter().flatten();
        // `false` is how a chart forbids a value that it once had.
        for (key, inner) in named("properties").filter(|(_, inner)| **inner != false) {
            self.add(outline.children.entry(Segment::Key(key.clone())).or_default(), inner, &scope)?;
        }
        let each = ["items", "additionalProperties"].map(|keyword| &schema[keyword]).into_iter();
        for inner in each.chain(named("patternProperties").map(|(_, inner)| inner)) {
            if inner.as_object().is_some_and(|keywords| !keywords.is_empty()) {
                self.add(outline.children.entry(Segment::Each).or_default(), inner, &scope)?;
            }
        }
        let branches = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|it| schema[it].as_array()).flatten();
        for branch in branches.chain(["then", "else"].into_iter().filter_map(|it| schema.get(it))) {
            self.add(outline, branch, &scope)?;
        }
        for keyword in [Keyword::Ref, Keyword::RecursiveRef, Keyword::DynamicRef] {
            let target = schema[keyword.name()].as_str().map(|it| self.resolver.resolve(keyword, it, &scope));
            if let Some(Target::Local(target, scope)) = target {
                self.add(outline, target, &scope)?;
            }
        }
        self.above.pop();
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn paths_come_through_references_branches_lists_and_values() {
        let schema = json!({
            "properties": {"tree": {"$ref": "#/$defs/tree"}, "gone": false, "list": {"items": {"properties": {"a": {}}}}},
            "allOf": [{"if": {"properties": {"no": {}}}, "then": {"properties": {"sub": {}}}}],
            "$defs": {"tree": {"properties": {"next": {"$ref": "#/$defs/tree"}}}},
        });
        let (values, less) = (json!({"a.b": {"c": 1}}), json!({"tree": {}, "list": []}));
        let (all, some) = (Outline::new(&schema, &values).unwrap(), Outline::new(&Value::Null, &less).unwrap());
        let paths = Vec::from_iter(all.beyond(&some).iter().map(ToString::to_string));
        assert_eq!(paths, ["['a.b']", ".list[*].a", ".sub", ".tree.next"]);
        assert_eq!(some.beyond(&all), []);
    }

    #[test]
    fn a_schema_that_doubles_at_each_level_is_given_up() {
        let level = |n: usize| {
            let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
            (n.to_string(), json!({"properties": {"a": next, "b": next}}))
        };
        let schema = json!({"$ref": "#/$defs/0", "$defs": Value::from_iter((0..120).map(level))});
        assert!(Outline::new(&schema, &Value::Null).is_none());
    }
}
