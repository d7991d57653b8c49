//! Nobody gets a Secret through the server that they could not get already, unless it is their application's own.

use apps_tests::{Kind, Tenant, wait_until};
use serde_json::json;

use crate::support::{CLUSTER, REGISTRY, definition_of};
use crate::wiring::{AWKWARD, POSTGRES, SHOP, Team, variant, wired};

/// Lets a user get one Secret, and no other.
fn allow_secret(tenant: &Tenant, name: &str) {
    let (role, rule) = (
        format!("{}-{name}", tenant.name),
        json!({"apiGroups": [""], "resources": ["secrets"], "resourceNames": [name], "verbs": ["get"]}),
    );
    let metadata = json!({"name": role, "namespace": tenant.namespace});
    CLUSTER.apply(
        &json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata, "rules": [rule]}),
    );
    tenant.bind("Role", &role);
    wait_until("the role", || CLUSTER.is_allowed(&tenant.name, "get", &tenant.namespace, ("", "secrets", name)));
}

#[test]
fn a_new_reference_takes_the_writers_own_right_to_it() {
    let team = wired();
    let (path, namespace) = (team.path(&SHOP, "books"), &team.0.namespace);
    team.set_password("admin", AWKWARD);
    team.set_password("payroll", "not theirs");
    allow_secret(&team.0, "admin");
    team.0.client.merge_patch(&path, &json!({"spec": {"adminSecret": "admin"}})).ok();
    team.wait_secret("shop-books", "ADMIN_PASSWORD", AWKWARD);

    // A colleague may edit the shop. They may neither read Secrets nor ask for the database's credentials.
    let colleague = CLUSTER.tenant_of(namespace, &[&SHOP, &POSTGRES]).client;
    colleague.merge_patch(&path, &json!({"spec": {"size": "large"}})).ok();
    let copy = |spec| colleague.post(&SHOP.collection(namespace), &SHOP.object("copy", spec));
    let applied = SHOP.object("applied", json!({"database": "orders"}));
    for (reply, right) in [
        (
            team.0.client.merge_patch(&path, &json!({"spec": {"adminSecret": "payroll"}})),
            "cannot get resource \"secrets\"",
        ),
        (colleague.merge_patch(&path, &json!({"spec": {"adminSecret": "payroll"}})), "cannot get resource \"secrets\""),
        (
            colleague.merge_patch(&format!("{path}?dryRun=All"), &json!({"spec": {"adminSecret": "absent"}})),
            "\"secrets\"",
        ),
        (colleague.merge_patch(&path, &json!({"spec": {"database": "other"}})), "postgreses/credentials"),
        (copy(json!({"database": "orders"})), "postgreses/credentials"),
        (colleague.apply(&team.path(&SHOP, "applied"), "them", &applied), "postgreses/credentials"),
    ] {
        assert!(reply.refused(403).contains(right), "{reply:?}");
    }
    // Once it is gone, putting it back is a new reference.
    colleague.merge_patch(&path, &json!({"spec": {"adminSecret": null}})).ok();
    colleague.merge_patch(&path, &json!({"spec": {"adminSecret": "admin"}})).refused(403);

    // The annotations in which the server keeps references are out of a tenant's reach.
    let forged = json!([{"path": ["admin", "password"], "secret": "payroll", "key": "password"}]).to_string();
    let before = team.values_secret("shop-books");
    colleague.merge_patch(&path, &json!({"metadata": {"annotations": {"apps.example.io/references": forged}}})).ok();
    assert_eq!(team.values_secret("shop-books"), before);
    team.wait_secret("shop-books", "ADMIN_PASSWORD", "");
}

#[test]
fn a_rollout_lends_nobody_the_servers_rights() {
    let values = json!({"db": {"host": "db", "password": "not a secret"}, "admin": null});
    let mut definition = variant("shop", "Kiosk", &json!({"release": {"values": values}}));
    let kiosk = CLUSTER.define(&definition);
    let team = Team::new(&[&kiosk]);
    team.set_password("payroll", "not theirs yet");
    team.create(&kiosk, "a", json!({"database": "none", "adminSecret": "payroll"})).expect(201);
    team.ready(&kiosk, "a");

    definition["spec"]["release"]["values"]["admin"] =
        json!({"password": "${secretKey(spec.adminSecret, 'password')}"});
    CLUSTER.define(&definition);
    CLUSTER
        .admin
        .wait_object(&CLUSTER.definition_path("kiosk"), "a held release", |it| it["status"]["rollout"]["held"] == 1);
    team.told(&kiosk, "a", "UpToDate", "would refer to the Secret \"payroll\"");
    let (path, edit) = (team.path(&kiosk, "a"), json!({"spec": {"size": "large"}}));
    CLUSTER.admin.merge_patch(&path, &json!({"metadata": {"labels": {"audited": "true"}}})).ok();
    team.0.client.merge_patch(&path, &edit).refused(403);
    assert!(team.release("kiosk-a")["spec"]["valuesFrom"].is_null());

    allow_secret(&team.0, "payroll");
    wait_until("the server's cached refusal to expire", || team.0.client.merge_patch(&path, &edit).code == 200);
    team.wait_secret("kiosk-a", "ADMIN_PASSWORD", "not theirs yet");
    CLUSTER.admin.wait_condition(&CLUSTER.definition_path("kiosk"), "RolledOut", "True");
}

