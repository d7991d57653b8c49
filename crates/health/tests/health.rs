//! Verdicts on single objects, and what joins a tree.

use apps_health::{Event, Expressions, Node, ObjectId, Rules, Tree, Verdict};
use serde_json::{Value, json};

#[test]
fn objects_are_judged_as_the_cases_say() {
    let checks = json!([
        {"apiVersion": "db.io/v1", "current": "status.ok"},
        {"apiVersion": "db.io/v1", "kind": "Db", "current": "status.phase == 'Up'", "failed": "status.phase == 'Down'"},
        {"apiVersion": "odd.io/v1", "kind": "Odd", "current": "elsewhere.ok"},
    ]);
    let rules = Rules::new(&serde_json::from_value::<Vec<Expressions>>(checks).unwrap(), true);
    for (object, expected) in serde_saphyr::from_str::<Vec<(Value, String)>>(include_str!("verdicts.yaml")).unwrap() {
        let Verdict { health, reason, message, .. } = rules.judge(&object);
        assert_eq!(format!("{health:?} {reason}: {message}"), expected, "{object}");
    }
}

#[test]
fn an_inventory_entry_names_an_object() {
    let id = ObjectId::from_inventory("_system__a_b_rbac.authorization.k8s.io_ClusterRole", "v1").unwrap();
    assert_eq!([id.api_version, id.namespace, id.name], ["rbac.authorization.k8s.io/v1", "", "system:a_b"]);
    assert_eq!(ObjectId::from_inventory("n_a__Service", "v1").unwrap().group_kind(), ("", "Service"));
    assert_eq!(ObjectId::from_inventory("nonsense", "v1"), None);
}

/// A StatefulSet `db` with one replica and a claim template `data`, and those of `others` that join it.
fn tree(others: &[Value]) -> Tree {
    let spec =
        json!({"selector": {"matchLabels": {"app": "db"}}, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]});
    let metadata = json!({"namespace": "n", "name": "db", "uid": "set"});
    let set = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": metadata, "spec": spec});
    let (rules, mut tree) = (Rules::new(&[], true), Tree::new("n"));
    tree.push(Node::new(&set, rules.judge(&set)));
    others.iter().for_each(|object| tree.adopt(object, |object| rules.judge(object)));
    tree
}

fn pod(namespace: &str, name: &str, owner: &str, status: Value) -> Value {
    let owners = json!([{"kind": "StatefulSet", "name": "db", "uid": owner}]);
    let metadata = json!({"namespace": namespace, "name": name, "uid": name, "ownerReferences": owners});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"restartPolicy": "Always"}, "status": status})
}

fn claim(name: &str, app: &str) -> Value {
    let metadata = json!({"namespace": "n", "name": name, "uid": name, "labels": {"app": app}});
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata})
}

#[test]
fn only_true_descendants_join() {
    let [own, abroad, namesake] = [("n", "own", "set"), ("m", "abroad", "set"), ("n", "namesake", "other")]
        .map(|(namespace, name, owner)| pod(namespace, name, owner, json!({})));
    let tree =
        tree(&[own, abroad, namesake, claim("data-db-0", "other"), claim("data-db-1", "db"), claim("data-db-0", "db")]);
    let shown = Vec::from_iter(tree.items().into_iter().map(|item| format!("{} {}", item.depth, item.name)));
    assert_eq!(shown, ["0 db", "1 data-db-0", "1 own"]);
    assert_eq!(tree.searches("Pod"), [("n".to_owned(), "app=db".to_owned())]);
    assert_eq!(tree.searches("Secret"), []);
}

#[test]
fn the_cause_is_what_explains_the_rest() {
    let unschedulable = |why| {
        let condition = json!({"type": "PodScheduled", "reason": "Unschedulable", "message": why});
        pod("n", "db-0", "set", json!({"conditions": [condition]}))
    };
    let cause = |others: &[Value]| tree(others).cause().unwrap().message;
    let evicted = pod("n", "old", "set", json!({"phase": "Failed", "reason": "Evicted"}));
    assert_eq!(cause(&[evicted]), "StatefulSet db: 0 of 1 pods are ready");
    assert_eq!(
        cause(&[claim("data-db-0", "db"), unschedulable("no cpu")]),
        "StatefulSet db: Pod db-0: Unschedulable: no cpu"
    );
    let unbound = cause(&[claim("data-db-0", "db"), unschedulable("pod has unbound immediate PersistentVolumeClaims")]);
    assert!(unbound.starts_with("StatefulSet db: PersistentVolumeClaim data-db-0: "), "{unbound}");

    let mut refused = tree(&[]);
    assert_eq!(refused.suspects()[0].uid, "set");
    refused
        .explain("set", &Event::of(&json!({"type": "Warning", "reason": "FailedCreate", "message": "exceeded quota"})));
    assert_eq!(refused.cause().unwrap().reason, "FailedCreate");
}

#[test]
fn a_tree_stops_growing() {
    let tree = tree(&Vec::from_iter((0..3000).map(|index| pod("n", &index.to_string(), "set", json!({})))));
    assert!(tree.is_truncated && tree.items().len() == 2000);
}
