//! The fates and logs of pods, which other tests rely on.

use apps_tests::{condition, image, wait_until};
use serde_json::{Value, json};

use crate::support::CLUSTER;

/// Starts the pod `a` in a new namespace, and returns that, the pod's path, and the pod once kwok has seen it.
fn start(spec: &Value) -> (String, String, Value) {
    let namespace = CLUSTER.namespace();
    let pods = format!("/api/v1/namespaces/{namespace}/pods");
    let pod = json!({"metadata": {"name": "a"}, "spec": spec});
    wait_until("the namespace's default account", || CLUSTER.admin.post(&pods, &pod).code == 201);
    let path = format!("{pods}/a");
    let pod = CLUSTER.admin.wait_object(&path, "a start", |pod| pod["status"]["containerStatuses"].is_array());
    (namespace, path, pod)
}

fn containers(image: &str) -> Value {
    json!([{"name": "main", "image": image}])
}

#[test]
fn a_pods_image_chooses_its_fate() {
    for (image, policy, phase, ready, state, reason) in [
        ("any", "Always", "Running", "True", "running", None),
        ("any", "OnFailure", "Succeeded", "False", "terminated", Some("Completed")),
        (image::UNPULLABLE, "Always", "Pending", "False", "waiting", Some("ImagePullBackOff")),
        (image::CRASHING, "Always", "Running", "False", "waiting", Some("CrashLoopBackOff")),
        (image::CRASHING, "Never", "Failed", "False", "terminated", Some("Error")),
        (image::UNREADY, "Never", "Running", "False", "running", None),
    ] {
        let (.., pod) = start(&json!({"restartPolicy": policy, "containers": containers(image)}));
        let state = &pod["status"]["containerStatuses"][0]["state"][state];
        assert_eq!([&pod["status"]["phase"], &condition(&pod, "Ready")["status"]], [phase, ready], "{pod}");
        assert!(state.is_object() && state["reason"].as_str() == reason, "{pod}");
    }
}

#[test]
fn an_init_container_that_crashes_holds_the_pod_back() {
    let init = json!([{"name": "fine", "image": "any"}, {"name": "init", "image": image::CRASHING}]);
    let (.., pod) = start(&json!({"initContainers": init, "containers": containers("any")}));
    let status = &pod["status"];
    assert_eq!(status["phase"], "Pending");
    assert_eq!(status["initContainerStatuses"][1]["lastState"]["terminated"]["exitCode"], 1);
    assert_eq!(status["containerStatuses"][0]["state"]["waiting"]["reason"], "PodInitializing");
}

#[test]
fn a_pod_reports_a_failed_pull_and_recovers_with_another_image() {
    let (namespace, path, _) = start(&json!({"containers": containers(image::UNPULLABLE)}));
    let events = format!("/api/v1/namespaces/{namespace}/events");
    wait_until("the event", || CLUSTER.admin.get(&events).text().contains("ErrImagePull"));
    CLUSTER.kubectl(&["-n", &namespace, "set", "image", "pod/a", "main=any"]).ok();
    CLUSTER.admin.wait_object(&path, "Ready", |pod| condition(pod, "Ready")["status"] == "True");
}

#[test]
fn a_job_completes_or_fails_with_its_pod() {
    let jobs = format!("/apis/batch/v1/namespaces/{}/jobs", CLUSTER.namespace());
    for (name, image, outcome) in [("good", "any", "Complete"), ("bad", image::CRASHING, "Failed")] {
        let template = json!({"spec": {"restartPolicy": "Never", "containers": containers(image)}});
        CLUSTER
            .admin
            .post(&jobs, &json!({"metadata": {"name": name}, "spec": {"backoffLimit": 0, "template": template}}))
            .ok();
        CLUSTER
            .admin
            .wait_object(&format!("{jobs}/{name}"), outcome, |job| condition(job, outcome)["status"] == "True");
    }
}

#[test]
fn a_lingering_pod_outlasts_one_that_is_deleted_after_it() {
    let [slow, quick] = [image::LINGERING, "any"]
        .map(|image| start(&json!({"terminationGracePeriodSeconds": 3600, "containers": containers(image)})).1);
    CLUSTER.admin.delete(&slow).ok();
    CLUSTER.admin.delete(&quick).ok();
    CLUSTER.admin.wait_gone(&quick);
    assert!(CLUSTER.admin.get(&slow).ok()["metadata"]["deletionTimestamp"].is_string());
    CLUSTER.admin.delete(&format!("{slow}?gracePeriodSeconds=0")).ok();
    CLUSTER.admin.wait_gone(&slow);
}

#[test]
fn a_pod_logs_what_it_is_told_to() {
    let (namespace, ..) = start(&json!({"containers": containers("any")}));
    let logs = |flags: &[&str]| CLUSTER.kubectl(&["-n", &namespace, "logs", "a"]).args(flags).ok();
    assert!(logs(&[]).contains("this pod runs nothing"));
    CLUSTER.append_log(&namespace, "a", "main", "one\ntwo");
    CLUSTER.append_previous_log(&namespace, "a", "main", "before");
    assert_eq!([logs(&[]), logs(&["--tail=1"]), logs(&["--previous"])], ["one\ntwo\n", "two\n", "before\n"]);
}
