//! Schemas and values that are built to explode. Tests run on 2 MiB of stack, as the server's threads do.

use apps_schema::{Schema, Source, ValidationRule};
use serde_json::{Map, Value, json};

use crate::hazards::assert_harmless;
use crate::{helm, kubernetes, write};

/// `levels` definitions, each made from a reference to the next.
fn ladder(levels: usize, rung: impl Fn(Value) -> Value) -> Value {
    let reference = |level: usize| json!({"$ref": format!("#/$defs/d{level}")});
    let mut definitions: Map<_, _> =
        (0..levels).map(|level| (format!("d{level}"), rung(reference(level + 1)))).collect();
    definitions.insert(format!("d{levels}"), json!({"minLength": 1}));
    json!({"properties": {"a": reference(0)}, "$defs": definitions})
}

fn nest(levels: usize, innermost: Value, wrap: impl Fn(Value) -> Value) -> Value {
    (0..levels).fold(innermost, |inner, _| wrap(inner))
}

fn many(count: usize, make: impl Fn(usize) -> Value) -> Value {
    json!({"properties": (0..count).map(|index| (format!("p{index}"), make(index))).collect::<Value>()})
}

#[test]
fn schemas_built_to_explode_are_refused_with_the_reason() {
    let rule = |rule: String| json!({"type": "string", "x-kubernetes-validations": [{"rule": rule}]});
    // Remembers which of the last 24 keys were "a", which takes 2^24 places.
    let mut subsets = ladder(24, |next| json!({"properties": {"a": next, "b": next}}));
    subsets["properties"] = json!({"a": {"allOf": [{"$ref": "#"}, {"$ref": "#/$defs/d0"}]}, "b": {"$ref": "#"}});
    let cases = [
        (ladder(30, |next| json!({"allOf": [next, next]})), "expand to more than 10000 subschemas"),
        (ladder(20, |next| json!({"oneOf": [next, next, next]})), "expand to more than 10000 subschemas"),
        (ladder(5000, |next| next), "chained more than 64 deep"),
        (nest(100, json!({}), |inner| json!({"allOf": [inner]})), "chained more than 64 deep"),
        (json!({"anyOf": [{"not": {"$ref": "#"}}]}), "refers back to itself"),
        (nest(300, json!({}), |inner| json!({"properties": {"a": inner}})), "nested more than 512 levels"),
        (json!({"pattern": "((a{100}){100}){100}"}), "invalid repeat count"),
        (json!({"pattern": "a".repeat(100_000)}), "expression too large"),
        (many(3000, |index| json!({"pattern": format!("a{index}")})), "patterns are too large, or too many"),
        (many(50_001, |_| json!(true)), "more than 50000 subschemas"),
        (many(1001, |_| rule("true".into())), "more than 1000 rules"),
        (json!({"description": "x".repeat(5 << 20)}), "is larger than"),
        (json!({"enum": [nest(100, json!(1), |inner| json!([inner]))]}), "nested more than 64 levels"),
        (subsets, "overlap in too many ways"),
    ];
    for (index, (source, reason)) in cases.iter().enumerate() {
        let error =
            if index % 2 == 0 { kubernetes(source) } else { helm(source, &json!({})) }.expect_err(reason).to_string();
        assert!(error.contains(reason) && error.len() < 1000, "{reason}: {error}");
    }
}

/// Resources that all refer to each other, with the dynamic anchor that `anchor` numbers and some `ballast`.
fn web(count: usize, anchor: impl Fn(usize) -> usize, ballast: &str) -> Value {
    let mut top = many(count, |index| json!({"$ref": format!("r{index}")}));
    let resource = |index| {
        let (id, anchor) = (format!("r{index}"), format!("a{}", anchor(index)));
        let keywords =
            json!({"$id": id, "$dynamicAnchor": anchor, "properties": top["properties"], "required": [ballast]});
        (id, keywords)
    };
    top["$defs"] = (0..count).map(resource).collect();
    top
}

#[test]
fn dynamic_scopes_are_paid_for_only_where_they_differ() {
    assert!(helm(&web(30, |index| index, ""), &json!({})).is_ok());
    for source in [web(30, |index| index / 2, ""), web(8, |_| 0, &"x".repeat(400_000))] {
        let error = helm(&source, &json!({})).unwrap_err().to_string();
        assert!(error.contains("dynamic anchors combine in too many ways"), "{error}");
    }
}

#[test]
fn defaults_that_never_end_are_refused() {
    let endless = json!({"properties": {"next": {"$ref": "#", "default": {}}}});
    let doubling = ladder(40, |next| json!({"default": {}, "properties": {"left": next, "right": next}}));
    for source in [endless, doubling] {
        assert!(kubernetes(&source).unwrap_err().message.contains("defaults lead to further defaults"));
        assert!(helm(&source, &json!({})).is_ok(), "Helm's rules write no defaults");
    }
}

