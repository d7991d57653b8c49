//! Measures the server against a native CRD with the same schema, on one control plane, and prints Markdown.

mod floor;
mod following;
mod footprint;
mod health;
mod load;
mod reads;
mod report;
mod rig;
mod rollout;
mod shapes;
mod tool;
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
    /// Keeps the main cluster up after its parts, and runs those that are then entered, for a profiler.
    #[arg(long)]
    hold: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    Lists,
    Gets,
    Footprint,
    Following,
    Floor,
    Writes,
    Values,
    Watches,
    Tool,
    Rollout,
    Shapes,
    Definitions,
    Health,
}

type Parts<On> = [(Part, fn(&On))];

const ON_THE_RIG: &Parts<Rig> = &[
    (Part::Lists, |rig| rig.while_busy(reads::lists)),
    (Part::Gets, |rig| rig.while_busy(reads::gets)),
    (Part::Footprint, footprint::run),
    (Part::Following, |rig| rig.while_busy(following::run)),
    (Part::Floor, |rig| rig.while_busy(floor::run)),
    (Part::Writes, |rig| rig.while_busy(writes::run)),
    (Part::Values, |rig| rig.while_busy(values::run)),
    (Part::Watches, |rig| rig.while_busy(watches::run)),
    (Part::Tool, |rig| rig.while_busy(tool::run)),
    (Part::Rollout, rollout::run),
    (Part::Shapes, |rig| rig.while_busy(shapes::run)),
    (Part::Definitions, footprint::definitions),
];

/// It starts a cluster, once the rig's has stopped.
const ON_ITS_OWN: &Parts<Size> = &[(Part::Health, health::run)];

impl Args {
    fn wants(&self, part: Part) -> bool {
        (self.only.is_empty() || self.only.contains(&part)) && !self.skip.contains(&part)
    }
}

/// Returns the parts that failed. One that does costs only its own rows.
fn run<On>(parts: &Parts<On>, on: &On, is_wanted: impl Fn(Part) -> bool) -> Vec<Part> {
    let mut failed = Vec::new();
    for (part, run) in parts.iter().filter(|(part, _)| is_wanted(*part)) {
        let took = report::seconds(|| failed.extend(catch_unwind(AssertUnwindSafe(|| run(on))).err().map(|_| *part)));
        eprintln!("{part:?} took {took:.0} s");
    }
    failed
}

fn main() -> ExitCode {
    let (args, mut failed) = (Args::parse(), Vec::new());
    if ON_THE_RIG.iter().any(|(part, _)| args.wants(*part)) {
        let started = std::time::Instant::now();
        let rig = Rig::start(args.size, args.hold || args.only != [Part::Footprint]);
        eprintln!("The setup took {} s", started.elapsed().as_secs());
        failed = run(ON_THE_RIG, &rig, |part| args.wants(part));
        if args.hold {
            let (kubeconfig, pid) = (&rig.cluster.kubeconfig, rig.cluster.replicas[0].pid());
            eprintln!(
                "KUBECONFIG={kubeconfig} and the server's pid is {pid}. Enter a part to run it, or nothing to stop"
            );
            for part in std::io::stdin().lines().map_while(|line| Part::from_str(&line.ok()?, true).ok()) {
                failed.extend(run(ON_THE_RIG, &rig, |it| it == part));
            }
        }
    }
    failed.extend(run(ON_ITS_OWN, &args.size, |part| args.wants(part)));
    if failed.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("These parts failed: {failed:?}");
    ExitCode::FAILURE
}
