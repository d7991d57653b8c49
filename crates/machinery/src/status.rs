//! Refusals, as the `Status` objects that clients receive.

use std::fmt::{self, Display};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Status, StatusCause, StatusDetails};

use crate::Resource;
use crate::field::FieldError;
use crate::text::{aggregate, cut, quote};

/// How many causes one refusal lists.
pub const MAX_CAUSES: usize = 100;

/// Why an update from a stale copy is refused. Clients match on this text.
pub const MODIFIED: &str =
    "the object has been modified; please apply your changes to the latest version and try again";

/// A failed request.
#[derive(Clone, Debug, PartialEq)]
pub struct ApiError(Box<Status>);

impl ApiError {
    /// A failure with no details. An empty reason is left out.
    pub fn new(code: u16, reason: &str, message: impl Into<String>) -> Self {
        Self::from(Status {
            status: Some("Failure".into()),
            code: Some(code.into()),
            reason: non_empty(reason),
            message: Some(message.into()),
            ..Status::default()
        })
    }

    /// The HTTP status code.
    pub fn code(&self) -> u16 {
        self.0.code.and_then(|code| u16::try_from(code).ok()).unwrap_or(500)
    }

    /// The machine-readable reason, such as `NotFound`. May be empty.
    pub fn reason(&self) -> &str {
        self.0.reason.as_deref().unwrap_or_default()
    }

    /// The text for people.
    pub fn message(&self) -> &str {
        self.0.message.as_deref().unwrap_or_default()
    }

    /// The seconds for a `Retry-After` header, when the client should try again.
    pub fn retry_after(&self) -> Option<u32> {
        self.0.details.as_ref()?.retry_after_seconds?.try_into().ok().filter(|seconds| *seconds > 0)
    }

    /// The body of the response.
    pub fn status(&self) -> &Status {
        &self.0
    }

    /// The body of the response, owned.
    pub fn into_status(self) -> Status {
        *self.0
    }

    /// Names the object that the failure is about.
    pub fn about(mut self, resource: &Resource, name: &str) -> Self {
        let details = self.details();
        details.group = non_empty(&resource.group);
        details.kind = non_empty(&resource.plural);
        details.name = non_empty(&cut(name));
        self
    }

    /// Lists the failure's causes, at most [`MAX_CAUSES`] of them.
    pub fn with_causes(mut self, causes: impl IntoIterator<Item = StatusCause>) -> Self {
        let causes: Vec<_> = causes.into_iter().take(MAX_CAUSES).collect();
        self.details().causes = Some(causes).filter(|causes| !causes.is_empty());
        self
    }

    /// Asks the client to try again after some seconds.
    pub fn with_retry_after(mut self, seconds: u32) -> Self {
        self.details().retry_after_seconds = seconds.try_into().ok().filter(|seconds| *seconds > 0);
        self
    }

    fn details(&mut self) -> &mut StatusDetails {
        self.0.details.get_or_insert_default()
    }

