//! Objects in the form that the client asked for: as they are, as metadata or as a Table, in JSON or YAML.

use std::sync::Arc;

use apps_machinery::ApiError;
use apps_machinery::accept::{self, Accepted, Encoding, Form};
use apps_machinery::options::IncludeObject;
use bytes::Bytes;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, VARY};
use http::{HeaderValue, StatusCode};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::Serialize;
use serde_json::{Value, json};

use super::Call;
use super::chunks::{self, CHUNK};
use crate::cache::{Entry, View};
use crate::catalog::Served;
use crate::reply::{self, Response, to_json, to_yaml};

#[derive(Clone)]
pub struct Presenter {
    pub kind: Arc<Served>,
    accepted: Accepted,
    include: IncludeObject,
    gzip: bool,
    /// A PartialObjectMetadata up to its metadata.
    partial: Arc<str>,
}

impl Presenter {
    /// For a response, or the events of a watch, with one object each.
    pub fn for_object(call: &Call) -> Result<Self, ApiError> {
        Self::new(
            call,
            Form::MetadataList,
            "you requested PartialObjectMetadataList, but the requested object is not a list",
        )
    }

    pub fn for_list(call: &Call) -> Result<Self, ApiError> {
        Self::new(call, Form::Metadata, "you requested PartialObjectMetadata, but the requested object is a list")
    }

    fn new(call: &Call, impossible: Form, why: &str) -> Result<Self, ApiError> {
        let accepted = accept::negotiate(call.context.header(ACCEPT).unwrap_or_default())?;
        if accepted.form == impossible {
            return Err(ApiError::new(406, "NotAcceptable", why));
        }
        let include = match accepted.form {
            Form::Table => IncludeObject::parse(call.context.query())?,
            _ => IncludeObject::None,
        };
        let gzip =
            call.context.header(ACCEPT_ENCODING).is_some_and(|list| list.split(',').any(|name| name.trim() == "gzip"));
        let partial =
            format!(r#"{{"kind":"PartialObjectMetadata","apiVersion":"{}","metadata":"#, accepted.meta_version);
        Ok(Self { kind: call.kind.clone(), accepted, include, gzip, partial: partial.into() })
    }

    pub fn encoding(&self) -> Encoding {
        self.accepted.encoding
    }

    pub fn object(&self, code: StatusCode, view: &View) -> Response {
        self.whole(code, self.encode(view, true))
    }

    /// Anything that has only one form, such as a Status or a Scale.
    pub fn plain(&self, code: StatusCode, value: &impl Serialize) -> Response {
        self.whole(code, to_json(value).into())
    }

    /// One object as JSON. Of the Tables in a watch, only the first has the columns.
    pub fn encode(&self, view: &View, with_columns: bool) -> Bytes {
        let mut out = Vec::new();
        match self.accepted.form {
            Form::Object => return view.json.clone(),
            Form::Metadata | Form::MetadataList => self.write_item(&mut out, view, Timestamp::now()),
            Form::Table => {
                let metadata = ListMeta { resource_version: view.resource_version.clone(), ..ListMeta::default() };
                self.open_list(&mut out, &metadata, with_columns);
                self.write_item(&mut out, view, Timestamp::now());
                out.extend_from_slice(b"]}");
            }
        }
        out.into()
    }

    pub fn list(&self, metadata: ListMeta, entries: Vec<Arc<Entry>>) -> Response {
        let (this, now) = (self.clone(), Timestamp::now());
        let (mut entries, mut metadata) = (entries.into_iter().peekable(), Some(metadata));
        let chunks = chunks::chunked(move |out| {
            let yaml = this.accepted.encoding == Encoding::Yaml;
            let start = out.len();
            match (metadata.take(), entries.peek().is_some()) {
                (Some(metadata), any) if yaml => {
                    out.extend(to_yaml(&this.list_head(&metadata, true)));
                    out.extend(format!("{}:{}\n", this.items_key(), if any { "" } else { " []" }).bytes());
                }
                (Some(metadata), _) => this.open_list(out, &metadata, true),
                (None, _) => {
                    let Some(entry) = entries.next() else {
                        out.extend_from_slice(if yaml { b"" } else { b"]}\n" });
                        return false;
                    };
                    this.write_item(out, &entry.view(&this.kind), now);
                    if yaml {
                        let item = parsed(&out.split_off(start));
                        out.extend(to_yaml(&[item]));
                    } else if entries.peek().is_some() {
                        out.push(b',');
                    }
                }
            }
            true
        });
        self.respond(StatusCode::OK, chunks)
    }

    fn whole(&self, code: StatusCode, json: Bytes) -> Response {
        let body = match self.accepted.encoding {
            Encoding::Json => json,
            Encoding::Yaml => to_yaml(&parsed(&json)).into(),
        };
        self.respond(code, std::iter::once(body))
    }

    /// A body of less than one chunk is sent whole and uncompressed, as kube-apiserver does.
    fn respond(&self, code: StatusCode, mut chunks: impl Iterator<Item = Bytes> + Send + 'static) -> Response {
        let (content_type, first) = (self.accepted.encoding.media_type(), chunks.next().unwrap_or_default());
        if first.len() < CHUNK {
            return reply::bytes(code, content_type, first);
        }
        let chunks = std::iter::once(first).chain(chunks);
        let mut response = match self.gzip {
            true => reply::stream(content_type, futures::stream::iter(chunks::gzipped(chunks))),
            false => reply::stream(content_type, futures::stream::iter(chunks)),
        };
        *response.status_mut() = code;
        if self.gzip {
            let headers = [(CONTENT_ENCODING, "gzip"), (VARY, "Accept-Encoding")];
            response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        }
        response
    }

    fn list_head(&self, metadata: &ListMeta, with_columns: bool) -> Value {
        let (resource, meta) = (&self.kind.resource, self.accepted.meta_version);
        match self.accepted.form {
            Form::Object => {
                // A custom resource's list always has the key.
                let metadata =
                    ListMeta { continue_: Some(metadata.continue_.clone().unwrap_or_default()), ..metadata.clone() };
                json!({"apiVersion": resource.api_version(), "kind": format!("{}List", resource.kind), "metadata": metadata})
            }
            Form::Metadata | Form::MetadataList => {
                json!({"apiVersion": meta, "kind": "PartialObjectMetadataList", "metadata": metadata})
            }
            Form::Table => {
                let columns = with_columns.then(|| self.kind.columns.definitions());
                json!({"apiVersion": meta, "kind": "Table", "metadata": metadata, "columnDefinitions": columns})
            }
        }
    }

    fn items_key(&self) -> &'static str {
        if self.accepted.form == Form::Table { "rows" } else { "items" }
    }

