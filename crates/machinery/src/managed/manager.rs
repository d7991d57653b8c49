//! What an update and an apply do to an object's owners.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::check::check;
use super::compare::Changes;
use super::fields::{fields, reconcile};
use super::merge::merge;
use super::owners::{Manager, Operation, Owned, Owners, entries, set_entries};
use super::prune::{Emptied, prune};
use super::set::FieldSet;
use super::shape::Shape;
use super::{conflict, last_applied, object};
use crate::text::cut;
use crate::{ApiError, Resource};

/// Owns whatever an object held before its fields were first tracked.
pub(super) const BEFORE_FIRST_APPLY: &str = "before-first-apply";

/// Tracks field ownership for one kind. It works on whole objects, and nobody ever owns `status`.
#[derive(Clone, Debug)]
pub struct FieldManager {
    pub(super) api_version: String,
    kind: String,
    pub(super) shape: Shape,
    unowned: FieldSet,
    emptied: Emptied,
}

impl FieldManager {
    /// The manager for a kind whose `spec` has this shape.
    pub fn new(resource: &Resource, spec: Shape) -> Self {
        Self {
            api_version: resource.api_version(),
            kind: resource.kind.clone(),
            shape: object::shape(spec),
            unowned: object::unowned(),
            emptied: Emptied::Null,
        }
    }

    /// Chooses what an apply leaves of a container whose parts it prunes. The default is null.
    pub fn leaving(self, emptied: Emptied) -> Self {
        Self { emptied, ..self }
    }

    /// Records a create (no `live`), update or patch in the managedFields of `new`, which has its defaults already.
    ///
    /// Entries that the client sent replace the stored ones, and `[{}]` clears them. An object without entries stays
    /// untracked until its first apply.
    pub fn update(&self, live: Option<&Value>, new: &mut Value, manager: &str) {
        let sent = self.owners(new);
        let mut owners = match live {
            _ if entries(new) == [json!({})] => Owners::default(),
            Some(live) if sent.0.is_empty() => self.owners(live),
            _ => sent,
        };
        if live.is_none() || !owners.0.is_empty() {
            self.record_update(&mut owners, live, new, manager);
        }
        owners.write(new, &self.api_version);
    }

    /// Applies a configuration to `live`, or to nothing, and returns the object with its managedFields.
    ///
    /// The result is yet to be defaulted and validated. It has the `status` that the configuration gave it.
    pub fn apply(&self, live: Option<&Value>, config: &Value, manager: &str, force: bool) -> Result<Value, ApiError> {
        let mut owners = live.map(|live| self.owners(live)).unwrap_or_default();
        let mut live = live.cloned().unwrap_or_else(|| json!({"apiVersion": self.api_version, "kind": self.kind}));
        set_entries(&mut live, Vec::new());
        self.check(config, &live)?;
        if owners.0.is_empty() {
            self.record_update(&mut owners, None, &live, BEFORE_FIRST_APPLY);
        }

        let applier = Manager::new(manager, Operation::Apply);
        let last = owners.0.remove(&applier).unwrap_or_default();
        let mut applied = fields(&self.shape, config);
        applied.remove_field("status");
        let mut object = merge(&self.shape, &live, config);
        if !last.fields.is_empty() {
            let mut owned = applied.clone();
            owners.0.values().for_each(|other| owned.add(other.fields.clone()));
            object = prune(&self.shape, &object, last.fields, owned, self.emptied);
            // kube-apiserver would refuse its own null here, and the applier could not drop its last value.
            if object["spec"].is_null() && config["spec"].is_object() {
                object["spec"] = json!({});
            }
        }

        let changes = self.changes(&live, &object);
        if !force {
            let mut contested = changes.set.clone();
            if manager == last_applied::KUBECTL {
                contested.subtract(&last_applied::inherited(&self.shape, &live).unwrap_or_default());
            }
            conflict::refuse(&owners, &contested, &self.api_version)?;
        }
        owners.release(&changes.set);
        owners.release(&changes.removed);
        applied.subtract(&self.unowned);
        let time = if object == live { last.time } else { Some(Timestamp::now().as_second()) };
        owners.0.insert(applier, Owned { fields: applied, time });

        if manager == last_applied::KUBECTL {
            last_applied::refresh(&mut object, config);
        }
        owners.write(&mut object, &self.api_version);
        Ok(object)
    }

    /// An object's owners under today's schema. Entries that cannot be read count as none.
    pub(super) fn owners(&self, object: &Value) -> Owners {
        let mut owners = Owners::read(object, &self.api_version).unwrap_or_default();
        owners.0.values_mut().for_each(|owned| reconcile(&self.shape, &mut owned.fields));
        owners
    }

    fn changes(&self, old: &Value, new: &Value) -> Changes {
        let mut changes = Changes::between(&self.shape, Some(old), Some(new));
        changes.set.remove_field("status");
        changes.removed.remove_field("status");
        changes
    }

    fn record_update(&self, owners: &mut Owners, live: Option<&Value>, new: &Value, manager: &str) {
        let Changes { mut set, removed } = self.changes(live.unwrap_or(&json!({})), new);
        owners.release(&set);
        owners.release(&removed);
        set.subtract(&self.unowned);
        if !set.is_empty() {
            let owned = owners.0.entry(Manager::new(manager, Operation::Update)).or_default();
            owned.fields.add(set);
            owned.time = Some(Timestamp::now().as_second());
        }
        owners.cap();
    }

    fn check(&self, config: &Value, live: &Value) -> Result<(), ApiError> {
        let text = |value: &Value| cut(value.as_str().unwrap_or_default()).into_owned();
        let (api_version, kind) = (text(&config["apiVersion"]), text(&config["kind"]));
        let slash = if api_version.contains('/') { "" } else { "/" };
        let type_name = format!("{slash}{api_version}, Kind={kind}");
        if api_version != self.api_version || kind != self.kind {
            return Err(ApiError::bad_request(format!("invalid object type: {type_name}")));
        }
        let metadata = &config["metadata"];
        if metadata["managedFields"].is_array() {
            return Err(ApiError::bad_request("metadata.managedFields must be nil"));
        }
        // kube-apiserver has no better code for this, and kubectl's users know the message.
        check(&self.shape, config, live).map_err(|why| {
            let (namespace, name) = (text(&metadata["namespace"]), text(&metadata["name"]));
            ApiError::new(
                500,
                "",
                format!("failed to create typed patch object ({namespace}/{name}; {type_name}): {why}"),
            )
        })
    }
}
