//! What is said of one object.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{cut, text};

const MAX_MESSAGE: usize = 512;
const MAX_REASON: usize = 64;

/// An object's state, in the terms of kstatus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "documented variants would become a oneOf in OpenAPI")]
pub enum Health {
    Current,
    InProgress,
    Failed,
    Terminating,
    Missing,
    #[default]
    Unknown,
}

/// How much a verdict tells of why an application does not work. Each explains those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clue {
    /// It explains nothing: a pod that is starting, going or was replaced.
    #[default]
    None,
    /// It is on its way.
    Progress,
    /// A container runs, and is not ready.
    Unready,
    /// A claim waits, perhaps only for its pod.
    Unbound,
    /// It has given up, for a reason that may lie in what it owns.
    Symptom,
    /// Its latest event is a warning.
    Warning,
    /// Something that someone has to put right.
    Fault,
    /// A claim that cannot be bound, and so keeps its pod from a node.
    Storage,
    /// It is not there.
    Missing,
}

/// What is said of one object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// Its state.
    pub health: Health,
    /// One word that can be a condition's reason. Empty when all is well.
    pub reason: String,
    /// For people.
    pub message: String,
    /// How much it explains.
    pub clue: Clue,
}

impl Verdict {
    /// The reason of whatever is merely on its way.
    pub const PROGRESSING: &str = "Progressing";

    /// The reason of what is not there.
    pub const MISSING: &str = "ObjectMissing";

    /// `reason` and `message` may be anyone's text.
    pub fn new(health: Health, clue: Clue, reason: &str, message: impl AsRef<str>) -> Self {
        let is_word = reason.len() <= MAX_REASON
            && reason.starts_with(|first: char| first.is_ascii_alphabetic())
            && reason.chars().all(|character| character.is_ascii_alphanumeric());
        let reason = match health {
            _ if is_word => reason,
            Health::Current => "",
            Health::Failed => "Failed",
            _ => Self::PROGRESSING,
        };
        Self { health, clue, reason: reason.to_owned(), message: cut(message.as_ref().trim(), MAX_MESSAGE) }
    }

    /// It works.
    pub fn current(message: impl AsRef<str>) -> Self {
        Self::new(Health::Current, Clue::None, "", message)
    }

    /// It is on its way.
    pub fn in_progress(message: impl AsRef<str>) -> Self {
        Self::new(Health::InProgress, Clue::Progress, "", message)
    }

    /// It is not there.
    pub fn missing() -> Self {
        Self::new(Health::Missing, Clue::Missing, Self::MISSING, "it is missing")
    }

    /// We cannot tell, and so it does not count.
    pub fn unknown(why: &str) -> Self {
        Self::new(Health::Unknown, Clue::None, "Unknown", why)
    }

    /// In the words of one of the object's conditions.
    pub(crate) fn of_condition(health: Health, clue: Clue, condition: &Value) -> Self {
        let (reason, message) = (text(condition, "/reason"), text(condition, "/message"));
        let plain = format!("{} is {} {reason}", text(condition, "/type"), text(condition, "/status"));
        Self::new(health, clue, reason, if message.is_empty() { &plain } else { message })
    }

    /// Whether it keeps its application from being ready.
    pub fn is_unhealthy(&self) -> bool {
        !matches!(self.health, Health::Current | Health::Unknown)
    }
}
