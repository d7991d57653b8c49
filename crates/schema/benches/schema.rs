//! Times compiling and validating. `cargo bench -p apps-schema`; with `CORPUS` set, on real schemas too.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs};

use apps_machinery::decode;
use apps_schema::document::{self, KindDocument};
use apps_schema::{Schema, Source};
use serde_json::{Value, json};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Prints the median of as many runs as fit half a second. `prepare` is not timed.
fn time<I, O>(name: &str, prepare: impl Fn() -> I, run: impl Fn(I) -> O) {
    let (start, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < 5 || start.elapsed() < Duration::from_millis(500) {
        let (input, before) = (prepare(), Instant::now());
        let output = black_box(run(black_box(input)));
        samples.push(before.elapsed());
        drop(output);
    }
    samples.sort();
    println!("{name:<64} {:>10.1?}", samples[samples.len() / 2]);
}

fn compile(name: &str, source: &Source) -> Result<Schema> {
    let bytes = source.open_api_schema.or(source.values_schema).map_or(0, str::len);
    time(&format!("compile {name} ({} KB)", (bytes + 500) / 1000), || (), |()| Schema::compile(source));
    Ok(Schema::compile(source)?)
}

/// Everything that a create asks of the schema.
fn create(name: &str, schema: &Schema, spec: &Value) {
    let run = |mut object: Value| {
        schema.prune(&mut object["spec"], None);
        schema.apply_defaults(&mut object["spec"]);
        assert_eq!(schema.validate(&object, None), []);
        object
    };
    let name = format!("prune, default and validate {name} ({} bytes)", spec.to_string().len());
    time(&name, || json!({"metadata": {"name": "app"}, "spec": spec}), run);
}

fn synthetic() -> Result {
    let user = json!({"type": "object", "required": ["name"], "properties": {
        "name": {"type": "string", "pattern": "^[a-z0-9-]+$"},
        "role": {"enum": ["reader", "writer"], "default": "reader"},
        "quota": {"anyOf": [{"type": "integer"}, {"type": "string"}]},
    }});
    let text = json!({"properties": {"users": {"type": "array", "items": user}}}).to_string();
    let users = |count: usize| json!({"users": (0..count).map(|it| json!({"name": format!("user-{it}"), "quota": "1Gi"})).collect::<Value>()});
    let kubernetes = Source { open_api_schema: Some(&text), ..Source::default() };
    let helm = Source { values_schema: Some(&text), ..Source::default() };
    for (dialect, source) in [("openAPISchema", kubernetes), ("valuesSchema", helm)] {
        let schema = Schema::compile(&source)?;
        create(&format!("{dialect}, 10 items"), &schema, &users(10));
        create(&format!("{dialect}, 10,000 items"), &schema, &users(10_000));
    }
    Ok(())
}

fn real(data: &Path) -> Result {
    let definition = decode::yaml(&fs::read(data.join("definitions/postgres.yaml"))?)?.value;
    let source =
        Source { open_api_schema: definition["spec"]["application"]["openAPISchema"].as_str(), ..Source::default() };
    let postgres = compile("Postgres", &source)?;
    let spec = json!({
        "replicas": 3, "size": "20Gi", "resources": {"cpu": "2", "memory": "4Gi"},
        "users": {"app": {"password": "secret"}, "replica": {"replication": true}},
        "databases": {"app": {"roles": {"admin": ["app"]}, "extensions": ["hstore"]}},
    });
    create("Postgres", &postgres, &spec);

    let container =
        |index: usize| json!({"name": format!("side-{index}"), "image": "busybox", "ports": [{"containerPort": 80}]});
    for (chart, specs) in [
        (
            "redis",
            vec![
                json!({"architecture": "standalone", "auth": {"enabled": false}, "master": {"persistence": {"size": "2Gi"}}}),
            ],
        ),
        (
            "backstage",
            vec![
                json!({"backstage": {"replicas": 2, "extraEnvVars": [{"name": "A", "value": "b"}]}, "ingress": {"enabled": true}}),
                json!({"backstage": {"extraContainers": (0..1000).map(container).collect::<Value>()}}),
            ],
        ),
    ] {
        let read = |name: &str| fs::read_to_string(data.join("charts").join(chart).join(name));
        let (text, values) = (read("values.schema.json")?, read("values.yaml")?);
        let schema =
            compile(chart, &Source { values_schema: Some(&text), chart_values: Some(&values), ..Source::default() })?;
        specs.iter().for_each(|spec| create(chart, &schema, spec));
        let kinds = [KindDocument { kind: "App", plural: "apps", spec: schema.published(), subresources: Vec::new() }];
        time(
            &format!("write the v3 document of {chart}"),
            || (),
            |()| document::v3("apps.example.io", "v1alpha1", postgres.published(), &kinds),
        );
    }
    Ok(())
}

fn main() -> Result {
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if !env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    synthetic()?;
    match env::var_os("CORPUS") {
        Some(corpus) => real(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(corpus).join("data"))?,
        None => println!("Set CORPUS to time real schemas as well."),
    }
    Ok(())
}
