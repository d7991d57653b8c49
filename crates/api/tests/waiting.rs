//! When Flux waits, and what counts as it does in Flux's wait.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::io::Write;

use apps_api::release::HelmRecord;
use apps_api::{Application, ApplicationDefinition, Kind, Release, Settings};
use apps_health::{Health, Node, ObjectId, Verdict};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

fn new_release(mut release: Value, annotation: Option<&str>, helmrelease_wait: bool) -> Release {
    release["chartRef"] = json!({"kind": "OCIRepository", "name": "db"});
    let spec = json!({"application": {"kind": "Db", "plural": "dbs"}, "release": release});
    let mut definition = ApplicationDefinition::new("db", serde_json::from_value(spec).unwrap());
    let key = "release.cozystack.io/helm-install-disable-wait";
    definition.metadata.annotations = annotation.map(|value| [(key.to_owned(), value.to_owned())].into());
    let kind = Kind::compile(&definition, &Settings { helmrelease_wait, ..Settings::default() }).unwrap();
    kind.create(&Application::default()).unwrap()
}

#[test]
fn flux_waits_only_where_someone_asks() {
    let (on, check) = (json!({"disableWait": false}), json!({"apiVersion": "db.io/v1", "current": "true"}));
    for (release, annotation, flag, waits) in [
        (json!({}), None, false, false),
        (json!({"template": {"timeout": "1m", "install": {"timeout": "1m"}}}), None, false, false),
        (json!({}), None, true, true),
        (json!({}), Some("true"), true, false),
        (json!({}), Some("false"), false, true),
        (json!({"waitStrategy": "legacy"}), None, false, true),
        (json!({"healthCheckExprs": [check]}), None, false, true),
        (json!({"template": {"kubeConfig": {"secretRef": {"name": "far"}}}}), None, false, true),
        (json!({"template": {"install": on, "upgrade": on}}), None, false, true),
    ] {
        assert_eq!(
            new_release(release.clone(), annotation, flag).flux_waits(),
            waits,
            "{release} {annotation:?} {flag}"
        );
    }
}

#[test]
fn only_what_the_templates_made_to_stay_can_be_missing() {
    let mut release = new_release(json!({}), None, false);
    (release.metadata.namespace, release.metadata.name) = ("n".into(), "a".into());
    let (crd, job) = (["apiextensions.k8s.io/v1", "CustomResourceDefinition"], ["batch/v1", "Job"]);
    let document = |[api_version, kind]: [&str; 2], name: &str, spec: &str| {
        let labels = "  labels:\n    helm.toolkit.fluxcd.io/name: a\n    helm.toolkit.fluxcd.io/namespace: n";
        format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{labels}\nspec: {{{spec}}}\n")
    };
    let documents = [
        document(crd, "templated", ""),
        document(job, "kept", ""),
        document(job, "brief", "ttlSecondsAfterFinished: 0"),
    ];
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(json!({"manifest": documents.concat()}).to_string().as_bytes()).unwrap();
    let record = HelmRecord::decode(&BASE64_STANDARD.encode(BASE64_STANDARD.encode(gzip.finish().unwrap()))).unwrap();

    let manifest = record.manifest_of(&release, "n").unwrap();
    for ([api_version, kind], name, counts) in
        [(crd, "templated", true), (crd, "from-crds", false), (job, "kept", true), (job, "brief", false)]
    {
        let id =
            ObjectId { api_version: api_version.into(), kind: kind.into(), namespace: "n".into(), name: name.into() };
        let mut node = Node::absent(id, Verdict::missing());
        manifest.excuse(&mut node);
        assert_eq!(node.verdict.health == Health::Missing, counts, "{name}");
    }
    release.metadata.name = "another".into();
    assert!(record.manifest_of(&release, "n").is_none());
}
