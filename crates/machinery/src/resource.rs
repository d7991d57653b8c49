//! The names under which a kind is served.

/// The names under which a kind is served.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resource {
    /// The API group, empty for the core group.
    pub group: String,
    /// The version within the group.
    pub version: String,
    /// The kind, such as `Redis`.
    pub kind: String,
    /// The resource's name in URLs, such as `redises`.
    pub plural: String,
}

impl Resource {
    /// The `apiVersion` of the kind's objects.
    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// The plural with its group, such as `redises.apps.example.io`.
    pub fn qualified_plural(&self) -> String {
        self.qualify(&self.plural)
    }

    /// The kind with its group, such as `Redis.apps.example.io`.
    pub fn qualified_kind(&self) -> String {
        self.qualify(&self.kind)
    }

    fn qualify(&self, name: &str) -> String {
        if self.group.is_empty() { name.to_owned() } else { format!("{name}.{}", self.group) }
    }
}
