//! Which requests a policy, binding or webhook is about.

use apps_machinery::ApiError;
use apps_machinery::selector::LabelSelector;
use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::request::Request;
use crate::review::Review;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    api_groups: Vec<String>,
    api_versions: Vec<String>,
    operations: Vec<String>,
    resources: Vec<String>,
    resource_names: Vec<String>,
    scope: String,
}

fn lists(names: &[String], wanted: &str) -> bool {
    names.iter().any(|name| name == "*" || name == wanted)
}

impl Rule {
    /// Every served kind is namespaced.
    fn can_match(&self, group: &str) -> bool {
        self.scope != "Cluster" && lists(&self.api_groups, group)
    }

    fn matches(&self, request: &Request<'_>) -> bool {
        let names_resource = |pattern: &String| {
            let (resource, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
            (resource == "*" || resource == request.resource.plural)
                && (subresource == "*" || subresource == request.subresource())
        };
        self.resources.iter().any(names_resource)
            && lists(&self.operations, request.operation.name())
            && lists(&self.api_versions, &request.resource.version)
            && (self.resource_names.is_empty() || self.resource_names.iter().any(|name| name == request.name))
    }
}

/// A label selector, or why it is none. Old clusters hold selectors that today's validation would refuse.
#[derive(Debug)]
pub(crate) struct Selector(pub Result<LabelSelector, String>);

impl Default for Selector {
    fn default() -> Self {
        Self(Ok(LabelSelector::default()))
    }
}

impl<'de> Deserialize<'de> for Selector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let selector = meta::LabelSelector::deserialize(deserializer)?;
        Ok(Self(LabelSelector::try_from(&selector).map_err(|error| error.to_string())))
    }
}

/// `matchPolicy` is of no account: a kind is served in one group and version only.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Matcher {
    /// None matches every resource.
    #[serde(alias = "rules")]
    resource_rules: Option<Vec<Rule>>,
    exclude_resource_rules: Vec<Rule>,
    namespace_selector: Selector,
    object_selector: Selector,
}

impl Matcher {
    /// Drops the rules about other groups, and returns whether any request can still match.
    pub fn narrow(&mut self, group: &str, needs_rules: bool) -> bool {
        self.exclude_resource_rules.retain(|rule| rule.can_match(group));
        self.resource_rules.take_if(|rules| rules.is_empty());
        let Some(rules) = &mut self.resource_rules else { return !needs_rules };
        rules.retain(|rule| rule.can_match(group));
        !rules.is_empty()
    }

    pub async fn matches(&self, review: &mut Review<'_>, object: Option<&Value>) -> Result<bool, ApiError> {
        let request = review.request;
        let any = |rules: &Vec<Rule>| rules.iter().any(|rule| rule.matches(request));
        if any(&self.exclude_resource_rules) || !self.resource_rules.as_ref().is_none_or(any) {
            return Ok(false);
        }
        let objects = self.object_selector.0.as_ref().map_err(ApiError::internal)?;
        let selected = |object: &Value| objects.matches(&object["metadata"]["labels"]);
        if !objects.is_empty() && !object.into_iter().chain(request.old).any(selected) {
            return Ok(false);
        }
        let namespaces = self.namespace_selector.0.as_ref().map_err(ApiError::internal)?;
        Ok(namespaces.is_empty() || namespaces.matches(&*review.namespace().await?))
    }
}
