//! Delegated authentication and authorization. Any doubt means refusal.

mod admission;
mod authenticator;
mod authorizer;
mod trust;

use apps_machinery::ApiError;
pub use authenticator::{Authenticator, follow_trust};
pub use authorizer::Authorizer;
use kube::api::PostParams;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;
pub use trust::Peer;

/// How long the host's verdict on a token or a request is used, as in other extension servers.
const VERDICT_TTL: std::time::Duration = std::time::Duration::from_secs(10);
const MAX_VERDICTS: u64 = 8192;
const MAX_REVIEWS_AT_ONCE: usize = 64;

/// Asks the host for reviews of one kind, and remembers the verdicts.
struct Reviewer<Review, Verdict> {
    api: kube::Api<Review>,
    /// Keyed by a hash, so that no token is kept and no key is large.
    verdicts: moka::future::Cache<[u8; 32], Verdict>,
    slots: Semaphore,
}

impl<Review, Verdict> Reviewer<Review, Verdict>
where
    Review: kube::Resource<DynamicType = ()> + Clone + Serialize + DeserializeOwned + std::fmt::Debug,
    Verdict: Clone + Send + Sync + 'static,
{
    fn new(client: kube::Client) -> Self {
        let verdicts = moka::future::Cache::builder().max_capacity(MAX_VERDICTS).time_to_live(VERDICT_TTL).build();
        Self { api: kube::Api::all(client), verdicts, slots: Semaphore::new(MAX_REVIEWS_AT_ONCE) }
    }

    async fn review(&self, review: &Review, verdict: impl FnOnce(Review) -> Verdict) -> Result<Verdict, ApiError> {
        let ask = async {
            let _slot = self.slots.acquire().await;
            apps_client::within_timeout(self.api.create(&PostParams::default(), review)).await.map(verdict)
        };
        let key = Sha256::digest(serde_json::json!(review).to_string()).into();
        self.verdicts.try_get_with(key, Box::pin(ask)).await.map_err(|error| {
            tracing::warn!(%error, kind = %Review::kind(&()), "a review failed");
            ApiError::unavailable(format!("the host cluster did not answer a {}", Review::kind(&())))
        })
    }
}
