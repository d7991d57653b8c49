//! A set of field paths, kept as a tree.

use serde_json::{Map, Value};

use super::step::{Malformed, Step};

/// The paths at and below one place. A path can be a member without its parent. No child is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct FieldSet {
    /// Whether the place itself is in the set.
    pub member: bool,
    /// Sorted by step. A map would take ten times the memory for the few children that most places have.
    children: Vec<(Step, FieldSet)>,
}

impl FieldSet {
    /// The place itself and nothing below it.
    pub fn leaf() -> Self {
        Self { member: true, children: Vec::new() }
    }

    /// One path of field names.
    pub fn of(path: &[impl AsRef<str>]) -> Self {
        path.iter().rfold(Self::leaf(), |below, name| Self::from_iter([(Step::field(name.as_ref()), below)]))
    }

    pub fn is_empty(&self) -> bool {
        !self.member && !self.has_children()
    }

    pub fn has_children(&self) -> bool {
        !self.children.is_empty()
    }

    pub fn len(&self) -> usize {
        usize::from(self.member) + self.children.iter().map(|(_, below)| below.len()).sum::<usize>()
    }

    pub fn child(&self, step: &Step) -> Option<&Self> {
        self.children.binary_search_by(|(other, _)| other.cmp(step)).ok().map(|index| &self.children[index].1)
    }

    pub fn children_mut(&mut self) -> impl Iterator<Item = (&Step, &mut Self)> {
        self.children.iter_mut().map(|(step, below)| (&*step, below))
    }

    /// Removes a field and everything below it.
    pub fn remove_field(&mut self, name: &str) {
        self.children.retain(|(step, _)| !matches!(step, Step::Field(field) if field == name));
    }

    pub fn add(&mut self, other: Self) {
        self.member |= other.member;
        self.extend(other.children);
    }

    /// Removes exactly the members of `other`, and not what lies below them.
    pub fn subtract(&mut self, other: &Self) {
        self.member &= !other.member;
        if other.has_children() {
            self.children.retain_mut(|(step, below)| {
                if let Some(other) = other.child(step) {
                    below.subtract(other);
                }
                !below.is_empty()
            });
        }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let shared =
            self.children.iter().filter_map(|(step, below)| Some((step, below.intersection(other.child(step)?))));
        Self { member: self.member && other.member, ..shared.map(|(step, below)| (step.clone(), below)).collect() }
    }

    /// The first `limit` paths below this place, those nearer to it first.
    pub fn paths(&self, limit: usize) -> Vec<String> {
        let members = self.children.iter().filter(|(_, below)| below.member).map(|(step, _)| step.to_string());
        let deeper = self
            .children
            .iter()
            .flat_map(|(step, below)| below.paths(limit).into_iter().map(move |rest| format!("{step}{rest}")));
        members.chain(deeper).take(limit).collect()
    }

    /// Reads `fieldsV1`.
    pub fn decode(fields: &Value) -> Result<Self, Malformed> {
        Ok(Self { member: false, ..Self::decode_below(fields)? })
    }

    fn decode_below(fields: &Value) -> Result<Self, Malformed> {
        let mut children = Vec::new();
        if !fields.is_null() {
            for (key, below) in fields.as_object().ok_or(Malformed)?.iter().filter(|(key, _)| *key != ".") {
                if let Some(step) = Step::decode(key)? {
                    children.push((step, Self::decode_below(below)?));
                }
            }
        }
        let mut set = Self::from_iter(children);
        set.member = fields.get(".").is_some() || !set.has_children();
        Ok(set)
    }

    /// Writes `fieldsV1`.
    pub fn encode(&self) -> Value {
        let itself = (self.member && self.has_children()).then(|| (".".to_owned(), Map::new().into()));
        self.children.iter().map(|(step, below)| (step.encode(), below.encode())).chain(itself).collect()
    }
}

impl Extend<(Step, FieldSet)> for FieldSet {
    fn extend<I: IntoIterator<Item = (Step, FieldSet)>>(&mut self, children: I) {
        self.children.extend(children.into_iter().filter(|(_, below)| !below.is_empty()));
        self.children.sort_by(|(left, _), (right, _)| left.cmp(right));
        self.children.dedup_by(|(step, below), (kept_step, kept)| {
            let repeated = step == kept_step;
            if repeated {
                kept.add(std::mem::take(below));
            }
            repeated
        });
        self.children.shrink_to_fit();
    }
}

impl FromIterator<(Step, FieldSet)> for FieldSet {
    fn from_iter<I: IntoIterator<Item = (Step, FieldSet)>>(children: I) -> Self {
        let mut set = Self::default();
        set.extend(children);
        set
    }
}
