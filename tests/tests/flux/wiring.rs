//! Applications that use each other: the example database and shop, as a tenant with rights on those kinds alone.

use std::sync::LazyLock;

use apps_tests::{Kind, Reply, Tenant, built, condition, examples, wait_for, wait_until};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{CLUSTER, REGISTRY};

pub static POSTGRES: LazyLock<Kind> = LazyLock::new(|| CLUSTER.define(&example("postgres")));
pub static SHOP: LazyLock<Kind> = LazyLock::new(|| {
    LazyLock::force(&POSTGRES);
    CLUSTER.define(&example("shop"))
});

/// What `--set`, YAML or a shell would each take apart.
pub const AWKWARD: &str = " a,b=c 'd' \"e\" [f] {g} \\h\n- i: $(j) ${k} #\t\u{2028}é😀\u{1b}\r\n";

pub fn example(name: &str) -> Value {
    examples::definitions(&REGISTRY.url).into_iter().find(|it| it["metadata"]["name"] == name).unwrap()
}

/// An example under another kind's names, with a merge patch over its `spec`.
pub fn variant(of: &str, kind: &str, patch: &Value) -> Value {
    let (mut definition, name) = (example(of), kind.to_lowercase());
    let names = json!({"kind": kind, "plural": format!("{name}s"), "singular": name, "shortNames": null});
    let spec = json!({"application": names, "release": {"prefix": format!("{name}-")}});
    json_patch::merge(&mut definition, &json!({"metadata": {"name": name}, "spec": spec}));
    json_patch::merge(&mut definition["spec"], patch);
    definition
}

/// A tenant with an installer, who may use some kinds and their credentials.
pub struct Team(pub Tenant<'static>);

impl Team {
    pub fn new(kinds: &[&Kind]) -> Self {
        let tenant = CLUSTER.tenant(kinds);
        kinds.iter().for_each(|kind| tenant.grant(&["create"], &kind.group, &format!("{}/credentials", kind.plural)));
        CLUSTER.installer(&tenant.namespace);
        Self(tenant)
    }

    pub fn path(&self, kind: &Kind, name: &str) -> String {
        kind.path(&self.0.namespace, name)
    }

    pub fn create(&self, kind: &Kind, name: &str, spec: Value) -> Reply {
        self.0.client.post(&kind.collection(&self.0.namespace), &kind.object(name, spec))
    }

    #[track_caller]
    pub fn ready(&self, kind: &Kind, name: &str) -> Value {
        self.0.client.wait_condition(&self.path(kind, name), "Ready", "True")
    }

    /// Waits until a false condition has these words, and returns the object.
    #[track_caller]
    pub fn told(&self, kind: &Kind, name: &str, type_: &str, words: &str) -> Value {
        self.0.client.wait_object(&self.path(kind, name), words, |object| {
            let condition = condition(object, type_);
            condition["status"] == "False" && condition["message"].as_str().is_some_and(|it| it.contains(words))
        })
    }

    pub fn credentials(&self, kind: &Kind, name: &str) -> Reply {
        self.0.client.post(&format!("{}/credentials", self.path(kind, name)), &json!({}))
    }

    pub fn secret_path(&self, name: &str) -> String {
        format!("/api/v1/namespaces/{}/secrets/{name}", self.0.namespace)
    }

    /// One key of a Secret, as an administrator reads it.
    pub fn secret(&self, name: &str, key: &str) -> Option<String> {
        let secret = Some(CLUSTER.admin.get(&self.secret_path(name))).filter(|reply| reply.code == 200)?.json();
        String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok()?).ok()
    }

    #[track_caller]
    pub fn wait_secret(&self, name: &str, key: &str, text: &str) {
        wait_until(&format!("{key} of {name} to be {text:?}"), || self.secret(name, key).as_deref() == Some(text));
    }

    /// Sets a Secret's `password` as an administrator.
    pub fn set_password(&self, name: &str, text: &str) {
        let metadata = json!({"name": name, "namespace": self.0.namespace});
        let data = json!({"password": BASE64_STANDARD.encode(text)});
        CLUSTER.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}));
    }

    pub fn release(&self, name: &str) -> Value {
        CLUSTER.admin.get(&Kind::releases().path(&self.0.namespace, name)).ok()
    }

    pub fn values_secret(&self, release: &str) -> String {
        self.release(release)["spec"]["valuesFrom"][0]["name"].as_str().unwrap().to_owned()
    }

    /// Fails if the text is in any object of the namespace but a Secret, or in the log of the server or of Flux.
    #[track_caller]
    pub fn assert_hidden(&self, text: &str) {
        let kinds = "allapps,helmreleases,events,all,configmaps,controllerrevisions";
        let objects =
            CLUSTER.kubectl(&["get", kinds, "-n", &self.0.namespace, "-o", "json", "--show-managed-fields"]).ok();
        assert!(objects.contains("HelmRelease"));
        for place in CLUSTER.processes().map(|process| process.log()).chain([objects]) {
            assert!(!place.contains(text) && !place.contains(&BASE64_STANDARD.encode(text)), "{text} is in {place}");
        }
    }
}

