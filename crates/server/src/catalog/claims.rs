//! Who gets a name that two definitions claim. Every replica decides alike, from the definitions alone.

use std::sync::Arc;

use apps_api::Kind;
use apps_api::definition::{Claims, Problem};

use super::compiled::{Compiled, Marks};

/// A definition, and what became of its claims.
#[derive(Clone)]
pub struct CatalogEntry {
    pub definition: Arc<Compiled>,
    /// Absent when the kind or the plural cannot be had.
    pub kind: Option<Arc<Kind>>,
    /// The singular and short names that it got.
    pub aliases: Vec<String>,
    /// Why it is not served as written.
    pub problem: Option<Problem>,
}

/// The older definition wins. Only a served definition gets the finalizer, which so keeps a kind that may have objects
/// from being displaced. Timestamps are in seconds, so the revision at which a definition was first seen breaks ties.
pub fn settle(definitions: impl Iterator<Item = Arc<Compiled>>, marks: &Marks) -> Vec<CatalogEntry> {
    let mut definitions: Vec<_> = definitions.collect();
    definitions.sort_by_cached_key(|definition| {
        let meta = &definition.metadata;
        let revision = definition.annotation(&marks.first_revision).or(meta.resource_version.as_deref());
        let revision = revision.and_then(|text| text.parse::<u64>().ok());
        (!definition.has_finalizer(&marks.finalizer), meta.creation_timestamp.clone(), revision, meta.name.clone())
    });

    let mut claims = Claims::default();
    let entry = |definition: Arc<Compiled>| {
        let claimed = definition.kind.clone().and_then(|kind| {
            claims.take_kind(definition.name(), &kind.resource.kind, &kind.resource.plural).map(|()| kind)
        });
        let kind = match claimed {
            Ok(kind) => kind,
            Err(problem) => {
                return CatalogEntry { definition, kind: None, aliases: Vec::new(), problem: Some(problem) };
            }
        };
        // Singular and short names can be edited, so losing one must not take a kind away from its objects.
        let wanted = std::iter::once(&kind.aliases.singular).chain(&kind.aliases.short_names).cloned().collect();
        let (aliases, conflict) = claims.take_aliases(definition.name(), &kind.resource.plural, wanted);
        CatalogEntry { problem: kind.problem().cloned().or(conflict), kind: Some(kind), aliases, definition }
    };
    definitions.into_iter().map(entry).collect()
}
