//! The release settings of a kind: the server's defaults, under what the definition says.

use std::collections::BTreeMap;

use apps_machinery::names;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::definition::{ApplicationDefinition, Chart, ChartRef, Problem, Reason, WaitStrategy};
use crate::flags::{Settings, duration};
use crate::release::Layout;
use crate::rollout::{Target, UPGRADING};
use crate::versions::VersionId;

const INSTALL_TIMEOUT: &str = "release.cozystack.io/helm-install-timeout";
const UPGRADE_TIMEOUT: &str = "release.cozystack.io/helm-upgrade-timeout";
const DISABLE_WAIT: &str = "release.cozystack.io/helm-install-disable-wait";
/// The paths that may hold templates, for a CRD that cannot store `hints`.
pub(crate) const ALLOW_TEMPLATES: &str = "apps-apiserver/allow-templates";
/// The annotations of a definition that go into its kind.
pub const ANNOTATIONS: [&str; 4] = [INSTALL_TIMEOUT, UPGRADE_TIMEOUT, DISABLE_WAIT, ALLOW_TEMPLATES];

const REFUSED_IN_TEMPLATE: [(&str, &str); 6] = [
    ("releaseName", "all objects would share one Helm release"),
    ("storageNamespace", "objects of one name in different namespaces would share one Helm release"),
    ("values", "the values come from the object's spec and release.values"),
    ("chart", "the chart comes from release.chart or release.chartRef"),
    ("chartRef", "the chart comes from release.chart or release.chartRef"),
    ("suspend", "Flux skips the uninstall of a suspended release"),
];

/// Every namespace has this account, and it has no rights until someone grants them.
const DEFAULT_ACCOUNT: &str = "default";
const ACCOUNT: &str = "serviceAccountName";

/// The other fields of a HelmRelease's spec, as of helm-controller 1.7.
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

/// What a definition says of its releases. The server's flags are no part of it: replicas with different flags would
/// undo each other's rollouts, and a change of flags would ride in on an unrelated edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Declared {
    /// Names the labels, the spec and the values.
    pub digest: String,
    /// The chart behind the source in `spec`, if the server keeps that source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chart: Option<Chart>,
    /// The release's labels.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// A merge patch over the server's defaults.
    pub spec: Value,
    /// Names the way in which the values are computed, if they are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<String>,
}

impl Declared {
    /// These settings with other values, and the digest that follows.
    pub(crate) fn with_values(self, values: Option<String>) -> Self {
        let parts = [json!(self.labels), self.spec.clone()].into_iter().chain(values.as_deref().map(Value::from));
        Self { digest: crate::digest(Value::from_iter(parts).to_string().as_bytes()), values, ..self }
    }
}

/// The labels and spec fields that the server gives to a release.
#[derive(Clone, Debug)]
pub struct ReleaseSettings {
    /// The definition's part.
    pub declared: Declared,
    /// The whole spec of a new release, without values.
    pub spec: Value,
    /// The version that they are for.
    pub version: VersionId,
    /// Where the definition's rollout is going, also if they are for an older version.
    pub target: Target,
}

impl ReleaseSettings {
    pub(crate) fn new(definition: &ApplicationDefinition, flags: &Settings, layout: &Layout) -> Result<Self, Problem> {
        let invalid = |message| Reason::InvalidRelease.because(message);
        let mut labels = definition.spec.release.labels.clone();
        check_labels(&labels, layout).map_err(invalid)?;
        labels.extend(
            definition.spec.application.protect.then(|| (layout.protect_by_default.clone(), "true".to_owned())),
        );
        let patch = definition_layers(definition, flags).map_err(invalid)?.into_iter().fold(Value::Null, compose);
        let declared =
            Declared { chart: definition.spec.release.chart.clone(), labels, spec: patch, ..Declared::default() };
        let declared = declared.with_values(definition.spec.release.values_digest());

        let mut spec = defaults(flags);
        if definition.spec.application.values_schema.is_some() {
            // We have judged the values by the chart's schema. Helm would refuse them all if that has a remote $ref.
            let unchecked = json!({"disableSchemaValidation": true});
            json_patch::merge(&mut spec, &json!({"install": unchecked, "upgrade": unchecked}));
        }
        let annotated = definition.metadata.annotations.as_ref().and_then(|annotations| annotations.get(DISABLE_WAIT));
        if !flags.helmrelease_wait && !annotated.is_some_and(|value| value.trim().eq_ignore_ascii_case("false")) {
            crate::waiting::disable_unless_asked(&mut spec, &declared.spec);
        }
        json_patch::merge(&mut spec, &declared.spec);
        if spec[ACCOUNT].as_str().is_none_or(str::is_empty) {
            json_patch::merge(&mut spec, &json!({ACCOUNT: fallback_account(flags, &declared.spec)}));
        }
        // Flux's CRD refuses a retry interval beside any other strategy.
        for action in ["install", "upgrade"] {
            if let Some(Value::Object(strategy)) = spec.pointer_mut(&format!("/{action}/strategy"))
                && strategy.get("name").is_some_and(|name| name != "RetryOnFailure")
            {
                strategy.remove("retryInterval");
            }
        }
        let version = VersionId::new(declared.chart.as_ref(), definition.spec.release.chart_ref.as_ref());
        let upgrading = json!([UPGRADING.map(|field| &declared.spec[field]), declared.values]);
        let target = Target { version: version.clone(), digest: crate::digest(upgrading.to_string().as_bytes()) };
        Ok(Self { declared, spec, version, target })
    }

