//! Writing the release of one object. Every write is a compare-and-swap.

use std::time::Duration;

use apps_api::deletion::Step;
use apps_api::{Application, Kind, Release};
use apps_client::{HostError, within_timeout};
use apps_machinery::ApiError;
use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};

use super::{ObjectKey, Store, entry};
use crate::host::{is_conflict, is_not_found, translate};

const AWAIT_FLUX: Duration = Duration::from_secs(10);

/// Why one attempt at a write failed.
pub enum WriteError {
    /// The release is not as the attempt assumed. This is the error if it turns out not to have changed.
    Stale(ApiError),
    /// The attempt itself refused. It might not have, on a newer version.
    Refused(ApiError),
    /// The host was asked and failed, so the outcome may be unknown, and trying again is for the client to decide.
    Failed(ApiError),
}

impl From<ApiError> for WriteError {
    fn from(error: ApiError) -> Self {
        Self::Refused(error)
    }
}

/// What one attempt at a write did.
pub struct Written {
    pub effect: Effect,
    /// The object now, or as it last was.
    pub object: Application,
    pub warning: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// The host was not asked, so only a read can tell whether the attempt saw the current version.
    Unchanged,
    Created,
    Updated,
    Removed,
}

impl Written {
    pub fn new(effect: Effect, object: Application) -> Self {
        Self { effect, object, warning: None }
    }
}

