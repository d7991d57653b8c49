//! list, and its pages.

use std::sync::Arc;

use apps_machinery::ApiError;
use apps_machinery::options::{ListOptions, VersionMatch};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;

use super::Call;
use super::present::Presenter;
use super::recent::Question;
use super::selection::Selection;
use super::snapshot::{Freshness, Snapshot};
use super::token::Token;
use crate::cache::Entry;
use crate::host::Part;
use crate::reply::Outcome;

/// Up to this many objects beyond a page are proved with it, which costs less than another request to the host.
const FEW: usize = 32;
/// A client that asks for larger pages reads them all, as a rule.
const SMALL_PAGE: usize = 100;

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
        (Some(token), ..) => token.freshness(),
        (None, None, _) => Freshness::Consistent,
        (None, Some(revision), Some(VersionMatch::Exact)) => Freshness::Exact(revision),
        // From before there was a resourceVersionMatch.
        (None, Some(revision), None) if revision > 0 && options.limit.is_some() => Freshness::Exact(revision),
        (None, Some(revision), _) => Freshness::NotOlderThan(revision),
    };
    // As in kube-apiserver, whose reflectors send both and expect everything.
    let limit = options.limit.filter(|_| continued || options.resource_version != Some(0)).unwrap_or(usize::MAX);
    let (selection, token) = (Selection::new(call, options), token.unwrap_or_default());
    let snapshot = match covering(call, &selection, freshness, &token, limit).await {
        Err(error) if continued && error.code() == 410 => return Err(token.expired()),
        snapshot => snapshot?,
    };

    let (revision, rest) = (snapshot.revision, snapshot.after(&token.after));
    let (page, later) = rest.split_at(limit.min(rest.len()));
    let mut metadata = ListMeta { resource_version: Some(revision.to_string()), ..ListMeta::default() };
    let Some(last) = page.last().filter(|_| !later.is_empty() || snapshot.next.is_some()) else {
        return Ok((metadata, page.to_vec()));
    };
    let host = snapshot.next.clone().filter(|_| later.is_empty()).or(token.host);
    let next = Token { revision: Some(revision), after: last.key.to_string(), host };
    metadata.continue_ = Some(next.encode());
    if options.labels.is_empty() && options.fields.is_empty() {
        metadata.remaining_item_count =
            Some(remaining(call, &selection, &snapshot, &last.key) as i64).filter(|count| *count > 0);
    }
    if snapshot.next.is_some() && (continued || limit > SMALL_PAGE) {
        tokio::spawn(prove_ahead(call.clone(), selection, next, limit));
    }
    Ok((metadata, page.to_vec()))
}

/// How many objects follow a key. Past the end of the snapshot, that is the cache's word.
fn remaining(call: &Call, selection: &Selection, snapshot: &Snapshot, after: &str) -> usize {
    if snapshot.next.is_none() {
        return snapshot.after(after).len();
    }
    let (objects, _) = call.server.cache.near(&call.kind.resource.kind, snapshot.revision);
    selection.candidates(&objects, after).count()
}

/// Has the host prove the next page while the client reads this one.
async fn prove_ahead(call: Call, selection: Selection, next: Token, limit: usize) {
    let _met_anew_by_the_request_for_it = covering(&call, &selection, next.freshness(), &next, limit).await;
}

/// A snapshot that has the `limit` objects after the token's place, or all that there are.
async fn covering(
    call: &Call,
    selection: &Selection,
    freshness: Freshness,
    token: &Token,
    limit: usize,
) -> Result<Snapshot, ApiError> {
    let rest = Part { from: token.host.clone(), limit: None };
    let by_itself = match (&token.host, token.after.as_str()) {
        // Without a snapshot the host would read the later pages from etcd, and one proof of them all costs it less.
        (None, "") => limit <= SMALL_PAGE || call.host_has_snapshot(),
        // The host goes on only from a token of its own.
        (host, _) => host.is_some(),
    };
    if by_itself && limit < usize::MAX {
        let (_, objects) = call.server.cache.latest(&call.kind.resource.kind);
        if selection.candidates(&objects, &token.after).nth(limit.saturating_add(FEW)).is_some() {
            let snapshot = call.snapshot(selection, freshness, &Part { limit: Some(limit), ..rest.clone() }).await?;
            // The host selects more than we do where a selector cannot be put in its terms.
            if snapshot.next.is_none() || snapshot.after(&token.after).len() >= limit {
                return Ok(snapshot);
            }
        }
    }
    let snapshot = call.snapshot(selection, freshness, &rest).await?;
    if snapshot.after(&token.after).len() > limit {
        call.server.recent.keep(Question::new(selection, &rest), &snapshot).await;
    }
    Ok(snapshot)
}
