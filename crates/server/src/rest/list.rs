//! list, and its pages.

use std::sync::Arc;

use apps_machinery::ApiError;
use apps_machinery::options::{ListOptions, VersionMatch};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::{Deserialize, Serialize};

use super::Call;
use super::present::Presenter;
use super::selection::Selection;
use super::snapshot::Freshness;
use crate::cache::Entry;
use crate::reply::{Outcome, to_json};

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

    let selection = Selection::new(call, options);
    let first = match (freshness, &token, limit) {
        // One more than the page, to know that there is a next.
        (Freshness::Consistent, None, Some(limit)) => call.first(&selection, limit.saturating_add(1)).await?,
        _ => None,
    };
    // With the number of objects that it leaves out.
    let (snapshot, beyond) = match first {
        Some(first) => first,
        None => match (call.snapshot(&selection, freshness, limit).await, &token) {
            (Err(error), Some(token)) if error.code() == 410 => return Err(token.expired()),
            (snapshot, _) => (snapshot?, 0),
        },
    };

    let start = token.as_ref().map_or(0, |token| snapshot.entries.partition_point(|entry| *entry.key <= *token.after));
    let rest = &snapshot.entries[start..];
    let (page, later) = rest.split_at(limit.unwrap_or(usize::MAX).min(rest.len()));
    let mut metadata = ListMeta { resource_version: Some(snapshot.revision.to_string()), ..ListMeta::default() };
    if let Some(last) = page.last().filter(|_| !later.is_empty()) {
        metadata.continue_ = Some(Token { revision: Some(snapshot.revision), after: last.key.to_string() }.encode());
        metadata.remaining_item_count =
            (options.labels.is_empty() && options.fields.is_empty()).then_some((later.len() + beyond) as i64);
    }
    Ok((metadata, page.to_vec()))
}
