//! "Did you mean".

use crate::path::printable;

const LONGEST_NAME: usize = 64;

/// `; did you mean "replicas"?`, if one of `known` is a slip of the hand away from `typed`.
pub(crate) fn suggestion<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    let allowed = match typed.len() {
        0..3 => 0,
        3..8 => 1,
        8..LONGEST_NAME => 2,
        _ => return None,
    };
    let lower = typed.to_lowercase();
    let near = known.filter(|name| *name != typed && name.len().abs_diff(typed.len()) <= allowed);
    let (distance, name) = near.map(|name| (strsim::osa_distance(&lower, &name.to_lowercase()), name)).min()?;
    (distance <= allowed).then(|| format!("; did you mean \"{}\"?", printable(name)))
}
