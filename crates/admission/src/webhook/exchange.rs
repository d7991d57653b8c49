//! An AdmissionReview out, and one back.

use std::collections::BTreeMap;

use apps_machinery::text::quote;
use apps_machinery::{ApiError, decode};
use k8s_openapi::ByteString;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;
use serde::Deserialize;
use serde_json::{Value, json};

use super::spec::Webhook;
use super::transport::Transport;
use crate::review::Review;

const DEFAULT_TIMEOUT_SECONDS: u64 = 10;

/// A well-formed response.
#[derive(Default)]
pub(super) struct Answer {
    pub denial: Option<ApiError>,
    pub patch: Vec<Value>,
    pub warnings: Vec<String>,
    pub audit_annotations: BTreeMap<String, String>,
}

/// Webhooks write null for any field, and leave out any.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    api_version: Option<String>,
    kind: Option<String>,
    response: Option<Response>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    uid: Option<String>,
    allowed: Option<bool>,
    status: Option<Value>,
    patch: Option<ByteString>,
    patch_type: Option<String>,
    warnings: Option<Vec<String>>,
    audit_annotations: Option<BTreeMap<String, String>>,
}

impl Webhook {
    /// The error is one that `failurePolicy` decides about.
    pub(super) async fn exchange(&self, review: &Review<'_>, object: Option<&Value>) -> Result<Answer, String> {
        let version = self.admission_review_versions.iter().find(|version| *version == "v1" || *version == "v1beta1");
        let version = version.ok_or(
            "could not create admission objects: webhook does not accept known AdmissionReview versions (v1, v1beta1)",
        )?;
        let transport = self.transport.get_or_init(|| Transport::new(&self.client_config, review.context.client));
        let transport = transport.as_ref().map_err(|cause| format!("could not get REST client: {cause}"))?;

        let uid = uuid::Uuid::new_v4().to_string();
        let mut body = json!({"apiVersion": format!("admission.k8s.io/{version}"), "kind": "AdmissionReview"});
        body["request"] = review.request.to_json();
        for (field, value) in [("uid", json!(uid)), ("object", json!(object)), ("oldObject", json!(review.request.old))]
        {
            body["request"][field] = value;
        }
        let bytes = transport.post(body.to_string(), self.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS)).await;
        let reply = bytes.and_then(|bytes| {
            let document = decode::json(&bytes).map_err(|error| format!("the response is not JSON: {error}"))?;
            Reply::deserialize(document.value).map_err(|error| format!("the response is no AdmissionReview: {error}"))
        });
        let reply = reply.map_err(|cause| format!("failed to call webhook: {cause}"))?;
        let response =
            self.verify(reply, version, &uid).map_err(|why| format!("received invalid webhook response: {why}"))?;
        self.answer(response)
    }

    fn verify(&self, reply: Reply, version: &str, uid: &str) -> Result<Response, String> {
        let mut response = reply.response.ok_or("webhook response was absent")?;
        response.patch.take_if(|patch| patch.0.is_empty());
        if version == "v1beta1" {
            // That version asks nothing more of a response.
            return Ok(Response { patch: response.patch.filter(|_| self.mutating), patch_type: None, ..response });
        }
        if response.uid.as_deref() != Some(uid) {
            return Err(format!("expected response.uid={uid:?}, got {}", quote(&response.uid.unwrap_or_default())));
        }
        let (api_version, kind) = (reply.api_version.unwrap_or_default(), reply.kind.unwrap_or_default());
        if api_version != "admission.k8s.io/v1" || kind != "AdmissionReview" {
            let got = format!("{}{api_version}, Kind={kind}", if api_version.contains('/') { "" } else { "/" });
            return Err(format!("expected webhook response of admission.k8s.io/v1, Kind=AdmissionReview, got {got}"));
        }
        let fault = match (self.mutating, response.patch.is_some(), response.patch_type.is_some()) {
            (_, false, false) | (true, true, true) => return Ok(response),
            (true, true, false) => "webhook returned response.patch but not response.patchType",
            (true, false, true) => "webhook returned response.patchType but not response.patch",
            (false, true, _) => "validating webhook may not return response.patch",
            (false, false, true) => "validating webhook may not return response.patchType",
        };
        Err(fault.to_owned())
    }

    fn answer(&self, response: Response) -> Result<Answer, String> {
        let mut answer = Answer {
            warnings: response.warnings.unwrap_or_default(),
            audit_annotations: response.audit_annotations.unwrap_or_default(),
            ..Answer::default()
        };
        if response.allowed != Some(true) {
            answer.denial = Some(self.denial(response.status.unwrap_or_default()));
        } else if let Some(patch) = response.patch {
            let undecodable = |cause: String| format!("received undecodable patch in webhook response: {cause}");
            let patch = decode::json(&patch.0).map_err(|error| undecodable(error.to_string()))?;
            answer.patch =
                Option::deserialize(patch.value).map_err(|error| undecodable(error.to_string()))?.unwrap_or_default();
            if let Some(other) = response.patch_type.filter(|kind| kind != "JSONPatch" && !answer.patch.is_empty()) {
                return Err(format!("unsupported patch type {}", quote(&other)));
            }
        }
        Ok(answer)
    }

    /// A refusal stays one however badly it is explained.
    fn denial(&self, status: Value) -> ApiError {
        let mut status = Status::deserialize(status).unwrap_or_default();
        let given = [&status.message, &status.reason].into_iter().flatten().find(|text| !text.is_empty());
        let explanation = given.map_or(" without explanation".to_owned(), |text| format!(": {text}"));
        status.message = Some(format!("admission webhook {:?} denied the request{explanation}", self.name));
        status.code = status.code.filter(|code| (400..1000).contains(code)).or(Some(400));
        status.status = Some("Failure".to_owned());
        status.into()
    }
}
