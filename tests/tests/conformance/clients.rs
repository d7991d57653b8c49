//! kubectl, helm and kube-rs.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use apps_tests::{DEADLINE, Run, Tenant, host_before};
use futures::{StreamExt, TryStreamExt};
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::runtime::watcher;
use serde_json::{Value, json};

use crate::fixture::FIXTURE;
use crate::side::{Side, names, release_path, scenario};

const WIDGET: &str = "widgets.apps.example.io/a";

fn tenant() -> (Tenant<'static>, Side) {
    let tenant = FIXTURE.cluster.tenant(&[&FIXTURE.ours]);
    let side = Side::new(&FIXTURE.ours, &tenant.namespace);
    (tenant, side)
}

/// kubectl in the side's namespace. `OBJECT` in the command line stands for the object `a`.
fn kubectl(side: &Side, line: &str) -> Run {
    let line = line.replace("OBJECT", &format!("{}/a", side.kind.resource()));
    FIXTURE.cluster.kubectl(&Vec::from_iter(line.split(' '))).args(&["--namespace", &side.namespace])
}

/// Runs kubectl with this spec for `a` on its input, and keeps what it says and what it leaves.
fn run(side: &mut Side, line: &str, spec: Value) -> (Option<i32>, Value) {
    let editor = "sed -i s/large/small/";
    let output = kubectl(side, line).env("KUBE_EDITOR", editor).stdin(side.object("a", spec).to_string()).output();
    let stderr = Some(output.stderr).filter(|_| !host_before(34, "what kubectl prints to stderr"));
    side.note(line, json!({"code": output.code, "stdout": output.stdout, "stderr": stderr}));
    (output.code, side.get("/a").json()["spec"].take())
}

#[test]
fn kubectl_moves_to_server_side_apply_and_drops_fields() {
    scenario(|side| {
        run(side, "apply -f -", json!({"size": "small", "note": "n", "ratio": 1}));
        assert_eq!(
            run(side, "apply -f -", json!({"size": "large", "note": "n"})),
            (Some(0), json!({"size": "large", "note": "n", "replicas": 1}))
        );
        let moved = run(side, "apply --server-side -f -", json!({"size": "small"}));
        assert_eq!(moved, (Some(0), json!({"size": "small", "replicas": 1})));
        assert_eq!(run(side, "apply --server-side --field-manager=other -f -", json!({"size": "large"})).0, Some(1));
    });
}

#[test]
fn kubectl_edits_an_object() {
    scenario(|side| {
        assert_eq!(run(side, "create -f -", json!({"size": "huge"})).0, Some(1));
        run(side, "create -f -", json!({"size": "large"}));
        assert_eq!(run(side, "edit OBJECT", Value::Null).1["size"], "small");
        assert_eq!(run(side, "label OBJECT tier=db", Value::Null).0, Some(0));
        assert_eq!(run(side, "scale OBJECT --current-replicas=1 --replicas=3", Value::Null).1["replicas"], 3);
        assert_eq!(run(side, "replace -f -", json!({"note": "n"})).1, json!({"note": "n", "replicas": 1}));
        assert_eq!(run(side, "delete OBJECT --cascade=foreground --timeout=170s", Value::Null), (Some(0), Value::Null));
    });
}

#[test]
fn kubectl_diff_shows_only_the_change() {
    scenario(|side| {
        side.apply("kubectl", json!({"size": "small"})).ok();
        for (size, code) in [("small", 0), ("large", 1)] {
            let diff =
                kubectl(side, "diff --server-side -f -").stdin(side.object("a", json!({"size": size})).to_string());
            let text = diff.output().expect(code).stdout;
            side.note(
                "the diff",
                text.lines().filter(|line| line.starts_with("+ ") || line.starts_with("- ")).collect(),
            );
        }
    });
}

#[test]
fn kubectl_finds_the_kind_by_short_name_and_category_and_watches_it() {
    let (tenant, mut side) = tenant();
    side.create("a", json!({}), json!({}));
    assert_eq!(
        FIXTURE.cluster.kubectl(&["get", "gadgets", "-o=name", "-n", &tenant.namespace]).ok(),
        "widget.apps.example.io/a\n"
    );

    let mut get = tenant.kubectl(&["get", "wid", "--watch", "--output-watch-events"]);
    let mut child = get.command.stdout(Stdio::piped()).spawn().expect("kubectl starts");
    let mut lines = BufReader::new(child.stdout.take().expect("it is piped")).lines().map_while(Result::ok);
    let mut next = || Vec::from_iter(lines.next().expect("a line").split_whitespace().map(str::to_owned));
    assert!(next().contains(&"REPLICAS".to_owned()));
    assert_eq!(next()[..2], ["ADDED", "a"]);
    side.merge("/a", json!({"spec": {"replicas": 77}})).ok();
    let modified = next();
    assert!(modified[0] == "MODIFIED" && modified.contains(&"77".to_owned()), "{modified:?}");
    child.kill().and_then(|()| child.wait()).expect("kubectl stops");
}

