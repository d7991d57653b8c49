//! A chart with its subcharts, as Helm loads it.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use apps_machinery::decode;
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use super::files::{Files, Reader};
use super::versions::Constraint;
use crate::input::{decode_text, malformed};
use crate::{finding, terminal};

pub const SCHEMA: &str = "values.schema.json";
const MAX_DEPTH: usize = 10;
/// Aliases multiply at each level, so a small chart can stand for any number of subcharts.
const MAX_USES: usize = 1000;
const MAX_VALUES_BYTES: usize = 16 << 20;
/// Each step of a condition or an imported path becomes a level of nesting.
const MAX_PATH_BYTES: usize = 500;

/// One chart.
#[derive(Debug)]
pub struct Chart {
    pub name: String,
    version: String,
    /// Where its files are taken to be when references are resolved. It ends with a slash.
    pub url: Url,
    pub files: Files,
    /// `values.yaml`, as text and parsed.
    pub values_text: String,
    pub values: Map<String, Value>,
    /// `values.schema.json`, unless it is missing or blank.
    pub schema_text: Option<String>,
    pub subcharts: Vec<Subchart>,
}

/// One use of a chart by another. With aliases there can be several.
#[derive(Debug)]
pub struct Subchart {
    /// Its key in the parent's values.
    pub key: String,
    pub dependency: Dependency,
    pub chart: Rc<Chart>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
    version: Value,
    dependencies: Option<Vec<Dependency>>,
}

/// An entry of `dependencies`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Dependency {
    name: String,
    version: Value,
    alias: Option<String>,
    pub condition: Option<String>,
    pub tags: Option<Vec<String>>,
    pub import_values: Option<Vec<Import>>,
}

/// An entry of `import-values`.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Import {
    Export(String),
    Table { child: String, parent: String },
}

impl Chart {
    pub fn load(files: Files, reader: &mut Reader) -> Result<Self> {
        Self::load_at(files, "", reader)
    }

    fn load_at(mut files: Files, folder: &str, reader: &mut Reader) -> Result<Self> {
        if folder.matches("charts/").count() > MAX_DEPTH {
            return Err(finding!("subcharts are nested more than {MAX_DEPTH} deep"));
        }
        let text = |name: &str| files.get(name).map(|bytes| decode_text(bytes, &format!("{folder}{name}"))).transpose();
        let metadata = |name: &str| -> Result<Metadata> {
            let text = text(name)?.ok_or_else(|| finding!("{folder}{name} is missing, so this is not a chart"))?;
            let value =
                decode::yaml(text.as_bytes()).map_err(|error| malformed(&format!("{folder}{name}"), error))?.value;
            Ok(serde_path_to_error::deserialize::<_, Option<_>>(value)
                .map_err(|error| finding!("{folder}{name}: {error}"))?
                .unwrap_or_default())
        };
        let Metadata { name, version, mut dependencies } = metadata("Chart.yaml")?;
        if files.contains_key("requirements.yaml") {
            dependencies = metadata("requirements.yaml")?.dependencies.or(dependencies);
        }
        let values_text = text("values.yaml")?.unwrap_or_default();
        let values = parse_values(&values_text, &format!("{folder}values.yaml"))?;
        let schema_text = text(SCHEMA)?.filter(|text| !text.trim().is_empty());

        let mut vendored = Vec::new();
        for (entry, inner) in split_subcharts(&mut files, folder, reader)? {
            vendored.push(Rc::new(Self::load_at(inner, &format!("{folder}charts/{entry}/"), reader)?));
        }
        let subcharts = pair(&name, dependencies.unwrap_or_default(), &vendored);
        check_limits(&subcharts, folder)?;
        let mut url = Url::parse("file:///").expect("it is a URL");
        url.set_path(folder);
        Ok(Self { name, version: scalar_text(&version), url, files, values_text, values, schema_text, subcharts })
    }

    /// This chart and all below it.
    pub fn all(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.subcharts.iter().flat_map(|subchart| subchart.chart.all())).collect()
    }
}

fn check_limits(subcharts: &[Subchart], folder: &str) -> Result<()> {
    let uses: Vec<_> = subcharts.iter().flat_map(|subchart| subchart.chart.all()).take(MAX_USES + 1).collect();
    if uses.len() > MAX_USES || uses.iter().map(|chart| chart.values_text.len()).sum::<usize>() > MAX_VALUES_BYTES {
        let mebibytes = MAX_VALUES_BYTES >> 20;
        return Err(finding!("the chart has more than {MAX_USES} subcharts, or {mebibytes} MiB of values in them"));
    }
    for Subchart { key, dependency, .. } in subcharts {
        let parents = dependency.import_values.iter().flatten().filter_map(|import| match import {
            Import::Table { parent, .. } => Some(parent),
            Import::Export(_) => None,
        });
        if parents.chain(&dependency.condition).any(|path| path.len() > MAX_PATH_BYTES) {
            return Err(finding!(
                "{folder}Chart.yaml: a condition or import of {key} is longer than {MAX_PATH_BYTES} bytes"
            ));
        }
    }
    Ok(())
}

fn scalar_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn parse_values(text: &str, name: &str) -> Result<Map<String, Value>> {
    let mut values = Map::new();
    for document in decode::yaml_documents(text.as_bytes()).map_err(|error| malformed(name, error))? {
        let Value::Object(mut later) = document.value else { return Err(finding!("{name} is not a YAML mapping")) };
        super::values::fill(&mut later, &values);
        values = later;
    }
    Ok(values)
}

/// Takes the files of each folder and archive in `charts/` out of `files`.
fn split_subcharts(files: &mut Files, folder: &str, reader: &mut Reader) -> Result<BTreeMap<String, Files>> {
    let mut subcharts = BTreeMap::<String, Files>::new();
    for (path, bytes) in files.extract_if(.., |path, _| path.starts_with("charts/")) {
        let inside = &path["charts/".len()..];
        match inside.split_once('/') {
            _ if inside.starts_with(['_', '.']) => {}
            Some((entry, file)) => drop(subcharts.entry(entry.into()).or_default().insert(file.into(), bytes)),
            None if inside.ends_with(".tgz") => {
                subcharts.insert(inside.into(), reader.archive(&bytes[..], &format!("{folder}{path}"))?);
            }
            None => {}
        }
    }
    Ok(subcharts)
}

/// Gives each dependency its chart. A chart that no dependency names is a subchart too.
fn pair(parent: &str, dependencies: Vec<Dependency>, vendored: &[Rc<Chart>]) -> Vec<Subchart> {
    let unlisted = vendored.iter().filter(|chart| dependencies.iter().all(|it| it.name != chart.name));
    let unlisted: Vec<_> = unlisted.map(|it| Dependency { name: it.name.clone(), ..Default::default() }).collect();
    let mut subcharts = Vec::new();
    for dependency in dependencies.into_iter().chain(unlisted) {
        let key = dependency.alias.clone().filter(|alias| !alias.is_empty()).unwrap_or_else(|| dependency.name.clone());
        let mut named = vendored.iter().filter(|chart| chart.name == dependency.name);
        // The version only matters when one chart is vendored in several.
        let constraint = scalar_text(&dependency.version).parse::<Constraint>().ok();
        match constraint.and_then(|it| it.choose(named.clone(), |chart| &chart.version)).or(named.next_back()) {
            Some(chart) => subcharts.push(Subchart { key, dependency, chart: chart.clone() }),
            None => terminal::warning(format_args!(
                "{parent} depends on {}, which is not in its charts/ folder, so the values under .{key} are not \
                 checked against it; run `helm dependency build` first",
                dependency.name
            )),
        }
    }
    subcharts
}
