//! The benchmark runs. What it measures is not judged here.

#[test]
fn a_tiny_run_prints_every_table() {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_bench"));
    command.args(["--objects", "10", "--rounds", "1", "--runs", "1", "--skip", "health"]).env_remove("CORPUS");
    let report = apps_tests::Run::new(command).ok();
    for row in [
        "all, consistent",
        "2 kinds listed in turn",
        "a later step",
        "list -A",
        "start to ready",
        "| merge patch |",
        "apply, 200 KB",
        "added to each update",
        "credentials",
        "2 watchers",
        "diff over 10",
        "2 at once",
        "0 writes but",
        "compiled for each edit | 1 |",
    ] {
        assert!(report.contains(row), "no row with {row:?} in {report}");
    }
}
