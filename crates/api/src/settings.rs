//! The release settings of a kind: the server's defaults, under what the definition says.

use std::collections::BTreeMap;

use apps_machinery::names;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::definition::{ApplicationDefinition, ChartRef, Problem, Reason, WaitStrategy};
use crate::policy::Posture;
use crate::release::Layout;

const INSTALL_TIMEOUT: &str = "release.cozystack.io/helm-install-timeout";
const UPGRADE_TIMEOUT: &str = "release.cozystack.io/helm-upgrade-timeout";
const DISABLE_WAIT: &str = "release.cozystack.io/helm-install-disable-wait";
/// The annotations of a definition that are part of its release settings.
pub const ANNOTATIONS: [&str; 3] = [INSTALL_TIMEOUT, UPGRADE_TIMEOUT, DISABLE_WAIT];

const REFUSED_IN_TEMPLATE: [(&str, &str); 6] = [
    ("releaseName", "all objects would share one Helm release"),
    ("storageNamespace", "objects of one name in different namespaces would share one Helm release"),
    ("values", "the values are the object's spec; use valuesFrom"),
    ("chart", "the chart comes from release.chartRef"),
    ("chartRef", "the chart comes from release.chartRef"),
    ("suspend", "Flux skips the uninstall of a suspended release"),
];

/// The other fields of a HelmRelease's spec, as of helm-controller 1.6.
const TEMPLATE_FIELDS: [&str; 20] = [
    "commonMetadata",
    "dependsOn",
    "driftDetection",
    "healthCheckExprs",
    "install",
    "interval",
    "kubeConfig",
    "maxHistory",
    "persistentClient",
    "postRenderStrategy",
    "postRenderers",
    "rollback",
    "serviceAccountName",
    "targetNamespace",
    "test",
    "timeout",
    "uninstall",
    "upgrade",
    "valuesFrom",
    "waitStrategy",
];

/// What the server's flags say about every kind. `kubectl-appdef` takes the same flags.
#[derive(Clone, Debug, clap::Args)]
pub struct Settings {
    /// The API group of the applications.
    #[arg(long, default_value = "apps.example.io", value_parser = group)]
    pub group: String,
    /// The API group of ApplicationDefinition.
    #[arg(long, default_value = "example.io", value_parser = group)]
    pub definitions_group: String,
    /// A Secret in each tenant namespace whose values Flux merges under the object's.
    #[arg(long, value_name = "NAME")]
    pub values_from_secret: Option<String>,
    /// The service account that Flux installs as, unless the definition names one.
    #[arg(long, value_name = "NAME")]
    pub default_service_account: Option<String>,
    /// How strict the built-in policies are, unless the definition says.
    #[arg(long, value_enum, default_value_t, value_name = "POSTURE")]
    pub admission_posture: Posture,
    /// How often Flux reconciles a release.
    #[arg(long, default_value = "5m", value_parser = duration, value_name = "DURATION")]
    pub helmrelease_interval: String,
    /// How soon Flux retries a failed install or upgrade.
    #[arg(long, default_value = "30s", value_parser = duration, value_name = "DURATION")]
    pub helmrelease_retry_interval: String,
    /// How long an install may take.
    #[arg(long, default_value = "10m", value_parser = duration, value_name = "DURATION")]
    pub helmrelease_install_timeout: String,
    /// How long an upgrade may take.
    #[arg(long, default_value = "10m", value_parser = duration, value_name = "DURATION")]
    pub helmrelease_upgrade_timeout: String,
    /// How many revisions Helm keeps; 0 keeps all.
    #[arg(long, default_value_t = 5, value_name = "COUNT")]
    pub helmrelease_max_history: u32,
}

impl Default for Settings {
    fn default() -> Self {
        use clap::{Args, Command, FromArgMatches};
        Self::from_arg_matches(&Self::augment_args(Command::new("")).get_matches_from([""]))
            .expect("every flag has a valid default")
    }
}

