//! Times simwatch against SENTIL, side by side, and checks that their answers agree. Linux only.
//!
//! `--mode NAME` and `--workload NAME` pick rows. `--samples N` sets the size; without it each row
//! runs at 1,000 samples and at the most that the peer finishes in `--budget` seconds (20).
//! `--formula TEXT` times a formula of your own on `x`, `y` and `z`, and `--times` picks `regular`
//! or `irregular`. `--alone` leaves the peer out, and `--memory` adds the peak memory of each side.

mod sides;
mod workload;

use std::{process::Command, time::Duration};

use cpu_time::ProcessTime;

use crate::{
    sides::{Job, MODES, Mode, ours, peer},
    workload::{Data, WORKLOADS},
};

const MOST_SAMPLES: usize = 10_000_000;

struct Row {
    mode: (&'static str, Mode),
    workload: (&'static str, &'static str),
    is_regular: bool,
}

fn main() {
    let mut arguments = pico_args::Arguments::from_env();
    let formula = arguments.opt_value_from_str::<_, String>("--formula").unwrap();
    let workloads = formula.map_or(WORKLOADS.to_vec(), |text| vec![("own", text.leak())]);
    let mut text = |name| arguments.opt_value_from_str::<_, String>(name).unwrap();
    let (mode, workload, times, side) =
        (text("--mode"), text("--workload"), text("--times"), text("--peak-of"));
    let samples: Option<usize> = text("--samples").map(|count| count.parse().unwrap());
    let budget: f64 = text("--budget").map_or(20.0, |seconds| seconds.parse().unwrap());
    let (is_alone, wants_memory) = (arguments.contains("--alone"), arguments.contains("--memory"));
    let is_picked = |pick: &Option<String>, name: &str| {
        pick.as_ref().is_none_or(|pick| pick.split(',').any(|p| p == name))
    };
    if side.is_none() {
        println!(
            "mode\tworkload\ttimes\tsamples\tours_ns\tpeer_ns\tratio\tanswers\tours_mb\tpeer_mb"
        );
    }
    for mode in MODES.into_iter().filter(|row| is_picked(&mode, row.0)) {
        for workload in workloads.iter().copied().filter(|row| is_picked(&workload, row.0)) {
            for is_regular in [true, false] {
                let row = Row { mode, workload, is_regular };
                let is_alone = is_alone || matches!(mode.1, Mode::Held | Mode::Report);
                match (&side, samples) {
                    _ if !is_picked(&times, row.times()) => {}
                    (Some(side), Some(samples)) => {
                        println!("{:.1}", row.peak_megabytes(side, samples))
                    }
                    (_, Some(samples)) => row.measure(samples, is_alone, wants_memory),
                    (_, None) => {
                        row.measure(1000, is_alone, false);
                        let largest =
                            if is_alone { MOST_SAMPLES } else { row.largest_size(budget) };
                        row.measure(largest, is_alone, wants_memory);
                    }
                }
            }
        }
    }
}

impl Row {
    fn times(&self) -> &'static str {
        if self.is_regular { "regular" } else { "irregular" }
    }

    fn data(&self, samples: usize) -> Data {
        Data::new(self.workload.1, samples, self.is_regular)
    }

    /// Times the peer on growing traces, and follows its growth to the budget.
    fn largest_size(&self, budget: f64) -> usize {
        let seconds = |samples| {
            time_once(&mut peer(self.workload.1, self.mode.1, &self.data(samples)), false).0
        };
        let (mut samples, mut before, mut taken) = (2000, seconds(1000), seconds(2000));
        while taken < budget / 25.0 && samples < MOST_SAMPLES / 20 {
            samples *= 2;
            (before, taken) = (taken, seconds(samples));
        }
        let growth = (taken / before).log2().clamp(1.0, 2.0);
        let fits = samples as f64 * (budget / taken).powf(1.0 / growth);
        let round = 10_usize.pow(fits.log10() as u32);
        (fits as usize / round * round).min(MOST_SAMPLES)
    }

