//! `spec.release`: where Flux gets the chart, and with whose rights it installs.

use anyhow::Result;
use apps_api::definition::{Chart, ChartRef, ReleaseSpec, SecretRef};
use apps_machinery::names;
use serde_json::json;

use crate::terminal;

/// What a source says about the release.
#[derive(Debug, Default)]
pub struct Origin {
    /// Where Flux can get the chart.
    pub chart: Option<Chart>,
    pub needs_login: bool,
    /// The file of a post-install or post-upgrade hook.
    pub hook: Option<String>,
}

#[derive(Debug, clap::Args)]
#[group(id = "release")]
pub struct Flags {
    /// A Flux source of your own: an OCIRepository, HelmChart or ExternalArtifact. Without a namespace it is looked
    /// for in each object's [default: the server keeps a source for a chart that was downloaded]
    #[arg(long, value_name = "KIND/[NAMESPACE/]NAME", value_parser = chart_ref)]
    chart_ref: Option<ChartRef>,
    /// The Secret with the login of a private repository or registry, in the server's namespace
    #[arg(long, value_name = "NAME", value_parser = object_name, conflicts_with = "chart_ref")]
    secret_ref: Option<String>,
    #[command(flatten)]
    pub rights: Rights,
}

/// Many charts let values add any object, so there is no default.
#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
pub struct Rights {
    /// The service account that Flux installs as. It must exist in each tenant's namespace
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    service_account: Option<String>,
    /// Let Flux install with its own rights, usually cluster-admin
    #[arg(long)]
    pub as_flux: bool,
}

impl Flags {
    /// The release as far as the flags decide it, with a stand-in for the chart.
    pub fn provisional(&self) -> ReleaseSpec {
        ReleaseSpec { chart_ref: chart_ref("HelmChart/chart").ok(), ..self.base() }
    }

    /// The release without its prefix. Tells the user what was decided for them, and what is left to do.
    pub fn release(&self, origin: Origin) -> Result<ReleaseSpec> {
        let mut release = self.base();
        if release.chart_ref.is_none() {
            let Some(chart) = origin.chart else {
                anyhow::bail!(
                    "Flux needs to know where the chart is. Name a source with --chart-ref KIND/[NAMESPACE/]NAME, or \
                     use `import chart oci://HOST/PATH[:VERSION]` or `import chart NAME --repo URL`. For a digest, or \
                     a tag that is no version, the source has to be an OCIRepository of your own"
                );
            };
            if origin.needs_login && self.secret_ref.is_none() {
                terminal::warning(format_args!(
                    "the chart was pulled with a login, and Flux will need one too. Run `kubectl create secret generic \
                     NAME --namespace SERVER_NAMESPACE --from-literal=username=USER --from-literal=password=PASSWORD`, \
                     and import again with --secret-ref NAME"
                ));
            }
            release.chart = Some(Chart { secret_ref: self.secret_ref.clone().map(|name| SecretRef { name }), ..chart });
        }
        if let Some(file) = origin.hook {
            terminal::note(format_args!(
                "{file} has a post-install or post-upgrade hook, which may need ready workloads, so the definition \
                 has Flux wait for them (disableWait: false)"
            ));
            release
                .template
                .extend(["install", "upgrade"].map(|action| (action.into(), json!({"disableWait": false}))));
        }
        Ok(release)
    }

    fn base(&self) -> ReleaseSpec {
        // An empty name asks for Flux's own rights. `kubectl apply` would drop a null.
        let account = self.rights.service_account.as_deref().unwrap_or_default();
        let template = [("serviceAccountName".into(), json!(account))].into_iter().collect();
        ReleaseSpec { chart_ref: self.chart_ref.clone(), template, ..Default::default() }
    }
}

fn chart_ref(text: &str) -> Result<ChartRef, String> {
    let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
        [kind, name] => (kind, None, name),
        [kind, namespace, name] => (kind, Some(namespace), name),
        _ => return Err("it has two or three parts, as in OCIRepository/charts/redis".into()),
    };
    let kind = ChartRef::KINDS.iter().find(|known| known.eq_ignore_ascii_case(kind));
    let kind = kind.ok_or_else(|| format!("its kind must be one of {}", ChartRef::KINDS.join(", ")))?;
    if let Some(fault) = namespace.into_iter().flat_map(names::dns1123_label).next() {
        return Err(format!("its namespace is not valid: {fault}"));
    }
    Ok(ChartRef {
        api_version: None,
        kind: (*kind).into(),
        name: object_name(name)?,
        namespace: namespace.map(Into::into),
    })
}

fn object_name(text: &str) -> Result<String, String> {
    names::dns1123_subdomain(text).into_iter().next().map_or_else(|| Ok(text.to_owned()), Err)
}
