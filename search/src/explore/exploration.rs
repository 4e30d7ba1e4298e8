//! What came of exploring.

use std::{ops::Range, path::PathBuf, sync::Arc};

use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;
use simwatch_report::Mean;
use simwatch_runner::{Case, Outcome, Shape, Space, Subject};

use super::{
    Effect, Explore, Goal,
    goal::Step,
    partition::Node,
    samples::{Sample, Samples, mean_of, worst},
    seeds,
};
use crate::{
    Effort, Violations,
    sampling::Bounds,
    tables::{for_results, number},
};

/// The maps and worst cases of one exploration. Every value in it was simulated.
#[derive(Clone, Debug)]
pub struct Exploration {
    /// The scenario.
    pub subject: String,
    /// What varied. Points and regions are in the units of these.
    pub coordinates: Vec<Coordinate>,
    /// One for each goal.
    pub objectives: Vec<Explored>,
    /// How many seeds each value is the mean of.
    pub seeds: usize,
    /// How many points a surrogate ruled out. They were not simulated, and are not reported.
    pub skipped: u64,
    /// What the scenario's own monitors found on the way.
    pub violations: Violations,
    /// What it cost, and where the model broke.
    pub effort: Effort,
    /// Where the map was written, if the search has a folder.
    pub map_file: Option<PathBuf>,
    pub(super) step: Option<Step>,
}

/// One number that varies.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Coordinate {
    /// As in `mass`, `final set_speed` or `grade[3]`.
    pub name: String,
    /// Its lowest value.
    pub from: f64,
    /// Its highest.
    pub to: f64,
}

/// One goal's map and worst case.
#[derive(Clone, Debug)]
pub struct Explored {
    /// What was measured.
    pub goal: Goal,
    /// The value beyond which a run is a violation.
    pub limit: Option<f64>,
    /// The worst run of all, if any gave a value.
    pub worst: Option<WorstCase>,
    /// The cells of the heat map or the leaves of the tree, the worst mean first.
    pub regions: Vec<Region>,
    /// Of each coordinate, if they were screened.
    pub effects: Vec<Effect>,
    /// The heat map's means, from the lowest row up. It is empty above two dimensions.
    pub heat_map: Vec<Vec<f64>>,
    pub(super) tree: Vec<Branch>,
}

/// A box of the space.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    /// Its number in the map, where 1 has the worst mean.
    pub rank: usize,
    /// The ends of each coordinate.
    pub bounds: Vec<(f64, f64)>,
    /// The goal's values there, among the runs that made the map.
    pub values: Mean,
    /// The worst value of any run in it, and its point.
    pub worst: Option<(f64, Vec<f64>)>,
    /// Whether it was searched.
    pub is_searched: bool,
}

/// The run that was worst for one goal.
#[derive(Clone, Debug, PartialEq)]
pub struct WorstCase {
    /// That goal's value.
    pub value: f64,
    /// Every goal's value, since an output that never arrives is also smooth and stable.
    pub values: Vec<Option<f64>>,
    /// A value for each coordinate.
    pub point: Vec<f64>,
    /// The run.
    pub case: Case,
    /// It as the text of a scenario, if it can be written.
    pub scenario: Option<String>,
    /// Where that was written, if the search has a folder.
    pub file: Option<PathBuf>,
    pub(super) replay: Option<Outcome>,
}

/// A line of a regression tree.
#[derive(Clone, Debug)]
pub(super) struct Branch {
    pub(super) depth: usize,
    pub(super) condition: String,
    pub(super) values: Mean,
    /// For a leaf, its place among the regions.
    pub(super) region: Option<usize>,
}

/// One goal's map while the search goes on, in the unit cube.
pub(super) struct Layout {
    effects: Vec<Effect>,
    /// The coordinates that matter.
    pub(super) kept: Vec<usize>,
    /// The samples that make the map. The search's would pull its means towards the worst.
    mapped: Range<usize>,
    pub(super) side: Option<usize>,
    pub(super) tree: Vec<Node>,
    /// The worst mean first, of which so many are to be searched.
    pub(super) areas: Vec<Area>,
    pub(super) searched: usize,
    /// The numbers that the areas have in a saved map, if they come from one.
    pub(super) picked: Vec<usize>,
}

