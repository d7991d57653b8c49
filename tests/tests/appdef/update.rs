//! `update`, between versions that helm has published.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::LazyLock;

use apps_tests::{Access, ChartRepository, Run, yaml_documents};
use serde_json::{Value, json};

use crate::support::*;

const OLD_SCHEMA: &str = r#"{
  "properties": {
    "replicas": {"type": "integer", "description": "How many servers run."},
    "host": {"type": "string"}
  }
}
"#;
const NEW_SCHEMA: &str = r#"{
  "properties": {
    "servers": {"type": "integer", "description": "How many servers run."},
    "host": {"type": "string", "title": "Où"}
  }
}
"#;
const OLD_VALUES: &str = "# Servers\nreplicas: 1\nlegacy: {mode: a}\n";
const NEW_VALUES: &str = "# Servers\nservers: 1\n\ntls: false\n";
const HOOK: &str = "{apiVersion: batch/v1, kind: Job, metadata: {name: a, annotations: {helm.sh/hook: post-upgrade}}}";

static REPOSITORY: LazyLock<ChartRepository> =
    LazyLock::new(|| with_versions(ChartRepository::classic(&SANDBOX, Access::Public)));

fn with_versions(repository: ChartRepository) -> ChartRepository {
    repository.publish("app", "1.0.0", &[("values.schema.json", OLD_SCHEMA), ("values.yaml", OLD_VALUES)]);
    let new = [("values.schema.json", NEW_SCHEMA), ("values.yaml", NEW_VALUES), ("templates/migrate.yaml", HOOK)];
    repository.publish("app", "2.0.0", &new);
    repository
}

fn update(file: &str) -> Run {
    offline(&["update", file])
}

fn imported(repository: &ChartRepository, version: &str) -> Run {
    let flags = ["--repo", &repository.url, "--version", version, "--kind=App", "--service-account=installer"];
    offline(&["import", "chart", "app"]).args(&flags)
}

/// A file as an operator keeps it, with `more` among the application's fields.
fn handwritten(version: &str, more: &str) -> String {
    let (schema, values) = if version == "2.0.0" { (NEW_SCHEMA, NEW_VALUES) } else { (OLD_SCHEMA, OLD_VALUES) };
    let block = |text: &str| {
        String::from_iter(
            text.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("         {line}\n") }),
        )
    };
    let (schema, values, url) = (block(schema), block(values), &REPOSITORY.url);
    format!(
        "# Équipe 1.0.0\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {{version: 1.0.0}}\n---\n\
         kind: ApplicationDefinition\napiVersion: example.io/v1alpha1\nmetadata: {{name: app}}\nspec:\n   release:\n      \
         chart: {{version: '{version}',  name: app, repository: \"{url}\"}} # pinned\n      values: {{legacy: {{mode: b}}}}\n   \
         application:\n      chartValues: | # generated\n{values}\n      # Ours\n      kind: App\n      plural: apps\n      \
         {more}\n      valuesSchema: |\n{schema}...\n# The end"
    )
}

fn read(file: &str) -> String {
    fs::read_to_string(file).expect("the file is there")
}

#[test]
fn three_fields_change_and_no_other_byte_in_any_encoding() {
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for encode in encodings {
        let path = file(encode(&handwritten("1.0.0", "expose: [.host]")));
        update(&path).args(&["--version=2.0.0"]).ok();
        assert_eq!(fs::read(&path).unwrap(), encode(&handwritten("2.0.0", "expose: [.host]")));
        assert_eq!(update(&path).ok(), "app: app 2.0.0 is up to date\n");
        update(&path).args(&["--version=^1", "--force"]).ok();
        assert_eq!(fs::read(&path).unwrap(), encode(&handwritten("1.0.0", "expose: [.host]")));
    }
}

#[test]
fn the_result_is_what_an_import_in_the_same_shape_gives() {
    for flags in [&[][..], &["--compact"], &["--drop-descriptions"], &["-ojson"], &["-ojson", "--compact"]] {
        let [old, new] = ["1.0.0", "2.0.0"].map(|version| imported(&REPOSITORY, version).args(flags).ok());
        let application = |text: &str| yaml_documents(text)[0]["spec"]["application"].clone();
        let output = update("-").stdin(old.clone()).output().expect(0);
        assert_eq!(application(&output.stdout), application(&new), "{flags:?}");
        assert!(!output.stderr.contains("differs"), "{}", output.stderr);

        // The shape can also be told when the old version is gone.
        let output = update("-").stdin(old.replace("1.0.0", "0.9.0")).output().expect(0);
        assert_eq!(application(&output.stdout), application(&new), "{flags:?}");
        assert_says(&output.stderr, &["0.9.0 cannot be had", "drops  .replicas", "2.0.0 has a post-install"]);
    }
}

