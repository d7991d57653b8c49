//! What one version of a chart adds to another and drops from it, and what was probably renamed.

use apps_schema::Segment;
use serde_json::Value;

use super::outline::{Outline, ValuePath};

/// No one sign of a rename is enough, but for the same words or the same description.
const LIKELY: u8 = 3;
/// Past so many pairs of a dropped and an added path, renames are not looked for.
const MAX_PAIRS: usize = 2_000_000;

pub struct Changes<'a> {
    old: &'a Outline<'a>,
    new: &'a Outline<'a>,
    /// The highest paths only.
    pub added: Vec<ValuePath>,
    pub dropped: Vec<ValuePath>,
    /// Every new path.
    candidates: Vec<Traits<'a>>,
}

impl<'a> Changes<'a> {
    pub fn between(old: &'a Outline<'a>, new: &'a Outline<'a>) -> Self {
        let (added, dropped) = (new.beyond(old), old.beyond(new));
        let all = added.iter().filter_map(|path| Some(new.at(&path.0)?.all(path.clone()))).flatten();
        let mut candidates = Vec::from_iter(all.map(|(path, outline)| Traits::new(path, outline)));
        if candidates.len() * dropped.len() > MAX_PAIRS {
            candidates.clear();
        }
        Self { old, new, added, dropped, candidates }
    }

    /// Whether the old version knew more of this path than the new one does.
    pub fn drops(&self, path: &ValuePath) -> bool {
        let mut ends = (1..=path.0.len()).filter(|end| path.0[end - 1] != Segment::Each);
        ends.any(|end| self.old.at(&path.0[..end]).is_some() && self.new.at(&path.0[..end]).is_none())
    }

    /// Where a dropped path has probably gone: with one above it, or by itself.
    pub fn successor(&self, path: &ValuePath) -> Option<ValuePath> {
        (1..=path.0.len()).find_map(|end| {
            let (head, rest) = path.0.split_at(end);
            let old = self.old.at(head).filter(|_| self.new.at(head).is_none())?;
            let moved = self.most_like(&Traits::new(ValuePath(head.into()), old))?.join(rest);
            (old.at(rest).is_none() || self.new.at(&moved.0).is_some()).then_some(moved)
        })
    }

    /// None on a tie.
    fn most_like(&self, old: &Traits) -> Option<&ValuePath> {
        let scored = self.candidates.iter().map(|new| (old.likeness(new), &new.path));
        let mut likely = Vec::from_iter(scored.filter(|(score, _)| *score >= LIKELY));
        likely.sort_by_key(|(score, _)| *score);
        let (best, path) = likely.pop()?;
        likely.last().is_none_or(|(next, _)| *next < best).then_some(path)
    }
}

/// What a value can be recognized by under another name.
struct Traits<'a> {
    path: ValuePath,
    /// The letters of the whole path and of its last key, in lower case.
    words: String,
    name: String,
    outline: &'a Outline<'a>,
}

impl<'a> Traits<'a> {
    fn new(path: ValuePath, outline: &'a Outline<'a>) -> Self {
        let letters = |segment: &Segment| match segment {
            Segment::Key(key) => key.to_lowercase().replace(['-', '_'], ""),
            Segment::Each => "*".into(),
        };
        let (words, name) = (path.0.iter().map(letters).collect(), path.0.last().map(letters).unwrap_or_default());
        Self { path, words, name, outline }
    }

    fn likeness(&self, other: &Self) -> u8 {
        let (ours, theirs) = (self.outline, other.outline);
        let defaults = ours.default.zip(theirs.default).filter(|(a, b)| !a.is_null() && !b.is_null());
        if defaults.is_some_and(|(a, b)| a.is_object() != b.is_object() || a.is_boolean() != b.is_boolean()) {
            return 0;
        }
        let is_telling = |value: &Value| match value {
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(entries) => !entries.is_empty(),
            other => other.as_f64().is_some_and(|number| number != 0.0),
        };
        let are_siblings = self.path.0.split_last().map(|it| it.1) == other.path.0.split_last().map(|it| it.1);
        let within = |a: &str, b: &str| a.len() > 3 && b.contains(a);
        let (name, other_name) = (&self.name, &other.name);
        let is_similar =
            || within(name, other_name) || within(other_name, name) || strsim::jaro_winkler(name, other_name) > 0.88;
        let signs = [
            (3, self.words == other.words),
            (3, ours.description.is_some_and(|it| it.len() > 10) && ours.description == theirs.description),
            (2, defaults.is_some_and(|(a, b)| is_telling(a) && a == b)),
            (2, ours.children.len() > 1 && ours.children.keys().eq(theirs.children.keys())),
            (2, are_siblings && is_similar()),
            (1, are_siblings || name == other_name),
        ];
        signs.iter().filter(|(_, holds)| *holds).map(|(weight, _)| weight).sum()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rename_is_named_only_where_there_are_signs_of_one() {
        for (old, new, path, expected) in [
            (json!({"replicas": 1}), json!({"replicaCount": 2, "zone": "a"}), ".replicas", Some(".replicaCount")),
            (json!({"imageTag": ""}), json!({"image": {"tag": ""}}), ".imageTag", Some(".image.tag")),
            (json!({"size": "8Gi"}), json!({"disk": {"size": "8Gi"}}), ".size", Some(".disk.size")),
            (json!({"db": {"a": 1, "b": 2}}), json!({"sql": {"a": 3, "b": 4}}), ".db.a", Some(".sql.a")),
            (json!({"a": {"enabled": true}}), json!({"a": {}, "b": {"enabled": true}}), ".a.enabled", None),
            (json!({"debug": false}), json!({"metrics": false}), ".debug", None),
            (json!({"port": 80}), json!({"httpPort": 80, "grpcPort": 80}), ".port", None),
        ] {
            let [old, new] = [&old, &new].map(|values| Outline::new(&Value::Null, values).unwrap());
            let (changes, path) = (Changes::between(&old, &new), ValuePath(Segment::parse(path).unwrap()));
            assert!(changes.drops(&path), "{path}");
            assert_eq!(changes.successor(&path).map(|it| it.to_string()).as_deref(), expected, "{path}");
        }
    }
}
