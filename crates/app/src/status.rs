//! `kubectl app status`.

use std::time::{Duration, Instant};

use anstyle::Style;
use anyhow::{Result, ensure};
use apps_client::{HostError, Request};
use apps_health::{Event, Health, Item, Resources};
use apps_plugin::block_on;
use apps_plugin::cluster::Cluster;
use apps_plugin::output::{self, Format};
use apps_plugin::terminal::{self, GREEN, RED, YELLOW, count, inert};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::application::{Application, age};
use crate::cli::Scope;
use crate::kinds::explain;
use crate::table::{Cell, Table};
use crate::target::{self, Target};

/// A tree cannot be watched: it is read anew for each request.
const EVERY: Duration = Duration::from_secs(1);
const EVENTS: usize = 8;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: target::Args,
    /// Show it again at each change, until it is ready
    #[arg(short, long)]
    watch: bool,
    /// With --watch, fail if it is not ready after this long
    #[arg(long, value_name = "DURATION", value_parser = apps_plugin::duration, requires = "watch")]
    timeout: Option<Duration>,
    /// Print the application and its resources in this format
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(PartialEq, Serialize)]
struct Report {
    application: Value,
    #[serde(flatten)]
    tree: Option<Shown>,
}

#[derive(PartialEq, Serialize)]
struct Shown {
    items: Vec<Item>,
    events: Vec<Event>,
    truncated: bool,
}

pub fn run(args: &Args, scope: &Scope) -> Result<()> {
    let cluster = scope.connection.open()?;
    let (target, began) = (Target::resolve(&args.target, scope, &cluster)?, Instant::now());
    let mut last: Option<Report> = None;
    loop {
        match read(&cluster, &target, last.as_ref().is_none_or(|last| last.tree.is_some())) {
            Ok(report) if last.as_ref() == Some(&report) => {}
            Ok(report) => {
                let application = Application::deserialize(&report.application)?;
                let is_read = match args.output {
                    Some(format) => {
                        let gap = if last.is_some() && matches!(format, Format::Yaml) { "---\n" } else { "" };
                        output::print_part(format!("{gap}{}", format.text(&report)?).as_bytes())?
                    }
                    None => {
                        let gap = if last.is_some() { "\n" } else { "" };
                        output::print_styled_part(&format!(
                            "{gap}{}",
                            draw(&target, &application, report.tree.as_ref())
                        ))?
                    }
                };
                if !is_read || !args.watch || application.is_ready() {
                    return Ok(());
                }
                last = Some(report);
            }
            // A watch outlasts a restart of the server.
            Err(error) if last.is_some() && error.code().is_none_or(|code| code == 429 || code >= 500) => {
                terminal::warning(explain(&cluster, &error));
            }
            Err(error) => return Err(explain(&cluster, &error)),
        }
        let is_late = args.timeout.is_some_and(|limit| began.elapsed() >= limit);
        ensure!(!is_late, "timed out: {}/{} is not ready", target.kind.singular, target.name);
        std::thread::sleep(EVERY);
    }
}

/// The object comes first, so that the tree beside a `Ready` is no older than that.
fn read(cluster: &Cluster, target: &Target, with_tree: bool) -> Result<Report, HostError> {
    let application = block_on(Request::get(target.path(&[])).json(&cluster.client))?;
    let tree = match with_tree.then(|| block_on(Request::get(target.path(&["resources"])).json(&cluster.client))) {
        Some(Ok(Resources { items, events, truncated, .. })) => Some(Shown { items, events, truncated }),
        Some(Err(error)) if error.code() == Some(403) => {
            terminal::note(format_args!("to see its objects, your role needs get on {}/resources", target.kind.plural));
            None
        }
        Some(Err(error)) => return Err(error),
        None => None,
    };
    Ok(Report { application, tree })
}

