//! Whether Flux waits for a release's workloads. The server follows them itself, and a wait holds one of Flux's few
//! workers for as long as an application is broken. So Flux waits only where someone has asked it to.

use serde_json::Value;

use crate::release::Release;

const ACTIONS: [&str; 2] = ["install", "upgrade"];
const DISABLE_WAIT: &str = "disableWait";

/// Whether a definition says how to wait, or installs into a cluster that the server cannot see.
fn is_asked_for(declared: &Value) -> bool {
    let is_given = |field: &&str| !declared[*field].is_null() && declared[*field] != Value::Array(Vec::new());
    ["waitStrategy", "healthCheckExprs", "kubeConfig"].iter().any(is_given)
}

/// Turns the wait off in the server's `defaults`, unless the `declared` settings imply it.
pub(crate) fn disable_unless_asked(defaults: &mut Value, declared: &Value) {
    if !is_asked_for(declared) {
        ACTIONS.iter().for_each(|action| defaults[action][DISABLE_WAIT] = true.into());
    }
}

/// An edit that comes to imply the wait, or no longer does, names no `disableWait`. It reaches the release all the same.
pub(crate) fn follow_edit(release: &mut Release, [previous, declared, wanted]: [&Value; 3]) {
    for action in ACTIONS.into_iter().filter(|_| is_asked_for(previous) != is_asked_for(declared)) {
        let mut options: Value = release.spec.get(action).unwrap_or_default();
        if options[DISABLE_WAIT] != wanted[action][DISABLE_WAIT] {
            json_patch::merge(&mut options, &serde_json::json!({DISABLE_WAIT: wanted[action][DISABLE_WAIT]}));
            release.spec.set(action, &options);
        }
    }
}
