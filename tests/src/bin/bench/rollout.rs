//! What a rollout's steps cost the server when every application is stale.

use serde_json::json;

use crate::report::{figure, figures, median, processor_seconds, time};
use crate::rig::{Rig, succeed};

/// Another chart needs the operator's consent, so every application is judged and none moves.
pub fn run(rig: &Rig) {
    let (admin, path) = (rig.admin(), rig.cluster.definition_path("postgres"));
    let wait_held = |count: usize| {
        let what = format!("{count} held");
        admin.wait_object(&path, &what, |definition| definition["status"]["rollout"]["held"] == count);
    };
    let set_chart = |name| admin.merge_patch(&path, &json!({"spec": {"release": {"chartRef": {"name": name}}}})).ok();
    let cost = |change: &dyn Fn(), held: usize| {
        let [spent] = processor_seconds([rig.cluster.leader().pid()], || {
            change();
            wait_held(held);
        });
        spent
    };
    let chart = admin.get(&path).ok()["spec"]["release"]["chartRef"]["name"].take();
    let count = admin.get(&rig.sides[1].all()).ok()["items"].as_array().map_or(0, Vec::len);

    figures(&format!("another chart for {count} applications: the server's CPU time"));
    figure("the first step, which judges each", &time(cost(&|| drop(set_chart(json!("another"))), count)));
    // Each deletion calls for a step, whose end shows in the count.
    let later = (0..rig.rounds.min(rig.objects)).map(|index| {
        let object = rig.sides[1].path(&rig.namespace, &format!("db-{index}"));
        cost(&|| succeed(&admin.delete(&object)), count - index - 1)
    });
    figure("a later step, with the writes until the next", &time(median(later)));
    set_chart(chart);
    wait_held(0);
}
