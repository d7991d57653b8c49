//! What an expression asks the authorizer, and the answer.

/// A question for the authorizer. What is not asked about is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AccessCheck {
    /// The namespace and name of the service account to ask about, in place of the request's user.
    pub service_account: Option<(String, String)>,
    /// The verb.
    pub verb: String,
    /// A path that is no resource. The fields below are then empty.
    pub path: String,
    /// The API group.
    pub group: String,
    /// The plural.
    pub resource: String,
    /// The subresource.
    pub subresource: String,
    /// The namespace.
    pub namespace: String,
    /// The object's name.
    pub name: String,
    /// A field selector, as text.
    pub field_selector: String,
    /// A label selector, as text.
    pub label_selector: String,
}

/// The authorizer's answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decision {
    /// Whether the action is allowed.
    pub allowed: bool,
    /// The authorizer's explanation, if it gave one.
    pub reason: String,
    /// Why the authorizer could not be asked.
    pub error: Option<String>,
}

/// A question as far as it has been built.
#[derive(Clone, Debug)]
pub struct Step<'a> {
    pub(crate) type_name: &'static str,
    pub(crate) check: AccessCheck,
    pub(crate) decisions: &'a [(AccessCheck, Decision)],
    /// The bytes that have gone into `check`.
    pub(crate) length: usize,
}