/// What a definition says of its releases. The server's flags are no part of it: replicas with different flags would
/// undo each other's rollouts, and a change of flags would ride in on an unrelated edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Declared {
    /// Names the other two fields.
    pub digest: String,
    /// The release's labels.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// A merge patch over the server's defaults.
    pub spec: Value,
}

/// The labels and spec fields that the server gives to a release.
#[derive(Clone, Debug)]
pub struct ReleaseSettings {
    /// The definition's part.
    pub declared: Declared,
    /// The whole spec of a new release, without values.
    pub spec: Value,
}

impl ReleaseSettings {
    pub(crate) fn new(definition: &ApplicationDefinition, flags: &Settings, layout: &Layout) -> Result<Self, Problem> {
        let invalid = |message| Reason::InvalidRelease.because(message);
        let labels = definition.spec.release.labels.clone();
        check_labels(&labels, layout).map_err(invalid)?;
        let patch = definition_layers(definition).map_err(invalid)?.into_iter().fold(Value::Null, compose);
        let declared =
            Declared { digest: crate::digest(json!([labels, patch]).to_string().as_bytes()), labels, spec: patch };

        let mut spec = defaults(flags);
        json_patch::merge(&mut spec, &declared.spec);
        // Flux's CRD refuses a retry interval beside any other strategy.
        for action in ["install", "upgrade"] {
            if let Some(Value::Object(strategy)) = spec.pointer_mut(&format!("/{action}/strategy"))
                && strategy.get("name").is_some_and(|name| name != "RetryOnFailure")
            {
                strategy.remove("retryInterval");
            }
        }
        Ok(Self { declared, spec })
    }

    /// The account that Flux installs as, when it has to exist in the object's namespace.
    pub fn service_account(&self) -> Option<&str> {
        let name = self.spec.get("serviceAccountName")?.as_str()?;
        (!name.is_empty() && self.spec.get("kubeConfig").is_none()).then_some(name)
    }
}

/// One merge patch that does what the two do in turn. Unlike applying the second to the first, it keeps the nulls.
fn compose(first: Value, second: Value) -> Value {
    let (Value::Object(mut first), Value::Object(fields)) = (first, &second) else { return second };
    for (key, value) in fields {
        let earlier = first.remove(key).unwrap_or_default();
        first.insert(key.clone(), compose(earlier, value.clone()));
    }
    first.into()
}

fn defaults(flags: &Settings) -> Value {
    let strategy = json!({"name": "RetryOnFailure", "retryInterval": flags.helmrelease_retry_interval});
    let mut spec = json!({
        "interval": flags.helmrelease_interval,
        "maxHistory": flags.helmrelease_max_history,
        "install": {"timeout": flags.helmrelease_install_timeout, "strategy": strategy, "disableTakeOwnership": true},
        "upgrade": {
            "timeout": flags.helmrelease_upgrade_timeout,
            "strategy": strategy,
            "disableTakeOwnership": true,
            "chartNameChangeStrategy": "InPlaceUpdate",
        },
    });
    let given = |flag: &Option<String>| flag.clone().filter(|name| !name.is_empty());
    if let Some(name) = given(&flags.values_from_secret) {
        spec["valuesFrom"] = json!([{"kind": "Secret", "name": name}]);
    }
    if let Some(name) = given(&flags.default_service_account) {
        spec["serviceAccountName"] = name.into();
    }
    spec
}

