//! The paths and operations of a kind.
//!
//! `kubectl explain` finds a kind through the `x-kubernetes-group-version-kind` of an operation. kubectl leaves
//! validation to the server only if `patch` has `fieldValidation` inline, and sends strategic merge patches only if
//! they are listed.

use apps_machinery::{Subresource, Verb};
use serde_json::{Map, Value, json};

use super::{Document, KindDocument, meta};
use crate::publish::Version;

/// A query parameter: its name, type and meaning.
type Parameter = (&'static str, &'static str, &'static str);

const DRY_RUN: Parameter = ("dryRun", "string", "All: check the request and store nothing.");
const RESOURCE_VERSION: Parameter = ("resourceVersion", "string", "The oldest version that may be served.");
const LABELS: Parameter = ("labelSelector", "string", "Only objects with these labels.");
const FIELDS: Parameter = ("fieldSelector", "string", "Only objects with this name or namespace.");
const MANAGER: Parameter = ("fieldManager", "string", "Who makes this change.");
const VALIDATION: Parameter =
    ("fieldValidation", "string", "Ignore, Warn or Strict, for unknown and duplicate fields.");
const GRACE: Parameter = ("gracePeriodSeconds", "integer", "Seconds before the object is deleted.");
const PROPAGATION: Parameter = ("propagationPolicy", "string", "Orphan, Background or Foreground.");
const LIST: &[Parameter] = &[
    ("allowWatchBookmarks", "boolean", "Send BOOKMARK events."),
    ("continue", "string", "The token of the next page."),
    FIELDS,
    LABELS,
    ("limit", "integer", "The size of a page."),
    RESOURCE_VERSION,
    ("resourceVersionMatch", "string", "Exact or NotOlderThan."),
    ("sendInitialEvents", "boolean", "Start a watch with the current objects."),
    ("timeoutSeconds", "integer", "End the call after this long."),
    ("watch", "boolean", "Stream changes."),
];
const LOG: &[Parameter] = &[
    ("container", "string", "Only containers of this name."),
    ("follow", "boolean", "Go on streaming, also from pods that start later."),
    ("limitBytes", "integer", "Only so many bytes of each container."),
    ("pod", "string", "Only this pod. Without it, each line starts with its pod and container."),
    ("previous", "boolean", "The logs from before the last restart."),
    ("sinceSeconds", "integer", "Only lines that are at most so old."),
    ("sinceTime", "string", "Only lines after this time, in RFC 3339."),
    ("tailLines", "integer", "Only the last so many lines of each container."),
    ("timestamps", "boolean", "Add each line's time."),
];

const OBJECT_TYPES: &[&str] = &["application/json", "application/yaml"];
const PATCH_TYPES: &[&str] =
    &["application/apply-patch+yaml", "application/json-patch+json", "application/merge-patch+json"];

/// A verb's HTTP method, its `x-kubernetes-action`, the start of its `operationId`, and its query parameters.
fn terms(verb: Verb) -> (&'static str, &'static str, &'static str, &'static [Parameter]) {
    const WRITE: &[Parameter] = &[DRY_RUN, MANAGER, VALIDATION];
    const PATCH: &[Parameter] =
        &[DRY_RUN, MANAGER, VALIDATION, ("force", "boolean", "Take over others' fields in an apply.")];
    match verb {
        Verb::List | Verb::Watch => ("get", "list", "list", LIST),
        Verb::Create => ("post", "post", "create", WRITE),
        Verb::DeleteCollection => {
            ("delete", "deletecollection", "deleteCollection", &[DRY_RUN, FIELDS, GRACE, LABELS, PROPAGATION])
        }
        Verb::Get => ("get", "get", "read", &[RESOURCE_VERSION]),
        Verb::Update => ("put", "put", "replace", WRITE),
        Verb::Patch => ("patch", "patch", "patch", PATCH),
        Verb::Delete => ("delete", "delete", "delete", &[DRY_RUN, GRACE, PROPAGATION]),
    }
}

/// What the operations of one path work on.
struct Subject<'a> {
    /// The end of each `operationId`.
    id: String,
    schema: &'a str,
    list: &'a str,
    gvk: Value,
    /// It has parameters of its own, and is text.
    is_log: bool,
}

