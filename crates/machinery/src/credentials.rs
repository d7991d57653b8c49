//! What the credentials subresource gives.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An application's outputs, the sensitive ones too.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Credentials {
    /// The group and version.
    pub api_version: String,
    /// The kind.
    pub kind: String,
    /// Every output that has a value, as text.
    pub data: BTreeMap<String, String>,
    /// Why the others have none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
}
