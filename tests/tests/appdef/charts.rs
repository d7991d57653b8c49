//! `import chart`, on folders and archives.

use apps_tests::{corpus, read_yaml, wait_until, yaml_documents};
use serde_json::{Value, json};

use crate::support::*;

const SCHEMA: &str =
    "{\n  \"type\": \"object\",\n  \"properties\": {\"size\": {\"type\": \"integer\", \"title\": \"Größe\"}}\n}\n";
const VALUES: &str = "# How large.\nsize: &size 1\nsame: *size\nextraObjects: []\n";

fn chart() -> String {
    folder(&[("Chart.yaml", CHART_YAML), ("values.yaml", VALUES), ("values.schema.json", SCHEMA)])
}

#[test]
fn the_definition_holds_the_charts_files_unmodified() {
    let output = import(chart()).output().expect(0);
    let expected = json!({
        "apiVersion": "example.io/v1alpha1",
        "kind": "ApplicationDefinition",
        "metadata": {"name": "app"},
        "spec": {
            "application": {"kind": "App", "plural": "apps", "singular": "app", "valuesSchema": SCHEMA, "chartValues": VALUES},
            "release": {
                "prefix": "app-",
                "chartRef": {"kind": "OCIRepository", "namespace": "charts", "name": "app"},
                "template": {"serviceAccountName": "installer"},
            },
        },
    });
    assert_eq!(serde_json::from_str::<Value>(&output.stdout).unwrap(), expected);
    assert_says(&output.stderr, &["through .extraObjects tenants can have Flux install any object"]);
    assert_eq!(yaml_documents(&import(chart()).args(&["-o", "yaml"]).ok()), [expected]);
}

#[test]
fn an_archive_and_files_saved_on_windows_give_the_same_definition() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let (chart_yaml, values, schema) = (windows(CHART_YAML), windows(VALUES), windows(SCHEMA));
    let saved = folder(&[("Chart.yaml", &chart_yaml), ("values.yaml", &values), ("values.schema.json", &schema)]);
    let clean = import(chart()).ok();
    assert_eq!(import(saved).ok(), clean);
    assert_eq!(import(package(&chart(), &[])).ok(), clean);
}

#[test]
fn an_import_needs_a_choice_of_rights() {
    let run = |rights: &[&str]| {
        offline(&["import", "chart", &chart(), "--kind=App", "--chart-ref=HelmChart/charts/app"]).args(rights).output()
    };
    assert_says(&run(&[]).expect(2).stderr, &["--service-account", "--as-flux"]);
    assert!(run(&["--as-flux", "--service-account=a"]).expect(2).stdout.is_empty());
    let as_flux = run(&["--as-flux"]).expect(0);
    assert_eq!(yaml_documents(&as_flux.stdout)[0]["spec"]["release"]["template"], json!({"serviceAccountName": ""}));
    assert_says(&as_flux.stderr, &["Flux's own rights"]);
}

#[test]
fn a_chart_on_disk_needs_a_source_which_may_be_in_each_namespace() {
    assert_says(&pull(&chart()).output().expect(2).stderr, &["--chart-ref", "oci://", "--repo"]);
    assert_says(&import(chart()).args(&["--secret-ref=login"]).output().expect(2).stderr, &["--secret-ref"]);
    assert_says(&import(chart()).args(&["--version=1.0.0"]).output().expect(2).stderr, &["--version needs"]);
    let definition = pull(&chart()).args(&["--chart-ref=ocirepository/app"]).json();
    assert_eq!(definition["spec"]["release"]["chartRef"], json!({"kind": "OCIRepository", "name": "app"}));
}

