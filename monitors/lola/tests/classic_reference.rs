//! Random classic specifications, against the equations solved by plain recursion.

use std::collections::{HashMap, HashSet};

use simwatch_lola::{Bounds, Specification};
use simwatch_payloads::{Time, signals::Trace};

use crate::support::{Dice, cases, firings, samples, sorted, stream};

const INPUTS: usize = 2;

enum Term {
    Number(i64),
    Position,
    Now(usize),
    Offset(usize, i64, Box<Term>),
    Binary(&'static str, Box<[Term; 2]>),
    /// If the first is less than the second, the third, or else the fourth.
    Choice(Box<[Term; 4]>),
}

impl Term {
    fn random(dice: &mut Dice, own: usize, streams: usize, depth: u32) -> Self {
        let part = |dice: &mut Dice| Self::random(dice, own, streams, depth.saturating_sub(1));
        match dice.below(if depth == 0 { 4 } else { 12 }) {
            0 => Self::Number(dice.between(-3, 9)),
            1 => Self::Position,
            2 | 3 => Self::Now(dice.below(own)),
            4..=7 => {
                let (stream, offset) = (dice.below(streams), dice.between(-3, 3));
                Self::Offset(stream, offset, Box::new(Self::random(dice, own, streams, depth / 2)))
            }
            8 => Self::Choice(Box::new([(); 4].map(|()| part(dice)))),
            _ => {
                Self::Binary(dice.pick(&["+", "-", "*", "max"]), Box::new([part(dice), part(dice)]))
            }
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Number(value) => value.to_string(),
            Self::Position => "position".to_owned(),
            Self::Now(stream) => format!("s{stream}"),
            Self::Offset(stream, offset, default) => {
                format!("s{stream}[{offset}, {}]", default.text())
            }
            Self::Binary("max", parts) => format!("max({}, {})", parts[0].text(), parts[1].text()),
            Self::Binary(sign, parts) => {
                format!("({} {sign} {})", parts[0].text(), parts[1].text())
            }
            Self::Choice(parts) => {
                let [a, b, c, d] = parts.each_ref().map(Self::text);
                format!("(if {a} < {b} then {c} else {d})")
            }
        }
    }

    fn reads(&self) -> Vec<(usize, i64)> {
        match self {
            Self::Number(_) | Self::Position => Vec::new(),
            Self::Now(stream) => vec![(*stream, 0)],
            Self::Offset(stream, offset, default) => {
                [vec![(*stream, *offset)], default.reads()].concat()
            }
            Self::Binary(_, parts) => parts.iter().flat_map(Self::reads).collect(),
            Self::Choice(parts) => parts.iter().flat_map(Self::reads).collect(),
        }
    }
}

struct Case {
    inputs: [Vec<i64>; INPUTS],
    outputs: Vec<Term>,
    solved: HashMap<(usize, i64), i64>,
}

impl Case {
    fn random(dice: &mut Dice) -> Self {
        let (streams, rows) = (INPUTS + 1 + dice.below(5), dice.pick(&[1, 2, 5, 12, 40]));
        Self {
            inputs: [(); INPUTS].map(|()| (0..rows).map(|_| dice.between(-9, 9)).collect()),
            outputs: (INPUTS..streams).map(|own| Term::random(dice, own, streams, 2)).collect(),
            solved: HashMap::new(),
        }
    }

    /// With the declarations in no particular order.
    fn text(&self, dice: &mut Dice) -> String {
        let mut lines = vec!["input int s0, s1".to_owned()];
        for (stream, term) in (INPUTS..).zip(&self.outputs) {
            let trigger = format!("trigger s{stream} > 3 with \"s{stream}\"");
            for line in [format!("output int s{stream} := {} % 23", term.text()), trigger] {
                lines.insert(dice.below(lines.len() + 1), line);
            }
        }
        lines.join("\n")
    }

    /// Every stream and total offset that `stream` reads, however indirectly, within a horizon.
    fn reach(&self, stream: usize) -> HashSet<(usize, i64)> {
        let (mut reached, mut unvisited) = (HashSet::new(), vec![(stream, 0)]);
        while let Some((stream, total)) = unvisited.pop() {
            let reads =
                stream.checked_sub(INPUTS).map_or(Vec::new(), |at| self.outputs[at].reads());
            let further = reads.into_iter().map(|(target, offset)| (target, total + offset));
            unvisited.extend(further.filter(|read| read.1.abs() <= 100 && reached.insert(*read)));
        }
        reached
    }

