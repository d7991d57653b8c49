//! Reading what an application's outputs need. It is done afresh each time, so no Secret's data is ever kept.

use apps_api::values::{Lookup, Resolved, Step};
use apps_api::{Kind, Release};
use apps_client::HostError;
use apps_machinery::text::quote;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::Server;

/// What one application's outputs may read.
const MAX_LOOKUPS: usize = 64;

/// An object that a result depends on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependency {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl Dependency {
    pub fn secret(namespace: &str, name: &str) -> Self {
        Self { api_version: "v1".into(), kind: "Secret".into(), namespace: namespace.into(), name: name.into() }
    }
}

/// The outputs of the release's object. `will_read` is told of each object before it is read.
pub async fn resolve(
    server: &Server,
    kind: &Kind,
    release: &Release,
    will_read: &(dyn Fn(Dependency) + Sync),
) -> Result<Resolved, HostError> {
    let (object, mut answers) = (kind.read(release), Vec::new());
    // Two keys of one Secret must come from one version of it.
    let mut read = Vec::<((String, String), Option<Value>)>::new();
    loop {
        let lookup = match kind.resolve_outputs(&object, &answers) {
            Step::Done(resolved) => return Ok(resolved),
            Step::Needs(lookup) => lookup,
        };
        let wanted = (lookup.object().0.to_owned(), lookup.object().1.to_owned());
        if read.len() < MAX_LOOKUPS && !read.iter().any(|(known, _)| *known == wanted) {
            read.push((wanted.clone(), from_tree(server, release, &lookup, will_read).await?));
        }
        let answer = match read.iter().find(|(known, _)| *known == wanted) {
            Some((_, object)) => answer(&lookup, object.as_ref()),
            None => Err(format!("the outputs read more than {MAX_LOOKUPS} objects")),
        };
        answers.push((lookup, answer));
    }
}

async fn from_tree(
    server: &Server,
    release: &Release,
    lookup: &Lookup,
    will_read: &(dyn Fn(Dependency) + Sync),
) -> Result<Option<Value>, HostError> {
    let (kind, name) = lookup.object();
    if lookup.key().is_some() {
        // Where an operator will most likely make it, if it is not there yet.
        will_read(Dependency::secret(&release.metadata.namespace, name));
    }
    let Some(node) = server.inspector.find(release, kind, name).await? else { return Ok(None) };
    let id = node.id.clone();
    if lookup.key().is_some() && id.api_version != "v1" {
        return Ok(None);
    }
    will_read(Dependency { api_version: id.api_version, kind: id.kind, namespace: id.namespace, name: id.name });
    server.inspector.fetch(&node).await
}

fn answer(lookup: &Lookup, object: Option<&Value>) -> Result<Value, String> {
    let (kind, name) = lookup.object();
    let object = object.ok_or_else(|| format!("the application has no {} called {}", quote(kind), quote(name)))?;
    match lookup.key() {
        Some(key) => {
            secret_text(object, key).map(Value::from).map_err(|why| format!("the Secret {} {why}", quote(name)))
        }
        None => Ok(object.clone()),
    }
}

/// One key of a Secret, or the end of a sentence about that Secret.
pub fn secret_text(secret: &Value, key: &str) -> Result<String, String> {
    let encoded = secret["data"][key].as_str().ok_or_else(|| format!("has no key {}", quote(key)))?;
    let text = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.ok_or_else(|| format!("has something other than UTF-8 text in the key {}", quote(key)))
}
