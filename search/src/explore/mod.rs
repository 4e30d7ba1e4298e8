//! Maps how badly a model behaves over its space, and then finds the worst case.

mod climb;
mod effects;
mod exploration;
mod goal;
mod map;
mod page;
mod partition;
mod samples;
mod seeds;
mod surrogate;
mod text;

use std::sync::Arc;

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_runner::{Case, Outcome, Subject};

use self::{
    climb::{Climb, anneal},
    exploration::Layout,
    goal::Step,
    samples::{Samples, worst},
};
pub use self::{
    effects::Effect,
    exploration::{Coordinate, Exploration, Explored, Region, WorstCase},
    goal::{Goal, StepResponse},
    map::Pick,
};
use crate::{
    Measure, Search, Violations,
    sampling::{Bounds, require_variation},
};

/// Shares of the budget: for elementary effects, for the map, and of what is left after that, for
/// the regions before the worst case of all is followed wherever it leads.
const SCREENING: f64 = 0.15;
const MAPPING: f64 = 0.3;
const IN_REGIONS: f64 = 0.5;
const MOST_WALKS: usize = 30;
/// Keeps a large budget from being held in memory as cases all at once.
const MOST_POINTS_AT_ONCE: usize = 4096;
const LARGEST_GRID: usize = 100;

/// What to explore, and how.
#[derive(Clone, Debug)]
pub struct Explore {
    /// What to make as bad as possible. One run gives a value of each.
    pub goals: Vec<Goal>,
    /// For a [`StepResponse`]: the input that is the set point, and the signal that follows it.
    pub closed_loop: Option<(String, String)>,
    /// Goals by name, each with the value beyond which a run is a violation.
    pub limits: Vec<(String, f64)>,
    /// The cells along each side of a heat map, if the budget gives each two runs.
    pub grid: usize,
    /// How many of each goal's worst regions are searched.
    pub regions: usize,
    /// Regions of a saved map. If there are any, no map is made, and only they are searched.
    pub picks: Vec<Pick>,
    /// Whether, above two dimensions, a regression may rule points out.
    pub has_surrogate: bool,
    /// Spend the whole budget on uniform random points, as a baseline.
    pub is_random: bool,
}

impl Default for Explore {
    fn default() -> Self {
        Self {
            goals: StepResponse::USUAL.map(Goal::Response).into(),
            closed_loop: None,
            limits: Vec::new(),
            grid: 10,
            regions: 3,
            picks: Vec::new(),
            has_surrogate: true,
            is_random: false,
        }
    }
}

impl Explore {
    /// Runs it. `progress` is told the runs so far and the budget.
    pub fn run(
        &self,
        subject: Arc<dyn Subject>,
        search: &Search,
        progress: impl FnMut(u64, u64),
    ) -> Result<Exploration, Diagnostic> {
        self.run_over_seeds(subject, &[], search, progress)
    }

    /// Judges each point by its mean over the subject and `others`, which are the same subject on
    /// other seeds. A violation on any of them counts.
    pub fn run_over_seeds(
        &self,
        subject: Arc<dyn Subject>,
        others: &[Arc<dyn Subject>],
        search: &Search,
        progress: impl FnMut(u64, u64),
    ) -> Result<Exploration, Diagnostic> {
        let step = self.check(&*subject)?;
        let (goals, own_step) = (self.goals.clone(), step.clone());
        let signals = Vec::from_iter(step.as_ref().map(|step| step.output.as_str()));
        let of_one_run = move |case: &Case, outcome: &Outcome| {
            let values = goals.iter().map(|goal| goal.measure(own_step.as_ref(), case, outcome));
            [Violations::flag(&outcome.report)].into_iter().chain(values).collect()
        };
        let measure =
            Measure::new(subject.clone(), &signals, seeds::averaged(of_one_run, others, &signals))?;
        let trials = search.begin(&format!("{self:?} {}", others.len()), &*subject, progress)?;
        let mut samples =
            Samples { trials, measure, all: Vec::new(), violations: Violations::default() };
        let dimensions = subject.space().dimensions();
        let layouts = match &self.picks[..] {
            [] => self.map(&mut samples, dimensions)?,
            _ => self.lay_out_picks(&mut samples, dimensions)?,
        };
        let skipped = self.climb(&mut samples, &layouts, dimensions)?;
        Exploration::new(self, step, samples, layouts, skipped, others)
    }

    fn check(&self, subject: &dyn Subject) -> Result<Option<Step>, Diagnostic> {
        require_variation(subject.space())?;
        if !(1..=LARGEST_GRID).contains(&self.grid) || self.regions == 0 || self.goals.is_empty() {
            return Err(Diagnostic::new("there is nothing to map or to search").hint(format!(
                "give an objective, a grid of 1 to {LARGEST_GRID} cells a side, and at least one region"
            )));
        }
        let names = self.limits.iter().map(|limit| &limit.0);
        for name in names.chain(self.picks.iter().map(|pick| &pick.goal)) {
            if !self.goals.iter().any(|goal| goal.is_named(name)) {
                return Err(Diagnostic::new(format!("`{name}` is not one of the objectives"))
                    .hint(suggest(name, self.goals.iter().map(Goal::to_string))));
            }
        }
        if let Some((name, _)) = self.limits.iter().find(|limit| limit.1.is_nan()) {
            return Err(Diagnostic::new(format!("the limit for `{name}` is not a number")));
        }
        if self.goals.iter().all(|goal| matches!(goal, Goal::Reported(_))) {
            return Ok(None);
        }
        let (input, output) = self.closed_loop.as_ref().ok_or_else(|| {
            Diagnostic::new("the model names no closed loop")
                .hint("give --set-point INPUT and --output SIGNAL")
                .hint("or name a margin, summary value or metric with --minimize or --maximize")
        })?;
        Step::new(subject.space(), input, output).map(Some)
    }

