//! CEL expressions of policies and webhooks, and match conditions.

use apps_cel::{AccessCheck, Bindings, Budget, CompileError, Declarations, EvalError, Program, Type, Val, Variables};
use apps_machinery::text::aggregate;
use serde::Deserialize;

/// A variable or a match condition, as it is written.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Named {
    pub name: String,
    pub expression: String,
}

/// `failurePolicy`. A value from a newer Kubernetes fails closed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub(crate) enum FailurePolicy {
    Ignore,
    #[default]
    #[serde(other)]
    Fail,
}

/// The variables that cost something to provide, and whether any of a group of expressions reads them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Uses {
    pub request: bool,
    pub namespace: bool,
    pub authorizer: bool,
}

pub(crate) type Compiled = (String, Result<Program, CompileError>);

/// Compiles the expressions of one policy or webhook.
pub(crate) struct Compiler {
    declarations: Declarations,
    pub uses: Uses,
}

impl Compiler {
    /// kube-apiserver has refused any expression that uses more than its place allows, so all get everything.
    pub fn new() -> Self {
        let names = ["object", "oldObject", "request", "params", "namespaceObject"];
        let declarations = names.into_iter().fold(Declarations::new(), |all, name| all.variable(name, Type::Dyn));
        Self { declarations: declarations.authorizer().mutation(), uses: Uses::default() }
    }

    fn program(&mut self, source: &str) -> Result<Program, CompileError> {
        let program = Program::compile(source, &self.declarations)?;
        self.uses.request |= program.uses("request");
        self.uses.namespace |= program.uses("namespaceObject");
        self.uses.authorizer |= program.uses("authorizer");
        Ok(program)
    }

    pub fn variable(&mut self, variable: &Named) -> Compiled {
        let program = self.program(&variable.expression);
        self.declarations = std::mem::take(&mut self.declarations).lazy_variable(&variable.name, Type::Dyn);
        (variable.name.clone(), program)
    }

    pub fn expression(&mut self, source: &str) -> Expression {
        Expression { source: source.to_owned(), program: self.program(source) }
    }

    pub fn conditions(&mut self, conditions: &[Named]) -> Vec<Expression> {
        conditions.iter().map(|condition| self.expression(&condition.expression)).collect()
    }
}

#[derive(Debug)]
pub(crate) struct Expression {
    pub source: String,
    program: Result<Program, CompileError>,
}

/// What ends the evaluation of a whole group of expressions.
pub(crate) enum Stop {
    /// The group is evaluated again once this has been answered.
    Undecided(Box<AccessCheck>),
    Failed(String),
}

/// The values that a group of expressions sees, and the budget that they share.
pub(crate) struct Scope<'a> {
    pub bindings: Bindings<'a>,
    pub variables: Variables<'a>,
    pub budget: Budget,
}

impl<'a> Scope<'a> {
    pub fn new(bindings: Bindings<'a>, variables: &'a [Compiled], cost: u64) -> Self {
        Self { bindings, variables: Variables::new(variables), budget: Budget::new(cost) }
    }

    /// The inner error concerns this expression alone.
    pub fn eval(&mut self, expression: &'a Expression) -> Result<Result<Val<'a>, String>, Stop> {
        let program = match &expression.program {
            Ok(program) => program,
            Err(error) => return Ok(Err(format!("compilation error: compilation failed: {error}"))),
        };
        match program.eval_with(&self.bindings, &self.variables, &mut self.budget) {
            Ok(value) => Ok(Ok(value)),
            Err(EvalError::Undecided(check)) => Err(Stop::Undecided(check)),
            Err(error @ EvalError::OutOfBudget) => Err(Stop::Failed(error.to_string())),
            Err(error) => Ok(Err(format!("expression '{}' resulted in error: {error}", expression.source))),
        }
    }

    /// Whether all conditions hold. One that is false outweighs any that failed.
    pub fn matches(mut self, conditions: &'a [Expression]) -> Result<bool, Stop> {
        let mut errors = Vec::new();
        for condition in conditions {
            match self.eval(condition)? {
                Ok(Val::Bool(false)) => return Ok(false),
                result => errors.extend(result.err()),
            }
        }
        if errors.is_empty() { Ok(true) } else { Err(Stop::Failed(aggregate(errors))) }
    }
}
