//! Results, on stdout.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::Serialize;

/// kubectl's `-o`.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Format {
    Yaml,
    Json,
}

impl Format {
    /// One value as a whole document.
    pub fn text(self, value: &impl Serialize) -> Result<String> {
        Ok(match self {
            // Folding would move the lines and columns that `lint` points at.
            Self::Yaml => serde_saphyr::to_string_with_options(
                value,
                serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX },
            )?,
            Self::Json => serde_json::to_string_pretty(value)? + "\n",
        })
    }

    /// Prints objects as kubectl reads them back: YAML documents, or in JSON a `List` when there are several.
    pub fn print_objects(self, objects: &[impl Serialize]) -> Result<()> {
        match (self, objects) {
            (Self::Json, [_, _, ..]) => {
                print(&self.text(&serde_json::json!({"apiVersion": "v1", "kind": "List", "items": objects}))?)
            }
            _ => print(&objects.iter().map(|object| self.text(object)).collect::<Result<Vec<_>>>()?.join("---\n")),
        }
    }
}

/// Writes to stdout.
pub fn print(text: &str) -> Result<()> {
    write(std::io::stdout().lock(), text)
}

/// Writes text with colours, which are left out unless stdout is a terminal.
pub fn print_styled(text: &str) -> Result<()> {
    write(anstream::stdout(), text)
}

fn write(mut stdout: impl Write, text: &str) -> Result<()> {
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        // As under `| head`: the reader has what it wanted.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}
