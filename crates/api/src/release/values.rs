//! An application's spec in its release's `spec.values`, and back.

use serde_json::{Map, Value};

use super::Release;

/// Whether a top-level key of the values is the platform's: hidden from tenants, refused on write, kept on update.
pub(crate) fn is_platform_key(key: &str) -> bool {
    key.starts_with('_')
}

impl Release {
    /// The values that are the tenant's.
    pub(crate) fn tenant_values(&self) -> Option<Value> {
        let mut values: Map<String, Value> = self.spec.get("values")?;
        values.retain(|key, _| !is_platform_key(key));
        Some(values.into())
    }

    /// Replaces the values that are the tenant's.
    pub(crate) fn set_tenant_values(&mut self, spec: Option<Value>) {
        let mut platform: Map<String, Value> = self.spec.get("values").unwrap_or_default();
        platform.retain(|key, _| is_platform_key(key));
        let values = match spec {
            Some(Value::Object(mut values)) => {
                values.append(&mut platform);
                values.into()
            }
            _ if platform.is_empty() => Value::Null,
            _ => platform.into(),
        };
        self.spec.set("values", &values);
    }
}
