//! Running the tool, and asking Helm what it thinks.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use apps_tests::{Cluster, Run, Sandbox, built, program};
use serde_json::Value;

pub static CLUSTER: LazyLock<Cluster> = LazyLock::new(Cluster::start);
/// For what needs no cluster. Its home has no kubeconfig.
pub static SANDBOX: LazyLock<Arc<Sandbox>> = LazyLock::new(Arc::default);

pub const CHART_YAML: &str = "{apiVersion: v2, name: app, version: 1.0.0}";
pub const TARGET: [&str; 4] = ["--chart-ref", "OCIRepository/charts/app", "--service-account", "installer"];

/// The tool, with no cluster.
pub fn offline(args: &[&str]) -> Run {
    Run::new(SANDBOX.command(built("kubectl-appdef"))).args(args)
}

/// The tool, as the cluster's administrator.
pub fn online(args: &[&str]) -> Run {
    CLUSTER.run(&built("kubectl-appdef"), args)
}

pub fn helm(args: &[&str]) -> Run {
    Run::new(SANDBOX.command(program("helm"))).args(args)
}

/// Writes a new file, and returns its path.
pub fn file(contents: impl AsRef<[u8]>) -> String {
    SANDBOX.write(&format!("{}.yaml", SANDBOX.unique("file")), contents)
}

/// Writes a new folder, and returns its path.
pub fn folder(files: &[(&str, &str)]) -> String {
    let name = SANDBOX.unique("folder");
    for (path, contents) in files {
        SANDBOX.write(&format!("{name}/{path}"), contents);
    }
    SANDBOX.folder().join(name).display().to_string()
}

/// `helm package`, and the archive's path.
pub fn package(chart: &str, args: &[&str]) -> String {
    let destination = SANDBOX.folder().join(SANDBOX.unique("packages"));
    let said = helm(&["package", chart, "--destination"]).args(&[destination]).args(args).ok();
    said.trim().rsplit(' ').next().expect("helm names the archive").to_owned()
}

/// `import chart` as the kind App, printing JSON.
pub fn import(chart: impl AsRef<Path>) -> Run {
    offline(&["import", "chart", "--kind=App", "-o", "json"]).args(&[chart.as_ref()]).args(&TARGET)
}

/// The same with no `--chart-ref`, for a chart that is downloaded.
pub fn pull(chart: &str) -> Run {
    offline(&["import", "chart", chart, "--kind=App", "-o", "json", "--service-account=installer"])
}

/// The chart `app` in a version, which its values repeat.
pub fn archive(version: &str) -> String {
    let chart = folder(&[("Chart.yaml", CHART_YAML), ("values.yaml", &format!("release: {version}\n"))]);
    package(&chart, &["--version", version])
}

/// Which of the [`archive`]s a definition was made from.
pub fn release_of(definition: &Value) -> &str {
    definition["spec"]["application"]["chartValues"].as_str().expect("it is text").trim_start_matches("release:").trim()
}

/// A schema of an imported definition, parsed.
pub fn schema_of(definition: &Value, field: &str) -> Value {
    serde_json::from_str(definition["spec"]["application"][field].as_str().expect("it is text")).expect("it is JSON")
}

/// Whether `helm template` takes these values.
pub fn helm_accepts(chart: &str, values: &Value) -> bool {
    let output = helm(&["template", chart, "--values=-"]).stdin(values.to_string()).output();
    let about_values = ["specifications of the schema", "type mismatch"].iter().any(|it| output.stderr.contains(it));
    assert!(output.success() || about_values, "{}", output.stderr);
    output.success()
}

/// Whether `render` takes this spec for an App of the definition in a file.
pub fn accepts(definition: &str, spec: &Value) -> bool {
    let object = apps_tests::Kind::new("apps.example.io", "v1alpha1", "App", "apps").object("a", spec.clone());
    let output = offline(&["render", "-f", "-", "--definition", definition]).stdin(object.to_string()).output();
    assert!(matches!(output.code, Some(0 | 1)), "{}", output.stderr);
    output.success()
}

/// Asserts that a text has each of these parts.
#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
