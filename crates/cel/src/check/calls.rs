//! Operators and functions.

use std::sync::Arc;

use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use serde_json::Value;

use super::{Checked, Checker, dotted_name};
use crate::error::CompileError;
use crate::library;
use crate::node::{Access, Node};
use crate::pattern::Pattern;
use crate::time;
use crate::types::Type;

/// What the constant regexes of one expression may add up to, in the units of [`Pattern::size`].
const MAX_PATTERNS_SIZE: usize = 200_000;

impl Checker<'_> {
    pub(super) fn call(&mut self, id: u64, call: &CallExpr) -> Checked {
        let name = call.func_name.as_str();
        let mut target = call.target.as_deref();
        match (target, name, call.args.as_slice()) {
            (None, operators::INDEX, [operand, index]) => return self.index(id, operand, index, Access::Required),
            (None, operators::OPT_INDEX, [operand, index]) => return self.index(id, operand, index, Access::Optional),
            (None, operators::OPT_SELECT, [operand, field]) => {
                if let Expr::Literal(LiteralValue::String(field)) = &field.expr {
                    return self.select(id, operand, field, Access::Optional);
                }
            }
            (None, operators::HAS, [argument]) => {
                let Expr::Select(select) = &argument.expr else {
                    return Err(self.error(argument.id, "invalid argument to has() macro"));
                };
                return self.select(id, &select.operand, &select.field, Access::Test);
            }
            (None, operators::LOGICAL_AND | operators::LOGICAL_OR, [left, right]) => {
                let terms = Box::new([self.expect(left, &Type::Bool)?.0, self.expect(right, &Type::Bool)?.0]);
                return Ok((Node::Logic { decisive: name == operators::LOGICAL_OR, terms }, Type::Bool));
            }
            (None, operators::CONDITIONAL, [condition, yes, no]) => {
                let (condition, yes, no) = (self.check(condition)?, self.check(yes)?, self.check(no)?);
                let of = yes.1.join(&no.1).filter(|_| matches!(condition.1, Type::Bool | Type::Dyn));
                let of = of.ok_or_else(|| self.no_overload(id, name, false, &[&condition.1, &yes.1, &no.1]))?;
                return Ok((Node::Conditional(Box::new([condition.0, yes.0, no.0])), of));
            }
            (Some(target), _, args) => {
                if let Some(checked) = self.expand(id, target, name, args) {
                    return checked;
                }
            }
            _ => {}
        }

        // `sets.contains(a, b)` parses as a method of `sets`.
        let qualified = target.and_then(dotted_name).map(|prefix| format!("{prefix}.{name}"));
        let qualified = qualified.filter(|qualified| library::overloads(qualified).next().is_some());
        target = target.filter(|_| qualified.is_none());
        let name = qualified.as_deref().unwrap_or(name);

        let outer = self.mixed_literals;
        self.mixed_literals |= name == "format";
        let mut args =
            target.into_iter().chain(&call.args).map(|arg| self.check(arg)).collect::<Result<Vec<_>, _>>()?;
        self.mixed_literals = outer;
        let declarations = self.declarations;
        if let Some(function) = declarations.functions.iter().find(|it| it.name == name && target.is_none()) {
            return self.declared_call(id, function, args);
        }
        if let Some(literal) = call.args.first() {
            self.constant_arguments(literal.id, name, &mut args)?;
        }
        self.resolve(id, name, target.is_some(), args)
    }

    /// Compiles a constant regex, and refuses a constant that could never work.
    fn constant_arguments(&mut self, id: u64, name: &str, args: &mut [(Node, Type)]) -> Result<(), CompileError> {
        let invalid = |checker: &Self, cause: &str| Err(checker.error(id, &format!("invalid {name} argument{cause}")));
        match (name, args) {
            ("matches" | "find" | "findAll", [_, (node, _), ..]) => {
                if let Node::Json(Value::String(source)) = node {
                    self.patterns_size += Pattern::size(source);
                    if self.patterns_size > MAX_PATTERNS_SIZE {
                        return invalid(self, ": the regexes of this expression are too large");
                    }
                    match Pattern::new(source) {
                        Ok(pattern) => *node = Node::Pattern(Arc::new(pattern)),
                        Err(cause) => return invalid(self, &format!(": {cause}")),
                    }
                }
                Ok(())
            }
            ("duration", [(Node::Json(Value::String(text)), _)]) if time::parse_duration(text).is_none() => {
                invalid(self, "")
            }
            ("timestamp", [(Node::Json(Value::String(text)), _)]) if time::parse_rfc3339(text).is_none() => {
                invalid(self, "")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn resolve(&self, id: u64, name: &str, member: bool, args: Vec<(Node, Type)>) -> Checked {
        if library::overloads(name).next().is_none() || (library::is_extension(name) && !self.declarations.extensions) {
            return Err(self.undeclared(id, name));
        }
        let (args, types): (Vec<_>, Vec<_>) = args.into_iter().unzip();
        let (overloads, results): (Vec<_>, Vec<_>) = library::overloads(name)
            .filter(|overload| overload.signature.member == member)
            .filter_map(|overload| Some((overload, overload.signature.apply(&types)?)))
            .unzip();
        let of = match results.as_slice() {
            [] => return Err(self.no_overload(id, name, member, &types.iter().collect::<Vec<_>>())),
            [first, rest @ ..] if rest.iter().all(|other| other == first) => first.clone(),
            _ => Type::Dyn,
        };
        Ok((Node::Call { overloads, args }, of))
    }

    pub(super) fn no_overload(&self, id: u64, name: &str, member: bool, types: &[&Type]) -> CompileError {
        let mut types: Vec<_> = types.iter().map(ToString::to_string).collect();
        let receiver = if member { format!("{}.", types.remove(0)) } else { String::new() };
        self.error(
            id,
            &format!("found no matching overload for '{name}' applied to '{receiver}({})'", types.join(", ")),
        )
    }
}
