//! Label and field selectors.

mod field;
mod label;
mod parse;

pub use field::{FieldRequirement, FieldSelector, SelectableField};
pub use label::{LabelSelector, Labels, Operator, Requirement};

use crate::ApiError;

/// Why a selector was refused, in kube-apiserver's words.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SelectorError(String);

impl From<SelectorError> for ApiError {
    fn from(error: SelectorError) -> Self {
        Self::bad_request(error.0)
    }
}
