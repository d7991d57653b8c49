//! Calls to the functions that the caller declares.

use super::{Checked, Checker, without_optional};
use crate::call::{CallSite, Function};
use crate::node::Node;
use crate::types::Type;

impl Checker<'_> {
    pub(super) fn declared_call(&mut self, id: u64, function: &Function, args: Vec<(Node, Type)>) -> Checked {
        let (args, types): (Vec<_>, Vec<_>) = args.into_iter().unzip();
        let is_text = |of| matches!(without_optional(of).0, Type::String | Type::Dyn);
        if types.len() != function.arity || !types.iter().all(is_text) {
            return Err(self.no_overload(id, function.name, false, &types.iter().collect::<Vec<_>>()));
        }
        let literal = |arg: &Node| if let Node::Json(value) = arg { value.as_str().map(str::to_owned) } else { None };
        self.calls.push(CallSite { function: function.name, args: args.iter().map(literal).collect() });
        let (optional, result) = (types.iter().any(|of| without_optional(of).1), function.result.clone());
        let node = Node::Declared { function: Box::new(function.clone()), args, optional };
        Ok((node, if optional { Type::optional(result) } else { result }))
    }
}
