//! The flags that every search shares.

use std::{path::PathBuf, time::Duration};

use clap::Args;
use simwatch_diagnostics::{Diagnostic, write_whole};
use simwatch_monitors::Report;
use simwatch_payloads::Time;
use simwatch_report::Page;
use simwatch_runner::Scenario;
use simwatch_search::{Objective, Search, Trials};

use crate::commands::{
    embedding::{Scheduler, command_line, revision},
    output::{Output, protect},
    parse_time,
    progress::{Progress, Threads},
};

#[derive(Args)]
#[command(next_help_heading = "Searching")]
pub(super) struct Searching {
    /// What the search's choices come from; the runs keep the scenario's seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// How many simulations it may run at most
    #[arg(long, value_name = "N", default_value_t = Search::default().budget)]
    budget: u64,

    /// The folder for the scenarios that it finds, and for the journal from which the same command
    /// resumes after a kill [default: nothing is written]
    #[arg(short, long, value_name = "FOLDER")]
    out: Option<PathBuf>,

    /// How long a run may take before the model counts as hung [default: 20 times the slowest run
    /// so far and at least 5s; 60s until one has ended]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    run_limit: Option<Time>,

    /// Also write one page with plots, which opens offline
    #[arg(long, value_name = "FILE")]
    pub(super) html: Option<PathBuf>,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    scheduler: Scheduler,

    #[command(flatten)]
    pub(super) output: Output,
}

impl Searching {
    /// Checks the flags against the scenario, and catches Ctrl-C from now on.
    pub(super) fn search(&self, scenario: &Scenario) -> Result<Search, Diagnostic> {
        protect(scenario.files(), &self.html)?;
        if self.out.is_some() {
            scenario.to_ron()?;
        }
        // A model that panics is a finding, which is reported once and not for each run.
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().name() != Some(Trials::THREAD) {
                usual(panic);
            }
        }));
        let duration = |time: Time| Duration::from_nanos(time.as_nanos().max(0).unsigned_abs());
        Ok(Search {
            seed: self.seed,
            budget: self.budget,
            jobs: self.threads.jobs(),
            cluster: self.scheduler.connect()?,
            revision: revision(),
            run_limit: self.run_limit.map(duration),
            out: self.out.clone(),
        })
    }

    /// A progress bar for [`Search::begin`], which goes when the trials end.
    pub(super) fn progress() -> impl FnMut(u64, u64) {
        let mut progress = Progress::new("simulations at most");
        move |done, budget| progress.show(done, budget)
    }

    /// Writes the page, if one was asked for.
    pub(super) fn write_page(&self, page: Page<'_>) -> Result<(), Diagnostic> {
        let Some(path) = &self.html else { return Ok(()) };
        write_whole(path, page.reproduced_by(command_line()).to_html().as_bytes())
    }
}

#[derive(Args)]
#[command(next_help_heading = "The objective")]
pub(super) struct Aim {
    /// Look for a low value of a monitor's margin (MONITOR), summary value (MONITOR.VALUE) or metric
    #[arg(long, alias = "minimise", value_name = "NAME")]
    minimize: Option<String>,

    /// Look for a high value instead
    #[arg(long, alias = "maximise", value_name = "NAME", conflicts_with = "minimize")]
    maximize: Option<String>,
}

impl Aim {
    /// The objective that was named, if any, among those of a blank report.
    pub(super) fn objective(&self, blank: &Report) -> Result<Option<Objective>, Diagnostic> {
        let low = self.minimize.as_ref().map(|name| Objective::minimize(name, blank));
        low.or(self.maximize.as_ref().map(|name| Objective::maximize(name, blank))).transpose()
    }
}
