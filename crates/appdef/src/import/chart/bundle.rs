//! Makes a chart's schema whole in one document, since the server fetches nothing.
//!
//! Only the schemas that references lead to are copied, so a reference into Kubernetes' megabyte of definitions
//! costs a few kilobytes. Copies go under `definitions`. One written for another draft goes into a resource of that
//! draft there, where its keywords keep their meaning.
//!
//! A schema is copied once for each dynamic scope that reaches it, and its dynamic references become plain ones. So
//! neither a chart's anchors nor a subchart's can capture the other's references.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use apps_schema::reference::{Draft, Identity, Scope, Target};
use serde_json::{Map, Value, json};
use url::Url;

use super::documents::{Documents, Located, without_fragment};
use crate::finding;
use crate::subschemas;

/// Far more than a definition can hold, and little enough to refuse quickly.
const MAX_COPIED_BYTES: usize = 16 << 20;
const MAX_COPIES: usize = 50_000;
const DYNAMIC_ANCHORS: [&str; 2] = ["$dynamicAnchor", "$recursiveAnchor"];
const NOT_COPIED: [&str; 5] = ["$id", "$schema", "$anchor", "definitions", "$defs"];

/// The resource that a schema stands in, which decides how it can refer to a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Container {
    Top,
    Resource(Draft),
    /// Below an `$id` of the chart's own, inside the top document.
    Nested,
}

/// A schema in one document.
pub struct Bundle {
    pub schema: Value,
    /// Whether it differs from the chart's file.
    pub changed: bool,
    /// The remote documents that it still refers to.
    pub remote: BTreeSet<Url>,
}

/// `top` with all that it refers to. It must also meet `constraints`, which are draft 7 or later.
pub fn bundle<'a>(
    mut documents: Documents<'a>,
    (top, outside): Located<'a>,
    constraints: Vec<Value>,
) -> Result<Bundle> {
    let scope = documents.enter(top, &outside)?;
    let taken = top["definitions"].as_object().into_iter().flat_map(Map::keys).map(|name| (name.clone(), 1)).collect();
    let (names, pending, remote) = Default::default();
    let mut bundler = Bundler { documents, top: (top, scope), names, taken, pending, remote, top_is_recursive: false };

    let mut schema = bundler.rewrite(top, &scope, None)?;
    // Then the top is copied like the rest. One of its references can need a copy for each dynamic scope, and one to
    // the top itself must not bring along what is added there for the subcharts.
    if bundler.top_is_recursive && !(bundler.pending.is_empty() && constraints.is_empty()) {
        bundler.names.clear();
        bundler.pending.clear();
        schema = bundler.rewrite(top, &scope, Some(Container::Top))?;
        schema["$schema"] = scope.draft.url().into();
    }
    if !constraints.is_empty() {
        let document = json!({"$schema": scope.draft.max(Draft::V7).url(), "allOf": constraints});
        let url = Url::parse("file:///subcharts").expect("it is a URL");
        // Helm validates each subchart by itself, so this starts a dynamic scope of its own.
        let located = bundler.documents.add(&url, document);
        also(&mut schema, bundler.copy_of(located, &url, Container::Top)?);
    }
    bundler.attach_copies(&mut schema)?;
    Ok(Bundle { changed: schema != *top, schema, remote: bundler.remote })
}

/// Collects the copies.
struct Bundler<'a> {
    documents: Documents<'a>,
    /// The schema that everything is bundled into, and the scope inside it.
    top: (&'a Value, Scope<'a>),
    names: HashMap<(Container, Identity), String>,
    /// The names in use, each with the last number that was put after it.
    taken: HashMap<String, usize>,
    /// What has a name and no copy yet, with the scope inside it.
    pending: Vec<(Container, &'a Value, Scope<'a>)>,
    remote: BTreeSet<Url>,
    /// Whether the top has dynamic anchors, or refers to itself.
    top_is_recursive: bool,
}

fn resource_id(draft: Draft) -> String {
    format!("https://bundle.invalid/{}", draft.name())
}

impl<'a> Bundler<'a> {
    fn attach_copies(&mut self, schema: &mut Value) -> Result<()> {
        let mut copies = BTreeMap::<Container, Map<String, Value>>::new();
        let mut copied_bytes = 0;
        while let Some((container, original, scope)) = self.pending.pop() {
            let copy = self.rewrite(original, &scope, Some(container))?;
            // The definitions that a copy leaves out cost time too, once for each dynamic scope.
            copied_bytes += copy.to_string().len().max(original.to_string().len() / 16);
            if copied_bytes > MAX_COPIED_BYTES || self.names.len() > MAX_COPIES {
                let mebibytes = MAX_COPIED_BYTES >> 20;
                return Err(finding!(
                    "the schema's references lead to more than {mebibytes} MiB or {MAX_COPIES} schemas"
                ));
            }
            copies
                .entry(container)
                .or_default()
                .insert(self.names[&(container, scope.identity(original))].clone(), copy);
        }
        for (container, mut definitions) in copies {
            if let Container::Resource(draft) = container {
                let resource =
                    json!({"$schema": draft.url(), draft.id_keyword(): resource_id(draft), "definitions": definitions});
                definitions = Map::from_iter([(self.fresh_name(draft.name()), resource)]);
            }
            let all = schema.as_object_mut().map(|top| top.entry("definitions").or_insert_with(|| json!({})));
            all.and_then(Value::as_object_mut)
                .ok_or_else(|| finding!("the schema's definitions are not an object"))?
                .append(&mut definitions);
        }
        Ok(())
    }