#[test]
fn an_output_reads_only_what_the_application_installed() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: {{ quote .Values.makes }}}, stringData: {user: own}}";
    let mut definition =
        definition_of("Reader", &REGISTRY.publish("reader", "1.0.0", &[("templates/secret.yaml", secret)]));
    definition["spec"]["outputs"] = json!({
        "own": "${secret(spec.makes, 'user')}",
        "password": "${secret(spec.reads, 'password')}",
        "sideways": "${resource(spec.kind, spec.reads).data}",
    });
    let reader = CLUSTER.define(&definition);
    let team = Team::new(&[&reader, &POSTGRES]);
    team.set_password("payroll", "not-theirs");
    team.create(&POSTGRES, "orders", json!({})).expect(201);
    team.ready(&POSTGRES, "orders");

    for (name, reads) in
        [("plain", "payroll"), ("neighbour", "postgres-orders"), ("binding", "postgres-orders-binding")]
    {
        team.create(&reader, name, json!({"makes": name, "reads": reads, "kind": "Secret"})).expect(201);
        let object = team.told(
            &reader,
            name,
            "OutputsResolved",
            &format!("the application has no \"Secret\" called \"{reads}\""),
        );
        assert!(object["status"]["outputs"].is_null());
        assert_eq!(team.credentials(&reader, name).expect(201)["data"], json!({"own": "own"}));
        assert_eq!(team.secret(&format!("reader-{name}-binding"), "password"), None);
    }
    // Nor does a chart make a Secret its own by naming it.
    team.create(&reader, "taker", json!({"makes": "payroll", "reads": "payroll", "kind": "Secret"})).expect(201);
    team.told(&reader, "taker", "Ready", "payroll");
    assert!(!team.credentials(&reader, "taker").refused(409).contains("not-theirs"));
    team.assert_hidden("not-theirs");
}

#[test]
fn a_role_that_may_only_read_gets_no_credentials_and_a_policy_can_deny_them() {
    let team = wired();
    let (reader, path) = (CLUSTER.tenant_of(&team.0.namespace, &[]), team.path(&POSTGRES, "orders"));
    reader.grant(&["get", "list", "watch"], &POSTGRES.group, "*");
    reader.client.post(&format!("{path}/credentials"), &json!({})).refused(403);
    reader.client.get(&format!("{path}/credentials")).refused(405);
    let password = team.secret("postgres-orders", "password").unwrap();
    for view in ["", "/status", "/resources"] {
        assert!(!reader.client.get(&format!("{path}{view}")).ok().to_string().contains(&password));
    }

    let rule = json!({"apiGroups": [POSTGRES.group], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["*/credentials"]});
    let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": team.0.namespace}});
    let policy = json!({
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": selector},
        "validations": [{"expression": "request.name != 'orders' || has(object.data)", "message": "not for people"}],
    });
    let binding = json!({"policyName": "no-credentials", "validationActions": ["Deny"]});
    for (kind, spec) in [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)] {
        let metadata = json!({"name": "no-credentials"});
        CLUSTER.apply(
            &json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec}),
        );
    }
    wait_until("the policy to hold", || team.credentials(&POSTGRES, "orders").text().contains("not for people"));
    team.credentials(&SHOP, "books").expect(201);
}

#[test]
fn asking_for_credentials_takes_no_quota() {
    let team = Team::new(&[&POSTGRES]);
    team.create(&POSTGRES, "only", json!({})).expect(201);
    let (path, one) = (
        format!("/api/v1/namespaces/{}/resourcequotas", team.0.namespace),
        json!({format!("count/{}", POSTGRES.resource()): "1"}),
    );
    CLUSTER.admin.post(&path, &json!({"metadata": {"name": "full"}, "spec": {"hard": one}})).ok();
    CLUSTER.admin.merge_patch(&format!("{path}/full/status"), &json!({"status": {"hard": one, "used": one}})).ok();
    let dry_run = format!("{}?dryRun=All", POSTGRES.collection(&team.0.namespace));
    wait_until("the quota to hold", || team.0.client.post(&dry_run, &POSTGRES.object("more", json!({}))).code == 403);
    team.ready(&POSTGRES, "only");
    team.credentials(&POSTGRES, "only").expect(201);
}

#[test]
fn a_tenant_who_may_write_secrets_can_neither_edit_nor_plant_the_copy() {
    let team = wired();
    team.0.grant(&["*"], "", "secrets");
    let (copy, client) = (team.values_secret("shop-books"), &team.0.client);
    let (secrets, values) = (team.secret_path(""), json!({"values.yaml": "image: {registry: mine}"}));
    let plant = |metadata| client.post(&secrets, &json!({"metadata": metadata, "stringData": values}));
    for reply in [
        client.merge_patch(&team.secret_path(&copy), &json!({"stringData": values})),
        plant(json!({"name": "apps.example.io.values.shop-next.0123456789abcdef"})),
        plant(json!({"generateName": "apps.example.io.values.shop-next.0"})),
    ] {
        assert!(reply.refused(403).contains("the server writes"), "{reply:?}");
    }
    plant(json!({"name": "their-own"})).expect(201);

    let before = team.secret(&copy, "values.yaml").unwrap();
    client.delete(&team.secret_path(&copy)).ok();
    team.wait_secret(&copy, "values.yaml", &before);
    client.get(&Kind::releases().path(&team.0.namespace, "shop-books")).refused(403);
}
