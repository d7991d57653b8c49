//! What `release.values` gives, and what it refuses.

use serde_json::json;

use crate::{assert_has, create, kind, mapping, update, values};

#[test]
fn a_single_expression_keeps_its_type_and_others_make_text() {
    let kind = mapping(&json!({
        "count": "${{'small': 1, 'large': 3}[spec.size]}",
        "host": "${metadata.name}.${metadata.namespace}:${spec.replicas * 40}/${spec.replicas > 1}",
        "gone": "${spec.?b}",
        "list": ["${spec.?b}", "${release.name}", {"tier": "${metadata.labels.tier}"}, null],
        "map": "${{?'b': spec.?b, 'a': spec.a}}",
        "literal": "$${HOME} costs $5 {}",
        "same": ["${spec.timeout}", "${spec.ratio}", "${spec.backup}"],
        "escaped": "${urlEscape('a b/é@~')}",
    }));
    let spec = json!({"size": "large", "replicas": 2, "a": "${spec.size}", "timeout": "5m", "ratio": 2});
    let expected = json!({
        "count": 3,
        "host": "a.team:80/true",
        "list": ["shop-a", {"tier": "gold"}, null],
        "map": {"a": "${spec.size}"},
        "literal": "${HOME} costs $5 {}",
        "same": ["5m", 2, {"keep": 3}],
        "escaped": "a%20b%2F%C3%A9%40~",
    });
    assert_eq!(values(&create(&kind, &spec).unwrap()), expected);
}

#[test]
fn what_cannot_work_is_the_definitions_error_with_its_path() {
    for (template, fault) in [
        (json!({"a": {"b": "${spec.sise}"}}), "values.a.b: ${spec.sise} does not compile"),
        (json!({"a": ["${spec.replicas + 'x'}"]}), "values.a[0]: ${spec.replicas + 'x'} does not compile"),
        (json!({"a": "${metadata.annotations}"}), "undefined field 'annotations'"),
        (json!({"a": "${spec.a"}), "values.a: a ${ is never closed"),
        (json!({"a": "x-${spec.?a}"}), "orValue"),
        (json!({"a": "x-${spec.image}"}), "cannot be a part of a string"),
        (json!({"a": "${quantity('1Gi')}"}), "has no form in JSON"),
        (json!({"${spec.a}": 1}), "a key cannot hold an expression"),
        (json!({"_a": 1}), "reserved for the platform"),
        (json!({"a": "\u{85}"}), "values.a: Forbidden: may not contain the character U+0085"),
        (json!({"a": "${secret('a', 'b')}"}), "undeclared reference to 'secret'"),
        (json!({"a": "x${secretKey('a', 'b')}"}), "secretKey() must be the whole value"),
        (json!({"a": "${dyn(secretKey('a', 'b'))}"}), "secretKey() must be the whole value"),
        (json!({"a": "${secretKey('a', 'b') + 'x'}"}), "no matching overload"),
        (json!({"a": "${{'b': secretKey('a', 'b')}}"}), "has no form in JSON"),
        (json!({"a": [{"b": "${output('Db', 'a', 'b')}"}]}), "output() cannot be inside a list"),
        (json!({"a": vec!["${1}"; 1001]}), "more than 1000 expressions"),
    ] {
        assert_has(&mapping(&template).problem().unwrap().message, &["spec.release.values", fault]);
    }
    let rule = json!({"application": {"validations": [{"rule": "urlEscape('a') == 'a'"}]}});
    assert_has(&kind(&rule).problem().unwrap().message, &["undeclared reference to 'urlEscape'"]);
}

#[test]
fn an_expression_that_fails_or_costs_too_much_refuses_the_write() {
    let refusal =
        |expression: &str, a: String| create(&mapping(&json!({"x": expression})), &json!({"a": a})).unwrap_err();
    assert_has(&refusal("${spec.b}", String::new()), &["values.x", "${spec.b} fails", "no such key: b"]);
    let square = "${spec.a.split('').map(x, spec.a.split('').size()).size()}";
    assert_has(&refusal(square, "a".repeat(5000)), &["cost limit"]);
    assert_has(&refusal(&"${spec.a}".repeat(30), "a".repeat(100_000)), &["the results are too large"]);
}

