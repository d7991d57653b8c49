//! The refusal of an apply that would change other managers' fields.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::StatusCause;

use super::owners::{Manager, Operation, Owners};
use super::set::FieldSet;
use crate::ApiError;
use crate::status::MAX_CAUSES;
use crate::text::quote;

/// Refuses when anyone in `others` owns one of the `changed` fields. `api_version` is the one that the request used.
pub(super) fn refuse(others: &Owners, changed: &FieldSet, api_version: &str) -> Result<(), ApiError> {
    let (mut count, mut lines, mut causes) = (0, Vec::new(), Vec::new());
    let mut others = Vec::from_iter(&others.0);
    others.sort_by_key(|(manager, _)| (&manager.name, manager.operation, manager.subresource.is_empty()));
    for (manager, owned) in others {
        let contested = owned.fields.intersection(changed);
        count += contested.len();
        let paths = contested.paths(MAX_CAUSES - causes.len());
        if paths.is_empty() {
            continue;
        }
        let owner = describe(manager, api_version);
        lines.push(format!("conflicts with {owner}:"));
        lines.extend(paths.iter().map(|path| format!("- {path}")));
        causes.extend(paths.into_iter().map(|path| (format!("conflict with {owner}"), path)));
    }
    let message = match &causes[..] {
        [] => return Ok(()),
        [(why, path)] => format!("Apply failed with 1 conflict: {why}: {path}"),
        _ => format!("Apply failed with {count} conflicts: {}", lines.join("\n")),
    };
    Err(ApiError::new(409, "Conflict", message).with_causes(causes.into_iter().map(|(why, path)| StatusCause {
        reason: Some("FieldManagerConflict".into()),
        message: Some(why),
        field: Some(path),
    })))
}

fn describe(manager: &Manager, api_version: &str) -> String {
    let mut text = quote(&manager.name);
    if !manager.subresource.is_empty() {
        text += &format!(" with subresource {}", quote(&manager.subresource));
    }
    if manager.operation == Operation::Update {
        text += &format!(" using {api_version}");
    }
    text
}
