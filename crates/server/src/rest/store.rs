//! Reading and writing the release of one object. Every write is a compare-and-swap.

use std::sync::Arc;
use std::time::Duration;

use apps_api::release::Suspension;
use apps_api::{Application, Release};
use apps_machinery::{ApiError, names};

use super::Call;
use crate::cache::{self, Entry};
use crate::host::HostError;

/// Why one attempt at a write failed.
pub enum Setback {
    /// The release is not as the attempt assumed. This is the error if it turns out not to have changed.
    Stale(ApiError),
    /// The attempt itself refused. It might not have, on a newer version.
    Refused(ApiError),
    /// The host was asked and failed, so the outcome may be unknown, and trying again is for the client to decide.
    Failed(ApiError),
}

impl From<ApiError> for Setback {
    fn from(error: ApiError) -> Self {
        Self::Refused(error)
    }
}

/// What one attempt at a write did.
pub struct Attempt {
    pub effect: Effect,
    /// The object now, or as it last was.
    pub object: Application,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// The host was not asked, so only a read can tell whether the attempt saw the current version.
    Unchanged,
    Created,
    Updated,
    Removed,
}

impl Call {
    pub(super) fn cached(&self, name: &str) -> Option<Arc<Entry>> {
        let key = cache::key(&self.target.namespace, &self.kind.release_name(name));
        self.server.cache.get(&self.kind.resource.kind, &key)
    }

    /// The object's release as the host has it now. Another kind's release of that name is as good as none.
    pub(super) async fn fetch(&self, name: &str) -> Result<Option<Arc<Entry>>, ApiError> {
        let (host, namespace, release_name) = (&self.server.host, &self.target.namespace, self.kind.release_name(name));
        if !names::dns1123_subdomain(&release_name).is_empty() || !names::dns1123_label(namespace).is_empty() {
            return Ok(None);
        }
        let ask = async {
            if self.cached(name).is_some() {
                let revision = host.version(namespace, &release_name).await?;
                if let Some(entry) = self.cached(name).filter(|entry| entry.revision == revision) {
                    return Ok(Some(entry));
                }
            }
            let release = host.get(namespace, &release_name).await?;
            Ok::<_, HostError>(self.kind.owns(&release).then(|| self.server.cache.entry(&release)))
        };
        ask.await.or_else(|error| if error.is_not_found() { Ok(None) } else { Err(error.retell(&self.kind, name)) })
    }

    /// Runs `attempt` on the object's release until it has run on the current one. The first try is on the cached
    /// version, which saves a round trip when the swap succeeds. Only the last try's warnings are sent.
    pub(super) async fn guaranteed<F>(
        &self,
        name: &str,
        attempt: impl Fn(Option<Release>) -> F,
    ) -> Result<Attempt, ApiError>
    where
        F: Future<Output = Result<Attempt, Setback>>,
    {
        let (mut entry, mut confirmed) = match self.cached(name) {
            Some(entry) => (Some(entry), false),
            // A create that was never meant would still be shown to webhooks and charged to a quota.
            None => (self.fetch(name).await?, true),
        };
        let earlier_warnings = self.context.warnings.lock().len();
        let mut tries = 0;
        // Until the request's deadline, as in kube-apiserver.
        loop {
            let seen = entry.as_ref().map(|entry| entry.revision);
            let (outcome, raced) = match attempt(entry.map(|entry| entry.release())).await {
                Ok(done) if confirmed || done.effect != Effect::Unchanged => return Ok(done),
                Err(Setback::Refused(error)) if confirmed => return Err(error),
                Err(Setback::Failed(error)) => return Err(error),
                Ok(unchanged) => (Ok(unchanged), false),
                Err(Setback::Refused(error)) => (Err(error), false),
                Err(Setback::Stale(error)) => (Err(error), true),
            };
            // Writers that retry in step would keep each other out.
            if raced && tries > 1 {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(0..=tries.min(10) * 2))).await;
            }
            (entry, confirmed, tries) = (self.fetch(name).await?, true, tries + 1);
            if entry.as_ref().map(|entry| entry.revision) == seen {
                return outcome;
            }
            self.context.warnings.lock().truncate(earlier_warnings);
        }
    }

    pub(super) async fn store_new(&self, object: &Application, dry_run: bool) -> Result<Attempt, Setback> {
        let created = self.server.host.create(&self.kind.create(object)?, dry_run).await;
        Ok(self.stored(Effect::Created, &created.map_err(|error| self.setback(error, object))?))
    }

    /// Makes `release`, which stores `old`, store `new`. An object that is being deleted goes with its last finalizer.
    pub(super) async fn store(
        &self,
        mut release: Release,
        old: &Application,
        new: Application,
        dry_run: bool,
    ) -> Result<Attempt, Setback> {
        let (host, layout) = (&self.server.host, &self.kind.layout);
        let setback = |error| self.setback(error, old);
        let deleting = new.metadata.deletion_timestamp.is_some() && release.metadata.deletion_timestamp.is_none();
        let last = deleting && new.metadata.finalizers.iter().flatten().next().is_none();

        // Flux skips the uninstall of a suspended release, and its workloads would run on with nothing to show them.
        if deleting && (last || old.metadata.deletion_timestamp.is_none()) {
            match layout.suspension(&release) {
                Suspension::Operator => {
                    let why = "an operator has suspended it, so deleting it now would leave its workloads running; \
                               ask them to resume it";
                    return Err(ApiError::conflict(&self.kind.resource, name_of(old), why).into());
                }
                Suspension::Tenant => layout.resume(&mut release),
                Suspension::None => {}
            }
        }
        if last {
            if old.status.suspended && !dry_run {
                // A delete that the host refuses must leave the pause in place.
                host.delete(&release, true).await.map_err(setback)?;
                release = host.replace(release, false).await.map_err(setback)?;
            }
            match host.delete(&release, dry_run).await.map_err(setback)? {
                None => return Ok(Attempt { effect: Effect::Removed, object: new }),
                Some(_) if dry_run => return Ok(Attempt { effect: Effect::Updated, object: new }),
                Some(held) if old.metadata.finalizers.is_none() => return Ok(self.stored(Effect::Updated, &held)),
                // Flux's finalizer keeps the object visible, and it must no longer show the finalizers that are gone.
                Some(held) => release = held,
            }
        }
        self.context.warn(self.kind.update(&mut release, old, &new)?);
        match host.replace(release, dry_run).await {
            // Flux has let go already.
            Err(error) if last && error.is_not_found() => Ok(Attempt { effect: Effect::Removed, object: new }),
            outcome => Ok(self.stored(Effect::Updated, &outcome.map_err(setback)?)),
        }
    }

    fn stored(&self, effect: Effect, release: &Release) -> Attempt {
        self.server.cache.expect(release.revision());
        Attempt { effect, object: self.kind.read(release) }
    }

    fn setback(&self, error: HostError, object: &Application) -> Setback {
        let stale = error.is_conflict() || error.is_not_found();
        match error.retell(&self.kind, name_of(object)) {
            error if stale || error.reason() == "AlreadyExists" => Setback::Stale(error),
            error => Setback::Failed(error),
        }
    }
}

fn name_of(object: &Application) -> &str {
    object.metadata.name.as_deref().unwrap_or_default()
}
