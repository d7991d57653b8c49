//! Manifests as kubectl takes them: YAML or JSON, several documents, a `List`, a folder, or `-` for stdin.

mod position;
mod written;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use apps_machinery::decode::{self, DecodeError, Decoded};
pub use position::{Position, nodes};
use serde_json::Value;
use serde_json::value::RawValue;
pub use written::{Notation, Written};

use crate::Finding;

/// The largest file that is read. Kubernetes stores no object above 1.5 MiB, but a file may hold many.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// Files, given as arguments or as kubectl takes them.
#[derive(Debug, clap::Args)]
#[group(required = true, multiple = true)]
pub struct Files {
    /// Files or folders with definitions, or - for stdin
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The same as FILE
    #[arg(short, long, value_name = "FILE")]
    filename: Vec<PathBuf>,
}

impl Files {
    pub fn paths(&self) -> Vec<PathBuf> {
        [&self.files[..], &self.filename].concat()
    }
}

/// The steps of a field's path as Kubernetes writes it. A key with a dot in it falls apart, which only costs precision.
pub fn steps(field: &str) -> Vec<String> {
    field.split(['.', '[', ']', '"']).filter(|step| !step.is_empty()).map(str::to_owned).collect()
}

/// One object of a file.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub value: Value,
    /// A message for each key that is there twice.
    pub duplicates: Vec<String>,
    pub file: Rc<str>,
    text: Rc<str>,
    /// The lines of the file before `text`.
    lines_above: usize,
    /// The bytes of the file before `text`.
    offset: usize,
    /// The number of its document among those that are not empty, and then its place in a `List`.
    path: Vec<String>,
}

impl Manifest {
    /// The string at a JSON pointer, or an empty one.
    pub fn text_at(&self, pointer: &str) -> &str {
        self.value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// Where a field is in the file, or else the nearest field above it. `inside` is a place within its string.
    pub fn locate(&self, field: &[String], inside: Option<Position>) -> Position {
        let found = position::locate(&self.text, &[&self.path, field].concat(), inside);
        Position { line: self.lines_above + found.line, ..found }
    }

    /// A message with the file and the place of a field before it.
    pub fn cite(&self, field: &[String], inside: Option<Position>, message: impl std::fmt::Display) -> String {
        format!("{}:{}: {message}", self.file, self.locate(field, inside))
    }
}

/// Reads at most `limit` bytes.
pub fn read_limited(reader: impl Read, limit: u64, name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    if bytes.len() as u64 > limit {
        return Err(Finding::at(name, None, format!("the file is larger than {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// UTF-8, or what a byte order mark says, with Unix line ends.
pub fn decode_text(bytes: &[u8], name: &str) -> Result<String> {
    Ok(decode_exactly(bytes, name)?.replace("\r\n", "\n"))
}

/// The same with the file's own line ends.
pub fn decode_exactly(bytes: &[u8], name: &str) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, encoding, true) => {
            let position = position::placed(&text).find(|(_, it)| *it == char::REPLACEMENT_CHARACTER).map(|(at, _)| at);
            Err(Finding::at(name, position, format!("the text is not {}; save the file as UTF-8", encoding.name())))
        }
        (text, _, false) => Ok(text.into_owned()),
    }
}

/// A decoding error, as a finding at its place in a file.
pub fn malformed(name: &str, error: DecodeError) -> anyhow::Error {
    match error {
        DecodeError::Syntax { message, line, column } => Finding::at(name, Some(Position { line, column }), message),
        limit => Finding::at(name, None, limit),
    }
}

/// The files that these paths stand for: a folder stands for the manifests directly in it.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = std::fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut entries: Vec<PathBuf> = entries.with_context(|| format!("cannot list {}", path.display()))?;
        entries
            .retain(|file| file.extension().is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it == *known)));
        anyhow::ensure!(!entries.is_empty(), "{} has no .yaml, .yml or .json file", path.display());
        entries.sort();
        files.append(&mut entries);
    }
    Ok(files)
}

/// Every object in these files and folders.
pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Manifest>> {
    Ok(files(paths)?.iter().map(|file| read(file)).collect::<Result<Vec<_>>>()?.concat())
}

/// Every object in one file.
pub fn read(path: &Path) -> Result<Vec<Manifest>> {
    let (name, bytes) = read_bytes(path)?;
    parse(&name, &decode_text(&bytes, &name)?)
}

/// A file's name for messages, and its content.
pub fn read_bytes(path: &Path) -> Result<(String, Vec<u8>)> {
    let (name, reader): (_, Box<dyn Read>) = match path.to_str() {
        Some("-") => ("stdin".to_owned(), Box::new(std::io::stdin())),
        _ => {
            let file = std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            (path.display().to_string(), Box::new(file))
        }
    };
    read_limited(reader, MAX_FILE_BYTES, &name).map(|bytes| (name, bytes))
}

/// Every object in a text.
pub fn parse(name: &str, text: &str) -> Result<Vec<Manifest>> {
    let (file, mut manifests) = (Rc::<str>::from(name), Vec::new());
    let mut add = |documents: Vec<Decoded>, text: Rc<str>, (lines_above, offset)| {
        documents.into_iter().enumerate().try_for_each(|(index, Decoded { value, duplicates })| {
            let (file, text, path) = (file.clone(), text.clone(), vec![index.to_string()]);
            unpack(Manifest { value, duplicates, file, text, lines_above, offset, path }, &mut manifests)
        })
    };
    // kubectl prints several objects in JSON one after another, which is not YAML.
    match serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<&RawValue>, _>>() {
        Ok(objects) => {
            let (mut counted, mut lines_above) = (0, 0);
            for object in objects.into_iter().map(RawValue::get) {
                let start = object.as_ptr().addr() - text.as_ptr().addr();
                lines_above += text[std::mem::replace(&mut counted, start)..start].matches('\n').count();
                add(
                    vec![decode::json(object.as_bytes()).map_err(|error| malformed(name, error))?],
                    object.into(),
                    (lines_above, start),
                )?;
            }
        }
        Err(_) => {
            add(decode::yaml_documents(text.as_bytes()).map_err(|error| malformed(name, error))?, text.into(), (0, 0))?
        }
    }
    if manifests.is_empty() {
        return Err(Finding::at(name, None, "the file has no objects"));
    }
    Ok(manifests)
}

fn unpack(mut manifest: Manifest, manifests: &mut Vec<Manifest>) -> Result<()> {
    if let Some(missing) = ["apiVersion", "kind"].iter().find(|key| manifest.text_at(&format!("/{key}")).is_empty()) {
        let message = format!("this is not a Kubernetes object: it has no {missing}");
        return Err(Finding::at(&manifest.file, Some(manifest.locate(&[], None)), message));
    }
    if !(manifest.text_at("/kind").ends_with("List") && manifest.value["items"].is_array()) {
        manifests.push(manifest);
        return Ok(());
    }
    let Value::Array(items) = manifest.value["items"].take() else { unreachable!("it was checked to be an array") };
    for (index, value) in items.into_iter().enumerate() {
        let path = [&manifest.path[..], &["items".into(), index.to_string()]].concat();
        let duplicates = std::mem::take(&mut manifest.duplicates);
        unpack(Manifest { value, duplicates, path, ..manifest.clone() }, manifests)?;
    }
    Ok(())
}
