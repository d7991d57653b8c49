//! Drafts, `$id`s and anchors: what a `$ref` points at. Nothing is fetched.

use std::collections::HashMap;
use std::rc::Rc;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::json::children;

/// Longer ones would make each nested `$id` a copy of the one around it.
const LONGEST_URL: usize = 2048;

/// Keywords whose values are schemas or lists of schemas.
const APPLICATORS: &[&str] = &[
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// Keywords whose values map names to schemas.
const COLLECTIONS: &[&str] =
    &["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];

/// Which keywords count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Draft {
    V4,
    V6,
    V7,
    V2019,
    V2020,
    /// Those of every draft, and Kubernetes' own. For `openAPISchema` and for hints.
    Kubernetes,
}

impl Draft {
    pub(super) fn named(url: &str) -> Option<Self> {
        let url = url.strip_prefix("http://").or(url.strip_prefix("https://")).unwrap_or(url);
        match url.strip_suffix('#').unwrap_or(url).strip_prefix("json-schema.org/")? {
            "draft-04/schema" => Some(Self::V4),
            "draft-06/schema" => Some(Self::V6),
            "draft-07/schema" => Some(Self::V7),
            "draft/2019-09/schema" => Some(Self::V2019),
            "draft/2020-12/schema" | "schema" => Some(Self::V2020),
            _ => None,
        }
    }
}

/// The schema resource that a subschema is in.
#[derive(Clone, Debug)]
pub(super) struct Scope {
    base: Rc<Url>,
    pub(super) draft: Draft,
}

pub(super) enum Target<'a> {
    Local(&'a Value, Scope),
    Remote,
    Missing,
}

pub(super) struct Resolver<'a> {
    document: &'a Value,
    pub(super) top: Scope,
    /// Resources by URL, and anchors by URL with a fragment.
    named: HashMap<String, (&'a Value, Scope)>,
    /// The scope that each subschema with an `$id` opens.
    opened: HashMap<*const Value, Scope>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(document: &'a Value, default: Draft) -> Self {
        let base = Rc::new(Url::parse("file:///values.schema.json").expect("a fixed URL parses"));
        let outside = Scope { base, draft: declared_draft(document, default) };
        let mut resolver = Self { document, top: outside.clone(), named: HashMap::new(), opened: HashMap::new() };
        let mut pending = vec![(document, outside.clone())];
        while let Some((schema, outer)) = pending.pop() {
            let scope = resolver.index(schema, outer);
            for (keyword, value) in schema.as_object().into_iter().flatten() {
                let applicator = APPLICATORS.contains(&keyword.as_str());
                if applicator && value.is_object() {
                    pending.push((value, scope.clone()));
                } else if applicator || COLLECTIONS.contains(&keyword.as_str()) {
                    pending.extend(children(value).map(|child| (child, scope.clone())));
                }
            }
        }
        resolver.top = resolver.scope_of(document, &outside);
        resolver.named.insert(outside.base.to_string(), (document, resolver.top.clone()));
        resolver
    }

    fn index(&mut self, schema: &'a Value, mut scope: Scope) -> Scope {
        let text = |keyword: &str| schema.get(keyword).and_then(Value::as_str);
        let draft = declared_draft(schema, scope.draft);
        let id = text(if draft == Draft::V4 { "id" } else { "$id" })
            .filter(|_| draft >= Draft::V2019 || text("$ref").is_none());
        let (location, fragment) = split(id.unwrap_or_default());
        if let Some(base) =
            scope.base.join(location).ok().filter(|url| !location.is_empty() && url.as_str().len() < LONGEST_URL)
        {
            scope = Scope { base: Rc::new(base), draft };
            self.named.entry(scope.base.to_string()).or_insert((schema, scope.clone()));
            self.opened.insert(schema, scope.clone());
        }
        for anchor in
            [Some(fragment), text("$anchor"), text("$dynamicAnchor")].into_iter().flatten().filter(|it| !it.is_empty())
        {
            self.named.insert(format!("{}#{anchor}", scope.base), (schema, scope.clone()));
        }
        scope
    }

    /// The scope inside `schema`, which lies in `outer`.
    pub(super) fn scope_of(&self, schema: &Value, outer: &Scope) -> Scope {
        self.opened.get(&std::ptr::from_ref(schema)).unwrap_or(outer).clone()
    }

    pub(super) fn resolve(&self, reference: &str, from: &Scope) -> Target<'a> {
        let (location, fragment) = split(reference);
        let Ok(url) = (if location.is_empty() { Ok(Url::clone(&from.base)) } else { from.base.join(location) }) else {
            return Target::Remote;
        };
        let Some(resource) = self.named.get(url.as_str()) else { return Target::Remote };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let found = if fragment.is_empty() || fragment.starts_with('/') {
            fragment.split('/').skip(1).try_fold(resource.clone(), |(value, scope), token| {
                let inner = value.pointer(&format!("/{token}"))?;
                Some((inner, self.scope_of(inner, &scope)))
            })
        } else {
            self.named.get(&format!("{url}#{fragment}")).cloned()
        };
        found.map_or(Target::Missing, |(schema, scope)| Target::Local(schema, scope))
    }

    /// Resolves `$dynamicRef` or `$recursiveRef`. The top of the document is the outermost scope of every walk, so
    /// it wins if it has the same dynamic anchor.
    pub(super) fn resolve_dynamic(&self, reference: &str, from: &Scope) -> Target<'a> {
        let target = self.resolve(reference, from);
        let Target::Local(schema, _) = &target else { return target };
        let anchor = split(reference).1;
        let dynamic = |schema: &Value| match anchor {
            "" => schema["$recursiveAnchor"] == true,
            _ => schema["$dynamicAnchor"] == anchor,
        };
        let outermost = match anchor {
            "" => Some((self.document, self.top.clone())),
            _ => self.named.get(&format!("{}#{anchor}", self.top.base)).cloned(),
        };
        match outermost {
            Some((outer, scope)) if dynamic(schema) && dynamic(outer) => Target::Local(outer, scope),
            _ => target,
        }
    }
}

fn split(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

fn declared_draft(schema: &Value, outer: Draft) -> Draft {
    let declared = schema.get("$schema").and_then(Value::as_str).and_then(Draft::named);
    declared.filter(|_| outer != Draft::Kubernetes).unwrap_or(outer)
}
