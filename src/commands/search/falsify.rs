use std::{ops::ControlFlow, path::PathBuf, sync::Arc};

use clap::Args;
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::{Report, Verdict};
use simwatch_report::{Page, Render};
use simwatch_runner::{Focus, Registry, Scenario, Subject};
use simwatch_search::Falsification;

use super::searching::{Aim, Searching};
use crate::commands::{progress::go_on, setup::Setup};

/// Search for inputs, parameters, traffic or faults that violate a requirement
///
/// It varies what the scenario's `vary` names, or else its passengers and the times of its faults.
/// Exits with 1 when it has found a violation or the model has broken, and with 0 if it has found
/// none, which does not show that there is none.
#[derive(Args)]
pub(in crate::commands) struct Falsify {
    /// A .ron scenario or a .pass passenger file
    scenario: PathBuf,

    /// A requirement to violate [default: any, or a failure such as a collision]
    #[arg(long = "requirement", value_name = "NAME")]
    requirements: Vec<String>,

    /// Keep a violation as it was found, and spend no simulations on making it smaller
    #[arg(long)]
    no_shrink: bool,

    #[command(flatten)]
    searching: Searching,

    #[command(flatten)]
    aim: Aim,

    #[command(flatten)]
    setup: Setup,
}

impl Falsify {
    pub(super) fn execute(self, registry: &Arc<Registry>) -> Result<Verdict, Diagnostic> {
        let scenario = self.setup.load(registry, &self.scenario)?.without_expectations();
        let falsify = simwatch_search::Falsify {
            objective: self.aim.objective(&scenario.blank(&[])?)?,
            search: self.searching.search(&scenario)?,
            requirements: self.requirements,
            keeps_as_found: self.no_shrink,
        };
        let outcome = falsify.run(Arc::new(scenario.clone()), Searching::progress())?;
        self.searching.output.print(|| outcome.to_text(), || outcome.to_json())?;
        if self.searching.html.is_some() {
            let report = plotted(scenario, &outcome)?;
            let page = outcome.sections().into_iter().fold(report.to_page(), Page::section);
            self.searching.write_page(page)?;
        }
        Ok(outcome.verdict())
    }
}

/// The run that was found, once more, since a search keeps no signals.
fn plotted(scenario: Scenario, outcome: &Falsification) -> Result<Report, Diagnostic> {
    let Some(found) = outcome.found() else {
        let cut_short = Some("the search found no run to show".to_owned());
        return Ok(Report { subject: outcome.subject.clone(), cut_short, ..Report::default() });
    };
    let go_on: &dyn Fn() -> ControlFlow<()> = &go_on;
    scenario.with_plots().run_case(&found.case, Focus::Everything, go_on)
}
