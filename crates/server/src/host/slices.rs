//! A long list of versions, in slices at once. The host takes 35 µs to turn a release into metadata, and uses one core
//! for a request.

use std::sync::atomic::Ordering;

use futures::{StreamExt, TryStreamExt, stream};

use super::lists::End;
use super::metadata::Versions;
use super::{Host, HostError, Part, Scope, within_timeout};

/// A shorter slice would gain less than its two requests cost.
const SHORTEST: usize = 500;
const AT_ONCE: usize = 4;
/// From this minor version of Kubernetes on, `ListFromCacheSnapshot` is on by default.
const FIRST_WITH_SNAPSHOTS: u32 = 34;

impl Host {
    /// Whether the host's version continues a list from its cache. An older one reads etcd, which takes four times as long.
    pub fn keeps_snapshots(&self) -> bool {
        self.keeps_snapshots.load(Ordering::Relaxed)
    }

    /// Only speed depends on the answer, so a failure leaves the last.
    pub async fn learn_version(&self) {
        let Ok(info) = within_timeout(self.client.apiserver_version()).await else { return };
        // Some distributions write "34+".
        let minor = info.emulation_minor.unwrap_or(info.minor).trim_end_matches('+').parse().unwrap_or(0);
        self.keeps_snapshots.store(minor >= FIRST_WITH_SNAPSHOTS, Ordering::Relaxed);
    }

    /// As [`Self::versions`], but sooner if about `expected` releases come and the host has a snapshot.
    pub async fn versions_in_slices(
        &self,
        scope: &Scope,
        at: Option<u64>,
        part: &Part,
        expected: usize,
    ) -> Result<Versions, HostError> {
        let count = (expected / SHORTEST).min(AT_ONCE);
        if count > 1 {
            match self.slices(scope, at, part, count, expected / count).await.map(join) {
                Ok(Some(versions)) => return Ok(versions),
                // The revision was the first slice's choice, and one request can do without it.
                Err(error) if at.is_some() || !matches!(error.code(), Some(410 | 504)) => return Err(error),
                Ok(None) | Err(_) => {}
            }
        }
        self.versions(scope, at, part).await
    }

    /// A Table without objects costs an eighth as much, and gives the revision and the token at which the next slice starts.
    async fn slices(
        &self,
        scope: &Scope,
        at: Option<u64>,
        part: &Part,
        count: usize,
        length: usize,
    ) -> Result<Vec<(Part, Versions)>, HostError> {
        let cut = |state: Option<(Option<u64>, Part, usize)>| async move {
            let Some((at, rest, count)) = state else { return Ok(None) };
            if count == 1 {
                return Ok(Some(((at, rest), None)));
            }
            let slice = Part { from: rest.from.clone(), limit: Some(length) };
            let End { revision, next } =
                self.table_end(&scope.namespace, "", self.list_query(scope, at, &slice)).await?;
            let (at, limit) = (Some(revision), rest.limit.map(|limit| limit - length));
            Ok::<_, HostError>(Some(match next {
                Some(_) => ((at, slice), Some((at, Part { from: next, limit }, count - 1))),
                None => ((at, rest), None),
            }))
        };
        let fetch = |(at, slice): (Option<u64>, Part)| async move {
            self.versions(scope, at, &slice).await.map(|versions| (slice, versions))
        };
        let slices = stream::try_unfold(Some((at, part.clone(), count)), cut).boxed();
        slices.map_ok(fetch).try_buffered(count).boxed().try_collect().await
    }
}

/// Nothing unless each slice starts where the last one ended: the API lets a host send fewer items than the limit.
fn join(slices: Vec<(Part, Versions)>) -> Option<Versions> {
    let mut slices = slices.into_iter();
    let (_, first) = slices.next()?;
    slices.try_fold(first, |mut all, (slice, Versions { items, end })| {
        (all.end.next == slice.from && all.end.revision == end.revision).then(|| {
            all.items.extend(items);
            Versions { items: all.items, end }
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::metadata::Version;

    fn slice(from: Option<&str>, name: &str, revision: u64, next: Option<&str>) -> (Part, Versions) {
        let (items, next) = (vec![Version { name: name.into(), ..Version::default() }], next.map(str::to_owned));
        (Part { from: from.map(str::to_owned), limit: None }, Versions { items, end: End { revision, next } })
    }

    #[test]
    fn slices_join_only_without_a_gap_and_at_one_revision() {
        let after_a = |second| join(vec![slice(None, "a", 7, Some("after a")), second]);
        let all = after_a(slice(Some("after a"), "b", 7, Some("after b"))).unwrap();
        assert_eq!(Vec::from_iter(all.items.iter().map(|item| &item.name)), ["a", "b"]);
        assert_eq!(all.end.next.as_deref(), Some("after b"));
        assert!(after_a(slice(Some("after b"), "c", 7, None)).is_none());
        assert!(after_a(slice(Some("after a"), "b", 8, None)).is_none());
    }
}
