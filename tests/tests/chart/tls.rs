//! The generated certificate.

use apps_tests::{Authority, Cluster, NAME, NAMESPACE, wait_until};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::image::pod;
use crate::installation::{API_SERVICE, Installation, helm};

fn pem(encoded: &Value) -> String {
    String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded.as_str().unwrap_or_default()).expect("base64")).into()
}

fn trusted(cluster: &Cluster) -> String {
    pem(&cluster.admin.get(API_SERVICE).ok()["spec"]["caBundle"])
}

fn secret_path() -> String {
    format!("/api/v1/namespaces/{NAMESPACE}/secrets/{NAME}-generated")
}

/// Waits until kube-apiserver trusts the Secret's authority, and returns that.
fn wait_trusted(cluster: &Cluster) -> String {
    let is_trusted = |secret: &Value| trusted(cluster).contains(&pem(&secret["data"]["ca.crt"]));
    pem(&cluster.admin.wait_object(&secret_path(), "its authority to be trusted", is_trusted)["data"]["ca.crt"])
}

/// Argo CD renders without the cluster, and applies that.
#[test]
fn under_helm_template_no_sync_changes_the_certificate_and_the_server_mends_what_is_lost() {
    let render = |cluster: &Cluster, values: &str| helm(cluster, "template", &["--include-crds", values]).ok();
    let sync =
        |cluster: &Cluster, manifests: &str| cluster.kubectl(&["apply", "--server-side", "-f-"]).stdin(manifests).ok();
    let mut manifests = String::new();
    let Installation { cluster, server, .. } = &Installation::with(|cluster, values| {
        manifests = render(cluster, values);
        assert!(manifests == render(cluster, values), "two renders differ");
        cluster.kubectl(&["create", "namespace", NAMESPACE]).ok();
        sync(cluster, &manifests);
    });
    let first = wait_trusted(cluster);
    sync(cluster, &manifests);
    server.restart();
    assert_eq!((&wait_trusted(cluster), &trusted(cluster)), (&first, &first));

    // As a sync with `Replace=true` leaves it.
    cluster.admin.merge_patch(API_SERVICE, &json!({"spec": {"caBundle": null}})).ok();
    assert_eq!(wait_trusted(cluster), first);

    cluster.admin.delete(&secret_path()).ok();
    let second = wait_trusted(cluster);
    assert_eq!(trusted(cluster), format!("{second}{first}"));
    cluster.admin.merge_patch(API_SERVICE, &json!({"spec": {"caBundle": BASE64_STANDARD.encode(&second)}})).ok();
    wait_until("the new certificate to be served", || server.is_ready());
}

/// So it is for the pods of 0.1.0 too, whose certificate Helm made.
#[test]
fn pods_with_an_earlier_certificate_stay_trusted_through_an_upgrade_and_after_a_rollback() {
    let authority = Authority::new("earlier");
    let Installation { cluster, server, .. } = &Installation::with(|cluster, values| {
        let (cert, key) = authority.server(&[&format!("{NAME}.{NAMESPACE}.svc")]).write(&cluster.sandbox, "earlier");
        let bundle = format!("--set-file=tls.caBundle={}", cluster.sandbox.write("earlier-ca.crt", authority.pem()));
        helm(
            cluster,
            "install",
            &["--create-namespace", values, "--set=tls.source=secret,tls.secretName=mine", &bundle],
        )
        .ok();
        cluster.kubectl(&["create", "secret", "tls", "mine", "-n", NAMESPACE, "--cert", &cert, "--key", &key]).ok();
    });
    helm(cluster, "upgrade", &["--reuse-values", "--set=tls.source=generated"]).ok();
    assert_eq!(trusted(cluster), authority.pem());

    // Two start at once, on ports that the Service does not name.
    let starting = [(); 2].map(|()| pod(cluster));
    for pod in &starting {
        let port = format!("--secure-port={}", cluster.sandbox.port());
        pod.edit_args(|args| {
            args.iter_mut().filter(|arg| arg.starts_with("--secure-port")).for_each(|arg| *arg = port.clone())
        });
        pod.spawn();
    }
    // Pods of one Deployment share their log here.
    let loaded = || server.log().matches("new serving certificate").count();
    wait_until("both to have the certificate", || loaded() == 2);
    let generated = wait_trusted(cluster);
    assert_eq!(trusted(cluster), generated + &authority.pem());
    wait_until("the earlier pod to serve", || server.is_ready());

    server.kill();
    drop(starting);
    let later = pod(cluster);
    later.start();

    cluster.helm(&["rollback", NAME, "--namespace", NAMESPACE, "--force-conflicts"]).ok();
    // A pod looks at the bundle before it takes up a certificate.
    cluster.admin.delete(&secret_path()).ok();
    wait_until("another certificate", || loaded() == 4);
    assert_eq!(trusted(cluster), authority.pem());
}
