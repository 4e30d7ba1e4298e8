//! Looks for a case that violates a requirement.

mod hunt;
mod items;
mod outcome;
mod reading;
mod simplify;
mod strategy;

use std::{path::Path, sync::Arc};

use simwatch_diagnostics::Diagnostic;
use simwatch_runner::{Case, Shape, Space, Subject};

pub use self::outcome::{Falsification, Found, Standing, Violation};
use self::{
    hunt::Hunt,
    reading::Targets,
    simplify::simplify,
    strategy::{Cube, Point},
};
use crate::{Objective, Search, shrink::fewest_items, tables::for_results};

/// How many cases shrinking runs at a time.
const SHRINK_WIDTH: usize = 4;

/// Searches what a subject's space varies, or else its items, for a violation.
#[derive(Clone, Debug, Default)]
pub struct Falsify {
    /// The seed, the budget, and where results go.
    pub search: Search,
    /// The monitors to violate. With none, any will do, and so will a failure such as a collision.
    pub requirements: Vec<String>,
    /// With one, the whole budget goes to finding its worst value, and a violation ends nothing.
    pub objective: Option<Objective>,
    /// Keep a violation as it was found, and spend no runs on making it smaller.
    pub keeps_as_found: bool,
}

impl Falsify {
    /// `progress` is told the runs so far and the budget.
    pub fn run(
        &self,
        subject: Arc<dyn Subject>,
        progress: impl FnMut(u64, u64),
    ) -> Result<Falsification, Diagnostic> {
        let Self { search, requirements, objective, .. } = self;
        let (whole, space, blank) = (subject.whole(), subject.space(), subject.blank(&[])?);
        let name = blank.subject.clone();
        if space.axes.is_empty() && whole.kept.is_empty() {
            return Err(Diagnostic::new("nothing in the scenario may vary").in_file(name).hint(
                "name parameters or inputs in `vary`, as in `vary: {\"throttle\": (steps: 5)}`",
            ));
        }
        let targets = Targets::new(blank, requirements, objective.clone())?;
        let description = format!("falsify {requirements:?} {objective:?}");
        let trials = search.begin(&description, &*subject, progress)?;
        let measured = if objective.is_some() { subject.clone() } else { subject.guided() };
        let mut hunt = Hunt::new(trials, measured, targets, objective.is_none())?;

        let mut last_batch = (0, Vec::new());
        if space.axes.is_empty() {
            items::search(&mut hunt, &whole);
        } else {
            strategy::search(&cube(space), hunt.trials.random("falsify"), &mut |points| {
                last_batch = (hunt.trials.used(), points.to_vec());
                hunt.attempt(points.iter().map(|point| space.case_at(&whole, point)).collect())
            });
        }
        hunt.error.take().map_or(Ok(()), Err)?;

        let stem = Path::new(&name).file_stem().unwrap_or_default().to_string_lossy();
        let results = for_results(&hunt.trials);
        let keep = |label: &str, comment: String, case: Case| {
            let comment =
                format!("{comment} Found by falsify in {name:?}, with seed {}.", search.seed);
            let file = results.keep(&format!("{stem}-{label}"), &comment, &*subject, &case)?;
            Ok::<_, Diagnostic>(Found { scenario: subject.write_case(&case).ok(), file, case })
        };
        let violation = hunt.violation.clone().map(|(simulation, case)| {
            let point = simulation
                .checked_sub(last_batch.0 + 1)
                .and_then(|it| last_batch.1.get(it as usize));
            let (report, requirement) = hunt.report(&case)?;
            let requirement = requirement.ok_or_else(unrepeatable)?;
            let small = self.shrink(&mut hunt, &*subject, &requirement, &case, point)?;
            let report = if small == case { report } else { hunt.report(&small)?.0 };
            let shrunk =
                (small.kept != case.kept).then(|| [&case, &small].map(|it| subject.describe(it)));
            let found = keep("falsified", format!("Violates {requirement:?}."), small)?;
            Ok(Violation { requirement, simulation, shrunk, report, found })
        });
        let violation = violation.transpose()?;
        let nearest = hunt.nearest.take().filter(|_| objective.is_some() || violation.is_none());
        let nearest =
            nearest.filter(|nearest| nearest.0 < f64::INFINITY).map(
                |(cost, case)| match objective {
                    Some(it) => keep("worst", format!("Has {it} = {}.", it.value_of(cost)), case),
                    None => keep(
                        "nearest",
                        format!("Violates nothing, and has a margin of {cost}."),
                        case,
                    ),
                },
            );
        let value = |cost| objective.as_ref().map_or(cost, |it| it.value_of(cost));
        Ok(Falsification {
            nearest: nearest.transpose()?,
            violation,
            subject: name.clone(),
            space: space.clone(),
            objective: objective.clone(),
            history: hunt.history.iter().map(|(run, cost)| (*run, value(*cost))).collect(),
            requirements: hunt.standings,
            effort: hunt.trials.finish()?,
        })
    }

    fn shrink(
        &self,
        hunt: &mut Hunt<'_>,
        subject: &dyn Subject,
        requirement: &str,
        case: &Case,
        point: Option<&Point>,
    ) -> Result<Case, Diagnostic> {
        if self.keeps_as_found || self.objective.is_some() {
            return Ok(case.clone());
        }
        let (mut judge, space) = (hunt.judge(requirement.to_owned())?, subject.space());
        let Some(point) = point else {
            return fewest_items(subject, case.clone(), &mut |cases| judge(cases, SHRINK_WIDTH));
        };
        let simple = simplify(point.clone(), &cube(space).axes, |point| {
            Ok(judge(&mut std::iter::once(space.case_at(case, point)?), 1)?.is_some())
        })?;
        space.case_at(case, &simple)
    }
}

fn unrepeatable() -> Diagnostic {
    Diagnostic::new("the run that violated a requirement did not do so when it was repeated")
        .hint("resuming needs a model that gives the same run for the same inputs and seed")
}

fn cube(space: &Space) -> Cube {
    let mut cube = Cube { axes: Vec::new(), starts: Vec::new() };
    for axis in &space.axes {
        // A ramp's corner acts from the corner before it.
        let (length, lead) = match axis.shape {
            Shape::Parameter => (0.0, 0),
            Shape::Steps { segments, over } => (over.as_secs_f64() / segments as f64, 0),
            Shape::Ramps { segments, over } => (over.as_secs_f64() / segments as f64, 1),
        };
        cube.axes.push(cube.starts.len()..cube.starts.len() + axis.dimensions());
        cube.starts
            .extend((0..axis.dimensions()).map(|it| it.saturating_sub(lead) as f64 * length));
    }
    cube
}
