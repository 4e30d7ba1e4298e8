//! What a person sees of long work, and how they stop it.

use std::{
    num::NonZeroUsize,
    ops::ControlFlow,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use simwatch_runner::Jobs;

use super::embedding::for_caller;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Makes the first Ctrl-C or SIGTERM set the returned flag; a second ends the process at once.
pub(super) fn catch_interrupts() -> &'static AtomicBool {
    if let Some(flag) = for_caller(|caller| caller.interrupted) {
        return flag;
    }
    // If the embedding program has a handler of its own, that one stays.
    let _ = ctrlc::set_handler(|| {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
    });
    &INTERRUPTED
}

/// Breaks once the process has been interrupted.
pub(super) fn go_on() -> ControlFlow<()> {
    if for_caller(|caller| caller.interrupted).unwrap_or(&INTERRUPTED).load(Ordering::Relaxed) {
        ControlFlow::Break(())
    } else {
        ControlFlow::Continue(())
    }
}

#[derive(Args)]
pub(super) struct Threads {
    /// How many runs to do at once; the results do not depend on it [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Threads {
    pub(super) fn jobs(&self) -> Jobs {
        Jobs { threads: self.jobs, interrupted: Some(catch_interrupts()) }
    }
}

/// A bar on a terminal's standard error, which appears only if the work takes a while.
pub(super) struct Progress {
    unit: &'static str,
    started: Instant,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub(super) fn new(unit: &'static str) -> Self {
        Self { unit, started: Instant::now(), bar: None }
    }

    pub(super) fn show(&mut self, done: u64, total: u64) {
        self.draw("{wide_bar} {human_pos}/{human_len} {msg}, {eta} left", done, total);
    }

    /// For work whose size is not known.
    pub(super) fn count(&mut self, done: u64) {
        self.draw("{spinner} {human_pos} {msg}", done, 0);
    }

    fn draw(&mut self, template: &str, done: u64, total: u64) {
        if self.started.elapsed() < Duration::from_millis(500) {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template(template).expect("the templates are fixed");
            ProgressBar::new(total).with_style(style).with_message(self.unit)
        });
        bar.set_position(done);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}
