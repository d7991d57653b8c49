//! Other views of an object: its row in `kubectl get`, and its Scale.

use apps_machinery::decode;
use apps_machinery::field::FieldError;
use apps_machinery::table::{Columns, Row};
use k8s_openapi::api::autoscaling::v1::{Scale, ScaleSpec, ScaleStatus};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceColumnDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::Value;

use crate::definition::{ApplicationSpec, PrinterColumn};
use crate::kind::Kind;

const READY: &str = r#".status.conditions[?(@.type=="Ready")]"#;
/// A field that only the columns see.
const HEADLINE: &str = "headline";

impl Kind {
    /// An object's row.
    pub fn row(&self, mut object: Value) -> Row {
        let conditions = Vec::deserialize(&object["status"]["conditions"]).unwrap_or_default();
        let is_deleted = object["metadata"]["deletionTimestamp"].is_string();
        object[HEADLINE] = apps_health::headline(&conditions, object["status"]["suspended"] == true, is_deleted).into();
        self.columns.row(&object)
    }
}

/// The built-in columns and the definition's, which replace built-in ones of the same name.
pub(crate) fn columns(given: &[PrinterColumn]) -> Result<Columns, String> {
    let column = |name: &str, type_: &str, json_path: &str, description: &str, priority| PrinterColumn {
        name: name.into(),
        type_: type_.into(),
        json_path: json_path.into(),
        description: Some(description.into()),
        format: None,
        priority: Some(priority),
    };
    let built_in = [
        column("Ready", "string", &format!("{READY}.status"), "Whether the application works.", 0),
        column("Age", "date", ".metadata.creationTimestamp", "The time since the object was created.", 0),
        column("Version", "string", ".status.version", "The chart version that Flux last tried to install.", 0),
        column("Message", "string", &format!("{READY}.message"), "Why the application is ready or not.", 1),
    ];
    // It is long, so it goes last.
    let status = column("Status", "string", &format!(".{HEADLINE}"), "Why it is not ready, or that it is paused.", 0);
    let is_kept = |ours: &PrinterColumn| !given.iter().any(|theirs| theirs.name.eq_ignore_ascii_case(&ours.name));
    let all = built_in.into_iter().filter(is_kept).chain(given.iter().cloned()).chain(Some(status).filter(is_kept));
    let as_in_crd = |PrinterColumn { name, type_, json_path, description, format, priority }| {
        CustomResourceColumnDefinition { name, type_, json_path, description, format, priority }
    };
    Columns::compile(&all.map(as_in_crd).collect::<Vec<_>>())
        .map_err(|error| format!("spec.application.printerColumns: {error}"))
}

/// Where a kind keeps its number of replicas.
pub struct Scaling {
    /// From the object's root, so the first is `spec`.
    pub path: Vec<String>,
    /// What the chart runs when the tenant does not say.
    chart_default: Option<i64>,
}

impl Scaling {
    pub(crate) fn new(application: &ApplicationSpec) -> Result<Option<Self>, String> {
        let Some(scale) = &application.scale else { return Ok(None) };
        let path: Vec<String> = scale.spec_replicas_path.split('.').skip(1).map(str::to_owned).collect();
        if !scale.spec_replicas_path.starts_with(".spec.")
            || path.iter().any(|name| name.is_empty() || name.contains('['))
        {
            return Err(
                "spec.application.scale.specReplicasPath must be a path of fields, such as .spec.replicas".into()
            );
        }
        let values = application
            .chart_values
            .as_ref()
            .filter(|_| !application.has_own_api())
            .and_then(|text| decode::yaml(text.as_bytes()).ok());
        let chart_default = values.and_then(|values| at(&values.value, &path[1..])?.as_i64());
        Ok(Some(Self { path, chart_default }))
    }

    /// The object's replicas, if it or the chart has a number there.
    pub fn replicas(&self, object: &Value) -> Option<i64> {
        at(object, &self.path).map_or(self.chart_default, Value::as_i64)
    }

    /// Refuses new replicas that a Scale could not hold.
    pub(crate) fn validate(&self, object: &Value, old: Option<&Value>) -> Option<FieldError> {
        let count = at(object, &self.path).filter(|count| Some(*count) != old.and_then(|old| at(old, &self.path)))?;
        let why = match count.as_i64()? {
            ..0 => "should be a non-negative integer".to_owned(),
            count if i32::try_from(count).is_err() => format!("should be less than or equal to {}", i32::MAX),
            _ => return None,
        };
        Some(FieldError::invalid(format!(".{}", self.path.join(".")), count, why))
    }

    /// The object's Scale. Flux counts no pods, so its status is always zero, as for a CRD that reports none.
    pub fn scale(&self, object: &Value) -> Scale {
        let ObjectMeta { name, namespace, uid, resource_version, creation_timestamp, .. } =
            ObjectMeta::deserialize(&object["metadata"]).unwrap_or_default();
        let replicas = self.replicas(object).and_then(|count| i32::try_from(count).ok()).filter(|count| *count != 0);
        Scale {
            metadata: ObjectMeta {
                name,
                namespace,
                uid,
                resource_version,
                creation_timestamp,
                ..ObjectMeta::default()
            },
            spec: Some(ScaleSpec { replicas }),
            status: Some(ScaleStatus::default()),
        }
    }

    /// Sets the object's replicas.
    pub fn set(&self, object: &mut Value, replicas: i32) {
        let patch = self.path.iter().rev().fold(Value::from(replicas), |inner, name| serde_json::json!({name: inner}));
        json_patch::merge(object, &patch);
    }
}

fn at<'a>(root: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(root, |value, name| value.get(name))
}