/// A ready shop `books` on a ready database `orders`.
pub fn wired() -> Team {
    let team = Team::new(&[&POSTGRES, &SHOP]);
    team.create(&POSTGRES, "orders", json!({})).expect(201);
    team.create(&SHOP, "books", json!({"database": "orders"})).expect(201);
    team.ready(&SHOP, "books");
    team
}

#[test]
fn a_shop_that_comes_first_waits_and_both_come_up_wired_together() {
    let team = Team::new(&[&POSTGRES, &SHOP]);
    team.create(&SHOP, "books", json!({"size": "large", "database": "orders"})).expect(201);
    team.told(&SHOP, "books", "Ready", "waiting for Postgres \"orders\", which does not exist");
    assert!(team.credentials(&SHOP, "books").refused(409).contains("not ready"));
    team.create(&POSTGRES, "orders", json!({"size": "large"})).expect(201);
    let shop = team.ready(&SHOP, "books");
    assert_eq!(
        (&shop["spec"], &shop["status"]["history"][0]["version"]),
        (&json!({"size": "large", "database": "orders"}), &json!(1))
    );

    let (password, host) =
        (team.secret("postgres-orders", "password").unwrap(), format!("postgres-orders.{}.svc", team.0.namespace));
    assert_eq!(team.secret("shop-books", "DB_PASSWORD").as_ref(), Some(&password));
    let deployment =
        CLUSTER.admin.get(&format!("/apis/apps/v1/namespaces/{}/deployments/shop-books", team.0.namespace)).ok();
    let container = &deployment["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(
        (&container["image"], &container["env"][0]["value"]),
        (&json!("mirror.example/shop:stable"), &json!(host))
    );
    assert_eq!(deployment["status"]["readyReplicas"], 3);

    let database = team.ready(&POSTGRES, "orders");
    assert_eq!(
        database["status"]["outputs"],
        json!({"type": "postgresql", "host": host, "port": 5432, "username": "postgres"})
    );
    assert_eq!(database["status"]["binding"]["name"], "postgres-orders-binding");
    let data = team.credentials(&POSTGRES, "orders").expect(201)["data"].take();
    assert_eq!(
        (&data["password"], &data["port"], data.as_object().unwrap().len()),
        (&json!(password), &json!("5432"), 6)
    );
    for (key, text) in data.as_object().unwrap() {
        assert_eq!(team.secret("postgres-orders-binding", key).as_deref(), text.as_str());
    }
    team.assert_hidden(&password);
}

