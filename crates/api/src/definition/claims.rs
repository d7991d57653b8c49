//! The names that definitions have taken. The first to ask for one gets it.

use std::collections::HashMap;

use super::{ApplicationDefinition, Problem, Reason};

/// Every name in use, and the definition that has it.
#[derive(Debug, Default)]
pub struct Claims {
    kinds: Holders,
    plurals: Holders,
    /// Plurals, singulars and short names, which kubectl looks up together.
    resources: Holders,
}

impl Claims {
    /// Takes the names without which there is no kind to serve: both, or neither.
    pub fn take_kind(&mut self, holder: &str, kind: &str, plural: &str) -> Result<(), Problem> {
        let kinds = [kind.to_owned(), format!("{kind}List")];
        kinds.iter().try_for_each(|name| self.kinds.check(name))?;
        self.plurals.check(plural)?;
        kinds.iter().for_each(|name| self.kinds.take(name, holder));
        self.plurals.take(plural, holder);
        Ok(())
    }

    /// Takes and returns those of the singular and short names that are free, with the first conflict.
    pub fn take_aliases(
        &mut self,
        holder: &str,
        plural: &str,
        mut wanted: Vec<String>,
    ) -> (Vec<String>, Option<Problem>) {
        let conflict =
            wanted.iter().map(String::as_str).chain([plural]).find_map(|name| self.resources.check(name).err());
        wanted.retain(|name| self.resources.check(name).is_ok());
        wanted.iter().map(String::as_str).chain([plural]).for_each(|name| self.resources.take(name, holder));
        (wanted, conflict)
    }

    /// Takes all of a definition's names, and returns the first conflict.
    pub fn take(&mut self, definition: &ApplicationDefinition) -> Option<Problem> {
        let (holder, names) = (definition.metadata.name.as_deref().unwrap_or_default(), &definition.spec.application);
        let aliases = [&[names.singular()], &names.short_names[..]].concat();
        let conflict = self.take_kind(holder, &names.kind, &names.plural).err();
        conflict.or_else(|| self.take_aliases(holder, &names.plural, aliases).1)
    }
}

#[derive(Debug, Default)]
struct Holders(HashMap<String, String>);

impl Holders {
    fn check(&self, name: &str) -> Result<(), Problem> {
        self.0.get(name).map_or(Ok(()), |holder| {
            let message = format!("{name:?} is already in use by the ApplicationDefinition {holder:?}");
            Err(Reason::NameConflict.because(message))
        })
    }

    fn take(&mut self, name: &str, holder: &str) {
        self.0.entry(name.to_owned()).or_insert_with(|| holder.to_owned());
    }
}