    fn solve(&mut self, stream: usize, row: i64, outputs: &[Term]) -> i64 {
        if stream < INPUTS {
            return self.inputs[stream][row as usize];
        }
        if !self.solved.contains_key(&(stream, row)) {
            let value = self.value(&outputs[stream - INPUTS], row, outputs) % 23;
            self.solved.insert((stream, row), value);
        }
        self.solved[&(stream, row)]
    }

    fn value(&mut self, term: &Term, row: i64, outputs: &[Term]) -> i64 {
        let rows = 0..self.inputs[0].len() as i64;
        match term {
            Term::Number(value) => *value,
            Term::Position => row,
            Term::Now(stream) => self.solve(*stream, row, outputs),
            Term::Offset(stream, offset, _) if rows.contains(&(row + offset)) => {
                self.solve(*stream, row + offset, outputs)
            }
            Term::Offset(_, _, default) => self.value(default, row, outputs),
            Term::Binary(sign, parts) => {
                match (*sign, parts.each_ref().map(|part| self.value(part, row, outputs))) {
                    ("+", [a, b]) => a + b,
                    ("-", [a, b]) => a - b,
                    ("*", [a, b]) => a * b,
                    (_, [a, b]) => a.max(b),
                }
            }
            Term::Choice(parts) => {
                let [a, b, c, d] = parts.each_ref().map(|part| self.value(part, row, outputs));
                if a < b { c } else { d }
            }
        }
    }
}

#[test]
fn random_specifications_agree_with_plain_recursion() {
    let (mut refused, mut offline, mut delayed) = (0, 0, 0);
    for seed in 0..cases(1500) {
        let dice = &mut Dice::new(seed);
        let mut case = Case::random(dice);
        let (text, streams) = (case.text(dice), INPUTS..INPUTS + case.outputs.len());
        let reaches: Vec<_> = streams.clone().map(|stream| (stream, case.reach(stream))).collect();
        let is_circular = reaches.iter().any(|(stream, reach)| reach.contains(&(*stream, 0)));
        let specification = match text.parse::<Specification>() {
            Err(error) if is_circular && error.message().contains("depend on itself") => {
                refused += 1;
                continue;
            }
            result => result.ok().filter(|_| !is_circular).expect(&text),
        };
        let waits_for_itself = |(own, reach): &(usize, HashSet<(usize, i64)>)| {
            reach.iter().any(|(stream, total)| stream == own && *total > 0)
        };
        match specification.bounds() {
            Bounds::Efficient { delay, .. } => {
                let furthest = reaches.iter().flat_map(|(_, reach)| reach).map(|read| read.1).max();
                assert_eq!(delay as i64, furthest.unwrap_or(0).max(0), "{text}");
                delayed += usize::from(delay > 0);
            }
            Bounds::Offline { .. } => {
                assert!(reaches.iter().any(waits_for_itself), "{text}");
                offline += 1;
            }
        }

        let rows = case.inputs[0].len() as i64;
        let times: Vec<f64> = (0..rows).map(|row| row as f64).collect();
        let trace = Trace::from_signal(times, "s0", case.inputs[0].clone()).unwrap();
        let trace = trace.with_signal("s1", case.inputs[1].clone()).unwrap();
        let (report, told, pieces) = stream(&specification, &trace, dice.pick(&[1, 3, 1000]));
        let (outputs, mut fired) = (std::mem::take(&mut case.outputs), Vec::new());
        for stream in streams {
            let name = format!("s{stream}");
            let expected: Vec<f64> =
                (0..rows).map(|row| case.solve(stream, row, &outputs) as f64).collect();
            let found: Vec<f64> = pieces.iter().flat_map(|piece| samples(piece, &name)).collect();
            assert_eq!(found, expected, "{name} in\n{text}");
            assert_eq!(report.summary.number(&name), expected.last().copied(), "{text}");
            let firing = (0..rows).filter(|row| expected[*row as usize] > 3.0);
            fired.extend(firing.map(|row| (Time::secs(row), name.clone())));
        }
        let fired = sorted(fired);
        assert_eq!((&firings(&report), &told), (&fired, &fired), "{text}");
        assert_eq!(report.inconclusive, None, "{text}");
    }
    assert!(refused > 100 && offline > 100 && delayed > 100, "{refused} {offline} {delayed}");
}
