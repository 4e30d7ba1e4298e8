//! How near a trace comes to each way of violating a formula, for a search.
//!
//! The formula is read as clauses that must all hold, each at the first sample or throughout a
//! scope. A clause holds if any of its parts does, so to violate it, all must fail at one instant.

use std::ops::Range;

use simwatch_monitors::{Lead, Need, Semantics};

use crate::{
    binding::Binding,
    margin::{self, Extreme, FALSE, TRUE, holds},
    offline::Margins,
    plan::{Operator, Plan},
    samples::Samples,
    window::{Direction, Window},
};

/// A scope is cut into so many leads. Its start is often the nearest to failing in every run, and
/// would hide the times that the inputs can change.
const SLICES: i64 = 4;
/// A window that must fail throughout is cut into so many needs, each of which can be met in turn.
const STRETCHES: i64 = 8;
/// What would give more clauses, or nests deeper, is left as one part.
const MOST_CLAUSES: usize = 32;
const DEEPEST: usize = 16;

pub(crate) struct Survey {
    pub(crate) leads: Vec<Lead>,
    /// The robustness and the checks, if the formula holds whatever came after the trace.
    pub(crate) satisfied: Option<(f64, u64)>,
}

#[derive(Clone)]
struct Clause {
    scope: Option<Window>,
    parts: Vec<usize>,
}

/// `may_scope` is false under a scope or a disjunction, where `G` is just another part.
fn clauses(plan: &Plan, node: usize, may_scope: bool, depth: usize) -> Vec<Clause> {
    let of = |operand, may_scope| clauses(plan, operand, may_scope, depth + 1);
    let found = match plan.nodes[node].operator {
        _ if depth == DEEPEST => Vec::new(),
        Operator::Junction(Extreme::Min, [a, b]) => [of(a, may_scope), of(b, may_scope)].concat(),
        Operator::Junction(Extreme::Max, [a, b]) => {
            let (lefts, rights) = (of(a, false), of(b, false));
            let pairs = lefts.iter().flat_map(|left| rights.iter().map(move |right| [left, right]));
            pairs
                .map(|[a, b]| Clause { scope: None, parts: [&a.parts[..], &b.parts].concat() })
                .collect()
        }
        Operator::Over(Extreme::Min, window, body)
            if may_scope && window.direction == Direction::Future =>
        {
            of(body, false).into_iter().map(|it| Clause { scope: Some(window), ..it }).collect()
        }
        _ => Vec::new(),
    };
    let is_small = found.len() <= MOST_CLAUSES && found.iter().all(|it| it.parts.len() <= DEEPEST);
    if is_small && !found.is_empty() {
        found
    } else {
        vec![Clause { scope: None, parts: vec![node] }]
    }
}

/// For a part such as `F[a,b] p`, which fails only if `p` does throughout: the window and `p`.
fn throughout(plan: &Plan, part: usize) -> Option<(Window, usize)> {
    match plan.nodes[part].operator {
        Operator::Over(Extreme::Max, window, body) => Some((window, body)),
        _ => None,
    }
}

/// There must be a sample.
pub(crate) fn survey(binding: &Binding, samples: &Samples<'_>) -> Survey {
    let (plan, start) = (&*binding.plan, samples.times[0]);
    let (clauses, premises) = (clauses(plan, plan.root(), true, 0), plan.premises());
    let parts = clauses.iter().flat_map(|clause| clause.parts.iter().copied());
    let bodies = parts.clone().filter_map(|part| Some(throughout(plan, part)?.1));
    let mut taps: Vec<usize> = parts.chain(bodies).chain([plan.root()]).collect();
    taps.extend(&premises);
    taps.sort_unstable();
    taps.dedup();

    let horizons = plan.horizons(binding.base);
    let needed_until = start.saturating_add(horizons[plan.root()]);
    let is_cut_off = plan.can_be_cut_off() && needed_until > samples.end;
    let needed = samples.times.partition_point(|time| *time <= needed_until) + 1;
    let samples = samples.slice(0..needed.min(samples.len()));
    let margins = Margins::of(binding, &samples, &taps, is_cut_off);
    let table = Table { binding, margins, taps, horizons, start, end: samples.end };

    let margin = table.column(plan.root())[0];
    let rows = table.rows(table.span(plan.demand().window, start));
    let met = |node: &usize| table.column(*node)[rows.clone()].iter().any(|it| !holds(*it));
    let is_exercised =
        if premises.is_empty() { !rows.is_empty() } else { premises.iter().any(met) };
    // In dense time, the margins are only those at the middle of each piece.
    let is_exact = binding.semantics != Semantics::Dense && !table.margins.lacks_values;
    Survey {
        leads: clauses.iter().flat_map(|clause| table.leads(clause)).collect(),
        satisfied: (is_exact && !is_cut_off && holds(margin))
            .then(|| (margin::robustness(margin), is_exercised.into())),
    }
}

