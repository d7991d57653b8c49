//! Ownership of the one field that the scale subresource writes.

use serde_json::Value;

use super::conflict;
use super::manager::{BEFORE_FIRST_APPLY, FieldManager};
use super::owners::{Manager, Operation, Owners};
use super::set::FieldSet;
use crate::ApiError;

/// How a Scale was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScaleWrite {
    /// By update or patch.
    Update,
    /// By server-side apply.
    Apply {
        /// Whether the field is taken from its other owners.
        force: bool,
    },
}

impl FieldManager {
    /// Records a write through `/scale` in the managedFields of `new`, which is `live` with other replicas at `path`.
    ///
    /// kube-apiserver tracks such a write on a Scale that inherits only the owners of that field, and copies the result
    /// back without times. So an update of replicas that nobody owns goes unrecorded.
    pub fn scale(
        &self,
        live: &Value,
        new: &mut Value,
        path: &[impl AsRef<str>],
        manager: &str,
        write: ScaleWrite,
    ) -> Result<(), ApiError> {
        let replicas = |object| path.iter().try_fold(object, |value: &Value, name| value.get(name.as_ref()));
        let changed = replicas(live) != replicas(new);
        let through_scale = |name, operation| Manager { subresource: "scale".into(), ..Manager::new(name, operation) };
        let (field, mut owners) = (FieldSet::of(path), self.owners(live));
        let holders = owners.0.iter().filter(|(_, owned)| !owned.fields.intersection(&field).is_empty());
        let mut holders: Vec<_> = holders.map(|(manager, _)| manager.clone()).collect();

        let writer = match write {
            ScaleWrite::Update if !changed || holders.is_empty() => return Ok(()),
            // A Scale leaves out zero, so there the field was removed, and removal makes no owner.
            ScaleWrite::Update if replicas(new).is_some_and(|count| *count == 0) => {
                owners.release(&field);
                owners.write(new, &self.api_version);
                return Ok(());
            }
            ScaleWrite::Update => through_scale(manager, Operation::Update),
            ScaleWrite::Apply { force } => {
                let applier = through_scale(manager, Operation::Apply);
                if holders.is_empty() && replicas(live).is_some() {
                    let earlier = through_scale(BEFORE_FIRST_APPLY, Operation::Update);
                    owners.0.entry(earlier.clone()).or_default().fields.add(field.clone());
                    holders.push(earlier);
                }
                holders.retain(|holder| *holder != applier);
                if changed && !force {
                    refuse_as_scale(holders)?;
                }
                applier
            }
        };
        if changed {
            owners.release(&field);
        }
        owners.0.entry(writer).or_default().fields.add(field);
        owners.write(new, &self.api_version);
        Ok(())
    }
}

/// Conflicts are told in the Scale's own terms.
fn refuse_as_scale(holders: Vec<Manager>) -> Result<(), ApiError> {
    let (field, mut owners) = (FieldSet::of(&["spec", "replicas"]), Owners::default());
    for holder in holders {
        owners.0.entry(holder).or_default().fields = field.clone();
    }
    conflict::refuse(&owners, &field, "autoscaling/v1")
}
