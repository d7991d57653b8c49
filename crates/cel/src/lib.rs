//! Kubernetes' CEL environment, for schema rules, admission and computed values.
//!
//! ```
//! use apps_cel::{Bindings, Budget, Declarations, Program, Type};
//!
//! let spec = Type::object([("memory".to_owned(), Type::String)]);
//! let declarations = Declarations::new().variable("self", spec.clone());
//! let rule = Program::compile("quantity(self.memory).isLessThan(quantity('2Gi'))", &declarations)?;
//!
//! let value = serde_json::json!({"memory": "512Mi"});
//! let result = rule.eval(&Bindings::new().json("self", &value, Some(&spec)), &mut Budget::default())?;
//! assert_eq!(result.as_bool(), Some(true));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # What is our own, and why
//!
//! The `cel` crate parses. The rest is here, because that crate:
//!
//! - has no type checker, and a rule with a misspelt field must be refused when it is defined;
//! - has no cost limit that its built-in functions obey, and a tenant chooses the input;
//! - compiles a regex on every call, and in Rust's dialect rather than Go's;
//! - knows nothing of schemas: set and map lists, escaped names, strings that are durations;
//! - lacks most of Kubernetes' libraries, and words its errors differently from cel-go.
//!
//! An expression goes through `parse`, then `check`, which resolves names, macros and overloads into a `Node` tree.
//! `eval` walks that tree over JSON that it borrows.

#![allow(clippy::mutable_key_type, reason = "a key is a scalar, never the regex that a value can point to")]

mod access_check;
mod bindings;
mod budget;
mod call;
mod check;
mod declarations;
mod error;
mod escape;
mod eval;
mod library;
mod node;
mod parse;
mod pattern;
mod program;
mod time;
mod types;
mod url;
mod value;

pub use access_check::{AccessCheck, Decision};
pub use bindings::Bindings;
pub use budget::Budget;
pub use call::{Answer, Call, CallSite, Function};
pub use declarations::Declarations;
pub use error::{CompileError, EvalError};
pub use library::format::{is_base64, is_uuid};
pub use program::{Program, Variables};
pub use time::{parse_date, parse_date_time, parse_schema_duration};
pub use types::{ListType, ObjectType, Type};
pub use url::is_request_uri;
pub use value::Val;
