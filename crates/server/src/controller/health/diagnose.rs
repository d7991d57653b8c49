//! Reading one application, and deciding what its summary should say.

use std::time::Duration;

use apps_api::release::{HealthSummary, HookPhase, Manifest, Phase};
use apps_api::{Kind, Release};
use apps_client::{HostError, Request, path};
use apps_health::{Cause, Clue, Health, Node, ObjectId, Origin, Tree};
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::Instant;

use super::tracker::hash;
use super::{Application, Controller};
use crate::inspect::Found;

/// Most work is done by then, and saying that it is under way would only cost reads and a write.
const PATIENCE: Duration = Duration::from_millis(1500);
/// An object that has lost Flux's label is in no watch.
const UNWATCHED: Duration = Duration::from_secs(60);

impl Controller {
    /// Returns when to look again.
    pub(super) async fn reconcile(
        &self,
        application: &Application,
        kind: &Kind,
        release: &Release,
    ) -> Result<Option<Duration>, HostError> {
        let (phase, has_summary) = (release.phase(), kind.layout.health(release).is_some());
        let origin = release.origin().filter(|_| !matches!(phase, Phase::Other | Phase::Untouched));
        let Some(origin) = origin else {
            self.tracker.lock().calm(application);
            let is_due = phase == Phase::Untouched && !has_summary;
            return if is_due { self.untouched(application, kind, release).await } else { Ok(None) };
        };
        let known_for = self.tracker.lock().entry(application).pace.read(hash(release.subject()), Instant::now());
        let patience = Some(PATIENCE.saturating_sub(known_for)).filter(|left| !left.is_zero() && !has_summary);

        let (unhealthy, is_watched) = match phase {
            Phase::Released => self.check(application, release, &origin).await?,
            Phase::Working if patience.is_some() => return Ok(patience),
            _ => match self.unfinished(release, &origin).await? {
                Some(nodes) => (nodes, true),
                // Helm failed before it recorded a revision, so its own error is all that there is.
                None if phase == Phase::Failed && !has_summary => return Ok(None),
                None => (Vec::new(), true),
            },
        };
        // When Flux has waited, `Ready` is true until we say otherwise.
        if phase == Phase::Released && !unhealthy.is_empty() && patience.is_some() && !release.flux_waits() {
            return Ok(patience);
        }
        // Beside Helm's own error, it is no news that something is not ready.
        let least = if phase == Phase::Failed { Clue::Unready } else { Clue::None };
        let cause = self.cause(release, &origin, unhealthy).await?.filter(|cause| cause.clue >= least);
        let is_settled = cause.is_none() && phase != Phase::Working;
        let summary =
            (cause.is_some() || phase == Phase::Released).then(|| HealthSummary::new(release, cause, Timestamp::now()));
        let held_back = self.publish(application, kind, release, summary).await?;

        let mut tracker = self.tracker.lock();
        if !is_settled {
            return Ok(Some(tracker.troubled(application)));
        }
        tracker.calm(application);
        Ok(held_back.or((!is_watched).then_some(UNWATCHED)))
    }

    /// Reads the doubted objects of a release that Helm is done with. Returns the unhealthy ones, and whether a watch
    /// covers all the others.
    async fn check(
        &self,
        application: &Application,
        release: &Release,
        origin: &Origin,
    ) -> Result<(Vec<Node>, bool), HostError> {
        self.track(application, release, true).await;
        let (places, inventory) = (self.tracker.lock().take_doubted(application), release.inventory());
        let (mut unhealthy, mut unwatched, mut outcome) = (Vec::new(), Vec::new(), Ok(()));
        // An inventory has no limit of its own.
        for places in places.chunks(Tree::MAX_NODES / 4) {
            let mut doubted = places.to_vec();
            if outcome.is_ok() && unhealthy.len() < Tree::MAX_NODES / 4 {
                let ids = Vec::from_iter(places.iter().map(|index| inventory[*index].clone()));
                outcome = self.read(release, origin, &ids).await.map(|found| {
                    doubted.clear();
                    for (place, Found { node, is_labelled }) in places.iter().zip(found) {
                        unwatched.extend((!is_labelled).then_some(*place));
                        if node.verdict.is_unhealthy() {
                            doubted.push(*place);
                            unhealthy.push(node);
                        }
                    }
                });
            }
            self.tracker.lock().doubt(application, doubted);
        }
        let is_watched = unwatched.is_empty();
        self.tracker.lock().doubt(application, unwatched);
        outcome.map(|()| (unhealthy, is_watched))
    }

