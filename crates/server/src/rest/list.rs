//! list, and its pages.

use std::sync::Arc;
use std::time::Duration;

use apps_machinery::ApiError;
use apps_machinery::options::{ListOptions, VersionMatch};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::{Deserialize, Serialize};

use super::Call;
use super::present::Presenter;
use super::snapshot::{Freshness, Selection, Snapshot};
use crate::cache::Entry;
use crate::reply::{Outcome, to_json};

/// The snapshots of lists whose later pages may still be asked for. They only save work: any replica can answer any
/// token, from its history or from the host's.
pub struct Continuations(moka::future::Cache<(u64, String), Snapshot>);

impl Default for Continuations {
    fn default() -> Self {
        // A snapshot keeps its versions alive after the cache has let go of them. As a rule it has not, so the largest
        // still counts as a quarter of the room.
        let kibibytes = |(_, what): &(u64, String), snapshot: &Snapshot| {
            let bytes = what.len() + snapshot.entries.iter().map(|entry| entry.weight()).sum::<usize>();
            (1 + bytes / 1024).min(32 << 10) as u32
        };
        let cache = moka::future::Cache::builder().eviction_policy(moka::policy::EvictionPolicy::lru());
        Self(cache.weigher(kibibytes).max_capacity(128 << 10).time_to_idle(Duration::from_secs(20)).build())
    }
}

/// Where a list goes on.
#[derive(Serialize, Deserialize)]
struct Token {
    /// Absent when the client has agreed to go on at a newer revision.
    #[serde(rename = "rv")]
    revision: Option<u64>,
    /// The key of the last object sent.
    after: String,
}

impl Token {
    fn decode(text: &str) -> Result<Self, ApiError> {
        let invalid = |why: &dyn std::fmt::Display| {
            ApiError::bad_request(format!("invalid continue token: continue key is not valid: {why}"))
        };
        let json = BASE64_URL_SAFE_NO_PAD.decode(text).map_err(|error| invalid(&error))?;
        serde_json::from_slice(&json).map_err(|error| invalid(&error))
    }

    fn encode(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(to_json(self))
    }

    fn expired(&self) -> ApiError {
        let mut status = ApiError::expired(
            "The provided continue parameter is too old to display a consistent list result. You can start a new list \
             without the continue parameter, or use the continue token in this response to retrieve the remainder of \
             the results. Continuing with the provided token results in an inconsistent list - objects that were \
             created, modified, or deleted between the time the first chunk was returned and now may show up in the list.",
        )
        .into_status();
        status.metadata.continue_ = Some(Self { revision: None, after: self.after.clone() }.encode());
        status.into()
    }
}

pub async fn list(call: &Call) -> Outcome {
    let (presenter, options) = (Presenter::for_list(call)?, ListOptions::parse(call.context.query())?);
    let (metadata, entries) = page(call, &options).await?;
    Ok(presenter.list(metadata, entries))
}

/// The objects that the options ask for.
pub async fn page(call: &Call, options: &ListOptions) -> Result<(ListMeta, Vec<Arc<Entry>>), ApiError> {
    let token = options.continue_token.as_deref().map(Token::decode).transpose()?;
    let freshness = match (&token, options.resource_version, options.version_match) {
        (Some(token), ..) => token.revision.map_or(Freshness::Consistent, Freshness::Exact),
        (None, None, _) => Freshness::Consistent,
        (None, Some(revision), Some(VersionMatch::Exact)) => Freshness::Exact(revision),
        // From before there was a resourceVersionMatch.
        (None, Some(revision), None) if revision > 0 && options.limit.is_some() => Freshness::Exact(revision),
        (None, Some(revision), _) => Freshness::NotOlderThan(revision),
    };
    // As in kube-apiserver, whose reflectors send both and expect everything.
    let limit = options.limit.filter(|_| token.is_some() || options.resource_version != Some(0));

    let continuations = &call.server.continuations.0;
    let what = || format!("{}/{:?}/{}/{:?}", call.kind.id, call.target.namespace, options.labels, options.fields);
    let kept = match freshness {
        Freshness::Exact(revision) if token.is_some() => continuations.get(&(revision, what())).await,
        _ => None,
    };
    let is_kept = kept.is_some();
    let snapshot = match kept {
        Some(snapshot) => snapshot,
        None => call.snapshot(&Selection::new(call, options), freshness).await.map_err(|error| match &token {
            Some(token) if error.code() == 410 => token.expired(),
            _ => error,
        })?,
    };

    let start = token.as_ref().map_or(0, |token| snapshot.entries.partition_point(|entry| *entry.key <= *token.after));
    let rest = &snapshot.entries[start..];
    let (page, later) = rest.split_at(limit.unwrap_or(usize::MAX).min(rest.len()));
    let mut metadata = ListMeta { resource_version: Some(snapshot.revision.to_string()), ..ListMeta::default() };
    if let Some(last) = page.last().filter(|_| !later.is_empty()) {
        metadata.continue_ = Some(Token { revision: Some(snapshot.revision), after: last.key.to_string() }.encode());
        metadata.remaining_item_count =
            (options.labels.is_empty() && options.fields.is_empty()).then_some(later.len() as i64);
        if !is_kept {
            continuations.insert((snapshot.revision, what()), snapshot.clone()).await;
        }
    } else if token.is_some() {
        continuations.invalidate(&(snapshot.revision, what())).await;
    }
    Ok((metadata, page.to_vec()))
}
