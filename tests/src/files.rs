//! Where programs and files are.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("tests/ is inside the repository")
}

/// An installed program: from `KUBEBUILDER_ASSETS`, else from what `make tools` installed, else from `PATH`.
pub fn program(name: &str) -> PathBuf {
    find_program(name).unwrap_or_else(|| panic!("{name} is not installed: `make test` installs it"))
}

/// As [`program`], for one that may be missing.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let assets = env::var_os("KUBEBUILDER_ASSETS").map(|folder| repository().join(folder));
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = assets.into_iter().chain([repository().join(".tools/bin")]).chain(env::split_paths(&path));
    folders.map(|folder| folder.join(name)).find(|file| file.is_file())
}

/// A file that `make flux` installed for one of the Go tools: its program, `crds`, or a manifest.
pub(crate) fn go_tool(tool: &str, file: &str) -> PathBuf {
    let folder = repository().join(".tools/flux").join(tool);
    assert!(folder.join("stamp").is_file(), "{tool} is not installed: run `make flux`");
    folder.join(file)
}

/// One of this project's programs, built with the same profile as the running one.
pub fn built(name: &str) -> PathBuf {
    let running = env::current_exe().expect("the running program has a path");
    // Tools are in target/<profile>/, and tests one folder deeper.
    let found = running.ancestors().skip(1).take(2).map(|folder| folder.join(name)).find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("{name} is not built: run `cargo build`, with the profile of {}", running.display()))
}

/// The documents of a YAML stream, without the empty ones.
#[track_caller]
pub fn yaml_documents(text: &str) -> Vec<Value> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(text).expect("the text is YAML");
    documents.into_iter().filter(|document| !document.is_null()).collect()
}

/// The one document of a YAML file. A relative path starts at the repository's root.
#[track_caller]
pub fn read_yaml(path: impl AsRef<Path>) -> Value {
    let path = repository().join(path);
    let [document] = yaml_documents(&read(&path)).try_into().unwrap_or_else(|_| panic!("{path:?} is not one document"));
    document
}

#[track_caller]
pub(crate) fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

/// The entries of a folder, sorted.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap_or_else(|error| panic!("cannot list {folder:?}: {error}"));
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("the folder is readable").path()).collect();
    paths.sort();
    paths
}
