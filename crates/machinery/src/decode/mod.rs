//! Request bodies and files, read as Kubernetes reads them and within limits.
//!
//! Numbers come out as kube-apiserver stores them: whole numbers that fit are `i64`, however they were written, and all
//! others are `f64`. Equal numbers are therefore equal [`Value`]s.

mod json;
mod limits;
mod scalar;
mod yaml;

pub use json::json;
pub(crate) use limits::{Budget, depth};
pub use limits::{Limit, MAX_COPIED_BYTES, MAX_DEPTH, MAX_OBJECTS, MAX_VALUES, check_depth};
use serde_json::Value;
pub use yaml::{yaml, yaml_documents};

use crate::ApiError;

/// How many repeated keys are reported for one document.
const MAX_DUPLICATES: usize = 100;

/// One document.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decoded {
    /// The content. Of repeated keys the last wins.
    pub value: Value,
    /// A strict-decoding message for each repeated key.
    pub duplicates: Vec<String>,
}

/// Why a document could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// It is not JSON or YAML, or is YAML that JSON cannot express.
    #[error("{message} at line {line} column {column}")]
    Syntax {
        /// What is wrong.
        message: String,
        /// Where, counted from 1.
        line: usize,
        /// Where in the line, counted from 1.
        column: usize,
    },
    /// It is past a limit.
    #[error(transparent)]
    Limit(#[from] Limit),
}

impl From<DecodeError> for ApiError {
    fn from(error: DecodeError) -> Self {
        match error {
            DecodeError::Limit(limit) => limit.into(),
            syntax => Self::bad_request(syntax.to_string()),
        }
    }
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// A finite number in its stored form.
fn number(float: f64) -> Value {
    let whole = float as i64;
    // The cast saturates, so `i64::MAX` stands for everything above it.
    if whole as f64 == float && whole != i64::MAX { whole.into() } else { float.into() }
}