fn draw(target: &Target, application: &Application, tree: Option<&Shown>) -> String {
    let (style, status) = (application.style(), &application.status);
    let verdict = if application.is_ready() { "Ready" } else { "not ready" };
    let mut text = format!("{}/{} is {style}{verdict}{style:#}", inert(&target.kind.singular), target.name);
    let version = format!("version {}", inert(&status.version));
    let is_deleted = application.metadata.deletion_timestamp.is_some();
    let facts = [(!status.version.is_empty(), &*version), (status.suspended, "paused"), (is_deleted, "being deleted")];
    let facts = Vec::from_iter(facts.into_iter().filter(|(holds, _)| *holds).map(|(_, fact)| fact));
    text += &if facts.is_empty() { "\n".to_owned() } else { format!(" ({})\n", facts.join(", ")) };
    match application.ready() {
        Some(ready) if ready.status == "True" => {}
        Some(ready) => text += &format!("{}: {}\n", inert(&ready.reason), inert(&ready.message)),
        None => text += "Pending: Flux has not picked it up yet\n",
    }
    let Some(Shown { items, events, truncated }) = tree else { return text };
    let sections = [objects(items), recent(events, &format!("{}/{}", application.kind, target.name))]
        .into_iter()
        .filter(|rows| rows.len() > 1);
    sections.for_each(|rows| text += &format!("\n{}", Table::default().lines(&rows)));
    text + if *truncated { "\nIt has more objects than the server lists.\n" } else { "" }
}

fn objects(items: &[Item]) -> Vec<Vec<Cell>> {
    // A Deployment keeps ten empty ReplicaSets to roll back to.
    let is_history = |index: usize, item: &Item| {
        let is_empty = items.get(index + 1).is_none_or(|next| next.depth <= item.depth);
        item.kind == "ReplicaSet" && item.depth > 0 && item.health == Health::Current && is_empty
    };
    let shown =
        Vec::from_iter(items.iter().enumerate().filter(|(at, item)| !is_history(*at, item)).map(|(_, item)| item));
    let (mut rows, mut stems) = (vec![["OBJECT", "HEALTH", "AGE", "DETAILS"].map(Cell::plain).to_vec()], Vec::new());
    for (index, item) in shown.iter().enumerate() {
        let next = shown[index + 1..].iter().find(|next| next.depth <= item.depth);
        let has_sibling = next.is_some_and(|next| next.depth == item.depth);
        stems.resize(item.depth.saturating_sub(1), "  ");
        let mut name = stems.concat();
        if item.depth > 0 {
            name += if has_sibling { "├─" } else { "└─" };
            stems.push(if has_sibling { "│ " } else { "  " });
        }
        name += &format!("{}/{}{}", item.kind, item.name, if item.hook { " (hook)" } else { "" });
        let style = match item.health {
            Health::Current => GREEN,
            Health::Failed | Health::Missing => RED,
            _ => YELLOW,
        };
        let restarts = item.restarts.filter(|times| *times > 0).map(|times| count(times as usize, "restart"));
        let details = [item.message.clone(), restarts.unwrap_or_default(), item.endpoints()];
        let details = Vec::from_iter(details.into_iter().filter(|part| !part.is_empty())).join("; ");
        let health = Cell::styled(format_args!("{:?}", item.health), style);
        rows.push(vec![Cell::plain(name), health, Cell::plain(age(item.created_at.as_ref())), Cell::plain(details)]);
    }
    rows
}

/// The application's own events, and its objects' warnings.
fn recent(events: &[Event], own: &str) -> Vec<Vec<Cell>> {
    let worth_showing = Vec::from_iter(events.iter().filter(|event| event.type_ == "Warning" || event.object == own));
    let row = |event: &&Event| {
        let reason = Cell::styled(&event.reason, if event.type_ == "Warning" { YELLOW } else { Style::new() });
        vec![
            Cell::plain(age(event.last_seen.as_ref())),
            reason,
            Cell::plain(&event.object),
            Cell::plain(&event.message),
        ]
    };
    let latest = worth_showing[worth_showing.len().saturating_sub(EVENTS)..].iter().map(row);
    [["LAST SEEN", "EVENT", "OBJECT", "MESSAGE"].map(Cell::plain).to_vec()].into_iter().chain(latest).collect()
}
