//! The one write path, of create, update, patch, apply and scale:
//! decode, patch or apply, default and prune, mutating admission, set the system's fields, validate, validating
//! admission, store.

use apps_api::{Application, Release};
use apps_machinery::field::FieldError;
use apps_machinery::status::MODIFIED;
use apps_machinery::text::quote;
use apps_machinery::{ApiError, Resource, managed, meta};
use http::StatusCode;
use hyper::body::Incoming;
use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::Deserialize;
use serde_json::{Value, json};

use super::edit::{Edit, Method};
use super::present::Presenter;
use super::store::{Attempt, Effect, Setback};
use super::{Call, body, scale};
use crate::cache::View;
use crate::host::within_timeout;
use crate::reply::Outcome;
use crate::request::{ResourceRequest, Verb};

/// As many names as kube-apiserver tries for one `generateName`.
const GENERATED_NAMES: usize = 8;
/// The system's fields. A client's values for them are ignored on create.
const SYSTEM_FIELDS: [&str; 5] =
    ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"];

pub async fn write(call: Call, body: Incoming) -> Outcome {
    let presenter = Presenter::for_object(&call)?;
    let bytes = body::read(body).await?;
    call.weighed(&bytes, &call.target.name, perform(&call, &presenter, &bytes)).await
}

async fn perform(call: &Call, presenter: &Presenter, body: &[u8]) -> Outcome {
    let edit = Edit::decode(call, body)?;
    let Attempt { effect, object } = match edit.method {
        Method::Create => create_named(call, &edit).await?,
        _ => call.guaranteed(&call.target.name, |release| attempt(call, &edit, release)).await?,
    };
    Ok(match (&call.kind.scaling, effect) {
        (Some(scaling), _) if call.is_scale() => presenter.plain(StatusCode::OK, &scaling.scale(&json!(object))),
        (_, Effect::Created) => presenter.object(StatusCode::CREATED, &View::new(&call.kind, &object)),
        _ => presenter.object(StatusCode::OK, &View::new(&call.kind, &object)),
    })
}

async fn create_named(call: &Call, edit: &Edit) -> Result<Attempt, ApiError> {
    let generated = edit.document["metadata"]["name"].as_str().is_none_or(str::is_empty);
    let mut tries = 0;
    loop {
        tries += 1;
        match create(call, edit).await {
            Err(Setback::Stale(_)) if generated && tries < GENERATED_NAMES => {}
            Err(Setback::Stale(error)) if generated => {
                let name = error.status().details.as_ref().and_then(|details| details.name.as_deref());
                return Err(ApiError::generate_name_conflict(&call.kind.resource, name.unwrap_or_default()));
            }
            Err(Setback::Stale(error)) => return Err(explain_taken(call, edit, error).await),
            Err(Setback::Refused(error) | Setback::Failed(error)) => return Err(error),
            Ok(created) => return Ok(created),
        }
    }
}

/// Says so when the object that has the name is on its way out.
async fn explain_taken(call: &Call, edit: &Edit, error: ApiError) -> ApiError {
    let holder = call.fetch(edit.document["metadata"]["name"].as_str().unwrap_or_default()).await.ok().flatten();
    let mut status = error.into_status();
    if holder.is_some_and(|entry| call.kind.read(&entry.release()).metadata.deletion_timestamp.is_some()) {
        status.message = status.message.map(|message| format!("object is being deleted: {message}"));
    }
    status.into()
}

async fn attempt(call: &Call, edit: &Edit, release: Option<Release>) -> Result<Attempt, Setback> {
    match release {
        Some(release) => update(call, edit, release).await,
        None if edit.method == Method::Apply && !call.is_scale() => {
            let request = ResourceRequest { verb: Verb::Create, ..call.target.clone() };
            call.server.authorizer.authorize_resource(&call.context, &request).await?;
            create(call, edit).await
        }
        None => Err(ApiError::not_found(&call.kind.resource, &call.target.name).into()),
    }
}

async fn create(call: &Call, edit: &Edit) -> Result<Attempt, Setback> {
    let (kind, resource) = (&call.kind, &call.kind.resource);
    check_definition_stays(call)?;
    let mut object = edit.object(call, None)?;

    let metadata = &mut object["metadata"];
    if let (Method::Apply, Some(uid)) = (edit.method, metadata["uid"].as_str()) {
        let why = format!("uid mismatch: the provided object specified uid {uid}, and no existing object was found");
        return Err(ApiError::conflict(resource, &call.target.name, why).into());
    }
    let versioned =
        edit.method == Method::Create && metadata["resourceVersion"].as_str().is_some_and(|text| text != "0");
    clear_system_fields(metadata);
    call.context.warn(meta::dedup_owner_references(metadata, edit.method == Method::Apply));
    call.mutate(edit, &mut object, None).await?;

    let metadata = &mut object["metadata"];
    clear_system_fields(metadata);
    set(metadata, "resourceVersion", None);
    // Rules and validating admission see stand-ins. The real ones follow from the release.
    metadata["uid"] = uuid::Uuid::new_v4().to_string().into();
    metadata["creationTimestamp"] = json!(Time(jiff::Timestamp::now()));
    metadata["generation"] = 1.into();
    set(&mut object, "status", None);
    kind.generate_name(&mut object);

    let new = judge(call, &object, None)?;
    if versioned {
        return Err(ApiError::new(500, "", "resourceVersion should not be set on objects to be created").into());
    }
    call.validate(edit, &object, None).await?;
    // Admission can take longer than a deleted definition waits for creates under way.
    check_definition_stays(call)?;
    let (created, ()) = tokio::join!(call.store_new(&new, edit.options.dry_run), warn_of_missing_account(call));
    created
}

