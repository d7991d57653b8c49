//! From a chart's address to an installed application: each kind of repository, credentials, and Flux's lockdown.

use apps_tests::{Access, ChartRepository, Cluster, NAMESPACE, condition};
use serde_json::{Value, json};

use crate::support::{App, CLUSTER, definition_of};

/// Publishes a chart that installs one ConfigMap, with the chart's version.
fn publish(repository: &ChartRepository, version: &str) -> Value {
    let template =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: chart}, data: {version: '{{ .Chart.Version }}'}}";
    repository.publish("app", version, &[("templates/version.yaml", template)])
}

fn installed_version(app: &App) -> Value {
    app.wait_ready("True");
    app.list("api/v1", "configmaps?fieldSelector=metadata.name=chart")[0]["data"]["version"].clone()
}

fn both(access: Access) -> [(&'static str, ChartRepository); 2] {
    let sandbox = &CLUSTER.sandbox;
    [("Oci", ChartRepository::oci(sandbox, access)), ("Classic", ChartRepository::classic(sandbox, access))]
}

#[test]
fn the_named_version_is_installed_from_a_registry_and_from_a_classic_repository() {
    for (name, repository) in both(Access::Public) {
        let chart = publish(&repository, "1.0.0");
        publish(&repository, "1.1.0");
        let kind = CLUSTER.define(&definition_of(&format!("Public{name}"), &chart));
        assert_eq!(installed_version(&App::create(&kind, json!({}))), "1.0.0");
    }
}

#[test]
fn a_private_chart_takes_credentials_that_stay_in_the_servers_namespace() {
    for (name, repository) in both(Access::Private) {
        let (kind, mut chart) = (format!("Private{name}"), publish(&repository, "1.0.0"));
        let secret = kind.to_lowercase();
        let path = CLUSTER.definition_path(&secret);
        CLUSTER.define(&definition_of(&kind, &chart));
        CLUSTER.admin.wait_object(&path, "Flux's refusal", |definition| {
            let ready = condition(definition, "ChartReady");
            let message = ready["message"].to_string().to_lowercase();
            ready["status"] == "False" && ["401", "credential"].iter().any(|word| message.contains(word))
        });

        CLUSTER.apply(&repository.secret(NAMESPACE, &secret));
        chart["secretRef"] = json!({"name": secret});
        let kind = CLUSTER.define(&definition_of(&kind, &chart));
        CLUSTER.admin.wait_condition(&path, "ChartReady", "True");
        let app = App::create(&kind, json!({}));
        assert_eq!(installed_version(&app), "1.0.0");
        assert_eq!(app.list("api/v1", "secrets?labelSelector=owner!=helm"), [Value::Null; 0]);
    }
}

#[test]
fn under_fluxs_lockdown_each_release_has_a_source_of_its_own() {
    let lockdown = ["--no-cross-namespace-refs=true", "--default-service-account=default"];
    let cluster = Cluster::options().helm_controller_args(&lockdown).start();
    let registry = ChartRepository::oci(&cluster.sandbox, Access::Public);
    let kind = cluster.define(&definition_of("Locked", &publish(&registry, "1.0.0")));
    let app = App::create_on(&cluster, &kind, json!({}));
    let path = cluster.definition_path("locked");
    cluster.admin.wait_object(&path, "the way out", |definition| {
        condition(definition, "Stalled")["message"].to_string().contains("--chart-sources=per-release")
    });

    // The application that exists is moved too.
    cluster.replicas[0].edit_args(|args| args.push("--chart-sources=per-release".into()));
    cluster.replicas[0].restart();
    cluster.admin.wait_condition(&path, "ChartReady", "True");
    // An OCIRepository adds the digest.
    assert!(installed_version(&app).as_str().unwrap().starts_with("1.0.0+"));
    let sources = || app.list("apis/source.toolkit.fluxcd.io/v1", "ocirepositories").len();
    assert_eq!(sources(), 1);

    app.tenant.kubectl(&["delete", "locked", "a"]).ok();
    apps_tests::wait_until("the source to go with its release", || sources() == 0);
}

#[test]
fn a_chart_that_cannot_be_had_shows_in_the_table_and_is_fetched_once_it_can() {
    let table = |name| CLUSTER.kubectl(&["get", "applicationdefinition", name, "--no-headers"]).ok();
    CLUSTER.define(&apps_tests::definition("Sourceless", &Value::Null));
    CLUSTER.admin.wait_condition(&CLUSTER.definition_path("sourceless"), "Stalled", "True");
    assert!(table("sourceless").contains("the OCIRepository charts/sourceless does not exist"));

    let repository = ChartRepository::classic(&CLUSTER.sandbox, Access::Public);
    let (mut chart, path) = (publish(&repository, "1.0.0"), CLUSTER.definition_path("early"));
    let app = App::create(&CLUSTER.define(&definition_of("Early", &chart)), json!({}));
    let ready = app.wait_ready("True");
    chart["version"] = "2.0.0".into();
    CLUSTER.define(&definition_of("Early", &chart));
    CLUSTER.admin.wait_condition(&path, "Stalled", "True");
    assert!(table("early").contains("no 'app' chart with version matching '2.0.0' found"), "{}", table("early"));
    assert_eq!(app.tenant.client.get(&app.path).ok()["metadata"]["generation"], ready["metadata"]["generation"]);

    publish(&repository, "2.0.0");
    let definition = CLUSTER.admin.wait_condition(&path, "RolledOut", "True");
    assert_eq!((installed_version(&app), condition(&definition, "Stalled")), (json!("2.0.0"), &Value::Null));
}

#[test]
fn definitions_share_a_versions_sources_which_go_with_the_last_use() {
    let repository = ChartRepository::oci(&CLUSTER.sandbox, Access::Public);
    let [first, second] = ["3.0.0", "3.1.0"].map(|version| publish(&repository, version));
    let sources = |version: &str| {
        let names = CLUSTER.kubectl(&["get", "helmrepositories,helmcharts", "-n", NAMESPACE, "-o", "name"]).ok();
        names.matches(&format!("/app-{}-", version.replace('.', "-"))).count()
    };
    for kind in ["Sharer", "Mover"] {
        CLUSTER.define(&definition_of(kind, &first));
        CLUSTER.admin.wait_condition(&CLUSTER.definition_path(&kind.to_lowercase()), "ChartReady", "True");
    }
    assert_eq!(sources("3.0.0"), 2);

    CLUSTER.define(&definition_of("Mover", &second));
    CLUSTER.admin.wait_condition(&CLUSTER.definition_path("mover"), "ChartReady", "True");
    CLUSTER.admin.delete(&CLUSTER.definition_path("sharer")).ok();
    CLUSTER.admin.wait_gone(&CLUSTER.definition_path("sharer"));
    assert_eq!([sources("3.0.0"), sources("3.1.0")], [2, 2]);
    CLUSTER.admin.delete(&CLUSTER.definition_path("mover")).ok();
    apps_tests::wait_until("the last versions to go", || sources("3.0.0") + sources("3.1.0") == 0);
}