impl Document<'_> {
    pub(super) fn paths(&self, kind: &KindDocument, list: &str) -> Vec<(String, Value)> {
        use Verb::{Create, Delete, DeleteCollection, Get, List, Patch, Update};

        let (base, name) = (format!("/apis/{}/{}", self.group, self.version), kind.kind);
        let collection = format!("{base}/namespaces/{{namespace}}/{}", kind.plural);
        let subject = |id: String| Subject { id, schema: name, list, gvk: self.gvk(name), is_log: false };
        let namespaced = |subresource: &str| subject(format!("Namespaced{name}{subresource}"));
        let mut paths = vec![
            self.path(format!("{base}/{}", kind.plural), &[List], &subject(format!("{name}ForAllNamespaces"))),
            self.path(format!("{collection}/{{name}}"), &[Get, Update, Patch, Delete], &namespaced("")),
        ];
        for subresource in &kind.subresources {
            let (described, own) = (subresource.describe(), [self.group, self.version, name]);
            let [group, version, kind] = subresource.kind(own);
            let schema = match subresource {
                Subresource::Status | Subresource::Log => name,
                Subresource::Resources => meta::RESOURCES,
                Subresource::Credentials => meta::CREDENTIALS,
                Subresource::Scale => meta::SCALE,
            };
            let title = described.name[..1].to_uppercase() + &described.name[1..];
            let gvk = json!({"group": group, "version": version, "kind": kind});
            let subject = Subject { schema, gvk, is_log: *subresource == Subresource::Log, ..namespaced(&title) };
            paths.push(self.path(format!("{collection}/{{name}}/{}", described.name), described.verbs, &subject));
        }
        paths.push(self.path(collection, &[List, Create, DeleteCollection], &namespaced("")));
        paths
    }

    fn path(&self, path: String, verbs: &[Verb], subject: &Subject) -> (String, Value) {
        let mut item: Map<_, _> =
            verbs.iter().map(|verb| (terms(*verb).0.into(), self.operation(*verb, subject))).collect();
        let variables = [("name", "string", "The object's name."), ("namespace", "string", "The object's namespace.")];
        let used = variables.iter().filter(|(name, ..)| path.contains(&format!("{{{name}}}")));
        item.insert("parameters".into(), used.map(|variable| self.parameter(variable, "path")).collect());
        (path, item.into())
    }

    fn parameter(&self, (name, r#type, description): &Parameter, place: &str) -> Value {
        let mut parameter = json!({"name": name, "in": place, "description": description});
        match self.format {
            Version::V2 => parameter["type"] = json!(r#type),
            Version::V3 => parameter["schema"] = json!({"type": r#type}),
        }
        if place == "path" {
            parameter["required"] = true.into();
        }
        parameter
    }

    fn operation(&self, verb: Verb, subject: &Subject) -> Value {
        let (_, action, prefix, query) = terms(verb);
        let query = if subject.is_log { LOG } else { query };
        let mut parameters: Vec<_> = query.iter().map(|parameter| self.parameter(parameter, "query")).collect();
        let (answer, body) = match verb {
            Verb::List | Verb::Watch => (subject.list, None),
            Verb::Get => (subject.schema, None),
            Verb::Create | Verb::Update => (subject.schema, Some((OBJECT_TYPES, self.reference(subject.schema), true))),
            Verb::Patch => (subject.schema, Some((PATCH_TYPES, json!({"type": "object"}), true))),
            Verb::Delete | Verb::DeleteCollection => {
                (meta::STATUS, Some((OBJECT_TYPES, self.reference(meta::DELETE_OPTIONS), false)))
            }
        };
        let words =
            self.group.split(['.', '-']).chain([self.version]).filter(|word| word.is_ascii() && !word.is_empty());
        let group: String = words.map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        let mut operation = json!({
            "operationId": format!("{prefix}{group}{}", subject.id),
            "x-kubernetes-action": action,
            "x-kubernetes-group-version-kind": subject.gvk,
        });
        let (code, outcome) = if verb == Verb::Create { ("201", "Created") } else { ("200", "OK") };
        let (produced, answer) = match subject.is_log {
            true => (&["text/plain"][..], json!({"type": "string"})),
            false => (OBJECT_TYPES, self.reference(answer)),
        };
        let content =
            |types: &[&str], schema: &Value| types.iter().map(|it| (*it, json!({"schema": schema}))).collect::<Value>();
        if self.format == Version::V2 {
            operation["produces"] = json!(produced);
            operation["responses"] = json!({code: {"description": outcome, "schema": answer}});
            if let Some((types, schema, required)) = body {
                operation["consumes"] = json!(types);
                parameters.push(json!({"name": "body", "in": "body", "required": required, "schema": schema}));
            }
        } else {
            operation["responses"] = json!({code: {"description": outcome, "content": content(produced, &answer)}});
            if let Some((types, schema, required)) = body {
                operation["requestBody"] = json!({"required": required, "content": content(types, &schema)});
            }
        }
        operation["parameters"] = parameters.into();
        operation
    }
}