    fn measure(&self, samples: usize, is_alone: bool, wants_memory: bool) {
        let (data, (mode, formula)) = (self.data(samples), (self.mode.1, self.workload.1));
        let mut jobs = vec![ours(formula, mode, &data)];
        jobs.extend((!is_alone).then(|| peer(formula, mode, &data)));
        let is_online = matches!(mode, Mode::Packed | Mode::Named);
        let (mut best, mut answers): (Vec<_>, Vec<_>) =
            jobs.iter_mut().map(|job| time_once(job, true)).unzip();
        let agreement = answers
            .pop()
            .zip(answers.pop())
            .map_or("-".into(), |(peer, ours)| self.agreement(&ours, &peer));
        // Turns alternate, so that a busy spell of the machine hits both sides.
        let (repeats, mut spent) = ((20_000 / samples).max(1), best.clone());
        for turn in 0..if samples <= 10_000 { 40 } else { 4 } {
            for (side, job) in jobs.iter_mut().enumerate() {
                if spent[side] < 1.0 || is_online && turn == 0 && best[side] < 5.0 {
                    let seconds = cpu_seconds(|| {
                        (0..repeats).for_each(|_| drop(std::hint::black_box(job(false))))
                    });
                    (best[side], spent[side]) =
                        (best[side].min(seconds / repeats as f64), spent[side] + seconds);
                }
            }
        }
        let [ours, peer] = [0, 1]
            .map(|side| best.get(side).map_or(f64::NAN, |seconds| seconds * 1e9 / samples as f64));
        let memory = ["ours", "peer"].map(|side| {
            if wants_memory && (side == "ours" || !is_alone) {
                self.peak_in_child(side, samples)
            } else {
                "-".into()
            }
        });
        let (mode, workload, times) = (self.mode.0, self.workload.0, self.times());
        println!(
            "{mode}\t{workload}\t{times}\t{samples}\t{ours:.2}\t{peer:.1}\t{:.1}\t{agreement}\t{}",
            peer / ours,
            memory.join("\t")
        );
    }

    /// Fails on a difference, except where the peer is known to be wrong: it drops corners of a
    /// dense since under another operator, and online on irregular times it answers for instants
    /// that are not samples.
    fn agreement(&self, ours: &[f64], peer: &[f64]) -> String {
        let both = || ours.iter().zip(peer).filter(|(a, b)| !a.is_nan() && !b.is_nan());
        let differing = both().filter(|(a, b)| a != b && (*a - *b).abs() > 1e-6).count();
        let is_online = matches!(self.mode.1, Mode::Packed | Mode::Named);
        let looks_back = matches!(self.workload.0, "past" | "since_unbounded");
        let is_excused = self.mode.1 == Mode::Dense && self.workload.0 == "past"
            || is_online && !self.is_regular && !looks_back;
        assert!(ours.len() == peer.len() && (is_online || both().count() == ours.len()));
        assert!(differing == 0 || is_excused, "{differing} answers differ on {}", self.workload.0);
        format!("{}/{}", both().count() - differing, both().count())
    }

    /// A fresh process, since memory that was freed earlier would be reused unseen.
    fn peak_in_child(&self, side: &str, samples: usize) -> String {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["--mode", self.mode.0, "--formula", self.workload.1, "--times", self.times()])
            .args(["--peak-of", side, "--samples", &samples.to_string()])
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap().trim().to_owned()
    }

    /// How far one run takes the process's own memory above what it held with its inputs built.
    fn peak_megabytes(&self, side: &str, samples: usize) -> f64 {
        let data = self.data(samples);
        let mut job =
            (if side == "ours" { ours } else { peer })(self.workload.1, self.mode.1, &data);
        let megabytes = |field: &str| {
            let status = std::fs::read_to_string("/proc/self/status").unwrap();
            let line = status.lines().find(|line| line.starts_with(field)).unwrap();
            line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
        };
        std::fs::write("/proc/self/clear_refs", "5").unwrap();
        let before = megabytes("RssAnon");
        job(false);
        (megabytes("VmHWM") - megabytes("RssFile") - before).max(0.0)
    }
}

fn cpu_seconds(work: impl FnOnce()) -> f64 {
    let start = ProcessTime::now();
    work();
    start.elapsed().max(Duration::from_nanos(1)).as_secs_f64()
}

fn time_once(job: &mut Job<'_>, records: bool) -> (f64, Vec<f64>) {
    let mut answers = Vec::new();
    (cpu_seconds(|| answers = job(records)), answers)
}