#[test]
fn flux_waits_for_a_chart_with_hooks_that_follow_an_install_or_upgrade() {
    let job = |hook| format!("metadata:\n  annotations:\n    helm.sh/hook: {hook}\n");
    let waits = json!({"disableWait": false});
    for (path, hook, expected) in [
        ("templates/job.yaml", "post-install", &waits),
        ("charts/db/templates/job.yaml", "pre-install,post-upgrade", &waits),
        ("values.yaml", "post-install", &waits),
        ("templates/job.yaml", "pre-upgrade", &Value::Null),
    ] {
        let subchart = ("charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}");
        let chart = folder(&[("Chart.yaml", CHART_YAML), subchart, (path, &job(hook))]);
        let output = import(package(&chart, &[])).output().expect(0);
        let template = &yaml_documents(&output.stdout)[0]["spec"]["release"]["template"];
        assert_eq!([&template["install"], &template["upgrade"]], [expected; 2], "{path}");
        assert_eq!(output.stderr.contains(&format!("{path} has a post-install")), !expected.is_null(), "{path}");
    }
}

#[test]
fn names_follow_from_the_kind_unless_given() {
    let names = |args: &[&str]| {
        let definition = import(chart()).args(args).json();
        json!([definition["spec"]["application"]["plural"], definition["spec"]["release"]["prefix"]])
    };
    assert_eq!(names(&["--kind=Redis"]), json!(["redises", "redis-"]));
    assert_eq!(names(&["--kind=NetworkPolicy"]), json!(["networkpolicies", "networkpolicy-"]));
    assert_eq!(names(&["--kind=Gateway"]), json!(["gateways", "gateway-"]));
    assert_eq!(names(&["--kind=Index", "--plural=indices", "--prefix="]), json!(["indices", ""]));
    for misuse in
        ["--kind=my kind", "--chart-ref=charts/app", "--chart-ref=GitRepository/a/b", "--expose=size", "--plural=A"]
    {
        assert!(import(chart()).args(&[misuse]).output().expect(2).stdout.is_empty(), "{misuse}");
    }
}

#[test]
fn only_exposed_paths_can_be_set() {
    let definition = file(import(chart()).args(&["--expose=.size"]).ok());
    assert!(accepts(&definition, &json!({"size": 2})));
    assert!(!accepts(&definition, &json!({"extraObjects": [{}]})));
}

#[test]
fn a_chart_without_a_schema_gets_a_permissive_one_with_its_comments() {
    let values = "\
# A section.

# -- How many pods.
replicas: 1
## @param image.tag The version.
image: {repository: example/app, tag: stable}
debug: false
httpPort: 80
annotations: {}
password: ''
";
    let imported = import(folder(&[("Chart.yaml", CHART_YAML), ("values.yaml", values)])).json();
    let properties = &schema_of(&imported, "valuesSchema")["properties"];
    assert_eq!(properties["replicas"]["description"], "How many pods.");
    assert_eq!(properties["image"]["properties"]["tag"]["description"], "The version.");
    assert!(properties["debug"]["description"].is_null());

    let definition = file(imported.to_string());
    let unusual = json!({
        "replicas": "25%", "image": {"tag": 16, "digest": "x"}, "debug": null, "httpPort": "web",
        "annotations": "a: b", "password": 1234, "undeclared": true,
    });
    assert!(accepts(&definition, &unusual));
    for mistake in [json!({"replicas": "three"}), json!({"debug": "no"}), json!({"image": "example/app"})] {
        assert!(!accepts(&definition, &mistake), "{mistake}");
    }
}

#[test]
fn a_value_that_is_null_in_the_chart_can_be_exposed() {
    let values = ("values.yaml", "{auth: {password: null}, class: null}");
    let chart = folder(&[("Chart.yaml", CHART_YAML), values, ("values.schema.json", SCHEMA)]);
    let output = import(&chart).args(&["--expose=.auth.password", "--expose=.class"]).output().expect(0);
    assert_eq!(output.stderr, "");
    assert!(accepts(&file(output.stdout), &json!({"auth": {"password": "a"}, "class": "b"})));
    assert_says(&import(&chart).args(&["--expose=.auth.pasword"]).output().expect(0).stderr, &["in neither"]);
}

