use std::{path::PathBuf, sync::Arc};

use clap::Args;
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;
use simwatch_report::Render;
use simwatch_runner::{Registry, Subject};
use simwatch_search::{self as search, Goal, Pick, StepResponse};

use super::{
    run_command,
    searching::{Aim, Searching},
};
use crate::commands::{output::protect, parse, setup::Setup};

/// Map how badly a closed loop behaves over its set points, and find its worst cases
#[derive(Args)]
pub(in crate::commands) struct Explore {
    /// A scenario whose `vary` says what may change
    scenario: PathBuf,

    /// smoothness, normalised-smoothness, responsiveness, stability or liveness [default: all but
    /// the second, unless --minimize or --maximize is given]
    #[arg(long = "objective", value_name = "NAME", value_delimiter = ',', value_parser = parse::<StepResponse>)]
    objectives: Vec<StepResponse>,

    /// Fail if some run takes an objective beyond this value
    #[arg(long = "limit", value_name = "NAME=VALUE", value_parser = parse_limit)]
    limits: Vec<(String, f64)>,

    /// The input that is the set point [default: the model's]
    #[arg(long, value_name = "INPUT")]
    set_point: Option<String>,

    /// The signal that follows it [default: the model's]
    #[arg(long, value_name = "SIGNAL")]
    output: Option<String>,

    /// Judge each point by its mean over seeds 1 to N, which takes N runs for each of the budget
    /// [default: one run, on the scenario's seed]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1000))]
    seeds: Option<u64>,

    /// The cells along each side of a heat map
    #[arg(long, value_name = "N", default_value_t = search::Explore::default().grid)]
    grid: usize,

    /// How many of each objective's worst regions to search
    #[arg(long, value_name = "N", default_value_t = search::Explore::default().regions)]
    regions: usize,

    /// A map that --out saved, from which --region picks
    #[arg(long = "from-map", value_name = "FILE", requires = "picks")]
    map: Option<PathBuf>,

    /// Search only this region of the map, as OBJECTIVE:NUMBER or OBJECTIVE@X,Y
    #[arg(long = "region", value_name = "REGION", requires = "map")]
    picks: Vec<String>,

    /// Simulate every point, even those that a regression rules out
    #[arg(long)]
    no_surrogate: bool,

    /// Spend the whole budget on random points, as a baseline
    #[arg(long, conflicts_with = "map")]
    random: bool,

    #[command(flatten)]
    aim: Aim,

    #[command(flatten)]
    searching: Searching,

    #[command(flatten)]
    setup: Setup,
}

impl Explore {
    pub(super) fn execute(self, registry: &Arc<Registry>) -> Result<Verdict, Diagnostic> {
        let scenario = self.setup.load(registry, &self.scenario)?.without_expectations();
        let scenario = if self.seeds.is_some() { scenario.seed(1) } else { scenario };
        protect(&self.map, &self.searching.html)?;
        let picks = self.map.as_ref().map(|map| Pick::read(map, scenario.space(), &self.picks));
        let picks = picks.transpose()?.unwrap_or_default();

        let reported = self.aim.objective(&scenario.blank(&[])?)?;
        let mut responses = self.objectives.clone();
        if responses.is_empty() && reported.is_none() {
            responses.extend(StepResponse::USUAL.into_iter().filter(|_| picks.is_empty()));
        }
        let named = self.limits.iter().map(|limit| &limit.0).chain(picks.iter().map(|it| &it.goal));
        let is_reported =
            |name: &&String| reported.iter().any(|it| it.to_string().eq_ignore_ascii_case(name));
        responses.extend(
            named
                .filter(|name| !is_reported(name))
                .filter_map(|name| name.parse::<StepResponse>().ok()),
        );
        // Liveness tells a smooth or stable output from one that never arrives.
        responses.extend((!responses.is_empty()).then_some(StepResponse::Liveness));
        let mut goals = Vec::new();
        for goal in responses.into_iter().map(Goal::Response).chain(reported.map(Goal::Reported)) {
            goals.extend((!goals.contains(&goal)).then_some(goal));
        }

        let (input, output) = scenario.model().closed_loop().unzip();
        let input = self.set_point.or(input.map(String::from));
        let explore = search::Explore {
            goals,
            closed_loop: input.zip(self.output.or(output.map(String::from))),
            limits: self.limits,
            grid: self.grid,
            regions: self.regions,
            picks,
            has_surrogate: !self.no_surrogate,
            is_random: self.random,
        };
        let search = self.searching.search(&scenario)?;
        let on_seed = |seed| Arc::new(scenario.clone().seed(seed)) as Arc<dyn Subject>;
        let others: Vec<_> = (2..=self.seeds.unwrap_or(1)).map(on_seed).collect();
        let (subject, progress) = (Arc::new(scenario.clone()), Searching::progress());
        let mut found = explore.run_over_seeds(subject, &others, &search, progress)?;
        self.searching.output.print(|| found.to_text(), || found.to_json())?;
        if self.searching.html.is_some() {
            found.replay(&scenario.with_plots(), run_command)?;
            self.searching.write_page(found.to_page())?;
        }
        Ok(found.verdict())
    }
}

fn parse_limit(text: &str) -> Result<(String, f64), String> {
    let (name, value) = text.rsplit_once('=').unwrap_or_default();
    let value = value.trim().parse().map_err(|_| "write NAME=VALUE, as in liveness=0.02")?;
    Ok((name.trim().to_owned(), value))
}
