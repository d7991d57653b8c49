//! Which object, and whose.

use serde_json::Value;

use crate::json::text;

/// An object's place in the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    /// The group and version.
    pub api_version: String,
    /// The kind.
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// The name.
    pub name: String,
}

impl ObjectId {
    /// From an entry of Flux's inventory: `<namespace>_<name>_<group>_<kind>`, and a version.
    pub fn from_inventory(id: &str, version: &str) -> Option<Self> {
        let (namespace, rest) = id.split_once('_')?;
        let (rest, kind) = rest.rsplit_once('_')?;
        let (name, group) = rest.rsplit_once('_')?;
        let api_version = if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") };
        Some(Self { api_version, kind: kind.into(), namespace: namespace.into(), name: name.replace("__", ":") })
    }

    /// What an object says of itself.
    pub fn of(object: &Value) -> Self {
        let [api_version, kind, namespace, name] =
            ["/apiVersion", "/kind", "/metadata/namespace", "/metadata/name"].map(|at| text(object, at).to_owned());
        Self { api_version, kind, namespace, name }
    }

    /// The group, which is empty for the core group, and the kind.
    pub fn group_kind(&self) -> (&str, &str) {
        (group(&self.api_version), &self.kind)
    }

    /// Whether only its metadata may be read for a verdict, since the rest is a tenant's or an operator's data.
    pub fn holds_data(&self) -> bool {
        matches!(self.group_kind(), ("", "Secret" | "ConfigMap"))
    }
}

pub(crate) fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// The release that installs an application's objects.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The HelmRelease's namespace.
    pub namespace: String,
    /// The HelmRelease's name.
    pub name: String,
    /// The Helm release's namespace.
    pub helm_namespace: String,
    /// The Helm release's name.
    pub helm_name: String,
}

impl Origin {
    /// The label that Flux puts on all that it installs.
    pub const NAME_LABEL: &str = "helm.toolkit.fluxcd.io/name";
    const NAMESPACE_LABEL: &str = "helm.toolkit.fluxcd.io/namespace";

    /// A selector for what it has installed. Anyone can write these labels, so they only narrow a search.
    pub fn selector(&self) -> String {
        format!("{}={},{}={}", Self::NAME_LABEL, self.name, Self::NAMESPACE_LABEL, self.namespace)
    }

    /// Whether an object that the release names has its marks too. A tenant can steer a chart into naming any object,
    /// but Helm marks only those that it may write.
    pub fn has_marked(&self, object: &Value) -> bool {
        let (labels, annotations) = (&object["metadata"]["labels"], &object["metadata"]["annotations"]);
        match labels[Self::NAME_LABEL].as_str() {
            Some(name) => name == self.name && labels[Self::NAMESPACE_LABEL] == self.namespace,
            // Some operators replace the labels of what they take care of.
            None => {
                annotations["meta.helm.sh/release-name"] == self.helm_name
                    && annotations["meta.helm.sh/release-namespace"] == self.helm_namespace
            }
        }
    }
}