#[test]
fn explain_shows_an_inferred_string_as_a_string() {
    let values = "{resourcesPreset: nano, large: 2xlarge, class: t1.nano, host: 's3.example', size: 8Gi, api: v1.2}";
    let imported = || import(folder(&[("Chart.yaml", CHART_YAML), ("values.yaml", values)]));
    assert!(accepts(&file(imported().ok()), &json!({"size": 1024, "api": 1.3})));

    CLUSTER.define(&imported().args(&["--kind=Inferred"]).json());
    let explain = || CLUSTER.kubectl(&["explain", "inferreds.spec"]).output().stdout;
    wait_until("the kind is published", || explain().contains("resourcesPreset"));
    assert_says(&explain(), &["resourcesPreset\t<string>", "large\t<string>", "class\t<string>", "host\t<string>"]);
}

#[test]
fn a_definition_too_large_for_the_host_says_so_and_the_way_out_works() {
    let property = |index| (format!("p{index}"), json!({"type": "integer", "description": "word ".repeat(200)}));
    let mut schema = json!({"properties": (0..1600).map(property).collect::<serde_json::Map<_, _>>()});
    schema["properties"]["description"] = json!({"type": "boolean", "default": {"description": "data"}});
    let chart = folder(&[("Chart.yaml", CHART_YAML), ("values.schema.json", &schema.to_string())]);
    let refused = import(&chart).output().expect(1);
    assert!(refused.stdout.is_empty());
    assert_says(&refused.stderr, &["too large", "--drop-descriptions"]);

    let smaller = import(&chart).args(&["--kind=Large", "--drop-descriptions"]).json();
    assert_eq!(schema_of(&smaller, "valuesSchema")["properties"]["description"], schema["properties"]["description"]);
    CLUSTER.define(&smaller);
}

