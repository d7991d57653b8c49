//! Documents, the resources that `$id`s open in them, and their anchors.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::draft::{Draft, Keyword};
use super::dynamic::{DynamicScope, DynamicScopes, ResourceId, TooManyScopes};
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

/// A document, or a subschema with an `$id`.
struct Resource<'a> {
    schema: &'a Value,
    base: Url,
    draft: Draft,
    /// The resource at the top of its document.
    document: ResourceId,
    anchors: HashMap<&'a str, &'a Value>,
    dynamic_anchors: Vec<&'a str>,
}

/// Where a subschema stands, and what matters of the way by which validation gets there.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a> {
    /// Which keywords count.
    pub draft: Draft,
    resource: ResourceId,
    dynamic: DynamicScope,
    /// Where `$recursiveRef` goes: the first subschema on the way whose resource has `$recursiveAnchor`. The
    /// specification says the top of that resource, but Helm does not go there.
    recursive: Option<(&'a Value, ResourceId)>,
}

/// Equal where one subschema is reached in scopes that give it the same meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Identity(*const Value, DynamicScope, Option<*const Value>);

impl Scope<'_> {
    /// The identity of the subschema that this is the inside of.
    pub fn identity(&self, schema: &Value) -> Identity {
        Identity(schema, self.dynamic, self.recursive.map(|(first, _)| std::ptr::from_ref(first)))
    }
}

/// What a reference points at.
pub enum Target<'a> {
    /// A subschema, and the scope to [enter](Resolver::enter) it from.
    Local(&'a Value, Scope<'a>),
    /// A document that has not been added.
    Remote,
    /// Nothing, in a known document.
    Missing,
}

/// Resolves references among the documents that it is given. A subschema is known by its address.
pub struct Resolver<'a> {
    default: Draft,
    resources: Vec<Resource<'a>>,
    /// With a URL, the resources that claim it, by their documents. Generated schemas often share an `$id`.
    named: HashMap<Url, Vec<ResourceId>>,
    opened: HashMap<*const Value, ResourceId>,
    dynamic: DynamicScopes<'a>,
}

impl<'a> Resolver<'a> {
    /// `default` is the draft of a document that names none.
    pub fn new(default: Draft) -> Self {
        let (resources, named, opened) = Default::default();
        Self { default, resources, named, opened, dynamic: DynamicScopes::new() }
    }

    /// For a document that will stay the only one, with the scope to enter it from.
    pub(crate) fn single(document: &'a Value, default: Draft) -> (Self, Scope<'a>) {
        let mut resolver = Self::new(default);
        let outside = resolver.add(&Url::parse("file:///values.schema.json").expect("a fixed URL parses"), document);
        // An anchor that only one resource has leads there from every scope, so it need not tell scopes apart.
        let mut counts = HashMap::<_, usize>::new();
        for name in resolver.resources.iter().flat_map(|resource| &resource.dynamic_anchors) {
            *counts.entry(*name).or_default() += 1;
        }
        resolver.resources.iter_mut().for_each(|resource| resource.dynamic_anchors.retain(|name| counts[name] > 1));
        (resolver, outside)
    }

    /// Adds the document at `url`. Returns the scope to enter it from when validation starts there.
    pub fn add(&mut self, url: &Url, document: &'a Value) -> Scope<'a> {
        let (top, draft) = (self.resources.len(), declared_draft(document, self.default));
        self.open(document, base_of(document, draft, url).unwrap_or_else(|| url.clone()), draft, top);
        self.claim(url.clone(), top);

        let mut pending = vec![(document, top)];
        while let Some((schema, outer)) = pending.pop() {
            let resource = self.index(schema, outer);
            for (keyword, value) in schema.as_object().into_iter().flatten() {
                let applicator = APPLICATORS.contains(&keyword.as_str());
                if applicator && value.is_object() {
                    pending.push((value, resource));
                } else if applicator || COLLECTIONS.contains(&keyword.as_str()) {
                    pending.extend(children(value).map(|child| (child, resource)));
                }
            }
        }
        Scope { draft, resource: top, dynamic: DynamicScope::default(), recursive: None }
    }

    fn open(&mut self, schema: &'a Value, base: Url, draft: Draft, document: ResourceId) -> ResourceId {
        let (id, (anchors, dynamic_anchors)) = (self.resources.len(), Default::default());
        self.resources.push(Resource { schema, base: base.clone(), draft, document, anchors, dynamic_anchors });
        self.opened.insert(schema, id);
        self.claim(base, id);
        id
    }

    /// Within a document the first claim holds.
    fn claim(&mut self, url: Url, id: ResourceId) {
        let claims = self.named.entry(url).or_default();
        if claims.last().is_none_or(|last| self.resources[*last].document != self.resources[id].document) {
            claims.push(id);
        }
    }

    /// Notes a subschema's `$id` and anchors, and returns the resource that its keywords are in.
    fn index(&mut self, schema: &'a Value, outer: ResourceId) -> ResourceId {
        let around = &self.resources[outer];
        let draft = declared_draft(schema, around.draft);
        let base = base_of(schema, draft, &around.base).filter(|_| !std::ptr::eq(schema, around.schema));
        let document = around.document;
        let id = base.map_or(outer, |base| self.open(schema, base, draft, document));

        let (resource, text) = (&mut self.resources[id], |keyword: &str| schema.get(keyword).and_then(Value::as_str));
        let dynamic = text("$dynamicAnchor").filter(|name| !name.is_empty());
        let names = [Some(split(id_of(schema, draft)).1), text("$anchor"), dynamic].into_iter().flatten();
        resource.anchors.extend(names.filter(|name| !name.is_empty()).map(|name| (name, schema)));
        resource.dynamic_anchors.extend(dynamic.filter(|_| resource.draft >= Draft::V2020));
        id
    }

    /// The scope inside `schema`, when validation comes to it from `outer`.
    pub fn enter(&mut self, schema: &'a Value, outer: &Scope<'a>) -> Result<Scope<'a>, TooManyScopes> {
        let mut scope = self.opened.get(&std::ptr::from_ref(schema)).map_or(*outer, |id| self.within(*id, outer));
        let resource = &self.resources[scope.resource];
        scope.dynamic = self.dynamic.enter(scope.dynamic, scope.resource, &resource.dynamic_anchors)?;
        if scope.recursive.is_none() && is_recursive_anchor(resource.schema, resource.draft) {
            scope.recursive = Some((schema, scope.resource));
        }
        Ok(scope)
    }

