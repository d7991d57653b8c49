//! Cutting a list into pages, and the host's list into the parts that prove them. A first page waits only for its own
//! proof, as a rule. Later parts grow, and each is proved while the client reads the one before.

use std::sync::Arc;

use apps_machinery::ApiError;

use super::Call;
use super::recent::Question;
use super::selection::Selection;
use super::snapshot::{Freshness, Snapshot};
use super::token::Token;
use crate::cache::Entry;
use crate::filters::Ticket;
use crate::host::Part;

/// Up to this many objects beyond a part are proved with it, which costs less than another request to the host.
const FEW: usize = 32;
/// A client that asks for larger pages reads them all, as a rule.
const SMALL_PAGE: usize = 100;

#[derive(Clone)]
pub struct Pages {
    pub call: Call,
    pub selection: Selection,
    /// The length of a page.
    pub limit: usize,
}

pub struct Page {
    pub entries: Vec<Arc<Entry>>,
    /// Absent on the last page.
    pub next: Option<Token>,
    pub snapshot: Snapshot,
}

impl Pages {
    /// The page after the token's place.
    pub async fn page(&self, freshness: Freshness, token: &Token) -> Result<Page, ApiError> {
        let (call, selection, is_first) = (&self.call, &self.selection, token.after.is_empty());
        let mut part = if is_first { self.first_part() } else { token.part.clone() };
        let mut snapshot = call.snapshot(selection, freshness, &part).await?;
        // The host selects more than we do where a selector cannot be put in its terms, and a client can change its limit.
        if snapshot.next.is_some() && snapshot.after(&token.after).len() < self.limit {
            part.limit = None;
            snapshot = call.snapshot(selection, freshness, &part).await?;
        }

        let following = self.following(&part, &snapshot);
        if let Some(following) = following.clone().filter(|_| !is_first || self.limit > SMALL_PAGE)
            && let Some(ticket) = call.server.limits.ahead(call.context.username())
        {
            tokio::spawn(self.clone().prove_ahead(snapshot.revision, following, ticket));
        }
        let rest = snapshot.after(&token.after);
        let (entries, later) = rest.split_at(self.limit.min(rest.len()));
        // One at an exact revision is kept already.
        if !later.is_empty() && !matches!(freshness, Freshness::Exact(_)) {
            part.limit = part.limit.filter(|_| snapshot.next.is_some());
            call.server.recent.keep(Question::new(selection, &part), &snapshot).await;
        }
        let next = entries.last().zip(if later.is_empty() { following } else { Some(part) });
        let next =
            next.map(|(last, part)| Token { revision: Some(snapshot.revision), after: last.key.to_string(), part });
        Ok(Page { entries: entries.to_vec(), next, snapshot })
    }

    /// How many objects follow a key. Unless the snapshot runs to the end, that is the cache's word, whatever their labels.
    pub fn remaining(&self, snapshot: &Snapshot, after: &str) -> usize {
        match snapshot.next {
            Some(_) => self.count_cached(snapshot.revision, after, usize::MAX),
            None => snapshot.after(after).len(),
        }
    }

    fn first_part(&self) -> Part {
        // Without a snapshot the host would read the later parts from etcd, and one proof of them all costs it less.
        let is_worth_it = self.limit <= SMALL_PAGE || (self.limit < usize::MAX && self.call.host_has_snapshot());
        let enough = self.limit.saturating_add(FEW + 1);
        let is_long = || self.count_cached(u64::MAX, "", enough) == enough;
        Part { from: None, limit: (is_worth_it && is_long()).then_some(self.limit) }
    }

    /// The part after `part`, of whole pages. They double, since for each request the host goes over all that is left.
    fn following(&self, part: &Part, snapshot: &Snapshot) -> Option<Part> {
        let (from, last) = (snapshot.next.clone()?, snapshot.entries.last()?);
        let grown = if part.from.is_some() { snapshot.entries.len() * 2 } else { 0 };
        let wanted = (grown / self.limit).max(1) * self.limit;
        // At a limit that it reaches, the host says that more may follow if any release does, of whatever kind.
        let left = self.count_cached(snapshot.revision, &last.key, wanted + FEW + 1);
        Some(Part { from: Some(from), limit: Some(if left > wanted + FEW { wanted } else { left + FEW }) })
    }

    fn count_cached(&self, revision: u64, after: &str, most: usize) -> usize {
        let (objects, _) = self.call.server.cache.near(&self.call.kind.resource.kind, revision);
        self.selection.candidates(&objects, after).take(most).count()
    }

    async fn prove_ahead(self, revision: u64, part: Part, _held: Ticket) {
        let _the_request_meets_any_failure_anew =
            self.call.snapshot(&self.selection, Freshness::Exact(revision), &part).await;
    }
}
