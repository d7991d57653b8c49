//! Whether the user may: the host's verdict on a SubjectAccessReview.

use apps_machinery::selector::{FieldSelector, SelectableField};
use apps_machinery::text::quote;
use apps_machinery::{ApiError, Resource, Verb};
use k8s_openapi::api::authentication::v1::UserInfo;
use k8s_openapi::api::authorization::v1::{
    FieldSelectorAttributes, LabelSelectorAttributes, NonResourceAttributes, ResourceAttributes, SubjectAccessReview,
    SubjectAccessReviewSpec, SubjectAccessReviewStatus,
};

use super::Reviewer;
use crate::http::request::{Context, ResourceRequest, Target};

pub struct Authorizer(Reviewer<SubjectAccessReview, SubjectAccessReviewStatus>);

impl Authorizer {
    pub fn new(client: kube::Client) -> Self {
        Self(Reviewer::new(client))
    }

    /// The host's verdict on `user` doing what the attributes in `spec` say.
    pub async fn review(
        &self,
        user: &UserInfo,
        spec: SubjectAccessReviewSpec,
    ) -> Result<SubjectAccessReviewStatus, ApiError> {
        // kube-apiserver allows this group before it consults any authorizer.
        if user.groups.iter().flatten().any(|group| group == "system:masters") {
            return Ok(SubjectAccessReviewStatus { allowed: true, ..SubjectAccessReviewStatus::default() });
        }
        let UserInfo { username, uid, groups, extra } = user.clone();
        let spec = SubjectAccessReviewSpec { user: username, uid, groups, extra, ..spec };
        let review = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
        self.0.review(&review, |review| review.status.unwrap_or_default()).await
    }

    /// Refuses a request that its user may not make.
    pub async fn authorize(&self, context: &Context) -> Result<(), ApiError> {
        let path = match &*context.target {
            Target::Resource(request) => return self.authorize_resource(context, request).await,
            Target::Path(path) => path,
        };
        let verb = context.head.method.as_str().to_lowercase();
        let attributes = NonResourceAttributes { path: Some(path.clone()), verb: Some(verb.clone()) };
        let spec = SubjectAccessReviewSpec { non_resource_attributes: Some(attributes), ..Default::default() };
        let Some(reason) = refusal(self.review(&context.user, spec).await?) else { return Ok(()) };
        let message =
            format!("forbidden: User {} cannot {verb} path {}{reason}", quote(context.username()), quote(path));
        Err(ApiError::new(403, "Forbidden", message))
    }

    /// Refuses unless the user may also make `request`.
    pub async fn authorize_resource(&self, context: &Context, request: &ResourceRequest) -> Result<(), ApiError> {
        let ResourceRequest { verb, group, version, namespace, plural, subresource, .. } = request.clone();
        let selector = |name| {
            let selects = matches!(verb, Verb::List | Verb::Watch | Verb::DeleteCollection);
            context.parameter(name).filter(|text| selects && !text.is_empty()).map(String::from)
        };
        let (labels, fields) = (selector("labelSelector"), selector("fieldSelector"));
        // A role with resourceNames allows a list or watch that selects one of them.
        let selected = || Some(FieldSelector::parse(fields.as_ref()?).ok()?.exact(SelectableField::Name)?.to_owned());
        let name = match verb {
            Verb::List | Verb::Watch if request.name.is_empty() => selected().unwrap_or_default(),
            _ => request.name.clone(),
        };
        let attributes = ResourceAttributes {
            verb: Some(verb.as_str().to_owned()),
            group: Some(group.clone()),
            version: Some(version),
            namespace: Some(namespace.clone()),
            resource: Some(plural.clone()),
            subresource: Some(subresource.clone()),
            name: Some(name.clone()),
            label_selector: labels.map(|raw| LabelSelectorAttributes { raw_selector: Some(raw), requirements: None }),
            field_selector: fields.map(|raw| FieldSelectorAttributes { raw_selector: Some(raw), requirements: None }),
        };
        let spec = SubjectAccessReviewSpec { resource_attributes: Some(attributes), ..Default::default() };
        let Some(reason) = refusal(self.review(&context.user, spec).await?) else { return Ok(()) };

        let what = quote(format!("{plural}/{subresource}").trim_end_matches('/'));
        let scope = match namespace.as_str() {
            "" => "at the cluster scope".to_owned(),
            namespace => format!("in the namespace {}", quote(namespace)),
        };
        let (user, verb) = (quote(context.username()), verb.as_str());
        let why = format!("User {user} cannot {verb} resource {what} in API group {} {scope}{reason}", quote(&group));
        Err(ApiError::forbidden(&Resource { group, plural, version: String::new(), kind: String::new() }, &name, why))
    }
}

/// For a refusal, the end of its message.
fn refusal(status: SubjectAccessReviewStatus) -> Option<String> {
    let reason = status.reason.filter(|reason| !reason.is_empty()).map(|reason| format!(": {reason}"));
    (!status.allowed).then(|| reason.unwrap_or_default())
}
