//! Guides in `docs/`: their `sh` blocks are run in order, and their `text` blocks are what they print.

use std::ffi::OsStr;

use crate::{Cluster, built, program, read_yaml, repository};

/// Runs guides one after the other, with the variables that they leave to the reader. As under `make run`, that is as `admin`,
/// in a namespace with an installer and a folder with `examples`. In their output, `...` stands for anything.
#[track_caller]
pub fn follow_guides(cluster: &Cluster, files: &[&str], variables: &[(&str, &OsStr)]) {
    let read = |file| std::fs::read_to_string(repository().join("docs").join(file)).expect("the guide is there");
    let guide: String = files.iter().map(read).collect();
    let blocks = |language| guide.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language));
    let script: String = blocks("sh\n").collect();

    let folder = cluster.sandbox.folder().join(cluster.sandbox.unique("guide"));
    std::fs::create_dir(&folder).expect("the sandbox is writable");
    std::os::unix::fs::symlink(repository().join("examples"), folder.join("examples")).expect("it is writable");
    let (namespace, mut config) = (cluster.namespace(), read_yaml(&cluster.kubeconfig));
    cluster.installer(&namespace);
    config["contexts"][0]["context"]["namespace"] = namespace.into();
    std::fs::write(folder.join("kubeconfig"), config.to_string()).expect("it is writable");
    let programs = [built("kubectl-appdef"), program("kubectl"), program("helm")];
    let programs = programs.map(|file| file.with_file_name("").display().to_string());
    let path = format!("{}:{}", programs.join(":"), std::env::var("PATH").expect("PATH is set"));
    let mut run = cluster.run("bash".as_ref(), &["-euo", "pipefail", "-c", &format!("exec 2>&1\n{script}")]);
    run.command.current_dir(&folder).envs(variables.iter().copied());
    let printed = run.env("PATH", path).env("KUBECONFIG", folder.join("kubeconfig")).ok();

    let squeezed = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let expected =
        Vec::from_iter(blocks("text\n").flat_map(str::lines).flat_map(|line| line.split("...")).map(squeezed));
    assert!(!expected.is_empty());
    let missing = Vec::from_iter(expected.iter().filter(|words| !squeezed(&printed).contains(*words)));
    assert!(missing.is_empty(), "{missing:#?} is not in:\n{printed}");
}
