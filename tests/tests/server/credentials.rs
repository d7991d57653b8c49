//! Requests that come straight to a replica, without kube-apiserver in front.

use apps_tests::{Authority, Pki};
use serde_json::json;

use crate::{CLUSTER, STORE};

#[test]
fn only_health_needs_no_credentials() {
    let anonymous = &CLUSTER.replicas[0].anonymous;
    for path in ["/livez", "/readyz", "/healthz"] {
        assert_eq!(anonymous.get(path).text(), "ok");
    }
    for path in ["/", "/apis", "/openapi/v2", "/openapi/v3", "/metrics", "/readyz/../metrics", &STORE.all()] {
        assert_eq!(anonymous.get(path).expect(401)["reason"], "Unauthorized");
    }
}

#[test]
fn forged_front_proxy_headers_get_nothing() {
    let (replica, pki) = (&CLUSTER.replicas[0], &CLUSTER.pki);
    let claim = |client: apps_tests::Client| client.with_remote_user("root", &["system:masters"]).get(&STORE.all());
    let showing = |identity| replica.anonymous.with_identity(&identity);

    claim(replica.front_proxy.clone()).expect(200);
    claim(replica.anonymous.clone()).expect(401);
    claim(showing(Authority::new("another").client(Pki::FRONT_PROXY_NAME, None))).expect(401);
    claim(showing(pki.front_proxy_ca.client("not-allowed", None))).expect(401);
    // An ordinary certificate is taken for what it says, even with the proxy's name.
    let refusal = claim(showing(pki.client_ca.client(Pki::FRONT_PROXY_NAME, None))).refused(403);
    assert!(refusal.contains(r#"User "front-proxy-client" cannot list resource "stores""#), "{refusal}");
    // The proxy's certificate is no user by itself.
    replica.front_proxy.get(&STORE.all()).expect(401);
}

#[test]
fn certificates_and_tokens_get_what_rbac_gives_them() {
    let (replica, tenant) = (&CLUSTER.replicas[0], CLUSTER.tenant(&[&STORE]));
    let (own, other) = (STORE.collection(&tenant.namespace), STORE.collection("default"));
    let direct = replica.anonymous.with_identity(&tenant.identity);
    direct.post(&own, &STORE.object("a", json!({}))).expect(201);
    for path in [&other, &STORE.all(), "/metrics"] {
        direct.get(path).expect(403);
    }
    direct.impersonating("root", &["system:masters"]).get(&own).expect(403);

    let metadata = json!({"name": "robot", "namespace": tenant.namespace});
    CLUSTER.apply(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
    let rule = json!({"apiGroups": [STORE.group], "resources": ["stores"], "resourceNames": ["a"], "verbs": ["get", "list", "patch"]});
    CLUSTER.apply(
        &json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata, "rules": [rule]}),
    );
    CLUSTER.apply(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": metadata,
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "robot"},
        "subjects": [{"kind": "ServiceAccount", "name": "robot", "namespace": tenant.namespace}],
    }));
    let user = format!("system:serviceaccount:{}:robot", tenant.namespace);
    apps_tests::wait_until("the role holds", || {
        CLUSTER.is_allowed(&user, "get", &tenant.namespace, (&STORE.group, "stores", "a"))
    });

    let robot = replica.anonymous.with_token(&CLUSTER.token(&tenant.namespace, "robot"));
    robot.get(&format!("{own}/a")).expect(200);
    robot.get(&format!("{own}?fieldSelector=metadata.name=a")).expect(200);
    robot.get(&own).expect(403);
    robot.get(&format!("{own}/b")).expect(403);
    robot.get(&format!("{own}/a/status")).expect(403);
    replica.anonymous.with_token("not-a-token").get(&own).expect(401);

    // The right to patch is not the right to create, though an apply can do both.
    robot.apply(&format!("{own}/a"), "robot", &STORE.object("a", json!({"note": "mine"}))).expect(200);
    direct.delete(&format!("{own}/a")).expect(200);
    let refusal = robot.apply(&format!("{own}/a"), "robot", &STORE.object("a", json!({}))).refused(403);
    assert!(refusal.contains("cannot create"), "{refusal}");
}

#[test]
fn a_name_in_the_url_or_the_body_reaches_no_other_object() {
    let (tenant, victim) = (CLUSTER.tenant(&[&STORE]), crate::Stored::new(&json!({}), json!({})));
    let (direct, own) =
        (CLUSTER.replicas[0].anonymous.with_identity(&tenant.identity), STORE.collection(&tenant.namespace));
    for name in
        [format!("..%2F..%2F{}%2Fhelmreleases%2Fstore-a", victim.namespace), "a%3Fwatch=1".into(), "a%252F".into()]
    {
        let reply = direct.get(&format!("{own}/{name}"));
        assert!([400, 403, 404].contains(&reply.code), "{reply:?}");
    }
    let elsewhere = format!("{own}?fieldSelector=metadata.namespace={}", victim.namespace);
    assert_eq!(direct.get(&elsewhere).ok()["items"], json!([]));
    let mut object = STORE.object("b", json!({}));
    object["metadata"]["namespace"] = victim.namespace.into();
    direct.post(&own, &object).expect(400);
}