    /// The account that Flux installs as, when someone has to create it in the object's namespace.
    pub fn service_account(&self) -> Option<&str> {
        let name = self.spec.get(ACCOUNT)?.as_str()?;
        (name != DEFAULT_ACCOUNT && self.spec.get("kubeConfig").is_none()).then_some(name)
    }

    /// The Flux source that new releases refer to, unless each has its own.
    pub fn chart_source(&self) -> Option<ChartRef> {
        ChartRef::deserialize(self.spec.get("chartRef")?).ok()
    }

    /// What an operator may not expect of these settings.
    pub(crate) fn warnings(&self, template: &Map<String, Value>) -> impl Iterator<Item = String> {
        let shared = template.contains_key("targetNamespace").then(|| {
            "spec.release.template.targetNamespace: all tenants' workloads go to this one namespace, where objects of \
             the same name collide"
                .to_owned()
        });
        let wants_flux_rights = template.get(ACCOUNT).is_some_and(|name| name.is_null() || name == "");
        let overruled = self.spec.get(ACCOUNT).filter(|_| wants_flux_rights).map(|account| {
            format!(
                "spec.release.template.{ACCOUNT}: Flux's own rights take the server's flag --use-flux-rights; without \
                 it applications are installed as the account {account}"
            )
        });
        let unknown = |field| {
            format!("spec.release.template: {field:?} is not a known field of a HelmRelease; the host may drop it")
        };
        shared.into_iter().chain(overruled).chain(unknown_fields(template).map(unknown))
    }
}

/// The account for a release that is left without one, and so would be installed with Flux's own rights.
fn fallback_account<'a>(flags: &'a Settings, declared: &Value) -> Option<&'a str> {
    let named = flags.default_service_account.as_deref().filter(|name| !name.is_empty());
    // In another cluster, Flux has the rights of that kubeconfig and not its own.
    (!flags.use_flux_rights && declared["kubeConfig"].is_null()).then_some(named.unwrap_or(DEFAULT_ACCOUNT))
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
fn definition_layers(definition: &ApplicationDefinition, flags: &Settings) -> Result<Vec<Value>, String> {
    let release = &definition.spec.release;
    if let Some((field, why)) = REFUSED_IN_TEMPLATE.iter().find(|(field, _)| release.template.contains_key(*field)) {
        return Err(format!("spec.release.template.{field} may not be set: {why}"));
    }
    // The host drops an unknown field.
    for field in unknown_fields(&release.template) {
        let resembles = |known: &&&str| strsim::jaro_winkler(&known.to_lowercase(), &field.to_lowercase()) > 0.92;
        if let Some(known) = TEMPLATE_FIELDS.iter().find(resembles) {
            return Err(format!("spec.release.template: unknown field {field:?}; did you mean {known:?}?"));
        }
    }
    let chart = match (&release.chart, &release.chart_ref) {
        (Some(chart), None) => chart.in_release(flags.chart_sources, &flags.server_namespace)?,
        (None, Some(source)) if ChartRef::KINDS.contains(&source.kind.as_str()) => json!({"chartRef": source}),
        (None, Some(_)) => {
            return Err(format!("spec.release.chartRef.kind must be one of {}", ChartRef::KINDS.join(", ")));
        }
        _ => return Err("spec.release: set either chart or chartRef".to_owned()),
    };
    let annotation = |key: &str| {
        definition.metadata.annotations.as_ref()?.get(key).map(|text| text.trim()).filter(|text| !text.is_empty())
    };
    let timeout = |key| annotation(key).map(duration).transpose().map_err(|why| format!("annotation {key}: {why}"));

    let mut layers = vec![chart];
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

fn check_labels(labels: &BTreeMap<String, String>, layout: &Layout) -> Result<(), String> {
    for (key, value) in labels {
        let mut faults = [names::qualified_name(key), names::label_value(value)].concat();
        if key.starts_with(&layout.tenant_prefix)
            || [&layout.kind_label, &layout.group_label, &layout.name_label, &layout.protect].contains(&key)
        {
            faults.push("the server uses this key to store the object".to_owned());
        }
        if let Some(fault) = faults.first() {
            return Err(format!("spec.release.labels[{key:?}]: {fault}"));
        }
    }
    Ok(())
}
