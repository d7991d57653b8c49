//! delete and deletecollection.

use apps_api::Release;
use apps_api::deletion::{self, State};
use apps_machinery::ApiError;
use apps_machinery::accept::Encoding;
use apps_machinery::options::{DeleteOptions, ListOptions, Propagation};
use futures::StreamExt;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use hyper::body::Incoming;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Status, StatusDetails};

use super::call::{Call, read_body};
use super::present::Presenter;
use super::{admit, list, references};
use crate::http::reply::Outcome;
use crate::limits::weight;
use crate::storage::{Effect, ObjectKey, View, WriteError, Written};

const DELETES_AT_ONCE: usize = 4;

pub async fn delete(call: &Call, body: Incoming) -> Outcome {
    let (presenter, options) = (Presenter::for_object(call)?, options(call, body).await?);
    let Written { effect, object, .. } = delete_one(call, &call.target.name, &options).await?;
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
    let page = list::page(call, &selected).await?;
    let names: Vec<String> =
        page.items.iter().filter_map(|version| call.kind.object_name(version.names().1)).map(str::to_owned).collect();

    // One object that cannot go does not keep the others.
    let deletes = futures::stream::iter(names).map(async |name| delete_one(call, &name, &options).await.err());
    let failures: Vec<_> = deletes.buffered(DELETES_AT_ONCE).collect().await;
    match failures.into_iter().flatten().find(|error| error.code() != 404) {
        Some(error) => Err(error),
        None => list::respond(call, presenter, page).await,
    }
}

async fn options(call: &Call, body: Incoming) -> Result<DeleteOptions, ApiError> {
    let bytes = read_body(body).await?;
    let parse = async {
        let encoding = || Encoding::of_request(call.context.header(CONTENT_TYPE).unwrap_or_default());
        let document = if bytes.is_empty() { None } else { Some(encoding()?.decode(&bytes)?.value) };
        DeleteOptions::parse(call.context.query(), document.as_ref())
    };
    let options = call.weighed(weight::of_body(&bytes), parse).await?;
    if options.propagation == Some(Propagation::Orphan) {
        call.context
            .warn(["orphaning spares the object's dependents, not its workloads: Flux uninstalls those".to_owned()]);
    }
    Ok(options)
}

async fn delete_one(call: &Call, name: &str, options: &DeleteOptions) -> Result<Written, ApiError> {
    let _memory =
        call.flow.memory(call.server.store.parse_weight(&call.kind, ObjectKey { name, ..call.key() })).await?;
    call.guaranteed_update(name, |call, release| attempt(call, name, options, release)).await
}

async fn attempt(
    call: Call,
    name: &str,
    options: &DeleteOptions,
    release: Option<Release>,
) -> Result<Written, WriteError> {
    let release = release.ok_or_else(|| ApiError::not_found(&call.kind.resource, name))?;
    let old = call.kind.read(&release);
    call.kind.check_delete(&old.metadata, options)?;
    call.kind.check_unprotected(&release, &old.metadata)?;
    let is_live = old.metadata.deletion_timestamp.is_none();
    if is_live {
        Box::pin(references::check_unused(&call, name)).await?;
    }
    admit::delete(&call, &serde_json::json!(old), options).await?;

    let (new, warning) = deletion::mark_deleted(&release, &old, options, jiff::Timestamp::now())?;
    call.context.warn(warning);
    if new == old && State::of(&new.metadata, &release) != State::Finalized {
        return Ok(Written::new(Effect::Unchanged, old));
    }
    let claims =
        call.server.store.claims.of(&release).filter(|_| is_live && !call.kind.layout.keeps_workloads(&release));
    let written = call.server.store.update(&call.kind, release, &old, new, options.dry_run).await?;
    call.context
        .warn(claims.map(|names| format!("{name} leaves these volume claims behind, with their data: {names}")));
    Ok(written)
}
