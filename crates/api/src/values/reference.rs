//! `secretKey()` and `output()`: values that the release does not hold.

use apps_cel::{Call, Function};
use apps_machinery::names;
use apps_machinery::text::quote;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::text::REFERENCE;

const SECRET_KEY: &str = "secretKey";
pub(super) const OUTPUT: &str = "output";
pub(super) const FUNCTIONS: [Function; 2] = [
    Function { name: SECRET_KEY, arity: 2, result: REFERENCE },
    Function { name: OUTPUT, arity: 3, result: REFERENCE },
];

/// One string of the values that comes from another object in the namespace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    /// The keys that lead to the value.
    pub path: Vec<String>,
    /// The object.
    #[serde(flatten)]
    pub source: Source,
    /// The Secret's key, or the application's output.
    pub key: String,
}

/// What a reference reads, and so what a caller needs a right to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    /// A Secret, by name.
    Secret(String),
    /// An application.
    Application {
        /// Its kind.
        kind: String,
        /// Its name.
        name: String,
    },
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Secret(name) => write!(f, "the Secret {}", quote(name)),
            Self::Application { kind, name } => write!(f, "{kind} {}", quote(name)),
        }
    }
}

impl Reference {
    pub(super) fn new(path: Vec<String>, call: &Call) -> Result<Self, String> {
        let (source, name, key) = match call.args.as_slice() {
            [name, key] => (Source::Secret(name.clone()), name, key),
            [kind, _, _] if !kind.is_ascii() || !names::dns1035_label(&kind.to_lowercase()).is_empty() => {
                return Err(format!("{} is not the name of a kind", quote(kind)));
            }
            [kind, name, key] => (Source::Application { kind: kind.clone(), name: name.clone() }, name, key),
            _ => return Err("is no reference".to_owned()),
        };
        if !names::dns1123_subdomain(name).is_empty() {
            return Err(format!("{} is not the name of an object", quote(name)));
        }
        check_key(key).map(|()| Self { path, source, key: key.clone() })
    }

    /// The value's path, for a message.
    pub fn field(&self) -> String {
        super::text::one_line(&format!("values.{}", self.path.join(".")))
    }

    /// Puts `text` at this reference's path in `values`.
    pub(super) fn fill(&self, values: &mut Value, text: &str) {
        let patch = self.path.iter().rev().fold(Value::from(text), |inner, key| Value::from_iter([(key, inner)]));
        json_patch::merge(values, &patch);
    }
}

/// Kubernetes' rule for the keys of a Secret.
pub(super) fn check_key(key: &str) -> Result<(), String> {
    let is_plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if is_plain && (1..=253).contains(&key.len()) && key != "." && !key.starts_with("..") {
        return Ok(());
    }
    Err(format!("{} cannot be the key of a Secret, which has letters, digits, '-', '_' and '.'", quote(key)))
}
