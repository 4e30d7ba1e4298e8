//! Which points of the unit cube to try next.
//!
//! Samples of every style come first. Then short episodes of local search follow one another, each
//! with one lead for its aim, one run for its start and one method. Whichever of the three brings
//! nothing gives way to others, and to more samples.

mod anneal;
mod cma;
mod cube;
mod field;
mod linear;
mod matrix;
mod sample;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use simwatch_kernel::Random;

use self::{
    cube::MOST_BLOCKS,
    field::{Aim, Field, Run},
};
pub(super) use self::{
    cube::{Cube, Point},
    field::{Guidance, Try},
};

const FIRST_SAMPLES: f64 = 16.0;
/// How many samples follow an episode for each of its runs, if it gained and if it did not.
const SAMPLES_AFTER_GAIN: f64 = 0.1;
const SAMPLES_AFTER_STALL: f64 = 0.6;
/// The share of its cost that an episode must shed to have gained.
const GAIN: f64 = 0.2;
/// The share of its cost that a batch must shed to keep its episode going.
const PROGRESS: f64 = 0.02;
/// Each stall makes a family of runs this much less worth starting from.
const WEARINESS: f64 = 1.5;
/// The records before any episode. The linear model goes first, since it ends a smooth problem at
/// once. Where nothing gains, annealing gets most of the runs.
const HOPES: [Record; 3] = [
    Record { method: Method::Linear, gain: 0.03, runs: 2.0 },
    Record { method: Method::Annealing, gain: 0.3, runs: 30.0 },
    Record { method: Method::Evolution, gain: 0.02, runs: 30.0 },
];
/// How many numbers an episode varies at most, in a lead's first, second and third turn.
const BLOCKS: [usize; 3] = [12, MOST_BLOCKS, 24];

fn is_progress(best: f64, cost: f64) -> bool {
    cost < best && (best.is_infinite() || best - cost > PROGRESS * best.abs())
}

#[derive(Clone, Copy)]
enum Method {
    Linear,
    Annealing,
    Evolution,
}

/// What a method has gained, and in how many runs.
struct Record {
    method: Method,
    gain: f64,
    runs: f64,
}

#[derive(Clone, Copy, Default)]
struct Standing {
    turns: usize,
    stalls: f64,
}

struct Schedule {
    records: [Record; 3],
    leads: BTreeMap<usize, Standing>,
    /// The stalls of each family that has had an episode.
    families: BTreeMap<usize, f64>,
    samples_due: f64,
}

/// Goes on until `attempt` ends it.
pub(super) fn search<'a>(cube: &'a Cube, random: Random, attempt: &'a mut Try<'a>) -> Option<()> {
    let mut field = Field::new(cube, random, attempt);
    let corners = sample::corners(cube, &mut field.random);
    field.sample(corners)?;
    let mut schedule = Schedule {
        records: HOPES,
        leads: BTreeMap::new(),
        families: BTreeMap::new(),
        samples_due: FIRST_SAMPLES,
    };
    loop {
        while schedule.samples_due > 0.0 {
            schedule.samples_due -= field.width() as f64;
            let points = field.draw(|random| sample::any(cube, random));
            field.sample(points)?;
        }
        let aims = field.aims();
        field.forget(&aims);
        match schedule.next_aim(&field, &aims) {
            Some(aim) => schedule.episode(&mut field, aim)?,
            None => schedule.samples_due += FIRST_SAMPLES,
        }
    }
}

impl Schedule {
    /// The one that has stalled the least, and of equals the nearest. Hints share a third of the
    /// turns, however many they are.
    fn next_aim<'a>(&self, field: &Field<'_>, aims: &'a [Aim]) -> Option<&'a Aim> {
        let hints = aims.iter().filter(|aim| aim.is_hint()).count() as f64;
        let hint_weight = (2.0 * hints / (aims.len() as f64 - hints).max(1.0)).max(1.0);
        let wait = |aim: &Aim| {
            let stalls = self.leads.get(&aim.lead).map_or(0.0, |standing| standing.stalls);
            (1.0 + stalls) * if aim.is_hint() { hint_weight } else { 1.0 }
        };
        let least = aims.iter().map(wait).fold(f64::INFINITY, f64::min);
        let due = aims.iter().filter(|aim| wait(aim) == least).rev();
        let due = due.map(|aim| (field.least_cost(aim), aim));
        Some(due.min_by(|a, b| a.0.total_cmp(&b.0))?.1)
    }

    /// The best run of a family that ranks well and has not stalled too often.
    fn start(&self, ranked: &[(f64, Rc<Run>)]) -> Option<Rc<Run>> {
        let mut seen = BTreeSet::new();
        let heads = ranked.iter().map(|entry| &entry.1).filter(|run| seen.insert(run.family));
        let weighed = heads.take(64).zip(1..).map(|(run, rank)| {
            let stalls = self.families.get(&run.family).copied().unwrap_or(0.0);
            (f64::from(rank) * libm::pow(WEARINESS, stalls), run)
        });
        Some(weighed.min_by(|a, b| a.0.total_cmp(&b.0))?.1.clone())
    }

    fn episode(&mut self, field: &mut Field<'_>, aim: &Aim) -> Option<()> {
        let ranked = field.ranked(aim);
        let start = self.start(&ranked)?;
        let (family, from, used) = (start.family, aim.cost(&start), field.used);
        let standing = self.leads.entry(aim.lead).or_default();
        let most = BLOCKS[standing.turns % BLOCKS.len()];
        let blocks = field.cube.blocks(aim.by(&start), most, &mut field.random);
        let rate = |record: &Record| record.gain / record.runs;
        let record = self.records.iter_mut().max_by(|a, b| rate(a).total_cmp(&rate(b)))?;
        let step = if self.families.contains_key(&family) { 0.15 } else { 0.3 };
        let reached = match record.method {
            Method::Linear => linear::descend(field, aim, start, &blocks)?,
            Method::Annealing => anneal::anneal(field, aim, start)?,
            Method::Evolution => cma::evolve(field, aim, &start, &blocks, step)?,
        };

        // Polishing a run that will never fail is no gain.
        let gain = |from: f64| Some(1.0 - reached / from).filter(|gain| *gain > GAIN);
        let after = |stalls: f64, from| gain(from).map_or(stalls + 1.0, |_| stalls / 2.0);
        let runs = (field.used - used).max(1) as f64;
        record.gain += gain(from).map_or(0.0, |gain| gain.min(1.0));
        record.runs += runs;
        standing.turns += 1;
        standing.stalls = after(standing.stalls, ranked[0].0);
        let stalls = self.families.entry(family).or_default();
        *stalls = after(*stalls, from);
        self.samples_due += runs * gain(from).map_or(SAMPLES_AFTER_STALL, |_| SAMPLES_AFTER_GAIN);
        Some(())
    }
}