#[test]
fn a_tenant_waits_for_ready_and_reads_the_history() {
    let (tenant, mut side) = tenant();
    side.create("a", json!({}), json!({}));
    let time = "2024-01-01T00:00:00Z";
    let ready = json!({"type": "Ready", "status": "True", "reason": "InstallSucceeded", "message": "done", "lastTransitionTime": time, "observedGeneration": 1});
    let revision = json!({
        "version": 1, "status": "deployed", "chartName": "widget", "chartVersion": "1.2.3", "firstDeployed": time, "lastDeployed": time,
        "name": "widget-a", "namespace": side.namespace, "digest": "sha256:0", "configDigest": "sha256:0",
    });
    let status = json!({"observedGeneration": 1, "lastAttemptedRevision": "1.2.3", "conditions": [ready], "history": [revision]});
    tenant.kubectl(&["wait", "--for=condition=Ready", "--timeout=0", WIDGET]).fails();
    std::thread::scope(|scope| {
        scope.spawn(|| tenant.kubectl(&["wait", "--for=condition=Ready", "--timeout=170s", WIDGET]).ok());
        side.client.merge_patch(&format!("{}/status", release_path(&side)), &json!({"status": status})).ok();
    });
    let status = &tenant.client.get(&side.path("/a")).ok()["status"];
    assert_eq!(
        json!([status["version"], status["history"][0]["chartVersion"], status["history"][0]["status"]]),
        json!(["1.2.3", "1.2.3", "deployed"])
    );
    tenant.client.get(&release_path(&side)).expect(403);
}

#[test]
fn helm_installs_upgrades_and_uninstalls_a_chart_of_our_objects() {
    let (tenant, mut side) = tenant();
    tenant.grant(&["*"], "", "secrets");
    let sandbox = &FIXTURE.cluster.sandbox;
    let template = "{{ range $name, $spec := .Values }}\n---\napiVersion: apps.example.io/v1alpha1\nkind: Widget\n\
                    metadata: {name: {{ $name }}}\nspec: {{ toJson $spec }}\n{{ end }}\n";
    sandbox.write("widgets/templates/widgets.yaml", template);
    let chart = sandbox
        .write("widgets/Chart.yaml", "apiVersion: v2\nname: widgets\nversion: 1.0.0\n")
        .replace("/Chart.yaml", "");

    for server_side in ["--server-side=true", "--server-side=false"] {
        tenant.helm(&["install", "r", &chart, server_side, "--set=a.size=small,a.note=first,b.replicas=2"]).ok();
        assert_eq!(names(&side.get("").ok()), ["a", "b"]);
        tenant.helm(&["upgrade", "r", &chart, server_side, "--set=a.size=large"]).ok();
        assert_eq!(names(&side.get("").ok()), ["a"]);
        assert_eq!(side.get("/a").ok()["spec"], json!({"size": "large", "replicas": 1}));
        tenant.helm(&["uninstall", "r"]).ok();
        assert_eq!(names(&side.get("").ok()), [""; 0]);
    }
}

async fn widgets(tenant: &Tenant<'_>) -> Api<DynamicObject> {
    let kubeconfig = Kubeconfig::read_from(&tenant.kubeconfig).expect("a kubeconfig");
    let mut config =
        kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.expect("a config");
    config.proxy_url = None;
    let kind = &FIXTURE.ours;
    let resource =
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(&kind.group, &kind.version, &kind.kind), &kind.plural);
    Api::namespaced_with(config.try_into().expect("a client"), &tenant.namespace, &resource)
}

#[tokio::test]
async fn a_kube_rs_watcher_works_in_both_modes() {
    for config in [watcher::Config::default().page_size(1), watcher::Config::default().streaming_lists()] {
        let (tenant, mut side) = tenant();
        side.create("a", json!({}), json!({}));
        side.create("b", json!({}), json!({}));
        let summaries = watcher(widgets(&tenant).await, config).try_filter_map(async |event| {
            let name = |object: DynamicObject| object.metadata.name.unwrap_or_default();
            Ok(match event {
                watcher::Event::Init => None,
                watcher::Event::InitApply(object) => Some(format!("found {}", name(object))),
                watcher::Event::InitDone => Some("listed".to_owned()),
                watcher::Event::Apply(object) => Some(format!("changed {}", name(object))),
                watcher::Event::Delete(object) => Some(format!("deleted {}", name(object))),
            })
        });
        let mut summaries = summaries.boxed();
        let mut next = async |count| {
            let some = summaries.by_ref().take(count).try_collect::<Vec<_>>();
            tokio::time::timeout(DEADLINE, some).await.expect("events in time").expect("no error")
        };
        assert_eq!(next(3).await, ["found a", "found b", "listed"]);
        side.merge("/a", json!({"spec": {"replicas": 2}})).ok();
        side.delete("/b").ok();
        assert_eq!(next(2).await, ["changed a", "deleted b"]);
    }
}
