//! The cost limit.

use std::sync::Arc;

use crate::error::{EvalError, Result};
use crate::pattern::Pattern;

/// Costs are kept in tenths of Kubernetes' unit, which is what it charges for a byte of a string.
const UNIT: u64 = 10;

/// What a group of expressions may still cost, in Kubernetes' units: about one for each step, and one for ten bytes.
///
/// Work is charged before it is done, so the limit bounds time and memory alike.
#[derive(Clone, Debug)]
pub struct Budget {
    left: u64,
    left_for_expression: u64,
    /// The last pattern that was not a constant. A loop tends to use the same one for every item.
    pub(crate) pattern: Option<Arc<Pattern>>,
}

impl Budget {
    /// The limit for one expression.
    pub const PER_EXPRESSION: u64 = 1_000_000;
    /// Kubernetes' limit for all rules on one object, and for one binding of a policy. The default.
    pub const PER_OBJECT: u64 = 10_000_000;
    /// Kubernetes' limit for one list of match conditions.
    pub const MATCH_CONDITIONS: u64 = 2_500_000;

    /// A budget of `cost` units.
    pub fn new(cost: u64) -> Self {
        Self { left: cost.saturating_mul(UNIT), left_for_expression: Self::PER_EXPRESSION * UNIT, pattern: None }
    }

    /// The units that are left.
    pub fn remaining(&self) -> u64 {
        self.left / UNIT
    }

    /// Runs `work` with an expression's allowance of its own.
    pub(crate) fn expression<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.left_for_expression, Self::PER_EXPRESSION * UNIT);
        let result = work(self);
        self.left_for_expression = outer;
        result
    }

    /// Charges for steps, or for items that are stored.
    pub(crate) fn spend(&mut self, units: usize) -> Result<()> {
        self.scan(units.saturating_mul(UNIT as usize))
    }

    /// Charges for bytes that are read or written.
    pub(crate) fn scan(&mut self, bytes: usize) -> Result<()> {
        let cost = bytes as u64;
        self.left_for_expression = self.left_for_expression.checked_sub(cost).ok_or(EvalError::CostLimit)?;
        let left = self.left.checked_sub(cost);
        self.left = left.unwrap_or(0);
        left.map(drop).ok_or(EvalError::OutOfBudget)
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(Self::PER_OBJECT)
    }
}
