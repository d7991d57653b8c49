//! What the operator is told of a rollout: the RolledOut condition, and an event when its reason changes.

use apps_api::definition::{DefinitionStatus, NamedApplication, RolloutCounts};
use apps_api::release::FIELD_MANAGER;
use apps_api::rollout::Status;
use apps_api::settings::ReleaseSettings;
use apps_client::{Request, path};
use http::Method;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};

use super::survey::Survey;
use crate::catalog::{Api, Compiled, Marks};
use crate::http::reply::to_json;

/// kube-apiserver's limit for the newer API of events.
const MAX_EVENT: usize = 1024;

/// The value of the consent annotation that would let it go on.
pub fn awaited_consent(survey: &Survey, settings: &ReleaseSettings) -> Option<String> {
    match &survey.status {
        Status::AwaitsApproval(_, token) => Some(token.clone()),
        Status::AwaitsConsent(_) => Some(settings.consent_token()),
        _ => None,
    }
}

/// The condition's reason and message. Where the operator has to act, it ends with the command.
pub fn describe(marks: &Marks, name: &str, survey: &Survey, consent: Option<&str>) -> (&'static str, String) {
    let RolloutCounts { pending, held, failed, .. } = survey.counts;
    let annotate = |key: &str, value: &str| {
        let group = key.split('/').next().unwrap_or_default();
        format!("kubectl annotate --overwrite applicationdefinitions.{group} {name} {key}={value}")
    };
    let consent = annotate(&marks.consent, consent.unwrap_or_default());
    let first = |named: &[NamedApplication]| {
        named
            .first()
            .map(|it| format!("{}/{}: {}", it.namespace, it.name, it.message.trim_end_matches('.')))
            .unwrap_or_default()
    };
    match (&survey.status, &survey.refused) {
        (Status::Halted, _) => {
            let command = annotate(&marks.tolerate_failures, &failed.to_string());
            let what = format!("{} failed on the change, such as {}", applications(failed), first(&survey.failing));
            ("Halted", format!("{what}. Fix or revert the change, or go on with: {command}"))
        }
        (_, Some((release, why))) => ("Refused", format!("the host refuses the update of {release}: {why}")),
        (Status::AwaitsConsent(fields), _) => {
            let (held, fields) =
                (applications(survey.unconsented as i64), Vec::from_iter(fields.iter().cloned()).join(", "));
            let risk =
                format!("Changing {fields} can make Flux uninstall or strand workloads, or act with other rights");
            ("ConsentRequired", format!("{held} held. {risk}. To consent: {consent}"))
        }
        (Status::AwaitsApproval(wave, _), _) => (
            "ApprovalRequired",
            format!("wave {} is done, with {} to go. To approve: {consent}", wave + 1, applications(pending)),
        ),
        (Status::Soaking(wave, until), _) => {
            ("Soaking", format!("wave {} is done, and the next begins at {until:.0}", wave + 1))
        }
        (Status::AwaitsChart, _) => {
            ("Progressing", format!("{} waiting until the new chart can be had", applications(pending)))
        }
        (Status::Progressing, _) if pending == 0 => {
            ("Progressing", "the last upgrades have yet to become ready".to_owned())
        }
        (Status::Progressing, _) => ("Progressing", format!("{} yet to get the change", applications(pending))),
        (Status::Failing, _) => (
            "Failing",
            format!("{} failing on the new chart or values, such as {}", applications(failed), first(&survey.failing)),
        ),
        (Status::Incompatible, _) => {
            let what = format!("{} held; kubectl appdef diff lists them", applications(held));
            ("Incompatible", format!("{what}. The newest version does not accept {}", first(&survey.held)))
        }
        (Status::Complete, _) if held > 0 => {
            ("Complete", format!("done, but for {} pinned or paused", applications(held)))
        }
        (Status::Complete, _) => {
            ("Complete", "every application has the definition's chart, values and settings".to_owned())
        }
    }
}

fn applications(count: i64) -> String {
    format!("{count} application{}", if count == 1 { "" } else { "s" })
}

/// For the table, such as `2.0.0 (1, 1 failing), 1.0.0 (49)`.
pub fn version_summary(survey: &Survey) -> Option<String> {
    let versions = survey.versions.iter().map(|(_, used)| match used.failing {
        0 => format!("{} ({})", used.version, used.applications),
        failing => format!("{} ({}, {failing} failing)", used.version, used.applications),
    });
    Some(Vec::from_iter(versions).join(", ")).filter(|text| !text.is_empty())
}

/// Records an event if `written` has another reason than the status before it. Events are best effort.
pub async fn announce(api: &Api, definition: &Compiled, written: &DefinitionStatus) {
    let [before, now] =
        [&definition.status, written].map(|status| status.conditions.iter().find(|it| it.type_ == "RolledOut"));
    let Some((_, now)) = before.zip(now).filter(|(before, now)| before.reason != now.reason) else { return };
    let is_warning = matches!(now.reason.as_str(), "Halted" | "Refused" | "Failing" | "Incompatible");
    let at = Some(Time(jiff::Timestamp::now()));
    let event = Event {
        metadata: ObjectMeta { generate_name: Some(format!("{}-", definition.name())), ..ObjectMeta::default() },
        involved_object: ObjectReference {
            api_version: Some(api.api_version.clone()),
            kind: Some("ApplicationDefinition".into()),
            name: definition.metadata.name.clone(),
            uid: definition.metadata.uid.clone(),
            ..ObjectReference::default()
        },
        type_: Some(if is_warning { "Warning" } else { "Normal" }.into()),
        reason: Some(now.reason.clone()),
        message: Some(now.message[..now.message.floor_char_boundary(MAX_EVENT)].into()),
        count: Some(1),
        first_timestamp: at.clone(),
        last_timestamp: at,
        source: Some(EventSource { component: Some(FIELD_MANAGER.into()), host: None }),
        ..Event::default()
    };
    // That is where the host wants the events of what has no namespace.
    let request = Request::new(Method::POST, path("v1", "default", "events", &[])).body(to_json(&event));
    if let Err(error) = request.bytes(&api.client).await {
        tracing::debug!(error = error.detail(), "cannot create an event");
    }
}
