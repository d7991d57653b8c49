//! `rollout approve`.

use anyhow::{Result, bail, ensure};
use apps_api::settings::ReleaseSettings;
use apps_client::Request;
use serde_json::json;

use super::Target;
use super::state::{Definition, Phase};
use crate::cluster::{Cluster, explain};
use crate::network::block_on;
use crate::terminal::{self, inert};
use crate::{Verdict, finding, output};

/// The server writes the status about once a second, and each write is a conflict for ours.
const ATTEMPTS: usize = 5;

pub fn run(target: &Target, cluster: &Cluster) -> Result<Verdict> {
    let (name, key) = (&target.name, ReleaseSettings::consent_key(&target.definitions_group));
    let mut definition = target.read(cluster)?;
    let state = definition.state();
    ensure!(
        state.phase != Phase::Unobserved,
        "{name}: {}; `{}` shows when it has",
        state.message,
        target.command("status")
    );
    let Some(consent) = definition.status.consent.clone() else {
        return Err(finding!("{name} waits for no approval. It is {}: {}", state.reason, state.message));
    };
    let subject = |it: &Definition| (it.metadata.uid.clone(), it.metadata.generation, it.status.consent.clone());
    let approved = subject(&definition);
    for _ in 0..ATTEMPTS {
        if definition.metadata.annotations.as_ref().and_then(|it| it.get(&key)) == Some(&consent) {
            terminal::note(format_args!("{name} has this approval already"));
            return Ok(Verdict::Clean);
        }
        let metadata = json!({"resourceVersion": definition.metadata.resource_version, "annotations": {&key: consent}});
        let request = Request::merge_patch(target.path(&[name]), &json!({"metadata": metadata}));
        match block_on(request.query("fieldManager", "kubectl-appdef").bytes(&cluster.client)) {
            Ok(_) => {
                let lines = [
                    format!("{name}: approved, with {key}={consent}"),
                    format!("  It waited with {}: {}", state.reason, state.message),
                ];
                output::print(&lines.map(|line| inert(line) + "\n").concat())?;
                return Ok(Verdict::Clean);
            }
            Err(error) if error.code() == Some(409) => definition = target.read(cluster)?,
            Err(error) => return Err(explain(cluster, &error)),
        }
        ensure!(
            subject(&definition) == approved,
            "{name} changed meanwhile, so nothing was approved; look at it again"
        );
    }
    bail!("{name} keeps changing, so nothing was approved; try again")
}
