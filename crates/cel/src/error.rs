//! Why an expression does not compile or gives no value.

use crate::access_check::AccessCheck;
use crate::call::Call;

/// An expression that is malformed or ill-typed, worded and laid out as cel-go does.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CompileError(String);

impl CompileError {
    pub(crate) fn new(message: impl std::fmt::Display) -> Self {
        Self(format!("ERROR: <input>:-1:0: {message}"))
    }

    /// `line` and `column` count from 1.
    pub(crate) fn at(source: &str, line: usize, column: usize, message: &str) -> Self {
        let mut text = format!("ERROR: <input>:{line}:{column}: {message}");
        if let Some(snippet) = source.lines().nth(line.saturating_sub(1)).filter(|snippet| snippet.len() <= 1024) {
            let dots = ".".repeat(column.saturating_sub(1));
            text.push_str(&format!("\n | {}\n | {dots}^", snippet.replace('\t', " ")));
        }
        Self(text)
    }
}

/// An evaluation that ended without a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EvalError {
    /// An error in CEL's sense, such as `no such key: a`. `&&`, `||`, `all` and `exists` can absorb it.
    #[error("{0}")]
    Failed(String),
    /// This one expression cost more than [`Budget::PER_EXPRESSION`](crate::Budget::PER_EXPRESSION).
    #[error("operation cancelled: actual cost limit exceeded")]
    CostLimit,
    /// The expressions that share a [`Budget`](crate::Budget) have used it up.
    #[error("validation failed due to running out of cost budget, no further validation rules will be run")]
    OutOfBudget,
    /// The expression asks the authorizer something new. Get the decision, bind it, and evaluate again.
    #[error("an authorization check has not been decided")]
    Undecided(Box<AccessCheck>),
    /// The expression makes a new call to a declared function. Get the answer, bind it, and evaluate again.
    #[error("a call has not been answered")]
    Unanswered(Box<Call>),
}

impl EvalError {
    pub(crate) fn no_overload() -> Self {
        Self::Failed("no such overload".to_owned())
    }
}

pub(crate) type Result<T, E = EvalError> = std::result::Result<T, E>;

/// An [`EvalError::Failed`] from a format string.
macro_rules! failed {
    ($($message:tt)*) => { $crate::error::EvalError::Failed(format!($($message)*)) };
}
pub(crate) use failed;
