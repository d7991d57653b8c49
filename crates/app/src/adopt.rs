//! `adopt`: the application that would take over a Helm release.

use anyhow::{Context, Result, bail};
use apps_api::Layout;
use apps_api::release::HelmRecord;
use apps_client::{HostError, Request};
use apps_machinery::text::quote;
use apps_plugin::block_on;
use apps_plugin::cluster::Cluster;
use apps_plugin::output::{self, Format};
use serde_json::{Value, json};

use crate::cli::Scope;
use crate::kinds::{Kind, explain};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The kind, such as cache
    kind: String,
    /// The Helm release
    release: String,
    /// The application's name [default: the release's]
    #[arg(long)]
    name: Option<String>,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
}

/// Prints the object also if it does not fit, to be edited. It writes nothing.
pub fn run(args: &Args, scope: &Scope) -> Result<()> {
    let cluster = scope.connection.open()?;
    let (kind, namespace) = (Kind::called(&args.kind, &cluster)?, scope.namespace(&cluster));
    let annotations = json!({Layout::new(&kind.group).adopt: args.release});
    let mut object = kind.type_meta();
    object["metadata"] = json!({"name": args.name.as_ref().unwrap_or(&args.release), "namespace": namespace, "annotations": annotations});
    object["spec"] = values(&cluster, namespace, &args.release)?;
    output::print(&args.output.text(&object)?)?;

    let request = Request::new(http::Method::POST, kind.path(namespace, &[])).body(object.to_string());
    match block_on(request.query("dryRun", "All").query("fieldValidation", "Strict").bytes(&cluster.client)) {
        Ok(_) => Ok(()),
        Err(HostError::Refused(status)) => {
            bail!("it would be refused as it is: {}", status.message.unwrap_or_default())
        }
        Err(error) => Err(explain(&cluster, &error)),
    }
}

/// What the latest revision was given, without the chart's defaults.
fn values(cluster: &Cluster, namespace: &str, release: &str) -> Result<Value> {
    let mut latest: Option<(u64, Value)> = None;
    anyhow::ensure!(
        apps_machinery::names::label_value(release).is_empty(),
        "{} cannot be the name of a Helm release",
        quote(release)
    );
    cluster.list(
        &["api", "v1", "namespaces", namespace, "secrets"],
        &format!("owner=helm,name={release}"),
        |secret: Value| {
            let revision =
                secret["metadata"]["labels"]["version"].as_str().and_then(|text| text.parse().ok()).unwrap_or(0);
            if latest.as_ref().is_none_or(|(known, _)| *known < revision) {
                latest = Some((revision, secret));
            }
        },
    )?;
    let (_, secret) =
        latest.with_context(|| format!("the namespace {} has no Helm release {}", quote(namespace), quote(release)))?;
    let record =
        secret["data"]["release"].as_str().and_then(HelmRecord::decode).context("cannot read Helm's record")?;
    Ok(record.config.map_or(Ok(json!({})), |values| serde_json::from_str(values.get()))?)
}