impl Store {
    /// Runs `attempt` on the object's release until it has run on the current one. The first try is on the cached
    /// version, which saves a round trip when the swap succeeds.
    pub async fn guaranteed_update<F>(
        &self,
        kind: &Kind,
        key: ObjectKey<'_>,
        attempt: impl Fn(Option<Release>) -> F,
    ) -> Result<Written, ApiError>
    where
        F: Future<Output = Result<Written, WriteError>>,
    {
        let (mut found, mut confirmed) = match self.cached_body(kind, key) {
            Some(found) => (Some(found), false),
            // A create that was never meant would still be shown to webhooks and charged to a quota.
            None => (self.fetch(kind, key).await?, true),
        };
        let mut tries = 0;
        // Until the request's deadline, as in kube-apiserver.
        loop {
            let (seen, release) = found.map(|(revision, body)| (revision, body.release())).unzip();
            let (outcome, raced) = match attempt(release).await {
                Ok(done) if confirmed || done.effect != Effect::Unchanged => return Ok(done),
                Err(WriteError::Refused(error)) if confirmed => return Err(error),
                Err(WriteError::Failed(error)) => return Err(error),
                Ok(unchanged) => (Ok(unchanged), false),
                Err(WriteError::Refused(error)) => (Err(error), false),
                Err(WriteError::Stale(error)) => (Err(error), true),
            };
            // Writers that retry in step would keep each other out.
            if raced && tries > 1 {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(0..=tries.min(10) * 2))).await;
            }
            (found, confirmed, tries) = (self.fetch(kind, key).await?, true, tries + 1);
            if found.as_ref().map(|(revision, _)| *revision) == seen {
                return outcome;
            }
        }
    }

    pub async fn create(&self, kind: &Kind, release: &Release, dry_run: bool) -> Result<Written, WriteError> {
        let key = key_of(kind, release);
        // If the object exists, that is what the host will say.
        if self.cached(kind, key).is_none() {
            self.check_storage(kind, release)?;
            self.helm_releases.check_free(kind, release).await?;
        }
        let created = self.releases.create(release, dry_run).await;
        Ok(self.stored(kind, Effect::Created, &created.map_err(|error| write_error(error, kind, key.name))?))
    }

    /// Makes `release`, which stores `old`, store `new`. An object that is being deleted goes with its last finalizer.
    pub async fn update(
        &self,
        kind: &Kind,
        mut release: Release,
        old: &Application,
        new: Application,
        dry_run: bool,
    ) -> Result<Written, WriteError> {
        let name = old.metadata.name.as_deref().unwrap_or_default();
        let failed = |error| write_error(error, kind, name);
        let Step { needs_account, suspend, is_unseen, delete_release } =
            kind.deletion_step(&release, &old.metadata, &new.metadata)?;
        if let Some(account) = needs_account
            && self.would_be_left_running(&release.metadata.namespace, &account).await.map_err(failed)?
        {
            return Err(kind.missing_account(name, &account).into());
        }
        match suspend {
            Some(true) => release.spec.set("suspend", &true.into()),
            Some(false) => kind.layout.resume(&mut release),
            None => {}
        }
        let is_unseen = is_unseen && !dry_run && self.helm_releases.exists(&release);
        let is_unseen = is_unseen && !self.is_terminating(&release.metadata.namespace).await.map_err(failed)?;
        if delete_release {
            if suspend.is_some() && !dry_run {
                // A delete that the host refuses must leave the release as it was.
                self.releases.delete(&release, true).await.map_err(failed)?;
                release = self.releases.replace(release, false).await.map_err(failed)?;
            }
            if is_unseen {
                self.wait_for_change(kind, &release).await;
                return Err(WriteError::Stale(kind.unseen(name)));
            }
            match self.releases.delete(&release, dry_run).await.map_err(failed)? {
                None => return Ok(Written::new(Effect::Removed, new)),
                Some(_) if dry_run => return Ok(Written::new(Effect::Updated, new)),
                Some(held) if old.metadata.finalizers.is_none() => {
                    return Ok(self.stored(kind, Effect::Updated, &held));
                }
                // Flux's finalizer keeps the object visible, and it must no longer show the finalizers that are gone.
                Some(held) => release = held,
            }
        }
        let warning = kind.update(&mut release, old, &new)?;
        if new.metadata.deletion_timestamp.is_none() {
            self.check_storage(kind, &release)?;
        }
        match self.releases.replace(release, dry_run).await {
            // Flux has let go already.
            Err(error) if delete_release && is_not_found(&error) => Ok(Written::new(Effect::Removed, new)),
            outcome => Ok(Written { warning, ..self.stored(kind, Effect::Updated, &outcome.map_err(failed)?) }),
        }
    }

    /// Gives Flux a little time to report on a release.
    async fn wait_for_change(&self, kind: &Kind, release: &Release) {
        let deadline = tokio::time::Instant::now() + AWAIT_FLUX;
        while self.cached(kind, key_of(kind, release)).is_some_and(|entry| entry.revision <= release.revision())
            && tokio::time::Instant::now() < deadline
        {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Swaps in a release that a controller has changed. None if the release has changed or gone since it was read.
    pub async fn replace(&self, release: Release) -> Result<Option<Release>, HostError> {
        match self.releases.replace(release, false).await {
            Err(error) if is_conflict(&error) || is_not_found(&error) => Ok(None),
            replaced => replaced.map(Some),
        }
    }

    /// Whether the host says that a namespace has this service account.
    pub async fn has_account(&self, namespace: &str, account: &str) -> Result<bool, HostError> {
        let accounts = kube::Api::<ServiceAccount>::namespaced(self.releases.client.clone(), namespace);
        Ok(within_timeout(accounts.get_metadata_opt(account)).await?.is_some())
    }

    /// A terminating namespace takes the workloads with it, and has often lost its accounts already.
    async fn would_be_left_running(&self, namespace: &str, account: &str) -> Result<bool, HostError> {
        Ok(!self.has_account(namespace, account).await? && !self.is_terminating(namespace).await?)
    }

    /// Whether the host says that a namespace is being deleted.
    pub async fn is_terminating(&self, namespace: &str) -> Result<bool, HostError> {
        let namespaces = kube::Api::<Namespace>::all(self.releases.client.clone());
        Ok(within_timeout(namespaces.get_metadata(namespace)).await?.metadata.deletion_timestamp.is_some())
    }

    /// Every replica holds something of every release, and whoever lists a kind gets them all.
    fn check_storage(&self, kind: &Kind, release: &Release) -> Result<(), ApiError> {
        let (key, limit) = (key_of(kind, release), self.max_namespace_storage);
        let used = self.cache.storage(key.namespace);
        // No release is larger than a request, so as a rule there is no need to measure this one.
        if used + 2 * crate::limits::MAX_BODY <= limit {
            return Ok(());
        }
        let before = self.cached(kind, key).map_or(0, |entry| entry.size);
        let growth = entry::size(release, &release.to_json(), &kind.layout).saturating_sub(before);
        // A namespace that is full can still pause and repair what it has.
        if used + growth <= limit || (before > 0 && growth < 1024 && used < limit + limit / 8) || growth == 0 {
            return Ok(());
        }
        let why = format!(
            "the applications of this namespace would take more than {} MiB, which is the server's limit \
             (--max-namespace-storage); delete some or make them smaller",
            limit >> 20
        );
        Err(ApiError::forbidden(&kind.resource, key.name, why))
    }

    fn stored(&self, kind: &Kind, effect: Effect, release: &Release) -> Written {
        self.cache.expect(release.revision());
        Written::new(effect, kind.read(release))
    }
}

fn key_of<'a>(kind: &Kind, release: &'a Release) -> ObjectKey<'a> {
    ObjectKey {
        namespace: &release.metadata.namespace,
        name: kind.object_name(&release.metadata.name).unwrap_or_default(),
    }
}

fn write_error(error: HostError, kind: &Kind, name: &str) -> WriteError {
    let stale = is_conflict(&error) || is_not_found(&error);
    match translate(error, kind, name) {
        error if stale || error.reason() == "AlreadyExists" => WriteError::Stale(error),
        error => WriteError::Failed(error),
    }
}
