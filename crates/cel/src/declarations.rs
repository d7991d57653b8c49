//! The names that an expression may use.

use crate::call::Function;
use crate::library::authorizer;
use crate::types::Type;

/// The variables that an expression may use.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    pub(crate) variables: Vec<(String, Type)>,
    pub(crate) lazy: Vec<(String, Type)>,
    pub(crate) functions: Vec<Function>,
    pub(crate) mutation: bool,
    pub(crate) extensions: bool,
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

    /// Adds `variables.<name>`. Its program goes at the same position in [`Variables`](crate::Variables).
    pub fn lazy_variable(mut self, name: impl Into<String>, of: Type) -> Self {
        self.lazy.push((name.into(), of));
        self
    }

    /// Adds `authorizer` and `authorizer.requestResource`.
    pub fn authorizer(self) -> Self {
        self.variable(authorizer::VARIABLE, Type::Opaque(authorizer::AUTHORIZER))
            .variable(authorizer::REQUEST_VARIABLE, Type::Opaque(authorizer::RESOURCE_CHECK))
    }

    /// Adds a function.
    pub fn function(mut self, function: Function) -> Self {
        self.functions.push(function);
        self
    }

    /// Allows the functions that Kubernetes does not have: `urlEscape`.
    pub fn extensions(self) -> Self {
        Self { extensions: true, ..self }
    }

    /// Allows the `Object{..}` and `JSONPatch{..}` literals of a MutatingAdmissionPolicy.
    pub fn mutation(self) -> Self {
        Self { mutation: true, ..self }
    }
}