#[test]
fn it_reports_paths_renames_hooks_and_what_the_definition_names() {
    let column = "printerColumns: [{name: Count, type: integer, jsonPath: .spec.replicas}]";
    let old = handwritten("1.0.0", column).replace(r#""type": "string""#, r#""type": "string", "minLength": 1"#);
    let path = file(&old);
    let output = update(&path).args(&["--dry-run"]).output().expect(0);
    assert_eq!(
        output.stdout,
        "app: app 1.0.0 -> 2.0.0\n  adds   .servers\n  adds   .tls\n  drops  .legacy\n  \
         drops  .replicas (probably renamed to .servers)\n"
    );
    assert_says(
        &output.stderr,
        &[
            "printerColumns[0] names .replicas, which 2.0.0 drops (probably renamed to .servers)",
            &format!("{path}:13:25: spec.release.values.legacy.mode names .legacy.mode"),
            "2.0.0 gains a post-install or post-upgrade hook, in templates/migrate.yaml",
            "disableWait",
            "valuesSchema differs from that of 1.0.0",
        ],
    );
    assert_eq!(update(&path).args(&["--stdout"]).ok(), handwritten("2.0.0", column));
    assert_eq!(read(&path), old);
}

#[test]
fn a_field_that_needs_a_dropped_value_stops_it_until_that_is_fixed() {
    for (more, field) in [
        ("expose: [.host, .replicas]", "expose[1]"),
        ("hints: [{path: .replicas, schema: {maximum: 3}}]", "hints[0]"),
        ("validations: [{rule: 'self.spec.?replicas.orValue(1) < 3'}]", "validations[0]"),
        ("scale: {specReplicasPath: .spec.replicas}", "scale"),
    ] {
        let path = file(handwritten("1.0.0", more));
        let said = update(&path).output().expect(1).stderr;
        assert_says(&said, &[&format!("{field} names .replicas"), "renamed to .servers", "is unchanged", "--force"]);
        assert_eq!(read(&path), handwritten("1.0.0", more));
        assert_eq!(update(&path).args(&["--stdout"]).output().expect(1).stdout, "");
        assert_eq!(update(&path).args(&["--stdout", "--force"]).ok(), handwritten("2.0.0", more));

        let fixed = more.replace("replicas", "servers");
        assert_eq!(update("-").stdin(handwritten("1.0.0", &fixed)).ok(), handwritten("2.0.0", &fixed));
    }
    let said = update("-").stdin(handwritten("1.0.0", "colour: red")).output().expect(1).stderr;
    assert_says(&said, &["the server would not serve this", "colour"]);
}

#[test]
fn a_definition_with_its_own_api_gets_only_the_version_and_still_hears_what_is_dropped() {
    let definition = |version: &str| {
        let schema = json!({"type": "object", "properties": {"replicas": {"type": "integer"}}}).to_string();
        let application = json!({"kind": "App", "plural": "apps", "openAPISchema": schema});
        let release = json!({"chart": {"repository": REPOSITORY.url, "name": "app", "version": version}});
        let spec = json!({"application": application, "release": release});
        json!({"apiVersion": "example.io/v1alpha1", "kind": "ApplicationDefinition", "metadata": {"name": "app"}, "spec": spec})
    };
    let mut other = definition("1.0.0");
    other["metadata"]["name"] = "other".into();
    let stream =
        |version| format!("{other} {}", json!({"apiVersion": "v1", "kind": "List", "items": [definition(version)]}));
    assert_says(&update("-").stdin(stream("1.0.0")).output().expect(2).stderr, &["--name: other, app"]);
    let output = update("-").args(&["--name=app"]).stdin(stream("1.0.0")).output().expect(0);
    assert_eq!(output.stdout, stream("2.0.0"));
    assert_says(&output.stderr, &["openAPISchema names .replicas, which 2.0.0 drops"]);
}

#[test]
fn the_file_keeps_its_mode_and_its_links_and_outlasts_every_error() {
    let old = handwritten("1.0.0", "");
    let folder = folder(&[("app.yaml", &old)]);
    let (path, link) = (format!("{folder}/app.yaml"), format!("{folder}/link.yaml"));
    fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    symlink("app.yaml", &link).unwrap();
    assert_says(&update(&link).args(&["--version=9.0.0"]).output().expect(2).stderr, &["no version matches 9.0.0"]);
    assert_says(&update(&link).args(&["--name=b"]).output().expect(2).stderr, &["no definition called b"]);
    assert_says(&update(&folder).output().expect(2).stderr, &["is a folder"]);
    assert_eq!(read(&path), old);

    update(&link).ok();
    assert_eq!(read(&path), handwritten("2.0.0", ""));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!((fs::read_link(&link).unwrap().to_str(), fs::read_dir(&folder).unwrap().count()), (Some("app.yaml"), 2));

    let by_ref = apps_tests::definition("App", &Value::Null).to_string();
    assert_says(&update("-").stdin(by_ref).output().expect(1).stderr, &["no spec.release.chart"]);
    assert_says(&update("-").stdin(handwritten("3.0.0-rc.1", "")).output().expect(2).stderr, &["2.0.0, is older"]);
}

#[test]
fn a_private_registry_takes_one_password_for_both_versions() {
    let registry = with_versions(ChartRepository::oci(&SANDBOX, Access::Private));
    let login = |run: Run| run.args(&["--username", Access::USERNAME, "--password-stdin"]).stdin(Access::PASSWORD);
    let old = login(imported(&registry, "1.0.0")).ok();
    let path = file(&old);
    assert_says(&update(&path).output().expect(2).stderr, &["helm registry login"]);
    assert_says(&login(update("-")).output().expect(2).stderr, &["both the file and the password"]);
    assert_says(&login(update(&path)).output().expect(0).stderr, &["2.0.0 gains"]);
    assert_eq!(yaml_documents(&read(&path))[0]["spec"]["release"]["chart"]["version"], "2.0.0");
    assert!(!read(&path).contains(Access::PASSWORD));
}
