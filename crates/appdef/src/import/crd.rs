//! `import crd`: the `spec` of a CustomResourceDefinition.

use std::path::Path;

use anyhow::{Context, Result};
use apps_api::definition::{ApplicationSpec, PrinterColumn, Scale};
use serde::Deserialize;
use serde_json::Value;

use super::{Shape, kubernetes};
use crate::cluster::Connection;
use crate::{finding, input, terminal};

/// Where the CRD is.
#[derive(Debug, clap::Args)]
pub struct Source {
    /// A file with the CRD, - for stdin, or the name of a CRD in the cluster
    crd: String,
    /// The version of the CRD [default: its storage version]
    #[arg(long, value_name = "VERSION")]
    version: Option<String>,
}

impl Source {
    /// The schema's part of the definition. `kind` chooses among several CRDs in a file.
    pub fn import(&self, kind: &str, shape: &Shape, connection: &Connection) -> Result<ApplicationSpec> {
        let crd = self.load(kind, connection)?;
        let version = self.version_of(&crd)?;
        let object = &version["schema"]["openAPIV3Schema"];
        let spec =
            object.pointer("/properties/spec").ok_or_else(|| finding!("the schema of {} has no spec", self.crd))?;

        let mut application = kubernetes::application(spec.clone(), shape);
        for rule in list(object, "x-kubernetes-validations") {
            // The status here is Flux's, not the one that the rule was written for.
            let reads_status = |field| rule[field].as_str().is_some_and(|text| text.contains("elf.status"));
            match reads_status("rule") || reads_status("messageExpression") {
                true => terminal::warning(format_args!("left out a rule that reads the status: {}", rule["rule"])),
                false => application.validations.push(parse(rule, "a rule")?),
            }
        }
        for column in list(version, "additionalPrinterColumns") {
            let column: PrinterColumn = parse(column, "a printer column")?;
            // Version, Ready and Age are columns of every kind.
            let is_ours = ["version", "ready", "age"].contains(&column.name.to_lowercase().as_str());
            if column.json_path.starts_with(".spec.") && !is_ours {
                application.printer_columns.push(column);
            }
        }
        // With only some paths exposed, the replicas may not be among them.
        let replicas = version.pointer("/subresources/scale/specReplicasPath").and_then(Value::as_str);
        let replicas = replicas
            .filter(|path| shape.expose.is_empty() || shape.expose.iter().any(|it| format!(".spec{it}") == *path));
        application.scale = replicas.map(|path| Scale { spec_replicas_path: path.into() });
        Ok(application)
    }

    fn load(&self, kind: &str, connection: &Connection) -> Result<Value> {
        let path = Path::new(&self.crd);
        let is_file = self.crd == "-" || path.exists() || self.crd.contains('/');
        if !is_file && ![".yaml", ".yml", ".json"].iter().any(|ending| self.crd.ends_with(ending)) {
            let path = ["apis", "apiextensions.k8s.io", "v1", "customresourcedefinitions", &self.crd];
            let crd = connection.open()?.get(&path, &[])?;
            return crd.with_context(|| format!("{} is neither a file nor a CRD in the cluster", self.crd));
        }
        let mut crds = input::read_all(&[path.into()])?;
        crds.retain(|manifest| manifest.value["kind"] == "CustomResourceDefinition");
        let kinds: Vec<_> = crds.iter().map(|crd| crd.text_at("/spec/names/kind")).collect();
        let index = match kinds.iter().position(|it| *it == kind) {
            Some(index) => index,
            None if crds.is_empty() => return Err(finding!("{} has no CustomResourceDefinition", self.crd)),
            None if crds.len() == 1 => 0,
            None => {
                anyhow::bail!("{} has several CRDs; give one of their kinds as --kind: {}", self.crd, kinds.join(", "))
            }
        };
        match crds[index].text_at("/apiVersion") {
            "apiextensions.k8s.io/v1" => Ok(crds.swap_remove(index).value),
            other => Err(finding!("the CRD is {other}, and only apiextensions.k8s.io/v1 can be read")),
        }
    }

    fn version_of<'a>(&self, crd: &'a Value) -> Result<&'a Value> {
        let versions = list(&crd["spec"], "versions");
        let Some(name) = &self.version else {
            let storage = versions.iter().find(|version| version["storage"] == true);
            return storage.ok_or_else(|| finding!("{} has no storage version", self.crd));
        };
        versions.iter().find(|version| version["name"] == **name).with_context(|| {
            let names: Vec<_> = versions.iter().filter_map(|version| version["name"].as_str()).collect();
            format!("{} has no version {name}, only {}", self.crd, names.join(", "))
        })
    }
}

fn list<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    object[key].as_array().map_or(&[], Vec::as_slice)
}

fn parse<'a, T: Deserialize<'a>>(value: &'a Value, what: &str) -> Result<T> {
    T::deserialize(value).map_err(|error| finding!("{what} of the CRD is malformed: {error}"))
}
