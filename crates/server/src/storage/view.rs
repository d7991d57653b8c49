//! An object, encoded once for every get, list and watch.

use std::ops::Range;
use std::sync::OnceLock;

use apps_api::{Application, Kind};
use apps_machinery::table::Row;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::compressed::{Compressed, Compressor};

pub struct View {
    /// Defaults are applied on read, so a view holds for one compilation of its kind and its versions.
    pub(super) compilation: (u64, u64),
    pub json: Compressed,
    pub resource_version: Option<String>,
    metadata: OnceLock<Range<usize>>,
    row: OnceLock<Row>,
}

impl View {
    /// For one reply.
    pub fn new(kind: &Kind, object: &Application) -> Self {
        Self::encode(Self::compilation(kind), object, &Compressor::default())
    }

    pub(super) fn compilation(kind: &Kind) -> (u64, u64) {
        (kind.id, kind.versions.changes())
    }

    pub(super) fn encode(compilation: (u64, u64), object: &Application, compressor: &Compressor) -> Self {
        Self {
            compilation,
            json: compressor.compress(&serde_json::to_vec(object).expect("an object has string keys")),
            resource_version: object.metadata.resource_version.clone(),
            metadata: OnceLock::new(),
            row: OnceLock::new(),
        }
    }

    pub fn append_metadata_to(&self, out: &mut Vec<u8>) {
        #[derive(Deserialize)]
        struct Fields<'a> {
            #[serde(borrow)]
            metadata: &'a RawValue,
        }
        let start = out.len();
        self.json.append_to(out);
        let json = &mut out[start..];
        let range = self.metadata.get_or_init(|| {
            let fields: Fields<'_> = serde_json::from_slice(json).expect("an application has metadata");
            let start = fields.metadata.get().as_ptr().addr() - json.as_ptr().addr();
            start..start + fields.metadata.get().len()
        });
        json.copy_within(range.clone(), 0);
        out.truncate(start + range.len());
    }

    /// The object's row in a Table.
    pub fn row(&self, kind: &Kind) -> &Row {
        self.row.get_or_init(|| kind.row(serde_json::from_slice(&self.json.expand()).unwrap_or_default()))
    }
}
