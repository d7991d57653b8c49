//! An application's tree: what its release names, and all that descends from that.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::Value;

use crate::endpoints;
use crate::id::{ObjectId, group};
use crate::json::{items, number, text};
use crate::resources::Item;
use crate::verdict::Verdict;

const MAX_CONTAINERS: usize = 32;

/// The kinds in which descendants are looked for, each after all that can own it.
pub const CHILD_KINDS: [(&str, &str); 12] = [
    ("batch/v1", "CronJob"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "Job"),
    ("apps/v1", "ReplicaSet"),
    ("v1", "Pod"),
    ("v1", "PersistentVolumeClaim"),
    ("v1", "Service"),
    ("networking.k8s.io/v1", "Ingress"),
    ("v1", "Secret"),
    ("v1", "ConfigMap"),
];

type Labels = BTreeMap<String, String>;

/// One object of a tree.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// Which.
    pub id: ObjectId,
    /// Empty if the object is not there.
    pub uid: String,
    /// What is said of it.
    pub verdict: Verdict,
    /// Whether it is a Helm hook.
    pub is_hook: bool,
    /// What a tenant is shown of it, beside the above.
    pub details: Item,
    pub(crate) parent: Option<usize>,
    /// The labels that all it owns must have.
    selector: Labels,
    /// For a StatefulSet, the start of each of its claims' names, and the ordinals that end them.
    claims: (Vec<String>, Range<i64>),
    has_ephemeral_volume: bool,
}

impl Node {
    /// For an object that could not be read.
    pub fn absent(id: ObjectId, verdict: Verdict) -> Self {
        Self { id, verdict, ..Self::default() }
    }

    /// Keeps the little that is needed of an object.
    pub fn new(object: &Value, verdict: Verdict) -> Self {
        let mut node = Self::absent(ObjectId::of(object), verdict);
        let (id, details) = (&node.id, &mut node.details);
        node.uid = text(object, "/metadata/uid").to_owned();
        (details.kind, details.namespace, details.name) = (id.kind.clone(), id.namespace.clone(), id.name.clone());
        details.created_at = text(object, "/metadata/creationTimestamp").parse().ok().map(Time);
        endpoints::describe(details, id.group_kind().0, object);
        let both = |first, second| items(object, first).iter().chain(items(object, second));
        if id.group_kind() == ("", "Pod") {
            let names = both("/spec/initContainers", "/spec/containers").map(|it| text(it, "/name").to_owned());
            details.containers = names.take(MAX_CONTAINERS).collect();
            let states = both("/status/initContainerStatuses", "/status/containerStatuses");
            details.restarts = Some(states.filter_map(|it| number(it, "/restartCount")).sum());
            node.has_ephemeral_volume = items(object, "/spec/volumes").iter().any(|it| it["ephemeral"].is_object());
        }
        if matches!(id.group_kind().0, "apps" | "batch") {
            let labels = object["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten().take(4);
            node.selector = labels.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect();
        }
        if id.group_kind() == ("apps", "StatefulSet") {
            let templates = items(object, "/spec/volumeClaimTemplates").iter().take(MAX_CONTAINERS);
            let starts = templates.map(|it| format!("{:.63}-{}-", text(it, "/metadata/name"), id.name)).collect();
            let first = number(object, "/spec/ordinals/start").unwrap_or_default();
            node.claims = (starts, first..first + number(object, "/spec/replicas").unwrap_or(1));
        }
        node
    }

    /// Whether an object of this kind could be its child. Only Kubernetes' own controllers are known.
    fn may_own(&self, kind: &str) -> bool {
        match self.id.group_kind() {
            _ if self.uid.is_empty() => false,
            ("apps", "Deployment") => kind == "ReplicaSet",
            ("apps", "StatefulSet") if kind == "PersistentVolumeClaim" => !self.claims.0.is_empty(),
            ("apps", _) | ("batch", "Job") => kind == "Pod",
            ("batch", _) => kind == "Job",
            ("", "Pod") => kind == "PersistentVolumeClaim" && self.has_ephemeral_volume,
            (group, _) => is_custom(group),
        }
    }

    /// The StatefulSet controller gives a claim this name and these labels, and as a rule no owner.
    fn made_claim(&self, claim: &Value) -> bool {
        let (starts, ordinals) = &self.claims;
        let mut ends = starts.iter().filter_map(|start| text(claim, "/metadata/name").strip_prefix(start));
        ends.any(|end| end.parse().is_ok_and(|ordinal| ordinals.contains(&ordinal)))
            && text(claim, "/metadata/namespace") == self.id.namespace
            && self.selector.iter().all(|(key, value)| claim["metadata"]["labels"][key] == **value)
    }
}

fn is_custom(group: &str) -> bool {
    let built_in =
        ["rbac.authorization", "networking", "apiextensions", "admissionregistration", "scheduling", "storage"];
    group.contains('.') && !group.strip_suffix(".k8s.io").is_some_and(|name| built_in.contains(&name))
}

/// An application's objects.
#[derive(Debug, Default)]
pub struct Tree {
    pub(crate) nodes: Vec<Node>,
    by_uid: HashMap<String, usize>,
    /// Where the children of a cluster-scoped object are looked for.
    namespace: String,
    /// Whether objects were left out for their number.
    pub is_truncated: bool,
}

impl Tree {
    /// Bounds the memory that one tenant's workloads can take.
    pub const MAX_NODES: usize = 2000;

