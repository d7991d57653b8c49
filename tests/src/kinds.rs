//! Kinds: ours, by definitions, and their native twins, by CRDs.

use serde_json::{Value, json};

use crate::options::DEFINITIONS_GROUP;
use crate::{Client, Cluster, wait_until};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// The names of a served kind, and the paths of its objects.
#[derive(Clone, Debug, PartialEq)]
pub struct Kind {
    /// The API group.
    pub group: String,
    /// The API version, without the group.
    pub version: String,
    /// The kind.
    pub kind: String,
    /// The resource.
    pub plural: String,
}

impl Kind {
    /// A kind by its names.
    pub fn new(group: &str, version: &str, kind: &str, plural: &str) -> Self {
        Self { group: group.into(), version: version.into(), kind: kind.into(), plural: plural.into() }
    }

    /// Flux's HelmRelease.
    pub fn releases() -> Self {
        Self::new("helm.toolkit.fluxcd.io", "v2", "HelmRelease", "helmreleases")
    }

    /// `<group>/<version>`.
    pub fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version)
    }

    /// `<plural>.<group>`, as kubectl takes it.
    pub fn resource(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }

    /// The path of the objects of all namespaces, or of a cluster-scoped kind.
    pub fn all(&self) -> String {
        format!("/apis/{}/{}", self.api_version(), self.plural)
    }

    /// The path of a namespace's objects.
    pub fn collection(&self, namespace: &str) -> String {
        format!("/apis/{}/namespaces/{namespace}/{}", self.api_version(), self.plural)
    }

    /// The path of one object.
    pub fn path(&self, namespace: &str, name: &str) -> String {
        format!("{}/{name}", self.collection(namespace))
    }

    /// An object of this kind, with no namespace.
    pub fn object(&self, name: &str, spec: Value) -> Value {
        let mut object = json!({"apiVersion": self.api_version(), "kind": self.kind, "metadata": {"name": name}});
        object["spec"] = spec;
        object
    }

    fn is_discovered(&self, client: &Client) -> bool {
        let reply = client.request("GET", "/apis").header("Accept", AGGREGATED).send();
        let discovery = if reply.code == 200 { reply.json() } else { Value::Null };
        let group = find(&discovery["items"], |group| group["metadata"]["name"] == self.group);
        let version = find(&group["versions"], |version| version["version"] == self.version);
        !find(&version["resources"], |resource| resource["resource"] == self.plural).is_null()
    }
}

fn find(list: &Value, wanted: impl Fn(&Value) -> bool) -> &Value {
    list.as_array().and_then(|items| items.iter().find(|item| wanted(item))).unwrap_or(&Value::Null)
}

/// A definition of `kind` with this `openAPISchema`, or none for null.
///
/// For `Cache` the name is `cache`, the plural `caches` and the release prefix `cache-`.
pub fn definition(kind: &str, schema: &Value) -> Value {
    let name = kind.to_lowercase();
    let mut application = json!({"kind": kind, "singular": name, "plural": format!("{name}s")});
    if !schema.is_null() {
        application["openAPISchema"] = schema.to_string().into();
    }
    let chart = json!({"kind": "OCIRepository", "name": name, "namespace": "charts"});
    json!({
        "apiVersion": format!("{DEFINITIONS_GROUP}/v1alpha1"),
        "kind": "ApplicationDefinition",
        "metadata": {"name": name},
        "spec": {"application": application, "release": {"prefix": format!("{name}-"), "chartRef": chart}},
    })
}

impl Cluster {
    /// The API group of native twins.
    pub const TWIN_GROUP: &str = "native.example.io";

    /// The kind ApplicationDefinition.
    pub fn definitions(&self) -> Kind {
        Kind::new(&self.definitions_group, "v1alpha1", "ApplicationDefinition", "applicationdefinitions")
    }

    /// The path of a definition.
    pub fn definition_path(&self, name: &str) -> String {
        format!("{}/{name}", self.definitions().all())
    }

    /// Creates or updates a definition, whatever its `apiVersion` says, and waits until its kind is served.
    ///
    /// Its status is then of this generation, and the kind is in the discovery of kube-apiserver and of every running
    /// replica. It need not be `Established`: a kind with a broken schema is served too.
    #[track_caller]
    pub fn define(&self, definition: &Value) -> Kind {
        self.define_all(std::slice::from_ref(definition)).remove(0)
    }

    /// As [`Cluster::define`], for many at once.
    #[track_caller]
    pub fn define_all(&self, definitions: &[Value]) -> Vec<Kind> {
        let discovery = self.admin.get(&format!("/apis/{}", self.definitions().api_version())).ok();
        let has_status = !find(&discovery["resources"], |it| it["name"] == "applicationdefinitions/status").is_null();
        let mut applied = Vec::new();
        for mut definition in definitions.iter().cloned() {
            definition["apiVersion"] = self.definitions().api_version().into();
            applied.push(self.apply(&definition));
        }
        applied.iter().map(|definition| self.wait_served(definition, has_status)).collect()
    }

    fn wait_served(&self, definition: &Value, has_status: bool) -> Kind {
        let [name, kind, plural] = ["/metadata/name", "/spec/application/kind", "/spec/application/plural"]
            .map(|pointer| definition.pointer(pointer).and_then(Value::as_str).expect("the host accepted it"));
        let kind = Kind::new(&self.group, "v1alpha1", kind, plural);
        let generation = definition["metadata"]["generation"].as_i64();
        wait_until(&format!("the status of the definition {name}"), || {
            let live = self.admin.get(&self.definition_path(name)).ok();
            let established = find(&live["status"]["conditions"], |condition| condition["type"] == "Established");
            !has_status || established["observedGeneration"].as_i64() >= generation
        });
        let running = self.replicas.iter().filter(|replica| replica.is_running());
        for client in running.map(|replica| &replica.admin).chain([&self.admin]) {
            wait_until(&format!("{plural} in the discovery of {}", client.url()), || kind.is_discovered(client));
        }
        kind
    }

    /// The CRD of a native kind in [`Cluster::TWIN_GROUP`], with this schema for `spec` and a status subresource.
    pub fn twin_crd(kind: &str, spec_schema: &Value) -> Value {
        let singular = kind.to_lowercase();
        let status = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{singular}s.{}", Self::TWIN_GROUP)},
            "spec": {
                "group": Self::TWIN_GROUP,
                "scope": "Namespaced",
                "names": {"kind": kind, "singular": singular, "plural": format!("{singular}s")},
                "versions": [{
                    "name": "v1alpha1",
                    "served": true,
                    "storage": true,
                    "subresources": {"status": {}},
                    "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec_schema, "status": status}}},
                }],
            },
        })
    }

    /// Installs [`Cluster::twin_crd`], and waits until it is served.
    #[track_caller]
    pub fn twin(&self, kind: &str, spec_schema: &Value) -> Kind {
        self.install_crd(&Self::twin_crd(kind, spec_schema));
        let kind = Kind::new(Self::TWIN_GROUP, "v1alpha1", kind, &format!("{}s", kind.to_lowercase()));
        wait_until("the twin in discovery", || kind.is_discovered(&self.admin));
        kind
    }
}
