//! Listing objects.

use apps_api::Kind;
use apps_client::HostError;
use apps_machinery::ApiError;
use apps_machinery::options::{ListOptions, VersionMatch};

use super::Store;
use super::paging::{Page, Token, page};
use super::selection::Selection;
use super::snapshot::{Freshness, Snapshot};
use crate::host::Scope;
use crate::limits::Flow;

impl Store {
    /// The page of the selected objects that the options ask for.
    pub async fn list(&self, selection: &Selection, options: &ListOptions, flow: &Flow) -> Result<Page, ApiError> {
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
        let checked_before = token.as_ref().and_then(|token| {
            let objects = self.cache.at(&selection.kind.resource.kind, token.same_as?)?;
            Some(Snapshot { revision: token.revision?, same_as: token.same_as, objects })
        });
        let snapshot = match checked_before {
            Some(snapshot) => snapshot,
            None => self.snapshot(selection, freshness, flow).await.map_err(|error| match &token {
                Some(token) if error.code() == 410 => token.expired(),
                _ => error,
            })?,
        };
        Ok(page(selection, &snapshot, &token.unwrap_or_default(), limit.unwrap_or(usize::MAX)))
    }

    /// How many objects of a kind the host has now.
    pub async fn count(&self, kind: &Kind) -> Result<usize, HostError> {
        let scope = Scope { kind: kind.resource.kind.clone(), ..Scope::default() };
        let releases = self.releases.versions(&scope, None).await?.items;
        Ok(releases.iter().filter(|release| kind.object_name(&release.name).is_some()).count())
    }
}
