//! One random operation.

use std::collections::HashMap;

use apps_tests::{Reply, host_before};
use fastrand::Rng;
use serde_json::{Value, json};

use super::generate::{SPEC, metadata, pick, spec, with_removals, word};
use crate::side::{JSON, JSON_PATCH, Side, with};

const NAMES: [&str; 2] = ["a", "b"];
const MANAGERS: [&str; 4] = ["argo", "flux", "helm", "kubectl"];
const SELECTORS: [&str; 5] =
    ["", "labelSelector=a=x", "labelSelector=!b", "labelSelector=a notin (y)", "fieldSelector=metadata.name=a"];

pub struct Player {
    rng: Rng,
    /// The last two states seen of each object. The older one makes stale writes.
    copies: HashMap<&'static str, [Value; 2]>,
}

/// Who does it, and to which object.
struct Turn {
    name: &'static str,
    /// The manager, and maybe `dryRun`, as the tail of a query.
    manager: String,
    dry_run: bool,
}

impl Turn {
    fn path(&self, subresource: &str) -> String {
        format!("/{}{subresource}?fieldManager={}", self.name, self.manager)
    }
}

impl Player {
    pub fn new(rng: Rng) -> Self {
        Self { rng, copies: HashMap::new() }
    }

    /// The states that led to the last reply.
    pub fn history(&self) -> String {
        self.copies.values().flatten().map(|copy| format!("{copy}\n")).collect()
    }

    pub fn play(&mut self, side: &mut Side) {
        let rng = &mut self.rng;
        let (name, dry_run) = (pick(rng, &NAMES), rng.u8(..10) == 0);
        let turn =
            Turn { name, dry_run, manager: pick(rng, &MANAGERS).to_owned() + if dry_run { "&dryRun=All" } else { "" } };
        let reply = match rng.u8(..100) {
            0..40 => self.apply(side, &turn),
            40..52 => self.merge(side, &turn),
            52..60 => self.json_patch(side, &turn),
            60..70 => self.update(side, &turn),
            70..76 => {
                side.post(&format!("?fieldManager={}", turn.manager), &side.object_with(name, metadata(rng), spec(rng)))
            }
            76..81 => self.delete(side, &turn),
            81 => side.delete(&format!("?{}&fieldManager={}", pick(rng, &SELECTORS), turn.manager)),
            82..85 => side.merge(&turn.path(""), json!({"metadata": {"finalizers": null}})),
            85..88 => self.scale(side, &turn),
            88 => side.merge(&turn.path(""), json!({"metadata": {"managedFields": [{}]}})),
            89..92 => side.age(&format!("/{name}")),
            92..96 => side.get(&format!("/{name}")),
            _ => side.get(&format!("?{}", pick(rng, &SELECTORS))),
        };
        let body = reply.json();
        if !dry_run && body["kind"] == side.kind.kind {
            let [older, newer] = self.copies.entry(name).or_insert_with(|| [body.clone(), body.clone()]);
            *older = std::mem::replace(newer, body);
        }
    }

    /// What the player last saw of the object, or now and then what it saw before that.
    fn copy(&mut self, side: &Side, name: &str) -> Value {
        let which = usize::from(self.rng.u8(..6) > 0);
        self.copies.get(name).map_or_else(|| side.object(name, json!({})), |copies| copies[which].clone())
    }

    fn apply(&mut self, side: &mut Side, turn: &Turn) -> Reply {
        let rng = &mut self.rng;
        let config = side.object_with(turn.name, metadata(rng), spec(rng));
        let reply = side.apply_object(&format!("{}&force={}", turn.manager, rng.bool()), &config);
        // kube-apiserver has stored a null there, and would count the next write as a change even if it were none.
        if !turn.dry_run && has_emptied_metadata(&reply.json()["metadata"]) {
            return side.age(&format!("/{}", turn.name));
        }
        reply
    }

    fn merge(&mut self, side: &mut Side, turn: &Turn) -> Reply {
        let rng = &mut self.rng;
        let (mut metadata, mut spec) = (metadata(rng), spec(rng));
        with_removals(rng, &mut metadata);
        with_removals(rng, &mut spec);
        side.merge(&turn.path(""), json!({"metadata": metadata, "spec": spec}))
    }

    fn json_patch(&mut self, side: &mut Side, turn: &Turn) -> Reply {
        let rng = &mut self.rng;
        let (field, generate) = pick(rng, &SPEC);
        let path = format!("/spec/{field}");
        let operation = match rng.u8(..6) {
            0 => json!({"op": "remove", "path": path}),
            1 => {
                json!({"op": "remove", "path": pick(rng, &["/spec/ports/0", "/spec/tags/-1", "/spec/users/a", "/metadata/labels/a"])})
            }
            2 => json!({"op": "add", "path": "/spec/tags/0", "value": word(rng)}),
            3 => json!({"op": pick(rng, &["move", "copy"]), "from": "/spec/args", "path": "/spec/tags"}),
            _ => json!({"op": pick(rng, &["add", "replace"]), "path": path, "value": generate(rng)}),
        };
        side.reworded().send("PATCH", &turn.path(""), JSON_PATCH, json!([operation]))
    }

    fn update(&mut self, side: &mut Side, turn: &Turn) -> Reply {
        let mut object = self.copy(side, turn.name);
        let rng = &mut self.rng;
        for (part, changes) in [("metadata", metadata(rng)), ("spec", spec(rng))] {
            for (field, value) in changes.as_object().into_iter().flatten() {
                object[part][field] = if rng.u8(..4) == 0 { Value::Null } else { value.clone() };
            }
        }
        // Old clients drop the field that they do not know.
        if rng.bool() {
            object = with(&object, "/metadata/managedFields", Value::Null);
        }
        if host_before(34, "an update with a UID, which gets 409 there if the object is gone") {
            object = with(&object, "/metadata/uid", Value::Null);
        }
        side.put(&turn.path(""), &object)
    }

    fn delete(&mut self, side: &mut Side, turn: &Turn) -> Reply {
        let copy = self.copy(side, turn.name);
        let mut options = json!({});
        if let Some(field) = pick(&mut self.rng, &[None, Some("uid"), Some("resourceVersion")]) {
            options["preconditions"][field] = copy["metadata"][field].clone();
        }
        // For real, the garbage collector would join in at a time of its own.
        if turn.dry_run {
            options["dryRun"] = json!(["All"]);
            options["propagationPolicy"] = pick(&mut self.rng, &["Foreground", "Background"]).into();
        }
        side.send("DELETE", &format!("/{}", turn.name), JSON, options)
    }

    /// Always to a new number: kube-apiserver garbles managedFields when a Scale is written unchanged.
    fn scale(&mut self, side: &mut Side, turn: &Turn) -> Reply {
        side.merge(&turn.path("/scale"), json!({"spec": {"replicas": self.rng.i32(10..)}}))
    }
}

/// Whether a map or list in the metadata is gone while a manager still owns it.
fn has_emptied_metadata(metadata: &Value) -> bool {
    let entries = metadata["managedFields"].as_array().into_iter().flatten();
    let mut owned =
        entries.filter_map(|entry| entry["fieldsV1"]["f:metadata"].as_object()).flat_map(|fields| fields.keys());
    owned.any(|field| field.strip_prefix("f:").is_some_and(|name| metadata.get(name).is_none()))
}
