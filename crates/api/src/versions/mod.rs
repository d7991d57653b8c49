//! The versions of a definition. The operator edits one definition, and for each chart version in use the server keeps
//! its schema, values and outputs as they last were. An object is read, judged and mapped by the version that it runs.

mod id;
mod moving;
mod pins;
mod stored;

use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use apps_machinery::Subresource;
pub use id::VersionId;
pub(crate) use id::parse;
pub use moving::Stays;
use parking_lot::RwLock;
pub use pins::Offer;
pub use stored::StoredVersion;

use crate::definition::{ApplicationDefinition, Chart, Reason};
use crate::flags::Settings;
use crate::kind::Kind;
use crate::release::Release;

/// What a kind knows of its versions.
pub struct Versions {
    /// Its own.
    pub id: VersionId,
    /// The others. They come and go apart from the definition, and that is no reason to end the kind's watches.
    kept: RwLock<Vec<Arc<Kept>>>,
    changes: AtomicU64,
    /// Stands in for any that is no longer kept.
    lost: OnceLock<Arc<Kind>>,
    shared: Box<(ApplicationDefinition, Settings)>,
}

struct Kept {
    id: VersionId,
    stored: StoredVersion,
    /// Compiled when an object needs it.
    kind: OnceLock<Option<Arc<Kind>>>,
}

/// A kind at one of its versions.
pub struct AtVersion<'a> {
    newest: &'a Kind,
    /// None for the newest.
    pub older: Option<Arc<Kind>>,
}

impl Deref for AtVersion<'_> {
    type Target = Kind;

    fn deref(&self) -> &Kind {
        self.older.as_deref().unwrap_or(self.newest)
    }
}

impl Versions {
    pub(crate) fn new(definition: &ApplicationDefinition, settings: &Settings) -> Self {
        let release = &definition.spec.release;
        Self {
            id: VersionId::new(release.chart.as_ref(), release.chart_ref.as_ref()),
            kept: RwLock::default(),
            changes: AtomicU64::new(0),
            lost: OnceLock::new(),
            shared: Box::new((stored::shared_part(definition), settings.clone())),
        }
    }

    /// Takes the versions that are stored for the definition now.
    pub fn keep<'a>(&self, stored: impl IntoIterator<Item = &'a StoredVersion>) {
        let mut kept = self.kept.write();
        let reuse = |stored: &StoredVersion| {
            let known = kept.iter().find(|known| known.stored == *stored).cloned();
            known.unwrap_or_else(|| Arc::new(Kept { id: stored.id(), stored: stored.clone(), kind: OnceLock::new() }))
        };
        let now = Vec::from_iter(stored.into_iter().map(reuse).filter(|version| version.id != self.id));
        if !now.iter().map(Arc::as_ptr).eq(kept.iter().map(Arc::as_ptr)) {
            *kept = now;
            self.changes.fetch_add(1, Ordering::Release);
        }
    }

    /// Rises whenever they change, after which an object may read differently.
    pub fn changes(&self) -> u64 {
        self.changes.load(Ordering::Acquire)
    }

    /// The other versions that are kept.
    pub fn older(&self) -> Vec<VersionId> {
        self.kept.read().iter().map(|kept| kept.id.clone()).collect()
    }

    /// The charts of those.
    pub fn older_charts(&self) -> Vec<Chart> {
        let newest = self.shared.0.spec.release.chart.as_ref();
        self.kept.read().iter().filter_map(|kept| kept.stored.chart_beside(newest)).collect()
    }
}

impl Kind {
    /// The kind at the version that a release runs.
    pub fn running(&self, release: &Release) -> AtVersion<'_> {
        let id = self.layout.version(release);
        // Without a version's schema and mapping, a write could give its chart another's values. Only where there is
        // nothing but a source of the operator's is the newest schema the best that we know.
        let has_mapping = self.values.are_computed() || self.layout.has_computed_values(release);
        self.at(&id).unwrap_or_else(|| AtVersion {
            newest: self,
            older: (has_mapping || id.number().is_some()).then(|| self.lost()),
        })
    }

    /// The kind at a version, if that is kept.
    pub fn at(&self, id: &VersionId) -> Option<AtVersion<'_>> {
        if [id, &self.versions.id].contains(&&VersionId::default()) || *id == self.versions.id {
            return Some(AtVersion { newest: self, older: None });
        }
        let kept = self.versions.kept.read().iter().find(|kept| kept.id == *id).cloned()?;
        let compile = || {
            let (newest, settings) = &*self.versions.shared;
            let mut kind = Self::compile(&kept.stored.restore(newest)?, settings).ok()?;
            if let (Ok(own), Ok(newest)) = (&mut kind.release, &self.release) {
                own.target = newest.target.clone();
            }
            Some(Arc::new(kind))
        };
        Some(AtVersion { newest: self, older: Some(kept.kind.get_or_init(compile).clone()?) })
    }

    /// The subresource of this name, if the newest version or a kept one has it.
    pub fn subresource(&self, name: &str) -> Option<Subresource> {
        let find = |kind: &Kind| kind.subresources().find(|known| known.describe().name == name);
        find(self).or_else(|| self.versions.older().iter().find_map(|id| find(&*self.at(id)?)))
    }

    fn lost(&self) -> Arc<Kind> {
        let stand_in = || {
            let (mut definition, settings) = self.versions.shared.as_ref().clone();
            (definition.spec.release.chart, definition.spec.release.chart_ref) = (None, None);
            let why = "the server no longer has the schema of the chart version that this application runs; it can be \
                       changed again once it has moved to the newest, by the rollout or by a pin";
            Arc::new(
                Self::broken(&definition, &settings, Reason::InvalidSchema.because(why))
                    .expect("its names were usable"),
            )
        };
        self.versions.lost.get_or_init(stand_in).clone()
    }
}
