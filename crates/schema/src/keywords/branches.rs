//! `allOf`, `anyOf`, `oneOf`, `not` and conditions.
//!
//! An unchanged value is excused only by a subschema that the old value was held to as well. Otherwise switching
//! from one branch to another would carry along values that the new branch refuses.

use std::cmp::Reverse;

use super::{At, Checker, Evaluated, Fault, Outcome};
use crate::json::Types;
use crate::node::{Branches, NodeId};

impl Checker<'_> {
    pub(super) fn branches(&mut self, branches: &Branches, at: At, evaluated: &mut Evaluated) {
        // A CRD excuses nothing inside a combinator unless the whole value is unchanged.
        let combined = At { old: at.old.filter(|_| !self.kubernetes()), ..at };
        self.choice(&branches.any_of, false, combined, evaluated);
        self.choice(&branches.one_of, true, combined, evaluated);
        self.all_of(&branches.all_of, at, evaluated);
        if let Some(id) = branches.not
            && self.verdict(id, at, &mut Evaluated::default()) == Some(true)
            && !self.held_before(id, combined)
        {
            self.report(at, Fault::Not);
        }
        if let Some(condition) = branches.condition
            && let Some(held) = self.verdict(condition, at, evaluated)
            && let Some(id) = if held { branches.then } else { branches.otherwise }
        {
            let old = at.old.filter(|_| self.held_before(condition, at) == held);
            self.apply(id, At { old, ..at }, evaluated);
        }
        self.steps.spend(branches.dependent.len());
        for (key, id) in &branches.dependent {
            if at.value.get(key).is_some() {
                self.apply(*id, At { old: at.old.filter(|old| old.get(key).is_some()), ..at }, evaluated);
            }
        }
    }

    /// Applies a subschema without reporting. What it evaluated counts only if it holds.
    fn try_branch(&mut self, id: NodeId, at: At, evaluated: &mut Evaluated) -> bool {
        let mut own = evaluated.fresh();
        let outcome = self.aside(true, |checker| checker.apply(id, at, &mut own));
        if outcome.faults == 0 {
            evaluated.positions.extend(own.positions);
        }
        outcome.faults == 0
    }

    /// Whether the subschema holds with nothing excused. `None` if that rests on a remote schema.
    fn verdict(&mut self, id: NodeId, at: At, evaluated: &mut Evaluated) -> Option<bool> {
        let guesses = self.guesses;
        let held = self.try_branch(id, At { old: None, ..at }, evaluated);
        (!held || guesses == self.guesses).then_some(held)
    }

    fn held_before(&mut self, id: NodeId, at: At) -> bool {
        at.old.is_some_and(|old| self.try_branch(id, At { value: old, old: None, ..at }, &mut Evaluated::default()))
    }

    fn all_of(&mut self, ids: &[NodeId], at: At, evaluated: &mut Evaluated) {
        let mut failed = 0;
        for id in ids {
            let (faults, branch) = (self.outcome.faults, &self.schema.nodes[*id]);
            // A branch with a type or a reference is no CRD's: it is how other schemas compose an object.
            let composes = !self.kubernetes() || branch.types.is_some() || !branch.also.is_empty();
            self.apply(*id, At { old: at.old.filter(|_| composes), ..at }, evaluated);
            failed += usize::from(self.outcome.faults > faults);
        }
        if failed > 0 && self.kubernetes() {
            self.report(at, Fault::AllOf { none: failed == ids.len() });
        }
    }

    fn choice(&mut self, ids: &[NodeId], only_one: bool, at: At, evaluated: &mut Evaluated) {
        let (mut certain, mut possible) = (0, 0);
        for id in ids {
            let verdict = self.verdict(*id, at, evaluated);
            certain += usize::from(verdict == Some(true));
            possible += usize::from(verdict != Some(false));
            if self.done() || (possible > 0 && !only_one && !evaluated.tracked) {
                return;
            }
        }
        if ids.is_empty() || (possible > 0 && (certain <= 1 || !only_one)) {
            return;
        }
        let matched_before = ids.iter().filter(|id| self.held_before(**id, at)).count();
        if certain > 1 {
            if matched_before <= 1 {
                self.report(at, Fault::OneOf(certain));
            }
        } else if self.outcome.quiet && at.old.is_none() {
            self.report(at, Fault::AnyOf);
        } else {
            self.closest(ids, only_one, At { old: at.old.filter(|_| matched_before == 0), ..at }, evaluated);
        }
    }

    /// Reports the branch that the tenant most likely meant, unless ratcheting excuses all its faults.
    fn closest(&mut self, ids: &[NodeId], only_one: bool, at: At, evaluated: &mut Evaluated) {
        let given = Types::of(at.value.value);
        let mut best: Option<(_, NodeId, Outcome, Evaluated)> = None;
        for id in ids {
            let (strict, mut own) = (At { old: None, ..at }, evaluated.fresh());
            let outcome = self.aside(false, |checker| checker.apply(*id, strict, &mut own));
            let rank = if self.kubernetes() {
                (true, Reverse(0), Reverse(0), outcome.progress)
            } else {
                let fits = self.schema.nodes[*id].admits.contains(given);
                (fits, Reverse(outcome.mismatches.min(1)), Reverse(outcome.faults), outcome.progress)
            };
            if best.as_ref().is_none_or(|(best, ..)| rank > *best) {
                best = Some((rank, *id, outcome, own));
            }
            if self.done() {
                return;
            }
        }
        let Some(((fits, ..), id, strict, own)) = best else { return };
        let admitted = ids.iter().fold(Types::NONE, |all, id| all | self.schema.nodes[*id].admits);
        if !fits && admitted != Types::NONE {
            return self.report(at, Fault::Type(admitted));
        }
        evaluated.positions.extend(own.positions);
        // Applying the branch again in every case would double the work at each level of nested choices.
        let outcome = match at.old {
            Some(_) => self.aside(self.outcome.quiet, |checker| checker.apply(id, at, evaluated)),
            None => strict,
        };
        if outcome.faults > 0 && self.kubernetes() {
            self.report(at, if only_one { Fault::OneOf(0) } else { Fault::AnyOf });
        }
        self.adopt(outcome);
    }

    fn adopt(&mut self, other: Outcome) {
        self.outcome.faults += other.faults;
        self.outcome.mismatches += other.mismatches;
        self.outcome.progress += other.progress;
        self.outcome.errors.extend(other.errors);
    }
}
