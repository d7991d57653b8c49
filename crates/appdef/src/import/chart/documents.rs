//! The JSON documents that a chart's schema can refer to: files of the chart and, on request, remote ones.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use apps_machinery::decode;
use apps_schema::reference::{Draft, Keyword, Resolver, Scope, Target};
use serde_json::Value;
use typed_arena::Arena;
use url::Url;

use super::tree::{Chart, SCHEMA};
use crate::input::{decode_text, malformed};
use crate::network::{self, block_on};
use crate::{finding, terminal};

const MAX_REMOTE_BYTES: u64 = 16 << 20;
const MAX_REMOTE_DOCUMENTS: usize = 200;

/// The schemas of a chart and its subcharts, by their URLs.
pub type Schemas = BTreeMap<Url, Value>;

pub fn schemas(chart: &Chart) -> Result<Schemas> {
    let mut schemas = Schemas::new();
    for chart in chart.all().into_iter().filter(|chart| chart.schema_text.is_some()) {
        let url = chart.url.join(SCHEMA)?;
        if !schemas.contains_key(&url) {
            schemas.insert(url.clone(), parse(&chart.files[SCHEMA], &url)?);
        }
    }
    Ok(schemas)
}

fn parse(bytes: &[u8], url: &Url) -> Result<Value> {
    let text = decode_text(bytes, shown(url))?;
    Ok(decode::json(text.as_bytes()).map_err(|error| malformed(shown(url), error))?.value)
}

pub fn without_fragment(url: &Url) -> Url {
    let mut url = url.clone();
    url.set_fragment(None);
    url
}

/// A subschema, and the scope to enter it from.
pub type Located<'a> = (&'a Value, Scope<'a>);

/// The documents read so far, and where to find more.
pub struct Documents<'a> {
    pub resolver: Resolver<'a>,
    arena: &'a Arena<Value>,
    chart: &'a Chart,
    fetch: bool,
    fetched: usize,
    /// The remote folders that charts' `$id`s name, each with the chart's own.
    mirrors: Vec<(Url, &'a Url)>,
}

impl<'a> Documents<'a> {
    /// Starts with every chart's schema, since one may refer to another's by its `$id`. Also returns `chart`'s own.
    pub fn new(
        chart: &'a Chart,
        mut schemas: Schemas,
        arena: &'a Arena<Value>,
        fetch: bool,
    ) -> Result<(Self, Located<'a>)> {
        let resolver = Resolver::new(Draft::HELM_DEFAULT);
        let (mut documents, mut top) = (Self { resolver, arena, chart, fetch, fetched: 0, mirrors: vec![] }, None);
        for chart in chart.all() {
            let url = chart.url.join(SCHEMA)?;
            let Some(schema) = schemas.remove(&url) else { continue };
            let added = documents.add(&url, schema);
            if let Ok(folder) = documents.resolver.base(&added.1).join(".") {
                documents.mirrors.push((folder, &chart.url));
            }
            top.get_or_insert(added);
        }
        Ok((documents, top.expect("the chart's schema was read or inferred")))
    }

    pub fn add(&mut self, url: &Url, document: Value) -> Located<'a> {
        let document = &*self.arena.alloc(document);
        (document, self.resolver.add(url, document))
    }

    pub fn enter(&mut self, schema: &'a Value, outer: &Scope<'a>) -> Result<Scope<'a>> {
        self.resolver.enter(schema, outer).map_err(|cause| finding!("the schema's {cause}"))
    }

    /// A reference as a URL, and where it leads. Nowhere when it is remote and was not to be fetched.
    pub fn find(&mut self, keyword: Keyword, reference: &str, from: &Scope<'a>) -> Result<(Url, Option<Located<'a>>)> {
        let base = self.resolver.base(from);
        let url = base
            .join(reference)
            .map_err(|error| finding!("{} {reference:?} in {}: {error}", keyword.name(), shown(base)))?;
        if let Target::Remote = self.resolver.resolve(keyword, reference, from) {
            let document = without_fragment(&url);
            let Some(bytes) = self.read(&document)? else { return Ok((url, None)) };
            self.add(&document, parse(&bytes, &document)?);
        }
        match self.resolver.resolve(keyword, reference, from) {
            Target::Local(schema, scope) => Ok((url, Some((schema, scope)))),
            _ => Err(finding!("the schema refers to {}, and there is nothing at that place", shown(&url))),
        }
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
