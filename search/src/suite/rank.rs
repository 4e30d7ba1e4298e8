//! Orders given scenarios for a rig on which time is short.

use std::sync::Arc;

use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::Time;
use simwatch_runner::Subject;

use super::{
    Strategy, Test, TestSuite,
    bench::{self, Survey},
    merit::Merit,
};
use crate::{Search, Violations};

/// How to choose among scenarios of one model.
#[derive(Clone, Debug)]
pub struct Rank {
    /// What makes a scenario worth its time.
    pub strategy: Strategy,
    /// The signals that a person will read.
    pub outputs: Vec<String>,
    /// How long the rig is to be had.
    pub rig_time: Time,
    /// What each scenario costs beside its own duration.
    pub setup_time: Time,
}

impl Rank {
    /// Simulates each scenario twice, whatever the search's budget. Those that violate a
    /// requirement come first; then each adds the most, for its time, to those before it.
    pub fn run(
        &self,
        subjects: &[Arc<dyn Subject>],
        search: &Search,
        progress: impl FnMut(u64, u64),
    ) -> Result<TestSuite, Diagnostic> {
        let (strategy, mut survey) = (self.strategy, Survey::new(&self.outputs, self.strategy)?);
        let first =
            subjects.first().ok_or_else(|| Diagnostic::new("there is no scenario to rank"))?;
        let identities: Vec<u64> = subjects.iter().map(|subject| subject.identity()).collect();
        let search = Search { budget: 2 * subjects.len() as u64, ..search.clone() };
        let mut trials = search.begin(&format!("{self:?} {identities:?}"), &**first, progress)?;
        let mut sound = Vec::new();
        for subject in subjects {
            let duration = survey.add(&mut trials, subject, &[subject.whole()])?.pop().flatten();
            sound.extend(duration.map(|duration| (subject, duration + self.setup_time)));
        }
        let (lens, mut random, mut pool) = (survey.lens(), trials.random("rank"), Vec::new());
        let groups = lens.groups(strategy, &first.whole());
        let mut violations = Violations::default();
        for (subject, cost) in sound {
            let measure = bench::measure(subject, &lens, strategy)?;
            let Some(mut profile) = trials.run(&measure, &[subject.whole()])?.pop().flatten()
            else {
                continue;
            };
            let is_violated = violations.note(profile.remove(0), &subject.whole());
            if lens.groups(strategy, &subject.whole()) != groups {
                return Err(Diagnostic::new("the scenarios have different inputs")
                    .hint("rank those of one model at a time"));
            }
            profile
                .extend((strategy == Strategy::Random).then(|| random.unit() * cost.as_secs_f64()));
            pool.push((subject, cost, is_violated, profile));
        }
        let effort = trials.finish()?;

        let profiles: Vec<&[f64]> = pool.iter().map(|it| &it.3[..]).collect();
        if !pool.is_empty() && profiles.iter().all(|profile| profile.is_empty()) {
            return Err(super::no_coverage(strategy));
        }
        if let Some(cheapest) = pool.iter().map(|it| it.1).min().filter(|it| *it > self.rig_time) {
            return Err(Diagnostic::new(format!("no scenario fits into {}", self.rig_time))
                .hint(format!("the shortest takes {cheapest}")));
        }
        let merit = Merit::new(strategy, (&groups, lens.idle(strategy, &first.whole())), &profiles);
        let cost = |test: usize| pool[test].1.as_nanos() as f64;
        let limits = (pool.len(), self.rig_time.as_nanos() as f64);
        let order = merit.rank(&profiles, (&cost, &|test| pool[test].2), limits);
        let test = |at: usize| {
            let (subject, cost, ..) = pool[at];
            let test = Test::new(subject.blank(&[])?.subject, subject, subject.whole(), &lens)?;
            Ok::<_, Diagnostic>(Test { rig_time: Some(cost), ..test })
        };
        let tests = order.iter().copied().map(test).collect::<Result<_, _>>()?;
        let value = merit.of(&order.iter().map(|at| profiles[*at]).collect::<Vec<_>>());
        let mut suite = TestSuite::new(strategy, value, tests, &survey, effort);
        for at in (0..pool.len()).filter(|at| !order.contains(at)) {
            suite.left_out.push(pool[at].0.blank(&[])?.subject);
        }
        if let Some((subject, ..)) = pool.iter().find(|it| it.2) {
            violations.keep(&Search::default(), &***subject)?;
            violations.file = Some(subject.blank(&[])?.subject.into());
        }
        suite.subject = simwatch_report::counted(subjects.len() as u64, "scenario");
        suite.violations = violations;
        Ok(suite)
    }
}
