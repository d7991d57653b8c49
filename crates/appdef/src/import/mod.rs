//! `import`: what the three sources have in common.

mod chart;
mod crd;
mod kubernetes;
mod release;
mod resource;
pub mod size;

use anyhow::Result;
use apps_api::definition::{ApplicationSpec, DefinitionSpec, ReleaseSpec};
use apps_api::{Settings, VERSION};
use serde::Serialize;
use serde_json::{Value, json};

pub use self::chart::{ARBITRARY_OBJECTS, Access, Constraint, Content};
use self::release::Origin;
use crate::cluster::Connection;
use crate::definition::{self, Checked, Severity};
use crate::output::Format;
use crate::{Verdict, subschemas, terminal};

/// Keywords that only document.
const PROSE: [&str; 6] = ["description", "markdownDescription", "title", "examples", "example", "$comment"];
/// How many of `lint`'s warnings an import repeats.
const SHOWN_WARNINGS: usize = 10;

#[derive(Debug, clap::Subcommand)]
pub enum Args {
    /// From a Helm chart's values.schema.json and values.yaml
    Chart(With<chart::Source>),
    /// From the spec of a CustomResourceDefinition
    Crd(With<crd::Source>),
    /// From the spec of any resource that the cluster serves
    Resource(With<resource::Source>),
}

/// A source, and the flags of every import.
#[derive(Debug, clap::Args)]
#[command(args_override_self = true)]
pub struct With<Source: clap::Args> {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    shape: Shape,
    #[command(flatten)]
    source: Source,
}

/// The kind to define.
#[derive(Debug, clap::Args)]
struct Target {
    /// The kind that tenants will use, such as Redis
    #[arg(long)]
    kind: String,
    #[command(flatten)]
    release: release::Flags,
    /// The resource's name in URLs and RBAC rules [default: the kind's English plural]
    #[arg(long)]
    plural: Option<String>,
    /// A short name for kubectl; can be repeated
    #[arg(long, value_name = "NAME")]
    short_name: Vec<String>,
    /// What goes before an object's name in its release's [default: the kind in lower case and a dash]
    #[arg(long)]
    prefix: Option<String>,
    /// The API group of ApplicationDefinition
    #[arg(long, value_name = "GROUP", default_value_t = Settings::default().definitions_group)]
    definitions_group: String,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
}

/// How much of the source the definition shows.
#[derive(Debug, clap::Args)]
pub struct Shape {
    /// A path that tenants may set, such as .auth.database; can be repeated [default: all]
    #[arg(long, value_name = "PATH")]
    expose: Vec<String>,
    /// Leave out whitespace, and the comments of the values
    #[arg(long)]
    compact: bool,
    /// As --compact, and leave out the schema's descriptions, titles and examples
    #[arg(long)]
    drop_descriptions: bool,
}

impl Shape {
    /// In full, compact, and without descriptions.
    pub const ALL: [Self; 3] = [Self::new(false, false), Self::new(true, false), Self::new(true, true)];

    const fn new(compact: bool, drop_descriptions: bool) -> Self {
        Self { expose: Vec::new(), compact, drop_descriptions }
    }

    /// With more left out.
    pub fn at_least(&self, compact: bool, drop_descriptions: bool) -> Self {
        Self::new(self.compact || compact, self.drop_descriptions || drop_descriptions)
    }

    fn is_compact(&self) -> bool {
        self.compact || self.drop_descriptions
    }

    /// The text of a schema that we have put together.
    pub fn schema_text(&self, mut schema: Value) -> String {
        if self.drop_descriptions {
            // Under a keyword that we do not know, an object of such a name is a schema that is referred to.
            let is_prose = |keyword: &str, value: &Value| PROSE.contains(&keyword) && !value.is_object();
            subschemas::edit(&mut schema, |keywords| keywords.retain(|keyword, value| !is_prose(keyword, value)));
        }
        let readable = format!("{schema:#}\n");
        if self.is_compact() || readable.len() > size::CLIENT_SIDE_APPLY / 2 { format!("{schema}\n") } else { readable }
    }
}

/// A definition, with its fields in the order in which people read them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Printed {
    api_version: String,
    kind: &'static str,
    metadata: Value,
    spec: DefinitionSpec,
}

pub fn run(args: &Args, connection: &Connection) -> Result<Verdict> {
    match args {
        Args::Chart(with) => with.print(|source, shape| source.import(shape)),
        Args::Crd(with) => {
            with.print(|source, shape| Ok((source.import(&with.target.kind, shape, connection)?, Origin::default())))
        }
        Args::Resource(with) => with.print(|source, shape| Ok((source.import(shape, connection)?, Origin::default()))),
    }
}

impl<Source: clap::Args> With<Source> {
    fn print(&self, import: impl FnOnce(&Source, &Shape) -> Result<(ApplicationSpec, Origin)>) -> Result<Verdict> {
        // With no schema yet, whatever is wrong is wrong with the flags.
        let provisional = self.definition(ApplicationSpec::default(), self.target.release.provisional());
        if let Some(error) = check(&provisional)?.errors().next() {
            anyhow::bail!("the flags do not make a valid definition: {}", error.message);
        }
        let (schema, origin) = import(&self.source, &self.shape)?;
        let definition = self.definition(schema, self.target.release.release(origin)?);
        size::check(&serde_json::to_string(&definition)?, &self.shape)?;
        let checked = check(&definition)?;
        if let Some(error) = checked.errors().next() {
            return Err(crate::finding!("the server could not serve this: {}", error.message));
        }

        let warnings: Vec<_> = checked.remarks.iter().filter(|it| it.severity == Severity::Warning).collect();
        warnings.iter().take(SHOWN_WARNINGS).for_each(|warning| terminal::warning(&warning.message));
        if warnings.len() > SHOWN_WARNINGS {
            terminal::note(format_args!(
                "`kubectl appdef lint` shows the other {} warnings",
                warnings.len() - SHOWN_WARNINGS
            ));
        }
        if self.target.release.rights.as_flux && self.shape.expose.is_empty() {
            terminal::warning(
                "tenants can set every value, and it is installed with Flux's own rights; consider --expose",
            );
        }
        self.target.output.print_objects(&[definition])?;
        Ok(Verdict::Clean)
    }

    fn definition(&self, schema: ApplicationSpec, release: ReleaseSpec) -> Printed {
        let kind = &self.target.kind;
        let singular = kind.to_lowercase();
        let application = ApplicationSpec {
            kind: kind.clone(),
            plural: self.target.plural.clone().unwrap_or_else(|| plural(&singular)),
            singular: Some(singular.clone()),
            short_names: self.target.short_name.clone(),
            expose: self.shape.expose.clone(),
            ..schema
        };
        let prefix = self.target.prefix.clone().unwrap_or_else(|| format!("{singular}-"));
        let release = ReleaseSpec { prefix, ..release };
        Printed {
            api_version: format!("{}/{VERSION}", self.target.definitions_group),
            kind: definition::KIND,
            metadata: json!({"name": singular}),
            spec: DefinitionSpec { application, release, ..Default::default() },
        }
    }
}

fn check(definition: &Printed) -> Result<Checked> {
    Ok(Checked::new(&serde_json::to_value(definition)?, None, &Settings::default()))
}

fn plural(singular: &str) -> String {
    match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|ending| singular.ends_with(ending)) => format!("{singular}es"),
        _ => format!("{singular}s"),
    }
}
