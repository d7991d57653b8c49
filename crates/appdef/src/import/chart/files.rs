//! A chart's files, from a folder or an archive. Nothing is ever written to disk.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use crate::finding;
use crate::input::read_limited;

/// Helm's own limit on an unpacked chart.
pub const MAX_BYTES: u64 = 100 << 20;
const MAX_ENTRIES: usize = 100_000;
/// Links can make a folder endless.
const MAX_DEPTH: usize = 32;

/// The files that say something about values or hooks, by their path in the chart.
pub type Files = BTreeMap<String, Vec<u8>>;

/// Reads files within one budget, for a chart and all the archives inside it.
#[derive(Default)]
pub struct Reader {
    bytes: u64,
    entries: usize,
}

fn is_wanted(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    ["Chart.yaml", "requirements.yaml", "values.yaml"].contains(&name)
        || name.ends_with(".json")
        || name.ends_with(".tgz")
        || is_template(path)
}

/// Whether a file may make a manifest, of the chart or of a subchart.
pub fn is_template(path: &str) -> bool {
    path.split('/').any(|step| step == "templates") && !path.ends_with("/NOTES.txt")
}

impl Reader {
    fn count(&mut self, bytes: u64) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        self.entries += 1;
        if self.bytes > MAX_BYTES || self.entries > MAX_ENTRIES {
            return Err(finding!("the chart unpacks to more than {} MiB or {MAX_ENTRIES} files", MAX_BYTES >> 20));
        }
        Ok(())
    }

    /// A chart's folder or archive.
    pub fn path(&mut self, path: &Path) -> Result<Files> {
        let name = path.display().to_string();
        if !path.is_dir() {
            return self.archive(File::open(path).with_context(|| format!("cannot read {name}"))?, &name);
        }
        anyhow::ensure!(path.join("Chart.yaml").is_file(), "{name} is not a chart: it has no Chart.yaml");
        let mut files = Files::new();
        self.folder(path, "", &mut files)?;
        Ok(files)
    }

    fn folder(&mut self, folder: &Path, prefix: &str, files: &mut Files) -> Result<()> {
        if prefix.matches('/').count() > MAX_DEPTH {
            return Err(finding!(
                "{} is more than {MAX_DEPTH} folders deep; do its links form a loop?",
                folder.display()
            ));
        }
        for entry in std::fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))? {
            let entry = entry?;
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let inside = format!("{prefix}{name}");
            self.count(0)?;
            if path.is_dir() && !name.starts_with('.') {
                self.folder(&path, &format!("{inside}/"), files)?;
            } else if path.is_file() && is_wanted(&inside) {
                let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
                self.count(file.metadata()?.len())?;
                files.insert(inside.clone(), read_limited(file, MAX_BYTES, &inside)?);
            }
        }
        Ok(())
    }

    /// What `helm package` makes: a gzipped tar with one folder at the top.
    pub fn archive(&mut self, reader: impl Read, name: &str) -> Result<Files> {
        let broken = |error: std::io::Error| finding!("{name} is not a chart's folder or .tgz archive: {error}");
        // The limit also holds for tar's own headers, which can be of any length.
        let mut archive = tar::Archive::new(flate2::read::MultiGzDecoder::new(reader).take(2 * MAX_BYTES));
        let mut files = Files::new();
        for entry in archive.entries().map_err(broken)? {
            let mut entry = entry.map_err(broken)?;
            self.count(entry.size())?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
            let inside = path.trim_start_matches("./").split_once('/').map_or("", |(_, inside)| inside);
            if entry.header().entry_type().is_file() && is_wanted(inside) {
                let mut bytes = Vec::new();
                entry.read_to_end(&mut bytes).map_err(broken)?;
                files.insert(inside.to_owned(), bytes);
            }
        }
        Ok(files)
    }
}
