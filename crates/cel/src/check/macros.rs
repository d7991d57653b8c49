//! Methods that bind a variable or do not evaluate every argument.

use std::sync::Arc;

use cel::IdedExpr;
use cel::common::ast::Expr;

use super::{Checked, Checker, without_optional};
use crate::error::CompileError;
use crate::node::{Fold, Loop, Node};
use crate::types::Type;

impl Checker<'_> {
    /// None when the call is an ordinary one.
    pub(super) fn expand(&mut self, id: u64, target: &IdedExpr, name: &str, args: &[IdedExpr]) -> Option<Checked> {
        let (fold, variables) = match (name, args) {
            ("all", [_, _] | [_, _, _]) => (Fold::All, args.len() - 1),
            ("exists", [_, _] | [_, _, _]) => (Fold::Exists, args.len() - 1),
            ("exists_one" | "existsOne", [_, _] | [_, _, _]) => (Fold::ExistsOne, args.len() - 1),
            ("filter", [_, _]) => (Fold::Filter, 1),
            ("sortBy", [_, _]) => (Fold::SortBy, 1),
            ("map", [_, _] | [_, _, _]) => (Fold::List, 1),
            ("transformList", [_, _, _] | [_, _, _, _]) => (Fold::List, 2),
            ("transformMap", [_, _, _] | [_, _, _, _]) => (Fold::Map, 2),
            ("transformMapEntry", [_, _, _] | [_, _, _, _]) => (Fold::MapEntries, 2),
            ("optMap" | "optFlatMap", [variable, body]) => {
                return Some(self.optional_map(target, variable, body, name == "optMap"));
            }
            ("or" | "orValue", [other]) => return Some(self.or(id, target, name, other)),
            _ => return None,
        };
        let (variables, rest) = args.split_at(variables);
        let (body, filter) = rest.split_last()?;
        Some(self.comprehension(fold, target, variables, filter.first(), body))
    }

    fn bind(&mut self, variable: &IdedExpr, of: Type) -> Result<(), CompileError> {
        let Expr::Ident(name) = &variable.expr else {
            return Err(self.error(variable.id, "argument must be a simple name"));
        };
        self.locals.push((name.clone(), of));
        Ok(())
    }

    fn comprehension(
        &mut self,
        fold: Fold,
        target: &IdedExpr,
        variables: &[IdedExpr],
        filter: Option<&IdedExpr>,
        body: &IdedExpr,
    ) -> Checked {
        let (range, container) = self.check(target)?;
        let (key, value) = match &container {
            Type::List(item, _) => (Type::Int, Type::clone(item)),
            Type::Map(key, value) => (Type::clone(key), Type::clone(value)),
            Type::Object(object) if object.open => (Type::String, Type::Dyn),
            Type::Dyn => (Type::Dyn, Type::Dyn),
            _ => {
                let rule = "cannot be range of a comprehension (must be list, map, or dynamic)";
                return Err(self.error(target.id, &format!("expression of type '{container}' {rule}")));
            }
        };
        let two_variables = variables.len() == 2;
        let first = if two_variables || !matches!(container, Type::List(..)) { key } else { value.clone() };
        let outer = self.locals.len();
        for (variable, of) in variables.iter().zip([first.clone(), value]) {
            self.bind(variable, of)?;
        }
        let filter = filter.map(|filter| self.expect(filter, &Type::Bool)).transpose()?.map(|(node, _)| node);
        let (body, made) = match fold {
            Fold::All | Fold::Exists | Fold::ExistsOne | Fold::Filter => self.expect(body, &Type::Bool)?,
            Fold::MapEntries => self.expect(body, &Type::Map(Arc::default(), Arc::default()))?,
            Fold::List | Fold::SortBy | Fold::Map => self.check(body)?,
        };
        self.locals.truncate(outer);
        // A chain of loops can nest its items once more for each level of each body.
        let made = made.truncated(8);
        let of = match fold {
            Fold::All | Fold::Exists | Fold::ExistsOne => Type::Bool,
            Fold::Filter | Fold::SortBy => Type::list(first),
            Fold::List => Type::list(made),
            Fold::Map => Type::Map(Arc::new(first), Arc::new(made)),
            Fold::MapEntries => made,
        };
        Ok((Node::Loop(Box::new(Loop { fold, range, two_variables, filter, body })), of))
    }

    fn optional_map(&mut self, target: &IdedExpr, variable: &IdedExpr, body: &IdedExpr, wrap: bool) -> Checked {
        let any_optional = Type::optional(Type::Dyn);
        let (target, optional) = self.expect(target, &any_optional)?;
        self.bind(variable, without_optional(&optional).0.clone())?;
        let (body, made) = if wrap { self.check(body)? } else { self.expect(body, &any_optional)? };
        self.locals.pop();
        let of = if wrap { Type::optional(made) } else { made };
        Ok((Node::OptionalMap { wrap, terms: Box::new([target, body]) }, of.truncated(8)))
    }

    fn or(&mut self, id: u64, target: &IdedExpr, name: &str, other: &IdedExpr) -> Checked {
        let (left, right) = (self.check(target)?, self.check(other)?);
        let unwrap = name == "orValue";
        let of = match &left.1 {
            Type::Optional(inner) if unwrap => inner.join(&right.1),
            Type::Optional(_) | Type::Dyn => left.1.join(&right.1),
            _ => None,
        };
        let of = of.ok_or_else(|| self.no_overload(id, name, true, &[&left.1, &right.1]))?;
        Ok((Node::Or { unwrap, terms: Box::new([left.0, right.0]) }, of))
    }
}
