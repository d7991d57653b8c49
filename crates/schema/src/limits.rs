//! Every budget in one place. `docs/schemas.md` states them.

/// Bytes of schema text, and of `chartValues`.
pub(crate) const TEXT_BYTES: usize = 4 << 20;
/// Levels of JSON nesting in schema text. A nested property takes two.
pub(crate) const TEXT_DEPTH: usize = 512;
/// Levels of nesting in a `default`, `const` or `enum` value, and in what defaulting builds.
pub(crate) const LITERAL_DEPTH: usize = 64;
/// Subschemas in one schema.
pub(crate) const NODES: usize = 50_000;
/// Size of the subschemas that are compiled again for another dynamic scope.
pub(crate) const RECOMPILED_BYTES: usize = TEXT_BYTES;
/// Subschemas that apply to one value through `$ref` and the combinators, counting repeats.
pub(crate) const EXPANSION: usize = 10_000;
/// Length of a chain of `$ref`s and combinators on one value.
pub(crate) const CHAIN: usize = 64;
/// Work to find out which subschemas apply where.
pub(crate) const STRUCTURE_STEPS: usize = 1_000_000;
/// Summed size of a schema's distinct patterns, in characters and class ranges with repeats written out.
pub(crate) const PATTERN_WEIGHT: usize = 400_000;
/// CEL rules, counting one that references repeat at each distinct place.
pub(crate) const RULES: usize = 1000;
/// Bytes of CEL in those.
pub(crate) const RULE_BYTES: usize = 256 << 10;
/// Keys of a map list.
pub(crate) const LIST_KEYS: usize = 16;
/// Warnings about one definition.
pub(crate) const WARNINGS: usize = 50;

/// Bytes that defaulting may add to one object. More than any object that Kubernetes stores.
pub(crate) const DEFAULT_BYTES: usize = 3 << 20;
/// Work to validate one object: about one step for each subschema applied to a value.
pub(crate) const VALIDATION_STEPS: usize = 5_000_000;
/// Subschemas being applied at once, which bounds the stack: about 5 KiB each in a debug build.
pub(crate) const VALIDATION_DEPTH: usize = 256;
/// Causes reported for one object, and unknown fields likewise.
pub(crate) const CAUSES: usize = 200;

/// Levels that are published, merged key by key, or typed for CEL.
pub(crate) const PUBLISHED_DEPTH: usize = 32;
/// Properties in the merge shape, and in the types for CEL. A recursive schema repeats its own at every level.
pub(crate) const UNFOLDED: usize = 100_000;
/// Nodes published for one kind.
pub(crate) const PUBLISHED_NODES: usize = 20_000;
/// Bytes of names, descriptions and values published for one kind.
pub(crate) const PUBLISHED_BYTES: usize = 2 << 20;

/// Steps left for some piece of work.
#[derive(Debug)]
pub(crate) struct Steps(Option<usize>);

impl Steps {
    pub(crate) fn new(steps: usize) -> Self {
        Self(Some(steps))
    }

    /// Takes `steps`, and says whether they were there. Once it has said no it always does.
    pub(crate) fn spend(&mut self, steps: usize) -> bool {
        self.0 = self.0.and_then(|left| left.checked_sub(steps));
        self.0.is_some()
    }

    pub(crate) fn exhausted(&self) -> bool {
        self.0.is_none()
    }
}
