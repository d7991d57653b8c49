//! delete and deletecollection.

use apps_api::Release;
use apps_machinery::accept::Encoding;
use apps_machinery::meta::{FOREGROUND_FINALIZER, ORPHAN_FINALIZER};
use apps_machinery::options::{DeleteOptions, ListOptions, Propagation};
use apps_machinery::{ApiError, Resource};
use futures::StreamExt;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use hyper::body::Incoming;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Status, StatusDetails, Time};

use super::present::Presenter;
use super::store::{Attempt, Effect, Setback};
use super::{Call, body, list};
use crate::cache::View;
use crate::reply::Outcome;

const DELETES_AT_ONCE: usize = 4;

pub async fn delete(call: &Call, body: Incoming) -> Outcome {
    let (presenter, options) = (Presenter::for_object(call)?, options(call, body).await?);
    let Attempt { effect, object } = delete_one(call, &call.target.name, &options).await?;
    if effect == Effect::Removed {
        let resource = &call.kind.resource;
        let details = StatusDetails {
            name: object.metadata.name,
            group: Some(resource.group.clone()),
            kind: Some(resource.plural.clone()),
            uid: object.metadata.uid,
            ..StatusDetails::default()
        };
        let success = Status { status: Some("Success".into()), details: Some(details), ..Status::default() };
        return Ok(presenter.plain(StatusCode::OK, &success));
    }
    let code = if options.given.orphan_dependents == Some(false) { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok(presenter.object(code, &View::new(&call.kind, &object)))
}

pub async fn delete_collection(call: &Call, body: Incoming) -> Outcome {
    let (presenter, selected) = (Presenter::for_list(call)?, ListOptions::parse(call.context.query())?);
    let options = options(call, body).await?;
    let (metadata, entries) = list::page(call, &selected).await?;
    let names: Vec<String> =
        entries.iter().filter_map(|entry| call.kind.object_name(entry.names().1)).map(str::to_owned).collect();

    // One object that cannot go does not keep the others.
    let deletes = futures::stream::iter(names).map(async |name| delete_one(call, &name, &options).await.err());
    let failures: Vec<_> = deletes.buffered(DELETES_AT_ONCE).collect().await;
    match failures.into_iter().flatten().find(|error| error.code() != 404) {
        Some(error) => Err(error),
        None => Ok(presenter.list(metadata, entries)),
    }
}

async fn options(call: &Call, body: Incoming) -> Result<DeleteOptions, ApiError> {
    let bytes = body::read(body).await?;
    let parse = async {
        let encoding = || Encoding::of_request(call.context.header(CONTENT_TYPE).unwrap_or_default());
        let document = if bytes.is_empty() { None } else { Some(body::decode(encoding()?, &bytes)?.value) };
        DeleteOptions::parse(call.context.query(), document.as_ref())
    };
    let options = call.weighed(&bytes, "", parse).await?;
    if options.propagation == Some(Propagation::Orphan) {
        call.context
            .warn(["orphaning spares the object's dependents, not its workloads: Flux uninstalls those".to_owned()]);
    }
    Ok(options)
}

async fn delete_one(call: &Call, name: &str, options: &DeleteOptions) -> Result<Attempt, ApiError> {
    let _memory = call.room_to_parse(name).await?;
    call.guaranteed(name, |release| attempt(call, name, options, release)).await
}

async fn attempt(
    call: &Call,
    name: &str,
    options: &DeleteOptions,
    release: Option<Release>,
) -> Result<Attempt, Setback> {
    let release = release.ok_or_else(|| ApiError::not_found(&call.kind.resource, name))?;
    let old = call.kind.read(&release);
    check_preconditions(&old.metadata, options).map_err(|why| {
        // kube-apiserver names the kind where the plural belongs.
        let resource = &call.kind.resource;
        ApiError::conflict(&Resource { plural: resource.kind.clone(), ..resource.clone() }, name, why)
    })?;
    call.admit_delete(&serde_json::json!(old), options).await?;

    let mut new = old.clone();
    new.metadata.deletion_timestamp.get_or_insert_with(|| Time(jiff::Timestamp::now()));
    new.metadata.deletion_grace_period_seconds = Some(0);
    // The policy is for the object's dependents, through the garbage collector. The release never sees it.
    if let Some(propagation) = propagation(call, options, old.metadata.uid == release.metadata.uid)? {
        let finalizers = new.metadata.finalizers.get_or_insert_default();
        for (finalizer, policy) in
            [(ORPHAN_FINALIZER, Propagation::Orphan), (FOREGROUND_FINALIZER, Propagation::Foreground)]
        {
            match (propagation == policy, finalizers.iter().any(|name| name == finalizer)) {
                (true, false) => finalizers.push(finalizer.to_owned()),
                (false, true) => finalizers.retain(|name| name != finalizer),
                _ => {}
            }
        }
        new.metadata.finalizers.take_if(|finalizers| finalizers.is_empty());
    }
    let waiting = new.metadata.finalizers.is_some() || release.metadata.deletion_timestamp.is_some();
    if waiting && new == old {
        return Ok(Attempt { effect: Effect::Unchanged, object: old });
    }
    call.store(release, &old, new, options.dry_run).await
}

/// To the garbage collector an adopted object and its release, which share a UID, are one node. It may look for its
/// finalizer on the release, and so never take it off the object.
fn propagation(call: &Call, options: &DeleteOptions, adopted: bool) -> Result<Option<Propagation>, ApiError> {
    let why = "the object shares its UID with its HelmRelease, which the server did not create";
    match options.propagation {
        Some(Propagation::Foreground) if adopted => {
            call.context.warn([format!("dependents are deleted in the background: {why}")]);
            Ok(Some(Propagation::Background))
        }
        Some(Propagation::Orphan) if adopted => Err(ApiError::bad_request(format!(
            "dependents cannot be orphaned: {why}; remove their ownerReferences, then delete it"
        ))),
        given => Ok(given),
    }
}

fn check_preconditions(metadata: &ObjectMeta, options: &DeleteOptions) -> Result<(), String> {
    let given = &options.preconditions;
    for (what, given, stored, hint) in [
        ("UID", &given.uid, &metadata.uid, "deleted and then recreated"),
        ("ResourceVersion", &given.resource_version, &metadata.resource_version, "modified"),
    ] {
        if let (Some(given), Some(stored)) = (given, stored)
            && given != stored
        {
            return Err(format!(
                "the {what} in the precondition ({given}) does not match the {what} in record ({stored}). \
                 The object might have been {hint}"
            ));
        }
    }
    Ok(())
}
