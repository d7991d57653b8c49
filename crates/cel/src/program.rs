//! A compiled expression.

use std::cell::OnceCell;

use crate::call::CallSite;
use crate::check::Checker;
use crate::declarations::Declarations;
use crate::error::{CompileError, Result};
use crate::node::Node;
use crate::parse;
use crate::types::Type;
use crate::value::Val;

/// An expression that has been parsed and type-checked.
#[derive(Debug)]
pub struct Program {
    pub(crate) root: Node,
    pub(crate) depth: usize,
    result: Type,
    used: Vec<String>,
    calls: Vec<CallSite>,
    patterns_size: usize,
}

impl Program {
    /// Refuses bad syntax, unknown names and fields, mismatched types, and malformed constant regexes.
    pub fn compile(expression: &str, declarations: &Declarations) -> Result<Self, CompileError> {
        parse::with_tree(expression, |tree, positions| {
            let mut checker = Checker::new(declarations, positions);
            let (root, result) = checker.check(tree)?;
            let Checker { deepest: depth, used, calls, patterns_size, .. } = checker;
            Ok(Self { root, result, depth, used, calls, patterns_size })
        })
    }

    /// The type of the result, as far as it is known before evaluation.
    pub fn result_type(&self) -> &Type {
        &self.result
    }

    /// Roughly how many states its constant regexes have, for callers that budget many expressions.
    pub fn patterns_size(&self) -> usize {
        self.patterns_size
    }

    /// Where it calls declared functions.
    pub fn calls(&self) -> &[CallSite] {
        &self.calls
    }

    /// Whether the expression mentions a variable. One that mentions `oldSelf` is a transition rule.
    pub fn uses(&self, variable: &str) -> bool {
        self.used.iter().any(|name| name == variable)
    }
}

/// A policy's `variables` for one set of bindings. Each is evaluated when it is first read, and only once.
#[derive(Debug)]
pub struct Variables<'a> {
    pub(crate) programs: &'a [(String, Result<Program, CompileError>)],
    pub(crate) values: Vec<OnceCell<Result<Val<'a>>>>,
}

impl<'a> Variables<'a> {
    /// Names and programs, in the order in which they were declared.
    pub fn new(programs: &'a [(String, Result<Program, CompileError>)]) -> Self {
        Self { programs, values: vec![OnceCell::new(); programs.len()] }
    }
}
