//! Makes a chart's schema whole in one document, since the server fetches nothing.
//!
//! Only the schemas that references lead to are copied, so a reference into Kubernetes' megabyte of definitions
//! costs a few kilobytes. Copies go under `definitions`. One written for another draft goes into a resource of that
//! draft there, where its keywords keep their meaning.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use serde_json::{Map, Value, json};
use url::Url;

use super::documents::{Documents, Draft, Place, Scope, shown, without_fragment};
use crate::finding;
use crate::subschemas;

/// Far more than a definition can hold, and little enough to refuse quickly.
const MAX_COPIED_BYTES: usize = 16 << 20;
const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
const IDENTIFIERS: [&str; 5] = ["$id", "$schema", "$anchor", "$dynamicAnchor", "$recursiveAnchor"];

/// The resource that a schema stands in, which decides how it can refer to a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Home {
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

/// Collects the copies.
pub struct Bundler<'a> {
    documents: Documents<'a>,
    top: Place,
    names: HashMap<(Home, Place), String>,
    taken: BTreeSet<String>,
    pending: Vec<(Home, Place)>,
    remote: BTreeSet<Url>,
}

fn resource_id(draft: Draft) -> String {
    format!("https://bundle.invalid/{}", draft.name())
}

impl<'a> Bundler<'a> {
    /// `top` is the schema that everything is bundled into.
    pub fn new(mut documents: Documents<'a>, top: Place) -> Self {
        let own = documents.value(&top).and_then(|schema| schema.get("definitions")?.as_object());
        let taken = own.into_iter().flat_map(Map::keys).cloned().collect();
        Self { documents, top, names: HashMap::new(), taken, pending: Vec::new(), remote: BTreeSet::new() }
    }

    /// A chart's schema, to edit before it is copied.
    pub fn document(&mut self, url: &Url) -> Result<&mut Value> {
        let place = self.documents.find(url)?.expect("a file of the chart is never remote");
        Ok(self.documents.value(&place).expect("a place that was found has a value"))
    }

    /// The top schema with all that it refers to. It must also meet `constraints`, which are draft 7 or later.
    pub fn finish(mut self, constraints: Vec<Value>) -> Result<Bundle> {
        let top = self.top.clone();
        let scope = self.documents.scope(&top);
        let original = self.documents.value(&top).expect("the top exists").clone();
        let mut schema = original.clone();
        subschemas::visit(&mut schema, "", &scope, &mut |keywords, pointer, outer| {
            let inner = if pointer.is_empty() { outer.clone() } else { outer.enter(keywords, false) };
            self.redirect(keywords, &inner, if inner == scope { Home::Top } else { Home::Nested }, true)?;
            anyhow::Ok(inner)
        })?;
        if !constraints.is_empty() {
            let document = json!({"$schema": scope.draft.max(Draft::V7).url(), "allOf": constraints});
            let url = Url::parse("file:///subcharts").expect("it is a URL");
            let place = self.documents.add(&url, document);
            also(&mut schema, self.copy_of(place, &url, Home::Top));
        }

        let mut copies = BTreeMap::<Home, Map<String, Value>>::new();
        let mut copied_bytes = 0;
        while let Some(key) = self.pending.pop() {
            let copy = self.copy(&key.1, key.0)?;
            copied_bytes += copy.to_string().len();
            if copied_bytes > MAX_COPIED_BYTES {
                return Err(finding!("the schema's references lead to more than {} MiB", MAX_COPIED_BYTES >> 20));
            }
            copies.entry(key.0).or_default().insert(self.names[&key].clone(), copy);
        }
        for (home, mut definitions) in copies {
            if let Home::Resource(draft) = home {
                let resource =
                    json!({"$schema": draft.url(), draft.id_keyword(): resource_id(draft), "definitions": definitions});
                definitions = Map::from_iter([(self.fresh_name(draft.name()), resource)]);
            }
            let all = schema.as_object_mut().map(|top| top.entry("definitions").or_insert_with(|| json!({})));
            all.and_then(Value::as_object_mut)
                .ok_or_else(|| finding!("the schema's definitions are not an object"))?
                .append(&mut definitions);
        }
        Ok(Bundle { changed: schema != original, schema, remote: self.remote })
    }

