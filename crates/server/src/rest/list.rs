//! list.

use std::sync::Arc;

use apps_machinery::ApiError;
use apps_machinery::options::{ListOptions, VersionMatch};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;

use super::Call;
use super::pages::{Page, Pages};
use super::present::Presenter;
use super::selection::Selection;
use super::snapshot::Freshness;
use super::token::Token;
use crate::cache::Entry;
use crate::reply::Outcome;

pub async fn list(call: &Call) -> Outcome {
    let (presenter, options) = (Presenter::for_list(call)?, ListOptions::parse(call.context.query())?);
    let (metadata, entries) = page(call, &options).await?;
    Ok(presenter.list(metadata, entries))
}

/// The objects that the options ask for.
pub async fn page(call: &Call, options: &ListOptions) -> Result<(ListMeta, Vec<Arc<Entry>>), ApiError> {
    let token = options.continue_token.as_deref().map(Token::decode).transpose()?;
    let continued = token.is_some();
    let freshness = match (&token, options.resource_version, options.version_match) {
        (Some(token), ..) => token.revision.map_or(Freshness::Consistent, Freshness::Exact),
        (None, None, _) => Freshness::Consistent,
        (None, Some(revision), Some(VersionMatch::Exact)) => Freshness::Exact(revision),
        // From before there was a resourceVersionMatch.
        (None, Some(revision), None) if revision > 0 && options.limit.is_some() => Freshness::Exact(revision),
        (None, Some(revision), _) => Freshness::NotOlderThan(revision),
    };
    // As in kube-apiserver, whose reflectors send both and expect everything.
    let limit = options.limit.filter(|_| continued || options.resource_version != Some(0)).unwrap_or(usize::MAX);
    let (pages, token) =
        (Pages { call: call.clone(), selection: Selection::new(call, options), limit }, token.unwrap_or_default());
    let Page { entries, next, snapshot } = match pages.page(freshness, &token).await {
        Err(error) if continued && error.code() == 410 => return Err(token.expired()),
        page => page?,
    };

    let counted = next.as_ref().filter(|_| options.labels.is_empty() && options.fields.is_empty());
    let metadata = ListMeta {
        resource_version: Some(snapshot.revision.to_string()),
        continue_: next.as_ref().map(Token::encode),
        remaining_item_count: counted
            .map(|next| pages.remaining(&snapshot, &next.after) as i64)
            .filter(|count| *count > 0),
        ..ListMeta::default()
    };
    Ok((metadata, entries))
}
