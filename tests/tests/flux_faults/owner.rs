//! A client that has one application at a time, and nobody else writes to it. No name is used twice.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use apps_tests::{Reply, Request, image, wait_until};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::fleet::Fleet;

const WORKING: &str = "registry.example/app";

/// What a client knows of one application. Each write stores a higher number.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub name: String,
    /// The highest that was acknowledged.
    pub number: u64,
    pub is_delete_asked: bool,
    /// Whether a create had no known outcome, and so could come after the delete.
    pub may_return: bool,
}

pub struct Owner<'a> {
    fleet: &'a Fleet<'a>,
    index: usize,
    rng: Rng,
    current: Record,
    earlier: Vec<Record>,
}

impl<'a> Owner<'a> {
    pub fn new(fleet: &'a Fleet, index: usize, rng: Rng) -> Self {
        Self {
            fleet,
            index,
            rng,
            current: Record { name: format!("a{index}-0"), ..Record::default() },
            earlier: Vec::new(),
        }
    }

    /// Ends with an application that ought to work.
    pub fn run(mut self) -> Vec<Record> {
        while !self.fleet.stopped.load(SeqCst) {
            let choice = self.rng.u8(..12);
            self.current.is_delete_asked |= choice == 0 && self.current.number > 0;
            self.step(if choice < 3 { image::UNPULLABLE } else { WORKING });
            // Some edits come while Flux is at work on the one before, and some after it has finished.
            let longest = if self.rng.bool() { 300 } else { 8000 };
            std::thread::sleep(Duration::from_millis(self.rng.u64(..longest)));
        }
        wait_until("the last write", || self.step(WORKING).is_some());
        self.earlier.push(self.current);
        self.earlier
    }

    /// Gives something if a create or an edit was acknowledged.
    fn step(&mut self, image: &str) -> Option<()> {
        let Fleet { kind, namespace, routes, .. } = self.fleet;
        let (route, path) = (&routes[self.rng.usize(..routes.len())], kind.path(namespace, &self.current.name));
        if self.current.is_delete_asked {
            send(route.request("DELETE", &path)).filter(|reply| reply.code == 200 || is_not_found(reply))?;
            let name = format!("a{}-{}", self.index, self.earlier.len() + 1);
            self.earlier.push(std::mem::replace(&mut self.current, Record { name, ..Record::default() }));
            return None;
        }
        let found = send(route.request("GET", &path)).filter(|reply| reply.code == 200 || is_not_found(reply))?;
        let seen = found.json()["spec"]["number"].as_u64().unwrap_or_default();
        assert!(seen >= self.current.number, "{:?} has lost a write: {found:?}", self.current);
        let spec: Value = json!({"number": seen + 1, "image": image});
        let written = if seen == 0 {
            let created =
                send(route.request("POST", &kind.collection(namespace)).json(&kind.object(&self.current.name, spec)));
            self.current.may_return |= created.is_none();
            created
        } else {
            // The test keeps a write without a known outcome from coming after a later one.
            let patch = json!([{"op": "test", "path": "/spec/number", "value": seen}, {"op": "add", "path": "/spec", "value": spec}]);
            send(route.request("PATCH", &path).body("application/json-patch+json", patch.to_string()))
        };
        written.filter(|reply| reply.code < 300)?;
        self.current.number = seen + 1;
        self.fleet.writes.fetch_add(1, SeqCst);
        Some(())
    }
}

/// None if the outcome is not known.
fn send(request: Request) -> Option<Reply> {
    request.try_send().ok().filter(|reply| reply.code < 500)
}

/// A kube-apiserver that is starting has no such path.
fn is_not_found(reply: &Reply) -> bool {
    reply.code == 404 && reply.text().contains(r#""kind":"apps""#)
}
