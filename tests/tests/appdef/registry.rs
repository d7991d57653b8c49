//! `oci://`, against a real registry on loopback that helm has pushed to.

use apps_tests::{Access, Authority, Process};
use serde_json::json;

use crate::support::*;
use crate::web::{Response, serve};

/// Starts a registry. With an authority it uses TLS and wants a login.
fn registry(authority: Option<&Authority>) -> (Process, String) {
    let (port, access) = (SANDBOX.port(), authority.map_or(Access::Public, |_| Access::Private));
    (apps_tests::registry(&SANDBOX, port, access, authority), format!("127.0.0.1:{port}"))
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

    let chart_of = |run: apps_tests::Run| run.json()["spec"]["release"]["chart"].take();
    let repository = format!("oci://{host}/charts");
    let chart = |version| json!({"repository": repository, "name": "app", "version": version, "insecure": true});
    assert_eq!(chart_of(pull(&address)), chart("1.10.0+build.5"));
    assert_eq!(chart_of(pull(&format!("{address}:1.10.0_build.5"))), chart("1.10.0+build.5"));
    assert_eq!(chart_of(pull("app").args(&["--repo", &repository, "--version=~1.9"])), chart("1.9.0"));
    assert_says(&pull(&format!("{address}:1.9.0@{digest}")).output().expect(2).stderr, &["digest", "--chart-ref"]);

    // A classic repository's index may only point into a registry.
    let index = json!({"entries": {"app": [{"version": "1.9.0", "urls": [format!("{address}:1.9.0")]}]}});
    let (classic, _) = serve(move |_| Response::Body(index.to_string().into()));
    assert_eq!(chart_of(pull("app").args(&["--repo", &classic])), chart("1.9.0"));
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

    let private = || pull(&format!("oci://{host}/app")).env("SSL_CERT_FILE", &ca);
    assert_says(&private().env("HELM_REGISTRY_CONFIG", &config).output().expect(0).stderr, &["kubectl create secret"]);
    let named = private().args(&["--username=operator", "--password=secret", "--secret-ref=login"]).json();
    assert_eq!(
        named["spec"]["release"]["chart"],
        json!({"repository": format!("oci://{host}"), "name": "app", "version": "1.0.0", "secretRef": {"name": "login"}})
    );

    let pull = || import(format!("oci://{host}/app:1.0.0"));
    assert_eq!(release_of(&pull().env("SSL_CERT_FILE", &ca).env("HELM_REGISTRY_CONFIG", &config).json()), "1.0.0");
    assert_says(&pull().env("SSL_CERT_FILE", &ca).output().expect(2).stderr, &["helm registry login"]);
    assert_says(&pull().env("HELM_REGISTRY_CONFIG", &config).output().expect(2).stderr, &["certificate"]);
}
