//! The list and the one watch that feed the cache.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use apps_api::Release;
use apps_client::Event;
use futures::StreamExt;

use super::{Objects, Store, barrier};
use crate::host::Scope;

impl Store {
    /// Keeps the cache current.
    pub async fn follow(self: Arc<Self>) {
        loop {
            tokio::select! {
                Err(error) = self.feed() => {
                    // To go on past an event would leave the cache wrong for good.
                    tracing::warn!(%error, "cannot read a HelmRelease");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                () = self.relist.notified() => tracing::warn!("the host is at an earlier revision than it was"),
            }
        }
    }

    async fn feed(&self) -> anyhow::Result<()> {
        let (cache, mut listed) = (&self.cache, HashMap::<String, Objects>::new());
        let mut events = apps_client::inform(self.releases.client.clone(), self.releases.collection(&Scope::default()));
        while let Some(event) = events.next().await {
            match event {
                Event::ListBegins => listed.clear(),
                Event::ListItem(json) => {
                    let release = Release::parse(&json)?;
                    if let Some(kind) = self.kind_of(&release) {
                        let known =
                            cache.get(kind, &super::entry::key(&release.metadata.namespace, &release.metadata.name));
                        let known = known.filter(|entry| entry.revision == release.revision());
                        let entry = known.unwrap_or_else(|| cache.admit(&release));
                        listed.entry(kind.to_owned()).or_default().insert(entry.key.clone(), entry);
                    }
                }
                Event::ListDone(revision) => {
                    tracing::info!(
                        revision,
                        releases = listed.values().map(Objects::len).sum::<usize>(),
                        "listed the releases"
                    );
                    cache.reset(std::mem::take(&mut listed), revision.parse()?);
                }
                Event::Applied(json) => {
                    let release = Release::parse(&json)?;
                    cache.record(&release, self.kind_of(&release));
                }
                Event::Deleted(json) => cache.record(&Release::parse(&json)?, None),
                Event::Bookmark(revision) => cache.bookmark(revision.parse()?),
                Event::Failed(error) if error.code() == Some(404) => {
                    tracing::warn!("the host does not serve HelmReleases; is Flux's helm-controller installed?");
                }
                Event::Failed(_) => {}
            }
        }
        anyhow::bail!("the informer ended")
    }

    fn kind_of<'a>(&self, release: &'a Release) -> Option<&'a str> {
        self.releases.layout.kind_of(release).filter(|kind| *kind != barrier::KIND)
    }
}