#[test]
fn a_constant_is_a_rule_and_an_expression_can_be_a_default() {
    let template = json!({
        "image": {"registry": "mirror"}, "replicas": "${spec.?replicas.orValue(2)}", "size": "large", "backup": {"keep": 9},
    });
    let kind = kind(&json!({"release": {"values": template}}));
    let mut expected = json!({"image": {"registry": "mirror"}, "replicas": 2, "size": "large", "backup": {"keep": 9}});
    assert_eq!(values(&create(&kind, &json!({})).unwrap()), expected);

    let spec = json!({"image": {"registry": "mirror", "tag": "1"}, "replicas": 5});
    json_patch::merge(&mut expected, &spec);
    let release = create(&kind, &spec).unwrap();
    assert_eq!(values(&release), expected);
    assert_eq!(kind.read(&release).spec.unwrap()["size"], "small");

    for (spec, field) in [
        (json!({"image": {"registry": "mine"}}), "spec.image.registry: Forbidden"),
        (json!({"image": null}), "spec.image: Forbidden"),
        (json!({"backup": {"keep": 4}}), "spec.backup.keep: Forbidden"),
    ] {
        let refusal = create(&kind, &spec).unwrap_err();
        assert_has(&refusal, &[field, "release.values"]);
        assert!(!refusal.contains("mirror"), "{refusal}");
    }
}

#[test]
fn the_charts_schema_judges_the_values_and_names_the_expression() {
    let schema = json!({"required": ["name", "port"], "properties": {
        "count": {"type": "integer", "maximum": 4}, "hosts": {"items": {"minLength": 3}}, "name": {"type": "string"},
    }});
    let template =
        json!({"count": "${spec.replicas * 2}", "hosts": ["${spec.?b}", "${spec.a}"], "name": "${spec.?secret}"});
    let application = json!({"valuesSchema": schema.to_string(), "chartValues": "port: 80"});
    let kind = kind(&json!({"application": application, "release": {"mergeSpec": false, "values": template}}));
    assert_eq!(kind.warnings, [""; 0]);
    create(&kind, &json!({"replicas": 2, "a": "abc", "secret": "s"})).unwrap();
    let expected = [
        "values.count: Invalid value: 6: should be less than or equal to 4 (release.values gives it by ${spec.replicas * 2})",
        "values.hosts[0]: Invalid value: \"x\": should be at least 3 chars long (release.values gives it by ${spec.a})",
        "values.name: Required value",
    ];
    assert_has(&create(&kind, &json!({"replicas": 3, "a": "x"})).unwrap_err(), &expected);
}

#[test]
fn what_the_chart_requires_may_come_from_the_operator() {
    let schema = json!({"required": ["host", "name"], "properties": {"count": {"type": "integer", "minimum": 1}}});
    let application = json!({"openAPISchema": null, "valuesSchema": schema.to_string()});
    let kind = kind(&json!({"application": application, "release": {"values": {"host": "${metadata.name}"}}}));
    assert_eq!(values(&create(&kind, &json!({"name": "n"})).unwrap()), json!({"host": "a", "name": "n"}));
    assert_has(
        &create(&kind, &json!({"count": 0})).unwrap_err(),
        &["spec.name: Required", "spec.count: Invalid value: 0"],
    );
    assert_has(&create(&kind, &json!({"count": "1"})).unwrap_err(), &["spec.count", "must be of type integer"]);
}

#[test]
fn the_operator_is_warned_of_values_that_the_chart_will_not_take() {
    let schema = json!({"properties": {"replicaCount": {"type": "integer"}, "port": {"maximum": 9}}});
    let template = json!({"replicaCount": "${spec.size}", "port": 10, "imag": {}});
    let application = json!({"valuesSchema": schema.to_string(), "chartValues": "image: {}"});
    let warnings = kind(&json!({"application": application, "release": {"values": template}})).warnings;
    assert_has(
        &warnings.join("\n"),
        &["values.replicaCount: the chart's", "values.port: the chart's", "values.imag is not"],
    );
}

