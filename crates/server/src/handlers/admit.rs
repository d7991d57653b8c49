//! A request's way through the cluster's admission.

use apps_admission::{Mutable, Operation, Request};
use apps_api::write::Edit;
use apps_machinery::ApiError;
use apps_machinery::managed::{FieldManager, Shape};
use apps_machinery::options::DeleteOptions;
use serde_json::{Value, json};

use super::call::Call;

/// A half of admission, with the object unless this is a delete.
enum Phase<'a> {
    Mutate(Option<Mutable<'a>>),
    Validate(Option<&'a Value>),
}

/// What one request is to admission, apart from what its URL says.
struct Subject<'a> {
    name: &'a str,
    old: Option<&'a Value>,
    dry_run: bool,
    delete: Option<&'a DeleteOptions>,
}

impl<'a> Subject<'a> {
    fn write(edit: &Edit, name: &'a str, old: Option<&'a Value>) -> Self {
        Self { name, old, dry_run: edit.options.dry_run, delete: None }
    }
}

/// Runs mutating admission on a conformed object, and leaves it conformed.
pub async fn mutate(call: &Call, edit: &Edit, object: &mut Value, old: Option<&Value>) -> Result<(), ApiError> {
    let name = object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
    let default =
        |object: &mut Value| object.get_mut("spec").into_iter().for_each(|spec| call.kind.apply_defaults(spec));
    let target = Mutable { object, fields: &call.kind.fields, default: &default };
    match admit(call, Subject::write(edit, &name, old), Phase::Mutate(Some(target))).await? {
        Some(before) => call.write(edit).after_mutation(object, &before, old),
        None => Ok(()),
    }
}

/// Runs mutating admission on a Scale.
pub async fn mutate_scale(call: &Call, edit: &Edit, scale: &mut Value, old: &Value) -> Result<(), ApiError> {
    let fields = FieldManager::new(&call.kind.resource, Shape::Deduced);
    let target = Mutable { object: scale, fields: &fields, default: &|_| () };
    admit(call, Subject::write(edit, &call.target.name, Some(old)), Phase::Mutate(Some(target))).await.map(drop)
}

/// Runs validating admission on a valid object, or on its Scale if that is what the client wrote.
pub async fn validate(call: &Call, edit: &Edit, object: &Value, old: Option<&Value>) -> Result<(), ApiError> {
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    admit(call, Subject::write(edit, name, old), Phase::Validate(Some(object))).await.map(drop)
}

/// Runs validating admission on a create that stores nothing.
pub async fn request(call: &Call, object: &Value) -> Result<(), ApiError> {
    let subject = Subject { name: &call.target.name, old: None, dry_run: false, delete: None };
    admit(call, subject, Phase::Validate(Some(object))).await.map(drop)
}

/// Runs both phases for one object. As in kube-apiserver, the delete of a collection has no name.
pub async fn delete(call: &Call, old: &Value, options: &DeleteOptions) -> Result<(), ApiError> {
    for phase in [Phase::Mutate(None), Phase::Validate(None)] {
        let subject =
            Subject { name: &call.target.name, old: Some(old), dry_run: options.dry_run, delete: Some(options) };
        admit(call, subject, phase).await?;
    }
    Ok(())
}

/// Returns the object as it was before, if admission has changed it.
async fn admit(call: &Call, subject: Subject<'_>, phase: Phase<'_>) -> Result<Option<Value>, ApiError> {
    let request = Request {
        resource: &call.kind.resource,
        subresource: call.subresource,
        namespace: &call.target.namespace,
        name: subject.name,
        operation: match (subject.delete, subject.old) {
            (Some(_), _) => Operation::Delete,
            (None, Some(_)) => Operation::Update,
            (None, None) => Operation::Create,
        },
        old: subject.old,
        dry_run: subject.dry_run,
        user: &call.context.user,
        options: &|| {
            subject.delete.map_or_else(|| write_options(call, subject.dry_run), |options| json!(options.given))
        },
    };
    let (admission, mut warnings) = (&call.server.admission, Vec::new());
    let result = match phase {
        Phase::Mutate(target) => admission.mutate(&request, target, &mut warnings).await,
        Phase::Validate(object) => admission.validate(&request, object, &mut warnings).await.map(|()| None),
    };
    call.context.warn(warnings);
    result
}

/// Only what the client gave, without our defaults.
fn write_options(call: &Call, dry_run: bool) -> Value {
    let given = |name| Some((name, json!(call.context.parameter(name).filter(|text| !text.is_empty())?)));
    let dry_run = dry_run.then(|| ("dryRun", json!(["All"])));
    ["fieldManager", "fieldValidation"].into_iter().filter_map(given).chain(dry_run).collect()
}