    /// Writes a JSON list up to its first item.
    fn open_list(&self, out: &mut Vec<u8>, metadata: &ListMeta, with_columns: bool) {
        out.extend(to_json(&self.list_head(metadata, with_columns)));
        out.pop();
        out.extend(format!(r#","{}":["#, self.items_key()).bytes());
    }

    fn write_item(&self, out: &mut Vec<u8>, view: &View, now: Timestamp) {
        let partial = |out: &mut Vec<u8>| {
            [self.partial.as_bytes(), view.metadata(), b"}"].iter().for_each(|part| out.extend_from_slice(part));
        };
        match self.accepted.form {
            Form::Object => out.extend_from_slice(&view.json),
            Form::Metadata | Form::MetadataList => partial(out),
            Form::Table => {
                out.extend_from_slice(br#"{"cells":"#);
                out.extend(to_json(&self.kind.columns.cells(view.columns(&self.kind), now)));
                out.extend_from_slice(br#","object":"#);
                match self.include {
                    IncludeObject::None => out.extend_from_slice(b"null"),
                    IncludeObject::Metadata => partial(out),
                    IncludeObject::Object => out.extend_from_slice(&view.json),
                }
                out.push(b'}');
            }
        }
    }
}

fn parsed(json: &[u8]) -> Value {
    serde_json::from_slice(json).expect("we have just written this JSON")
}