struct Table<'a> {
    binding: &'a Binding,
    margins: Margins,
    taps: Vec<usize>,
    horizons: Vec<i64>,
    start: i64,
    end: i64,
}

/// Two times, both included.
type Span = [i64; 2];

fn share([from, to]: Span, index: i64, count: i64) -> Span {
    let cut =
        |index| from + ((i128::from(to - from) * i128::from(index)) / i128::from(count)) as i64;
    [cut(index), cut(index + 1)]
}

impl Table<'_> {
    fn column(&self, node: usize) -> &[f64] {
        &self.margins.columns[self.taps.partition_point(|tap| *tap < node)]
    }

    /// What the trace has of a window, seen from `at`. With no window it is that instant.
    fn span(&self, window: Option<Window>, at: i64) -> Option<Span> {
        let Some(window) = window else { return Some([at, at]) };
        let reach = window.reach(self.binding.base);
        let [from, to] = match window.direction {
            Direction::Future => [reach.near, reach.far].map(|ticks| at.saturating_add(ticks)),
            Direction::Past => [reach.far, reach.near].map(|ticks| at.saturating_sub(ticks)),
        };
        Some([from.max(self.start), to.min(self.end)]).filter(|[from, to]| from <= to)
    }

    fn rows(&self, span: Option<Span>) -> Range<usize> {
        span.map_or(0..0, |[from, to]| self.margins.rows(from, to))
    }

    fn leads(&self, clause: &Clause) -> Vec<Lead> {
        let scope = self.span(clause.scope, self.start);
        let rows = self.rows(scope);
        let margins: Vec<_> =
            clause.parts.iter().map(|it| &self.column(*it)[rows.clone()]).collect();
        let nearest = |distances: &[f64], span: Option<Span>| {
            let own = self.rows(span);
            let distances = &distances[own.start - rows.start..own.end - rows.start];
            let least = extreme(Extreme::Min, distances);
            // Of equals the last, since the inputs have had the longest to act on it.
            let row = own.start + distances.iter().rposition(|distance| *distance == least)?;
            Some((row, self.margins.times[row].max(span?[0])))
        };
        let (by_size, slices) =
            (distances(&margins), if clause.scope.is_some() { SLICES } else { 1 });
        let in_slice = |index| {
            let instant = nearest(&by_size, scope.map(|scope| share(scope, index, slices)));
            Lead { parts: clause.parts.iter().map(|part| self.needs(*part, instant)).collect() }
        };
        let mut leads: Vec<Lead> = (0..slices).map(in_slice).collect();

        let waits: Vec<_> = clause.parts.iter().map(|it| self.wait(*it, rows.clone())).collect();
        if clause.scope.is_some() && waits.iter().any(Option::is_some) {
            let mut timed = Vec::new();
            for ((part, wait), own) in clause.parts.iter().zip(&waits).zip(margins) {
                match wait {
                    Some(columns) => timed.extend(columns.iter().map(|it| (*part, &it[..]))),
                    None => timed.push((*part, own)),
                }
            }
            let columns: Vec<_> = timed.iter().map(|entry| entry.1).collect();
            let instant = nearest(&distances(&columns), scope);
            let needs = |(part, margins): (usize, &[f64])| match instant {
                Some((row, at)) => vec![self.need(margins[row - rows.start], part, at)],
                None => vec![self.need(TRUE, part, self.end)],
            };
            leads.push(Lead { parts: timed.into_iter().map(needs).collect() });
        }
        leads
    }

    /// Another view of a part `F[a,b] p`: make `p` fail at `a`, and then keep it waiting. Gives its
    /// margin at `a`, and how long before `b` it first holds, which even a truth value has.
    fn wait(&self, part: usize, rows: Range<usize>) -> Option<[Vec<f64>; 2]> {
        let (window, body) = throughout(&self.binding.plan, part)?;
        (window.direction == Direction::Future).then_some(())?;
        let (reach, times) = (window.reach(self.binding.base), &self.margins.times);
        let (own, body) = (self.column(part), self.column(body));
        let (mut opening, mut first) = (rows.start, rows.start);
        let unit = 1.0 / self.binding.base.ticks_per_unit();
        let margins = |row: usize| {
            let [from, to] = [reach.near, reach.far].map(|ticks| times[row].saturating_add(ticks));
            while times.get(opening + 1).is_some_and(|next| *next <= from) {
                opening += 1;
            }
            first = first.max(opening);
            while first + 1 < times.len() && !holds(body[first]) {
                first += 1;
            }
            let spare = to.min(self.end).saturating_sub(times[first].max(from)).max(1);
            match (holds(own[row]), reach.overhangs(self.end - times[row])) {
                (false, _) => (own[row], -unit),
                (true, true) => (TRUE, TRUE),
                (true, false) => (body[opening], spare as f64 * unit),
            }
        };
        Some(rows.map(margins).unzip().into())
    }

    fn need(&self, margin: f64, node: usize, time: i64) -> Need {
        let by = time.saturating_add(self.horizons[node]).min(self.end);
        Need { margin, by: self.binding.base.units(by) }
    }

    /// What it takes for a part to fail at a row and time.
    fn needs(&self, part: usize, instant: Option<(usize, i64)>) -> Vec<Need> {
        let out_of_reach = self.need(TRUE, part, self.end);
        let Some((window, body)) = throughout(&self.binding.plan, part) else {
            let at_row = |(row, at): (usize, _)| self.need(self.column(part)[row], part, at);
            return vec![instant.map_or(out_of_reach, at_row)];
        };
        let is_whole = |(_, at): &(usize, i64)| {
            window.direction == Direction::Past
                || !window.reach(self.binding.base).overhangs(self.end - at)
        };
        let stretch =
            |index| match instant.filter(is_whole).map(|(_, at)| (at, self.span(Some(window), at)))
            {
                Some((_, Some(span))) => {
                    let own = share(span, index, STRETCHES);
                    self.need(
                        extreme(Extreme::Max, &self.column(body)[self.rows(Some(own))]),
                        body,
                        own[1],
                    )
                }
                Some((at, None)) => self.need(FALSE, body, at),
                None => out_of_reach,
            };
        (0..STRETCHES).map(stretch).collect()
    }
}

/// How far some parts are from failing together, at each row. Each counts in its own usual size.
fn distances(parts: &[&[f64]]) -> Vec<f64> {
    if let [only] = parts {
        return only.to_vec();
    }
    let mut distances = vec![0.0; parts[0].len()];
    for margins in parts {
        let sizes = margins.iter().step_by(margins.len() / 64 + 1).map(|margin| margin.abs());
        let scale = 1.0 / sizes.filter(|size| size.is_finite()).fold(1e-9, margin::max);
        for (distance, margin) in distances.iter_mut().zip(*margins) {
            *distance += if holds(*margin) { 0.01 + margin::min(margin * scale, 2.0) } else { 0.0 };
        }
    }
    distances
}

/// In several lanes, so that no comparison waits for the one before.
#[inline(always)]
fn extreme(extreme: Extreme, margins: &[f64]) -> f64 {
    let (blocks, rest) = margins.as_chunks::<8>();
    let lanes = blocks.iter().fold([extreme.identity(); 8], |lanes, block| {
        std::array::from_fn(|lane| extreme.of(lanes[lane], block[lane]))
    });
    lanes.iter().chain(rest).fold(extreme.identity(), |best, margin| extreme.of(best, *margin))
}
