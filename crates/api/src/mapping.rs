//! From a release to the object that it stores, and from an object to its release.

use apps_machinery::ApiError;
use apps_machinery::field::FieldError;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta, Time};

use crate::application::{Application, ApplicationStatus};
use crate::definition::Problem;
use crate::kind::Kind;
use crate::release::{Release, ReleaseMeta, redact, unreadable};

/// Beside `Ready`.
const CONDITIONS: [&str; 3] = ["Released", "Reconciling", "Stalled"];

impl Kind {
    /// Whether the release stores an object of this kind. Prefixes overlap, so the name alone does not tell.
    pub fn owns(&self, release: &Release) -> bool {
        self.layout.kind_of(release) == Some(&self.resource.kind) && self.object_name(&release.metadata.name).is_some()
    }

    /// The object that a release of this kind stores, with the defaults of the version that it runs.
    pub fn read(&self, release: &Release) -> Application {
        let running = self.running(release);
        let mut object = running.read_stored(release);
        object.status.conditions.extend(self.up_to_date(release));
        running.report_values(release, &mut object);
        object
    }

    fn read_stored(&self, release: &Release) -> Application {
        let mut spec = self.layout.stored_spec(release).flatten();
        let computed = self.layout.has_computed_values(release).then(|| release.tenant_values());
        let unreadable = computed.as_ref().unwrap_or(&spec).as_ref().and_then(|it| unreadable(it).into_iter().next());
        if let Some(spec) = &mut spec {
            self.apply_defaults(spec);
        }
        let mut flux = release.status.clone().unwrap_or_default();
        flux.conditions.retain(|condition| CONDITIONS.contains(&condition.type_.as_str()));
        flux.conditions.iter_mut().for_each(|condition| condition.message = redact(&condition.message).into_owned());
        let ready = unreadable.map(|fault| not_as_written(release, &fault)).or_else(|| self.layout.ready(release));
        flux.conditions.splice(..0, ready);
        Application {
            api_version: self.resource.api_version(),
            kind: self.resource.kind.clone(),
            metadata: self.layout.read_metadata(release, self.object_name(&release.metadata.name).unwrap_or_default()),
            spec,
            status: ApplicationStatus {
                conditions: flux.conditions,
                history: flux.history,
                observed_generation: flux.observed_generation,
                suspended: release.is_suspended(),
                version: flux.last_attempted_revision,
                ..ApplicationStatus::default()
            },
        }
    }

    /// The release for a new object.
    pub fn create(&self, object: &Application) -> Result<Release, ApiError> {
        let (layout, name) = (&self.layout, object.metadata.name.as_deref().unwrap_or_default());
        let refused = |problem| ApiError::invalid(&self.resource, name, vec![self.refusal(problem)]);
        let mut metadata = ReleaseMeta::default();
        metadata.name = self.release_name(name);
        metadata.namespace = object.metadata.namespace.clone().unwrap_or_default();
        metadata.annotations.insert(layout.derived_uid.clone(), "true".to_owned());
        metadata.labels.extend([
            (layout.kind_label.clone(), self.resource.kind.clone()),
            (layout.group_label.clone(), layout.group.clone()),
            (layout.name_label.clone(), name.to_owned()),
        ]);
        let mut release = Release::new(metadata);
        self.release.as_ref().map_err(refused)?.initialize(&mut release, layout);
        self.adopt(&mut release, &object.metadata)
            .map_err(|fault| ApiError::invalid(&self.resource, name, vec![fault]))?;
        self.write(&mut release, None, object)?;
        Ok(release)
    }

    /// Makes the release that stores `old` store `new`, and returns a warning if there is one. Unless a pin moves it, the
    /// release's chart and other settings stay as they are, and its values are those of the version that it runs.
    pub fn update(
        &self,
        release: &mut Release,
        old: &Application,
        new: &Application,
    ) -> Result<Option<String>, ApiError> {
        let version = self.after_write(release, &old.metadata, &new.metadata)?;
        let moved = self.moving_pin(release, &old.metadata, &new.metadata).map(|_| release.clone());
        let awaited = self.awaited_references(release, old, new);
        let warning = version.write(release, Some(old), new)?;
        if let Some(stored) = moved {
            let invalid =
                |faults| ApiError::invalid(&self.resource, new.metadata.name.as_deref().unwrap_or_default(), faults);
            let settings = version.release.as_ref().map_err(|problem| invalid(vec![self.refusal(problem)]))?;
            let dropped = version.dropped_values(&self.running(&stored), release);
            if !dropped.is_empty() {
                return Err(invalid(dropped));
            }
            settings.change_chart(&stored, release, &self.layout, jiff::Timestamp::now());
        } else if !awaited.is_empty() {
            self.layout.allow_sources(release, &awaited);
        }
        Ok(warning)
    }

    fn write(
        &self,
        release: &mut Release,
        old: Option<&Application>,
        new: &Application,
    ) -> Result<Option<String>, ApiError> {
        self.write_values(release, old, new)?;
        let none = ObjectMeta::default();
        let old = old.map_or(&none, |old| &old.metadata);
        let warning = self.layout.write_requests(release, old, &new.metadata);
        self.layout.write_custody(release, old, &new.metadata);
        self.layout.write_metadata(&mut release.metadata, &new.metadata)?;
        Ok(warning)
    }

    pub(crate) fn refusal(&self, problem: &Problem) -> FieldError {
        let kind = &self.resource.kind;
        FieldError::forbidden(
            "spec",
            format!("cannot be written until the ApplicationDefinition of {kind} is fixed: {problem}"),
        )
    }
}

/// For values that were stored around our checks. Flux calls such a release ready.
fn not_as_written(release: &Release, fault: &FieldError) -> Condition {
    Condition {
        type_: "Ready".into(),
        status: "False".into(),
        reason: "UnreadableValues".into(),
        message: format!("the chart did not get the spec as it is written: {fault}"),
        observed_generation: release.metadata.generation,
        last_transition_time: release.metadata.creation_timestamp.clone().unwrap_or(Time(jiff::Timestamp::UNIX_EPOCH)),
    }
}
