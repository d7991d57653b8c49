//! The same values go to us and to `helm template`.

use std::collections::BTreeSet;
use std::fs;
use std::iter::repeat;
use std::path::PathBuf;

use apps_tests::{Kind, corpus, definition, repository, yaml_documents};
use serde_json::{Value, json};

use crate::inputs::Inputs;
use crate::{CLUSTER, assert_agreement, causes, established, scaled, without_policies};

/// A chart with nothing but a schema and values, and the kind that is defined from it.
struct Chart {
    kind: Kind,
    folder: PathBuf,
    namespace: String,
    /// How many inputs Helm refused, and accepted.
    outcomes: [usize; 2],
    disagreements: Vec<String>,
}

impl Chart {
    fn new(name: &str, schema: &str, values: &str) -> Self {
        let kind = format!("Chart{}", name.replace('-', ""));
        let mut definition = without_policies(definition(&kind, &Value::Null));
        definition["spec"]["application"]["valuesSchema"] = schema.into();
        definition["spec"]["application"]["chartValues"] = values.into();
        let served = CLUSTER.define(&definition);
        assert_eq!(established(&kind)["status"], "True", "{name}: {}", established(&kind));

        let folder = CLUSTER.sandbox.folder().join(&kind);
        let chart = "apiVersion: v2\nname: judge\nversion: 1.0.0\n";
        fs::create_dir(&folder).expect("the sandbox is writable");
        for (file, text) in [("Chart.yaml", chart), ("values.schema.json", schema), ("values.yaml", values)] {
            fs::write(folder.join(file), text).expect("the sandbox is writable");
        }
        Self { kind: served, folder, namespace: CLUSTER.namespace(), outcomes: [0; 2], disagreements: Vec::new() }
    }

    /// The paths at which Helm finds fault, in our notation. None if it accepts.
    fn helm_faults(&self, spec: &Value) -> BTreeSet<String> {
        let run = CLUSTER.helm(&["template", "--values=-"]).args(&[&self.folder]).stdin(spec.to_string()).output();
        assert!(run.success() || run.stderr.contains("- at '"), "{spec}: {}", run.stderr);
        let pointers = run.stderr.split("- at '").skip(1).filter_map(|rest| rest.split("':").next());
        pointers.map(|pointer| format!("spec{}", pointer.replace('/', ".").replace("~1", "/"))).collect()
    }

    /// Compares the verdicts, and checks what is stored. Returns where each side found fault.
    fn compare(&mut self, spec: &Value) -> [BTreeSet<String>; 2] {
        let theirs = self.helm_faults(spec);
        self.outcomes[usize::from(theirs.is_empty())] += 1;
        let name = CLUSTER.sandbox.unique("app");
        let path = format!("{}?fieldValidation=Strict", self.kind.collection(&self.namespace));
        let reply = CLUSTER.admin.post(&path, &self.kind.object(&name, spec.clone()));
        let ours: BTreeSet<_> =
            causes(&reply.json()).map(|[field, ..]| field.replace('[', ".").replace(']', "")).collect();

        // Helm names the object where we name its missing or forbidden key.
        let named = |path: &String| theirs.iter().any(|theirs| path.starts_with(theirs));
        if reply.code != if theirs.is_empty() { 201 } else { 422 } || !ours.iter().all(named) {
            self.disagreements.push(format!(
                "{} {spec}\n  ours: {}\n  helm: {theirs:?}",
                self.kind.kind,
                reply.json()["message"]
            ));
        } else if reply.code == 201 {
            let release = Kind::releases().path(&self.namespace, &format!("{}-{name}", self.kind.kind.to_lowercase()));
            let stored = CLUSTER.admin.get(&release).ok()["spec"].get("values").cloned().unwrap_or(json!({}));
            assert_eq!((&stored, &reply.json()["spec"]), (spec, spec), "the values are stored as they were sent");
        }
        [ours, theirs]
    }

    fn fuzz(&mut self, schema: &Value, defaults: &Value, always: &Value, count: usize) {
        let mut inputs = Inputs::new(schema, 1);
        for _ in 0..count {
            let mut spec = always.clone();
            spec.as_object_mut()
                .into_iter()
                .zip(inputs.spec(defaults).as_object())
                .for_each(|(all, more)| all.extend(more.clone()));
            self.compare(&spec);
        }
    }
}

fn cases(file: &str) -> Vec<Value> {
    let text = fs::read_to_string(repository().join("tests/tests/schemas").join(file));
    yaml_documents(&text.expect("the file is in the repository"))
}

