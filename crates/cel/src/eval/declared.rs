//! Calls to the functions that the caller declares.

use super::Evaluator;
use crate::call::{Call, Function};
use crate::error::{EvalError, Result};
use crate::node::Node;
use crate::types::Type;
use crate::value::{Opaque, Val};

/// An answer takes I/O, so this leaves an expression fifty of them.
const ANSWER_COST: usize = 20_000;

impl<'a> Evaluator<'a, '_> {
    pub(super) fn declared(&mut self, function: &'a Function, nodes: &'a [Node], optional: bool) -> Result<Val<'a>> {
        let mut args = Vec::with_capacity(nodes.len());
        for node in nodes {
            let arg = match self.eval(node)? {
                Val::Optional(None) if optional => return Ok(Val::Optional(None)),
                Val::Optional(Some(inner)) if optional => Val::clone(&inner),
                arg => arg,
            };
            self.budget.scan(arg.weight())?;
            args.push(arg.str()?.to_owned());
        }
        let is_literal = nodes.iter().all(|node| matches!(node, Node::Json(_)));
        let call = Call { function: function.name, args, is_literal };
        let value = match function.result {
            Type::Opaque(name) => Opaque::Call(name, call).into(),
            _ => {
                self.budget.spend(ANSWER_COST)?;
                match self.bindings.answer(&call) {
                    Some(Ok(value)) => Val::from_json(value, &function.result)?,
                    Some(Err(why)) => return Err(EvalError::Failed(why.clone())),
                    None => return Err(EvalError::Unanswered(Box::new(call))),
                }
            }
        };
        Ok(if optional { Val::optional(Some(value)) } else { value })
    }
}
