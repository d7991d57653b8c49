//! Copying what an application's references give into its values Secret.

use std::collections::BTreeMap;
use std::time::Duration;

use apps_api::values::{Reference, Report, Resolved, Source};
use apps_client::HostError;
use apps_machinery::text::quote;
use serde_json::Value;

use super::{LOOK_AGAIN, Pass, load, secrets};
use crate::outputs::{self, secret_text};

/// By this label helm-controller upgrades as soon as the Secret changes.
const WATCHED_BY_FLUX: (&str, &str) = ("reconcile.fluxcd.io/watch", "Enabled");

#[derive(Default)]
pub(super) struct Copied {
    /// The values Secret, if it has ever been written for these references.
    pub secret: Option<String>,
    pub obstacle: Option<Obstacle>,
}

/// Why the values Secret is missing or out of date, for the application's Ready condition.
pub(super) struct Obstacle {
    pub reason: &'static str,
    pub message: String,
    pub retry_after: Option<Duration>,
}

/// One source, read once for all its references.
enum Found {
    Nothing,
    Secret(Value),
    Application { is_ready: bool, resolved: Resolved },
}

impl Pass<'_> {
    pub(super) async fn copy_references(&self, before: &Report) -> Result<Copied, HostError> {
        let Some(name) = self.kind.layout.values_secret(self.release) else { return Ok(Copied::default()) };
        let written = before.values_secret.clone().filter(|written| *written == name);
        // The last good copy stays, so the application can still be upgraded.
        let stopped = |reason, message, retry_after| {
            Ok(Copied { secret: written.clone(), obstacle: Some(Obstacle { reason, message, retry_after }) })
        };
        let (mut sources, mut texts) = (BTreeMap::new(), Vec::new());
        for reference in self.kind.layout.references(self.release) {
            if !sources.contains_key(&reference.source) {
                sources.insert(reference.source.clone(), self.find(&reference.source).await?);
            }
            let found = &sources[&reference.source];
            match (text_of(&reference, found, written.is_some()), found) {
                (Ok(text), _) => texts.push((reference, text)),
                // A source that is sick is no fault of those that use it.
                (Err(_), Found::Application { is_ready: false, .. }) if written.is_some() => {
                    return Ok(Copied { secret: written, obstacle: None });
                }
                (Err(why), _) => {
                    return stopped(
                        "WaitingForReference",
                        format!("waiting for {}, which {why}", reference.source),
                        None,
                    );
                }
            }
        }
        let values = match self.kind.referenced_values(self.release, &texts) {
            Ok(values) => BTreeMap::from([("values.yaml".to_owned(), values)]),
            Err(fault) => return stopped("ReferenceRefused", fault.to_string(), None),
        };
        match self.write_secret(&name, self.secret(&name).await?, &values, Some(WATCHED_BY_FLUX)).await {
            Ok(()) => Ok(Copied { secret: Some(name), obstacle: None }),
            Err(error) => stopped("ReferenceRefused", secrets::refusal(&name, error)?, Some(LOOK_AGAIN)),
        }
    }

    async fn find(&self, source: &Source) -> Result<Found, HostError> {
        let (kind, name) = match source {
            Source::Secret(name) => return Ok(self.secret(name).await?.map_or(Found::Nothing, Found::Secret)),
            Source::Application { kind, name } => (kind, name),
        };
        let catalog = self.server.definitions.catalog();
        let Some(release_name) = catalog.kind_named(kind).map(|kind| kind.release_name(name)) else {
            return Ok(Found::Nothing);
        };
        let application = (kind.clone(), crate::storage::key(&self.release.metadata.namespace, &release_name));
        self.reads.application(application.clone());
        let Some((kind, release)) = load(self.server, &application).await? else { return Ok(Found::Nothing) };
        let resolved = outputs::resolve(self.server, &kind, &release, &|object| self.reads.object(object)).await?;
        Ok(Found::Application { is_ready: kind.layout.is_ready(&release) && kind.problem().is_none(), resolved })
    }
}

/// The reference's text, or what is the matter with its source. The first copy waits until that is ready, which orders
/// the installs.
fn text_of(reference: &Reference, found: &Found, is_written: bool) -> Result<String, String> {
    let key = &reference.key;
    match found {
        Found::Nothing => Err("does not exist".to_owned()),
        Found::Secret(secret) => secret_text(secret, key),
        Found::Application { is_ready: false, .. } if !is_written => Err("is not ready".to_owned()),
        Found::Application { resolved, .. } => {
            resolved.outputs.get(key).map(|output| output.text()).ok_or_else(|| format!("has no output {}", quote(key)))
        }
    }
}
