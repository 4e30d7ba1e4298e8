use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use clap::Args;
use serde_json::json;
use simwatch_diagnostics::{Diagnostic, write_whole};
use simwatch_monitors::Verdict;
use simwatch_payloads::Time;
use simwatch_report::Render;
use simwatch_runner::{Registry, Scenario, Subject};
use simwatch_search::Shrunk;

use crate::commands::{
    output::{Output, protect},
    parse_time,
    progress::{Progress, Threads},
    setup::Setup,
};

/// Cut a failing scenario down to the fewest passengers and faults that fail in the same way
///
/// Exits with 1 when it has written a failing scenario, and with 0 if nothing fails.
#[derive(Args)]
pub(in crate::commands) struct Shrink {
    /// A .ron scenario or a .pass passenger file
    scenario: PathBuf,

    /// The seed on which it fails [default: the scenario's, or 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// The monitor or kind of failure to keep [default: the first in the run]
    #[arg(long, value_name = "NAME")]
    failure: Option<String>,

    /// Where to write the result [default: NAME-shrunk.ron, under a name that is free]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// When to settle for the smallest case so far
    #[arg(long, value_name = "TIME", default_value = "25s", value_parser = parse_time)]
    time_limit: Time,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    printing: Output,

    #[command(flatten)]
    setup: Setup,
}

impl Shrink {
    pub(super) fn execute(self, registry: &Arc<Registry>) -> Result<Verdict, Diagnostic> {
        let mut scenario = self.setup.load(registry, &self.scenario)?;
        scenario.options().seed = self.seed.unwrap_or(scenario.options().seed);
        let (whole, path) =
            (scenario.whole(), self.output.unwrap_or_else(|| free_name(&self.scenario)));
        protect(scenario.files(), [&path])?;
        if path.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("ron")) {
            return Err(Diagnostic::new(format!(
                "`{}` would not be read as a scenario",
                path.display()
            ))
            .hint("end its name with `.ron`"));
        }
        scenario.write_case(&whole)?;

        let time_limit = Duration::from_nanos(self.time_limit.as_nanos().unsigned_abs());
        let shrink = simwatch_search::Shrink {
            failure: self.failure,
            time_limit,
            jobs: self.threads.jobs(),
        };
        let (mut progress, items) = (Progress::new("removed"), whole.kept.len() as u64);
        let shrunk = shrink
            .run(&scenario, move |case| progress.show(items - case.kept.len() as u64, items))?;
        let Some(Shrunk { failure, case, runs, is_complete, .. }) = shrunk else {
            let text = format!(
                "{} does not fail on seed {}, so there is nothing to shrink\n",
                scenario.name(),
                whole.seed
            );
            self.printing.print(|| text, || json!({ "verdict": "satisfied" }))?;
            return Ok(Verdict::Satisfied);
        };

        let (before, after) = (scenario.describe(&whole), scenario.describe(&case));
        let heading = format!(
            "// Fails {failure:?}. Shrunk from {:?} on seed {}.\n",
            scenario.name(),
            whole.seed
        );
        write_whole(&path, (heading + &scenario.write_case(&case)?).as_bytes())?;
        let report = Scenario::load_with(registry, &path, None)?.run()?;
        let early = if is_complete {
            ""
        } else {
            "; stopped early, so a longer --time-limit may find fewer"
        };
        let text = || {
            format!(
                "{}\nShrank {before} to {after} that fail {failure}, in {runs} runs{early}\nWrote {}\n",
                report.to_text(),
                path.display()
            )
        };
        let json = || {
            json!({
                "verdict": report.verdict().to_string(),
                "failure": failure,
                "output": path.display().to_string(),
                "items_before": items,
                "items": case.kept.len(),
                "runs": runs,
                "complete": is_complete,
                "report": report.to_json(),
            })
        };
        self.printing.print(text, json)?;
        Ok(report.verdict())
    }
}

/// In the working directory, and never over an earlier result.
fn free_name(scenario: &Path) -> PathBuf {
    let stem = scenario.file_stem().unwrap_or_default().to_string_lossy();
    let numbered = (2_u32..).map(|number| format!("{stem}-shrunk-{number}.ron"));
    let mut names = [format!("{stem}-shrunk.ron")].into_iter().chain(numbered).map(PathBuf::from);
    names.find(|name| !name.exists()).unwrap_or_default()
}
