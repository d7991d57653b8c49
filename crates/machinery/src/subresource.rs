//! The subresources that a kind can have. Routing, discovery, OpenAPI, metrics and admission all read this one table.

use crate::Verb;

/// A subresource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subresource {
    /// The whole object. It is read-only, since the status is Flux's.
    Status,
    /// The number of replicas.
    Scale,
    /// The objects that it is made of, with their health.
    Resources,
    /// The logs of its pods.
    Log,
    /// Its outputs, the sensitive ones too.
    Credentials,
}

/// A row of the table.
pub struct Description {
    /// Its name in URLs and roles.
    pub name: &'static str,
    /// What it serves.
    pub verbs: &'static [Verb],
    /// The group and version of what it takes and gives, unless they are the object's.
    pub group_version: Option<(&'static str, &'static str)>,
    /// Likewise the kind.
    pub kind: Option<&'static str>,
}

impl Subresource {
    /// In the order of discovery.
    pub const ALL: [Self; 5] = [Self::Status, Self::Scale, Self::Resources, Self::Log, Self::Credentials];

    /// Its row of the table.
    pub fn describe(self) -> Description {
        match self {
            Self::Status => Description { name: "status", verbs: &[Verb::Get], group_version: None, kind: None },
            Self::Scale => Description {
                name: "scale",
                verbs: &[Verb::Get, Verb::Patch, Verb::Update],
                group_version: Some(("autoscaling", "v1")),
                kind: Some("Scale"),
            },
            Self::Resources => Description {
                name: "resources",
                verbs: &[Verb::Get],
                group_version: None,
                kind: Some("ApplicationResources"),
            },
            Self::Credentials => Description {
                name: "credentials",
                verbs: &[Verb::Create],
                group_version: None,
                kind: Some("ApplicationCredentials"),
            },
            Self::Log => Description { name: "log", verbs: &[Verb::Get], group_version: None, kind: None },
        }
    }

    /// The one with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|subresource| subresource.describe().name == name)
    }

    /// The group, version and kind of what it takes and gives, for an object that has these.
    pub fn kind(self, [group, version, own_kind]: [&str; 3]) -> [&str; 3] {
        let Description { group_version, kind, .. } = self.describe();
        let (group, version) = group_version.unwrap_or((group, version));
        [group, version, kind.unwrap_or(own_kind)]
    }
}
