//! What the strategy knows: the runs so far, and how near each came to each lead.

use std::{collections::HashSet, rc::Rc};

use simwatch_kernel::Random;
use simwatch_monitors::{Lead, Need};

use super::cube::{Cube, Point};

/// Of a long search, only so many of the latest runs are remembered, and each lead's best.
const MEMORY: usize = 400;
const BEST_KEPT: usize = 12;
const SAMPLES_KEPT: usize = 64;
/// What any part costs until it fails, so that a tie is worse than a failure.
const UNMET: f64 = 0.002;
/// What a truth value costs that has to change, in spreads.
const UNREACHED: f64 = 4.0;
/// How much a part's worst need counts beside their mean, which rewards meeting any of them.
const WORST_SHARE: f64 = 0.1;

/// What a run tells a search. It has the same shape for every run.
#[derive(Clone, Debug)]
pub(in crate::falsify) struct Guidance {
    pub(in crate::falsify) leads: Vec<Lead>,
    /// Numbers that are the more promising the lower they are, with no level to reach.
    pub(in crate::falsify) hints: Vec<f64>,
}

/// Runs a batch. A point on which the model broke has no guidance, and `None` ends the search.
pub(in crate::falsify) type Try<'a> = dyn FnMut(&[Point]) -> Option<Vec<Option<Guidance>>> + 'a;

pub(super) struct Run {
    pub(super) point: Point,
    /// The number of the sample that it descends from.
    pub(super) family: usize,
    /// Hints come last, as leads of one need. There are none if the model broke.
    pub(super) leads: Vec<Lead>,
    /// For each part of each lead, how far it is from failing.
    gaps: Vec<Vec<f64>>,
}

fn gap(needs: &[Need]) -> f64 {
    let worst = needs.iter().fold(f64::NEG_INFINITY, |worst, need| worst.max(need.margin));
    let mean = needs.iter().map(|need| need.margin.max(0.0)).sum::<f64>() / needs.len() as f64;
    if worst > 0.0 { WORST_SHARE * worst + (1.0 - WORST_SHARE) * mean } else { worst }
}

/// One lead, with the spread that each of its parts has shown.
pub(super) struct Aim {
    pub(super) lead: usize,
    pub(super) spreads: Vec<f64>,
    /// For a hint, the level that stands in for zero: a little below the best so far.
    pub(super) floor: Option<f64>,
}

impl Aim {
    pub(super) fn is_hint(&self) -> bool {
        self.floor.is_some()
    }

    /// How far a run is from violating the lead, in spreads.
    pub(super) fn cost(&self, run: &Run) -> f64 {
        let Some(gaps) = run.gaps.get(self.lead) else { return f64::INFINITY };
        let cost = |(gap, spread): (&f64, &f64)| match (*gap, self.floor) {
            (gap, Some(floor)) => (gap - floor) / spread,
            (f64::INFINITY, _) => UNREACHED,
            (gap, _) if gap > 0.0 => UNMET + gap / spread,
            _ => 0.0,
        };
        gaps.iter().zip(&self.spreads).map(cost).sum()
    }

    pub(super) fn best(&self, runs: &[Rc<Run>]) -> Option<(f64, Rc<Run>)> {
        let costs = runs.iter().map(|run| (self.cost(run), run));
        costs.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(cost, run)| (cost, run.clone()))
    }

    /// The time after which no input matters to it in this run.
    pub(super) fn by(&self, run: &Run) -> f64 {
        let parts = run.leads.get(self.lead).into_iter().flat_map(|lead| &lead.parts);
        parts.flatten().map(|need| need.by).reduce(f64::max).unwrap_or(f64::INFINITY)
    }
}

pub(super) struct Field<'a> {
    pub(super) cube: &'a Cube,
    pub(super) random: Random,
    /// Those in which the model did not break.
    pub(super) runs: Vec<Rc<Run>>,
    pub(super) used: usize,
    /// The first samples, which show the spreads. Other runs crowd together.
    samples: Vec<Rc<Run>>,
    first_hint: usize,
    /// A hash of each point that has been run or drawn.
    tried: HashSet<u64>,
    attempt: &'a mut Try<'a>,
}

impl<'a> Field<'a> {
    pub(super) fn new(cube: &'a Cube, random: Random, attempt: &'a mut Try<'a>) -> Self {
        Self {
            cube,
            random,
            runs: Vec::new(),
            used: 0,
            samples: Vec::new(),
            first_hint: 0,
            tried: HashSet::new(),
            attempt,
        }
    }

    /// How many points a batch has. A long search loses little by a wide one, and fills more cores.
    pub(super) fn width(&self) -> usize {
        (self.used / 200).clamp(1, 16) * 4
    }

