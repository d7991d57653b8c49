//! Writes, one at a time.

use apps_tests::{Kind, wait_for, wait_until};
use serde_json::{Value, json};

use crate::report::{comparison, median, seconds};
use crate::rig::{Rig, Sides, database, succeed};

pub fn run(rig: &Rig) {
    comparison("writes, one at a time, busy");
    let count = rig.scaled(30);
    let namespace = rig.cluster.namespace();
    bind_policies(rig, &namespace);
    rig.compare("create under ten admission policies", &rig.sides, |kind| {
        create_and_delete(rig, kind, &namespace, count, database)[0]
    });
}

/// Every verb, on objects whose spec `make` gives. Each write changes the spec.
pub fn verbs(rig: &Rig, what: &str, sides: &Sides, count: usize, make: impl Fn(usize) -> Value + Copy + Sync) {
    let (tenant, namespace) = (&rig.tenant, rig.cluster.namespace());
    for (step, verb) in ["create", "delete"].into_iter().enumerate() {
        rig.compare(&format!("{verb}, {what}"), sides, |kind| {
            create_and_delete(rig, kind, &namespace, count, make)[step]
        });
    }

    rig.fill(sides, count, |index| (namespace.clone(), make(index)));
    let path = |kind: &Kind, index| kind.path(&namespace, &format!("db-{index}"));
    let size = || json!(format!("{}Gi", fastrand::u32(..)));
    rig.compare_requests(&format!("merge patch, {what}"), sides, count, |kind, index| {
        tenant.merge_patch(&path(kind, index), &json!({"spec": {"size": size()}}))
    });
    rig.compare(&format!("update, {what}"), sides, |kind| {
        median((0..count).map(|index| {
            // The leader may note in between that Flux has not picked it up.
            wait_for("an update without a conflict", || {
                let mut object = tenant.get(&path(kind, index)).ok();
                object["spec"]["size"] = size();
                let (request, mut reply) = (tenant.request("PUT", &path(kind, index)).json(&object), None);
                let time = seconds(|| reply = Some(request.send()));
                reply.filter(|reply| reply.code != 409).inspect(succeed).map(|_| time)
            })
        }))
    });
    rig.compare(&format!("apply, {what}"), sides, |kind| {
        median((0..count).map(|index| {
            let mut object = kind.object(&format!("db-{index}"), make(index));
            object["spec"]["size"] = size();
            let request = tenant.request("PATCH", &format!("{}?fieldManager=bench&force=true", path(kind, index)));
            let request = request.body("application/apply-patch+yaml", object.to_string());
            seconds(|| succeed(&request.send()))
        }))
    });
}

/// The median seconds of a create, and of a delete.
fn create_and_delete(rig: &Rig, kind: &Kind, namespace: &str, count: usize, make: impl Fn(usize) -> Value) -> [f64; 2] {
    let create = |index| {
        let request = rig
            .tenant
            .request("POST", &kind.collection(namespace))
            .json(&kind.object(&format!("new-{index}"), make(index)));
        seconds(|| succeed(&request.send()))
    };
    let delete = |index| seconds(|| succeed(&rig.tenant.delete(&kind.path(namespace, &format!("new-{index}")))));
    [median((0..count).map(create)), median((0..count).map(delete))]
}

fn bind_policies(rig: &Rig, namespace: &str) {
    let resource = |kind: &Kind| json!({"apiGroups": [kind.group], "apiVersions": ["*"], "operations": ["CREATE"], "resources": [kind.plural]});
    let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}});
    for index in 0..10 {
        let name = format!("bench-{index}");
        let expression =
            format!("object.spec.replicas <= {} && object.spec.users.all(name, name.matches('^[a-z]+$'))", 20 - index);
        let constraints = json!({"resourceRules": rig.sides.each_ref().map(resource), "namespaceSelector": selector});
        for (kind, spec) in [
            (
                "ValidatingAdmissionPolicy",
                json!({"matchConstraints": constraints, "validations": [{"expression": expression}]}),
            ),
            ("ValidatingAdmissionPolicyBinding", json!({"policyName": name, "validationActions": ["Deny"]})),
        ] {
            rig.cluster.apply(&json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}));
        }
    }
    for kind in &rig.sides {
        let (path, too_many) = (
            format!("{}?dryRun=All", kind.collection(namespace)),
            kind.object("probe", json!({"replicas": 12, "users": {}})),
        );
        wait_until("the last policy holds", || rig.admin().post(&path, &too_many).text().contains("bench-9"));
    }
}
