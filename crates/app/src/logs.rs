//! `kubectl app logs`.

use std::time::Duration;

use anyhow::{Context, Result};
use apps_client::Request;
use apps_plugin::{block_on, output};
use http_body_util::BodyExt;

use crate::cli::Scope;
use crate::kinds::explain;
use crate::target::{self, Target};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: target::Args,
    /// Only this pod, with no prefix on its lines
    #[arg(long, value_name = "NAME")]
    pod: Option<String>,
    /// Only containers of this name
    #[arg(short, long, value_name = "NAME")]
    container: Option<String>,
    /// Go on printing, also from pods that start later
    #[arg(short, long)]
    follow: bool,
    /// The logs from before the last restart
    #[arg(short, long)]
    previous: bool,
    /// Only so many lines of each container; -1 for all
    #[arg(long, value_name = "LINES", allow_negative_numbers = true)]
    tail: Option<i64>,
    /// Only lines newer than this, such as 5m
    #[arg(long, value_name = "DURATION", value_parser = apps_plugin::duration, conflicts_with = "since_time")]
    since: Option<Duration>,
    /// Only lines after this time, in RFC 3339
    #[arg(long, value_name = "TIME")]
    since_time: Option<jiff::Timestamp>,
    /// Start each line with its time
    #[arg(long)]
    timestamps: bool,
    /// Only so many bytes of each container
    #[arg(long, value_name = "BYTES")]
    limit_bytes: Option<u64>,
    /// Leave control characters as they are, though a terminal would act on them
    #[arg(long)]
    raw: bool,
}

pub fn run(args: &Args, scope: &Scope) -> Result<()> {
    let cluster = if args.follow { scope.connection.open_to_follow()? } else { scope.connection.open()? };
    let target = Target::resolve(&args.target, scope, &cluster)?;
    let flag = |is_set: bool| is_set.then(|| "true".to_owned());
    let parameters = [
        ("pod", args.pod.clone()),
        ("container", args.container.clone()),
        ("follow", flag(args.follow)),
        ("previous", flag(args.previous)),
        ("timestamps", flag(args.timestamps)),
        ("tailLines", args.tail.filter(|lines| *lines >= 0).map(|lines| lines.to_string())),
        ("sinceSeconds", args.since.filter(|it| !it.is_zero()).map(|it| it.as_secs().max(1).to_string())),
        ("sinceTime", args.since_time.map(|time| time.to_string())),
        ("limitBytes", args.limit_bytes.filter(|bytes| *bytes > 0).map(|bytes| bytes.to_string())),
    ];
    let request = parameters.into_iter().fold(Request::get(target.path(&["log"])), |request, (name, value)| {
        request.query(name, &value.unwrap_or_default())
    });
    let mut body = block_on(request.send(&cluster.client)).map_err(|error| explain(&cluster, &error))?.into_body();
    let mut pending = Vec::new();
    while let Some(frame) = block_on(body.frame()) {
        pending.extend(frame.context("the log was cut short")?.into_data().unwrap_or_default());
        let ready = if args.raw { std::mem::take(&mut pending) } else { take_text(&mut pending).into_bytes() };
        if !output::print_part(&ready)? {
            return Ok(());
        }
    }
    output::print(&String::from_utf8_lossy(&pending))
}

/// Takes all but a character that is not whole yet, with what a terminal would act on escaped. Also in a pipe, since
/// most end on one. Other invisible characters stay, so that a line of JSON remains JSON.
fn take_text(pending: &mut Vec<u8>) -> String {
    let unfinished = pending.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    let rest = pending.split_off(pending.len() - unfinished);
    let mut text = String::with_capacity(pending.len());
    for character in String::from_utf8_lossy(&std::mem::replace(pending, rest)).replace("\r\n", "\n").chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match (character.is_control() && !matches!(character, '\n' | '\t')) || reorders {
            true => text.extend(character.escape_default()),
            false => text.push(character),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_log_stays_text_wherever_it_is_cut() {
        let log = ["é\t\u{1b}[2J\u{9b}\r€\n".as_bytes(), b"\xff."].concat();
        for cut in 0..log.len() {
            let mut pending = log[..cut].to_vec();
            let first = super::take_text(&mut pending);
            pending.extend(&log[cut..]);
            assert_eq!(first + &super::take_text(&mut pending), "é\t\\u{1b}[2J\\u{9b}\\r€\n\u{fffd}.");
        }
    }
}