    /// 400: the request makes no sense.
    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(400, "BadRequest", message)
    }

    /// 401: no valid credentials.
    pub fn unauthorized() -> Self {
        Self::new(401, "Unauthorized", "Unauthorized")
    }

    /// 403: the request is understood and not allowed. The name is empty for a collection.
    pub fn forbidden(resource: &Resource, name: &str, why: impl Display) -> Self {
        let message = match (resource.plural.as_str(), name) {
            ("", _) => format!("forbidden: {why}"),
            (_, "") => format!("{} is forbidden: {why}", resource.qualified_plural()),
            _ => format!("{} is forbidden: {why}", subject(resource, name)),
        };
        Self::new(403, "Forbidden", message).about(resource, name)
    }

    /// 404: the object does not exist.
    pub fn not_found(resource: &Resource, name: &str) -> Self {
        Self::new(404, "NotFound", format!("{} not found", subject(resource, name))).about(resource, name)
    }

    /// 404: nothing is served at this path.
    pub fn no_such_path() -> Self {
        Self::new(404, "NotFound", "the server could not find the requested resource").with_causes([])
    }

    /// 405: the resource does not have this verb.
    pub fn method_not_supported(resource: &Resource, verb: &str) -> Self {
        let message = format!("{verb} is not supported on resources of kind {}", quote(&resource.qualified_plural()));
        Self::new(405, "MethodNotAllowed", message).about(resource, "")
    }

    /// 406: the client accepts nothing that we can send.
    pub fn not_acceptable(offered: &[&str]) -> Self {
        Self::new(406, "NotAcceptable", format!("only the following media types are accepted: {}", offered.join(", ")))
    }

    /// 409: the name is taken.
    pub fn already_exists(resource: &Resource, name: &str) -> Self {
        Self::new(409, "AlreadyExists", format!("{} already exists", subject(resource, name))).about(resource, name)
    }

    /// 409: every name made from `generateName` was taken.
    pub fn generate_name_conflict(resource: &Resource, name: &str) -> Self {
        let message = format!(
            "{} already exists, the server was not able to generate a unique name for the object",
            subject(resource, name)
        );
        Self::new(409, "AlreadyExists", message).about(resource, name).with_retry_after(1)
    }

    /// 409: the object is not in the state that the request assumes. See [`MODIFIED`].
    pub fn conflict(resource: &Resource, name: &str, why: impl Display) -> Self {
        let message = format!("Operation cannot be fulfilled on {}: {why}", subject(resource, name));
        Self::new(409, "Conflict", message).about(resource, name)
    }

    /// 410: the resourceVersion or continue token is older than the history that is kept.
    pub fn expired(message: impl Into<String>) -> Self {
        Self::new(410, "Expired", message)
    }

    /// 413: the request is past a size limit.
    pub fn too_large(message: impl Display) -> Self {
        Self::new(413, "RequestEntityTooLarge", format!("Request entity too large: {message}"))
    }

    /// 415: the body's `Content-Type` is not one of `accepted`.
    pub fn unsupported_media_type(accepted: &[&str]) -> Self {
        let message = format!(
            "the body of the request was in an unknown format - accepted media types include: {}",
            accepted.join(", ")
        );
        Self::new(415, "UnsupportedMediaType", message)
    }

    /// 422: the object breaks rules. Only the first [`MAX_CAUSES`] are listed.
    pub fn invalid(resource: &Resource, name: &str, errors: Vec<FieldError>) -> Self {
        let mut message = format!("{} {} is invalid", resource.qualified_kind(), quote(name));
        if !errors.is_empty() {
            let unlisted = (errors.len() > MAX_CAUSES).then(|| format!("and {} more", errors.len() - MAX_CAUSES));
            let listed = errors.iter().take(MAX_CAUSES).map(FieldError::to_string);
            message = format!("{message}: {}", aggregate(listed.chain(unlisted)));
        }
        let mut error =
            Self::new(422, "Invalid", message).about(resource, name).with_causes(errors.iter().map(FieldError::cause));
        error.details().kind = non_empty(&resource.kind);
        error
    }

    /// 429: the client should slow down.
    pub fn too_many_requests(message: impl Into<String>, retry_seconds: u32) -> Self {
        Self::new(429, "TooManyRequests", message).with_retry_after(retry_seconds)
    }

    /// 500: our own fault.
    pub fn internal(why: impl Display) -> Self {
        Self::new(500, "InternalError", format!("Internal error occurred: {why}"))
            .with_causes([StatusCause { message: Some(why.to_string()), ..StatusCause::default() }])
    }

    /// 503: we cannot answer now. Unlike a 404, the garbage collector draws no conclusion from it.
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(503, "ServiceUnavailable", message)
    }

    /// 504: the request ran out of time, and may still take effect.
    pub fn timeout(message: impl Display, retry_seconds: u32) -> Self {
        Self::new(504, "Timeout", format!("Timeout: {message}")).with_retry_after(retry_seconds)
    }

    /// 504: the client asked for a resourceVersion that does not exist yet. Reflectors look for the cause.
    pub fn too_large_resource_version(asked: u64, have: u64) -> Self {
        Self::timeout(format!("Too large resource version: {asked}, current: {have}"), 1).with_causes([StatusCause {
            reason: Some("ResourceVersionTooLarge".into()),
            message: Some("Too large resource version".into()),
            field: None,
        }])
    }
}

impl From<Status> for ApiError {
    fn from(status: Status) -> Self {
        Self(Box::new(status))
    }
}

impl Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for ApiError {}

fn subject(resource: &Resource, name: &str) -> String {
    format!("{} {}", resource.qualified_plural(), quote(name))
}

fn non_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn causes_are_capped_and_the_rest_counted() {
        let resource = Resource { group: "g.io".into(), kind: "Redis".into(), ..Resource::default() };
        let errors = (0..MAX_CAUSES + 7).map(|index| FieldError::required(format!("spec.f{index}"), "")).collect();
        let error = ApiError::invalid(&resource, "a", errors);
        assert!(error.message().starts_with(r#"Redis.g.io "a" is invalid: [spec.f0: Required value, "#));
        assert!(error.message().ends_with(", and 7 more]"));
        assert_eq!(error.into_status().details.unwrap().causes.unwrap().len(), MAX_CAUSES);
    }
}
