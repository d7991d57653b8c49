//! What admission is asked about, and whom it asks in turn.

use apps_cel::{AccessCheck, Decision};
use apps_machinery::{ApiError, Resource, Subresource};
use futures::future::BoxFuture;
use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::{Value, json};

/// Answers the `authorizer` of CEL expressions.
pub trait Authorizer: Send + Sync {
    /// Whether `user` may do this. `check.service_account` has already been turned into `user`.
    fn authorize<'a>(&'a self, user: &'a UserInfo, check: &'a AccessCheck) -> BoxFuture<'a, Decision>;
}

/// What a request does. A patch is an update, and an apply is whichever it comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// The object is new.
    Create,
    /// The object or its scale is replaced.
    Update,
    /// The object is deleted, by itself or with its collection.
    Delete,
}

impl Operation {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        }
    }
}

/// A write, without its new object.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The served kind.
    pub resource: &'a Resource,
    /// The subresource that is written. The objects are then of its kind.
    pub subresource: Option<Subresource>,
    /// The object's namespace.
    pub namespace: &'a str,
    /// Empty while a name has yet to be generated, and when a collection is deleted.
    pub name: &'a str,
    /// What is done.
    pub operation: Operation,
    /// The stored object, unless this is a create.
    pub old: Option<&'a Value>,
    /// Whether nothing will be stored.
    pub dry_run: bool,
    /// Who asks.
    pub user: &'a UserInfo,
    /// Gives the fields of the `CreateOptions`, `UpdateOptions` or `DeleteOptions`. Few writes need them.
    pub options: &'a (dyn Fn() -> Value + Sync),
}

impl Request<'_> {
    pub(crate) fn subresource(&self) -> &'static str {
        self.subresource.map_or("", |subresource| subresource.describe().name)
    }

    /// The AdmissionRequest, with no uid and no objects.
    pub(crate) fn to_json(self) -> Value {
        let Resource { group, version, kind, plural } = self.resource;
        let resource = json!({"group": group, "version": version, "resource": plural});
        let own = [group, version, kind].map(String::as_str);
        let [group, version, kind] = self.subresource.map_or(own, |subresource| subresource.kind(own));
        let kind = json!({"group": group, "version": version, "kind": kind});
        let mut options = (self.options)();
        options["apiVersion"] = "meta.k8s.io/v1".into();
        options["kind"] = match self.operation {
            Operation::Create => "CreateOptions".into(),
            Operation::Update => "UpdateOptions".into(),
            Operation::Delete => "DeleteOptions".into(),
        };
        let mut request = json!({
            "uid": "", "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
            "namespace": self.namespace, "operation": self.operation.name(), "userInfo": self.user,
            "dryRun": self.dry_run, "object": null, "oldObject": null,
        });
        request["options"] = options;
        let subresource = self.subresource();
        for (field, text) in [("name", self.name), ("subResource", subresource), ("requestSubResource", subresource)] {
            if !text.is_empty() {
                request[field] = text.into();
            }
        }
        request
    }

    /// What `authorizer.requestResource` asks about.
    pub(crate) fn access_check(&self) -> AccessCheck {
        AccessCheck {
            group: self.resource.group.clone(),
            resource: self.resource.plural.clone(),
            subresource: self.subresource().to_owned(),
            namespace: self.namespace.to_owned(),
            name: self.name.to_owned(),
            ..AccessCheck::default()
        }
    }

    /// A 403 that names the object as well as is possible at this point.
    pub(crate) fn forbidden(&self, object: Option<&Value>, why: impl std::fmt::Display) -> ApiError {
        let named = |field| object?["metadata"][field].as_str().filter(|name| !name.is_empty());
        let given = Some(self.name).filter(|name| !name.is_empty());
        let name = given.or_else(|| named("name")).or_else(|| named("generateName")).unwrap_or("Unknown");
        ApiError::forbidden(self.resource, name, why)
    }
}
