//! Faults in the content of the input. Any other error means that there is no verdict.

use std::fmt;

use crate::input::Position;

/// A fault in the input that stops a command.
#[derive(Debug)]
pub struct Finding {
    /// The file, and where in it.
    pub place: Option<(String, Option<Position>)>,
    pub message: String,
}

impl Finding {
    /// An error about a file.
    pub fn at(file: &str, position: Option<Position>, message: impl ToString) -> anyhow::Error {
        Self { place: Some((file.into(), position)), message: message.to_string() }.into()
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some((file, Some(position))) => write!(f, "{file}:{position}: {}", self.message),
            Some((file, None)) => write!(f, "{file}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Finding {}

/// An error that is a [`Finding`] with no place.
macro_rules! finding {
    ($($message:tt)*) => { anyhow::Error::new($crate::Finding { place: None, message: format!($($message)*) }) };
}
pub(crate) use finding;
