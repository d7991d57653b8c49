//! A file that is edited in place: its encoding, and replacing it without a moment at which it is lost.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::input;

/// A file as it was read.
pub struct Original {
    pub name: String,
    /// Without the byte order mark, and with its own line ends.
    pub text: String,
    path: PathBuf,
    bytes: Vec<u8>,
}

impl Original {
    pub fn read(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "{} is a folder; name the definition's file", path.display());
        let (name, bytes) = input::read_bytes(path)?;
        Ok(Self { text: input::decode_exactly(&bytes, &name)?, name, path: path.into(), bytes })
    }

    /// A text in this file's encoding.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let (encoding, mark) = Encoding::for_bom(&self.bytes).unwrap_or((UTF_8, 0));
        let mut bytes = self.bytes[..mark].to_vec();
        match encoding {
            _ if encoding == UTF_16LE => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            _ if encoding == UTF_16BE => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
            _ => bytes.extend(text.as_bytes()),
        }
        bytes
    }

    /// Replaces the file, or what it links to, by one with this text and the same mode.
    pub fn replace(&self, text: &str) -> Result<()> {
        let replace = || {
            let path = fs::canonicalize(&self.path)?;
            let metadata = fs::metadata(&path)?;
            ensure!(metadata.is_file(), "it is not a regular file; use --stdout");
            let mut new = tempfile::NamedTempFile::new_in(path.parent().context("it is in no folder")?)?;
            new.write_all(&self.encode(text))?;
            keep_owner(new.as_file(), &metadata);
            new.as_file().set_permissions(metadata.permissions())?;
            new.as_file().sync_all()?;
            ensure!(fs::read(&path)? == self.bytes, "it was changed while the chart was pulled; run this again");
            new.persist(&path)?;
            Ok(())
        };
        replace().with_context(|| format!("cannot write {}", self.name))
    }
}

/// Only root may give a file away, and others may still be allowed its group.
#[cfg(unix)]
fn keep_owner(file: &File, of: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(file, Some(of.uid()), Some(of.gid())).or_else(|_| fchown(file, None, Some(of.gid())));
}

#[cfg(not(unix))]
fn keep_owner(_: &File, _: &fs::Metadata) {}
