//! The names of the labels and annotations by which a release stores an application.

use super::Release;

/// The storage layout for one group. `docs/storage.md` describes it.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The applications' group.
    pub group: String,
    /// The identity label that holds the kind.
    pub kind_label: String,
    /// The identity label that holds the group.
    pub group_label: String,
    pub(crate) name_label: String,
    /// What goes before each of the tenant's keys. No key of ours starts with it.
    pub(crate) tenant_prefix: String,
    pub(crate) derived_uid: String,
    /// The annotation that holds the object's managedFields.
    pub managed_fields: String,
    pub(crate) owner_references: String,
    pub(crate) finalizers: String,
    pub(crate) deletion_timestamp: String,
    pub(crate) generate_name: String,
    pub(crate) overflow: String,
    pub(crate) suspended_by: String,
    pub(crate) applied_settings: String,
    pub(crate) spec: String,
    pub(crate) generation_offset: String,
    pub(crate) references: String,
    pub(crate) allowed_sources: String,
    pub(crate) outputs: String,
    /// How the name of every values Secret starts. The chart's guard keeps such names to the server.
    pub values_secret_prefix: String,
    /// The annotation that holds the leader's verdict on the workloads.
    pub health_summary: String,
    pub(crate) waiting: String,
    pub(crate) notice: String,
    /// On the object, not on the release: the version that its tenant wants.
    pub pin: String,
    /// An annotation on the object, and a label on the release.
    pub(crate) protect: String,
    pub(crate) protect_by_default: String,
    /// On the object, not on the release: the Helm release that it took over.
    pub adopt: String,
    /// On the object, and on the release once its writer's right was checked.
    pub(crate) keep_workloads: String,
    pub(crate) owners_bound: String,
    /// On the object, not on the release: the tenant's pause.
    pub(crate) suspend_request: String,
    /// On the object, not on the release: the tenant's wish for a reconcile.
    pub(crate) reconcile_request: String,
}

impl Layout {
    /// The layout for `group`.
    pub fn new(group: &str) -> Self {
        let key = |name: &str| format!("{group}/{name}");
        Self {
            group: group.to_owned(),
            kind_label: key("application.kind"),
            group_label: key("application.group"),
            name_label: key("application.name"),
            tenant_prefix: format!("{group}-"),
            derived_uid: key("derived-uid"),
            managed_fields: key("managed-fields"),
            owner_references: key("owner-references"),
            finalizers: key("finalizers"),
            deletion_timestamp: key("deletion-timestamp"),
            generate_name: key("generate-name"),
            overflow: key("overflow"),
            suspended_by: key("suspended-by"),
            applied_settings: key("release-settings"),
            spec: key("spec"),
            generation_offset: key("generation-offset"),
            references: key("references"),
            allowed_sources: key("allowed-sources"),
            outputs: key("outputs"),
            values_secret_prefix: format!("{group}.values."),
            health_summary: key("health"),
            waiting: key("waiting"),
            notice: key("behind"),
            pin: key("chart-version"),
            protect: key("protect"),
            protect_by_default: key("protect-by-default"),
            adopt: key("adopt"),
            keep_workloads: key("keep-workloads"),
            owners_bound: key("owners-bound"),
            suspend_request: key("suspend"),
            reconcile_request: key("reconcile-requested-at"),
        }
    }

    /// The kind that the release's identity labels name, if they name one of this group.
    pub fn kind_of<'a>(&self, release: &'a Release) -> Option<&'a str> {
        let labels = &release.metadata.labels;
        labels.get(&self.kind_label).filter(|_| labels.get(&self.group_label) == Some(&self.group)).map(String::as_str)
    }

    /// The key under which a tenant's label or annotation is stored, unless the prefix makes it too long.
    pub fn stored_key(&self, key: &str) -> Option<String> {
        let limit = if key.contains('/') { 253 } else { 63 };
        let head = key.split('/').next().unwrap_or(key);
        (self.tenant_prefix.len() + head.len() <= limit).then(|| format!("{}{key}", self.tenant_prefix))
    }
}
