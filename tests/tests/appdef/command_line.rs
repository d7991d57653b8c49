//! kubectl's habits.

use std::os::unix::fs::PermissionsExt;

use apps_tests::{built, definition, program, read_yaml};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_cluster_is_chosen_as_kubectl_chooses_it() {
    let mut config = read_yaml(&CLUSTER.kubeconfig);
    let down = json!({"name": "down", "cluster": {"server": format!("https://127.0.0.1:{}", SANDBOX.port())}});
    config["clusters"].as_array_mut().unwrap().push(down);
    config["contexts"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "down", "context": {"cluster": "down", "user": "admin"}}));
    config["current-context"] = "down".into();
    let (config, new) = (file(config.to_string()), file(definition("Fresh", &Value::Null).to_string()));
    let diff = || offline(&["diff", &new]);

    assert_says(&diff().output().expect(2).stderr, &["kubeconfig"]);
    assert_says(&diff().env("KUBECONFIG", &config).output().expect(2).stderr, &["cannot reach https://127.0.0.1"]);
    assert_says(&diff().env("KUBECONFIG", &config).args(&["--context=absent"]).output().expect(2).stderr, &["absent"]);
    diff().env("KUBECONFIG", &config).args(&["--context=local"]).ok();
    diff().env("KUBECONFIG", &config).args(&["--kubeconfig", &CLUSTER.kubeconfig]).ok();
    diff().env("KUBECONFIG", format!("{}:{config}", CLUSTER.kubeconfig)).ok();
    let tenant = CLUSTER.tenant(&[]);
    assert_says(&diff().env("KUBECONFIG", &tenant.kubeconfig).output().expect(2).stderr, &["forbidden"]);
}

#[test]
fn kubectl_runs_it_as_a_plugin_and_completes_its_arguments() {
    let scripts = folder(&[("kubectl_complete-appdef", &offline(&["completion", "kubectl"]).ok())]);
    std::fs::set_permissions(format!("{scripts}/kubectl_complete-appdef"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{scripts}:{}", built("kubectl-appdef").with_file_name("").display());
    let kubectl =
        |args: &[&str]| apps_tests::Run::new(SANDBOX.command(program("kubectl"))).env("PATH", &path).args(args).ok();

    assert_says(&kubectl(&["appdef", "--help"]), &["Usage: kubectl appdef"]);
    assert_eq!(kubectl(&["__complete", "appdef", "import", "c"]), "chart\ncrd\n:4\n");
    assert_eq!(kubectl(&["__complete", "appdef", "import", "chart", "--serv"]), "--service-account\n:4\n");
    assert_eq!(kubectl(&["__complete", "appdef", "render", "-o", ""]), "yaml\njson\n:4\n");
    assert_eq!(kubectl(&["__complete", "appdef", "lint", ""]), ":0\n");
    assert_says(&offline(&["completion", "bash"]).ok(), &["--chart-ref"]);
}

#[test]
fn there_is_colour_only_on_a_terminal_or_when_forced() {
    let lint = || offline(&["lint", "-"]).stdin(definition("Open", &Value::Null).to_string());
    let piped = lint().output().expect(0);
    assert!(piped.stdout.contains("warning") && !(piped.stdout + &piped.stderr).contains('\x1b'));
    assert!(lint().env("CLICOLOR_FORCE", "1").env("NO_COLOR", "").ok().contains('\x1b'));
}
