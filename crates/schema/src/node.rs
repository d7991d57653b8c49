//! Subschemas as they were written: the graph that keywords are enforced from.

use std::sync::Arc;

use serde_json::{Number, Value};

use crate::format::Format;
use crate::json::Types;
use crate::pattern::Pattern;

/// An index into a schema's nodes.
pub(crate) type NodeId = usize;

/// One subschema, with the differences between drafts already resolved.
#[derive(Debug, Default)]
pub(crate) struct Node {
    /// The schema `false` has no types at all.
    pub(crate) types: Option<Types>,
    /// The types that a valid value can have, references and combinators considered.
    pub(crate) admits: Types,
    /// `nullable: true`.
    pub(crate) nullable: bool,
    /// Stands for a schema in another document, which is never fetched.
    pub(crate) remote: bool,
    /// `enum` and `const`. The value must be in each list.
    pub(crate) enums: Vec<Box<[Value]>>,
    /// What applies to the same value without a message of its own: the target of `$ref`, or hints.
    pub(crate) also: Vec<NodeId>,
    pub(crate) number: Option<Box<NumberKeywords>>,
    pub(crate) string: Option<Box<StringKeywords>>,
    pub(crate) array: Option<Box<ArrayKeywords>>,
    pub(crate) object: Option<Box<ObjectKeywords>>,
    pub(crate) branches: Option<Box<Branches>>,
}

/// Bounds on a length or a count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Count {
    pub(crate) min: Option<usize>,
    pub(crate) max: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct Bound {
    pub(crate) limit: Number,
    pub(crate) upper: bool,
    pub(crate) exclusive: bool,
}

#[derive(Debug)]
pub(crate) struct NumberKeywords {
    pub(crate) bounds: Vec<Bound>,
    pub(crate) multiple_of: Option<Number>,
}

#[derive(Debug)]
pub(crate) struct StringKeywords {
    pub(crate) length: Count,
    pub(crate) pattern: Option<Arc<Pattern>>,
    pub(crate) format: Option<&'static Format>,
}

#[derive(Debug, Default)]
pub(crate) struct ArrayKeywords {
    pub(crate) count: Count,
    pub(crate) unique: bool,
    /// The schemas of the first items, one each.
    pub(crate) prefix: Vec<NodeId>,
    /// The schema of the items after those.
    pub(crate) items: Option<NodeId>,
    pub(crate) contains: Option<Contains>,
    pub(crate) unevaluated: Option<NodeId>,
}

#[derive(Debug)]
pub(crate) struct Contains {
    pub(crate) node: NodeId,
    pub(crate) count: Count,
    /// Since 2020-12 a match counts for `unevaluatedItems`.
    pub(crate) evaluates: bool,
}

#[derive(Debug, Default)]
pub(crate) struct ObjectKeywords {
    pub(crate) count: Count,
    pub(crate) required: Vec<Box<str>>,
    /// Sorted by name.
    pub(crate) properties: Vec<(Arc<str>, NodeId)>,
    pub(crate) patterns: Vec<(Arc<Pattern>, NodeId)>,
    pub(crate) additional: Option<NodeId>,
    pub(crate) names: Option<NodeId>,
    /// Keys that are required when another is there.
    pub(crate) dependent_required: Vec<(Box<str>, Vec<Box<str>>)>,
    pub(crate) unevaluated: Option<NodeId>,
}

/// Subschemas that apply to the same value as their parent.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Branches {
    pub(crate) all_of: Vec<NodeId>,
    pub(crate) any_of: Vec<NodeId>,
    pub(crate) one_of: Vec<NodeId>,
    pub(crate) not: Option<NodeId>,
    pub(crate) condition: Option<NodeId>,
    pub(crate) then: Option<NodeId>,
    pub(crate) otherwise: Option<NodeId>,
    /// Schemas that apply when a key is there.
    pub(crate) dependent: Vec<(Box<str>, NodeId)>,
}

impl Node {
    /// Whether this is the schema `false`.
    pub(crate) fn is_never(&self) -> bool {
        self.types == Some(Types::NONE)
    }

    /// The subschemas that hold whenever this one does.
    pub(crate) fn conjuncts(&self) -> impl Iterator<Item = NodeId> {
        self.also.iter().chain(self.branches.iter().flat_map(|branches| &branches.all_of)).copied()
    }

    /// The subschemas that hold for some of its values.
    pub(crate) fn alternatives(&self) -> impl Iterator<Item = NodeId> {
        self.branches.iter().flat_map(|branches| {
            let listed = branches.any_of.iter().chain(&branches.one_of).copied();
            listed.chain(branches.then).chain(branches.otherwise).chain(branches.dependent.iter().map(|entry| entry.1))
        })
    }

    /// Every subschema that is applied to the same value.
    pub(crate) fn in_place(&self) -> impl Iterator<Item = NodeId> {
        let tests = self.branches.iter().flat_map(|branches| branches.not.into_iter().chain(branches.condition));
        self.conjuncts().chain(self.alternatives()).chain(tests)
    }
}

impl ObjectKeywords {
    pub(crate) fn property(&self, name: &str) -> Option<NodeId> {
        self.properties.binary_search_by(|(known, _)| (**known).cmp(name)).ok().map(|index| self.properties[index].1)
    }
}