#[test]
fn a_rotated_password_reaches_the_binding_and_the_shop_unchanged() {
    let team = wired();
    team.set_password("postgres-orders", AWKWARD);
    team.wait_secret("postgres-orders-binding", "password", AWKWARD);
    team.wait_secret("shop-books", "DB_PASSWORD", AWKWARD);
    assert!(
        team.secret("postgres-orders-binding", "uri").unwrap().starts_with("postgresql://postgres:%20a%2Cb%3Dc%20%27d")
    );

    let plugin = |args: &[&str]| {
        CLUSTER
            .run(&built("kubectl-app"), &["credentials", "pg/orders"])
            .args(args)
            .env("KUBECONFIG", &team.0.kubeconfig)
    };
    assert_eq!(plugin(&["-o", "json"]).json()["data"]["password"], AWKWARD);
    let (table, variables) = (plugin(&[]).ok(), plugin(&["-o", "env"]).ok());
    assert!(
        table.contains("port       5432\n") && !table.contains('\u{1b}') && !variables.contains('\u{1b}'),
        "{table}"
    );
    assert_eq!(
        CLUSTER.run("bash".as_ref(), &["-c", &format!("{variables}printf '<%s>' \"$password\"")]).ok(),
        format!("<{AWKWARD}>")
    );

    // What the chart must not get stops at the copy, and the last good one stays.
    for (password, why) in [("sw0rdfi {{ lookup }}", "templated-values"), ("sw0rdfi", "at least 8 chars")] {
        team.set_password("postgres-orders", password);
        team.told(&SHOP, "books", "Ready", why);
        assert_eq!(team.secret("shop-books", "DB_PASSWORD").as_deref(), Some(AWKWARD));
    }
    team.assert_hidden("sw0rdfi");
    team.set_password("postgres-orders", "good again");
    team.wait_secret("shop-books", "DB_PASSWORD", "good again");
    team.ready(&SHOP, "books");
}

#[test]
fn a_sick_database_blocks_no_change_to_its_user_and_cannot_be_deleted_under_it() {
    let team = wired();
    let (database, client) = (team.path(&POSTGRES, "orders"), &team.0.client);
    CLUSTER.admin.delete(&format!("/api/v1/namespaces/{}/services/postgres-orders", team.0.namespace)).ok();
    client.wait_condition(&database, "Ready", "False");
    let copy = team.values_secret("shop-books");
    CLUSTER.admin.delete(&team.secret_path(&copy)).ok();
    client.merge_patch(&team.path(&SHOP, "books"), &json!({"spec": {"size": "large"}})).ok();
    team.ready(&SHOP, "books");

    for path in [database.clone(), POSTGRES.collection(&team.0.namespace)] {
        assert!(client.delete(&path).refused(409).contains("it is used by Shop \"books\""));
    }
    team.create(&POSTGRES, "next", json!({})).expect(201);
    client.merge_patch(&team.path(&SHOP, "books"), &json!({"spec": {"database": "next"}})).ok();
    client.delete(&database).ok();
    team.ready(&SHOP, "books");
    assert_eq!(team.secret("shop-books", "DB_PASSWORD"), team.secret("postgres-next", "password"));
    CLUSTER.admin.wait_gone(&team.secret_path(&copy));

    let secrets = [&team.values_secret("shop-books"), "postgres-orders-binding", "postgres-next-binding"]
        .map(|it| team.secret_path(it));
    client.delete(&team.path(&SHOP, "books")).ok();
    client.delete(&team.path(&POSTGRES, "next")).ok();
    secrets.iter().for_each(|path| CLUSTER.admin.wait_gone(path));
}

#[test]
fn a_namespace_goes_with_applications_that_use_each_other() {
    let team = wired();
    // The shop stays, so the database's delete is not let through merely because its user has gone.
    let (shop, namespace) = (team.path(&SHOP, "books"), format!("/api/v1/namespaces/{}", team.0.namespace));
    CLUSTER
        .admin
        .merge_patch(&Kind::releases().path(&team.0.namespace, "shop-books"), &json!({"spec": {"suspend": true}}))
        .ok();
    CLUSTER.admin.delete(&namespace).ok();
    assert_ne!(CLUSTER.admin.delete(&team.path(&POSTGRES, "orders")).code, 409);
    [shop, namespace].iter().for_each(|path| CLUSTER.admin.wait_gone(path));
}