/// One run of Helm judges every example, since each is an item of a list.
#[test]
fn every_keyword_and_format_agrees_with_helm_in_every_draft() {
    let subjects = &cases("charts.yaml")[0];
    for (name, url) in [
        ("4", "http://json-schema.org/draft-04/schema#"),
        ("6", "http://json-schema.org/draft-06/schema#"),
        ("7", "https://json-schema.org/draft-07/schema"),
        ("2019", "https://json-schema.org/draft/2019-09/schema"),
        ("2020", "http://json-schema.org/schema#"),
    ] {
        let fits =
            |subject: &Value| subject["drafts"].as_str().is_none_or(|drafts| drafts.split(' ').any(|it| it == name));
        let subjects: Vec<_> =
            subjects.as_object().into_iter().flatten().filter(|(_, subject)| fits(subject)).collect();
        let properties: Value = subjects.iter().map(|(key, it)| (*key, json!({"items": it["schema"]}))).collect();
        let spec: Value = subjects.iter().map(|(key, it)| (*key, it["examples"].clone())).collect();
        let schema = json!({"$schema": url, "properties": properties, "definitions": {"whole": {"type": "integer"}}});

        let mut chart = Chart::new(&format!("draft{name}"), &schema.to_string(), "");
        let items = |paths: BTreeSet<String>| -> BTreeSet<_> {
            paths
                .iter()
                .map(|path| path.split('.').take(3).collect::<Vec<_>>())
                .filter(|it| it.len() == 3)
                .map(|it| it.join("."))
                .collect()
        };
        let [ours, theirs] = chart.compare(&spec).map(items);
        assert!(theirs.len() > 20, "draft {name}: {theirs:?}");
        assert_eq!(ours.symmetric_difference(&theirs).collect::<Vec<_>>(), [""; 0], "draft {name}; we refuse {ours:?}");
    }
}

#[test]
fn values_are_merged_as_helm_merges_them() {
    let own = &cases("charts.yaml")[1];
    let values = own["values"].as_str().unwrap();
    let mut chart = Chart::new("merge", &own["schema"].to_string(), values);
    own["examples"].as_array().unwrap().iter().for_each(|spec| _ = chart.compare(spec));
    chart.fuzz(&own["schema"], &yaml_documents(values)[0], &json!({}), scaled(15));
    assert_agreement(&chart.disagreements, chart.outcomes.iter().sum());
    assert!(chart.outcomes.iter().all(|count| *count > 5), "{:?}", chart.outcomes);
}

#[test]
fn dynamic_references_follow_helms_scope() {
    for case in cases("dynamic.yaml") {
        let mut chart = Chart::new(case["name"].as_str().unwrap(), &case["schema"].to_string(), "");
        let examples = ["refused", "accepted"].map(|verdict| case[verdict].as_array().unwrap());
        for (accepted, spec) in [false, true].into_iter().zip(examples).flat_map(|(it, all)| repeat(it).zip(all)) {
            let [_, theirs] = chart.compare(spec);
            assert_eq!(theirs.is_empty(), accepted, "{}: {spec}", case["name"]);
        }
        assert_agreement(&chart.disagreements, chart.outcomes.iter().sum());
    }
}

/// Helm would fetch these, or read them from files that a definition does not have.
fn has_remote_reference(schema: &Value) -> bool {
    let inside =
        schema.as_array().into_iter().flatten().chain(schema.as_object().into_iter().flat_map(|it| it.values()));
    schema["$ref"].as_str().is_some_and(|target| !target.starts_with('#'))
        || inside.into_iter().any(has_remote_reference)
}

#[test]
#[ignore = "needs CORPUS"]
fn corpus_charts_agree_with_helm_on_generated_inputs() {
    let (mut charts, mut outcomes, mut disagreements) = (0, [0; 2], Vec::new());
    for real in corpus::charts() {
        let schema: Value = serde_json::from_str(&real.schema).unwrap();
        if has_remote_reference(&schema) {
            continue;
        }
        let mut chart = Chart::new(&real.name, &real.schema, &real.values);
        let defaults = yaml_documents(&real.values).pop().unwrap_or_default();
        // A chart that cannot be installed as it is would refuse every input for one reason.
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let missing = required.filter(|key| defaults[key].is_null());
        let always = missing.map(|key| (key, schema["properties"][key]["enum"][0].clone())).collect();
        chart.compare(&json!({}));
        chart.fuzz(&schema, &defaults, &always, scaled(20));
        charts += 1;
        outcomes.iter_mut().zip(chart.outcomes).for_each(|(all, more)| *all += more);
        disagreements.extend(chart.disagreements);
    }
    println!("{charts} charts; refused and accepted: {outcomes:?}");
    assert_agreement(&disagreements, outcomes.iter().sum());
    assert!(charts >= 12 && outcomes.iter().all(|count| *count > 60), "{charts} charts, {outcomes:?}");
}
