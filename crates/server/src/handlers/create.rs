//! create, and an apply that creates.

use std::sync::Arc;

use apps_api::write::Edit;
use apps_api::{Application, Kind, Release, deletion};
use apps_machinery::ApiError;
use apps_machinery::options::DeleteOptions;
use apps_machinery::text::quote;

use super::call::Call;
use super::{admit, custody, references, version};
use crate::Server;
use crate::storage::{Effect, ObjectKey, WriteError, Written};

/// As many names as kube-apiserver tries for one `generateName`.
const GENERATED_NAMES: usize = 8;

pub async fn create(call: &Call, edit: &Edit) -> Result<Written, ApiError> {
    let name = edit.body.value["metadata"]["name"].as_str().unwrap_or_default();
    let mut tries = 0;
    loop {
        tries += 1;
        match attempt(call, edit).await {
            Err(WriteError::Stale(_)) if name.is_empty() && tries < GENERATED_NAMES => {}
            Err(WriteError::Stale(error)) if name.is_empty() => {
                let name = error.status().details.as_ref().and_then(|details| details.name.as_deref());
                return Err(ApiError::generate_name_conflict(&call.kind.resource, name.unwrap_or_default()));
            }
            Err(WriteError::Stale(error)) => return Err(explain_taken(call, name, error).await),
            Err(WriteError::Refused(error) | WriteError::Failed(error)) => return Err(error),
            Ok(created) => return Ok(created),
        }
    }
}

pub async fn attempt(call: &Call, edit: &Edit) -> Result<Written, WriteError> {
    let (server, kind) = (&call.server, &call.kind);
    server.definitions.open_for_creates(kind)?;
    let chosen = version::narrow(call, &version::choose(call, edit, None).await?);
    let write = chosen.write(edit);
    let mut object = write.begin_create()?;
    admit::mutate(&chosen, edit, &mut object, None).await?;
    version::confirm(call, &chosen.kind, edit, &object, None).await?;
    let (new, release) = write.finish_create(&mut object)?;
    custody::authorize(call, None, &new.metadata).await?;
    references::check_new(
        call,
        kind.object_name(&release.metadata.name).unwrap_or_default(),
        kind.layout.references(&release),
    )
    .await?;
    admit::validate(call, edit, &object, None).await?;
    drop((object, new));
    let claims = server.store.claims.of(&release).filter(|_| release.spec.get::<String>("releaseName").is_none());
    call.context.warn(claims.map(|names| {
        format!("it will use the data in the volume claims that an earlier one of this name left: {names}")
    }));

    let store = async {
        if edit.options.dry_run {
            return server.store.create(kind, &release, true).await;
        }
        server.definitions.hold(kind).await?;
        // In a task, since the host goes on with a write whose client has left.
        let stored = tokio::spawn(store_unless_undefined(server.clone(), kind.clone(), release)).await;
        stored.map_err(|_| WriteError::Failed(ApiError::internal("the request's handler panicked")))?
    };
    tokio::join!(store, warn_of_missing_account(call)).0
}

/// The host's admission can take longer than a deleted definition waits for the creates under way. A release that it
/// has not waited for would have no kind to be deleted through, so it is taken back.
async fn store_unless_undefined(server: Arc<Server>, kind: Arc<Kind>, release: Release) -> Result<Written, WriteError> {
    let created = server.store.create(&kind, &release, false).await?;
    let Err(refusal) = server.definitions.open_for_creates(&kind) else { return Ok(created) };
    let name = created.object.metadata.name.as_deref().unwrap_or_default();
    let take_back = async |stored: Option<Release>| {
        let Some(stored) = stored else { return Ok(Written::new(Effect::Removed, Application::default())) };
        let old = kind.read(&stored);
        let (mut new, _) = deletion::mark_deleted(&stored, &old, &DeleteOptions::default(), jiff::Timestamp::now())?;
        new.metadata.finalizers = None;
        server.store.update(&kind, stored, &old, new, false).await
    };
    let key = ObjectKey { namespace: &release.metadata.namespace, name };
    if let Err(error) = server.store.guaranteed_update(&kind, key, take_back).await {
        let (namespace, release, code) = (key.namespace, &release.metadata.name, error.code());
        tracing::error!(namespace, release, code, "cannot take back a release whose definition is deleted");
    }
    Err(WriteError::Failed(refusal))
}

/// Says so when the object that has the name is on its way out.
async fn explain_taken(call: &Call, name: &str, error: ApiError) -> ApiError {
    let holder = call.server.store.get(&call.kind, ObjectKey { name, ..call.key() }, None, &call.flow).await;
    let mut status = error.into_status();
    if holder.is_ok_and(|body| call.kind.read(&body.release()).metadata.deletion_timestamp.is_some()) {
        status.message = status.message.map(|message| format!("object is being deleted: {message}"));
    }
    status.into()
}

/// Without its service account Flux cannot install.
async fn warn_of_missing_account(call: &Call) {
    let Some(account) = call.kind.release.as_ref().ok().and_then(|release| release.service_account()) else { return };
    if let Ok(false) = call.server.store.has_account(&call.target.namespace, account).await {
        let (account, namespace) = (quote(account), quote(&call.target.namespace));
        call.context.warn([format!(
            "the service account {account} does not exist in the namespace {namespace}: until it does, Flux can neither \
             install nor uninstall this application"
        )]);
    }
}