    /// For a Helm release in this namespace.
    pub fn new(namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), ..Self::default() }
    }

    /// Adds an object that the release names.
    pub fn push(&mut self, node: Node) {
        self.is_truncated |= self.nodes.len() >= Self::MAX_NODES;
        if self.nodes.len() < Self::MAX_NODES && !self.contains(&node.uid) {
            self.by_uid.extend((!node.uid.is_empty()).then(|| (node.uid.clone(), self.nodes.len())));
            self.nodes.push(node);
        }
    }

    /// Adds an object if it is the child of one in the tree. An owner counts by its UID, and only within its namespace.
    pub fn adopt(&mut self, object: &Value, judge: impl FnOnce(&Value) -> Verdict) {
        let namespace = text(object, "/metadata/namespace");
        let owners = items(object, "/metadata/ownerReferences").iter();
        let mut owners = owners.filter_map(|owner| self.by_uid.get(text(owner, "/uid")).copied());
        let claimant = || {
            let is_claim = object["kind"] == "PersistentVolumeClaim";
            is_claim.then(|| self.nodes.iter().position(|node| node.made_claim(object)))?
        };
        if let Some(parent) = owners.find(|owner| self.scope(&self.nodes[*owner]) == namespace).or_else(claimant) {
            self.push(Node { parent: Some(parent), ..Node::new(object, judge(object)) });
        }
    }

    /// The lists that would find the children of this kind: a namespace and a label selector for each.
    pub fn searches(&self, kind: &str) -> Vec<(String, String)> {
        let mut common = BTreeMap::<&str, Labels>::new();
        for node in self.nodes.iter().filter(|node| node.may_own(kind)) {
            let labels = common.entry(self.scope(node)).or_insert_with(|| node.selector.clone());
            labels.retain(|key, value| node.selector.get(key) == Some(value));
        }
        let selector = |labels: Labels| Vec::from_iter(labels.iter().map(|(key, value)| format!("{key}={value}")));
        common.into_iter().map(|(namespace, labels)| (namespace.to_owned(), selector(labels).join(","))).collect()
    }

    /// The custom kinds that own an object and are not in the tree. An operator may put one between its resource and
    /// its pods.
    pub fn unknown_owners<'a>(&self, object: &'a Value) -> impl Iterator<Item = (&'a str, &'a str)> {
        let owners = items(object, "/metadata/ownerReferences").iter().filter(|it| !self.contains(text(it, "/uid")));
        owners.map(|it| (text(it, "/apiVersion"), text(it, "/kind"))).filter(|(version, _)| is_custom(group(version)))
    }

    fn scope<'a>(&'a self, node: &'a Node) -> &'a str {
        if node.id.namespace.is_empty() { &self.namespace } else { &node.id.namespace }
    }

    /// Whether the object with this UID is in it.
    pub fn contains(&self, uid: &str) -> bool {
        self.by_uid.contains_key(uid)
    }

    /// Every object, owners before what they own.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The object of this kind and name, if it exists.
    pub fn find(&self, kind: &str, name: &str) -> Option<&Node> {
        self.nodes.iter().find(|node| node.id.kind == kind && node.id.name == name && !node.uid.is_empty())
    }

    /// What a tenant sees, depth first and in the order of kinds and names.
    pub fn items(&self) -> Vec<Item> {
        let mut children = BTreeMap::<Option<usize>, Vec<usize>>::new();
        self.nodes.iter().enumerate().for_each(|(index, node)| children.entry(node.parent).or_default().push(index));
        let order =
            |index: &usize| (self.nodes[*index].is_hook, &self.nodes[*index].id.kind, &self.nodes[*index].id.name);
        children.values_mut().for_each(|siblings| siblings.sort_by_key(order));
        let below = |parent, depth| children.get(&parent).into_iter().flatten().rev().map(move |index| (*index, depth));

        let (mut shown, mut stack) = (Vec::new(), Vec::from_iter(below(None, 0)));
        while let Some((index, depth)) = stack.pop() {
            stack.extend(below(Some(index), depth + 1));
            let Node { id, verdict, is_hook, details, parent, .. } = self.nodes[index].clone();
            let (ObjectId { api_version, kind, namespace, name }, Verdict { health, reason, message, .. }) =
                (id, verdict);
            let owner = parent.map(|parent| &self.nodes[parent].id).map(|it| format!("{}/{}", it.kind, it.name));
            let (owner, hook) = (owner.unwrap_or_default(), is_hook);
            shown.push(Item {
                api_version,
                kind,
                namespace,
                name,
                depth,
                owner,
                hook,
                health,
                reason,
                message,
                ..details
            });
        }
        shown
    }
}
