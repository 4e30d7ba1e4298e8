use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::Args;
use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_monitors::Verdict;
use simwatch_payloads::Time;
use simwatch_report::Render;
use simwatch_runner::{Registry, Scenario, Subject};
use simwatch_search::{Generate, Mutant, Rank, Strategy};

use super::{run_command, searching::Searching};
use crate::commands::{output::protect, parse, parse_time, setup::Setup};

/// Choose a few tests whose outputs are worth reading, or rank scenarios for a rig
#[derive(Args)]
pub(in crate::commands) struct Suite {
    /// A scenario whose `vary` says what may change; with --rig-time, scenarios and folders
    #[arg(required = true, value_name = "SCENARIO")]
    paths: Vec<PathBuf>,

    /// How many tests to choose
    #[arg(short = 'n', long, value_name = "N", default_value_t = 5, conflicts_with = "rig_time")]
    size: usize,

    /// features or vectors (diverse outputs), inputs, states, transitions, instability,
    /// discontinuity or random
    #[arg(long, value_name = "NAME", default_value_t, value_parser = parse::<Strategy>)]
    strategy: Strategy,

    /// A signal that a person will read [default: the model's outputs]
    #[arg(long = "output", value_name = "SIGNAL")]
    outputs: Vec<String>,

    /// Rank the scenarios as they stand, and keep those that fit into this time on a rig
    #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with = "budget")]
    rig_time: Option<Time>,

    /// What each scenario costs on the rig beside its own duration
    #[arg(long, value_name = "TIME", value_parser = parse_time, requires = "rig_time")]
    setup_time: Option<Time>,

    /// Measure how many of the model's own mutants the suite reveals
    #[arg(long = "mutants", conflicts_with = "rig_time")]
    all_mutants: bool,

    /// Measure it on a mutant or defect of this name, or on a scenario that has a fault
    #[arg(long = "mutant", value_name = "NAME_OR_FILE", conflicts_with = "rig_time")]
    mutants: Vec<String>,

    /// The root mean square difference, as a share of an output's range, that reveals a mutant
    #[arg(long, value_name = "SHARE", default_value_t = 0.05, value_parser = parse_share)]
    threshold: f64,

    #[command(flatten)]
    searching: Searching,

    #[command(flatten)]
    setup: Setup,
}

impl Suite {
    pub(super) fn execute(self, registry: &Arc<Registry>) -> Result<Verdict, Diagnostic> {
        let load = |path: &Path| self.setup.load(registry, path);
        let scenarios = simwatch_runner::Suite::load_each(registry, &self.paths, load)?.scenarios;
        let first = self.first_of(&scenarios)?;
        protect(scenarios.iter().flat_map(Scenario::files), &self.searching.html)?;
        let (strategy, search) = (self.strategy, self.searching.search(first)?);
        let outputs = match &self.outputs[..] {
            [] => first.model().outputs().iter().map(|name| name.to_string()).collect(),
            given => given.to_vec(),
        };
        let mut suite = match self.rig_time {
            Some(rig_time) => {
                let subjects: Vec<_> =
                    scenarios.iter().map(|it| Arc::new(it.clone()) as _).collect();
                let setup_time = self.setup_time.unwrap_or_default();
                Rank { strategy, outputs, rig_time, setup_time }.run(
                    &subjects,
                    &search,
                    Searching::progress(),
                )?
            }
            None => {
                let scenario = first.clone().without_expectations();
                let mutants = self.mutants(registry, &scenario)?;
                let generate = Generate { size: self.size, strategy, outputs };
                let mut suite = generate.run(Arc::new(scenario), &search, Searching::progress())?;
                if !mutants.is_empty() {
                    suite.try_on(
                        (first, &mutants),
                        self.threshold,
                        &search,
                        Searching::progress(),
                    )?;
                }
                suite
            }
        };
        self.searching.output.print(|| suite.to_text(), || suite.to_json())?;
        if self.searching.html.is_some() {
            for test in &mut suite.tests {
                let given = scenarios.iter().find(|it| it.name() == test.name).cloned();
                let file = test.file.clone().or(given.as_ref().map(|it| it.name().into()));
                let scenario =
                    given.unwrap_or_else(|| first.clone().without_expectations()).with_plots();
                let report = &mut test.outcome.report;
                *report = scenario
                    .observe(&test.case, &[], &|| std::ops::ControlFlow::Continue(()))?
                    .report;
                (report.subject, report.reproduce) =
                    (test.name.clone(), file.as_deref().and_then(run_command));
            }
            self.searching.write_page(suite.to_page())?;
        }
        Ok(suite.verdict())
    }

    fn first_of<'s>(&self, scenarios: &'s [Scenario]) -> Result<&'s Scenario, Diagnostic> {
        let first = scenarios.first().ok_or_else(|| Diagnostic::new("there is no scenario"))?;
        if scenarios.len() > 1 && self.rig_time.is_none() {
            return Err(Diagnostic::new("a suite is generated from one scenario")
                .hint("to choose among these as they stand, give --rig-time"));
        }
        let (model, mut others) = (first.model().name(), scenarios.iter());
        others.find(|other| other.model().name() != model).map_or(Ok(first), |other| {
            let message = format!(
                "this is of the {} model, and `{}` of the {model}",
                other.model().name(),
                first.name()
            );
            Err(Diagnostic::new(message)
                .in_file(other.name())
                .hint("rank the scenarios of one model at a time"))
        })
    }

    fn mutants(
        &self,
        registry: &Arc<Registry>,
        sound: &Scenario,
    ) -> Result<Vec<Mutant>, Diagnostic> {
        let mutant = |name: &str, description: &str, scenario: Scenario| Mutant {
            name: name.to_owned(),
            description: description.to_owned(),
            subject: Arc::new(scenario.without_monitors()),
        };
        let own =
            sound.model().mutants().into_iter().filter(|it| sound.role_lost_to(&it.2).is_none());
        let mut known: Vec<Mutant> = own
            .map(|(name, about, swap)| mutant(name, about, sound.clone().controller(swap)))
            .collect();
        let own = known.len();
        for defect in registry.defects().iter().filter(|it| sound.takes_defect(&it.name)) {
            known.push(mutant(
                &defect.name,
                &defect.description,
                sound.clone().defect(&defect.name)?,
            ));
        }
        let mut chosen = match (self.all_mutants, own) {
            (false, _) => Vec::new(),
            (true, 0) if known.is_empty() => {
                return Err(Diagnostic::new("the model has no mutants and no defects")
                    .hint("give --mutant FILE for each scenario that has a fault"));
            }
            (true, 0) => known.clone(),
            (true, _) => known[..own].to_vec(),
        };
        for name in &self.mutants {
            chosen.push(match known.iter().find(|it| it.name.eq_ignore_ascii_case(name)) {
                Some(known) => known.clone(),
                None if name.contains(['.', '/']) => {
                    let scenario = Scenario::load_with(registry, name.as_ref(), None)?;
                    protect(scenario.files(), &self.searching.html)?;
                    mutant(name, "", scenario)
                }
                None => {
                    return Err(Diagnostic::new(format!("there is no mutant or defect `{name}`"))
                        .hint(suggest(name, known.iter().map(|it| &it.name))));
                }
            });
        }
        Ok(chosen)
    }
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..1.0).contains(share)).ok_or("it is from 0 up to 1")
}
