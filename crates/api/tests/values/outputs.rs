//! `outputs`.

use apps_api::Release;
use apps_api::values::{Report, Resolved, Step};
use serde_json::{Value, json};

use crate::{assert_has, create, kind};

/// For an application whose tree has one Service and one Secret.
fn resolve(outputs: &Value) -> Resolved {
    let kind = kind(&json!({"outputs": outputs}));
    let (object, mut answers) = (kind.read(&create(&kind, &json!({"a": "secret"})).unwrap()), Vec::new());
    loop {
        let lookup = match kind.resolve_outputs(&object, &answers) {
            Step::Done(resolved) => return resolved,
            Step::Needs(lookup) => lookup,
        };
        let answer = match (lookup.object(), lookup.key()) {
            (("Service", "shop-a"), None) => Ok(json!({"spec": {"ports": [{"port": 80}]}})),
            (("Secret", "shop-a"), Some("password")) => Ok("hunter2/@".into()),
            (object, key) => Err(format!("there is no {object:?} {key:?}")),
        };
        answers.push((lookup, answer));
    }
}

#[test]
fn an_output_that_reads_a_secret_is_not_shown() {
    let resolved = resolve(&json!({
        "type": "shop",
        "port": "${resource('Service', release.name).spec.ports[0].port}",
        "none": "${resource('Service', release.name).?status}",
        "uri": "shop://a:${urlEscape(secret(release.name, 'password'))}@${metadata.name}",
        "length": "${secret(release.name, 'password').size()}",
    }));
    assert_eq!(json!(resolved.shown()), json!({"type": "shop", "port": 80}));
    let texts = json!({"type": "shop", "port": "80", "uri": "shop://a:hunter2%2F%40@a", "length": "9"});
    assert_eq!((json!(resolved.texts()), resolved.failures.len()), (texts, 0));
}

#[test]
fn a_failure_names_its_cause_and_never_a_secrets_data() {
    let password = "secret(release.name, 'password')";
    let resolved = resolve(&json!({
        "a": format!("${{{password}}}"),
        "index": format!("${{{{'a': 1}}[{password}]}}"),
        "name": format!("${{resource('Service', {password})}}"),
        "key": format!("${{{password} + secret(release.name, 'user')}}"),
        "sideways": "${resource(spec.a, release.name).data}",
    }));
    let problems = Vec::from_iter(resolved.problems()).join("\n");
    assert_has(&problems, &["\"index\" has no value: the expression fails", "Some(\"user\")", "does not read Secrets"]);
    assert!(resolved.failures.len() == 4 && !problems.contains("hunter2"), "{problems}");
}

#[test]
fn what_cannot_work_is_the_definitions_error() {
    for (outputs, fault) in [
        (json!({"a": "${resource('Secret', 'a').data}"}), "spec.outputs.a: resource() does not read Secrets"),
        (json!({"a": "${secretKey('a', 'b')}"}), "undeclared reference to 'secretKey'"),
        (json!({"a": "${secret(1, 'b')}"}), "no matching overload"),
        (json!({"a b": "c"}), "cannot be the key of a Secret"),
    ] {
        assert_has(&kind(&json!({"outputs": outputs})).problem().unwrap().message, &[fault]);
    }
}

#[test]
fn a_new_application_is_not_ready_before_its_outputs_are_there() {
    let kind = kind(&json!({"outputs": {"a": "b"}}));
    let mut release = json!(create(&kind, &json!({})).unwrap());
    let time = "2020-01-01T00:00:00Z";
    release["status"] = json!({"conditions": [{"type": "Ready", "status": "True", "reason": "", "message": "", "lastTransitionTime": time}]});
    let mut release = Release::parse(release.to_string().as_bytes()).unwrap();
    assert_eq!(kind.read(&release).status.conditions[0].status, "Unknown");
    kind.layout.set_report(&mut release, &Report { binding: Some("shop-a-binding".into()), ..Report::default() });
    assert_eq!(kind.read(&release).status.conditions[0].status, "True");
}
