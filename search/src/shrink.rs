use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_kernel::Random;
use simwatch_monitors::Report;
use simwatch_runner::{Case, Focus, Gathering, Jobs, Subject};

/// How long random tries go on with no gain, in items run. A run's cost is close to its items.
const PATIENCE: usize = 30_000;

/// A tiny case has few subsets, and soon runs out of new things to try.
const TRIES_PER_SUBSET: usize = 50;

/// Cuts a failing case down to few items that fail in the same way.
///
/// Delta debugging comes first. A failure that hangs on a coincidence of timing soon stalls it,
/// since any removal moves everything after. Random subsets with other seeds, and with the items
/// drawn together, then look for the same coincidence in a smaller case.
#[derive(Clone, Debug)]
pub struct Shrink {
    /// The monitor or kind of failure to keep. The default is whichever comes first in the run.
    pub failure: Option<String>,
    /// When to settle for the best so far. Until then the result is the same on any machine.
    pub time_limit: Duration,
    /// The threads to use.
    pub jobs: Jobs,
}

impl Default for Shrink {
    fn default() -> Self {
        Self { failure: None, time_limit: Duration::from_secs(25), jobs: Jobs::default() }
    }
}

/// The outcome of shrinking.
#[derive(Clone, Debug)]
pub struct Shrunk {
    /// The monitor or kind of failure that was kept.
    pub failure: String,
    /// The smallest case found.
    pub case: Case,
    /// That case's full report.
    pub report: Report,
    /// How many cases were judged.
    pub runs: u64,
    /// False if time ran out or it was interrupted, so that a smaller case may be within reach.
    pub is_complete: bool,
}

impl Shrink {
    /// Shrinks the subject as it stands, telling `progress` of each smaller case. Gives `None` if
    /// it does not fail.
    pub fn run(
        &self,
        subject: &dyn Subject,
        mut progress: impl FnMut(&Case),
    ) -> Result<Option<Shrunk>, Diagnostic> {
        let (started, best) = (Instant::now(), subject.whole());
        let run_whole =
            |case: &Case| subject.run_case(case, Focus::Everything, &|| ControlFlow::Continue(()));
        let report = run_whole(&best)?;
        let violations = report.violations();
        let names = || violations.iter().map(|violation| violation.0);
        let failure = match (&self.failure, names().next()) {
            (_, None) => return Ok(None),
            (None, Some(first)) => first,
            (Some(wanted), _) => {
                names().find(|name| name.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
                    Diagnostic::new(format!("this run has no failure `{wanted}`"))
                        .hint(suggest(wanted, names()))
                })?
            }
        };
        let mut runs = 1;
        let is_late = || started.elapsed() > self.time_limit;
        let case = fewest_items(subject, best, &mut |candidates| {
            let candidates = candidates.take_while(|_| !is_late());
            let found = self.first_failing(subject, (failure, &is_late), candidates, &mut runs)?;
            Ok(found.inspect(&mut progress))
        })?;
        let is_complete = !is_late() && !self.jobs.is_interrupted();
        Ok(Some(Shrunk {
            failure: failure.to_owned(),
            report: run_whole(&case)?,
            case,
            runs,
            is_complete,
        }))
    }

    fn first_failing(
        &self,
        subject: &dyn Subject,
        (failure, is_late): (&str, &(dyn Fn() -> bool + Sync)),
        candidates: impl Iterator<Item = Case>,
        runs: &mut u64,
    ) -> Result<Option<Case>, Diagnostic> {
        let mut found = Ok(None);
        self.jobs.run(
            candidates,
            |case, go_on| {
                let go_on = || if is_late() { ControlFlow::Break(()) } else { go_on() };
                let report = subject.run_case(&case, Focus::On(failure), &go_on)?;
                Ok(fails(&report, failure).then_some(case))
            },
            |result| {
                (*runs, found) = (*runs + 1, result);
                if matches!(found, Ok(None)) {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            },
        );
        found
    }
}

pub(crate) fn fails(report: &Report, failure: &str) -> bool {
    report.violations().iter().any(|violation| violation.0 == failure)
}

/// Gives the first of some cases that still fails.
pub(crate) type Judge<'a> =
    dyn FnMut(&mut dyn Iterator<Item = Case>) -> Result<Option<Case>, Diagnostic> + 'a;

/// The smallest case that it can find from `failing`.
pub(crate) fn fewest_items<'a>(
    subject: &'a dyn Subject,
    failing: Case,
    judge: &'a mut Judge<'a>,
) -> Result<Case, Diagnostic> {
    let mut random = Random::new(failing.seed, "shrink");
    let mut search = Search { subject, best: failing, judge };
    search.remove_chunks()?;
    while search.try_at_random(&mut random)? {}
    search.remove_chunks()?;
    Ok(search.best)
}

struct Search<'a> {
    subject: &'a dyn Subject,
    best: Case,
    judge: &'a mut Judge<'a>,
}

impl Search<'_> {
    /// Delta debugging: drops ever smaller runs of items, until no single one can go.
    fn remove_chunks(&mut self) -> Result<(), Diagnostic> {
        let mut size = self.best.kept.len().div_ceil(2);
        while size > 0 {
            let best = self.best.clone();
            // Late items cannot have caused an early failure, so they are tried first.
            let candidates = (0..best.kept.len()).step_by(size).rev().map(|start| {
                let mut case = best.clone();
                case.kept.drain(start..best.kept.len().min(start + size));
                case
            });
            let gained =
                self.adopt_first_failing(candidates.take(PATIENCE / best.kept.len().max(1) + 2))?;
            size = if gained { size.min(self.best.kept.len().div_ceil(2)) } else { size / 2 };
        }
        Ok(())
    }

    fn try_at_random(&mut self, random: &mut Random) -> Result<bool, Diagnostic> {
        let (best, count) = (self.best.clone(), self.best.kept.len());
        // Threads draw candidates ahead of need, which must not move the next round's stream.
        let round = random.fork(0);
        random.bits();
        let (all, tries) = (
            self.subject.whole().kept,
            (PATIENCE / (count + 2)).min(TRIES_PER_SUBSET << count.min(10)),
        );
        let candidates = (0..tries as u64).take_while(|_| count > 1).map(|index| {
            let mut random = round.fork(index);
            let size = count - 1 - random.below(count.div_ceil(3));
            // The items that make the coincidence in a smaller case may have been removed long ago.
            let mut kept = if random.below(2) == 0 { best.kept.clone() } else { all.clone() };
            while kept.len() > size {
                kept.swap_remove(random.below(kept.len()));
            }
            kept.sort_unstable();
            let gathering =
                [Gathering::None, Gathering::AtOnce, Gathering::AtOnceInOnePlace][random.below(3)];
            Case { kept, gathering, seed: 1 + random.below(1_000_000) as u64, ..best.clone() }
        });
        self.adopt_first_failing(candidates)
    }

    /// Makes the first candidate that still fails the best, and says whether there was one.
    fn adopt_first_failing(
        &mut self,
        candidates: impl Iterator<Item = Case>,
    ) -> Result<bool, Diagnostic> {
        let found = (self.judge)(&mut candidates.filter(|case| self.subject.is_valid(case)))?;
        Ok(found.map(|case| self.best = case).is_some())
    }
}
