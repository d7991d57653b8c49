//! The interpreter.

mod access;
mod declared;
mod loops;

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::bindings::Bindings;
use crate::budget::Budget;
use crate::error::{EvalError, Result, failed};
use crate::library::{self, Overload};
use crate::node::{Element, Node};
use crate::parse::MAX_DEPTH;
use crate::program::{Program, Variables};
use crate::types::DYN;
use crate::value::{Key, Map, Val};

/// How deep an expression and the chain of variables that it reads may nest together.
const MAX_TOTAL_DEPTH: usize = 2 * MAX_DEPTH;

impl Program {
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

struct Evaluator<'a, 'b> {
    bindings: &'b Bindings<'a>,
    variables: &'b Variables<'a>,
    budget: &'b mut Budget,
    locals: Vec<Val<'a>>,
    depth: usize,
}

/// The state of an `||` (`decisive` is true) or an `&&`. An error counts only when no other term decides.
struct Junction {
    decisive: bool,
    error: Option<EvalError>,
}

impl Junction {
    /// Whether this term settles the result.
    fn decides(&mut self, term: Result<Val<'_>>) -> Result<bool> {
        match term.and_then(|term| term.bool()) {
            Ok(value) => return Ok(value == self.decisive),
            Err(error @ EvalError::Failed(_)) => self.error.get_or_insert(error),
            Err(fatal) => return Err(fatal),
        };
        Ok(false)
    }

    fn undecided<'a>(self) -> Result<Val<'a>> {
        self.error.map_or(Ok(Val::Bool(!self.decisive)), Err)
    }
}

impl<'a> Evaluator<'a, '_> {
    fn run(
        program: &'a Program,
        bindings: &Bindings<'a>,
        variables: &Variables<'a>,
        budget: &mut Budget,
        outer_depth: usize,
    ) -> Result<Val<'a>> {
        let depth = outer_depth + program.depth;
        if depth > MAX_TOTAL_DEPTH {
            return Err(failed!("variables are nested too deeply"));
        }
        budget.expression(|budget| {
            Evaluator { bindings, variables, budget, locals: Vec::new(), depth }.eval(&program.root)
        })
    }

    /// Each arm is a call, which keeps this frame small in a debug build.
    fn eval(&mut self, node: &'a Node) -> Result<Val<'a>> {
        match node {
            Node::Json(value) => Val::from_json(value, &DYN),
            Node::Uint(value) => Ok(Val::Uint(*value)),
            Node::Bytes(bytes) => Ok(Val::Bytes(bytes.clone())),
            Node::Pattern(pattern) => Ok(Val::Pattern(pattern)),
            Node::Type(name) => Ok(Val::Type(name)),
            Node::Variable(name) => self.budget.spend(1).and_then(|()| self.bindings.get(name)),
            Node::Local(slot) => self.budget.spend(1).map(|()| self.locals[*slot].clone()),
            Node::Lazy(position) => self.lazy(*position),
            Node::Select { operand, field, access } => self.select(operand, field, *access),
            Node::Index { operand, index, access } => self.index(operand, index, *access),
            Node::Logic { decisive, terms } => self.logic(*decisive, terms),
            Node::Conditional(terms) => self.conditional(terms),
            Node::Or { unwrap, terms } => self.or(*unwrap, terms),
            Node::OptionalMap { wrap, terms } => self.optional_map(*wrap, terms),
            Node::Call { overloads, args } => self.call(overloads, args),
            Node::Declared { function, args, optional } => self.declared(function, args, *optional),
            Node::List(elements) => self.list(elements),
            Node::Map(members) => self.map(members),
            Node::Loop(comprehension) => self.comprehension(comprehension),
        }
    }

    fn lazy(&mut self, position: usize) -> Result<Val<'a>> {
        self.budget.spend(1)?;
        let variables = self.variables;
        let (name, program) =
            variables.programs.get(position).ok_or_else(|| failed!("no such attribute(s): variables"))?;
        let value = variables.values[position].get_or_init(|| {
            let program = program.as_ref().map_err(|cause| {
                failed!("composited variable {name:?} fails to compile: compilation failed: {cause}")
            })?;
            Self::run(program, self.bindings, variables, self.budget, self.depth).map_err(|error| match error {
                EvalError::Failed(_) | EvalError::CostLimit => {
                    failed!("composited variable {name:?} fails to evaluate: {error}")
                }
                fatal => fatal,
            })
        });
        value.clone()
    }

    fn logic(&mut self, decisive: bool, terms: &'a [Node; 2]) -> Result<Val<'a>> {
        self.budget.scan(1)?;
        let mut junction = Junction { decisive, error: None };
        for term in terms {
            if junction.decides(self.eval(term))? {
                return Ok(Val::Bool(decisive));
            }
        }
        junction.undecided()
    }

    fn conditional(&mut self, [condition, yes, no]: &'a [Node; 3]) -> Result<Val<'a>> {
        self.budget.scan(1)?;
        let branch = if self.eval(condition)?.bool()? { yes } else { no };
        self.eval(branch)
    }

    fn or(&mut self, unwrap: bool, [first, second]: &'a [Node; 2]) -> Result<Val<'a>> {
        let optional = self.eval(first)?;
        match optional.option()? {
            Some(value) => Ok(if unwrap { value } else { optional }),
            None => self.eval(second),
        }
    }

    fn optional_map(&mut self, wrap: bool, [optional, body]: &'a [Node; 2]) -> Result<Val<'a>> {
        let Some(value) = self.eval(optional)?.option()? else { return Ok(Val::Optional(None)) };
        self.locals.push(value);
        let made = self.eval(body);
        self.locals.pop();
        let made = self.storable(made?)?;
        Ok(if wrap { Val::optional(Some(made)) } else { made })
    }

    fn call(&mut self, overloads: &[&Overload], args: &'a [Node]) -> Result<Val<'a>> {
        let mut values = [const { Val::Null }; library::MAX_ARGUMENTS];
        for (value, arg) in values.iter_mut().zip(args) {
            *value = self.eval(arg)?;
        }
        library::call(overloads, &values[..args.len()], self.budget)
    }

    fn storable(&mut self, value: Val<'a>) -> Result<Val<'a>> {
        value.check_storable(self.budget).map(|()| value)
    }

    fn element(&mut self, element: &'a Element) -> Result<Option<Val<'a>>> {
        let value = self.eval(&element.value)?;
        let value = self.storable(value)?;
        if element.optional { value.option() } else { Ok(Some(value)) }
    }

    fn list(&mut self, elements: &'a [Element]) -> Result<Val<'a>> {
        self.budget.spend(elements.len().max(10))?;
        let mut items = Vec::with_capacity(elements.len());
        for element in elements {
            items.extend(self.element(element)?);
        }
        Ok(items.into())
    }

    fn map(&mut self, members: &'a [(Node, Element)]) -> Result<Val<'a>> {
        self.budget.spend(members.len().max(30))?;
        let mut built = BTreeMap::new();
        for (key, element) in members {
            let key = self.eval(key)?;
            self.budget.scan(key.weight())?;
            if let Some(value) = self.element(element)? {
                built.insert(Key::new(key)?, value);
            }
        }
        Ok(Val::Map(Map::Built(Rc::new(built))))
    }
}
