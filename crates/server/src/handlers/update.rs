//! update, patch and apply of an object that exists.

use apps_api::write::{Edit, Write};
use apps_api::{Application, Release};
use apps_machinery::{ApiError, Subresource};
use serde_json::json;

use super::call::Call;
use super::{admit, custody, references, scale, version};
use crate::storage::{Effect, WriteError, Written};

pub async fn attempt(call: &Call, edit: &Edit, release: Release) -> Result<Written, WriteError> {
    let mut old_application = call.kind.read(&release);
    let old = json!(old_application);
    // They can take more memory than the spec, and only `old` is asked for them.
    old_application.metadata.managed_fields = None;
    let (running, stored) = (call.kind.running(&release), Some((&old, &release)));
    let chosen = version::narrow(call, &version::choose(call, edit, stored).await?);
    let write = Write { earlier: (running.id != chosen.kind.id).then_some(&running), ..chosen.write(edit) };
    let is_scale = call.subresource == Some(Subresource::Scale);
    let scaling = is_scale.then(|| chosen.kind.scaling.as_ref().ok_or_else(ApiError::no_such_path)).transpose()?;
    let mut object = match scaling {
        Some(scaling) => scale::scaled(&chosen, scaling, edit, &old).await?,
        None => {
            let mut object = write.begin_update(&old)?;
            admit::mutate(&chosen, edit, &mut object, Some(&old)).await?;
            object
        }
    };
    version::confirm(call, &chosen.kind, edit, &object, stored).await?;
    let new = write.finish_update(&mut object, &old)?;
    custody::authorize(call, Some(&old_application.metadata), &new.metadata).await?;
    references::check_new(call, &call.target.name, call.kind.new_references(&release, &old_application, &new)?).await?;
    // Admission sees what the client wrote.
    match scaling.map(|scaling| [&object, &old].map(|object| json!(scaling.scale(object)))) {
        Some([scale, old_scale]) => admit::validate(call, edit, &scale, Some(&old_scale)).await?,
        None => admit::validate(call, edit, &object, Some(&old)).await?,
    }
    if object == old {
        return Ok(Written::new(Effect::Unchanged, call.kind.read(&release)));
    }
    // The host's answer is one more copy of the object.
    drop((object, old));
    let new = Application { status: old_application.status.clone(), ..new };
    call.server.store.update(&call.kind, release, &old_application, new, edit.options.dry_run).await
}