fn check_definition_stays(call: &Call) -> Result<(), ApiError> {
    let resource = &call.kind.resource;
    match call.server.definitions.catalog().listing(&resource.plural) {
        Some(listing) if !listing.definition.is_terminating() => Ok(()),
        _ => {
            Err(ApiError::forbidden(resource, "", "create not allowed while the ApplicationDefinition is terminating"))
        }
    }
}

async fn update(call: &Call, edit: &Edit, release: Release) -> Result<Attempt, Setback> {
    let old_application = call.kind.read(&release);
    let old = json!(old_application);
    let mut object = match &call.kind.scaling {
        Some(scaling) if call.is_scale() => scale::object(call, scaling, edit, &old).await?,
        _ => edit.object(call, Some(&old))?,
    };

    check_preconditions(call, edit, &object["metadata"], &old["metadata"])?;
    call.context.warn(meta::dedup_owner_references(&mut object["metadata"], edit.method != Method::Replace));
    if !call.is_scale() {
        call.mutate(edit, &mut object, Some(&old)).await?;
        check_preconditions(call, edit, &object["metadata"], &old["metadata"])?;
    }
    keep_system_fields(&mut object, &old);
    managed::keep_times_if_unchanged(&mut object, &old);

    let new = judge(call, &object, Some(&old))?;
    call.validate(edit, &object, Some(&old)).await?;
    if object == old {
        return Ok(Attempt { effect: Effect::Unchanged, object: old_application });
    }
    let new = Application { status: old_application.status.clone(), ..new };
    call.store(release, &old_application, new, edit.options.dry_run).await
}

fn check_preconditions(call: &Call, edit: &Edit, new: &Value, old: &Value) -> Result<(), ApiError> {
    let (resource, name) = (&call.kind.resource, &call.target.name);
    if let (Method::Replace, Some(given), Some(stored)) = (edit.method, new["uid"].as_str(), old["uid"].as_str())
        && given != stored
    {
        let why = format!("Precondition failed: UID in precondition: {given}, UID in object meta: {stored}");
        return Err(ApiError::conflict(resource, name, why));
    }
    // kube-apiserver names the plural where the kind belongs.
    let refuse =
        |error| ApiError::invalid(&Resource { kind: resource.plural.clone(), ..resource.clone() }, name, vec![error]);
    match new["resourceVersion"].as_str().unwrap_or("0") {
        "0" => {
            Err(refuse(FieldError::invalid("metadata.resourceVersion", &0.into(), "must be specified for an update")))
        }
        given if old["resourceVersion"] == given => Ok(()),
        given if given.parse::<u64>().is_ok() => Err(ApiError::conflict(resource, name, MODIFIED)),
        given => Err(ApiError::new(500, "", format!("strconv.ParseUint: parsing {}: invalid syntax", quote(given)))),
    }
}

pub fn clear_system_fields(metadata: &mut Value) {
    SYSTEM_FIELDS.into_iter().for_each(|field| set(metadata, field, None));
}

/// What a client cannot change, or may leave out.
fn keep_system_fields(object: &mut Value, old: &Value) {
    set(object, "status", old.get("status"));
    let changed_spec = object.get("spec") != old.get("spec");
    let (metadata, old) = (&mut object["metadata"], &old["metadata"]);
    metadata["generation"] = (old["generation"].as_i64().unwrap_or_default() + i64::from(changed_spec)).into();
    for field in SYSTEM_FIELDS {
        let imposed = matches!(field, "creationTimestamp" | "selfLink")
            || (field == "deletionTimestamp" && old.get(field).is_some());
        if imposed || metadata.get(field).is_none() {
            set(metadata, field, old.get(field));
        }
    }
}

fn judge(call: &Call, object: &Value, old: Option<&Value>) -> Result<Application, ApiError> {
    call.context.warn(call.kind.validate(object, old)?);
    Application::deserialize(object).map_err(|why| call.kind.undecodable(why))
}

/// Without its service account Flux cannot install, and skips the uninstall.
async fn warn_of_missing_account(call: &Call) {
    let Some(account) = call.kind.release.as_ref().ok().and_then(|release| release.service_account()) else { return };
    let accounts = kube::Api::<ServiceAccount>::namespaced(call.server.host.client(), &call.target.namespace);
    if let Ok(None) = within_timeout(accounts.get_metadata_opt(account)).await {
        let (account, namespace) = (quote(account), quote(&call.target.namespace));
        call.context.warn([format!(
            "the service account {account} does not exist in the namespace {namespace}: until it does, Flux can neither \
             install nor uninstall this application"
        )]);
    }
}

fn set(object: &mut Value, field: &str, value: Option<&Value>) {
    match (object, value) {
        (Value::Object(fields), Some(value)) => fields.insert(field.to_owned(), value.clone()),
        (Value::Object(fields), None) => fields.remove(field),
        _ => None,
    };
}
