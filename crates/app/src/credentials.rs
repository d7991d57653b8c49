//! `credentials`: an application's outputs, the sensitive ones too.

use anyhow::{Result, anyhow};
use apps_client::Request;
use apps_machinery::Credentials;
use apps_machinery::text::is_printable;
use apps_plugin::block_on;
use apps_plugin::output::{self, Format};
use apps_plugin::terminal::{self, inert};

use crate::cli::Scope;
use crate::kinds::explain;
use crate::target::{self, Target};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: target::Args,
    /// The output format; env is for a shell to evaluate [default: a name and a value on each line]
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Output>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Output {
    Env,
    Json,
    Yaml,
}

pub fn run(args: &Args, scope: &Scope) -> Result<()> {
    let cluster = scope.connection.open()?;
    let target = Target::resolve(&args.target, scope, &cluster)?;
    let request = Request::new(http::Method::POST, target.path(&["credentials"])).body("{}");
    let reply: Credentials = block_on(request.json(&cluster.client)).map_err(|error| {
        let exists = || block_on(Request::get(target.path(&[])).bytes(&cluster.client)).is_ok();
        match error.code() {
            Some(404) if exists() => anyhow!("the kind {} has no outputs", target.kind.singular),
            _ => explain(&cluster, &error),
        }
    })?;
    let Credentials { data, missing, .. } = &reply;
    missing.iter().for_each(terminal::warning);
    let width = data.keys().map(String::len).max().unwrap_or_default();
    output::print(&match args.output {
        None => data.iter().map(|(name, value)| format!("{:width$}   {}\n", inert(name), inert(value))).collect(),
        Some(Output::Env) => {
            data.iter().map(|(name, value)| format!("{}={}\n", variable(name), quoted(value))).collect()
        }
        Some(Output::Json) => Format::Json.text(&reply)?,
        Some(Output::Yaml) => Format::Yaml.text(&reply)?,
    })
}

/// An output's name as a shell takes it.
fn variable(name: &str) -> String {
    let name = name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    if name.starts_with(|first: char| first.is_ascii_digit()) { format!("_{name}") } else { name }
}

/// One word of a shell, with nothing in it that a terminal would act on.
fn quoted(text: &str) -> String {
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"%+,-./:=@_".contains(&byte)) {
        return text.to_owned();
    }
    let mut word = String::from("'");
    for character in text.chars() {
        match character {
            '\'' => word += r"'\''",
            plain if plain == '\n' || is_printable(plain) => word.push(plain),
            other => {
                let escapes = String::from_iter(other.to_string().bytes().map(|byte| format!("\\x{byte:02x}")));
                word += &format!("'$'{escapes}''");
            }
        }
    }
    word + "'"
}
