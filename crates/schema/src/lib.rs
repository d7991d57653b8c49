//! Schema text to validator, defaults, merge keys and published documents.
//!
//! A definition's schema is compiled once, under a CRD's rules or under Helm's, into one [`Schema`]. It holds two
//! graphs: the subschemas as written, from which keywords are enforced, and one field for each place in `spec`, from
//! which defaults, pruning, merge keys and rules come. What is [`Published`] is a third, simplified form.
//!
//! A write calls [`Schema::prune`], [`Schema::apply_defaults`] and [`Schema::validate`], in that order.

mod chart;
mod compile;
mod computed;
mod declared;
mod defaults;
mod diagnostic;
pub mod document;
mod extensions;
mod field;
mod format;
mod json;
mod keywords;
mod limits;
mod lists;
mod node;
mod path;
mod pattern;
mod prune;
mod publish;
pub mod reference;
mod rules;
mod schema;
mod shape;
mod source;
mod suggest;
mod walk;

pub use computed::UNKNOWN_TEXT;
pub use diagnostic::{Diagnostic, Part, Position, SchemaError, SchemaWarning};
pub use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::ValidationRule;
pub use path::{Path, Segment};
pub use prune::Pruned;
pub use publish::Published;
pub use schema::Schema;
pub use source::{Hint, Source};
pub use walk::{Next, Visit};
