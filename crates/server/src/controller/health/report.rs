//! Writing the summary on a release, and the events on its application.

use std::time::Duration;

use apps_api::events::Occurrence;
use apps_api::release::{API_VERSION, HealthSummary};
use apps_api::{Kind, Release};
use apps_client::{HostError, Request, path};
use http::Method;
use jiff::Timestamp;
use serde_json::json;
use tokio::time::Instant;

use super::pace::Change;
use super::tracker::hash;
use super::{Application, Controller};
use crate::http::reply::to_json;

impl Controller {
    /// Makes `wanted` the release's summary. Returns how long to wait, if it has been written too often.
    pub(super) async fn publish(
        &self,
        application: &Application,
        kind: &Kind,
        release: &Release,
        mut wanted: Option<HealthSummary>,
    ) -> Result<Option<Duration>, HostError> {
        let shown = kind.layout.health(release);
        let change = match (&shown, &mut wanted) {
            (None, None) => return Ok(None),
            // Flux's own word says the same, so a fleet that it has waited for needs no write.
            (None, Some(new))
                if new.is_healthy() && release.flux_waits() && kind.layout.stored_health(release).is_none() =>
            {
                return Ok(None);
            }
            (None, Some(_)) if kind.layout.stored_health(release).is_some() => Change::Subject,
            (None, Some(_)) => Change::Worse,
            (Some(old), Some(new)) if old.is_healthy() && !new.is_healthy() => Change::Worse,
            (Some(old), Some(new)) if old.is_healthy() == new.is_healthy() => {
                new.since = old.since.clone();
                if old == new {
                    return Ok(None);
                }
                if old.reason == new.reason { Change::Message } else { Change::Reason }
            }
            _ => Change::Reason,
        };
        let delay = self.tracker.lock().entry(application).pace.delay(change, Instant::now());
        if !delay.is_zero() {
            return Ok(Some(delay));
        }

        let (metadata, text) = (&release.metadata, wanted.as_ref().map(|summary| json!(summary).to_string()));
        let annotations = json!({&kind.layout.health_summary: text});
        let patch = json!({"metadata": {"resourceVersion": metadata.resource_version, "annotations": annotations}});
        let request =
            Request::merge_patch(path(API_VERSION, &metadata.namespace, "helmreleases", &[&metadata.name]), &patch);
        match request.bytes(&self.server.client).await {
            // The watch brings the newer release, and with it another look.
            Err(error) if matches!(error.code(), Some(404 | 409)) => return Ok(None),
            written => written?,
        };
        self.server.metrics.health_updates.inc();
        self.tracker.lock().entry(application).pace.wrote(change, Instant::now());
        if let Some(occurrence) = wanted.and_then(|new| Occurrence::of_health(release, shown.as_ref(), &new)) {
            self.tell(kind, release, occurrence).await;
        }
        Ok(None)
    }

    /// Tells of each install, upgrade and failure once.
    pub(super) async fn report_flux(&self, application: &Application, kind: &Kind, release: &Release) {
        for occurrence in Occurrence::of_flux(release, self.news_since) {
            let (slot, id) = (usize::from(occurrence.is_warning), hash(&occurrence.id));
            let is_told = self.tracker.lock().entry(application).told[slot] == id;
            if !is_told && self.tell(kind, release, occurrence).await {
                self.tracker.lock().entry(application).told[slot] = id;
            }
        }
    }

    /// Returns whether the host has answered. Events are best effort: a terminating namespace or a quota refuses them.
    async fn tell(&self, kind: &Kind, release: &Release, occurrence: Occurrence) -> bool {
        let request = Request::new(Method::POST, path("v1", &release.metadata.namespace, "events", &[]));
        match request.body(to_json(&kind.event(release, occurrence, Timestamp::now()))).bytes(&self.server.client).await
        {
            Err(error) if error.code() != Some(409) => {
                tracing::debug!(error = error.detail(), "cannot create an event");
                error.code().is_some_and(|code| code < 429)
            }
            _ => true,
        }
    }
}
