//! Timing and printing.

use std::time::Instant;

/// The seconds that `work` takes.
pub fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<_> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub fn time(seconds: f64) -> String {
    let milliseconds = seconds * 1000.0;
    format!("{milliseconds:.*} ms", if milliseconds < 10.0 { 2 } else { 0 })
}

/// Starts a table of rows from [`ratio`].
pub fn comparison(title: &str) {
    println!("\n| {title} | native | ours | native ÷ ours | range | our CPU |\n|---|---:|---:|---:|---:|---:|");
}

/// Prints a row from each round's pair of times, native first, and the server's share of the processor time of our turns.
pub fn ratio(case: &str, rounds: &[[f64; 2]], share: f64) {
    let ratios = || rounds.iter().map(|[native, ours]| native / ours);
    let [native, ours] = [0, 1].map(|side| time(median(rounds.iter().map(|round| round[side]))));
    let (least, most) = (ratios().fold(f64::MAX, f64::min), ratios().fold(0.0, f64::max));
    println!(
        "| {case} | {native} | {ours} | {:.2}× | {least:.2}–{most:.2} | {:.0}% |",
        median(ratios()),
        share * 100.0
    );
}

/// Starts a table of rows from [`figure`].
pub fn figures(title: &str) {
    println!("\n| {title} | |\n|---|---:|");
}

pub fn figure(case: &str, value: &str) {
    println!("| {case} | {value} |");
}

/// A process' resident memory in KiB.
pub fn resident(pid: u32) -> f64 {
    let output =
        std::process::Command::new("ps").args(["-o", "rss=", "-p", &pid.to_string()]).output().expect("ps runs");
    String::from_utf8_lossy(&output.stdout).trim().parse().expect("ps prints a number")
}

pub fn mebibytes(kibibytes: f64) -> String {
    format!("{:.1} MiB", kibibytes / 1024.0)
}

/// The processor time of a process so far, in the kernel's ticks.
pub fn ticks(pid: u32) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).expect("the process runs, on Linux");
    let (_, fields) = stat.rsplit_once(") ").expect("the name ends");
    fields.split(' ').skip(11).take(2).filter_map(|field| field.parse::<f64>().ok()).sum()
}
