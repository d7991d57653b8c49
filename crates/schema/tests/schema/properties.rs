//! Seeded property tests. The `jsonschema` crate is the second opinion.

use apps_schema::{Schema, Source};
use serde_json::{Value, json};

use crate::generate::Generator;
use crate::hazards::assert_harmless;
use crate::{helm, kubernetes, write};

#[test]
fn any_json_as_a_schema_gives_no_panic_and_no_hazard() {
    let mut compiled = 0;
    for seed in 0..4000 {
        let mut random = Generator::new(seed);
        let mut source = if seed % 3 == 0 { random.junk(4) } else { random.schema(true) };
        random.corrupt(&mut source);
        for schema in [kubernetes(&source), helm(&source, &random.object(2))].into_iter().flatten() {
            compiled += 1;
            assert_harmless(&schema);
            schema.shape();
            write(&schema, &random.object(3), Some(&random.object(3)));
        }
    }
    assert!(compiled > 1500, "only {compiled} schemas compiled");
}

/// A published schema in draft 4's terms. With `closed`, as kubectl reads v2: no keys beyond `properties`.
fn as_json_schema(published: &mut Value, closed: bool) {
    let properties = published.get_mut("properties").and_then(Value::as_object_mut);
    properties.into_iter().flatten().for_each(|(_, property)| as_json_schema(property, closed));
    for keyword in ["items", "additionalProperties"] {
        published.get_mut(keyword).into_iter().for_each(|inner| as_json_schema(inner, closed));
    }
    let mut types: Vec<_> = published.get("type").cloned().into_iter().collect();
    if published["x-kubernetes-int-or-string"] == true {
        types = vec!["integer".into(), "string".into()];
    }
    if !types.is_empty() {
        types.extend((published["nullable"] == true).then(|| "null".into()));
        published["type"] = types.into();
    }
    if closed && published.get("properties").is_some() && published["x-kubernetes-preserve-unknown-fields"] != true {
        published["additionalProperties"] = false.into();
    }
}

pub fn assert_published_accepts(schema: &Schema, accepted: &[Value], context: &str) {
    for mut published in [schema.published().to_v3(), schema.published().to_v2()] {
        as_json_schema(&mut published, true);
        let validator = jsonschema::draft4::new(&published).unwrap_or_else(|error| panic!("{context}: {error}"));
        for spec in accepted {
            validator
                .validate(spec)
                .unwrap_or_else(|error| panic!("{context}\n{spec}\n{error} at {}", error.instance_path()));
        }
    }
}

#[test]
fn whatever_is_accepted_the_published_schema_accepts() {
    let mut total = 0;
    for seed in 0..1500 {
        let mut random = Generator::new(seed);
        let crd = seed % 2 == 0;
        let (text, values) = (random.schema(crd).to_string(), random.object(2).to_string());
        let expose = if seed % 5 == 0 { random.paths() } else { Vec::new() };
        let source = match crd {
            true => Source { open_api_schema: Some(&text), expose: &expose, ..Source::default() },
            false => {
                Source { values_schema: Some(&text), chart_values: Some(&values), expose: &expose, ..Source::default() }
            }
        };
        let Ok(schema) = Schema::compile(&source) else { continue };
        let writes = (0..40).map(|_| write(&schema, &random.object(2), None));
        let accepted: Vec<_> = writes.filter(|written| written.errors.is_empty()).map(|written| written.spec).collect();
        total += accepted.len();
        assert_published_accepts(&schema, &accepted, &format!("seed {seed}: {source:?}"));
    }
    assert!(total > 10_000, "only {total} values were accepted");
}

/// Helm's merge, written the obvious way.
fn coalesce(values: &Value, chart: &Value, top: bool) -> Value {
    let mut merged = values.clone();
    let (Some(entries), Some(defaults)) = (merged.as_object_mut(), chart.as_object()) else { return merged };
    for (key, default) in defaults {
        match entries.get(key) {
            Some(Value::Null) if top || !default.is_null() => entries.remove(key),
            Some(value) => entries.insert(key.clone(), coalesce(value, default, false)),
            None if default.is_null() => None,
            None if default.is_object() => entries.insert(key.clone(), coalesce(&json!({}), default, false)),
            None => entries.insert(key.clone(), default.clone()),
        };
    }
    merged
}

#[test]
fn helm_s_rules_agree_with_another_validator_on_the_merged_values() {
    let mut verdicts = [0, 0];
    for seed in 0..1500 {
        let mut random = Generator::new(seed);
        let (source, chart) = (random.schema(false), random.object(2));
        let Ok(schema) = helm(&source, &chart) else { continue };
        let reference = jsonschema::draft202012::new(&source).unwrap();
        for _ in 0..30 {
            let spec = random.object(2);
            let (written, valid) = (write(&schema, &spec, None), reference.is_valid(&coalesce(&spec, &chart, true)));
            assert_eq!(
                written.errors.is_empty(),
                valid,
                "seed {seed}: {source}\n{spec} over {chart}\n{:?}",
                written.errors
            );
            assert_eq!(written.spec, spec);
            verdicts[usize::from(valid)] += 1;
        }
    }
    assert!(verdicts.iter().all(|count| *count > 8000), "{verdicts:?}");
}

#[test]
fn ratcheting_excuses_what_is_stored_and_nothing_else() {
    let mut judged = 0;
    for seed in 0..1500 {
        let mut random = Generator::new(seed);
        let crd = seed % 2 == 0;
        let (source, chart) = (random.schema(crd), random.object(2));
        let Ok(schema) = (if crd { kubernetes(&source) } else { helm(&source, &chart) }) else { continue };
        for _ in 0..20 {
            let mut stored = random.object(2);
            schema.apply_defaults(&mut stored);
            let same = write(&schema, &stored, Some(&stored));
            assert!(same.errors.is_empty() && same.spec == stored, "seed {seed}: {source}\n{stored}");

            let old = write(&schema, &stored, None);
            let mut new = old.spec.clone();
            random
                .object(2)
                .as_object()
                .into_iter()
                .flatten()
                .take(1)
                .for_each(|(key, value)| new[key] = value.clone());
            let (created, updated) = (write(&schema, &new, None), write(&schema, &new, Some(&old.spec)));
            // From a valid object nothing needs excusing, and no update is judged more harshly than a create.
            if (old.errors.is_empty() || created.errors.is_empty()) && created.spec == updated.spec {
                judged += 1;
                assert_eq!(
                    created.errors.is_empty(),
                    updated.errors.is_empty(),
                    "seed {seed}: {source}\n{} to {new} over {chart}",
                    old.spec
                );
            }
        }
    }
    assert!(judged > 8000, "only {judged} updates were compared");
}
