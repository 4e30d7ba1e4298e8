//! How many seeded faults a suite would show to the person who reads its outputs.

use std::sync::Arc;

use simwatch_diagnostics::Diagnostic;
use simwatch_runner::{Case, Subject};

use super::{Strategy, TestSuite, bench};
use crate::Search;

/// The subject of a suite, with one fault.
#[derive(Clone)]
pub struct Mutant {
    /// What reports call it.
    pub name: String,
    /// What is wrong with it.
    pub description: String,
    /// It runs the suite's cases.
    pub subject: Arc<dyn Subject>,
}

/// What a suite shows of some mutants.
#[derive(Clone, Debug, PartialEq)]
pub struct Revealed {
    /// The deviation above which a fault is taken to be seen.
    pub threshold: f64,
    /// One for each mutant.
    pub mutants: Vec<MutantResult>,
}

/// What a suite shows of one mutant.
#[derive(Clone, Debug, PartialEq)]
pub struct MutantResult {
    /// The mutant's name.
    pub name: String,
    /// What is wrong with it.
    pub description: String,
    /// The largest root mean square difference from a sound output, as a share of that output's
    /// range. It is infinite if the mutant broke.
    pub deviation: f64,
    /// The place of the test that has it.
    pub test: usize,
}

impl Revealed {
    /// How many are revealed.
    pub fn count(&self) -> usize {
        self.mutants.iter().filter(|mutant| mutant.deviation > self.threshold).count()
    }

    /// The share that is revealed.
    pub fn rate(&self) -> f64 {
        self.count() as f64 / self.mutants.len() as f64
    }
}

impl TestSuite {
    /// Runs every test on every mutant of `sound`, beyond the search's budget, and sets
    /// [`revealed`](Self::revealed). A mutant keeps the parameters and inputs in which it differs.
    pub fn try_on(
        &mut self,
        (sound, mutants): (&dyn Subject, &[Mutant]),
        threshold: f64,
        search: &Search,
        progress: impl FnMut(u64, u64),
    ) -> Result<(), Diagnostic> {
        if self.lens.outputs.is_empty() {
            return Err(Diagnostic::new("a mutant shows in the outputs, and the model names none")
                .hint("give --output SIGNAL for each signal that a person will read"));
        }
        if self.tests.is_empty() || mutants.is_empty() || self.effort.cut_short.is_some() {
            return Ok(());
        }
        let budget = (mutants.len() * self.tests.len()) as u64;
        let mut trials =
            Search { budget, out: None, ..search.clone() }.begin("", sound, progress)?;
        let expected =
            self.tests.iter().map(|it| self.lens.profile(Strategy::Vectors, &it.case, &it.outcome));
        let (expected, mut results): (Vec<_>, _) = (expected.collect(), Vec::new());
        for Mutant { name, description, subject } in mutants {
            let cases = self
                .tests
                .iter()
                .map(|test| transplant(&test.case, &sound.whole(), subject.whole()));
            let cases =
                cases.collect::<Result<Vec<_>, _>>().map_err(|error| error.in_file(name))?;
            let profiles =
                trials.run(&bench::measure(subject, &self.lens, Strategy::Vectors)?, &cases)?;
            let deviations = profiles.iter().zip(&expected).map(|(profile, expected)| {
                profile.as_ref().map_or(f64::INFINITY, |it| self.lens.deviation(&it[1..], expected))
            });
            let largest = deviations.enumerate().min_by(|a, b| b.1.total_cmp(&a.1));
            results.extend(largest.map(|(test, deviation)| MutantResult {
                name: name.clone(),
                description: description.clone(),
                deviation,
                test,
            }));
        }
        self.effort.cut_short = trials.finish()?.cut_short;
        self.revealed =
            self.effort.cut_short.is_none().then_some(Revealed { threshold, mutants: results });
        Ok(())
    }
}

/// The mutant's own case, with whatever the test changed in the sound one.
fn transplant(test: &Case, sound: &Case, mut mutant: Case) -> Result<Case, Diagnostic> {
    let overwritten = |name: &str| {
        Diagnostic::new(format!("the mutant differs in `{name}`, which the tests set"))
            .hint("take that out of `vary`, or put the fault elsewhere")
    };
    let own = mutant.settings.clone();
    let parameters = test.settings.parameters().zip(sound.settings.parameters());
    for ((quantity, value), (_, usual)) in parameters.filter(|(own, usual)| own.1 != usual.1) {
        mutant.settings.set_parameter(&quantity.name, value)?;
        if own.parameter(&quantity.name) != usual {
            return Err(overwritten(&quantity.name));
        }
    }
    let inputs = test.settings.inputs().zip(sound.settings.inputs());
    for ((quantity, waveform), _) in inputs.filter(|(own, usual)| own.1 != usual.1) {
        mutant.settings.set_input(&quantity.name, waveform.clone())?;
    }
    Ok(Case { seed: test.seed, ..mutant })
}