    /// Samples the whole space, and cuts it into regions for each goal.
    fn map(&self, samples: &mut Samples<'_>, dimensions: usize) -> Result<Vec<Layout>, Diagnostic> {
        let (mut random, whole) = (samples.trials.random("map"), Bounds::whole(dimensions));
        let budget = samples.trials.left() as f64;
        let walks = MOST_WALKS.min((SCREENING * budget) as usize / (dimensions + 1));
        let mut effects = vec![Vec::new(); self.goals.len()];
        if dimensions > 2 && walks >= 2 && !self.is_random {
            effects = effects::screen(samples, (self.goals.len(), dimensions), walks, &mut random)?;
        }
        let first = samples.all.len();
        let count = if self.is_random { budget } else { (MAPPING * budget).ceil() } as usize;
        let side = match dimensions {
            1 => count / 2,
            2 => (count / 2).isqrt(),
            _ => 1,
        };
        let side = side.clamp(1, self.grid);
        let cells =
            if dimensions > 2 { vec![whole.clone()] } else { partition::grid(dimensions, side) };
        let mut left = if self.is_random { count } else { count / cells.len() * cells.len() };
        while left > 0 && samples.trials.left() > 0 {
            let now = left.min(MOST_POINTS_AT_ONCE.next_multiple_of(cells.len()));
            let points: Vec<Vec<f64>> = match self.is_random {
                true => (0..now).map(|_| whole.uniform(&mut random)).collect(),
                false => {
                    cells.iter().flat_map(|it| it.spread(now / cells.len(), &mut random)).collect()
                }
            };
            samples.run(&points)?;
            left -= now;
        }
        let layouts = effects.into_iter().enumerate().map(|(goal, effects)| {
            let mut layout = Layout::new(effects, dimensions, first..samples.all.len());
            if dimensions > 2 {
                let mapped = &samples.all[first..];
                layout.tree = partition::tree(mapped, goal, &layout.kept, whole.clone());
                let leaves = layout.tree.iter().filter(|node| node.is_leaf);
                let leaves: Vec<Bounds> = leaves.map(|node| node.bounds.clone()).collect();
                layout.rank(&samples.all, goal, leaves);
            } else {
                layout.side = Some(side);
                layout.rank(&samples.all, goal, cells.clone());
            }
            layout.searched = if self.is_random { 0 } else { self.regions };
            layout
        });
        Ok(layouts.collect())
    }

    /// A saved map only says where to look: its worst points are simulated again.
    fn lay_out_picks(
        &self,
        samples: &mut Samples<'_>,
        dimensions: usize,
    ) -> Result<Vec<Layout>, Diagnostic> {
        let mut random = samples.trials.random("picks");
        let each = (SCREENING * samples.trials.left() as f64) as usize / self.picks.len();
        let points = self.picks.iter().flat_map(|pick| {
            pick.start.clone().into_iter().chain(pick.bounds.spread(each.max(1), &mut random))
        });
        samples.run(&points.collect::<Vec<_>>())?;
        let layouts = self.goals.iter().enumerate().map(|(index, goal)| {
            let own = self.picks.iter().filter(|pick| goal.is_named(&pick.goal));
            let mut layout = Layout::new(Vec::new(), dimensions, 0..samples.all.len());
            layout.picked = own.clone().map(|pick| pick.rank).collect();
            layout.rank(&samples.all, index, own.map(|pick| pick.bounds.clone()).collect());
            layout.searched = layout.areas.len();
            layout
        });
        Ok(layouts.collect())
    }

    /// Spends the rest of the budget, and gives how many points a surrogate ruled out.
    fn climb(
        &self,
        samples: &mut Samples<'_>,
        layouts: &[Layout],
        dimensions: usize,
    ) -> Result<u64, Diagnostic> {
        let mut random = samples.trials.random("climb");
        let has_surrogate = self.has_surrogate && dimensions > 2;
        let mut climbs = Vec::new();
        for (goal, layout) in layouts.iter().enumerate() {
            climbs.extend(layout.areas.iter().take(layout.searched).filter_map(|area| {
                let inside = (0..samples.all.len())
                    .filter(|it| area.bounds.contains(&samples.all[*it].point));
                let (at, kept) = (worst(&samples.all, goal, inside)?, layout.kept.clone());
                let (bounds, spread) = (area.bounds.clone(), area.badness.deviation());
                Some(Climb { goal, bounds, kept, at, spread })
            }));
        }
        let share = if self.picks.is_empty() { IN_REGIONS } else { 1.0 };
        let runs = (share * samples.trials.left() as f64) as u64;
        let skipped = anneal(samples, &mut climbs, (runs, has_surrogate), &mut random)?;

        // A region's edges are the map's and not the model's, and a dropped input may still add a little.
        let free = (0..layouts.len()).filter_map(|goal| {
            let at = worst(&samples.all, goal, 0..samples.all.len())?;
            let (bounds, kept) = (Bounds::whole(dimensions), (0..dimensions).collect());
            Some(Climb { goal, bounds, kept, at, spread: 0.0 })
        });
        let mut free: Vec<Climb> = free.filter(|_| self.picks.is_empty()).collect();
        let runs = samples.trials.left();
        Ok(skipped + anneal(samples, &mut free, (runs, has_surrogate), &mut random)?)
    }
}
