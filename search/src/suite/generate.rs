//! Chooses a suite among a scenario's variations, by annealing it as a whole.

use std::{path::Path, sync::Arc};

use simwatch_diagnostics::Diagnostic;
use simwatch_kernel::Random;
use simwatch_runner::{Case, Space, Subject};

use super::{
    Strategy, Test, TestSuite,
    bench::{self, Survey},
    merit::Merit,
};
use crate::{
    Measure, Search, Trials, Violations,
    sampling::{Bounds, accepts, cases_at, gaussian, require_variation},
    tables::for_results,
};

const LARGEST: usize = 200;
/// So many random runs, the same for every seed and strategy, give the outputs' ranges.
const SURVEYED: usize = 16;
/// The first suite is picked from random runs: this share of the budget, and at most so many.
const POOL_SHARE: u64 = 4;
const LARGEST_POOL: usize = 4000;
const LEAST_BATCH: usize = 8;
/// The noise on a coordinate falls from the first to the second as the budget is spent.
const EXPLORING: f64 = 0.5;
const EXPLOITING: f64 = 0.1;
/// The first temperature, as a share of one test's part in the suite's merit.
const WARMTH: f64 = 0.02;

/// What suite to generate.
#[derive(Clone, Debug)]
pub struct Generate {
    /// How many tests it has.
    pub size: usize,
    /// How they are chosen.
    pub strategy: Strategy,
    /// The signals that a person will read.
    pub outputs: Vec<String>,
}

struct Candidate {
    point: Vec<f64>,
    case: Case,
    profile: Vec<f64>,
}

fn profiles(tests: &[Candidate]) -> Vec<&[f64]> {
    tests.iter().map(|test| &test.profile[..]).collect()
}

struct Runs<'p> {
    trials: Trials<'p>,
    measure: Measure,
    violations: Violations,
}

impl Runs<'_> {
    /// `None` where the model broke. With the budget spent, there are fewer.
    fn run(&mut self, points: Vec<Vec<f64>>) -> Result<Vec<Option<Candidate>>, Diagnostic> {
        let cases = cases_at(&**self.measure.subject(), &points)?;
        let results = self.trials.run(&self.measure, &cases)?;
        let candidates = results.into_iter().zip(points.into_iter().zip(cases));
        let candidates = candidates.map(|(numbers, (point, case))| {
            let mut profile = numbers?;
            self.violations.note(profile.remove(0), &case);
            Some(Candidate { point, case, profile })
        });
        Ok(candidates.collect())
    }
}

impl Generate {
    /// Runs it. `progress` is told the runs so far and the budget.
    pub fn run(
        &self,
        subject: Arc<dyn Subject>,
        search: &Search,
        progress: impl FnMut(u64, u64),
    ) -> Result<TestSuite, Diagnostic> {
        let (size, strategy, space) = (self.size, self.strategy, subject.space());
        let mut survey = Survey::new(&self.outputs, strategy)?;
        self.check(space, search.budget)?;
        let mut trials = search.begin(&format!("{self:?}"), &*subject, progress)?;
        let (whole, mut random) = (Bounds::whole(space.dimensions()), Random::new(0, "survey"));
        let points: Vec<_> = (0..SURVEYED).map(|_| whole.uniform(&mut random)).collect();
        survey.add(&mut trials, &subject, &cases_at(&*subject, &points)?)?;

        let (lens, mut random) = (survey.lens(), trials.random("suite"));
        let measure = bench::measure(&subject, &lens, strategy)?;
        let wanted = match strategy {
            Strategy::Random => size,
            _ => LARGEST_POOL.min((trials.left() / POOL_SHARE) as usize).max(size),
        };
        let (mut runs, mut pool) =
            (Runs { trials, measure, violations: Violations::default() }, Vec::new());
        while pool.len() < wanted && runs.trials.left() > 0 {
            let points = (pool.len()..wanted).map(|_| whole.uniform(&mut random));
            pool.extend(runs.run(points.collect())?.into_iter().flatten());
        }
        let pooled = profiles(&pool);
        let groups = lens.groups(strategy, &subject.whole());
        let merit = Merit::new(strategy, (&groups, lens.idle(strategy, &subject.whole())), &pooled);
        let is_coverage = matches!(merit, Merit::Coverage);
        if is_coverage && !pool.is_empty() && pooled.iter().all(|profile| profile.is_empty()) {
            runs.trials.finish()?;
            return Err(super::no_coverage(strategy));
        }
        let chosen = merit.rank(&pooled, (&|_| 1.0, &|_| false), (size, f64::INFINITY));
        let mut pool: Vec<Option<Candidate>> = pool.into_iter().map(Some).collect();
        let mut suite: Vec<Candidate> = chosen.iter().filter_map(|at| pool[*at].take()).collect();
        if strategy != Strategy::Random && !suite.is_empty() {
            anneal(&mut runs, &mut suite, (&merit, space), &mut random)?;
        }

        // So that a reader with little time can stop early.
        let best = profiles(&suite);
        let order = merit.rank(&best, (&|_| 1.0, &|_| false), (size, f64::INFINITY));
        let Runs { trials, mut violations, .. } = runs;
        let (search, mut tests) = (for_results(&trials), Vec::new());
        for (number, at) in (1..).zip(order) {
            let name = format!("test-{number:0width$}", width = size.ilog10() as usize + 1);
            tests.push(Test::new(name, &subject, suite[at].case.clone(), &lens)?);
        }
        let prefix = search.out.as_deref().map(|out| free_prefix(out, &tests)).unwrap_or_default();
        for (number, test) in (1..).zip(&mut tests) {
            let comment = format!("Test {number} of {size}, chosen by {strategy}");
            test.file =
                search.keep(&format!("{prefix}{}", test.name), &comment, &*subject, &test.case)?;
        }
        violations.keep(&search, &*subject)?;
        let mut suite = TestSuite::new(strategy, merit.of(&best), tests, &survey, trials.finish()?);
        (suite.subject, suite.violations) = (subject.blank(&[])?.subject, violations);
        Ok(suite)
    }

