//! `oci://`, against a real registry on loopback that helm has pushed to.

use apps_tests::{Access, Authority, Process};
use serde_json::Value;

use crate::support::*;

/// Starts a registry. With an authority it uses TLS and wants a login.
fn registry(authority: Option<&Authority>) -> (Process, String) {
    let (port, access) = (SANDBOX.port(), authority.map_or(Access::Public, |_| Access::Private));
    (apps_tests::registry(&SANDBOX, port, access, authority), format!("127.0.0.1:{port}"))
}

fn archive(version: &str) -> String {
    let chart = folder(&[("Chart.yaml", CHART_YAML), ("values.yaml", &format!("release: {version}\n"))]);
    package(&chart, &["--version", version])
}

fn release_of(definition: &Value) -> &str {
    definition["spec"]["application"]["chartValues"].as_str().expect("it is text").trim_start_matches("release:").trim()
}

#[test]
fn a_chart_is_pulled_by_tag_version_digest_or_as_the_latest_release() {
    let (_registry, host) = registry(None);
    let push = |version| {
        helm(&["push", "--plain-http", &archive(version), &format!("oci://{host}/charts")]).output().expect(0)
    };
    let pushed = push("1.9.0");
    push("1.10.0+build.5");
    push("2.0.0-rc.1");
    let said = pushed.stdout + &pushed.stderr;
    let digest = said.split_whitespace().find(|word| word.starts_with("sha256:")).unwrap();

    let address = format!("oci://{host}/charts/app");
    assert_eq!(import(format!("{address}:1.9.0")).args(&["--plain-http"]).ok(), import(archive("1.9.0")).ok());
    assert_eq!(release_of(&import(format!("{address}@{digest}")).json()), "1.9.0");
    assert_eq!(release_of(&import(&address).args(&["--version=2.0.0-rc.1"]).json()), "2.0.0-rc.1");
    assert_eq!(release_of(&import(format!("{address}:1.10.0+build.5")).json()), "1.10.0+build.5");
    assert_eq!(release_of(&import(&address).json()), "1.10.0+build.5");
    assert_says(&import(format!("{address}:3.0.0")).output().expect(2).stderr, &["cannot pull", "3.0.0"]);
}

#[test]
fn a_private_registry_takes_helms_login_over_verified_tls() {
    let authority = Authority::new("registry-ca");
    let (_registry, host) = registry(Some(&authority));
    let (ca, config) = (file(authority.pem()), file("{}"));
    let login = ["registry", "login", &host, "--username=operator", "--password-stdin", "--ca-file", &ca];
    helm(&login).env("HELM_REGISTRY_CONFIG", &config).stdin("secret").ok();
    helm(&["push", &archive("1.0.0"), &format!("oci://{host}"), "--ca-file", &ca])
        .env("HELM_REGISTRY_CONFIG", &config)
        .ok();

    let pull = || import(format!("oci://{host}/app:1.0.0"));
    assert_eq!(release_of(&pull().env("SSL_CERT_FILE", &ca).env("HELM_REGISTRY_CONFIG", &config).json()), "1.0.0");
    assert_says(&pull().env("SSL_CERT_FILE", &ca).output().expect(2).stderr, &["helm registry login"]);
    assert_says(&pull().env("HELM_REGISTRY_CONFIG", &config).output().expect(2).stderr, &["certificate"]);
}