    async fn read(&self, release: &Release, origin: &Origin, ids: &[ObjectId]) -> Result<Vec<Found>, HostError> {
        let inspector = &self.server.inspector;
        let mut found = inspector.read(origin, &*inspector.rules(release).await, ids).await?;
        if found.iter().any(|found| Manifest::could_excuse(&found.node)) {
            let manifest = inspector.manifest(release, origin).await?;
            found.iter_mut().for_each(|found| manifest.excuse(&mut found.node));
        }
        Ok(found)
    }

    /// What Helm is waiting for or has failed on: a hook, or else its unhealthy objects. None without such a revision.
    async fn unfinished(&self, release: &Release, origin: &Origin) -> Result<Option<Vec<Node>>, HostError> {
        let inspector = &self.server.inspector;
        let (rules, manifest) = (inspector.rules(release).await, inspector.manifest(release, origin).await?);
        let is_open = |(_, phase): &&(ObjectId, HookPhase)| matches!(phase, HookPhase::Running | HookPhase::Failed);
        let hooks = Vec::from_iter(manifest.hooks.iter().filter(is_open).cloned());
        let mut nodes = match (hooks.is_empty(), manifest.is_unfinished) {
            (false, _) => inspector.hooks(origin, &rules, &hooks).await?,
            (true, true) => inspector.roots(release, origin, &rules, &manifest).await?,
            (true, false) => return Ok(None),
        };
        nodes.retain(|node| node.verdict.is_unhealthy() && node.verdict.health != Health::Missing);
        Ok(Some(nodes))
    }

    /// Only here are pods and events read.
    async fn cause(
        &self,
        release: &Release,
        origin: &Origin,
        mut unhealthy: Vec<Node>,
    ) -> Result<Option<Cause>, HostError> {
        let inspector = &self.server.inspector;
        // Nothing lies deeper than a missing object.
        if unhealthy.iter().any(|node| node.verdict.clue == Clue::Missing) {
            unhealthy.retain(|node| node.verdict.clue == Clue::Missing);
        }
        let rules = inspector.rules(release).await;
        let mut tree = inspector.descend(origin, &rules, unhealthy).await?;
        inspector.explain(&mut tree).await?;
        Ok(tree.cause())
    }

    async fn untouched(
        &self,
        application: &Application,
        kind: &Kind,
        release: &Release,
    ) -> Result<Option<Duration>, HostError> {
        // The time is cut to whole seconds.
        let due = release.metadata.creation_timestamp.as_ref().map(|created| created.0 + 2 * PATIENCE);
        if let Some(left) = due.and_then(|due| Duration::try_from(due.duration_since(Timestamp::now())).ok()) {
            return Ok(Some(left.min(2 * PATIENCE)));
        }
        if release.is_suspended() || !self.has_flux().await {
            return Ok(None);
        }
        self.publish(application, kind, release, Some(HealthSummary::untouched(release, Timestamp::now()))).await
    }

    /// Where no Flux has ever run, releases are only storage, and a write to each would tell nothing.
    async fn has_flux(&self) -> bool {
        let (has_flux, looked_at) = &mut *self.flux.lock().await;
        if *has_flux || looked_at.is_some_and(|at| at.elapsed() < 2 * PATIENCE) {
            return *has_flux;
        }
        *has_flux = !self.tracker.lock().kinds().is_empty();
        for plural in ["helmcharts", "ocirepositories"] {
            let sources = Request::get(path("source.toolkit.fluxcd.io/v1", "", plural, &[])).query("limit", "1");
            let is_reconciled = |list: Value| list["items"][0]["status"]["conditions"].is_array();
            *has_flux = *has_flux || sources.json(&self.server.client).await.is_ok_and(is_reconciled);
        }
        *looked_at = Some(Instant::now());
        *has_flux
    }
}
