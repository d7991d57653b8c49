//! A request's way through the cluster's admission.

use apps_admission::{Mutable, Operation, Request};
use apps_machinery::managed::{self, FieldManager, Shape};
use apps_machinery::options::DeleteOptions;
use apps_machinery::{ApiError, meta};
use serde_json::{Value, json};

use super::Call;
use super::edit::Edit;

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

impl Call {
    /// Runs mutating admission on a conformed object, and leaves it conformed.
    pub(super) async fn mutate(&self, edit: &Edit, object: &mut Value, old: Option<&Value>) -> Result<(), ApiError> {
        let name = object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        let default =
            |object: &mut Value| object.get_mut("spec").into_iter().for_each(|spec| self.kind.apply_defaults(spec));
        let target = Mutable { object, fields: &self.kind.fields, default: &default };
        let Some(before) = self.admit(Subject::write(edit, &name, old), Phase::Mutate(Some(target))).await? else {
            return Ok(());
        };
        self.kind.conform(object, old).map_err(|why| ApiError::internal(format!("after mutating admission: {why}")))?;
        if !managed::is_readable(object) {
            object["metadata"]["managedFields"] = before["metadata"]["managedFields"].clone();
            let what = ".metadata.managedFields was in an invalid state after admission";
            self.context.warn([format!("{what}; this could be caused by an outdated mutating admission controller")]);
        }
        self.context.warn(meta::dedup_owner_references(&mut object["metadata"], true));
        self.check_place(&mut object["metadata"])
    }

    /// Runs mutating admission on a Scale.
    pub(super) async fn mutate_scale(&self, edit: &Edit, scale: &mut Value, old: &Value) -> Result<(), ApiError> {
        let fields = FieldManager::new(&self.kind.resource, Shape::Deduced);
        let target = Mutable { object: scale, fields: &fields, default: &|_| () };
        self.admit(Subject::write(edit, &self.target.name, Some(old)), Phase::Mutate(Some(target))).await.map(drop)
    }

    /// Runs validating admission on a valid object, or on its Scale if that is what the client wrote.
    pub(super) async fn validate(&self, edit: &Edit, object: &Value, old: Option<&Value>) -> Result<(), ApiError> {
        let name = object["metadata"]["name"].as_str().unwrap_or_default();
        let scaling = self.kind.scaling.as_ref().filter(|_| self.is_scale());
        let scales = scaling.zip(old).map(|(scaling, old)| [object, old].map(|object| json!(scaling.scale(object))));
        let (object, old) = scales.as_ref().map_or((object, old), |[new, old]| (new, Some(old)));
        self.admit(Subject::write(edit, name, old), Phase::Validate(Some(object))).await.map(drop)
    }

    /// Runs both phases for one object. As in kube-apiserver, the delete of a collection has no name.
    pub(super) async fn admit_delete(&self, old: &Value, options: &DeleteOptions) -> Result<(), ApiError> {
        for phase in [Phase::Mutate(None), Phase::Validate(None)] {
            let subject =
                Subject { name: &self.target.name, old: Some(old), dry_run: options.dry_run, delete: Some(options) };
            self.admit(subject, phase).await?;
        }
        Ok(())
    }

    /// Returns the object as it was before, if admission has changed it.
    async fn admit(&self, subject: Subject<'_>, phase: Phase<'_>) -> Result<Option<Value>, ApiError> {
        let request = Request {
            resource: &self.kind.resource,
            scale: self.is_scale(),
            namespace: &self.target.namespace,
            name: subject.name,
            operation: match (subject.delete, subject.old) {
                (Some(_), _) => Operation::Delete,
                (None, Some(_)) => Operation::Update,
                (None, None) => Operation::Create,
            },
            old: subject.old,
            dry_run: subject.dry_run,
            user: &self.context.user,
            options: &|| {
                subject.delete.map_or_else(|| self.write_options(subject.dry_run), |options| json!(options.given))
            },
        };
        let (admission, mut warnings) = (&self.server.admission, Vec::new());
        let result = match phase {
            Phase::Mutate(target) => admission.mutate(&request, target, &mut warnings).await,
            Phase::Validate(object) => admission.validate(&request, object, &mut warnings).await.map(|()| None),
        };
        self.context.warn(warnings);
        result
    }

    /// Only what the client gave, without our defaults.
    fn write_options(&self, dry_run: bool) -> Value {
        let given = |name| Some((name, json!(self.context.parameter(name).filter(|text| !text.is_empty())?)));
        let dry_run = dry_run.then(|| ("dryRun", json!(["All"])));
        ["fieldManager", "fieldValidation"].into_iter().filter_map(given).chain(dry_run).collect()
    }
}
