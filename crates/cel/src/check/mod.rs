//! The type checker. It turns a syntax tree into a [`Node`] tree.

mod calls;
mod declared;
mod literals;
mod macros;

use cel::IdedExpr;
use cel::common::ast::{Expr, SourceInfo};

use crate::call::CallSite;
use crate::declarations::Declarations;
use crate::error::CompileError;
use crate::escape::unescape;
use crate::node::{Access, Field, Node};
use crate::parse::{MAX_DEPTH, too_deep};
use crate::types::Type;

type Checked = Result<(Node, Type), CompileError>;

const TYPE_NAMES: &str = "bool int uint double string bytes list map null_type type optional_type \
                          google.protobuf.Duration google.protobuf.Timestamp net.IP net.CIDR";

pub(crate) struct Checker<'a> {
    declarations: &'a Declarations,
    positions: &'a SourceInfo,
    locals: Vec<(String, Type)>,
    depth: usize,
    /// Inside the arguments of `format`, where a list may mix types.
    mixed_literals: bool,
    pub(crate) patterns_size: usize,
    pub deepest: usize,
    pub used: Vec<String>,
    pub calls: Vec<CallSite>,
}

/// `a.b.c`, when the expression is nothing but that.
fn dotted_name(expr: &IdedExpr) -> Option<String> {
    match &expr.expr {
        Expr::Ident(name) => Some(name.trim_start_matches('.').to_owned()),
        Expr::Select(select) => Some(format!("{}.{}", dotted_name(&select.operand)?, select.field)),
        _ => None,
    }
}

impl<'a> Checker<'a> {
    pub fn new(declarations: &'a Declarations, positions: &'a SourceInfo) -> Self {
        let (locals, used, calls) = (Vec::new(), Vec::new(), Vec::new());
        Self {
            declarations,
            positions,
            locals,
            depth: 0,
            mixed_literals: false,
            patterns_size: 0,
            deepest: 0,
            used,
            calls,
        }
    }

    fn error(&self, id: u64, message: &str) -> CompileError {
        let source = &self.positions.source;
        let offset = self.positions.offset_for(id).map_or(0, |(start, _)| start as usize);
        let before = &source[..source.floor_char_boundary(offset)];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
        CompileError::at(source, before.matches('\n').count() + 1, column + 1, message)
    }

    fn undeclared(&self, id: u64, name: &str) -> CompileError {
        self.error(id, &format!("undeclared reference to '{name}' (in container '')"))
    }

    fn mismatch(&self, id: u64, expected: &Type, found: &Type) -> CompileError {
        self.error(id, &format!("expected type '{expected}' but found '{found}'"))
    }

    pub fn check(&mut self, expr: &IdedExpr) -> Checked {
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        if self.depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let named = dotted_name(expr).and_then(|name| self.name(&name));
        let (node, of) = match (named, &expr.expr) {
            (Some(named), _) => named,
            (_, Expr::Ident(name)) => return Err(self.undeclared(expr.id, name)),
            (_, Expr::Select(select)) => self.select(expr.id, &select.operand, &select.field, Access::Required)?,
            (_, Expr::Call(call)) => self.call(expr.id, call)?,
            (_, Expr::Literal(literal)) => literals::scalar(literal),
            (_, Expr::List(list)) => self.list(list)?,
            (_, Expr::Map(map)) => self.map(&map.entries)?,
            (_, Expr::Struct(object)) => self.object(expr.id, object)?,
            (_, Expr::Comprehension(_) | Expr::Unspecified) => return Err(self.error(expr.id, "Syntax error")),
        };
        self.depth -= 1;
        Ok((node, of))
    }

    fn expect(&mut self, expr: &IdedExpr, expected: &Type) -> Checked {
        let (node, found) = self.check(expr)?;
        if found == Type::Null || found.join(expected).is_none() {
            return Err(self.mismatch(expr.id, expected, &found));
        }
        Ok((node, found))
    }

    fn local(&self, name: &str) -> Option<usize> {
        self.locals.iter().rposition(|(local, _)| local == name)
    }

    fn name(&mut self, name: &str) -> Option<(Node, Type)> {
        let root = name.split('.').next()?;
        if let Some(slot) = self.local(root) {
            return (root == name).then(|| (Node::Local(slot), self.locals[slot].1.clone()));
        }
        if let Some((_, of)) = self.declarations.variables.iter().find(|(declared, _)| declared == name) {
            if !self.used.iter().any(|used| used == root) {
                self.used.push(root.to_owned());
            }
            return Some((Node::Variable(name.to_owned()), of.clone()));
        }
        TYPE_NAMES.split(' ').find(|known| *known == name).map(|name| (Node::Type(name), Type::Opaque("type")))
    }

    fn select(&mut self, id: u64, operand: &IdedExpr, name: &str, access: Access) -> Checked {
        if matches!(&operand.expr, Expr::Ident(root) if root == "variables" && self.local(root).is_none()) {
            return self.lazy_variable(id, name, access);
        }
        let (operand, container) = self.check(operand)?;
        let field = Field { written: name.to_owned(), unescaped: unescape(name) };
        let (container, chained) = without_optional(&container);
        let of = match container {
            Type::Dyn => Type::Dyn,
            Type::Map(_, value) => Type::clone(value),
            Type::Object(object) => match object.fields.get(&field.unescaped) {
                Some(of) => of.clone(),
                None if object.open => Type::Dyn,
                None => return Err(self.error(id, &format!("undefined field '{name}'"))),
            },
            _ => return Err(self.error(id, &format!("type '{container}' does not support field selection"))),
        };
        Ok((Node::Select { operand: Box::new(operand), field, access }, accessed(of, access, chained)))
    }

    fn lazy_variable(&mut self, id: u64, name: &str, access: Access) -> Checked {
        let lazy = &self.declarations.lazy;
        let position = lazy.iter().position(|(declared, _)| declared == name);
        let position = position.ok_or_else(|| self.error(id, &format!("undefined field '{name}'")))?;
        // Each variable can wrap the one before it, without end.
        let value = (Node::Lazy(position), lazy[position].1.truncated(8));
        match access {
            Access::Required => Ok(value),
            Access::Optional => self.resolve(id, "optional.of", false, vec![value]),
            Access::Test => Ok((Node::Json(true.into()), Type::Bool)),
        }
    }

    fn index(&mut self, id: u64, operand: &IdedExpr, index: &IdedExpr, access: Access) -> Checked {
        let ((operand, container), (index, key)) = (self.check(operand)?, self.check(index)?);
        let (inner, chained) = without_optional(&container);
        let of = match (inner, &key) {
            (Type::Dyn, _) => Type::Dyn,
            (Type::List(item, _), Type::Int | Type::Dyn) => Type::clone(item),
            (Type::Map(expected, value), _) if expected.join(&key).is_some() => Type::clone(value),
            (Type::Object(object), Type::String | Type::Dyn) if object.open => Type::Dyn,
            _ => return Err(self.no_overload(id, "_[_]", false, &[&container, &key])),
        };
        Ok((Node::Index { operand: Box::new(operand), index: Box::new(index), access }, accessed(of, access, chained)))
    }
}

fn without_optional(of: &Type) -> (&Type, bool) {
    if let Type::Optional(inner) = of { (inner, true) } else { (of, false) }
}

/// After one `.?`, the rest of a chain is optional too.
fn accessed(of: Type, access: Access, chained: bool) -> Type {
    match access {
        Access::Test => Type::Bool,
        Access::Required if !chained => of,
        _ => Type::optional(of),
    }
}