    fn check(&self, space: &Space, budget: u64) -> Result<(), Diagnostic> {
        require_variation(space)?;
        let (size, least) = (self.size, (SURVEYED + self.size) as u64);
        if !(1..=LARGEST).contains(&size) {
            Err(Diagnostic::new(format!("a suite cannot have {size} tests"))
                .hint(format!("it has from 1 to {LARGEST}")))
        } else if budget < least {
            Err(Diagnostic::new(format!("a budget of {budget} is too small for {size} tests"))
                .hint(format!("allow at least {least} simulations")))
        } else {
            Ok(())
        }
    }
}

/// What to put before the tests' names, so that they are not mixed up with an earlier suite's.
fn free_prefix(folder: &Path, tests: &[Test]) -> String {
    let is_free = |prefix: &String| {
        tests.iter().all(|test| {
            match std::fs::read(folder.join(format!("{prefix}{}.ron", test.name))) {
                Ok(held) => {
                    test.scenario.as_ref().is_some_and(|own| held.ends_with(own.as_bytes()))
                }
                Err(_) => true,
            }
        })
    };
    let numbered = (2_u64..).map(|number| format!("suite-{number}-"));
    [String::new()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
}

/// Each step varies every test. A variation takes its test's place if the suite is the better for it.
fn anneal(
    runs: &mut Runs<'_>,
    suite: &mut [Candidate],
    (merit, space): (&Merit, &Space),
    random: &mut Random,
) -> Result<(), Diagnostic> {
    let distances = (0..suite.len()).map(|place| merit.distances(&profiles(suite), place));
    let mut distances: Vec<Vec<f64>> = distances.collect();
    let (budget, mut value) = (runs.trials.left(), merit.given(&profiles(suite), &distances));
    // It gives the suite's new worth, and leaves the test that was there in `test`.
    let mut swap = |suite: &mut [Candidate], at: usize, test: &mut Candidate| {
        std::mem::swap(&mut suite[at], test);
        let row = merit.distances(&profiles(suite), at);
        distances.iter_mut().zip(&row).for_each(|(other, distance)| other[at] = *distance);
        distances[at] = row;
        merit.given(&profiles(suite), &distances)
    };
    while runs.trials.left() > 0 {
        let left = runs.trials.left() as f64 / budget as f64;
        let noise = EXPLOITING + (EXPLORING - EXPLOITING) * left;
        let turns = (0..suite.len()).cycle().take(LEAST_BATCH.next_multiple_of(suite.len()));
        let points = turns.clone().map(|at| varied(&suite[at].point, space, noise, random));
        for (at, test) in turns.zip(runs.run(points.collect())?) {
            let Some(mut test) = test else { continue };
            let new_value = swap(suite, at, &mut test);
            // Coverage is nearly full from the start, so a share of it would be too much to risk.
            let warmth = if matches!(merit, Merit::Coverage) { 0.0 } else { WARMTH * left * left };
            if accepts(new_value - value, warmth * value / suite.len() as f64, random) {
                value = new_value;
            } else {
                swap(suite, at, &mut test);
            }
        }
    }
    Ok(())
}

/// Adds noise to some values of one input, or stretches one over its neighbours, which moves a
/// switch in time.
fn varied(point: &[f64], space: &Space, noise: f64, random: &mut Random) -> Vec<f64> {
    let mut point = point.to_vec();
    let mut rest = &mut point[..];
    let sure = random.below(space.axes.len());
    for (index, axis) in space.axes.iter().enumerate() {
        let own = rest.split_off_mut(..axis.dimensions()).expect("a point has every axis");
        if index != sure && random.unit() > noise {
            continue;
        }
        let (from, to) = (random.below(own.len()), random.below(own.len()));
        if from != to && random.below(3) == 0 {
            let value = own[from];
            own[from.min(to)..=from.max(to)].fill(value);
        } else {
            let share = random.unit();
            for (at, value) in own.iter_mut().enumerate() {
                if at == from || random.unit() < share {
                    *value = (*value + noise * gaussian(random)).clamp(0.0, 1.0);
                }
            }
        }
    }
    point
}