#[test]
fn no_expression_makes_a_template_or_an_unreadable_value_of_a_tenants_text() {
    let kind = mapping(&json!({
        "joined": "${spec.a}${spec.b}",
        "mixed": "{{ .Release.Name }}${spec.a + spec.?database.orValue('')}",
        "own": "${spec.size == 'small' ? '{{ .Chart.Name }}' : ''}",
        "banner": "${spec.?banner}",
        "query": "${url('/?q=' + spec.?secret.orValue('')).getQuery().q[0]}",
        "big": "${spec.?replicas.orValue(0) * 3}",
    }));
    let allowed = create(&kind, &json!({"a": "{", "b": "x}", "banner": "{{ .Values.x }}"})).unwrap();
    assert_eq!(values(&allowed)["banner"], "{{ .Values.x }}");
    for (spec, fault) in [
        (json!({"a": "{", "b": "{ lookup }}"}), "values.joined: Forbidden"),
        (json!({"a": "{", "b": "", "database": "{ lookup }}"}), "values.mixed: Forbidden"),
        (json!({"a": "", "b": "", "secret": "%7B%7B"}), "values.query: Forbidden"),
        (json!({"a": "", "b": "", "secret": "%C2%85"}), "values.query: Forbidden: may not contain the character"),
        (json!({"a": "", "b": "", "replicas": 3_002_399_751_580_331_i64}), "values.big: Invalid value"),
    ] {
        assert_has(&create(&kind, &spec).unwrap_err(), &[fault]);
    }
}

#[test]
fn the_generation_rises_with_every_change_to_spec_and_labels_count_where_they_are_read() {
    let kind = mapping(&json!({"a": "${spec.?a}", "tier": "${metadata.labels.tier}"}));
    let mut release = create(&kind, &json!({})).unwrap();
    for (patch, generations, tier) in [
        (json!({"spec": {"b": "unused"}}), (2, 1), "gold"),
        (json!({"spec": {"a": "used"}}), (3, 2), "gold"),
        (json!({"metadata": {"labels": {"other": "x"}}}), (3, 2), "gold"),
        (json!({"metadata": {"labels": {"tier": "iron"}}}), (4, 3), "iron"),
    ] {
        release = update(&kind, &release, &patch).unwrap();
        assert_eq!(kind.read(&release).metadata.generation.zip(release.metadata.generation), Some(generations));
        assert_eq!(values(&release)["tier"], tier);
    }
    let refusal = update(&kind, &release, &json!({"metadata": {"labels": {"tier": null}}})).unwrap_err();
    assert_has(refusal.message(), &["values.tier"]);
}

#[test]
fn a_large_spec_is_packed_and_one_that_does_not_fit_is_refused() {
    let kind = mapping(&json!({"n": "${spec.a.size()}"}));
    let text = "many words ".repeat(50_000);
    assert_eq!(kind.read(&create(&kind, &json!({"a": text})).unwrap()).spec.unwrap()["a"], text);
    let noise: String =
        (0..40_000_u64).map(|it| format!("{:x}", it.pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15))).collect();
    assert_has(&create(&kind, &json!({"a": noise})).unwrap_err(), &["the limit for a kind with computed values"]);
}

#[test]
fn an_annotation_allows_templates_where_the_crd_has_no_hints() {
    let schema = json!({"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "string"}}});
    let application = json!({"kind": "Shop", "plural": "shops", "openAPISchema": schema.to_string()});
    let spec = json!({"application": application, "release": {"prefix": "shop-", "chartRef": {"kind": "OCIRepository", "name": "shop"}}});
    let mut definition = apps_api::ApplicationDefinition::new("shop", serde_json::from_value(spec).unwrap());
    definition.metadata.annotations = Some([("apps-apiserver/allow-templates".into(), " .a\n".into())].into());
    let kind = apps_api::Kind::compile(&definition, &apps_api::Settings::default()).unwrap();
    create(&kind, &json!({"a": "{{ ds.meta_data.hostname }}"})).unwrap();
    assert_has(&create(&kind, &json!({"b": "{{ x }}"})).unwrap_err(), &["spec.b", "templated-values"]);
}
