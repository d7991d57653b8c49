//! Publishing an application's outputs: in its status, and in its binding Secret.

use apps_api::values::Report;
use apps_client::HostError;
use serde_json::Value;

use super::{Pass, secrets};
use crate::outputs;

impl Pass<'_> {
    pub(super) async fn publish_outputs(&self, before: &Report) -> Result<Report, HostError> {
        if self.kind.outputs.is_empty() {
            if let Some(name) = &before.binding {
                self.delete_secret(name).await?;
            }
            return Ok(Report::default());
        }
        let resolved = outputs::resolve(self.server, self.kind, self.release, &|it| self.reads.object(it)).await?;
        let mut report = Report { outputs: resolved.shown(), binding: before.binding.clone(), ..Report::default() };
        let mut problems = Vec::from_iter(resolved.problems());
        // A pod that needs the Secret waits for it, and must not start with a part of it.
        if !problems.is_empty() && before.binding.is_none() && !self.kind.layout.is_ready(self.release) {
            return Ok(Report { awaited: before.awaited, ..report });
        }
        report.binding = None;
        match self.free_name(before).await? {
            Some((name, stored)) => {
                let exists = stored.is_some();
                let refused = self.write_secret(&name, stored, &resolved.texts(), None).await.err();
                report.binding = (exists || refused.is_none()).then(|| name.clone());
                problems.extend(refused.map(|error| secrets::refusal(&name, error)).transpose()?);
            }
            None => problems.push("other Secrets have the names that the binding Secret could have".to_owned()),
        }
        report.problem = (!problems.is_empty()).then(|| problems[..problems.len().min(4)].join("; "));
        Ok(report)
    }

    /// The first name for the binding Secret that is not someone else's, and the Secret if it exists.
    async fn free_name(&self, before: &Report) -> Result<Option<(String, Option<Value>)>, HostError> {
        let usual = format!("{}-binding", self.release.metadata.name);
        let other = format!("{usual}-{:.8}", self.release.metadata.uid.as_deref().unwrap_or_default());
        for name in before.binding.clone().into_iter().chain([usual, other]) {
            let stored = self.secret(&name).await?;
            if stored.as_ref().is_none_or(|secret| self.is_own(secret)) {
                return Ok(Some((name, stored)));
            }
        }
        Ok(None)
    }
}