    fn within(&self, resource: ResourceId, from: &Scope<'a>) -> Scope<'a> {
        Scope { resource, draft: self.resources[resource].draft, ..*from }
    }

    /// What `keyword: reference` points at, in a subschema whose inside is `from`.
    pub fn resolve(&self, keyword: Keyword, reference: &str, from: &Scope<'a>) -> Target<'a> {
        let (location, fragment) = split(reference);
        let Some(resource) = self.resource_at(location, from) else { return Target::Remote };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let Some((schema, resource)) = self.find(resource, &fragment) else { return Target::Missing };

        // A reference is dynamic only if what it points at as a `$ref` is such an anchor.
        let draft = self.resources[resource].draft;
        let outermost = match keyword {
            Keyword::RecursiveRef if is_recursive_anchor(schema, draft) => from.recursive,
            Keyword::DynamicRef if draft >= Draft::V2020 && schema["$dynamicAnchor"] == *fragment => {
                self.dynamic.outermost(from.dynamic, &fragment).and_then(|outermost| self.find(outermost, &fragment))
            }
            _ => None,
        };
        let (schema, resource) = outermost.unwrap_or((schema, resource));
        Target::Local(schema, self.within(resource, from))
    }

    fn resource_at(&self, location: &str, from: &Scope) -> Option<ResourceId> {
        if location.is_empty() {
            return Some(from.resource);
        }
        let claims = self.named.get(&self.base(from).join(location).ok()?)?;
        let own = claims.iter().find(|id| self.resources[**id].document == self.resources[from.resource].document);
        own.or(claims.first()).copied()
    }

    /// The subschema at a pointer or an anchor, and the resource that it is in.
    fn find(&self, id: ResourceId, fragment: &str) -> Option<(&'a Value, ResourceId)> {
        let resource = &self.resources[id];
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return Some((resource.anchors.get(fragment)?, id));
        }
        fragment.split('/').skip(1).try_fold((resource.schema, id), |(value, id), token| {
            let inner = value.pointer(&format!("/{token}"))?;
            Some((inner, *self.opened.get(&std::ptr::from_ref(inner)).unwrap_or(&id)))
        })
    }

    /// The URL that references are relative to.
    pub fn base(&self, scope: &Scope) -> &Url {
        &self.resources[scope.resource].base
    }

    /// The whole document that a scope is in.
    pub fn document(&self, scope: &Scope) -> &'a Value {
        self.resources[self.resources[scope.resource].document].schema
    }
}

fn is_recursive_anchor(schema: &Value, draft: Draft) -> bool {
    draft >= Draft::V2019 && schema["$recursiveAnchor"] == true
}

/// Empty if there is none. Up to draft 7 a reference hides whatever stands beside it.
fn id_of(schema: &Value, draft: Draft) -> &str {
    let id = schema[draft.id_keyword()].as_str();
    id.filter(|_| draft >= Draft::V2019 || !schema["$ref"].is_string()).unwrap_or_default()
}

/// The URL of the resource that a schema opens, if it opens one.
fn base_of(schema: &Value, draft: Draft, outer: &Url) -> Option<Url> {
    let location = Some(split(id_of(schema, draft)).0).filter(|location| !location.is_empty())?;
    outer.join(location).ok().filter(|url| url.as_str().len() < LONGEST_URL)
}

fn split(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

fn declared_draft(schema: &Value, outer: Draft) -> Draft {
    let declared = schema.get("$schema").and_then(Value::as_str).and_then(Draft::named);
    declared.filter(|_| outer != Draft::Kubernetes).unwrap_or(outer)
}
