//! Electing the leader, by a Lease in the server's namespace. The Lease is watched, so that a replica takes over as soon
//! as the leader gives it up.

use std::sync::Arc;
use std::time::Duration;

use apps_api::release::FIELD_MANAGER;
use apps_client::{HostError, Mirror, Source};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::PostParams;
use serde::Deserialize;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::Server;
use crate::host::Installation;

/// How long others wait for a leader that has gone silent.
const DURATION: Duration = Duration::from_secs(15);
/// A leader that has not renewed for this long stops, well before another may start.
const RENEW_DEADLINE: Duration = Duration::from_secs(11);
const RENEW_EVERY: Duration = Duration::from_secs(4);
const RETRY_AFTER: Duration = Duration::from_millis(500);
const WRITE_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Candidate {
    api: kube::Api<Lease>,
    installation: Arc<Installation>,
    name: String,
    identity: String,
    mirror: Mirror<Lease>,
    /// The Lease as we last wrote it, and when that write began.
    held: Option<(Lease, Instant)>,
}

/// How long to wait before taking a Lease that has not changed for `unchanged_for`. Clocks differ, so its times are not read.
fn wait_for(lease: Option<&LeaseSpec>, identity: &str, unchanged_for: Duration) -> Duration {
    match lease.and_then(|lease| lease.holder_identity.as_deref()) {
        Some(holder) if !holder.is_empty() && holder != identity => {
            let seconds = lease.and_then(|lease| lease.lease_duration_seconds?.try_into().ok());
            seconds.map_or(DURATION, Duration::from_secs).saturating_sub(unchanged_for)
        }
        _ => Duration::ZERO,
    }
}

impl Candidate {
    pub fn new(server: &Server, port: u16) -> Self {
        let (installation, name) = (server.installation.clone(), server.config.settings.group.clone());
        let source = Source {
            namespace: Some(installation.namespace.clone()),
            name: Some(name.clone()),
            ..Source::all("coordination.k8s.io/v1", "Lease")
        };
        // No two processes listen on one port of one pod, so a restarted container may go on at once as its old self.
        let pod =
            std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_else(|_| uuid::Uuid::new_v4().to_string());
        Self {
            api: kube::Api::namespaced(server.client.clone(), &installation.namespace),
            identity: format!("{}_{port}", pod.trim()),
            mirror: Mirror::start(&server.client, source, |object| Lease::deserialize(object).ok()),
            held: None,
            installation,
            name,
        }
    }

    /// Returns when this replica leads.
    pub async fn acquire(&mut self) {
        let (mut seen, mut seen_at) = (None, Instant::now());
        loop {
            self.mirror.state.mark_unchanged();
            let lease = self.mirror.get(&self.installation.namespace, &self.name).as_deref().cloned();
            if lease != seen {
                (seen, seen_at) = (lease.clone(), Instant::now());
            }
            let wait = match wait_for(lease.as_ref().and_then(|it| it.spec.as_ref()), &self.identity, seen_at.elapsed())
            {
                _ if !self.mirror.is_loaded() => DURATION,
                Duration::ZERO => match self.claim(lease.unwrap_or_default()).await {
                    Ok(()) => return,
                    Err(error) if error.code() == Some(409) => RETRY_AFTER,
                    Err(error) => {
                        tracing::warn!(error = error.detail(), "cannot take the Lease, so background work waits");
                        RENEW_EVERY / 2
                    }
                },
                wait => wait,
            };
            let _changed_or_due = timeout(wait, self.mirror.state.changed()).await;
        }
    }

    /// Renews the Lease, and returns when it is lost.
    pub async fn keep(&mut self) {
        while let Some((lease, renewed_at)) = self.held.clone() {
            tokio::time::sleep_until(renewed_at + RENEW_EVERY).await;
            if !matches!(timeout_at(renewed_at + RENEW_DEADLINE, self.renew(lease)).await, Ok(true)) {
                self.held = None;
            }
        }
    }

    /// Lets another replica lead at once.
    pub async fn release(&mut self) {
        // Read again, since a write of ours may have been under way.
        let release = async {
            let mut lease = self.api.get(&self.name).await?;
            if lease.spec.get_or_insert_default().holder_identity.take_if(|holder| *holder == self.identity).is_some() {
                self.api.replace(&self.name, &params(), &lease).await?;
            }
            Ok::<_, kube::Error>(())
        };
        if !matches!(timeout(WRITE_TIMEOUT, release).await, Ok(Ok(()))) && self.held.is_some() {
            tracing::warn!("cannot give up the Lease; another replica leads when it expires");
        }
    }

    /// False if another has taken it.
    async fn renew(&mut self, mut lease: Lease) -> bool {
        while let Err(error) = self.claim(lease.clone()).await {
            // A write whose answer was lost may have gone through.
            if matches!(error.code(), Some(404 | 409))
                && let Ok(Ok(current)) = timeout(WRITE_TIMEOUT, self.api.get_opt(&self.name)).await
            {
                lease = current.unwrap_or_default();
                if !wait_for(lease.spec.as_ref(), &self.identity, Duration::ZERO).is_zero() {
                    return false;
                }
            }
            sleep(RETRY_AFTER).await;
        }
        true
    }

    /// A compare-and-swap on `lease`, or a create.
    async fn claim(&mut self, mut lease: Lease) -> Result<(), HostError> {
        let (began, now) = (Instant::now(), Some(MicroTime(jiff::Timestamp::now())));
        let spec = lease.spec.get_or_insert_default();
        if spec.holder_identity.replace(self.identity.clone()).as_ref() != Some(&self.identity) {
            (spec.acquire_time, spec.lease_transitions) =
                (now.clone(), Some(spec.lease_transitions.map_or(0, |n| n + 1)));
        }
        (spec.renew_time, spec.lease_duration_seconds) = (now, Some(DURATION.as_secs() as i32));
        lease.metadata.name = Some(self.name.clone());
        let write = async {
            if lease.metadata.owner_references.is_none() {
                lease.metadata.owner_references = self.installation.owner().await.map(|owner| vec![owner]);
            }
            match lease.metadata.resource_version {
                Some(_) => self.api.replace(&self.name, &params(), &lease).await,
                None => self.api.create(&params(), &lease).await,
            }
        };
        self.held = Some((timeout(WRITE_TIMEOUT, write).await.map_err(|_| HostError::Timeout)??, began));
        Ok(())
    }
}

fn params() -> PostParams {
    PostParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PostParams::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_anothers_lease_is_waited_for_and_only_for_as_long_as_it_says() {
        let wait = |holder: Option<&str>, unchanged_for| {
            let holder_identity = holder.map(str::to_owned);
            let lease = LeaseSpec { holder_identity, lease_duration_seconds: Some(20), ..LeaseSpec::default() };
            wait_for(Some(&lease), "me", Duration::from_secs(unchanged_for)).as_secs()
        };
        assert_eq!([wait(None, 0), wait(Some(""), 0), wait(Some("me"), 0)], [0; 3]);
        assert_eq!([wait(Some("other"), 0), wait(Some("other"), 19), wait(Some("other"), 21)], [20, 1, 0]);
        assert!(wait_for(None, "me", Duration::ZERO).is_zero());
    }
}
