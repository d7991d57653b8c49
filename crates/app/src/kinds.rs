//! The kinds of applications, from discovery. They are known by their category, so their group needs no flag.

use anyhow::Result;
use apps_client::Request;
use apps_plugin::cluster::Cluster;
pub use apps_plugin::cluster::explain;
use apps_plugin::{block_on, terminal};
use serde::Deserialize;

const CATEGORY: &str = "allapps";
const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Kind {
    #[serde(skip)]
    pub group: String,
    #[serde(skip)]
    version: String,
    #[serde(rename = "resource")]
    pub plural: String,
    #[serde(rename = "singularResource")]
    pub singular: String,
    short_names: Vec<String>,
    categories: Vec<String>,
    response_kind: ResponseKind,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct ResponseKind {
    kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Groups {
    items: Vec<Group>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    freshness: String,
    resources: Vec<Kind>,
}

impl Kind {
    /// Every kind of application, in the order of their names.
    pub fn all(cluster: &Cluster) -> Result<Vec<Self>> {
        let request = Request::get("/apis".to_owned()).accept(DISCOVERY);
        let groups: Groups = block_on(request.json(&cluster.client)).map_err(|error| explain(cluster, &error))?;
        let (mut kinds, mut unavailable) = (Vec::new(), Vec::new());
        for Group { metadata, versions } in groups.items {
            let group = metadata.name.unwrap_or_default();
            let Some(Version { version, freshness, resources }) = versions.into_iter().next() else { continue };
            unavailable.extend((freshness == "Stale").then(|| group.clone()));
            let ours = resources.into_iter().filter(|kind| kind.categories.iter().any(|name| name == CATEGORY));
            kinds.extend(ours.map(|kind| Self { group: group.clone(), version: version.clone(), ..kind }));
        }
        if kinds.is_empty() && !unavailable.is_empty() {
            terminal::warning(format_args!("these API groups are unavailable: {}", unavailable.join(", ")));
        }
        kinds.sort_by(|first, second| first.singular.cmp(&second.singular));
        Ok(kinds)
    }

    /// The kind with this name, short name or plural.
    pub fn called(word: &str, cluster: &Cluster) -> Result<Self> {
        let kinds = Self::all(cluster)?;
        kinds.iter().find(|kind| kind.is_called(word)).cloned().ok_or_else(|| {
            let known = Vec::from_iter(kinds.iter().map(|kind| kind.singular.as_str())).join(", ");
            let (word, known) = (apps_machinery::text::quote(word), if kinds.is_empty() { "none" } else { &known });
            anyhow::anyhow!("{word} is no kind of application; the cluster has {known}")
        })
    }

    /// An object with nothing but its `apiVersion` and `kind`.
    pub fn type_meta(&self) -> serde_json::Value {
        serde_json::json!({"apiVersion": format!("{}/{}", self.group, self.version), "kind": self.response_kind.kind})
    }

    /// Whether kubectl would take this word for it.
    pub fn is_called(&self, word: &str) -> bool {
        let (name, group) = word.split_once('.').unwrap_or((word, &self.group));
        let mut names = [&self.plural, &self.singular, &self.response_kind.kind].into_iter().chain(&self.short_names);
        names.any(|known| known.eq_ignore_ascii_case(name))
            && (group == self.group || group == format!("{}.{}", self.version, self.group))
    }

    /// The path of a namespace's objects, or with `rest` of one object or its subresource.
    pub fn path(&self, namespace: &str, rest: &[&str]) -> String {
        apps_client::path(&format!("{}/{}", self.group, self.version), namespace, &self.plural, rest)
    }
}
