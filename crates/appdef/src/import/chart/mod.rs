//! `import chart`: a chart's values and schema, with its subcharts'.

mod bundle;
mod content;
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

use anyhow::{Context, Result};
use apps_api::definition::ApplicationSpec;
use serde_json::{Map, Value};

pub use self::content::Content;
pub use self::pull::Access;
use self::pull::Pulled;
use self::tree::Chart;
pub use self::versions::Constraint;
use super::Shape;
use super::release::Origin;
use crate::terminal;

/// Top-level values by which many charts install any manifest that they are given.
pub const ARBITRARY_OBJECTS: [&str; 6] =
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
        let content = Content::new(chart, self.fetch_remote_refs)?;
        content.explain();
        if shape.expose.is_empty() {
            warn_of_arbitrary_objects(&content.values);
        }
        let (values_schema, chart_values) = (Some(content.schema_text(shape)), content.values_text(shape)?);
        let origin = Origin { hook: content.hooks.into_iter().next(), ..origin };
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
        Ok((Chart::load(files, &mut reader)?, origin))
    }
}

impl pull::Puller<'_> {
    /// A version of the chart, and which one it is.
    pub fn content(&self, version: &Constraint, fetch_remote_refs: bool) -> Result<(Content, String)> {
        let Pulled { archive, chart, .. } = self.pull(version)?;
        let (address, mut reader) = (chart.context("the chart has no version")?, files::Reader::default());
        let chart = Chart::load(reader.archive(&archive[..], &address.name)?, &mut reader)?;
        Ok((Content::new(chart, fetch_remote_refs)?, address.version))
    }
}

fn warn_of_arbitrary_objects(values: &Map<String, Value>) {
    for key in ARBITRARY_OBJECTS.iter().filter(|key| values.contains_key(**key)) {
        terminal::warning(format_args!(
            "through .{key} tenants can have Flux install any object; choose what they may set with --expose"
        ));
    }
}
