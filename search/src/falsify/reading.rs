//! What falsification takes from a run's report, and its form as the numbers of a `Measure`.

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_monitors::{Lead, MonitorReport, Need, Report, Summary};

use super::strategy::Guidance;
use crate::Objective;

/// What is searched for.
pub(super) struct Targets {
    /// The monitors that count, as a run that has not begun reports them.
    pub(super) monitors: Vec<MonitorReport>,
    /// The model's metrics, if its own failures, such as a collision, count too.
    metrics: Option<Summary>,
    objective: Option<Objective>,
}

/// How one requirement fared in one run.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    /// Infinite if it has none.
    pub(super) margin: f64,
    pub(super) is_exercised: bool,
    pub(super) is_inconclusive: bool,
    pub(super) is_violated: bool,
}

pub(super) struct Reading {
    pub(super) is_violated: bool,
    /// What the search reports the least of: the objective's cost, or else the least margin.
    pub(super) cost: f64,
    pub(super) marks: Vec<Mark>,
    pub(super) guidance: Guidance,
}

impl Targets {
    /// With no `names`, everything counts.
    pub(super) fn new(
        blank: Report,
        names: &[String],
        objective: Option<Objective>,
    ) -> Result<Self, Diagnostic> {
        if let Some(name) = names.iter().find(|name| blank.monitor(name).is_none()) {
            return Err(Diagnostic::new(format!("the scenario has no requirement `{name}`"))
                .hint(suggest(name, blank.monitors.iter().map(|monitor| &monitor.name))));
        }
        let Report { mut monitors, metrics, subject, .. } = blank;
        if monitors.is_empty() && objective.is_none() {
            return Err(Diagnostic::new("there is no requirement to falsify")
                .in_file(subject)
                .hint("list a specification in `monitors`, or add one with `--monitor FILE`"));
        }
        let is_named = |name: &str| names.iter().any(|wanted| wanted.eq_ignore_ascii_case(name));
        monitors.retain(|monitor| names.is_empty() || is_named(&monitor.name));
        Ok(Self { monitors, metrics: names.is_empty().then_some(metrics), objective })
    }

    /// The name of the earliest violation that counts.
    pub(super) fn violation<'r>(&self, report: &'r Report) -> Option<&'r str> {
        let counts =
            |name: &&str| self.metrics.is_some() || self.monitors.iter().any(|it| it.name == *name);
        report.violations().into_iter().map(|violation| violation.0).find(counts)
    }

    pub(super) fn numbers(&self, report: &Report) -> Vec<f64> {
        let monitors = self.monitors.iter().map(|it| report.monitor(&it.name).unwrap_or(it));
        let margin =
            |it: &MonitorReport| it.robustness.as_ref().map_or(f64::INFINITY, |it| it.value);
        let least_margin = || monitors.clone().map(margin).fold(f64::INFINITY, f64::min);
        let cost = self.objective.as_ref().map_or_else(least_margin, |it| it.cost(report));
        let mut numbers = vec![self.violation(report).is_some().into(), cost];
        for monitor in monitors.clone() {
            let is_open = monitor.inconclusive.is_some() || !report.failures.is_empty();
            let flags = [monitor.is_exercised(), is_open, monitor.warnings > 0];
            numbers.extend([margin(monitor)].into_iter().chain(flags.map(f64::from)));
        }
        if self.objective.is_some() {
            numbers.extend([0.0, cost]);
            return numbers;
        }
        let leads = monitors.clone().flat_map(|it| &it.robustness).flat_map(|it| &it.leads);
        numbers.push(leads.clone().count() as f64);
        for Lead { parts } in leads {
            numbers.push(parts.len() as f64);
            for needs in parts {
                numbers.push(needs.len() as f64);
                numbers.extend(needs.iter().flat_map(|need| [need.margin, need.by]));
            }
        }
        for (blank, monitor) in self.monitors.iter().zip(monitors) {
            if blank.robustness.is_none() {
                numbers.push(-(monitor.checks as f64));
                numbers.extend(extremes(&blank.summary, &monitor.summary));
            }
        }
        numbers.extend(self.metrics.iter().flat_map(|blank| extremes(blank, &report.metrics)));
        numbers
    }

    /// `None` if they are not what [`numbers`](Self::numbers) gives.
    pub(super) fn read(&self, numbers: &[f64]) -> Option<Reading> {
        let mut rest = numbers.iter().copied();
        let (is_violated, cost) = (rest.next()? != 0.0, rest.next()?);
        let marks = several(self.monitors.len(), &mut rest, |rest| {
            let margin = rest.next()?;
            let [is_exercised, is_inconclusive, is_violated] =
                [(); 3].map(|()| rest.next() == Some(1.0));
            Some(Mark { margin, is_exercised, is_inconclusive, is_violated })
        })?;
        let leads = counted(&mut rest, |rest| {
            let need = |rest: &mut _| {
                Some(Need { margin: Iterator::next(rest)?, by: Iterator::next(rest)? })
            };
            Some(Lead { parts: counted(rest, |rest| counted(rest, need))? })
        })?;
        Some(Reading {
            is_violated,
            cost,
            marks,
            guidance: Guidance { leads, hints: rest.collect() },
        })
    }
}

/// A monitor with no margin does not say which way is worse, so each value is a hint both ways.
fn extremes<'a>(blank: &'a Summary, values: &'a Summary) -> impl Iterator<Item = f64> + 'a {
    let value = |(name, _)| values.number(name).filter(|value| value.is_finite());
    blank.iter().map(value).flat_map(|value| value.map_or([f64::INFINITY; 2], |it| [it, -it]))
}

fn several<I, T>(count: usize, rest: &mut I, one: impl Fn(&mut I) -> Option<T>) -> Option<Vec<T>> {
    let mut all = Vec::with_capacity(count);
    (0..count).try_for_each(|_| one(rest).map(|one| all.push(one)))?;
    Some(all)
}

fn counted<I: Iterator<Item = f64>, T>(
    rest: &mut I,
    one: impl Fn(&mut I) -> Option<T>,
) -> Option<Vec<T>> {
    several(rest.next()? as usize, rest, one)
}
