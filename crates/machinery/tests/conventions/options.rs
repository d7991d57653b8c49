use apps_machinery::options::{DeleteOptions, ListOptions, Propagation, WriteOptions, WriteVerb};
use serde_json::json;

#[test]
fn a_watch_starts_with_the_current_objects_unless_it_resumes() {
    let streaming = "resourceVersionMatch=NotOlderThan&sendInitialEvents";
    let cases = [
        (String::new(), true),
        ("resourceVersion=0".into(), true),
        ("resourceVersion=7".into(), false),
        (format!("resourceVersion=7&{streaming}=true"), true),
        (format!("{streaming}=false"), false),
    ];
    for (query, expected) in cases {
        assert_eq!(ListOptions::parse(&format!("watch&{query}")).unwrap().wants_initial_events(), expected, "{query}");
    }
}

#[test]
fn zero_and_empty_mean_absent() {
    assert_eq!(
        ListOptions::parse("limit=0&timeoutSeconds=-1&continue=&resourceVersion=&watch=0"),
        Ok(ListOptions::default())
    );
}

#[test]
fn the_manager_falls_back_to_the_user_agent() {
    let manager = |query, agent: &str| WriteOptions::parse(query, WriteVerb::Create).unwrap().manager(agent);
    assert_eq!(manager("fieldManager=a+b", "kubectl/v1"), "a b");
    assert_eq!(manager("", "kube\tctl/v1 (linux)"), "kubectl");
    assert_eq!(manager("", &"日".repeat(50)), "日".repeat(42));
}

#[test]
fn a_delete_reads_its_body_in_place_of_its_query() {
    let query = "propagationPolicy=Foreground&dryRun=All";
    let from_query = DeleteOptions::parse(query, None).unwrap();
    assert_eq!((from_query.propagation, from_query.dry_run), (Some(Propagation::Foreground), true));
    let from_body = DeleteOptions::parse(query, Some(&json!({"orphanDependents": true}))).unwrap();
    assert_eq!((from_body.propagation, from_body.dry_run), (Some(Propagation::Orphan), false));
}