pub(super) struct Area {
    pub(super) bounds: Bounds,
    pub(super) badness: Mean,
    /// Its place before they were ranked.
    number: usize,
}

impl Layout {
    pub(super) fn new(effects: Vec<Effect>, dimensions: usize, mapped: Range<usize>) -> Self {
        let kept = (0..dimensions).filter(|at| effects.get(*at).is_none_or(|it| it.is_kept));
        let (kept, tree, areas) = (kept.collect(), Vec::new(), Vec::new());
        Self { effects, kept, mapped, side: None, tree, areas, searched: 0, picked: Vec::new() }
    }

    pub(super) fn rank(&mut self, all: &[Sample], goal: usize, boxes: Vec<Bounds>) {
        let areas = boxes.into_iter().enumerate().map(|(number, bounds)| Area {
            badness: mean_of(self.badness_in(all, goal, &bounds)),
            bounds,
            number,
        });
        self.areas = areas.collect();
        let key = |area: &Area| if area.badness.count > 0 { area.badness.mean } else { f64::MIN };
        self.areas.sort_by(|a, b| key(b).total_cmp(&key(a)));
    }

    fn badness_in(&self, all: &[Sample], goal: usize, of: &Bounds) -> impl Iterator<Item = f64> {
        let inside = all[self.mapped.clone()].iter().filter(|sample| of.contains(&sample.point));
        inside.map(move |sample| sample.badness[goal])
    }

    fn finish(self, all: &[Sample], (index, goal): (usize, &Goal), of: &[Coordinate]) -> Explored {
        let values =
            |bounds| mean_of(self.badness_in(all, index, bounds).map(|it| goal.badness(it)));
        let regions = self.areas.iter().enumerate().map(|(rank, Area { bounds, number, .. })| {
            let inside = (0..all.len()).filter(|place| bounds.contains(&all[*place].point));
            let worst = worst(all, index, inside).map(|place| &all[place]);
            let ends =
                of.iter().zip(&bounds.0).map(|(it, ends)| (it.value(ends.0), it.value(ends.1)));
            Region {
                rank: self.picked.get(*number).copied().unwrap_or(rank + 1),
                bounds: ends.collect(),
                values: values(bounds),
                worst: worst.map(|it| (goal.badness(it.badness[index]), in_units(of, &it.point))),
                is_searched: rank < self.searched,
            }
        });
        let regions: Vec<Region> = regions.collect();
        let mut cells = vec![f64::NAN; regions.len()];
        for (area, region) in self.areas.iter().zip(&regions).filter(|it| it.1.values.count > 0) {
            cells[area.number] = region.values.mean;
        }
        let heat_map = self.side.iter().flat_map(|side| cells.chunks(*side).map(<[_]>::to_vec));
        let tree = self.tree.iter().map(|Node { depth, branch, bounds, is_leaf }| Branch {
            depth: *depth,
            condition: branch.map_or("all".to_owned(), |(at, is_upper)| {
                let (sign, end) =
                    if is_upper { (">", bounds.0[at].0) } else { ("≤", bounds.0[at].1) };
                format!("{} {sign} {}", of[at].name, number(of[at].value(end)))
            }),
            values: values(bounds),
            region: self.areas.iter().position(|area| *is_leaf && area.bounds == *bounds),
        });
        let signed = |effect: &Effect| Effect { mean: goal.badness(effect.mean), ..*effect };
        Explored {
            goal: goal.clone(),
            limit: None,
            worst: None,
            effects: self.effects.iter().map(signed).collect(),
            heat_map: heat_map.collect(),
            tree: tree.collect(),
            regions,
        }
    }
}

impl Coordinate {
    pub(super) fn all_of(space: &Space) -> Vec<Self> {
        let of_axes = space.axes.iter().flat_map(|axis| {
            (0..axis.dimensions()).map(|index| {
                let name = match (axis.shape, axis.dimensions()) {
                    (_, 1) => axis.name.clone(),
                    (Shape::Steps { .. }, 2) => {
                        format!("{} {}", ["initial", "final"][index], axis.name)
                    }
                    _ => format!("{}[{index}]", axis.name),
                };
                Self { name, from: axis.from, to: axis.to }
            })
        });
        of_axes.collect()
    }

