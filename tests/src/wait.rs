//! Waiting for conditions.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Client;

/// How long anything may take. It is generous, for busy machines: only a failing test waits for it.
pub const DEADLINE: Duration = Duration::from_secs(180);

/// Polls until `condition` holds, and panics with `what` at the deadline.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Polls until `probe` gives a value, and panics with `what` at the deadline.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    poll(|| probe().ok_or(what))
}

/// Polls until `probe` succeeds, and panics with its last error at the deadline.
#[track_caller]
fn poll<T, E: std::fmt::Display>(mut probe: impl FnMut() -> Result<T, E>) -> T {
    let start = Instant::now();
    loop {
        let what = match probe() {
            Ok(value) => return value,
            Err(what) => what,
        };
        let waited = start.elapsed();
        assert!(waited < DEADLINE, "timed out after {DEADLINE:?}, waiting for: {what}");
        std::thread::sleep((waited / 10).clamp(Duration::from_millis(10), Duration::from_millis(250)));
    }
}

/// An object's condition of this type, or null.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

impl Client {
    /// Waits until the object at `path` exists and is `wanted`, and returns it. A timeout shows it as it last was.
    #[track_caller]
    pub fn wait_object(&self, path: &str, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        poll(|| {
            let reply = self.get(path);
            let object = if reply.code == 200 { reply.json() } else { return Err(format!("{what}: {reply:?}")) };
            if wanted(&object) {
                Ok(object)
            } else {
                Err(format!("{what} of {path}, with status {:#}", object["status"]))
            }
        })
    }

    /// Waits until a condition has this status, such as `"True"`, at the object's present generation. Returns the object.
    #[track_caller]
    pub fn wait_condition(&self, path: &str, kind: &str, status: &str) -> Value {
        self.wait_object(path, &format!("{kind}={status}"), |object| {
            let condition = condition(object, kind);
            let observed = condition.get("observedGeneration").unwrap_or(&object["status"]["observedGeneration"]);
            condition["status"] == status && *observed == object["metadata"]["generation"]
        })
    }

    /// Waits until `path` gives 404.
    #[track_caller]
    pub fn wait_gone(&self, path: &str) {
        poll(|| match self.get(path) {
            reply if reply.code == 404 => Ok(()),
            reply => Err(format!("404 from {reply:?}")),
        });
    }
}
