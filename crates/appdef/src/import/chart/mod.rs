//! `import chart`: a chart's values and schema, with its subcharts'.

mod bundle;
mod documents;
mod files;
mod hooks;
mod infer;
mod pull;
mod subcharts;
mod tree;
mod values;
mod versions;

use std::path::Path;

use anyhow::Result;
use apps_api::definition::ApplicationSpec;
use serde_json::{Map, Value};

use self::documents::Documents;
use self::pull::Pulled;
use self::tree::{Chart, SCHEMA};
use super::Shape;
use super::release::Origin;
use crate::output::Format;
use crate::terminal;

/// Top-level values by which many charts install any manifest that they are given.
const ARBITRARY_OBJECTS: [&str; 6] =
    ["extraObjects", "extraDeploy", "extraManifests", "extraResources", "extraTemplates", "rawResources"];

/// Where the chart is.
#[derive(Debug, clap::Args)]
pub struct Source {
    /// oci://HOST/PATH[:VERSION], a NAME in --repo, REPO/NAME after `helm repo add`, a folder or a .tgz
    chart: String,
    #[command(flatten)]
    remote: pull::Remote,
    /// Fetch and bundle the schema's http(s) references. Otherwise they are listed, and accept anything
    #[arg(long)]
    fetch_remote_refs: bool,
}

impl Source {
    /// The schema's part of the definition, and what the release needs to know.
    pub fn import(&self, shape: &Shape) -> Result<(ApplicationSpec, Origin)> {
        let (chart, origin) = self.load()?;
        let values = values::merged(&chart);
        let values_schema = Some(self.schema(&chart, &values, shape)?);
        if shape.expose.is_empty() {
            warn_of_arbitrary_objects(&values);
        }
        // The chart's own text keeps its comments, and is what a reviewer would compare with.
        let text = match (values == chart.values, shape.is_compact()) {
            (true, false) => chart.values_text,
            _ => Format::Yaml.text(&values)?,
        };
        let chart_values = (!values.is_empty()).then_some(text);
        Ok((ApplicationSpec { values_schema, chart_values, ..Default::default() }, origin))
    }

    fn load(&self) -> Result<(Chart, Origin)> {
        let mut reader = files::Reader::default();
        let (files, origin) = match self.remote.pull(&self.chart)? {
            Some(Pulled { archive, chart, needed_login }) => {
                (reader.archive(&archive[..], &self.chart)?, Origin { chart, needs_login: needed_login, hook: None })
            }
            None => (reader.path(Path::new(&self.chart))?, Origin::default()),
        };
        let chart = Chart::load(files, &mut reader)?;
        let hook = hooks::find(&chart);
        Ok((chart, Origin { hook, ..origin }))
    }

    fn schema(&self, chart: &Chart, values: &Map<String, Value>, shape: &Shape) -> Result<String> {
        let mut schemas = documents::schemas(chart)?;
        if chart.schema_text.is_none() {
            terminal::note(format_args!(
                "{} has no {SCHEMA}, so a permissive one is inferred from its values",
                chart.name
            ));
            schemas.insert(chart.url.join(SCHEMA)?, infer::schema(values, &chart.values_text));
        }
        let (constraints, arena) = (subcharts::constraints(chart, &mut schemas)?, typed_arena::Arena::new());
        let (documents, top) = Documents::new(chart, schemas, &arena, self.fetch_remote_refs)?;
        let bundle = bundle::bundle(documents, top, constraints)?;
        for url in &bundle.remote {
            let remedy = if url.scheme().starts_with("http") { "; bundle it with --fetch-remote-refs" } else { "" };
            terminal::warning(format_args!(
                "the remote reference {url} is not bundled, so it accepts anything{remedy}"
            ));
        }
        Ok(match &chart.schema_text {
            Some(text) if !bundle.changed && !shape.is_compact() => text.clone(),
            _ => shape.schema_text(bundle.schema),
        })
    }
}

fn warn_of_arbitrary_objects(values: &Map<String, Value>) {
    for key in ARBITRARY_OBJECTS.iter().filter(|key| values.contains_key(**key)) {
        terminal::warning(format_args!(
            "through .{key} tenants can have Flux install any object; choose what they may set with --expose"
        ));
    }
}
