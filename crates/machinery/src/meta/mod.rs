//! An object's `metadata`: its form and its rules.

mod coerce;
mod validate;

use std::collections::HashSet;

pub use coerce::{MAX_ENTRIES, coerce};
use serde_json::Value;
pub use validate::{
    MAX_ANNOTATION_BYTES, MAX_MANAGER_BYTES, finalizer_warnings, validate, validate_manager, validate_update,
};

/// The finalizer that makes the garbage collector release an object's dependents.
pub const ORPHAN_FINALIZER: &str = "orphan";
/// The finalizer that makes the garbage collector delete an object's dependents first.
pub const FOREGROUND_FINALIZER: &str = "foregroundDeletion";

/// Kubernetes' alphabet for generated names. It has no vowels, so that no words come out.
const SUFFIX_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH: usize = 5;

/// A name for `generateName`: `base`, cut so that the whole fits `max_len`, and five random characters.
pub fn generate_name(base: &str, max_len: usize) -> String {
    let base = &base[..base.floor_char_boundary(max_len.saturating_sub(SUFFIX_LENGTH))];
    let suffix = (0..SUFFIX_LENGTH).map(|_| char::from(SUFFIX_ALPHABET[fastrand::usize(..SUFFIX_ALPHABET.len())]));
    base.chars().chain(suffix).collect()
}

/// Removes exact repeats from the metadata's ownerReferences, and returns the warning for the client if there were any.
pub fn dedup_owner_references(metadata: &mut Value, after_admission: bool) -> Option<String> {
    let (mut seen, mut repeated) = (HashSet::new(), Vec::new());
    metadata.get_mut("ownerReferences")?.as_array_mut()?.retain(|owner| {
        let first = seen.insert(owner.to_string());
        if !first {
            repeated.push(owner["uid"].as_str().unwrap_or_default().to_owned());
        }
        first
    });
    let when = if after_admission { " after mutating admission happens" } else { "" };
    (!repeated.is_empty()).then(|| {
        format!(
            ".metadata.ownerReferences contains duplicate entries{when}; API server dedups owner references in 1.20+, \
             and may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: {}",
            repeated.join(", ")
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_names_fit_the_limit() {
        assert_eq!(generate_name("db-", 53).len(), 8);
        assert_eq!(generate_name(&"a".repeat(60), 53).len(), 53);
        assert!(generate_name("aéé", 9).starts_with("aé"));
        assert_eq!(generate_name("abc", 2).len(), SUFFIX_LENGTH);
    }
}
