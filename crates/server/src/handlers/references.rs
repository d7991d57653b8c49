//! What a write and a delete have to check of the references between objects.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use apps_api::values::{Reference, Source};
use apps_api::{Kind, VERSION};
use apps_machinery::field::FieldError;
use apps_machinery::options::ListOptions;
use apps_machinery::text::quote;
use apps_machinery::{ApiError, Subresource, Verb};

use super::call::Call;
use crate::host::translate;
use crate::http::request::ResourceRequest;
use crate::storage::{ObjectKey, Selection};

/// How many applications one may use, directly or through others.
const MAX_USED: usize = 200;
/// How many of an application's users a refusal names.
const NAMED_USERS: usize = 5;

/// Refuses a new reference that the caller has no right to, that can never resolve, or that closes a cycle. A write that
/// adds none asks the host nothing.
pub async fn check_new(call: &Call, name: &str, references: Vec<Reference>) -> Result<(), ApiError> {
    let mut checked = BTreeSet::new();
    for reference in references {
        let invalid =
            |why| ApiError::invalid(&call.kind.resource, name, vec![FieldError::forbidden(reference.field(), why)]);
        let right = right_to(call, &reference).map_err(invalid)?;
        if !checked.insert(reference.source.clone()) {
            continue;
        }
        call.server.authorizer.authorize_resource(&call.context, &right).await.map_err(|refusal| {
            let why = format!("{} refers to {}: {}", reference.field(), reference.source, refusal.message());
            if refusal.code() == 403 { ApiError::forbidden(&call.kind.resource, name, why) } else { refusal }
        })?;
        let this = application(&call.kind, name);
        let used = Box::pin(used_by(call, &reference.source)).await?;
        if used.len() > MAX_USED {
            return Err(invalid(format!("would use more than {MAX_USED} applications, directly or through others")));
        }
        if used.contains_key(&this) {
            let back = std::iter::successors(Some(&this), |it| used[*it].as_ref());
            let chain = Vec::from_iter(back.chain([&this]).map(ToString::to_string));
            let chain = Vec::from_iter(chain.into_iter().rev()).join(" uses ");
            return Err(invalid(format!("would close a cycle, in which none could start: {chain}")));
        }
    }
    Ok(())
}

/// The request that would give the caller what the reference gives.
fn right_to(call: &Call, reference: &Reference) -> Result<ResourceRequest, String> {
    let request = |verb, [group, version, plural, name, subresource]: [&str; 5]| ResourceRequest {
        verb,
        group: group.into(),
        version: version.into(),
        plural: plural.into(),
        name: name.into(),
        subresource: subresource.into(),
        ..call.target.clone()
    };
    let (kind, name) = match &reference.source {
        Source::Secret(name) => return Ok(request(Verb::Get, ["", "v1", "secrets", name, ""])),
        Source::Application { kind, name } => (kind, name),
    };
    let catalog = call.server.definitions.catalog();
    let source = catalog.kind_named(kind).ok_or_else(|| format!("refers to the kind {kind}, which is not served"))?;
    let cached = call.server.store.cached(source, ObjectKey { name, ..call.key() });
    let running = cached.and_then(|entry| source.at(&entry.summary.rollout.version));
    let has_output =
        |kind: &Kind| kind.problem().is_some() || kind.outputs.names().any(|output| output == reference.key);
    if !has_output(source) && !running.is_some_and(|running| has_output(&running)) {
        return Err(format!("refers to the output {}, which {kind} does not have", quote(&reference.key)));
    }
    let (resource, credentials) = (&source.resource, Subresource::Credentials.describe().name);
    Ok(request(Verb::Create, [&resource.group, VERSION, &resource.plural, name, credentials]))
}

fn application(kind: &Kind, name: &str) -> Source {
    Source::Application { kind: kind.resource.kind.clone(), name: name.to_owned() }
}

/// `start` and the applications that it uses, as the host has them now, each with the one through which it was found.
/// It stops just past [`MAX_USED`].
async fn used_by(call: &Call, start: &Source) -> Result<BTreeMap<Source, Option<Source>>, ApiError> {
    let catalog = call.server.definitions.catalog();
    let (mut found, mut pending) = (BTreeMap::from([(start.clone(), None)]), VecDeque::from([start.clone()]));
    while let Some(user) = pending.pop_front().filter(|_| found.len() <= MAX_USED) {
        let Source::Application { kind, name } = &user else { continue };
        let Some(kind) = catalog.kind_named(kind) else { continue };
        let release = match call.server.store.get(kind, ObjectKey { name, ..call.key() }, None, &call.flow).await {
            Err(error) if error.code() == 404 => continue,
            body => body?.release(),
        };
        for used in kind.layout.used_applications(&release) {
            found.entry(used.clone()).or_insert_with(|| {
                pending.push_back(used);
                Some(user.clone())
            });
        }
    }
    Ok(found)
}

/// Refuses to delete an application that another uses. In a terminating namespace they all go.
pub async fn check_unused(call: &Call, name: &str) -> Result<(), ApiError> {
    if call.kind.outputs.is_empty() && call.kind.problem().is_none() && call.kind.versions.older().is_empty() {
        return Ok(());
    }
    let (this, mut users) = (application(&call.kind, name), Vec::new());
    for (kind, _) in call.server.definitions.catalog().served() {
        users.extend(users_of_kind(call, kind, &this).await?);
    }
    if !users.is_empty() {
        // Two writes at once can close a cycle, and then neither could go first.
        let used = used_by(call, &this).await?;
        users.retain(|user| !used.contains_key(user));
    }
    let is_terminating = call.server.store.is_terminating(&call.target.namespace);
    if users.is_empty() || is_terminating.await.map_err(|error| translate(error, &call.kind, name))? {
        return Ok(());
    }
    let more = users.drain(NAMED_USERS.min(users.len())..).count();
    let named = users.iter().map(ToString::to_string).chain((more > 0).then(|| format!("{more} more")));
    let why = format!("it is used by {}; delete or change what uses it first", Vec::from_iter(named).join(", "));
    Err(ApiError::conflict(&call.kind.resource, name, why))
}

/// The objects of one kind that use `source` and are not being deleted.
async fn users_of_kind(call: &Call, kind: &Arc<Kind>, source: &Source) -> Result<Vec<Source>, ApiError> {
    let (store, options) = (&call.server.store, ListOptions::parse("")?);
    let selection = Selection::new(kind, ObjectKey { name: "", ..call.key() }, &options);
    // An object keeps its references until a rollout has taken them away.
    let (_, cached) = store.cache.latest(&kind.resource.kind);
    let has_user = || selection.candidates(&cached, "").any(|entry| entry.summary.uses.contains(source));
    let mut users = Vec::new();
    if kind.values.may_use(&call.kind.resource.kind) || has_user() {
        for version in store.list(&selection, &options, &call.flow).await?.items {
            let entry = store.cache.get(&kind.resource.kind, &version.key).filter(|it| it.revision == version.revision);
            if entry.is_some_and(|entry| !entry.summary.uses.contains(source)) {
                continue;
            }
            let release = store.load(kind, &version).await?.release();
            if kind.layout.used_applications(&release).contains(source)
                && kind.read(&release).metadata.deletion_timestamp.is_none()
            {
                users.extend(kind.object_name(&release.metadata.name).map(|name| application(kind, name)));
            }
        }
    }
    Ok(users)
}
