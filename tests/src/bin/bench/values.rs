//! Computed values, and the credentials subresource.

use apps_api::{Application, ApplicationDefinition, Settings};
use apps_tests::{Kind, definition};
use serde_json::{Value, json};

use crate::report::{comparison, figure, figures, median, seconds};
use crate::rig::{Rig, database, own_schema};
use crate::writes;

pub fn run(rig: &Rig) {
    let (plain, mut computed) = (definition("Computed", &own_schema()), definition("Computed", &own_schema()));
    computed["spec"]["release"]["values"] = twenty_expressions();
    computed["spec"]["application"]["valuesSchema"] = charts_schema().to_string().into();

    // Through kube-apiserver, a difference of this size is lost in the noise.
    figures("twenty expressions, judged by the chart's schema: the server's own work");
    let [without, with] = [&plain, &computed].map(|definition| own_work(definition, rig.scaled(5000)));
    for (step, verb) in ["create", "update"].into_iter().enumerate() {
        figure(&format!("added to each {verb}"), &format!("{:.1} µs", 1e6 * (with[step] - without[step])));
    }

    comparison("computed values and outputs");
    let sides = [rig.cluster.twin("Computed", &own_schema()), rig.cluster.define(&computed)];
    writes::verbs(rig, "twenty expressions", &sides, rig.scaled(20), database);
    credentials(rig);
}

/// Five of each sort: a field, a default, a choice and a text.
fn twenty_expressions() -> Value {
    let part = json!({
        "storage": "${spec.size}",
        "replication": "${spec.users.reports.?replication.orValue(false)}",
        "memory": "${{1: '1Gi', 2: '2Gi', 3: '4Gi'}[spec.replicas]}",
        "host": "${release.name}.example.test",
    });
    (0..5).map(|index| (format!("part{index}"), part.clone())).collect()
}

fn charts_schema() -> Value {
    let text = json!({"type": "string"});
    let part =
        json!({"properties": {"storage": text, "replication": {"type": "boolean"}, "memory": text, "host": text}});
    json!({"properties": Value::from_iter((0..5).map(|index| (format!("part{index}"), part.clone())))})
}

/// The median seconds from a decoded object to the release's bytes and the reply's object, for a create and an update.
fn own_work(definition: &Value, count: usize) -> [f64; 2] {
    let definition: ApplicationDefinition = serde_json::from_value(definition.clone()).expect("it is a definition");
    let kind = apps_api::Kind::compile(&definition, &Settings::default()).expect("it compiles");
    let [old, new] = [0, 1].map(|index| {
        let metadata = json!({"name": "db", "namespace": "bench", "resourceVersion": "1"});
        json!({"apiVersion": kind.resource.api_version(), "kind": "Computed", "metadata": metadata, "spec": database(index)})
    });
    let [old_object, new_object]: [Application; 2] =
        [&old, &new].map(|object| serde_json::from_value(object.clone()).expect("it is an object"));
    let create = || {
        kind.validate(&old, None).expect("it is valid");
        kind.create(&old_object).expect("it can be stored")
    };
    let stored = create();
    let update = || {
        let mut release = stored.clone();
        std::hint::black_box(kind.read(&release));
        kind.validate(&new, Some(&old)).expect("it is valid");
        kind.update(&mut release, &old_object, &new_object).expect("it can be stored");
        release
    };
    [&create as &dyn Fn() -> apps_api::Release, &update].map(|write| {
        let whole = || {
            let release = write();
            std::hint::black_box((release.to_json(), kind.read(&release)));
        };
        median((0..count).map(|_| seconds(whole)))
    })
}

/// Against what it stands in for: a get of the Secret.
fn credentials(rig: &Rig) {
    let mut definition = definition("Vault", &own_schema());
    definition["spec"]["outputs"] =
        json!({"host": "${release.name}", "password": "${secret(release.name, 'password')}"});
    let (sides, namespace) = ([Kind::releases(), rig.cluster.define(&definition)], rig.cluster.namespace());
    rig.admin().post(&sides[1].collection(&namespace), &sides[1].object("a", json!({}))).expect(201);

    // As Flux leaves them.
    let labels = json!({"helm.toolkit.fluxcd.io/name": "vault-a", "helm.toolkit.fluxcd.io/namespace": namespace});
    let metadata = json!({"name": "vault-a", "namespace": namespace, "labels": labels});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"password": "a"}});
    rig.cluster.apply(&secret);
    let inventory = json!({"entries": [{"id": format!("{namespace}_vault-a__Secret"), "v": "v1"}]});
    let status = format!("{}/status", Kind::releases().path(&namespace, "vault-a"));
    rig.admin().merge_patch(&status, &json!({"status": {"inventory": inventory}})).ok();

    let (secret, credentials) =
        (rig.cluster.path_of(&secret), format!("{}/credentials", sides[1].path(&namespace, "a")));
    rig.compare_requests("credentials, against a get of the Secret", &sides, rig.scaled(100), |kind, _| {
        if *kind == sides[0] { rig.admin().get(&secret) } else { rig.tenant.post(&credentials, &json!({})) }
    });
}
