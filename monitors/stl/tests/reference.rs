//! The definition of STL, followed literally. It shares no code and no trick with the product:
//! negation is not pushed down, and truth is worked out apart from robustness.

use std::fmt;

use simwatch_monitors::{Semantics, Verdict};

const INF: f64 = f64::INFINITY;

#[derive(Clone, Debug)]
pub(crate) enum Tree {
    Compare(usize, &'static str, f64),
    Not(Box<Tree>),
    Connect(&'static str, Box<[Tree; 2]>),
    /// `G`, `F`, `H` or `O`.
    Over(&'static str, Span, Box<Tree>),
    /// `U`, `W` or `S`.
    Guarded(&'static str, Span, Box<[Tree; 2]>),
    /// `X`, `wX`, `Y`, `sY`, `rise` or `fall`.
    Step(&'static str, Box<Tree>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Span(pub(crate) i64, pub(crate) Option<i64>);

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let span = |Span(low, high): &Span| {
            format!("[{low},{}]", high.map_or("inf".into(), |high| high.to_string()))
        };
        match self {
            Self::Compare(signal, relation, level) => {
                write!(f, "{} {relation} {level}", ["x", "y"][*signal])
            }
            Self::Not(tree) => write!(f, "!({tree})"),
            Self::Connect(name, sides) => write!(f, "({}) {name} ({})", sides[0], sides[1]),
            Self::Over(name, window, tree) => write!(f, "{name}{}({tree})", span(window)),
            Self::Guarded(name, window, sides) => {
                write!(f, "({}) {name}{} ({})", sides[0], span(window), sides[1])
            }
            Self::Step(name, tree) => write!(f, "{name}({tree})"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Known {
    pub(crate) lower: f64,
    pub(crate) upper: f64,
    pub(crate) truth: Option<bool>,
}

impl Known {
    const TRUE: Self = Self { lower: INF, upper: INF, truth: Some(true) };
    const FALSE: Self = Self { lower: -INF, upper: -INF, truth: Some(false) };
    const UNKNOWN: Self = Self { lower: -INF, upper: INF, truth: None };

    fn not(self) -> Self {
        Self { lower: -self.upper, upper: -self.lower, truth: self.truth.map(|truth| !truth) }
    }

    fn and(self, other: Self) -> Self {
        let truth = match (self.truth, other.truth) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (Some(true), Some(true)) => Some(true),
            _ => None,
        };
        Self { lower: self.lower.min(other.lower), upper: self.upper.min(other.upper), truth }
    }

    fn or(self, other: Self) -> Self {
        self.not().and(other.not()).not()
    }

    pub(crate) fn value(self) -> f64 {
        if self.lower == self.upper { self.lower } else { f64::NAN }
    }

    pub(crate) fn verdict(self) -> Verdict {
        self.truth.map_or(Verdict::Inconclusive, |truth| {
            if truth { Verdict::Satisfied } else { Verdict::Violated }
        })
    }
}

/// What comes after the last sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum After {
    Nothing,
    /// Unknown data, for the bounded windows that need it.
    Missing,
    /// Unknown data for every operator. If `true`, it may have the same time as the last sample.
    More(bool),
}

pub(crate) type Row = (i64, [f64; 2]);

/// Instants at which formulas are evaluated. Held and dense time are a fine grid of them.
pub(crate) struct Grid {
    points: Vec<Row>,
    per_unit: i64,
    /// The point of each row.
    pub(crate) rows: Vec<usize>,
}

impl Grid {
    pub(crate) fn new(rows: &[Row], semantics: Semantics) -> Self {
        // Held time has several points at each instant, for rows of one time and for edges.
        let (per_unit, repeats) = match semantics {
            Semantics::Discrete => {
                return Self {
                    points: rows.to_vec(),
                    per_unit: 1,
                    rows: (0..rows.len()).collect(),
                };
            }
            Semantics::Held => (5, 6),
            Semantics::Dense => (60, 1),
        };
        let mut grid = Self { points: Vec::new(), per_unit, rows: Vec::new() };
        for time in rows[0].0 * per_unit..=rows[rows.len() - 1].0 * per_unit {
            for _ in 0..repeats {
                if rows.get(grid.rows.len()).is_some_and(|row| row.0 * per_unit == time) {
                    grid.rows.push(grid.points.len());
                }
                let (from, mut values) = rows[grid.rows.len() - 1];
                if let (Semantics::Dense, Some((to, next))) = (semantics, rows.get(grid.rows.len()))
                {
                    let share = (time - from * per_unit) as f64 / ((to - from) * per_unit) as f64;
                    values = [0, 1]
                        .map(|signal| values[signal] + share * (next[signal] - values[signal]));
                }
                grid.points.push((time, values));
            }
        }
        grid
    }

    pub(crate) fn at_rows(&self, tree: &Tree, after: After) -> Vec<Known> {
        let all = self.evaluate(tree, after);
        self.rows.iter().map(|point| all[*point]).collect()
    }

    pub(crate) fn evaluate(&self, tree: &Tree, after: After) -> Vec<Known> {
        let of = |tree: &Tree| self.evaluate(tree, after);
        let negated = |values: Vec<Known>| values.into_iter().map(Known::not).collect::<Vec<_>>();
        let zip = |a: Vec<Known>, b: Vec<Known>, join: &dyn Fn(Known, Known) -> Known| {
            a.into_iter().zip(b).map(|(a, b)| join(a, b)).collect::<Vec<_>>()
        };
        let some = |span, ahead, goal: Vec<Known>| {
            self.until(span, ahead, after, &vec![Known::TRUE; goal.len()], &goal)
        };
        let all = |span, ahead, values| negated(some(span, ahead, negated(values)));
        match tree {
            Tree::Compare(signal, relation, level) => self
                .points
                .iter()
                .map(|point| compare(point.1[*signal], relation, *level))
                .collect(),
            Tree::Not(tree) => negated(of(tree)),
            Tree::Connect(name, sides) => zip(of(&sides[0]), of(&sides[1]), &|a, b| match *name {
                "&" => a.and(b),
                "|" => a.or(b),
                "->" => a.not().or(b),
                "<->" => a.and(b).or(a.not().and(b.not())),
                _ => a.and(b.not()).or(a.not().and(b)),
            }),
            Tree::Over(name @ ("G" | "H"), span, tree) => all(*span, *name == "G", of(tree)),
            Tree::Over(name, span, tree) => some(*span, *name == "F", of(tree)),
            Tree::Guarded(name, span, sides) => {
                let until = self.until(*span, *name != "S", after, &of(&sides[0]), &of(&sides[1]));
                if *name == "W" {
                    zip(until, all(Span(0, span.1), true, of(&sides[0])), &Known::or)
                } else {
                    until
                }
            }
            Tree::Step(name @ ("rise" | "fall"), tree) => {
                let now = if *name == "rise" { of(tree) } else { negated(of(tree)) };
                let before = std::iter::once(Known::FALSE).chain(now.clone()).collect();
                zip(now, negated(before), &Known::and)
            }
            Tree::Step(name, tree) => self.step(name, after, &of(tree)),
        }
    }

    fn until(
        &self,
        Span(low, high): Span,
        ahead: bool,
        after: After,
        guard: &[Known],
        goal: &[Known],
    ) -> Vec<Known> {
        let (low, high, count) =
            (low * self.per_unit, high.map(|high| high * self.per_unit), self.points.len());
        let at = |now: usize| {
            let (mut result, mut guarded) = (Known::FALSE, Known::TRUE);
            for other in (0..if ahead { count - now } else { now + 1 })
                .map(|n| if ahead { now + n } else { now - n })
            {
                let distance = (self.points[other].0 - self.points[now].0).abs();
                if high.is_some_and(|high| distance > high) {
                    return result;
                }
                if distance >= low {
                    result = result.or(guarded.and(goal[other]));
                }
                guarded = guarded.and(guard[other]);
            }
            let left = self.points[count - 1].0 - self.points[now].0;
            let is_open = match after {
                After::Nothing => false,
                After::Missing => high.unwrap_or(low) > left,
                After::More(repeats) => high.is_none_or(|high| high > left || repeats),
            };
            if ahead && is_open { result.or(guarded.and(Known::UNKNOWN)) } else { result }
        };
        (0..count).map(at).collect()
    }

    fn step(&self, name: &str, after: After, values: &[Known]) -> Vec<Known> {
        let at = |point: usize| {
            let row = self.rows.iter().rposition(|row| *row <= point).unwrap();
            let neighbour =
                if name.ends_with('X') { self.rows.get(row + 1) } else { self.rows[..row].last() };
            match (neighbour, name, after) {
                (Some(point), ..) => values[*point],
                (_, "X", After::Missing) | (_, "X" | "wX", After::More(_)) => Known::UNKNOWN,
                (_, "X" | "sY", _) => Known::FALSE,
                _ => Known::TRUE,
            }
        };
        (0..values.len()).map(at).collect()
    }
}

fn compare(value: f64, relation: &str, level: f64) -> Known {
    let (margin, truth) = match relation {
        _ if value.is_nan() => return Known::UNKNOWN,
        ">" => (value - level, value > level),
        ">=" => (value - level, value >= level),
        "<" => (level - value, value < level),
        "<=" => (level - value, value <= level),
        "==" => (-(value - level).abs(), value == level),
        _ => ((value - level).abs(), value != level),
    };
    Known { lower: margin, upper: margin, truth: Some(truth) }
}
