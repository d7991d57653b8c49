//! The JSON documents that a chart's schema can refer to: files of the chart and, on request, remote ones.

use std::collections::HashMap;

use anyhow::{Context, Result};
use apps_machinery::decode;
use serde_json::{Map, Value};
use url::Url;

use super::tree::{Chart, SCHEMA};
use crate::input::{decode_text, malformed};
use crate::network::{self, block_on};
use crate::subschemas;
use crate::{finding, terminal};

const MAX_REMOTE_BYTES: u64 = 16 << 20;
const MAX_REMOTE_DOCUMENTS: usize = 200;

/// A version of JSON Schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Draft {
    V4,
    V6,
    V7,
    V2019,
    V2020,
}

impl Draft {
    /// What Helm takes a schema without `$schema` to be.
    pub const DEFAULT: Self = Self::V2020;

    pub fn name(self) -> &'static str {
        ["draft-04", "draft-06", "draft-07", "draft/2019-09", "draft/2020-12"][self as usize]
    }

    pub fn url(self) -> String {
        format!("{}://json-schema.org/{}/schema", if self <= Self::V7 { "http" } else { "https" }, self.name())
    }

    pub fn id_keyword(self) -> &'static str {
        if self == Self::V4 { "id" } else { "$id" }
    }

    fn of(url: &str) -> Self {
        [Self::V4, Self::V6, Self::V7, Self::V2019]
            .into_iter()
            .find(|it| url.contains(it.name()))
            .unwrap_or(Self::DEFAULT)
    }
}

/// What a schema's references and keywords are understood against.
#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    pub base: Url,
    pub draft: Draft,
}

impl Scope {
    /// The scope inside a schema that stands in this one.
    pub fn enter(&self, schema: &Map<String, Value>, is_document: bool) -> Self {
        let text = |keyword| schema.get(keyword).and_then(Value::as_str);
        let draft = text("$schema").map_or(self.draft, Draft::of);
        // Up to draft 7 a reference hides whatever stands beside it.
        let id =
            text(draft.id_keyword()).filter(|id| !id.starts_with('#') && (draft > Draft::V7 || text("$ref").is_none()));
        match id.and_then(|id| self.base.join(id).ok()) {
            Some(base) => Self { base: without_fragment(&base), draft },
            None => Self { base: self.base.clone(), draft: if is_document { draft } else { self.draft } },
        }
    }
}

pub fn without_fragment(url: &Url) -> Url {
    let mut url = url.clone();
    url.set_fragment(None);
    url
}

/// A schema in one of the documents.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub document: usize,
    pub pointer: String,
}

struct Document {
    value: Value,
    /// The scope inside the top and inside each schema with an `$id`, outer ones first.
    scopes: Vec<(String, Scope)>,
}

/// The documents read so far, and where to find more.
pub struct Documents<'a> {
    chart: &'a Chart,
    fetch: bool,
    fetched: usize,
    documents: Vec<Document>,
    /// Places by their URL: documents, `$id`s and anchors.
    index: HashMap<Url, Place>,
    /// The remote folders that charts' `$id`s name, each with the chart's own.
    mirrors: Vec<(Url, &'a Url)>,
}

impl<'a> Documents<'a> {
    /// Reads the schema of every chart in the tree, since one may refer to another's by its `$id`.
    pub fn new(chart: &'a Chart, fetch: bool) -> Result<Self> {
        let mut documents =
            Self { chart, fetch, fetched: 0, documents: vec![], index: HashMap::new(), mirrors: vec![] };
        for chart in chart.all().into_iter().filter(|chart| chart.schema_text.is_some()) {
            let place = documents.find(&chart.url.join(SCHEMA)?)?.expect("the chart has this file");
            if let Ok(folder) = documents.scope(&place).base.join(".") {
                documents.mirrors.push((folder, &chart.url));
            }
        }
        Ok(documents)
    }

    pub fn value(&mut self, place: &Place) -> Option<&mut Value> {
        self.documents[place.document].value.pointer_mut(&place.pointer)
    }

