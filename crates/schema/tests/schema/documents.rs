//! What the whole documents must have, whatever the kinds.

use std::collections::HashSet;

use apps_machinery::Subresource;
use apps_schema::Schema;
use apps_schema::document::{self, KindDocument};
use serde_json::{Value, json};

use crate::hazards::assert_harmless_node;

const ITEM: &str = "/apis/apps.example.io/v1alpha1/namespaces/{namespace}/redises/{name}";

fn documents(kinds: &[(&str, &str)]) -> [Value; 2] {
    let open = Schema::open();
    let kinds: Vec<_> = kinds
        .iter()
        .map(|(kind, plural)| KindDocument {
            kind,
            plural,
            spec: open.published(),
            subresources: [Subresource::Status]
                .into_iter()
                .chain((*kind == "Redis").then_some(Subresource::Scale))
                .collect(),
        })
        .collect();
    [document::v2, document::v3].map(|write| {
        serde_json::from_slice(&write("apps.example.io", "v1alpha1", open.published(), &kinds))
            .expect("a document is JSON")
    })
}

fn schemas(document: &Value) -> impl Iterator<Item = (&String, &Value)> {
    document.get("definitions").unwrap_or(&document["components"]["schemas"]).as_object().into_iter().flatten()
}

fn find<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    let inside = value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
    value.get(key).into_iter().chain(inside.flat_map(|inner| find(inner, key))).collect()
}

#[test]
fn names_are_our_own_and_every_reference_resolves() {
    let kinds = [("Redis", "redises"), ("RedisList", "redislists"), ("ObjectMeta", "metas"), ("Bad/Name", "bads")];
    for (document, v2) in documents(&kinds).iter().zip([true, false]) {
        let mut claimed = HashSet::new();
        for (name, schema) in schemas(document) {
            assert!(name.starts_with("io.example.apps.v1alpha1.") && !name.contains('/'), "{name}");
            for gvk in schema["x-kubernetes-group-version-kind"].as_array().into_iter().flatten() {
                assert!(gvk["group"] == "apps.example.io" && claimed.insert(&gvk["kind"]), "{gvk}");
            }
            if name.contains(".meta.") || name.contains(".autoscaling.") {
                assert_harmless_node(schema, v2);
            }
        }
        assert_eq!(claimed.len(), 5);
        for reference in find(document, "$ref") {
            assert!(document.pointer(&reference.as_str().unwrap()[1..]).is_some(), "{reference}");
        }
        let ids = find(document, "operationId");
        assert_eq!(ids.iter().collect::<HashSet<_>>().len(), ids.len());
    }
}

#[test]
fn kubectl_finds_the_kind_and_leaves_validation_to_the_server() {
    for document in documents(&[("Redis", "redises"), ("Bucket", "buckets")]) {
        let patch = &document["paths"][ITEM]["patch"];
        assert_eq!(
            patch["x-kubernetes-group-version-kind"],
            json!({"group": "apps.example.io", "version": "v1alpha1", "kind": "Redis"})
        );
        assert!(
            patch["parameters"]
                .as_array()
                .unwrap()
                .iter()
                .any(|it| it["name"] == "fieldValidation" && it["in"] == "query")
        );
        assert!(!document.to_string().contains("strategic-merge-patch"));
        let paths = document["paths"].as_object().unwrap();
        assert_eq!(paths.keys().filter(|path| path.ends_with("/status")).count(), 2);
        assert_eq!(
            paths.keys().filter(|path| path.ends_with("/scale")).collect::<Vec<_>>(),
            [&format!("{ITEM}/scale")]
        );
        let (_, metadata) = schemas(&document).find(|(name, _)| name.ends_with("ObjectMeta")).unwrap();
        assert_eq!(metadata["properties"]["ownerReferences"]["x-kubernetes-list-map-keys"], json!(["uid"]));
        assert_eq!(metadata["properties"]["labels"]["additionalProperties"]["type"], "string");
    }
}

#[test]
fn a_group_without_kinds_has_empty_documents() {
    for document in documents(&[]) {
        assert_eq!((&document["paths"], schemas(&document).count()), (&json!({}), 0));
    }
}
