//! Objects in the form that the client asked for: as they are, as metadata or as a Table, in JSON or YAML.

use std::sync::Arc;

use apps_api::Kind;
use apps_machinery::ApiError;
use apps_machinery::accept::{self, Accepted, Encoding, Form};
use apps_machinery::options::IncludeObject;
use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, VARY};
use http::{HeaderValue, StatusCode};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::Serialize;
use serde_json::{Value, json};

use super::call::Call;
use super::chunks::{self, CHUNK, Chunk};
use crate::http::reply::{self, Response, to_json, to_yaml};
use crate::storage::View;

#[derive(Clone)]
pub struct Presenter {
    pub kind: Arc<Kind>,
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
        self.object_in(Vec::new().into(), code, view)
    }

    pub fn object_in(&self, mut chunk: Chunk, code: StatusCode, view: &View) -> Response {
        self.write_object(&mut chunk.bytes, view, true);
        chunk.bytes = self.encoded(std::mem::take(&mut chunk.bytes));
        // A Table's row is cut from the whole object.
        chunk.bytes.shrink_to_fit();
        self.whole(code, chunk)
    }

    /// Anything that has only one form, such as a Status or a Scale.
    pub fn plain(&self, code: StatusCode, value: &impl Serialize) -> Response {
        self.whole(code, self.encoded(to_json(value)).into())
    }

    /// Writes one object as JSON. Of the Tables in a watch, only the first has the columns.
    pub fn write_object(&self, out: &mut Vec<u8>, view: &View, with_columns: bool) {
        if self.accepted.form != Form::Table {
            return self.write_item(out, view, Timestamp::now());
        }
        let metadata = ListMeta { resource_version: view.resource_version.clone(), ..ListMeta::default() };
        out.extend(self.open_json_list(&metadata, with_columns));
        self.write_item(out, view, Timestamp::now());
        out.extend_from_slice(b"]}");
    }

    /// A list up to its first item.
    pub fn open_list(&self, metadata: &ListMeta, has_items: bool) -> Vec<u8> {
        match self.accepted.encoding {
            Encoding::Json => self.open_json_list(metadata, true),
            Encoding::Yaml => {
                let items = format!("{}:{}\n", self.items_key(), if has_items { "" } else { " []" });
                [to_yaml(&self.list_head(metadata, true)), items.into_bytes()].concat()
            }
        }
    }

    pub fn write_list_item(&self, out: &mut Vec<u8>, view: &View, now: Timestamp, is_first: bool) {
        let start = out.len();
        if self.accepted.encoding == Encoding::Json && !is_first {
            out.push(b',');
        }
        self.write_item(out, view, now);
        if self.accepted.encoding == Encoding::Yaml {
            let item = parsed(&out.split_off(start));
            out.extend(to_yaml(&[item]));
        }
    }

    pub fn close_list(&self, out: &mut Vec<u8>) {
        if self.accepted.encoding == Encoding::Json {
            out.extend_from_slice(b"]}\n");
        }
    }

    /// A body of less than one chunk is sent uncompressed, as kube-apiserver does.
    pub fn whole(&self, code: StatusCode, body: Chunk) -> Response {
        match self.gzip && body.bytes.len() >= CHUNK {
            true => self.stream(code, futures::stream::iter([Ok(body)])),
            false => reply::bytes(code, self.accepted.encoding.media_type(), Bytes::from(body)),
        }
    }

    pub fn stream(
        &self,
        code: StatusCode,
        chunks: impl Stream<Item = Result<Chunk, ApiError>> + Send + 'static,
    ) -> Response {
        let content_type = self.accepted.encoding.media_type();
        let mut response = match self.gzip {
            true => reply::stream(content_type, chunks::gzipped(chunks).map_ok(Bytes::from)),
            false => reply::stream(content_type, chunks.map_ok(Bytes::from)),
        };
        *response.status_mut() = code;
        if self.gzip {
            let headers = [(CONTENT_ENCODING, "gzip"), (VARY, "Accept-Encoding")];
            response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        }
        response
    }

    fn encoded(&self, json: Vec<u8>) -> Vec<u8> {
        match self.accepted.encoding {
            Encoding::Json => json,
            Encoding::Yaml => to_yaml(&parsed(&json)),
        }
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

    fn open_json_list(&self, metadata: &ListMeta, with_columns: bool) -> Vec<u8> {
        let mut out = to_json(&self.list_head(metadata, with_columns));
        out.pop();
        out.extend(format!(r#","{}":["#, self.items_key()).bytes());
        out
    }

    fn write_item(&self, out: &mut Vec<u8>, view: &View, now: Timestamp) {
        let partial = |out: &mut Vec<u8>| {
            out.extend_from_slice(self.partial.as_bytes());
            view.append_metadata_to(out);
            out.push(b'}');
        };
        match self.accepted.form {
            Form::Object => view.json.append_to(out),
            Form::Metadata | Form::MetadataList => partial(out),
            Form::Table => {
                out.extend_from_slice(br#"{"cells":"#);
                view.row(&self.kind).write(out, now);
                out.extend_from_slice(br#","object":"#);
                match self.include {
                    IncludeObject::None => out.extend_from_slice(b"null"),
                    IncludeObject::Metadata => partial(out),
                    IncludeObject::Object => view.json.append_to(out),
                }
                out.push(b'}');
            }
        }
    }
}

fn parsed(json: &[u8]) -> Value {
    serde_json::from_slice(json).expect("we have just written this JSON")
}
