//! The commands of the plugins, each as a whole process.

use apps_tests::{Access, ChartRepository, built, corpus, repository};

use crate::report::{figure, figures, median, seconds, time};
use crate::rig::Rig;

pub fn run(rig: &Rig) {
    let (cluster, program) = (&rig.cluster, built("kubectl-appdef"));
    let measure = |case: &str, args: &[&str]| {
        let mut output = String::new();
        figure(case, &time(median((0..rig.runs).map(|_| seconds(|| output = cluster.run(&program, args).ok())))));
        output
    };
    let import = |case: &str, what: &str, source: &str| {
        let flags = ["--kind", "Imported", "--chart-ref", "OCIRepository/charts/imported", "--as-flux"];
        measure(&format!("import {what}, {case}"), &[&["import", what, source], &flags[..]].concat())
    };
    figures("kubectl appdef");
    let example = |name: &str| repository().join("examples").join(name).display().to_string();
    measure("lint, a small definition", &["lint", &example("definitions/cache.yaml")]);
    measure(
        "render, a small definition",
        &["render", "-f", &example("cache.yaml"), "--definition", &example("definitions/cache.yaml")],
    );
    import("Flux's HelmRelease", "crd", "helmreleases.helm.toolkit.fluxcd.io");
    import("deployments.apps", "resource", "deployments.apps");
    let charts = corpus::configured().map(|_| corpus::charts()).unwrap_or_default();
    for chart in charts.iter().filter(|chart| ["mysql", "backstage"].contains(&chart.name.as_str())) {
        let case = format!("a schema of {} KB", chart.schema.len() / 1000);
        let definition = import(&case, "chart", &chart.path.display().to_string());
        measure(&format!("lint, {case}"), &["lint", &cluster.sandbox.write("imported.yaml", definition)]);

        let charts = ChartRepository::classic(&cluster.sandbox, Access::Public);
        let files = [("values.schema.json", &*chart.schema), ("values.yaml", &*chart.values)];
        charts.publish("imported", "1.0.0", &files);
        // Both texts differ, so both are replaced.
        let (schema, values) = (format!(" {}", chart.schema), format!("# 2.0.0\n{}", chart.values));
        charts.publish("imported", "2.0.0", &[(files[0].0, &schema), (files[1].0, &values)]);
        let old =
            ["import", "chart", "imported", "--repo", &charts.url, "--version=1.0.0", "--kind=Imported", "--as-flux"];
        let file = cluster.sandbox.write("imported.yaml", cluster.run(&program, &old).ok());
        measure(&format!("update, {case}"), &["update", &file, "--stdout"]);
    }
    let live = rig.admin().get(&cluster.definition_path("postgres")).text();
    measure(&format!("diff over {} objects", rig.objects), &["diff", &cluster.sandbox.write("postgres.json", live)]);

    figures("kubectl app");
    let mut rows = 0;
    let list =
        |_| seconds(|| rows = cluster.run(&built("kubectl-app"), &["list", "-A", "--no-headers"]).ok().lines().count());
    let took = time(median((0..rig.runs).map(list)));
    figure(&format!("list -A, {rows} applications"), &took);
}