    fn copy(&mut self, place: &Place, home: Home) -> Result<Value> {
        let mut copy = self.documents.value(place).expect("a place that was found has a value").clone();
        subschemas::visit(&mut copy, "", &self.documents.scope(place), &mut |keywords, pointer, outer| {
            let scope = if pointer.is_empty() { outer.clone() } else { outer.enter(keywords, false) };
            // What is used of its definitions is copied by itself, and its identifiers would hide ours.
            keywords.retain(|keyword, value| {
                let is_id = keyword == scope.draft.id_keyword() && value.is_string();
                !(is_id
                    || IDENTIFIERS.contains(&keyword.as_str())
                    || ["definitions", "$defs"].contains(&keyword.as_str()))
            });
            self.redirect(keywords, &scope, home, false)?;
            anyhow::Ok(scope)
        })?;
        Ok(copy)
    }

    /// Points a schema's references at copies. In the top document, those that stay within it are left as written.
    fn redirect(&mut self, keywords: &mut Map<String, Value>, scope: &Scope, home: Home, in_top: bool) -> Result<()> {
        for keyword in REFERENCES {
            let Some(Value::String(written)) = keywords.get(keyword) else { continue };
            if in_top && written.starts_with('#') {
                continue;
            }
            let url = scope
                .base
                .join(written)
                .map_err(|error| finding!("{keyword} {written:?} in {}: {error}", shown(&scope.base)))?;
            let reference = match self.documents.find(&url)? {
                Some(place) => self.copy_of(place, &url, home),
                None => {
                    self.remote.insert(without_fragment(&url));
                    url.into()
                }
            };
            keywords.remove(keyword);
            keywords.insert("$ref".into(), reference.into());
        }
        Ok(())
    }

    /// The reference by which a schema in `from` reaches the copy of `place`.
    fn copy_of(&mut self, place: Place, url: &Url, from: Home) -> String {
        let draft = self.documents.scope(&place).draft;
        let at_top = from == Home::Top && draft == self.documents.scope(&self.top).draft;
        let key = (if at_top { Home::Top } else { Home::Resource(draft) }, place);
        if !self.names.contains_key(&key) {
            let path =
                if url.scheme() == "file" { url.path() } else { url.path().rsplit('/').next().unwrap_or_default() };
            let name = self.fresh_name(&format!("{}{}", path.trim_end_matches(".json"), key.1.pointer));
            self.names.insert(key.clone(), name);
            self.pending.push(key.clone());
        }
        let resource = if key.0 == from { String::new() } else { resource_id(draft) };
        format!("{resource}#/definitions/{}", self.names[&key])
    }

    /// A name that needs no escaping in a pointer or a URL.
    fn fresh_name(&mut self, wanted: &str) -> String {
        let words =
            wanted.split(|it: char| !it.is_ascii_alphanumeric() && !"-_".contains(it)).filter(|it| !it.is_empty());
        let base = words.collect::<Vec<_>>().join(".");
        let mut candidates = std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}-{number}")));
        candidates.find(|name| self.taken.insert(name.clone())).expect("numbers do not run out")
    }
}

/// Makes a schema also meet the one that `reference` leads to.
fn also(schema: &mut Value, reference: String) {
    if !schema.is_object() {
        *schema = json!({"allOf": [schema.take()]});
    }
    let keywords = schema.as_object_mut().expect("it is an object now");
    // Up to draft 7 a reference at the top would hide the allOf.
    let references = keywords.remove("$ref").into_iter().chain([reference.into()]);
    if let Value::Array(all) = keywords.entry("allOf").or_insert_with(|| json!([])) {
        all.extend(references.map(|reference| json!({"$ref": reference})));
    }
}
