//! Results, on stdout.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::Serialize;

/// kubectl's `-o`.
#[derive(Clone, Copy, Debug, ValueEnum)]
#[allow(missing_docs, reason = "clap would print each")]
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
            // JSON escapes only the first 32 of the characters that a terminal acts on.
            Self::Json => ('\u{7f}'..='\u{9f}').fold(serde_json::to_string_pretty(value)? + "\n", |text, control| {
                if text.contains(control) {
                    text.replace(control, &format!("\\u{:04x}", u32::from(control)))
                } else {
                    text
                }
            }),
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

/// Writes part of a stream to stdout. False once the reader has gone.
pub fn print_part(bytes: &[u8]) -> Result<bool> {
    write(std::io::stdout().lock(), bytes)
}

/// Writes to stdout.
pub fn print(text: &str) -> Result<()> {
    print_part(text.as_bytes()).map(drop)
}

/// Writes text with colours, which are left out unless stdout is a terminal.
pub fn print_styled(text: &str) -> Result<()> {
    print_styled_part(text).map(drop)
}

/// Likewise, for part of a stream. False once the reader has gone.
pub fn print_styled_part(text: &str) -> Result<bool> {
    write(anstream::stdout(), text.as_bytes())
}

fn write(mut stdout: impl Write, bytes: &[u8]) -> Result<bool> {
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // As under `| head`: the reader has what it wanted.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        result => result.map(|()| true).context("cannot write to stdout"),
    }
}
