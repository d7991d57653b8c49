//! What `kubectl explain` shows a tenant.

use apps_tests::definition;
use serde_json::json;

use crate::{CLUSTER, consumers, from_chart};

#[test]
fn explain_shows_descriptions_types_enums_and_defaults_through_references_and_all_of() {
    let schema = json!({
        "properties": {"storage": {"$ref": "#/definitions/storage"}},
        "definitions": {
            "storage": {"description": "Where data lives.", "allOf": [
                {"type": "object", "required": ["size"], "properties": {"size": {"type": "integer", "description": "In GiB."}}},
                {"properties": {"tiers": {"type": "array", "items": {"type": "string"}}, "class": {"$ref": "#/definitions/class"}}},
            ]},
            "class": {"description": "How fast it is.", "allOf": [{"type": "string"}, {"enum": ["quick", "slow"], "default": "slow"}]},
        },
    });
    let chart = from_chart("Explainedchart", &schema.to_string(), "storage: {class: slow}");
    for kind in CLUSTER.define_all(&[definition("Explained", &schema), chart]) {
        consumers::wait_published(&CLUSTER, &kind);
        let tenant = CLUSTER.tenant(&[&kind]);
        for (path, expected) in [
            ("spec.storage", &["Where data lives.", "size\t<integer> -required-", "In GiB.", "tiers\t<[]string>"][..]),
            (
                "spec.storage.class",
                &["class <string>", "How fast it is.", "ENUM:\n    quick\n    slow", "Default: \"slow\""],
            ),
            ("metadata.labels", &["<map[string]string>"]),
            ("status", &["conditions"]),
        ] {
            let explained = tenant.kubectl(&["explain", &format!("{}.{path}", kind.plural)]).output().expect(0);
            assert!(expected.iter().all(|text| explained.stdout.contains(text)), "{}", explained.stdout);
            assert_eq!(explained.stderr, "");
        }
    }
}
