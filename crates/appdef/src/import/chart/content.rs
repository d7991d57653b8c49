//! What a definition takes from a chart, before it is given a shape.

use anyhow::Result;
use serde_json::{Map, Value};

use super::bundle::{self, Bundle};
use super::documents::{self, Documents};
use super::tree::{Chart, SCHEMA};
use super::{hooks, infer, subcharts, values};
use crate::import::Shape;
use crate::output::Format;
use crate::terminal;

pub struct Content {
    chart: Chart,
    bundle: Bundle,
    /// With the subcharts'.
    pub(super) values: Map<String, Value>,
    /// The files with post-install or post-upgrade hooks.
    pub hooks: Vec<String>,
}

impl Content {
    pub(super) fn new(chart: Chart, fetch_remote_refs: bool) -> Result<Self> {
        let (values, mut schemas) = (values::merged(&chart), documents::schemas(&chart)?);
        if chart.schema_text.is_none() {
            schemas.insert(chart.url.join(SCHEMA)?, infer::schema(&values, &chart.values_text));
        }
        let (constraints, arena) = (subcharts::constraints(&chart, &mut schemas)?, typed_arena::Arena::new());
        let (documents, top) = Documents::new(&chart, schemas, &arena, fetch_remote_refs)?;
        let bundle = bundle::bundle(documents, top, constraints)?;
        Ok(Self { hooks: hooks::find(&chart), chart, bundle, values })
    }

    /// Tells the user where the schema checks less than they may think.
    pub fn explain(&self) {
        if self.chart.schema_text.is_none() {
            let name = &self.chart.name;
            terminal::note(format_args!("{name} has no {SCHEMA}, so a permissive one is inferred from its values"));
        }
        for url in &self.bundle.remote {
            let remedy = if url.scheme().starts_with("http") { "; bundle it with --fetch-remote-refs" } else { "" };
            terminal::warning(format_args!(
                "the remote reference {url} is not bundled, so it accepts anything{remedy}"
            ));
        }
    }

    pub fn has_values(&self) -> bool {
        !self.values.is_empty()
    }

    pub fn schema_text(&self, shape: &Shape) -> String {
        match &self.chart.schema_text {
            Some(text) if !self.bundle.changed && !shape.is_compact() => text.clone(),
            _ => shape.schema_text(self.bundle.schema.clone()),
        }
    }

    /// The chart's own text keeps its comments, and is what a reviewer would compare with.
    pub fn values_text(&self, shape: &Shape) -> Result<Option<String>> {
        let text = match (self.values == self.chart.values, shape.is_compact()) {
            (true, false) => self.chart.values_text.clone(),
            _ => Format::Yaml.text(&self.values)?,
        };
        Ok(self.has_values().then_some(text))
    }
}
