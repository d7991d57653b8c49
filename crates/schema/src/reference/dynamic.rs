//! Dynamic scopes, cut down to what a `$dynamicRef` can tell apart: the outermost resource with each anchor.
//!
//! Validation then needs no scope at run time, since a subschema is compiled once for each scope that reaches it.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::rc::Rc;

use crate::limits::{self, Steps};

/// An index into a resolver's resources.
pub(super) type ResourceId = usize;

type Bindings<'a> = BTreeMap<&'a str, ResourceId>;

/// One dynamic scope. The default is outside every resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct DynamicScope(usize);

/// Each anchor can double the number of scopes.
#[derive(Clone, Copy, Debug)]
pub struct TooManyScopes;

impl fmt::Display for TooManyScopes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("dynamic anchors combine in too many ways")
    }
}

pub(super) struct DynamicScopes<'a> {
    all: Vec<Rc<Bindings<'a>>>,
    by_bindings: HashMap<Rc<Bindings<'a>>, DynamicScope>,
    entered: HashMap<(DynamicScope, ResourceId), DynamicScope>,
    work: Steps,
}

impl<'a> DynamicScopes<'a> {
    pub(super) fn new() -> Self {
        let (all, work) = (vec![Rc::default()], Steps::new(limits::STRUCTURE_STEPS));
        Self { all, by_bindings: HashMap::new(), entered: HashMap::new(), work }
    }

    /// The scope inside a resource that has these dynamic anchors.
    pub(super) fn enter(
        &mut self,
        outer: DynamicScope,
        resource: ResourceId,
        anchors: &[&'a str],
    ) -> Result<DynamicScope, TooManyScopes> {
        if anchors.is_empty() {
            return Ok(outer);
        }
        if let Some(inner) = self.entered.get(&(outer, resource)) {
            return Ok(*inner);
        }
        let bound = &self.all[outer.0];
        if !self.work.spend(bound.keys().chain(anchors).map(|name| 1 + name.len()).sum()) {
            return Err(TooManyScopes);
        }
        let mut bindings = Bindings::clone(bound);
        anchors.iter().for_each(|name| _ = bindings.entry(name).or_insert(resource));
        let inner = *self.by_bindings.entry(Rc::new(bindings)).or_insert_with_key(|bindings| {
            self.all.push(bindings.clone());
            DynamicScope(self.all.len() - 1)
        });
        self.entered.insert((outer, resource), inner);
        Ok(inner)
    }

    pub(super) fn outermost(&self, scope: DynamicScope, anchor: &str) -> Option<ResourceId> {
        self.all[scope.0].get(anchor).copied()
    }
}
