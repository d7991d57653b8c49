//! Discovery and OpenAPI for one set of kinds. Each document is built when it is first asked for.

use std::sync::{Arc, LazyLock, OnceLock};

use apps_api::application::ApplicationStatus;
use apps_api::{Kind, VERSION};
use apps_machinery::subresource::{Description, Subresource};
use apps_schema::document::{self, KindDocument};
use apps_schema::{Schema, Source};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{
    APIGroup, APIResource, APIResourceList, GroupVersionForDiscovery,
};
use serde_json::{Value, json};

use super::document::Document;
use crate::http::reply::to_json;

const VERBS: [&str; 8] = ["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];

static STATUS: LazyLock<Schema> = LazyLock::new(|| {
    Schema::compile(&Source { open_api_schema: Some(&ApplicationStatus::schema()), ..Source::default() })
        .expect("the schema of our own status compiles")
});

pub struct Documents {
    pub group: String,
    /// Each kind with its aliases, in the order of the plurals.
    kinds: Vec<(Arc<Kind>, Vec<String>)>,
    v2: OnceLock<Document>,
    v3: OnceLock<Document>,
}

impl Documents {
    pub fn new(group: &str, mut kinds: Vec<(Arc<Kind>, Vec<String>)>) -> Self {
        kinds.sort_by(|(left, _), (right, _)| left.resource.plural.cmp(&right.resource.plural));
        Self { group: group.to_owned(), kinds, v2: OnceLock::new(), v3: OnceLock::new() }
    }

    pub fn openapi_v2(&self) -> &Document {
        self.v2.get_or_init(|| {
            Document::compressed(&document::v2(&self.group, VERSION, STATUS.published(), &self.published()))
        })
    }

    pub fn openapi_v3(&self) -> &Document {
        self.v3.get_or_init(|| {
            Document::compressed(&document::v3(&self.group, VERSION, STATUS.published(), &self.published()))
        })
    }

    /// Lists the group even while it has no kinds, since kube-apiserver reads the index only once a minute.
    pub fn openapi_v3_index(&self) -> Document {
        let path = format!("apis/{}/{VERSION}", self.group);
        let url = format!("/openapi/v3/{path}?hash={}", self.openapi_v3().hash);
        Document::new(to_json(&json!({"paths": {path: {"serverRelativeURL": url}}})))
    }

    pub fn group(&self) -> APIGroup {
        let version =
            GroupVersionForDiscovery { group_version: format!("{}/{VERSION}", self.group), version: VERSION.into() };
        APIGroup {
            name: self.group.clone(),
            versions: vec![version.clone()],
            preferred_version: Some(version),
            ..APIGroup::default()
        }
    }

    pub fn resources(&self) -> APIResourceList {
        let resources = self.kinds.iter().flat_map(|(kind, aliases)| {
            let (resource, subresources) = describe(kind, aliases);
            let prefix = format!("{}/", resource.name);
            let nested =
                move |subresource: APIResource| APIResource { name: prefix.clone() + &subresource.name, ..subresource };
            std::iter::once(resource).chain(subresources.into_iter().map(nested))
        });
        APIResourceList { group_version: format!("{}/{VERSION}", self.group), resources: resources.collect() }
    }

    /// An APIGroupDiscoveryList in this version of `apidiscovery.k8s.io`.
    pub fn aggregated(&self, version: &str) -> Document {
        let response_kind = |resource: &APIResource| {
            let (group, version) = (resource.group.as_ref().unwrap_or(&self.group), resource.version.as_deref());
            json!({"group": group, "version": version.unwrap_or(VERSION), "kind": resource.kind})
        };
        let entry = |(kind, aliases): &(Arc<Kind>, Vec<String>)| {
            let (resource, subresources) = describe(kind, aliases);
            let subresource = |sub: &APIResource| json!({"subresource": sub.name, "responseKind": response_kind(sub), "verbs": sub.verbs});
            json!({
                "resource": resource.name,
                "responseKind": response_kind(&resource),
                "scope": "Namespaced",
                "singularResource": resource.singular_name,
                "verbs": resource.verbs,
                "shortNames": resource.short_names,
                "categories": resource.categories,
                "subresources": subresources.iter().map(subresource).collect::<Value>(),
            })
        };
        let resources: Value = self.kinds.iter().map(entry).collect();
        Document::new(to_json(&json!({
            "apiVersion": format!("apidiscovery.k8s.io/{version}"),
            "kind": "APIGroupDiscoveryList",
            "metadata": {},
            "items": [{
                "metadata": {"name": self.group},
                "versions": [{"version": VERSION, "resources": resources, "freshness": "Current"}],
            }],
        })))
    }

    fn published(&self) -> Vec<KindDocument<'_>> {
        let documents = self.kinds.iter().map(|(kind, _)| KindDocument {
            kind: &kind.resource.kind,
            plural: &kind.resource.plural,
            spec: kind.schema.published(),
            subresources: kind.subresources().collect(),
        });
        documents.collect()
    }
}

/// A kind's resource, and its subresources by their bare names.
fn describe(kind: &Kind, aliases: &[String]) -> (APIResource, Vec<APIResource>) {
    let entry = |name: &str, verbs: &[&str]| APIResource {
        name: name.to_owned(),
        kind: kind.resource.kind.clone(),
        namespaced: true,
        verbs: verbs.iter().map(|verb| (*verb).to_owned()).collect(),
        ..APIResource::default()
    };
    let short_names: Vec<_> = kind.aliases.short_names.iter().filter(|name| aliases.contains(name)).cloned().collect();
    let resource = APIResource {
        singular_name: if aliases.contains(&kind.aliases.singular) {
            &kind.aliases.singular
        } else {
            &kind.resource.plural
        }
        .clone(),
        short_names: (!short_names.is_empty()).then_some(short_names),
        categories: Some(kind.aliases.categories.clone()),
        ..entry(&kind.resource.plural, &VERBS)
    };
    let subresource = |subresource: Subresource| {
        let Description { name, verbs, group_version, kind: own_kind } = subresource.describe();
        let (group, version) = group_version.map(|(group, version)| (group.to_owned(), version.to_owned())).unzip();
        let verbs = Vec::from_iter(verbs.iter().map(|verb| verb.as_str()));
        APIResource { group, version, kind: own_kind.unwrap_or(&kind.resource.kind).to_owned(), ..entry(name, &verbs) }
    };
    (resource, kind.subresources().map(subresource).collect())
}
