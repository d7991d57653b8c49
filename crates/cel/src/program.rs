//! A compiled expression, and the names that it may use.

use crate::check::Checker;
use crate::eval::Evaluator;
use crate::library::authorizer;
use crate::node::Node;
use crate::{Bindings, Budget, CompileError, EvalError, Type, Val, Variables, parse};

/// The variables that an expression may use.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    pub(crate) variables: Vec<(String, Type)>,
    pub(crate) lazy: Vec<(String, Type)>,
    pub(crate) mutation: bool,
}

impl Declarations {
    /// No variables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a variable.
    pub fn variable(mut self, name: impl Into<String>, of: Type) -> Self {
        self.variables.push((name.into(), of));
        self
    }

    /// Adds `variables.<name>`. Its program goes at the same position in [`Variables`].
    pub fn lazy_variable(mut self, name: impl Into<String>, of: Type) -> Self {
        self.lazy.push((name.into(), of));
        self
    }

    /// Adds `authorizer` and `authorizer.requestResource`.
    pub fn authorizer(self) -> Self {
        self.variable(authorizer::VARIABLE, Type::Opaque(authorizer::AUTHORIZER))
            .variable(authorizer::REQUEST_VARIABLE, Type::Opaque(authorizer::RESOURCE_CHECK))
    }

    /// Allows the `Object{..}` and `JSONPatch{..}` literals of a MutatingAdmissionPolicy.
    pub fn mutation(self) -> Self {
        Self { mutation: true, ..self }
    }
}

/// An expression that has been parsed and type-checked.
#[derive(Debug)]
pub struct Program {
    pub(crate) root: Node,
    pub(crate) depth: usize,
    result: Type,
    used: Vec<String>,
    patterns_size: usize,
}

impl Program {
    /// Refuses bad syntax, unknown names and fields, mismatched types, and malformed constant regexes.
    pub fn compile(expression: &str, declarations: &Declarations) -> Result<Self, CompileError> {
        parse::with_tree(expression, |tree, positions| {
            let mut checker = Checker::new(declarations, positions);
            let (root, result) = checker.check(tree)?;
            Ok(Self { root, result, depth: checker.deepest, used: checker.used, patterns_size: checker.patterns_size })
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

    /// Whether the expression mentions a variable. One that mentions `oldSelf` is a transition rule.
    pub fn uses(&self, variable: &str) -> bool {
        self.used.iter().any(|name| name == variable)
    }

    /// Evaluates the expression, and takes its cost from `budget`.
    pub fn eval<'a>(&'a self, bindings: &Bindings<'a>, budget: &mut Budget) -> Result<Val<'a>, EvalError> {
        self.eval_with(bindings, &Variables::new(&[]), budget)
    }

    /// Evaluates an expression of a policy that has `variables`.
    pub fn eval_with<'a>(
        &'a self,
        bindings: &Bindings<'a>,
        variables: &Variables<'a>,
        budget: &mut Budget,
    ) -> Result<Val<'a>, EvalError> {
        Evaluator::run(self, bindings, variables, budget, 0)
    }
}
