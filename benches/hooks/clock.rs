//! Timing in turns, and the rows of the table.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Instant;

/// One process from start to end, in milliseconds.
pub fn time(command: &mut Command, input: &str) -> f64 {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let start = Instant::now();
    let mut child = command.spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let elapsed = start.elapsed().as_secs_f64() * 1e3;
    assert!(matches!(output.status.code(), Some(0 | 2)), "{command:?}: {output:?}");
    elapsed
}

pub type Job<'a> = Box<dyn FnMut() -> f64 + 'a>;

/// Each job's median over rounds in which all jobs take a turn, so that a noisy moment hits them alike.
pub fn medians<const N: usize>(rounds: usize, mut jobs: [Job<'_>; N]) -> [f64; N] {
    let mut samples: [Vec<f64>; N] = std::array::from_fn(|_| Vec::new());
    for round in 0..=rounds {
        for turn in (0..N).map(|turn| (turn + round) % N) {
            let sample = jobs[turn]();
            samples[turn].extend((round > 0).then_some(sample));
        }
    }
    samples.map(|samples| percentile(samples, 50))
}

pub fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() - 1) * percent / 100]
}

/// A peer that is not installed takes NaN, and gets no row.
pub fn row(work: &str, own: f64, beside: &str, other: f64, target: Option<f64>) {
    let ratio = own / other;
    let target =
        target.map(|target| format!("{target:.2}{}", if ratio > target { " missed" } else { "" })).unwrap_or_default();
    if !other.is_nan() {
        println!("| {work} | {own:.2} | {beside} | {other:.2} | {ratio:.2} | {target} |");
    }
}

/// A figure that is held against a fixed limit.
pub fn limit(work: &str, value: f64, unit: &str, most: f64) {
    println!("| {work} | {value:.2} {unit} | | | | {most} {unit}{} |", if value > most { " missed" } else { "" });
}