#[test]
fn a_cycle_is_refused() {
    let values = json!({"db": {"host": "${output('Ring', spec.database, 'url')}", "password": "not a secret"}});
    let ring = CLUSTER.define(&variant("shop", "Ring", &json!({"release": {"values": values}})));
    let team = Team::new(&[&ring]);
    assert!(team.create(&ring, "a", json!({"database": "a"})).refused(422).contains("Ring \"a\" uses Ring \"a\""));
    team.create(&ring, "a", json!({"database": "b"})).expect(201);
    team.create(&ring, "b", json!({"database": "c"})).expect(201);
    let refusal = team.create(&ring, "c", json!({"database": "a"})).refused(422);
    assert!(
        refusal.contains(r#"cycle, in which none could start: Ring "c" uses Ring "a" uses Ring "b" uses Ring "c""#),
        "{refusal}"
    );
    team.told(&ring, "a", "Ready", "waiting for Ring \"b\", which is not ready");
}

#[test]
fn outputs_follow_their_sources_and_their_definition_and_cause_no_write_at_rest() {
    let outputs = json!({"owner": "${resource('Service', release.name).metadata.?annotations.owner}"});
    let mut definition = variant("postgres", "Ledger", &json!({"outputs": outputs}));
    let ledger = CLUSTER.define(&definition);
    let team = Team::new(&[&ledger]);
    team.set_password("ledger-a-binding", "someone else's");
    team.create(&ledger, "a", json!({})).expect(201);
    team.ready(&ledger, "a");
    let (path, client) = (team.path(&ledger, "a"), &team.0.client);
    let service = format!("/api/v1/namespaces/{}/services/ledger-a", team.0.namespace);
    CLUSTER.admin.merge_patch(&service, &json!({"metadata": {"annotations": {"owner": "books"}}})).ok();
    let status =
        client.wait_object(&path, "the output", |it| it["status"]["outputs"]["owner"] == "books")["status"].take();
    let binding = status["binding"]["name"].as_str().unwrap();
    assert!(binding.starts_with("ledger-a-binding-"), "{binding}");

    // A pass that repairs the Secret writes nothing else, and one that finds all in order nothing at all.
    let versions = || {
        [team.release("ledger-a"), CLUSTER.admin.get(&team.secret_path(binding)).ok()]
            .map(|it| it["metadata"]["resourceVersion"].clone())
    };
    let password = team.secret("ledger-a", "password").unwrap();
    let [release, _] =
        wait_for("Flux to rest", || condition(&team.release("ledger-a"), "Reconciling").is_null().then(versions));
    team.set_password(binding, "edited");
    team.wait_secret(binding, "password", &password);
    let at_rest = versions();
    CLUSTER.admin.merge_patch(&service, &json!({"metadata": {"annotations": {"other": "x"}}})).ok();
    team.create(&ledger, "later", json!({})).expect(201);
    team.ready(&ledger, "later");
    assert_eq!((&versions(), &at_rest[0]), (&at_rest, &release));

    definition["spec"].as_object_mut().unwrap().remove("outputs");
    CLUSTER.define(&definition);
    client
        .wait_object(&path, "no outputs", |it| it["status"]["outputs"].is_null() && it["status"]["binding"].is_null());
    CLUSTER.admin.wait_gone(&team.secret_path(binding));
    assert_eq!(team.secret("ledger-a-binding", "password").as_deref(), Some("someone else's"));
    CLUSTER.admin.post(&format!("{path}/credentials"), &json!({})).refused(404);
}
