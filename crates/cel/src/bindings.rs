//! The values of variables.

use serde_json::Value;

use crate::access_check::{AccessCheck, Decision};
use crate::call::{Answer, Call};
use crate::error::{Result, failed};
use crate::library::authorizer;
use crate::types::{DYN, Type};
use crate::value::Val;

/// The values of an expression's variables. Nothing is copied or converted until the expression reads it.
#[derive(Clone, Debug, Default)]
pub struct Bindings<'a> {
    variables: Vec<(&'a str, Result<Val<'a>>)>,
    answers: &'a [(Call, Answer)],
}

impl<'a> Bindings<'a> {
    /// No variables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Binds JSON, to be read as `of` says, or as `dyn`.
    pub fn json(mut self, name: &'a str, value: &'a Value, of: Option<&'a Type>) -> Self {
        self.variables.push((name, Val::from_json(value, of.unwrap_or(&DYN))));
        self
    }

    /// Binds an optional. `of` is the type of the value inside.
    pub fn optional_json(mut self, name: &'a str, value: Option<&'a Value>, of: Option<&'a Type>) -> Self {
        let value = value.map(|value| Val::from_json(value, of.unwrap_or(&DYN))).transpose();
        self.variables.push((name, value.map(Val::optional)));
        self
    }

    /// Binds `authorizer`, and `authorizer.requestResource` to `request`. A check that is not among `decisions` ends
    /// the evaluation with [`EvalError::Undecided`](crate::EvalError::Undecided), which keeps I/O out of this crate.
    pub fn authorizer(mut self, request: &AccessCheck, decisions: &'a [(AccessCheck, Decision)]) -> Self {
        self.variables.extend(authorizer::variables(request, decisions).map(|(name, value)| (name, Ok(value))));
        self
    }

    /// Binds what declared functions give. A call that is not among `answers` ends the evaluation with
    /// [`EvalError::Unanswered`](crate::EvalError::Unanswered).
    pub fn answers(self, answers: &'a [(Call, Answer)]) -> Self {
        Self { answers, ..self }
    }

    pub(crate) fn answer(&self, call: &Call) -> Option<&'a Answer> {
        self.answers.iter().find(|(known, _)| known == call).map(|(_, answer)| answer)
    }

    pub(crate) fn get(&self, name: &str) -> Result<Val<'a>> {
        let bound = self.variables.iter().find(|(bound, _)| *bound == name);
        bound.ok_or_else(|| failed!("no such attribute(s): {name}"))?.1.clone()
    }
}