/// What the definition says of the release's spec, as merge patches in order.
fn definition_layers(definition: &ApplicationDefinition) -> Result<Vec<Value>, String> {
    let release = &definition.spec.release;
    if let Some((field, why)) = REFUSED_IN_TEMPLATE.iter().find(|(field, _)| release.template.contains_key(*field)) {
        return Err(format!("spec.release.template.{field} may not be set: {why}"));
    }
    // The host drops an unknown field, and without its service account a release gets all of Flux's rights.
    for field in unknown_fields(&release.template) {
        let resembles = |known: &&&str| strsim::jaro_winkler(&known.to_lowercase(), &field.to_lowercase()) > 0.92;
        if let Some(known) = TEMPLATE_FIELDS.iter().find(resembles) {
            return Err(format!("spec.release.template: unknown field {field:?}; did you mean {known:?}?"));
        }
    }
    if !ChartRef::KINDS.contains(&release.chart_ref.kind.as_str()) {
        return Err(format!("spec.release.chartRef.kind must be one of {}", ChartRef::KINDS.join(", ")));
    }
    let annotation = |key: &str| {
        definition.metadata.annotations.as_ref()?.get(key).map(|text| text.trim()).filter(|text| !text.is_empty())
    };
    let timeout = |key| annotation(key).map(duration).transpose().map_err(|why| format!("annotation {key}: {why}"));

    let mut layers = vec![json!({"chartRef": release.chart_ref})];
    if let Some(timeout) = timeout(INSTALL_TIMEOUT)? {
        layers.push(json!({"install": {"timeout": timeout}, "upgrade": {"timeout": timeout}}));
    }
    if let Some(timeout) = timeout(UPGRADE_TIMEOUT)? {
        layers.push(json!({"upgrade": {"timeout": timeout}}));
    }
    match annotation(DISABLE_WAIT).map(str::to_lowercase).as_deref() {
        Some("true") => layers.push(json!({"install": {"disableWait": true}, "upgrade": {"disableWait": true}})),
        Some("false") | None => {}
        Some(other) => return Err(format!("annotation {DISABLE_WAIT}: must be true or false, not {other:?}")),
    }
    if !release.health_check_exprs.is_empty() {
        layers.push(
            json!({"healthCheckExprs": release.health_check_exprs, "waitStrategy": {"name": WaitStrategy::Poller}}),
        );
    }
    if let Some(strategy) = release.wait_strategy {
        layers.push(json!({"waitStrategy": {"name": strategy}}));
    }
    layers.push(release.template.clone().into());
    Ok(layers)
}

fn unknown_fields(template: &Map<String, Value>) -> impl Iterator<Item = &String> {
    template.keys().filter(|field| !TEMPLATE_FIELDS.contains(&field.as_str()))
}

pub(crate) fn template_warnings(template: &Map<String, Value>) -> impl Iterator<Item = String> {
    let shared = template.contains_key("targetNamespace").then(|| {
        "spec.release.template.targetNamespace: all tenants' workloads go to this one namespace, where objects of \
         the same name collide"
            .to_owned()
    });
    let unknown =
        |field| format!("spec.release.template: {field:?} is not a known field of a HelmRelease; the host may drop it");
    shared.into_iter().chain(unknown_fields(template).map(unknown))
}

fn check_labels(labels: &BTreeMap<String, String>, layout: &Layout) -> Result<(), String> {
    for (key, value) in labels {
        let mut faults = [names::qualified_name(key), names::label_value(value)].concat();
        if key.starts_with(&layout.tenant_prefix)
            || [&layout.kind_label, &layout.group_label, &layout.name_label].contains(&key)
        {
            faults.push("the server uses this key to store the object".to_owned());
        }
        if let Some(fault) = faults.first() {
            return Err(format!("spec.release.labels[{key:?}]: {fault}"));
        }
    }
    Ok(())
}

/// A positive duration in the form that Flux's CRD accepts.
fn duration(text: &str) -> Result<String, String> {
    let form = regex::Regex::new(r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$").expect("the pattern is valid");
    match form.is_match(text) && text.contains(|digit| ('1'..='9').contains(&digit)) {
        true => Ok(text.to_owned()),
        false => Err(format!("{text:?} is not a positive duration in ms, s, m or h, such as 90s or 1h30m")),
    }
}

fn group(text: &str) -> Result<String, String> {
    names::dns1123_subdomain(text).into_iter().next().map_or_else(|| Ok(text.to_owned()), Err)
}
