//! One side of a scenario: a client of one kind that keeps what it saw.

use apps_tests::{Client, Event, Kind, Reply, Request, Watch, host_before, yaml_documents};
use serde_json::{Value, json};

use crate::fixture::FIXTURE;
use crate::normalize::{LONG_AGO, Normalizer, causes, differences};

pub const JSON: &str = "application/json";
pub const YAML: &str = "application/yaml";
pub const MERGE_PATCH: &str = "application/merge-patch+json";
pub const JSON_PATCH: &str = "application/json-patch+json";
pub const APPLY_PATCH: &str = "application/apply-patch+yaml";

/// Plays a scenario against the native kind and then against ours, in one new namespace, and compares what they saw.
pub fn scenario(play: impl Fn(&mut Side)) {
    scenario_of(&FIXTURE.ours, &FIXTURE.native, play);
}

/// As [`scenario`], for other twins.
pub fn scenario_of(ours: &Kind, native: &Kind, play: impl Fn(&mut Side)) {
    let namespace = FIXTURE.cluster.namespace();
    let mut native = Side::new(native, &namespace);
    play(&mut native);
    assert!(!native.seen.is_empty(), "the scenario compares nothing");

    let mut ours = Side { expected: Some(native.seen), ..Side::new(ours, &namespace) };
    play(&mut ours);
    assert_eq!(ours.mismatches, 0, "replies differ, as printed above");
    assert_eq!(Some(ours.seen.len()), ours.expected.map(|expected| expected.len()));
}

/// Paths are relative to the collection: `""`, `"?limit=1"` or `"/name/scale"`.
pub struct Side {
    pub kind: Kind,
    pub namespace: String,
    pub client: Client,
    /// How many replies so far differed from the native kind's.
    pub mismatches: usize,
    seen: Vec<Value>,
    expected: Option<Vec<Value>>,
    normalizer: Normalizer,
    reworded: bool,
}

impl Side {
    /// Our kind alone, in a new namespace, for what a CRD has no counterpart of.
    pub fn ours() -> Self {
        Self::new(&FIXTURE.ours, &FIXTURE.cluster.namespace())
    }

    pub fn new(kind: &Kind, namespace: &str) -> Self {
        Self {
            kind: kind.clone(),
            namespace: namespace.to_owned(),
            client: FIXTURE.cluster.admin.clone(),
            mismatches: 0,
            seen: Vec::new(),
            expected: None,
            normalizer: Normalizer::default(),
            reworded: false,
        }
    }

    /// Keeps any value for comparison.
    pub fn note(&mut self, what: &str, mut value: Value) {
        self.normalizer.value(&mut value);
        if let Some(expected) = &self.expected {
            let mut lines = Vec::new();
            differences("", expected.get(self.seen.len()), Some(&value), &mut lines);
            if !lines.is_empty() {
                self.mismatches += 1;
                eprintln!("step {}: {what:.1500}\n{}", self.seen.len(), lines.join("\n"));
            }
        }
        self.seen.push(value);
    }

    /// The next refusal may be worded differently, because the native wording is that of a Go library.
    pub fn reworded(&mut self) -> &mut Self {
        self.reworded = true;
        self
    }

    pub fn path(&self, path: &str) -> String {
        self.kind.collection(&self.namespace) + path
    }

    pub fn object(&self, name: &str, spec: Value) -> Value {
        self.kind.object(name, spec)
    }

    /// An object with more metadata than its name.
    pub fn object_with(&self, name: &str, mut metadata: Value, spec: Value) -> Value {
        metadata["name"] = name.into();
        let mut object = self.object(name, spec);
        object["metadata"] = metadata;
        object
    }

    /// Sends a request, and keeps the reply's code, type, warnings and body.
    pub fn record(&mut self, what: &str, request: Request) -> Reply {
        let reply = request.send();
        let mut body = if reply.header("Content-Type") == Some(YAML) {
            yaml_documents(&reply.text()).remove(0)
        } else {
            reply.json()
        };
        if (std::mem::take(&mut self.reworded) || host_before(34, "the wording of refusals")) && reply.code >= 400 {
            causes(body.as_object_mut().expect("a Status"));
            body["message"] = Value::Null;
            let causes = body.pointer_mut("/details/causes").and_then(Value::as_array_mut);
            causes.into_iter().flatten().for_each(|cause| cause["message"] = Value::Null);
        }
        let mut warnings = reply.warnings();
        warnings.sort();
        if host_before(34, "the wording of warnings") {
            warnings.fill("<any>".into());
        }
        self.note(
            what,
            json!({"code": reply.code, "type": reply.header("Content-Type"), "warnings": warnings, "body": body}),
        );
        reply
    }