    /// A batch of points that are new, since bounds would come up again and again.
    pub(super) fn draw(&mut self, one: impl Fn(&mut Random) -> Point) -> Vec<Point> {
        let width = self.width();
        let points = std::iter::repeat_with(|| one(&mut self.random));
        points.filter(|point| self.tried.insert(hash(point))).take(width).collect()
    }

    pub(super) fn run(&mut self, points: Vec<Point>, family: usize) -> Option<Vec<Rc<Run>>> {
        self.run_in(points, std::iter::repeat(family))
    }

    pub(super) fn sample(&mut self, points: Vec<Point>) -> Option<()> {
        let (runs, room) = (self.run_in(points, self.used..)?, SAMPLES_KEPT - self.samples.len());
        self.samples.extend(runs.into_iter().filter(|run| !run.leads.is_empty()).take(room));
        Some(())
    }

    fn run_in(
        &mut self,
        points: Vec<Point>,
        families: impl Iterator<Item = usize>,
    ) -> Option<Vec<Rc<Run>>> {
        let results = (self.attempt)(&points)?;
        self.tried.extend(points.iter().map(|point| hash(point)));
        let runs =
            points.into_iter().zip(results).zip(families).map(|((point, guidance), family)| {
                let leads = guidance.map_or(Vec::new(), |Guidance { mut leads, hints }| {
                    self.first_hint = leads.len();
                    let lead =
                        |margin| Lead { parts: vec![vec![Need { margin, by: f64::INFINITY }]] };
                    leads.extend(hints.into_iter().map(lead));
                    leads
                });
                let gaps = |lead: &Lead| lead.parts.iter().map(|needs| gap(needs)).collect();
                Rc::new(Run { point, family, gaps: leads.iter().map(gaps).collect(), leads })
            });
        let runs: Vec<_> = runs.collect();
        self.used += runs.len();
        self.runs.extend(runs.iter().filter(|run| !run.leads.is_empty()).cloned());
        Some(runs)
    }

    /// Every lead, and each hint that has shown two values.
    pub(super) fn aims(&self) -> Vec<Aim> {
        let aim = |(lead, parts): (usize, &Vec<f64>)| {
            let values = |runs: &[Rc<Run>], part: usize| {
                let gaps = runs.iter().map(|run| run.gaps[lead][part]);
                gaps.filter(|gap| gap.is_finite()).collect::<Vec<_>>()
            };
            if lead < self.first_hint {
                // A margin that hardly varies is still no further off than its own size.
                let size = |(median, spread): (f64, f64)| spread.max(median.abs());
                let sizes = (0..parts.len()).map(|part| size(middle(values(&self.samples, part))));
                let spreads = sizes.map(|size| if size > 1e-300 { size } else { 1.0 }).collect();
                return Some(Aim { lead, spreads, floor: None });
            }
            let all = values(&self.runs, 0);
            let least = all.iter().copied().reduce(f64::min)?;
            let spread = Some(middle(all).1).filter(|spread| *spread > 1e-300)?;
            Some(Aim { lead, spreads: vec![spread], floor: Some(least - spread / 4.0) })
        };
        let shape = self.runs.first().map_or(&[][..], |run| &run.gaps);
        shape.iter().enumerate().filter_map(aim).collect()
    }

    /// The runs from the best to the worst, each with its cost. Of equals the latest comes first.
    pub(super) fn ranked(&self, aim: &Aim) -> Vec<(f64, Rc<Run>)> {
        let mut ranked: Vec<_> =
            self.runs.iter().rev().map(|run| (aim.cost(run), run.clone())).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked
    }

    pub(super) fn least_cost(&self, aim: &Aim) -> f64 {
        aim.best(&self.runs).map_or(f64::INFINITY, |best| best.0)
    }

    pub(super) fn forget(&mut self, aims: &[Aim]) {
        if self.runs.len() > 2 * MEMORY + aims.len() * BEST_KEPT {
            let best = aims.iter().flat_map(|aim| self.ranked(aim).into_iter().take(BEST_KEPT));
            let best: Vec<_> = best.map(|entry| entry.1).collect();
            let recent = self.runs.split_off(self.runs.len() - MEMORY);
            self.runs.retain(|run| best.iter().any(|other| Rc::ptr_eq(run, other)));
            self.runs.extend(recent);
        }
    }
}

fn hash(point: &[f64]) -> u64 {
    point.iter().fold(0, |hash, at| {
        (hash.rotate_left(23) ^ at.to_bits()).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    })
}

/// The median, and the mean distance from it, which one wild run rules less than a variance.
fn middle(mut values: Vec<f64>) -> (f64, f64) {
    values.sort_by(f64::total_cmp);
    let (count, median) =
        (values.len().max(1), values.get(values.len() / 2).copied().unwrap_or(0.0));
    (median, values.iter().map(|value| (value - median).abs()).sum::<f64>() / count as f64)
}