#[test]
fn a_huge_tree_of_references_is_enforced_in_full_and_published_in_part() {
    let schema =
        kubernetes(&ladder(60, |next| json!({"type": "object", "properties": {"a": next, "b": next, "c": next}})))
            .unwrap();
    assert_harmless(&schema);
    assert!(schema.published().to_v3().to_string().len() < 2 << 20);
    assert!(schema.warnings()[0].message.contains("is published as open"));
    schema.shape();
    let errors = write(&schema, &nest(61, json!(""), |inner| json!({"a": inner})), None).errors;
    assert_eq!(errors[0].field, format!("spec{}", ".a".repeat(61)));
}

#[test]
fn what_references_repeat_is_paid_for() {
    let mut repeated = many(5000, |_| json!({"$ref": "#/$defs/huge"}));
    repeated["$defs"] = json!({"huge": {"default": "x".repeat(1 << 20), "enum": ["x".repeat(1 << 20)]}});
    let schema = helm(&repeated, &json!({})).unwrap();
    assert!(schema.warnings()[0].message.contains("is published as open"));

    // Every property is the whole object again, with one rule to make it a CEL type too.
    let mut dense = many(300, |_| json!({"$ref": "#"}));
    dense["type"] = "object".into();
    dense["properties"]["ruled"] = json!({"type": "integer", "maximum": 1});
    let validations = [ValidationRule { rule: "self.spec.p0.p1.ruled == 1".into(), ..ValidationRule::default() }];
    let text = dense.to_string();
    let schema =
        Schema::compile(&Source { open_api_schema: Some(&text), validations: &validations, ..Source::default() })
            .unwrap();
    schema.shape();
    assert_eq!(write(&schema, &json!({"p0": {"p1": {"ruled": 1}}}), None).errors, []);
    assert_eq!(write(&schema, &json!({"p0": {"p1": {"ruled": 0}}}), None).errors.len(), 1);
}

#[test]
fn the_deepest_schema_and_the_deepest_value_fit_the_stack() {
    let deep = nest(250, json!({"type": "string"}), |inner| json!({"type": "object", "properties": {"a": inner}}));
    let value = nest(99, json!(1), |inner| json!({"a": inner}));
    assert_eq!(write(&kubernetes(&deep).unwrap(), &value, None).errors.len(), 1);

    let recursive = json!({"type": "object", "properties": {"a": {"$ref": "#"}}});
    assert_eq!(
        write(&helm(&recursive, &json!({})).unwrap(), &value, None).errors[0].kind.reason(),
        "FieldValueTypeInvalid"
    );

    for keyword in ["anyOf", "allOf"] {
        let chained = nest(
            50,
            json!({"properties": {"a": {"$ref": "#"}}}),
            |inner| json!({keyword: [inner, {"type": "string"}]}),
        );
        let schema = helm(&json!({"properties": {"a": chained}}), &json!({})).unwrap();
        assert!(write(&schema, &value, None).errors[0].detail.contains("too deeply nested"));
    }

    // Just within the limit, where each level also looks for its closest branch.
    let branching = nest(60, json!({"properties": {"a": {"$ref": "#"}}}), |inner| json!({"oneOf": [inner]}));
    let schema = helm(&json!({"type": "object", "properties": {"a": branching}}), &json!({})).unwrap();
    let errors = write(&schema, &nest(8, json!(1), |inner| json!({"a": inner})), None).errors;
    assert_eq!(errors[0].field, format!("spec{}", ".a".repeat(8)), "{errors:?}");
}

#[test]
fn no_value_makes_validation_run_away() {
    // Each level is checked twice for each check of the one above.
    let twice = json!({"properties": {"a": {"$ref": "#"}}});
    let schema = kubernetes(&json!({"allOf": [twice, twice]})).unwrap();
    let errors = write(&schema, &nest(60, json!({}), |inner| json!({"a": inner})), None).errors;
    assert_eq!(errors.len(), 1);
    assert!(errors[0].detail.contains("too large or too deeply nested"));
}

#[test]
fn causes_unknown_fields_and_echoes_are_capped() {
    let list = |items: Value| json!({"type": "array", "items": items});
    let closed = json!({"type": "object", "properties": {"known": {}}});
    let schema = kubernetes(&json!({"properties": {"a": list(json!({"pattern": "^y"})), "b": list(closed)}})).unwrap();
    let long = "x".repeat(2000);
    let written = write(&schema, &json!({"a": vec![&long; 1000], "b": vec![json!({&long: 1}); 1000]}), None);
    assert_eq!((written.errors.len(), written.pruned.unknown.len()), (200, 200));
    assert!(written.errors[0].to_string().len() < 400 && written.pruned.unknown[0].len() < 300);
}

#[test]
fn defaulting_stops_once_the_object_is_too_large_to_store() {
    let item = json!({"properties": {"text": {"default": "x".repeat(100_000)}}});
    let schema = kubernetes(&json!({"properties": {"list": {"items": item}}})).unwrap();
    let written = write(&schema, &json!({"list": vec![json!({}); 10_000]}), None);
    assert!((3 << 20..4 << 20).contains(&written.spec.to_string().len()));
}