    pub fn send(&mut self, method: &str, path: &str, content_type: &str, body: impl ToString) -> Reply {
        let body = body.to_string();
        self.record(
            &format!("{method} {path} {body}"),
            self.client.request(method, &self.path(path)).body(content_type, body),
        )
    }

    pub fn get(&mut self, path: &str) -> Reply {
        self.get_as(path, JSON)
    }

    pub fn get_as(&mut self, path: &str, accept: &str) -> Reply {
        self.record(
            &format!("GET {path} as {accept}"),
            self.client.request("GET", &self.path(path)).header("Accept", accept),
        )
    }

    pub fn post(&mut self, query: &str, object: &Value) -> Reply {
        self.send("POST", query, JSON, object)
    }

    /// Creates an object, which must succeed.
    pub fn create(&mut self, name: &str, metadata: Value, spec: Value) -> Value {
        self.post("", &self.object_with(name, metadata, spec)).expect(201)
    }

    pub fn put(&mut self, path: &str, object: &Value) -> Reply {
        self.send("PUT", path, JSON, object)
    }

    pub fn merge(&mut self, path: &str, patch: Value) -> Reply {
        self.send("PATCH", path, MERGE_PATCH, patch)
    }

    /// Applies this spec to the object `a`. `manager` may go on with more of the query.
    pub fn apply(&mut self, manager: &str, spec: Value) -> Reply {
        self.apply_object(manager, &self.object("a", spec))
    }

    pub fn apply_object(&mut self, manager: &str, object: &Value) -> Reply {
        self.send("PATCH", &format!("/{}?fieldManager={manager}", name(object)), APPLY_PATCH, object)
    }

    pub fn delete(&mut self, path: &str) -> Reply {
        self.record(&format!("DELETE {path}"), self.client.request("DELETE", &self.path(path)))
    }

    /// Sets the time of each of an object's managedFields to [`LONG_AGO`].
    pub fn age(&mut self, path: &str) -> Reply {
        let object = self.client.get(&self.path(path)).json();
        let mut entries = object["metadata"]["managedFields"].clone();
        entries.as_array_mut().into_iter().flatten().for_each(|entry| entry["time"] = LONG_AGO.into());
        // A write that changes only times is ignored, so another field comes and goes with it.
        self.merge(
            &format!("{path}?fieldManager=clock"),
            json!({"metadata": {"managedFields": entries, "generateName": "x"}}),
        );
        self.merge(path, json!({"metadata": {"generateName": null}}))
    }

    /// The collection's current resourceVersion.
    pub fn now(&self) -> String {
        version(&self.client.get(&self.path("?limit=1")).ok()).to_owned()
    }

    pub fn watch(&self, query: &str) -> Watch {
        self.client.watch(&self.path(query))
    }

    /// Keeps a watch's next `count` changes, and returns each as its type and name.
    pub fn changes(&mut self, watch: &mut Watch, count: usize) -> Vec<String> {
        let events: Vec<_> = (0..count).map(|_| watch.change()).collect();
        events.iter().map(|event| self.note_event(event)).collect()
    }

    pub fn note_event(&mut self, event: &Event) -> String {
        let summary = format!("{} {}", event.kind, name(&event.object));
        self.note(&summary, json!({"type": event.kind, "object": event.object}));
        summary
    }
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

pub fn version(object: &Value) -> &str {
    object["metadata"]["resourceVersion"].as_str().expect("a resourceVersion")
}

/// The names of a list's items.
pub fn names(list: &Value) -> Vec<&str> {
    list["items"].as_array().expect("a list").iter().map(name).collect()
}

/// A copy of `object` with a value put at a JSON pointer whose parent exists.
pub fn with(object: &Value, pointer: &str, value: impl Into<Value>) -> Value {
    let (mut object, (parent, key)) = (object.clone(), pointer.rsplit_once('/').expect("a pointer"));
    object.pointer_mut(parent).expect("the parent exists")[key] = value.into();
    object
}

/// The path of the release of the Widget `a`.
pub fn release_path(side: &Side) -> String {
    Kind::releases().path(&side.namespace, "widget-a")
}

/// A release that belongs to no kind.
pub fn create_foreign_release(side: &Side, name: &str) -> Value {
    let spec = json!({"interval": "5m", "chartRef": {"kind": "OCIRepository", "name": "other"}});
    side.client.post(&Kind::releases().collection(&side.namespace), &Kind::releases().object(name, spec)).expect(201)
}