    /// A schema with its references pointed at copies. Without a `container` it is the top, edited in place.
    fn rewrite(&mut self, original: &'a Value, scope: &Scope<'a>, container: Option<Container>) -> Result<Value> {
        let mut rewritten = original.clone();
        subschemas::visit(&mut rewritten, "", scope, &mut |keywords, pointer, outer| {
            // What was added on the way has no original.
            let Some(schema) = original.pointer(pointer) else { return Ok(*outer) };
            let scope = self.documents.enter(schema, outer)?;
            match container {
                None => self.top_is_recursive |= DYNAMIC_ANCHORS.iter().any(|it| keywords.contains_key(*it)),
                Some(container) if scope.draft != outer.draft => {
                    let url = self.documents.resolver.base(&scope).clone();
                    *keywords =
                        Map::from_iter([("$ref".into(), self.copy_of((schema, scope), &url, container)?.into())]);
                    return Ok(scope);
                }
                // What is used of its definitions is copied by itself, and its identifiers would hide ours.
                Some(_) => keywords.retain(|keyword, value| {
                    let is_id = keyword == scope.draft.id_keyword() && value.is_string();
                    !(is_id || NOT_COPIED.iter().chain(&DYNAMIC_ANCHORS).any(|it| it == keyword))
                }),
            }
            self.redirect(keywords, &scope, container)?;
            anyhow::Ok(scope)
        })?;
        Ok(rewritten)
    }

    /// Points one schema's references at copies. In the top, those that stay within its document are left as written.
    fn redirect(
        &mut self,
        keywords: &mut Map<String, Value>,
        scope: &Scope<'a>,
        container: Option<Container>,
    ) -> Result<()> {
        let (top, top_scope) = self.top;
        for keyword in scope.draft.references() {
            let Some(Value::String(written)) = keywords.get(keyword.name()) else { continue };
            let resolver = &self.documents.resolver;
            if container.is_none() {
                match resolver.resolve(keyword, written, scope) {
                    Target::Local(schema, at) if std::ptr::eq(resolver.document(&at), top) => {
                        self.top_is_recursive |= std::ptr::eq(schema, top);
                        continue;
                    }
                    // If it is in use, compiling says so with its place.
                    Target::Missing if written.starts_with('#') => continue,
                    _ => {}
                }
            }
            let nested = resolver.base(scope) != resolver.base(&top_scope);
            let container = container.unwrap_or(if nested { Container::Nested } else { Container::Top });
            let reference = match self.documents.find(keyword, written, scope)? {
                (url, Some(located)) => self.copy_of(located, &url, container)?,
                (url, None) => {
                    self.remote.insert(without_fragment(&url));
                    url.into()
                }
            };
            keywords.remove(keyword.name());
            if keywords.contains_key("$ref") {
                add_to_all_of(keywords, reference.into());
            } else {
                keywords.insert("$ref".into(), reference.into());
            }
        }
        Ok(())
    }

    /// The reference by which a schema in `from` reaches the copy of the one at `url`.
    fn copy_of(&mut self, (schema, outer): Located<'a>, url: &Url, from: Container) -> Result<String> {
        let scope = self.documents.enter(schema, &outer)?;
        let at_top = from == Container::Top && scope.draft == self.top.1.draft;
        let container = if at_top { Container::Top } else { Container::Resource(scope.draft) };
        let key = (container, scope.identity(schema));
        if !self.names.contains_key(&key) {
            let path =
                if url.scheme() == "file" { url.path() } else { url.path().rsplit('/').next().unwrap_or_default() };
            let name = self.fresh_name(&format!("{}/{}", path.trim_end_matches(".json"), url.fragment().unwrap_or("")));
            self.names.insert(key, name);
            self.pending.push((container, schema, scope));
        }
        let resource = if container == from { String::new() } else { resource_id(scope.draft) };
        Ok(format!("{resource}#/definitions/{}", self.names[&key]))
    }

    /// A name that needs no escaping in a pointer or a URL.
    fn fresh_name(&mut self, wanted: &str) -> String {
        let words =
            wanted.split(|it: char| !it.is_ascii_alphanumeric() && !"-_".contains(it)).filter(|it| !it.is_empty());
        let base = words.collect::<Vec<_>>().join(".");
        let mut name = base.clone();
        while self.taken.contains_key(&name) {
            let number = self.taken.get_mut(&base).expect("it was tried first");
            *number += 1;
            name = format!("{base}-{number}");
        }
        self.taken.insert(name.clone(), 1);
        name
    }
}

/// Makes a schema also meet the one that `reference` leads to.
fn also(schema: &mut Value, reference: String) {
    if !schema.is_object() {
        *schema = json!({"allOf": [schema.take()]});
    }
    let keywords = schema.as_object_mut().expect("it is an object now");
    // Up to draft 7 a reference at the top would hide the allOf.
    for reference in keywords.remove("$ref").into_iter().chain([reference.into()]) {
        add_to_all_of(keywords, reference);
    }
}

fn add_to_all_of(keywords: &mut Map<String, Value>, reference: Value) {
    if let Value::Array(all) = keywords.entry("allOf").or_insert_with(|| json!([])) {
        all.push(json!({"$ref": reference}));
    }
}
