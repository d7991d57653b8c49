//! Timing and printing.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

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
    println!("\n| {title} | native | ours | native ÷ ours | range | CPU: server, kube-apiserver |");
    println!("|---|---:|---:|---:|---:|---:|");
}

/// Prints a row from each round's pair of times, native first, and the processor time that the server, kube-apiserver
/// and etcd spent in our turns.
pub fn ratio(case: &str, rounds: &[[f64; 2]], spent: [f64; 3]) {
    let ratios = || rounds.iter().map(|[native, ours]| native / ours);
    let [native, ours] = [0, 1].map(|side| time(median(rounds.iter().map(|round| round[side]))));
    let (least, most) = (ratios().fold(f64::MAX, f64::min), ratios().fold(0.0, f64::max));
    let (ratio, shares) = (median(ratios()), shares(spent));
    println!("| {case} | {native} | {ours} | {ratio:.2}× | {least:.2}–{most:.2} | {shares} |");
}

/// Of each process but the last.
pub fn shares<const N: usize>(spent: [f64; N]) -> String {
    let share = |part| format!("{:.0}%", 100.0 * part / spent.iter().sum::<f64>());
    Vec::from_iter(spent[..N - 1].iter().map(share)).join(", ")
}

/// Starts a table of rows from [`figure`].
pub fn figures(title: &str) {
    println!("\n| {title} | |\n|---|---:|");
}

pub fn figure(case: &str, value: &str) {
    println!("| {case} | {value} |");
}

/// A process' resident memory in KiB, once it has had time to give back what it has freed.
pub fn resident_at_rest(pid: u32) -> f64 {
    std::thread::sleep(Duration::from_secs(3));
    memory(pid, "VmRSS:")
}

/// A line of a process' status, in KiB.
pub fn memory(pid: u32, name: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).expect("the process runs, on Linux");
    let line = status.lines().find_map(|line| line.strip_prefix(name)).expect("the status has it");
    line.trim_end_matches("kB").trim().parse().expect("it is a number")
}

pub fn mebibytes(kibibytes: f64) -> String {
    format!("{:.1} MiB", kibibytes / 1024.0)
}

/// The seconds of processor time that each process spends during `work`.
pub fn processor_seconds<const N: usize>(pids: [u32; N], work: impl FnOnce()) -> [f64; N] {
    let before = pids.map(processor_time);
    work();
    std::array::from_fn(|process| {
        let since = |(thread, now)| now - before[process].get(&thread).unwrap_or(&0.0);
        processor_time(pids[process]).into_iter().map(since).sum::<f64>() / 1e9
    })
}

/// The nanoseconds for which the threads of a process have run, by thread. The process' own count is in steps of 10 ms.
fn processor_time(pid: u32) -> HashMap<PathBuf, f64> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).expect("the process runs, on Linux").flatten();
    let time = |thread: PathBuf| {
        let nanoseconds = std::fs::read_to_string(thread.join("schedstat")).ok()?.split(' ').next()?.parse().ok()?;
        Some((thread, nanoseconds))
    };
    threads.map(|thread| thread.path()).filter_map(time).collect()
}
