//! The chart's CRD is generated from the Rust types.

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/apps-apiserver/crds/applicationdefinitions.yaml");
const HEADER: &str = "# Generated from crates/api. To update it: UPDATE_CRD=1 cargo test -p apps-api --test crd\n";

#[test]
fn the_charts_crd_is_current() {
    let generated = HEADER.to_owned() + &serde_saphyr::to_string(&apps_api::definition::crd("example.io")).unwrap();
    if std::env::var_os("UPDATE_CRD").is_some() {
        std::fs::write(FILE, &generated).unwrap();
    }
    assert!(std::fs::read_to_string(FILE).unwrap() == generated, "the CRD is stale. {HEADER}");
}
