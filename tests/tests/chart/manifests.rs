//! What the chart renders, as kube-apiserver judges it.

use apps_tests::{NAME, Output, built, read_yaml, repository, yaml_documents};
use serde_json::{Value, json};

use crate::installation::{SHARED, get, helm};

fn render(values: &Value) -> Output {
    helm(&SHARED.cluster, "template", &["--values=-"]).stdin(values.to_string()).output()
}

fn manifests(mut values: Value) -> Vec<Value> {
    values["releases"]["useFluxRights"] = true.into();
    yaml_documents(&render(&values).expect(0).stdout)
}

fn of_kind<'a>(manifests: &'a [Value], kind: &str) -> Vec<&'a Value> {
    manifests.iter().filter(|manifest| manifest["kind"] == kind).collect()
}

#[test]
fn the_operator_must_choose_the_rights_that_flux_installs_with() {
    for values in [json!({}), json!({"releases": {"serviceAccount": "installer", "useFluxRights": true}})] {
        assert!(render(&values).expect(1).stderr.contains("set either releases.serviceAccount"));
    }
}

#[test]
fn a_mistyped_or_missing_value_is_named() {
    for (mut values, cause) in [
        (json!({"replicaCount": 3}), "replicaCount"),
        (json!({"group": "Apps"}), "/group"),
        (json!({"tls": {"source": "secret", "secretName": "mine"}}), "tls.caBundle"),
    ] {
        values["releases"]["useFluxRights"] = true.into();
        let stderr = render(&values).expect(1).stderr;
        assert!(stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn the_pod_meets_the_restricted_profile() {
    let cluster = &SHARED.cluster;
    let namespace = cluster.namespace();
    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    cluster.admin.merge_patch(&format!("/api/v1/namespaces/{namespace}"), &labels).ok();
    cluster.apply(
        &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": NAME, "namespace": namespace}}),
    );

    let mut pod = get(cluster, "apps/v1", "Deployment", NAME)["spec"]["template"].clone();
    pod["metadata"]["name"] = "server".into();
    let create = |pod: &Value| cluster.admin.post(&format!("/api/v1/namespaces/{namespace}/pods?dryRun=All"), pod);
    let mut control = pod.clone();
    control["spec"]["securityContext"] = Value::Null;
    apps_tests::wait_until("the profile to be enforced", || create(&control).text().contains("violates PodSecurity"));
    create(&pod).expect(201);
}

#[test]
fn kube_apiserver_accepts_the_chart_with_every_option_set() {
    let cluster = &SHARED.cluster;
    let peer = json!({"ipBlock": {"cidr": "192.0.2.0/24"}});
    let manifests = manifests(json!({
        "releases": {"valuesFromSecret": "platform"},
        "image": {"tag": "1", "digest": format!("sha256:{}", "0".repeat(64)), "pullSecrets": ["pull"]},
        "extraArgs": ["--helmrelease-interval=1m"],
        "extraEnv": [{"name": "SSL_CERT_FILE", "value": "/roots/ca.crt"}],
        "extraVolumes": [{"name": "roots", "configMap": {"name": "roots"}}],
        "extraVolumeMounts": [{"name": "roots", "mountPath": "/roots"}],
        "nodeSelector": {"pool": "system"},
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"nodeAffinity": {}},
        "podLabels": {"team": "platform", "app.kubernetes.io/name": "must-not-break-the-selector"},
        "podAnnotations": {"note": "a: b"},
        "rbac": {"extraRules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "watch"]}]},
        "networkPolicy": {"enabled": true, "from": [peer], "egress": [{"to": [peer]}]},
        "tls": {"source": "secret", "secretName": "mine", "caBundle": cluster.pki.serving_ca.pem()},
    }));
    assert_eq!(of_kind(&manifests, "NetworkPolicy")[0]["spec"]["policyTypes"], json!(["Ingress", "Egress"]));
    assert_eq!(of_kind(&manifests, "ClusterRole").len(), 1, "the built-in roles are opt-in");
    for manifest in &manifests {
        let path = format!("{}?dryRun=All&force=true&fieldValidation=Strict", cluster.path_of(manifest));
        cluster.admin.apply(&path, "helm", manifest).ok();
    }
}

#[test]
fn cert_manager_issues_the_secret_that_the_pod_and_prometheus_use() {
    let own_ca = manifests(json!({"tls": {"source": "certManager"}, "serviceMonitor": {"enabled": true}}));
    let certificate = of_kind(&own_ca, "Certificate").into_iter().find(|it| it["metadata"]["name"] == NAME).unwrap();
    let (secret, host) = (&certificate["spec"]["secretName"], &certificate["spec"]["dnsNames"][0]);
    assert_eq!(host, "apps-apiserver.apps-system.svc");
    assert_eq!(
        &of_kind(&own_ca, "Deployment")[0]["spec"]["template"]["spec"]["volumes"][0]["secret"]["secretName"],
        secret
    );
    let scrape = &of_kind(&own_ca, "ServiceMonitor")[0]["spec"]["endpoints"][0]["tlsConfig"];
    assert_eq!((&scrape["ca"]["secret"]["name"], &scrape["serverName"]), (secret, host));
    let registration = of_kind(&own_ca, "APIService")[0];
    assert_eq!(registration["metadata"]["annotations"]["cert-manager.io/inject-ca-from"], "apps-system/apps-apiserver");
    assert!(registration["spec"]["caBundle"].is_null());

    let issuer = json!({"kind": "ClusterIssuer", "name": "internal"});
    let given = manifests(json!({"tls": {"source": "certManager", "issuerRef": issuer}}));
    assert!(of_kind(&given, "Issuer").is_empty());
    assert_eq!(of_kind(&given, "Certificate")[0]["spec"]["issuerRef"], issuer);
}

#[test]
fn dist_packs_the_programs_the_chart_and_the_image_of_the_same_version() {
    let version = env!("CARGO_PKG_VERSION");
    assert_eq!(read_yaml("charts/apps-apiserver/Chart.yaml")["appVersion"], version);

    let cluster = &SHARED.cluster;
    let out = cluster.sandbox.folder().join("dist");
    let programs = built(NAME).with_file_name("");
    // The programs of a debug build are large, and their size is not what this tests.
    let dist = cluster.run(&repository().join("hack/dist.sh"), &[]).args(&[&programs, &out]).env("GZIP", "-1");
    let sums = dist.ok();
    let files: Vec<_> = sums.lines().map(|line| out.join(line.split_once("  ").unwrap().1)).collect();
    let listing = cluster.run("tar".as_ref(), &["-tzf"]).args(&[&files[0]]).ok();
    assert_eq!(listing, "apps-apiserver\nkubectl-app\nkubectl-appdef\nLICENSE\n");
    assert!(cluster.helm(&["show", "crds"]).args(&[&files[1]]).ok().contains("applicationdefinitions.example.io"));
    let index = cluster.run("tar".as_ref(), &["-xOf"]).args(&[&files[2]]).args(&["index.json"]).json();
    assert_eq!(index["manifests"][0]["annotations"]["org.opencontainers.image.ref.name"], version);
}
