//! Guides in `docs/`: their `sh` blocks are run in order, and their `text` blocks are what they print.

use std::ffi::OsStr;

use crate::{Cluster, built, program, repository};

/// Runs a guide as `admin`, with one variable that it leaves to the reader. In its output, `...` stands for anything.
#[track_caller]
pub fn follow_guide(cluster: &Cluster, file: &str, (variable, value): (&str, &OsStr)) {
    let guide = std::fs::read_to_string(repository().join(file)).expect("the guide is there");
    let blocks = |language| guide.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language));
    let script: String = blocks("sh\n").collect();

    let folders =
        [built("kubectl-appdef"), program("kubectl")].map(|file| file.with_file_name("").display().to_string());
    let path = format!("{}:{}", folders.join(":"), std::env::var("PATH").expect("PATH is set"));
    let mut run = cluster.run("bash".as_ref(), &["-euo", "pipefail", "-c", &format!("exec 2>&1\n{script}")]);
    run.command.current_dir(cluster.sandbox.folder());
    let printed = run.env("PATH", path).env(variable, value).ok();

    let expected: Vec<_> =
        blocks("text\n").flat_map(str::lines).flat_map(|line| line.split("...")).map(str::trim).collect();
    assert!(expected.len() > 5);
    for words in expected {
        assert!(printed.contains(words), "{words:?} is not in:\n{printed}");
    }
}