#[test]
fn a_broken_chart_is_refused_with_the_place() {
    for (name, contents, says) in [
        ("values.schema.json", "{\n  \"type\": \"object\",\n}", "values.schema.json:3:1: trailing comma"),
        ("values.schema.json", r#"{"properties": {"a": {"type": "text"}}}"#, "/properties/a/type"),
        ("values.yaml", "a: 1\nb: c: 2\n", "values.yaml:2:"),
        ("values.yaml", "- a\n", "values.yaml is not a YAML mapping"),
        ("charts/broken.tgz", "not an archive", "charts/broken.tgz is not a chart's folder or .tgz archive"),
    ] {
        let output = import(folder(&[("Chart.yaml", CHART_YAML), (name, contents)])).output().expect(1);
        assert!(output.stdout.is_empty());
        assert_says(&output.stderr, &[says]);
    }
    assert_says(&import(folder(&[("values.yaml", "")])).output().expect(2).stderr, &["no Chart.yaml"]);
}

#[test]
fn an_endless_or_huge_chart_is_refused() {
    let looped = chart();
    std::os::unix::fs::symlink(".", format!("{looped}/again")).unwrap();
    assert_says(&import(looped).output().expect(1).stderr, &["do its links form a loop?"]);

    let huge = chart();
    std::fs::File::create(format!("{huge}/data.json")).unwrap().set_len(101 << 20).unwrap();
    assert_says(&import(huge).output().expect(1).stderr, &["more than 100 MiB"]);
}

/// For a few of the chart's top-level values: as it is, and with the wrong type.
fn probes(chart: &corpus::Chart) -> Vec<Value> {
    let schema: Value = serde_json::from_str(&chart.schema).expect("it is JSON");
    let keys: Vec<_> = schema["properties"].as_object().into_iter().flat_map(|it| it.keys()).collect();
    let chosen = keys.iter().step_by(keys.len() / 2 + 1);
    let wrong = chosen.flat_map(|key| [json!({*key: [[]]}), json!({*key: {"undeclared": 1}})]);
    [json!({}), json!({"undeclared": 1})].into_iter().chain(wrong).collect()
}

#[test]
#[ignore = "needs CORPUS"]
fn corpus_charts_import_are_served_and_give_helms_verdicts() {
    let charts = corpus::charts();
    let imports = charts.iter().map(|chart| {
        import(&chart.path).args(&[format!("--kind=Chart{}", chart.name.replace('-', ""))]).output().expect(0)
    });
    let imports: Vec<_> = imports.collect();
    let definitions: Vec<Value> = imports.iter().map(|it| serde_json::from_str(&it.stdout).unwrap()).collect();
    let (kinds, namespace) = (CLUSTER.define_all(&definitions), CLUSTER.namespace());
    let mut verdicts = [0, 0];
    for (((chart, imported), definition), kind) in charts.iter().zip(&imports).zip(&definitions).zip(kinds) {
        let live = CLUSTER.admin.get(&CLUSTER.definition_path(definition["metadata"]["name"].as_str().unwrap())).ok();
        let established =
            live["status"]["conditions"].as_array().unwrap().iter().find(|it| it["type"] == "Established");
        assert_eq!(established.unwrap()["status"], "True", "{}: {}", chart.name, live["status"]);

        // Helm would fetch what a chart refers to, so where there is any it judges the bundled schema.
        if imported.stderr.contains("the remote reference") {
            assert!(["app-template", "nginx-ingress"].contains(&chart.name.as_str()), "{}", imported.stderr);
            continue;
        }
        let bundled = definition["spec"]["application"]["valuesSchema"].as_str().unwrap();
        assert_eq!(bundled != chart.schema, chart.name == "common", "{}", chart.name);
        let bare =
            folder(&[("Chart.yaml", CHART_YAML), ("values.yaml", &chart.values), ("values.schema.json", bundled)]);
        for spec in probes(chart) {
            let reply = CLUSTER
                .admin
                .post(&format!("{}?dryRun=All", kind.collection(&namespace)), &kind.object("a", spec.clone()));
            let accepted = helm_accepts(&bare, &spec);
            assert_eq!(reply.code, if accepted { 201 } else { 422 }, "{} {spec}: {reply:?}", chart.name);
            verdicts[usize::from(accepted)] += 1;
        }
    }
    assert!(verdicts.iter().all(|count| *count > 20), "{verdicts:?}");
}

#[test]
#[ignore = "needs CORPUS"]
fn corpus_library_is_bundled_as_helm_reads_it_from_its_files() {
    let common = corpus::root().join("data/charts/common");
    // With this as its schema, Helm reads the library's files from disk by itself.
    let mut schema = read_yaml(common.join("values.schema.json"));
    schema["$id"] = format!("file://{}/values.schema.json", common.canonicalize().unwrap().display()).into();
    let values = std::fs::read_to_string(common.join("values.yaml")).unwrap();
    let judge =
        folder(&[("Chart.yaml", CHART_YAML), ("values.yaml", &values), ("values.schema.json", &schema.to_string())]);

    // app-template's whole schema is a remote reference to the library that it vendors.
    let template = std::fs::read_to_string(common.with_file_name("app-template/values.schema.json")).unwrap();
    let user = folder(&[("Chart.yaml", CHART_YAML), ("values.schema.json", &template), ("charts/_empty", "")]);
    std::os::unix::fs::symlink(common.canonicalize().unwrap(), format!("{user}/charts/common")).unwrap();
    let vendored = import(user).output().expect(0);
    assert!(!vendored.stderr.contains("remote reference"), "{}", vendored.stderr);

    let definitions = [file(import(&common).ok()), file(vendored.stdout)];
    let container = |fields: Value| json!({"controllers": {"main": {"containers": {"main": fields}}}});
    for (spec, expected) in [
        (container(json!({"image": {"repository": "a", "tag": "1"}, "env": {"A": 1}})), true),
        (container(json!({"image": {"pullPolicy": "Sometimes"}})), false),
        (container(json!({"image": {"repository": 1}})), false),
        (json!({"defaultPodOptions": {"tolerations": [{"key": "a"}]}}), true),
        (json!({"defaultPodOptions": {"affinity": {"nodeAffinity": 1}}}), false),
        (json!({"persistence": {"data": {"type": "emptyDir"}}}), true),
        (json!({"persistence": {"data": {"type": "floppy"}}}), false),
    ] {
        assert_eq!(helm_accepts(&judge, &spec), expected, "{spec}");
        assert!(definitions.iter().all(|definition| accepts(definition, &spec) == expected), "{spec}");
    }
}
