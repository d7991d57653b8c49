//! update, patch and apply of an object that exists.

use apps_api::write::Edit;
use apps_api::{Application, Release};
use apps_machinery::Subresource;
use serde_json::json;

use super::call::Call;
use super::{admit, references, scale};
use crate::storage::{Effect, WriteError, Written};

pub async fn attempt(call: &Call, edit: &Edit, release: Release) -> Result<Written, WriteError> {
    let (write, old_application) = (call.write(edit), call.kind.read(&release));
    let old = json!(old_application);
    let scaling = call.kind.scaling.as_ref().filter(|_| call.subresource == Some(Subresource::Scale));
    let mut object = match scaling {
        Some(scaling) => scale::scaled(call, scaling, edit, &old).await?,
        None => {
            let mut object = write.begin_update(&old)?;
            admit::mutate(call, edit, &mut object, Some(&old)).await?;
            object
        }
    };
    let new = write.finish_update(&mut object, &old)?;
    references::check_new(call, &call.target.name, call.kind.new_references(&release, &old_application, &new)?).await?;
    // Admission sees what the client wrote.
    match scaling.map(|scaling| [&object, &old].map(|object| json!(scaling.scale(object)))) {
        Some([scale, old_scale]) => admit::validate(call, edit, &scale, Some(&old_scale)).await?,
        None => admit::validate(call, edit, &object, Some(&old)).await?,
    }
    if object == old {
        return Ok(Written::new(Effect::Unchanged, old_application));
    }
    let new = Application { status: old_application.status.clone(), ..new };
    call.server.store.update(&call.kind, release, &old_application, new, edit.options.dry_run).await
}
