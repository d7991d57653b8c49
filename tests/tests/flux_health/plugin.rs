//! `kubectl app`, as a tenant.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use apps_tests::{built, image, wait_until};
use serde_json::json;

use crate::support::*;

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} in\n{text}");
}

#[test]
fn status_draws_the_tree_and_follows_it_until_it_is_ready() {
    let app = SHARED.create(&[web(image::UNPULLABLE), service()]);
    app.wait_cause(&["ImagePullBackOff"]);
    let (shown, address) =
        (app.plugin(&["status", "stack/a"]).ok(), app.list("services")[0]["spec"]["clusterIP"].take());
    let parts = [
        "stack/a is not ready",
        "ImagePullBackOff: Deployment web",
        "\n└─ReplicaSet/web-",
        "\n  └─Pod/web-",
        "Failed",
        "80/TCP",
    ];
    assert_says(&shown, &[&parts[..], &[address.as_str().unwrap(), "Installed revision 1"]].concat());
    assert!(!shown.contains('\x1b'));
    assert!(app.plugin(&["status", "stack/a"]).env("CLICOLOR_FORCE", "1").env("NO_COLOR", "").ok().contains('\x1b'));
    let report = app.plugin(&["status", "Stack.apps.example.io", "a", "-o", "json"]).json();
    assert_eq!([&report["application"]["kind"], &report["items"][2]["health"]], ["Stack", "Failed"]);
    assert_says(&app.plugin(&["status", "stack/a", "--watch", "--timeout=0"]).fails(), &["timed out"]);

    let mut child = app.plugin(&["status", "stacks/a", "--watch"]).command.stdout(Stdio::piped()).spawn().unwrap();
    let mut heads = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map_while(Result::ok)
        .filter(|it| it.starts_with("stack/a"));
    assert_says(&heads.next().unwrap(), &["not ready"]);
    app.set(&[web("any"), service()]);
    assert_eq!(heads.last().unwrap(), "stack/a is Ready (version 1.0.0)");
    assert!(child.wait().unwrap().success());
}

#[test]
fn misuse_and_missing_rights_get_a_clear_word() {
    let app = SHARED.ready(&[]);
    for (args, why) in [
        (&["status", "a"][..], "is not KIND/NAME"),
        (&["status", "pods/a"], "no kind of application"),
        (&["status", "stack/../b"], "cannot be the name"),
        (&["logs", "stack/absent"], "not found"),
        (&["list", "-n", "default"], "forbidden"),
        (&["list", "-l", "a b"], "unable to parse"),
    ] {
        assert_says(&app.plugin(args).fails(), &[why]);
    }
    let bare = app.cluster.tenant_of(&app.namespace, &[&app.kind]);
    let as_bare =
        ["status", "stack/a", "--kubeconfig", &app.cluster.kubeconfig, "-n", &app.namespace, "--as", &bare.name];
    let shown = app.plugin(&as_bare).output().expect(0);
    assert_says(&(shown.stdout + &shown.stderr), &["stack/a is Ready", "needs get on stacks/resources"]);
}

#[test]
fn text_from_pods_and_events_stays_text() {
    let app = SHARED.ready(&[workload("StatefulSet", "db", pod_spec("any"))]);
    let odd = "odd\x1b[2J\u{9b}\x07";
    app.cluster.append_log(&app.namespace, "db-0", "main", &format!("first\n{odd}"));
    let about = json!({"kind": "Pod", "name": "db-0", "namespace": app.namespace, "uid": app.list("pods")[0]["metadata"]["uid"]});
    let event =
        json!({"metadata": {"name": "e"}, "involvedObject": about, "type": "Warning", "reason": odd, "message": odd});
    app.cluster.admin.post(&app.at("events"), &event).ok();
    for args in [
        &["logs", "stack/a"][..],
        &["status", "stack/a"],
        &["status", "stack/a", "-ojson"],
        &["status", "stack/a", "-oyaml"],
    ] {
        let shown = app.plugin(args).ok();
        assert!(shown.contains("odd\\") && !shown.contains(['\x1b', '\u{9b}', '\x07']), "{shown:?}");
    }
    assert_eq!(app.plugin(&["logs", "stack/a", "--pod=db-0", "--tail=1", "--raw"]).ok(), format!("{odd}\n"));
}

#[test]
fn list_is_one_table_over_the_kinds_that_the_tenant_may_see() {
    let (app, second) = (SHARED.ready(&[]), SHARED.define("Second", &json!({})));
    SHARED.define("Hidden", &json!({}));
    app.tenant.grant(&["*"], &second.group, &second.plural);
    let object = with(
        second.object("b", json!({"objects": [web(image::CRASHING)]})),
        json!({"metadata": {"labels": {"list": "me"}}}),
    );
    app.tenant.client.post(&second.collection(&app.namespace), &object).expect(201);
    let list = |args: &[&str]| app.plugin(&["list"]).args(args).ok();
    wait_until("both kinds", || list(&[]).contains("CrashLoopBackOff: Deployment web"));
    let starts = |text: String| {
        Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split_whitespace().take(2)).join(" ")))
    };
    assert_eq!(starts(list(&[])), ["NAME READY", "second/b False", "stack/a True"]);
    let everywhere = list(&["-A", "-l", "list=me", "--no-headers", "--kubeconfig", &app.cluster.kubeconfig]);
    assert_eq!(starts(everywhere), [format!("{} second/b", app.namespace)]);
    assert_eq!(app.plugin(&["list", "-o", "json"]).json()["items"][1]["kind"], "Stack");

    let mut child = app.plugin(&["list", "--watch"]).command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
    assert_says(&lines.nth(2).unwrap(), &["stack/a"]);
    app.annotate("suspend", "true");
    assert_says(&lines.next().unwrap(), &["stack/a", "Paused"]);
    app.tenant.client.delete(&app.path).ok();
    assert!(lines.any(|line| line.starts_with("stack/a") && line.ends_with("Deleted")));
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn kubectl_runs_it_and_completes_kinds_and_names() {
    let app = SHARED.create(&[]);
    let script = app.cluster.sandbox.write("bin/kubectl_complete-app", app.plugin(&["completion", "kubectl"]).ok());
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    let path =
        format!("{}/bin:{}", app.cluster.sandbox.folder().display(), built("kubectl-app").with_file_name("").display());
    let kubectl = |args: &[&str]| app.tenant.kubectl(args).env("PATH", &path).ok();
    assert_says(&kubectl(&["app", "list"]), &["stack/a"]);
    assert_eq!(kubectl(&["__complete", "app", "l"]), "logs\nlist\n:4\n");
    assert_eq!(kubectl(&["__complete", "app", "status", "sta"]), "stack/\n:6\n");
    assert_eq!(kubectl(&["__complete", "app", "logs", "-n", &app.namespace, "stack/"]), "stack/a\n:4\n");
}
