//! ValidatingAdmissionPolicy and MutatingAdmissionPolicy.

mod compiled;
mod invocation;
mod mutating;
mod parameters;
mod spec;
mod validating;

pub(crate) use compiled::{Binding, Policy};
pub(crate) use mutating::mutate;
pub(crate) use parameters::{Bound, BoundPolicy};
pub(crate) use validating::validate;
