//! The runs of one falsification, and what they have shown so far.

use std::sync::{Arc, Mutex, PoisonError};

use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Report;
use simwatch_runner::{Case, Focus, Subject};

use super::{Standing, reading::Targets, strategy::Guidance};
use crate::{Measure, Trials, shrink::fails};

/// Whole reports of violations, by case, so that the one that is shown need not be run again.
type Violations = Arc<Mutex<Vec<(Case, Report)>>>;

type Failing = Result<Option<Case>, Diagnostic>;

pub(super) struct Hunt<'p> {
    pub(super) trials: Trials<'p>,
    pub(super) standings: Vec<Standing>,
    /// The first violation, and which run it was.
    pub(super) violation: Option<(u64, Case)>,
    /// The run of the least cost.
    pub(super) nearest: Option<(f64, Case)>,
    /// Each run that lowered the cost, and to what.
    pub(super) history: Vec<(u64, f64)>,
    pub(super) error: Option<Diagnostic>,
    targets: Arc<Targets>,
    measure: Measure,
    violations: Violations,
    stops_at_violation: bool,
}

impl<'p> Hunt<'p> {
    pub(super) fn new(
        trials: Trials<'p>,
        subject: Arc<dyn Subject>,
        targets: Targets,
        stops_at_violation: bool,
    ) -> Result<Self, Diagnostic> {
        let (targets, violations) = (Arc::new(targets), Violations::default());
        let (own, kept) = (targets.clone(), violations.clone());
        let measure = Measure::new(subject, &[], move |case, outcome| {
            if own.violation(&outcome.report).is_some() {
                keep(&kept, case, &outcome.report);
            }
            own.numbers(&outcome.report)
        })?;
        Ok(Self {
            trials,
            standings: targets.monitors.iter().map(Standing::new).collect(),
            violation: None,
            nearest: None,
            history: Vec::new(),
            error: None,
            targets,
            measure,
            violations,
            stops_at_violation,
        })
    }

    /// The guidance of each case, or `None` once the search is over.
    pub(super) fn attempt(
        &mut self,
        cases: Result<Vec<Case>, Diagnostic>,
    ) -> Option<Vec<Option<Guidance>>> {
        let before = self.trials.used();
        let ran = cases.and_then(|cases| Ok((self.trials.run(&self.measure, &cases)?, cases)));
        let (results, cases) = ran.map_err(|error| self.error = Some(error)).ok()?;
        let runs = (before + 1..).zip(cases).zip(results).map(|((number, case), numbers)| {
            let reading = self.targets.read(&numbers?)?;
            self.standings
                .iter_mut()
                .zip(reading.marks)
                .for_each(|(standing, mark)| standing.add(mark));
            if reading.is_violated && self.violation.is_none() {
                self.violation = Some((number, case.clone()));
            }
            if self.nearest.as_ref().is_none_or(|nearest| reading.cost < nearest.0) {
                self.history.push((number, reading.cost));
                self.nearest = Some((reading.cost, case));
            }
            Some(reading.guidance)
        });
        let guidance = runs.collect();
        self.forget_violations_but(self.violation.as_ref().map(|violation| &violation.1));
        let is_done = self.stops_at_violation && self.violation.is_some();
        (!is_done && self.trials.left() > 0).then_some(guidance)
    }

    /// A violating case's report, and the name of what it violates. A resumed search, which knows
    /// only that run's numbers, repeats it.
    pub(super) fn report(&self, case: &Case) -> Result<(Report, Option<String>), Diagnostic> {
        let kept = self.violations.lock().unwrap_or_else(PoisonError::into_inner);
        let report = match kept.iter().find(|entry| entry.0 == *case) {
            Some((_, report)) => report.clone(),
            None => self
                .measure
                .subject()
                .run_case(case, Focus::Everything, &|| std::ops::ControlFlow::Continue(()))?,
        };
        let name = self.targets.violation(&report).map(str::to_owned);
        Ok((report, name))
    }

    /// A function that gives the first of some cases to violate `name`, running `width` at a time.
    pub(super) fn judge(
        &mut self,
        name: String,
    ) -> Result<impl FnMut(&mut dyn Iterator<Item = Case>, usize) -> Failing, Diagnostic> {
        let kept = self.violations.clone();
        let measure = Measure::new(self.measure.subject().clone(), &[], move |case, outcome| {
            let fails = fails(&outcome.report, &name);
            if fails {
                keep(&kept, case, &outcome.report);
            }
            vec![fails.into()]
        })?;
        Ok(move |cases: &mut dyn Iterator<Item = Case>, width| {
            while self.trials.left() > 0
                && let batch = cases.take(width).collect::<Vec<_>>()
                && !batch.is_empty()
            {
                let results = self.trials.run(&measure, &batch)?;
                if let Some(first) = results.iter().position(|it| it.as_deref() == Some(&[1.0])) {
                    self.forget_violations_but(Some(&batch[first]));
                    return Ok(batch.into_iter().nth(first));
                }
            }
            Ok(None)
        })
    }

    fn forget_violations_but(&self, case: Option<&Case>) {
        let mut kept = self.violations.lock().unwrap_or_else(PoisonError::into_inner);
        kept.retain(|entry| Some(&entry.0) == case);
        kept.truncate(1);
    }
}

fn keep(violations: &Violations, case: &Case, report: &Report) {
    violations.lock().unwrap_or_else(PoisonError::into_inner).push((case.clone(), report.clone()));
}
