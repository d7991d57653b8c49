//! Measures the server against a native CRD with the same schema, on one control plane, and prints Markdown.

mod floor;
mod footprint;
mod health;
mod reads;
mod report;
mod rig;
mod shapes;
mod tool;
mod tracking;
mod values;
mod watches;
mod writes;

use clap::{Parser, ValueEnum};
use rig::Rig;

/// Takes turns between the server and a native CRD, through kube-apiserver. With CORPUS set it loads the real
/// definitions and uses their Postgres; without, a schema of its own.
#[derive(Parser)]
struct Args {
    /// How many objects the main namespace holds, on each side. Other sizes follow from it.
    #[arg(long, default_value_t = 5000)]
    objects: usize,
    /// How many turns each side gets in each case.
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// How many long lists make a turn.
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// The parts to run. The default is all.
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// The parts to leave out. Only `health` needs Flux.
    #[arg(long, value_delimiter = ',')]
    skip: Vec<Part>,
    /// Keeps the cluster up at the end, until a line is entered, for a profiler.
    #[arg(long)]
    hold: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Lists,
    Gets,
    Footprint,
    Writes,
    Values,
    Floor,
    Watches,
    Shapes,
    Definitions,
    Tool,
    Health,
    Tracking,
}

fn main() {
    let args = Args::parse();
    let rig = Rig::start(args.objects, args.rounds, args.runs);
    let parts = [
        (Part::Lists, reads::lists as fn(&Rig)),
        (Part::Gets, reads::gets),
        (Part::Footprint, footprint::run),
        (Part::Writes, writes::run),
        (Part::Values, values::run),
        (Part::Floor, floor::run),
        (Part::Watches, watches::run),
        (Part::Tool, tool::run),
        (Part::Health, health::run),
        (Part::Tracking, tracking::run),
        (Part::Shapes, shapes::run),
        (Part::Definitions, footprint::definitions),
    ];
    let is_wanted = |part: &Part| (args.only.is_empty() || args.only.contains(part)) && !args.skip.contains(part);
    for (_, run) in parts.into_iter().filter(|(part, _)| is_wanted(part)) {
        run(&rig);
    }
    if args.hold {
        eprintln!("KUBECONFIG={} and the server's pid is {}", rig.cluster.kubeconfig, rig.cluster.replicas[0].pid());
        std::io::stdin().lines().next();
    }
}