    fn value(&self, share: f64) -> f64 {
        (self.from * (1.0 - share) + self.to * share).clamp(self.from, self.to)
    }

    pub(super) fn share(&self, value: f64) -> f64 {
        ((value - self.from) / (self.to - self.from)).clamp(0.0, 1.0)
    }
}

fn in_units(coordinates: &[Coordinate], point: &[f64]) -> Vec<f64> {
    coordinates.iter().zip(point).map(|(coordinate, share)| coordinate.value(*share)).collect()
}

impl Explored {
    /// Against its limit, if it has one. With no value at all, it is inconclusive.
    pub fn verdict(&self) -> Option<Verdict> {
        let Some(worst) = &self.worst else { return Some(Verdict::Inconclusive) };
        let is_beyond = self.goal.badness(worst.value) > self.goal.badness(self.limit?);
        Some(if is_beyond { Verdict::Violated } else { Verdict::Satisfied })
    }
}

impl Exploration {
    /// Also writes what was found, and ends the search.
    pub(super) fn new(
        explore: &Explore,
        step: Option<Step>,
        Samples { trials, measure, all, mut violations }: Samples<'_>,
        layouts: Vec<Layout>,
        skipped: u64,
        others: &[Arc<dyn Subject>],
    ) -> Result<Self, Diagnostic> {
        let (subject, goals) = (&**measure.subject(), &explore.goals);
        let search = for_results(&trials);
        let coordinates = Coordinate::all_of(subject.space());
        let (mut objectives, seeds) = (Vec::new(), 1 + others.len());
        let over =
            if seeds > 1 { format!(", as a mean over {seeds} seeds") } else { String::new() };
        for ((index, goal), layout) in goals.iter().enumerate().zip(layouts) {
            let regions = Vec::from_iter(layout.areas.iter().map(|area| area.bounds.clone()));
            let is_wanted = |place: &usize| {
                let is_picked = regions.iter().any(|it| it.contains(&all[*place].point));
                is_picked || regions.is_empty() || explore.picks.is_empty()
            };
            let sample = worst(&all, index, (0..all.len()).filter(is_wanted)).map(|at| &all[at]);
            let worst = sample.map(|Sample { point, badness }| {
                let case = subject.space().case_at(&subject.whole(), point)?;
                let value = goal.badness(badness[index]);
                let extreme = goal.extreme();
                let comment = format!("The {extreme} {goal} that exploring found{over}: {value}");
                let values = goals.iter().zip(badness);
                Ok::<_, Diagnostic>(WorstCase {
                    value,
                    values: values
                        .map(|(goal, it)| (*it > f64::NEG_INFINITY).then(|| goal.badness(*it)))
                        .collect(),
                    point: in_units(&coordinates, point),
                    scenario: subject.write_case(&case).ok(),
                    file: search.keep(&format!("{extreme}-{goal}"), &comment, subject, &case)?,
                    case,
                    replay: None,
                })
            });
            let limit = explore.limits.iter().rfind(|limit| goal.is_named(&limit.0));
            objectives.push(Explored {
                limit: limit.map(|limit| limit.1),
                worst: worst.transpose()?,
                ..layout.finish(&all, (index, goal), &coordinates)
            });
        }
        let culprit = seeds::culprit(&mut violations.first, others);
        violations.keep(&search, culprit.unwrap_or(subject))?;
        let (subject, effort) = (subject.blank(&[])?.subject, Effort::default());
        let mut exploration = Self {
            subject,
            coordinates,
            objectives,
            seeds,
            skipped,
            violations,
            effort,
            map_file: None,
            step,
        };
        if explore.picks.is_empty() {
            let map = format!("{:#}\n", exploration.to_map());
            exploration.map_file = search.keep_text("map", "json", &map)?;
        }
        Ok(Self { effort: trials.finish()?, ..exploration })
    }

    /// Violated if a limit was passed, a requirement was violated or the model broke.
    pub fn verdict(&self) -> Verdict {
        let own = self.objectives.iter().filter_map(Explored::verdict);
        own.fold(self.effort.verdict().max(self.violations.verdict()), Ord::max)
    }
}
