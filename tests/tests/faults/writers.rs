//! Clients that write. Each write appends a number of its own to an object's log, so a lost one shows.

use std::sync::atomic::Ordering::SeqCst;

use apps_tests::{Kind, Request};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::history::{self, Seen, Version};
use crate::workload::{Route, Workload};

/// The prefix of the releases' names.
pub const PREFIX: &str = "ledger-";
/// An object whose log is this long is deleted, and then created again.
const FULL: usize = 24;
const JSON_PATCH: &str = "application/json-patch+json";

fn append(path: &str, number: u64) -> String {
    json!([{"op": "add", "path": path, "value": number}]).to_string()
}

impl Workload {
    /// One write of any kind.
    pub fn write(&self, route: &Route, rng: &mut Rng) {
        let (name, number) = (Self::any_name(rng), self.tick());
        let (client, path) = (&route.client, self.path(&name));
        let request = match rng.u8(..8) {
            0 => return self.write_release(&name, number),
            1..4 => client.request("PATCH", &path).body(JSON_PATCH, append("/spec/log/-", number)),
            // The read is on any route, so the writing replica's cache may not have that version yet.
            choice => match self.get(&self.routes[rng.usize(..self.routes.len())], &name) {
                None => {
                    client.request("POST", &self.collection()).json(&self.kind.object(&name, json!({"log": [number]})))
                }
                Some(object) if Version::of(&object).log.len() >= FULL => return self.delete(route, &object),
                Some(mut object) => {
                    object["spec"]["log"].as_array_mut().unwrap().push(number.into());
                    if choice < 7 {
                        client.request("PUT", &path).json(&object)
                    } else {
                        // The UID keeps the apply from creating the object again, with its old log.
                        object["metadata"].as_object_mut().unwrap().remove("managedFields");
                        let apply = client.request("PATCH", &format!("{path}?fieldManager=faults&force=true"));
                        apply.body("application/apply-patch+yaml", object.to_string())
                    }
                }
            },
        };
        if self.send_write(route.name, &name, number, request, Version::of) {
            route.writes.fetch_add(1, SeqCst);
        }
    }

    /// A write that no replica has a part in.
    fn write_release(&self, name: &str, number: u64) {
        let path = Kind::releases().path(&self.namespace, &format!("{PREFIX}{name}"));
        let request = self.admin.request("PATCH", &path).body(JSON_PATCH, append("/spec/values/log/-", number));
        self.send_write("the release", name, number, request, |release| Version {
            revision: history::revision(release),
            log: history::log(&release["spec"]["values"]),
        });
    }

    /// Whether the write was acknowledged.
    fn send_write(
        &self,
        route: &'static str,
        name: &str,
        number: u64,
        request: Request,
        version: fn(&Value) -> Version,
    ) -> bool {
        let start = self.tick();
        match self.send(route, name, request) {
            Some(reply) if reply.code < 300 => {
                self.record(route, start, Seen::Wrote { name: name.into(), number, version: version(&reply.json()) });
                self.count("writes acknowledged", 1);
                return true;
            }
            Some(reply) if reply.code < 500 => self.record(route, start, Seen::Refused { number }),
            _ => self.count("writes without a known outcome", 1),
        }
        false
    }

    fn delete(&self, route: &Route, object: &Value) {
        let (name, revision, start) = (history::name(object), history::revision(object), self.tick());
        let options = json!({"preconditions": {"resourceVersion": revision.to_string()}});
        let reply = self.send(route.name, &name, route.client.request("DELETE", &self.path(&name)).json(&options));
        let acknowledged = match reply.map(|reply| reply.code) {
            Some(..300) => true,
            Some(400..500) => return,
            _ => false,
        };
        self.count(if acknowledged { "writes acknowledged" } else { "writes without a known outcome" }, 1);
        self.record(route.name, start, Seen::Deleted { name, revision, acknowledged });
    }
}
