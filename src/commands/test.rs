use std::{num::NonZeroU64, path::PathBuf, sync::Arc};

use clap::Args;
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;
use simwatch_runner::{Registry, Scenario, Shard, Suite};

use super::{
    embedding::Scheduler,
    judging::Judging,
    parse,
    progress::{Progress, Threads},
    setup::Setup,
};

/// Run folders of scenarios over many seeds, and total the warnings
#[derive(Args)]
pub(super) struct Test {
    /// Scenario files, and folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Run each scenario on seeds 1 to N [default: once, on its own seed]
    #[arg(long, value_name = "N")]
    seeds: Option<NonZeroU64>,

    /// Also give the mean of this metric, beside the model's scores; may be repeated
    #[arg(
        long = "metric",
        value_name = "NAME",
        value_delimiter = ',',
        conflicts_with = "all_defects"
    )]
    metrics: Vec<String>,

    /// Do only share I of N, for a CI matrix
    #[arg(long, value_name = "I/N", value_parser = parse::<Shard>)]
    shard: Option<Shard>,

    /// Seed each known defect in turn, and show which monitor catches which
    #[arg(long = "defects", conflicts_with = "defects")]
    all_defects: bool,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    scheduler: Scheduler,

    #[command(flatten)]
    judging: Judging,

    #[command(flatten)]
    setup: Setup,
}

impl Test {
    pub(super) fn serve(
        &self,
        registry: &Arc<Registry>,
        task: &[u8],
    ) -> Result<Vec<u8>, Diagnostic> {
        Suite::serve(task, |path| self.setup.load(registry, path))
    }

    pub(super) fn execute(self, registry: &Arc<Registry>) -> Result<Verdict, Diagnostic> {
        let mut suite = Suite {
            seeds: self.seeds.map(NonZeroU64::get),
            metrics: self.metrics.clone(),
            shard: self.shard.unwrap_or_default(),
            jobs: self.threads.jobs(),
            acceptance: self.judging.acceptance()?,
            keep_details: self.judging.needs_plots(),
            ..Suite::load_each(registry, &self.paths, |path| self.setup.load(registry, path))?
        };
        self.judging.protect(suite.scenarios.iter().flat_map(Scenario::files))?;
        suite.cluster = self.scheduler.connect()?;
        let mut progress = Progress::new("runs");
        // Moving the bar in makes it vanish before the report is printed.
        let show = move |done, total| progress.show(done, total);
        if self.all_defects {
            let mut report = suite.run_defects(registry, show)?;
            report.sound.requires_exercise = self.judging.require_exercised;
            self.judging.publish(&report)
        } else {
            let mut report = suite.run(show)?;
            report.requires_exercise = self.judging.require_exercised;
            self.judging.publish(&report)
        }
    }
}
