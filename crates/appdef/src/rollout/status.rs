//! `rollout status`.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use apps_client::{Collection, Event, inform};
use futures::StreamExt;
use indicatif::{ProgressBar, ProgressStyle};

use super::Target;
use super::state::{Definition, Phase, State};
use crate::cluster::{Cluster, Connection, explain};
use crate::network::block_on;
use crate::terminal::{self, GREEN, RED, YELLOW, inert};
use crate::{Verdict, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Follow it to its end. With --watch=false, show where it stands
    #[arg(short, long, value_name = "BOOL", default_value_t = true, action = clap::ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    watch: bool,
    /// Give up after this long; 0 for never
    #[arg(long, value_name = "DURATION", value_parser = apps_plugin::duration, default_value = "0")]
    timeout: Duration,
}

pub fn run(args: &Args, connection: &Connection) -> Result<Verdict> {
    let first = args.target.read(&connection.open()?)?;
    let mut screen = Screen::new(&args.target, args.watch);
    if let Some(verdict) = screen.show(&first)? {
        return Ok(verdict);
    }
    let name = &args.target.name;
    ensure!(args.watch, "the rollout of {name} is not complete yet");
    let cluster = connection.open_to_follow()?;
    let limit = if args.timeout.is_zero() { Duration::MAX } else { args.timeout };
    let outcome = block_on(async { tokio::time::timeout(limit, follow(&cluster, &first, &mut screen)).await });
    outcome.ok().with_context(|| format!("timed out: the rollout of {name} is not complete yet"))?
}

async fn follow(cluster: &Cluster, first: &Definition, screen: &mut Screen<'_>) -> Result<Verdict> {
    let name = screen.target.name.clone();
    let collection = Collection { path: screen.target.path(&[]), name: name.clone(), ..Collection::default() };
    let (mut events, mut is_listed, mut is_cut_off) = (inform(cluster.client.clone(), collection), false, false);
    loop {
        match events.next().await.context("the watch ended")? {
            Event::ListBegins => is_listed = false,
            Event::ListItem(object) | Event::Applied(object) => {
                let definition: Definition = serde_json::from_slice(&object).context("cannot understand the status")?;
                ensure!(definition.metadata.uid == first.metadata.uid, "{name} was deleted, and created again");
                (is_listed, is_cut_off) = (true, false);
                if let Some(verdict) = screen.show(&definition)? {
                    return Ok(verdict);
                }
            }
            Event::ListDone(_) if is_listed => {}
            Event::ListDone(_) | Event::Deleted(_) => bail!("{name} was deleted"),
            Event::Failed(error) => match error.code() {
                Some(401 | 403 | 404) => return Err(explain(cluster, &error)),
                // The watch is only too old, or the user knows already.
                code if code == Some(410) || is_cut_off => {}
                _ => {
                    is_cut_off = true;
                    screen
                        .bar
                        .suspend(|| terminal::warning(format_args!("{}; trying again", explain(cluster, &error))));
                }
            },
            Event::Bookmark(_) => is_cut_off = false,
        }
    }
}

/// On a terminal a bar, with lines only for what needs the user. Elsewhere a line for each change.
struct Screen<'a> {
    target: &'a Target,
    bar: ProgressBar,
    printed: String,
}

impl<'a> Screen<'a> {
    fn new(target: &'a Target, follows: bool) -> Self {
        let bar = if follows && std::io::stdout().is_terminal() { ProgressBar::new(0) } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("{spinner} [{bar:24}] {pos}/{len} {elapsed} {wide_msg}");
        bar.set_style(style.expect("the template is valid").progress_chars("=> "));
        Self { target, bar, printed: String::new() }
    }

    /// Returns the verdict once there is one.
    fn show(&mut self, definition: &Definition) -> Result<Option<Verdict>> {
        let state = definition.state();
        let verdict = match state.phase {
            Phase::Complete => Some(Verdict::Clean),
            Phase::Stuck => Some(Verdict::Findings),
            _ => None,
        };
        if verdict.is_some() {
            self.bar.finish_and_clear();
        } else if !self.bar.is_hidden() {
            let (updated, all) = definition.progress().unwrap_or_default();
            self.bar.set_length(all.max(1));
            self.bar.set_position(updated);
            self.bar.set_message(inert(format_args!("{}: {}", state.reason, state.message)));
            self.bar.enable_steady_tick(Duration::from_millis(120));
        }
        let text = self.text(definition, &state);
        let is_in_bar = !self.bar.is_hidden() && matches!(state.phase, Phase::Unobserved | Phase::UnderWay);
        if !is_in_bar && text != self.printed {
            self.bar.suspend(|| output::print_styled(&text))?;
            self.printed = text;
        }
        Ok(verdict)
    }

    fn text(&self, definition: &Definition, State { phase, reason, message }: &State) -> String {
        let style = match phase {
            Phase::Complete => GREEN,
            Phase::Stuck => RED,
            _ => YELLOW,
        };
        let counts = definition.progress().map(|(updated, all)| match definition.versions() {
            versions if versions.is_empty() => format!(" [{updated}/{all} updated]"),
            versions => format!(" [{updated}/{all} updated; {versions}]"),
        });
        let (name, detail) = (&self.target.name, inert(message.clone() + &counts.unwrap_or_default()));
        let mut text = format!("{name}: {style}{}{style:#}: {detail}\n", inert(reason));
        if matches!(phase, Phase::Complete | Phase::Stuck) {
            for (label, list) in [("failing", &definition.status.failing), ("held", &definition.status.held)] {
                for it in list {
                    let line = format!("  {label:8}{}/{}: {}: {}", it.namespace, it.name, it.reason, it.message);
                    text += &(inert(line) + "\n");
                }
            }
        }
        if *phase == Phase::AwaitsConsent {
            text += &format!("  To go on: {}\n", self.target.command("approve"));
        }
        text
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
