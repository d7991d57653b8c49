//! The part of the benchmark that needs Flux runs. What it measures is not judged here.

#[test]
fn a_tiny_run_prints_every_row() {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_bench"));
    command.args(["--objects", "10", "--rounds", "1", "--only", "health"]).env_remove("CORPUS");
    let report = apps_tests::Run::new(command).ok();
    for row in ["resources, 8 objects", "log, 2 pods", "2 plain HelmReleases", "as soon"] {
        assert!(report.contains(row), "no row with {row:?} in {report}");
    }
}
