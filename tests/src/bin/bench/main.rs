//! Measures the server against a native CRD with the same schema, on one control plane, and prints Markdown.

mod floor;
mod footprint;
mod health;
mod load;
mod reads;
mod report;
mod rig;
mod rollout;
mod shapes;
mod tool;
mod tracking;
mod values;
mod watches;
mod writes;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use rig::{Rig, Size};

/// Takes turns between the server and a native CRD, through kube-apiserver. With CORPUS set it loads the real
/// definitions and uses their Postgres; without, a schema of its own.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    size: Size,
    /// The parts to run. The default is all.
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// The parts to leave out. Only `health` needs Flux.
    #[arg(long, value_delimiter = ',')]
    skip: Vec<Part>,
    /// Keeps the main cluster up after its parts, until a line is entered, for a profiler.
    #[arg(long)]
    hold: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    Lists,
    Gets,
    Footprint,
    Writes,
    Values,
    Floor,
    Watches,
    Tool,
    Rollout,
    Shapes,
    Definitions,
    Health,
    Tracking,
}

type Parts<On> = [(Part, fn(&On))];

const ON_THE_RIG: &Parts<Rig> = &[
    (Part::Lists, |rig| rig.while_busy(|| reads::lists(rig))),
    (Part::Gets, |rig| rig.while_busy(|| reads::gets(rig))),
    (Part::Footprint, footprint::run),
    (Part::Writes, |rig| rig.while_busy(|| writes::run(rig))),
    (Part::Values, values::run),
    (Part::Floor, floor::run),
    (Part::Watches, watches::run),
    (Part::Tool, tool::run),
    (Part::Rollout, rollout::run),
    (Part::Shapes, shapes::run),
    (Part::Definitions, footprint::definitions),
];

/// Each starts a cluster, once the rig's has stopped.
const ON_THEIR_OWN: &Parts<Size> = &[(Part::Health, health::run), (Part::Tracking, tracking::run)];

impl Args {
    fn wants(&self, part: Part) -> bool {
        (self.only.is_empty() || self.only.contains(&part)) && !self.skip.contains(&part)
    }

    /// Returns the parts that failed. One that does costs only its own rows.
    fn run<On>(&self, parts: &Parts<On>, on: &On) -> Vec<Part> {
        let mut failed = Vec::new();
        for (part, run) in parts.iter().filter(|(part, _)| self.wants(*part)) {
            let took =
                report::seconds(|| failed.extend(catch_unwind(AssertUnwindSafe(|| run(on))).err().map(|_| *part)));
            eprintln!("{part:?} took {took:.0} s");
        }
        failed
    }
}

fn main() -> ExitCode {
    let (args, mut failed) = (Args::parse(), Vec::new());
    if ON_THE_RIG.iter().any(|(part, _)| args.wants(*part)) {
        let started = std::time::Instant::now();
        let rig = Rig::start(args.size);
        eprintln!("The setup took {} s", started.elapsed().as_secs());
        failed = args.run(ON_THE_RIG, &rig);
        if args.hold {
            eprintln!(
                "KUBECONFIG={} and the server's pid is {}",
                rig.cluster.kubeconfig,
                rig.cluster.replicas[0].pid()
            );
            std::io::stdin().lines().next();
        }
    }
    failed.extend(args.run(ON_THEIR_OWN, &args.size));
    if failed.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("These parts failed: {failed:?}");
    ExitCode::FAILURE
}
