//! The `authorizer` of admission's CEL expressions.

use apps_admission::{AccessCheck, Decision};
use futures::future::BoxFuture;
use k8s_openapi::api::authentication::v1::UserInfo;
use k8s_openapi::api::authorization::v1::{
    FieldSelectorAttributes, LabelSelectorAttributes, NonResourceAttributes, ResourceAttributes,
    SubjectAccessReviewSpec,
};

use super::Authorizer;

impl apps_admission::Authorizer for Authorizer {
    fn authorize<'a>(&'a self, user: &'a UserInfo, check: &'a AccessCheck) -> BoxFuture<'a, Decision> {
        Box::pin(async move {
            match self.review(user, attributes(check)).await {
                Ok(status) => Decision {
                    allowed: status.allowed,
                    reason: status.reason.unwrap_or_default(),
                    error: status.evaluation_error.filter(|error| !error.is_empty()),
                },
                Err(error) => Decision { error: Some(error.message().to_owned()), ..Decision::default() },
            }
        })
    }
}

fn attributes(check: &AccessCheck) -> SubjectAccessReviewSpec {
    let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    let verb = given(&check.verb);
    if let path @ Some(_) = given(&check.path) {
        let attributes = NonResourceAttributes { path, verb };
        return SubjectAccessReviewSpec { non_resource_attributes: Some(attributes), ..Default::default() };
    }
    let (labels, fields) = (given(&check.label_selector), given(&check.field_selector));
    let attributes = ResourceAttributes {
        verb,
        group: given(&check.group),
        version: Some("*".to_owned()),
        resource: given(&check.resource),
        subresource: given(&check.subresource),
        namespace: given(&check.namespace),
        name: given(&check.name),
        label_selector: labels.map(|raw| LabelSelectorAttributes { raw_selector: Some(raw), requirements: None }),
        field_selector: fields.map(|raw| FieldSelectorAttributes { raw_selector: Some(raw), requirements: None }),
    };
    SubjectAccessReviewSpec { resource_attributes: Some(attributes), ..Default::default() }
}