    /// The scope inside the schema at a place.
    pub fn scope(&self, place: &Place) -> Scope {
        let encloses = |outer: &str| {
            place.pointer.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let scopes = &self.documents[place.document].scopes;
        scopes.iter().rfind(|(pointer, _)| encloses(pointer)).expect("the top encloses everything").1.clone()
    }

    /// Where a URL leads. Nothing when it is remote and was not to be fetched.
    pub fn find(&mut self, url: &Url) -> Result<Option<Place>> {
        let resource = without_fragment(url);
        if !self.index.contains_key(&resource) {
            let Some(bytes) = self.read(&resource)? else { return Ok(None) };
            let name = shown(&resource);
            let text = decode_text(&bytes, name)?;
            self.add(&resource, decode::json(text.as_bytes()).map_err(|error| malformed(name, error))?.value);
        }
        let top = &self.index[&resource];
        let fragment = percent_encoding::percent_decode_str(url.fragment().unwrap_or_default()).decode_utf8_lossy();
        let place = match fragment.chars().next() {
            None | Some('/') => Some(Place { document: top.document, pointer: format!("{}{fragment}", top.pointer) }),
            Some(_) => {
                self.scope(top).base.join(&format!("#{fragment}")).ok().and_then(|url| self.index.get(&url).cloned())
            }
        };
        let place = place.filter(|place| self.value(place).is_some());
        place
            .map(Some)
            .ok_or_else(|| finding!("the schema refers to {}, and there is nothing at that place", shown(url)))
    }

    pub fn add(&mut self, url: &Url, mut value: Value) -> Place {
        let document = self.documents.len();
        let outside = Scope { base: url.clone(), draft: Draft::DEFAULT };
        let (mut scopes, mut names) = (vec![(String::new(), outside.clone())], vec![(url.clone(), String::new())]);
        let Ok(()) = subschemas::visit(&mut value, "", &outside, &mut |schema, pointer, outer| {
            let scope = outer.enter(schema, pointer.is_empty());
            if scope != *outer {
                scopes.push((pointer.into(), scope.clone()));
                names.push((scope.base.clone(), pointer.into()));
            }
            let text = |keyword| schema.get(keyword).and_then(Value::as_str);
            let id = text(scope.draft.id_keyword()).and_then(|id| id.strip_prefix('#'));
            let anchors = [text("$anchor"), text("$dynamicAnchor"), id].into_iter().flatten();
            names.extend(anchors.filter_map(|name| Some((scope.base.join(&format!("#{name}")).ok()?, pointer.into()))));
            Ok::<_, std::convert::Infallible>(scope)
        });
        for (url, pointer) in names {
            self.index.entry(url).or_insert(Place { document, pointer });
        }
        self.documents.push(Document { value, scopes });
        Place { document, pointer: String::new() }
    }

    fn read(&mut self, url: &Url) -> Result<Option<Vec<u8>>> {
        let mirrored =
            self.mirrors.iter().filter_map(|(remote, own)| own.join(url.as_str().strip_prefix(remote.as_str())?).ok());
        if let Some(bytes) = std::iter::once(url.clone()).chain(mirrored).find_map(|url| self.chart_file(&url)) {
            return Ok(Some(bytes.to_vec()));
        }
        match url.scheme() {
            "file" => Err(finding!("the schema refers to {}, which is not a JSON file in the chart", shown(url))),
            "http" | "https" if self.fetch => {
                self.fetched += 1;
                if self.fetched > MAX_REMOTE_DOCUMENTS {
                    return Err(finding!("the schema refers to more than {MAX_REMOTE_DOCUMENTS} remote documents"));
                }
                let bytes = terminal::progress(format_args!("Fetching {url}"), |_| block_on(download(url)));
                bytes.map(Some).with_context(|| format!("cannot fetch {url}"))
            }
            _ => Ok(None),
        }
    }

    fn chart_file(&self, url: &Url) -> Option<&[u8]> {
        self.chart.all().into_iter().find_map(|chart| {
            let path = percent_encoding::percent_decode_str(url.as_str().strip_prefix(chart.url.as_str())?);
            chart.files.get(&*path.decode_utf8_lossy()).map(Vec::as_slice)
        })
    }
}

/// A file of the chart by its path there, and anything else by its URL.
pub fn shown(url: &Url) -> &str {
    url.as_str().trim_start_matches("file:///")
}

async fn download(url: &Url) -> Result<Vec<u8>> {
    network::body(network::client().build()?.get(url.clone()).send().await?, MAX_REMOTE_BYTES).await
}
