//! Random RTLola specifications, against an evaluator that keeps everything and asks every instance.

use std::collections::BTreeMap;

use simwatch_lola::Specification;
use simwatch_payloads::Time;

use crate::support::{Dice, Firings, cases, firings, sorted, stream, table};

const INPUTS: [&str; 3] = ["a", "b", "k"];
const KEYS: i64 = 3;
/// Rows and ticks lie on a grid of this many milliseconds.
const GRID: i64 = 50;

#[derive(Clone, Copy, PartialEq)]
enum Pace {
    /// Rows with samples of `k` and of that input.
    Rows(usize),
    Global(i64),
    Local(i64),
}

#[derive(Clone, Copy)]
enum Key {
    None,
    Fixed(i64),
    Own,
}

#[derive(Clone, Copy)]
enum Access {
    Now,
    Back(usize),
    Hold,
    Get,
    /// That many milliseconds, how they are aggregated, and whether it waits until it is full.
    Window(i64, &'static str, bool),
    Count(usize, &'static str, bool),
    Instances(&'static str, &'static str),
}

enum Term {
    Number(i64),
    Parameter,
    Read(usize, Key, Access),
    Binary(&'static str, Box<[Term; 2]>),
}

struct Stream {
    pace: Pace,
    has_keys: bool,
    /// Whether only the instance with the row's key is evaluated, and closed.
    filters: [bool; 2],
    term: Term,
}

pub(crate) struct Case {
    streams: Vec<Stream>,
    rows: Vec<(i64, [Option<i64>; 3])>,
}

impl Case {
    pub(crate) fn random(dice: &mut Dice) -> Self {
        let mut case = Self { streams: Vec::new(), rows: Vec::new() };
        for _ in 0..2 + dice.below(4) {
            let (has_keys, period) = (dice.below(2) == 0, dice.pick(&[200, 250, 500, 1000]));
            let pace = match dice.below(4) {
                0 if has_keys => Pace::Local(period),
                0 | 1 => Pace::Global(period),
                _ => Pace::Rows(dice.below(2)),
            };
            let filters = [matches!(pace, Pace::Rows(_)) && dice.below(4) > 0, dice.below(2) == 0];
            case.streams.push(Stream { pace, has_keys, filters, term: Term::Number(0) });
            let term = case.term(dice, 2);
            case.streams.last_mut().unwrap().term = term;
        }
        let mut time = 0;
        for _ in 0..40 {
            time += GRID * dice.pick(&[0, 1, 1, 2, 3, 5, 24]);
            let ranges = [(-9, 9), (0, 4), (0, KEYS - 1)];
            let cell = |(low, high)| Some(dice.between(low, high)).filter(|_| dice.below(5) > 0);
            case.rows.push((time, ranges.map(cell)));
        }
        case
    }

    /// Steers clear of faults of `rtlola-cli` 0.1.2. Its `over_exactly` does not wait for a
    /// percentile over a count, nor always for an instance that does not exist. And it drops the
    /// window over an instance if an earlier one of that key was closed.
    pub(crate) fn without_faults_of_the_peer(mut self) -> Self {
        let mut unvisited: Vec<_> =
            self.streams.iter_mut().map(|stream| &mut stream.term).collect();
        while let Some(term) = unvisited.pop() {
            match term {
                Term::Binary(_, parts) => unvisited.extend(parts.iter_mut()),
                Term::Read(_, _, Access::Count(_, "median", waits)) => *waits = false,
                Term::Read(_, Key::Fixed(_) | Key::Own, Access::Window(_, _, waits)) => {
                    *waits = false;
                    self.rows.iter_mut().for_each(|(_, [_, b, _])| *b = b.map(|b| b.max(1)));
                }
                _ => {}
            }
        }
        self
    }

    fn has_keys(&self, stream: usize) -> bool {
        stream.checked_sub(INPUTS.len()).is_some_and(|output| self.streams[output].has_keys)
    }

    /// A term for the last stream.
    fn term(&self, dice: &mut Dice, depth: u32) -> Term {
        if depth > 0 && dice.below(4) > 0 {
            let parts = [(); 2].map(|()| self.term(dice, depth - 1));
            return Term::Binary(dice.pick(&["+", "-", "*"]), Box::new(parts));
        }
        let (own, Stream { pace, has_keys, .. }) =
            (INPUTS.len() + self.streams.len() - 1, self.streams.last().unwrap());
        let target = dice.below(own);
        let key = match (self.has_keys(target), *has_keys && dice.below(2) == 0) {
            (false, _) => Key::None,
            (true, true) => Key::Own,
            (true, false) => Key::Fixed(dice.between(0, KEYS - 1)),
        };
        let using = dice.pick(&["sum", "count", "min", "max", "avg", "last", "median"]);
        let waits = dice.below(4) == 0;
        let follows_rows = target
            .checked_sub(INPUTS.len())
            .is_none_or(|output| matches!(self.streams[output].pace, Pace::Rows(_)));
        match (dice.below(9), *pace) {
            (0, _) if *has_keys => Term::Parameter,
            (1, _) => Term::Read(
                own,
                if *has_keys { Key::Own } else { Key::None },
                Access::Back(1 + dice.below(3)),
            ),
            (2, Pace::Rows(input)) => Term::Read(input, Key::None, Access::Back(1 + dice.below(3))),
            (3, Pace::Rows(input)) => Term::Read(input, Key::None, Access::Now),
            (4, Pace::Rows(input)) => {
                Term::Read(input, Key::None, Access::Count(dice.pick(&[1, 3, 70]), using, waits))
            }
            (5, Pace::Rows(_)) if follows_rows => Term::Read(target, key, Access::Get),
            (6, Pace::Rows(_)) if follows_rows && self.has_keys(target) => {
                let using = dice.pick(&["sum", "count", "min", "max"]);
                Term::Read(
                    target,
                    Key::None,
                    Access::Instances(dice.pick(&["all", "fresh"]), using),
                )
            }
            (2..=6, Pace::Global(_) | Pace::Local(_)) => Term::Read(
                target,
                key,
                Access::Window(dice.pick(&[250, 700, 1000, 6050]), using, waits),
            ),
            (7, _) => Term::Number(dice.between(1, 9)),
            _ => Term::Read(target, key, Access::Hold),
        }
    }

    pub(crate) fn text(&self) -> String {
        let mut text = "input a: Int64, b: Int64, k: Int64\n".to_owned();
        for (index, Stream { pace, has_keys, filters, term }) in (INPUTS.len()..).zip(&self.streams)
        {
            let pace = match pace {
                Pace::Rows(input) => format!("@({} && k)", INPUTS[*input]),
                Pace::Global(period) if *has_keys => format!("@Global({period}ms)"),
                Pace::Global(period) => format!("@{period}ms"),
                Pace::Local(period) => format!("@Local({period}ms)"),
            };
            let value = format!("{} % 50", term.text());
            let (name, filter) = (name(index), if filters[0] { "when k == p" } else { "" });
            let close = if filters[1] { "k == p && b == 0" } else { "b == 0 && k > p" };
            text += &match has_keys {
                true => format!(
                    "output {name}(p: Int64): Int64 spawn with k\n  eval {pace} {filter} with {value}\n  close when {close}\n"
                ),
                false => format!("output {name}: Int64 {pace} := {value}\n"),
            };
        }
        let shown: Vec<String> = self.shown().iter().map(Term::text).collect();
        for pace in ["@true", "@10Hz"] {
            let template = "{{}} ".repeat(shown.len());
            text += &format!(
                "trigger eval {pace} when true with \"{pace} {template}\".format({})\n",
                shown.join(", ")
            );
        }
        text
    }

    /// Two triggers show the latest value of every instance, at each row and ten times a second.
    fn shown(&self) -> Vec<Term> {
        let keys = |stream| match self.has_keys(stream) {
            true => (0..KEYS).map(Key::Fixed).collect(),
            false => vec![Key::None],
        };
        let holds =
            |stream| keys(stream).into_iter().map(move |key| Term::Read(stream, key, Access::Hold));
        (INPUTS.len()..INPUTS.len() + self.streams.len()).flat_map(holds).collect()
    }

    pub(crate) fn csv(&self) -> String {
        let line = |(time, cells): &(i64, [Option<i64>; 3])| {
            let cells = cells.map(|cell| cell.map_or("#".to_owned(), |value| value.to_string()));
            format!("{}.{:03},{}\n", time / 1000, time % 1000, cells.join(","))
        };
        "time,a,b,k\n".to_owned() + &self.rows.iter().map(line).collect::<String>()
    }
}

fn name(stream: usize) -> String {
    INPUTS.get(stream).map_or(format!("s{stream}"), |name| (*name).to_owned())
}

const DEFAULT: i64 = -77;

impl Term {
    fn text(&self) -> String {
        let (target, access) = match self {
            Self::Number(value) => return value.to_string(),
            Self::Parameter => return "p".to_owned(),
            Self::Binary(sign, parts) => {
                return format!("({} {sign} {})", parts[0].text(), parts[1].text());
            }
            Self::Read(stream, Key::None, access) => (name(*stream), access),
            Self::Read(stream, Key::Own, access) => (format!("{}(p)", name(*stream)), access),
            Self::Read(stream, Key::Fixed(key), access) => {
                (format!("{}({key})", name(*stream)), access)
            }
        };
        let exactly = |waits: bool| if waits { "_exactly" } else { "" };
        let (over, using, waits) = match *access {
            Access::Now => return target,
            Access::Back(count) => return format!("{target}.offset(by: -{count}, or: {DEFAULT})"),
            Access::Hold => return format!("{target}.hold(or: {DEFAULT})"),
            Access::Get => return format!("{target}.get(or: {DEFAULT})"),
            Access::Window(length, using, waits) => {
                (format!("{}: {length}ms", exactly(waits)), using, waits)
            }
            Access::Count(count, using, waits) => {
                (format!("{}_discrete: {count}", exactly(waits)), using, waits)
            }
            Access::Instances(which, using) => (format!("_instances: {which}"), using, false),
        };
        let window = format!("{target}.aggregate(over{over}, using: {using})");
        match (using, waits) {
            ("count", false) => format!("cast<UInt64, Int64>({window})"),
            ("count", true) => format!("cast<UInt64, Int64>({window}.defaults(to: 77))"),
            ("sum", false) => window,
            _ => format!("{window}.defaults(to: {DEFAULT})"),
        }
    }
}

#[derive(Default)]
struct Instance {
    is_open: bool,
    /// The step and time of its spawn.
    spawned: (usize, i64),
    /// Each step, time and value.
    values: Vec<(usize, i64, i64)>,
}

#[derive(Default)]
struct Run {
    /// By stream and key. A stream without keys has the key 0.
    instances: BTreeMap<(usize, i64), Instance>,
    step: usize,
    time: i64,
}

fn aggregate(mut values: Vec<i64>, using: &str) -> Option<i64> {
    let (count, sum, last) = (values.len(), values.iter().sum::<i64>(), values.last().copied());
    values.sort_unstable();
    match using {
        "sum" => Some(sum),
        "count" => Some(count as i64),
        "min" => values.first().copied(),
        "max" => values.last().copied(),
        "avg" => sum.checked_div(count as i64),
        "last" => last,
        _ => last.map(|_| (values[(count - 1) / 2] + values[count / 2]) / 2),
    }
}

impl Run {
    /// `opened` is the step and time from which the reader's windows count.
    fn value(&self, term: &Term, own: i64, opened: (usize, i64)) -> i64 {
        let (stream, key, access) = match term {
            Term::Number(value) => return *value,
            Term::Parameter => return own,
            Term::Binary(sign, parts) => {
                let [a, b] = parts.each_ref().map(|part| self.value(part, own, opened));
                return [("+", a + b), ("-", a - b), ("*", a * b)]
                    .iter()
                    .find(|it| it.0 == *sign)
                    .unwrap()
                    .1;
            }
            Term::Read(stream, Key::None, access) => (*stream, 0, *access),
            Term::Read(stream, Key::Fixed(key), access) => (*stream, *key, *access),
            Term::Read(stream, Key::Own, access) => (*stream, own, *access),
        };
        let instance = self.instances.get(&(stream, key));
        let all = instance.map_or(&[][..], |instance| &instance.values);
        let latest = all.last().filter(|_| instance.is_some_and(|instance| instance.is_open));
        let waiting = |using| if using == "count" { Some(77) } else { None };
        let value = match access {
            Access::Now | Access::Hold => latest.map(|value| value.2),
            Access::Get => latest.filter(|value| value.0 == self.step).map(|value| value.2),
            Access::Back(count) => all
                .iter()
                .rev()
                .filter(|value| value.0 < self.step)
                .nth(count - 1)
                .map(|value| value.2),
            Access::Window(length, using, true) if self.time - opened.1 < length => waiting(using),
            Access::Window(length, using, _) => {
                let covered =
                    all.iter().filter(|value| value.1 > self.time - length && value.0 >= opened.0);
                aggregate(covered.map(|value| value.2).collect(), using)
            }
            Access::Count(count, using, true) if all.len() < count => waiting(using),
            Access::Count(count, using, _) => aggregate(
                all[all.len().saturating_sub(count)..].iter().map(|value| value.2).collect(),
                using,
            ),
            Access::Instances(which, using) => {
                let open = self
                    .instances
                    .iter()
                    .filter(|(id, instance)| id.0 == stream && instance.is_open);
                let latest = open.filter_map(|(_, instance)| instance.values.last());
                let chosen = latest.filter(|value| which == "all" || value.0 == self.step);
                aggregate(chosen.map(|value| value.2).collect(), using)
            }
        };
        value.unwrap_or(DEFAULT)
    }

    fn extend(&mut self, id: (usize, i64), value: i64) {
        let instance = self.instances.entry(id).or_default();
        instance.is_open = true;
        instance.values.push((self.step, self.time, value));
    }

    /// A row if there are `cells`, and otherwise a tick.
    fn step(&mut self, case: &Case, cells: Option<[Option<i64>; 3]>, firings: &mut Firings) {
        self.step += 1;
        let [_, b, k] = cells.unwrap_or_default();
        for (input, cell) in cells.into_iter().flatten().enumerate() {
            cell.into_iter().for_each(|value| self.extend((input, 0), value));
        }
        for (index, stream) in (INPUTS.len()..).zip(&case.streams) {
            if let Some(key) = if stream.has_keys { k } else { Some(0) } {
                let instance = self.instances.entry((index, key)).or_default();
                if !instance.is_open {
                    *instance = Instance {
                        is_open: true,
                        spawned: (self.step, self.time),
                        values: Vec::new(),
                    };
                }
            }
            for key in 0..KEYS {
                let Some(instance) = self.instances.get(&(index, key)).filter(|it| it.is_open)
                else {
                    continue;
                };
                let opened =
                    if let Pace::Local(_) = stream.pace { instance.spawned } else { (0, 0) };
                let is_due = match (stream.pace, cells) {
                    (Pace::Rows(input), Some(cells)) => {
                        cells[input].is_some()
                            && k.is_some_and(|k| k == key || !stream.has_keys || !stream.filters[0])
                    }
                    (Pace::Global(period) | Pace::Local(period), None) => {
                        self.time > opened.1 && (self.time - opened.1) % period == 0
                    }
                    _ => false,
                };
                if is_due {
                    self.extend((index, key), self.value(&stream.term, key, opened) % 50);
                }
            }
        }
        if cells.is_some() || (self.time > 0 && self.time % 100 == 0) {
            let shown: String = case
                .shown()
                .iter()
                .map(|term| format!("{} ", self.value(term, 0, (0, 0))))
                .collect();
            let pace = if cells.is_some() { "@true" } else { "@10Hz" };
            firings.push((Time::millis(self.time), format!("{pace} {shown}")));
        }
        for ((index, key), instance) in &mut self.instances {
            if let (true, Some(0), Some(k)) = (case.has_keys(*index), b, k) {
                let only_own = case.streams[index - INPUTS.len()].filters[1];
                instance.is_open &= if only_own { k != *key } else { k <= *key };
            }
        }
    }
}

pub(crate) fn expected(case: &Case) -> Firings {
    let (mut run, mut firings) = (Run::default(), Vec::new());
    for time in (0..=case.rows.last().unwrap().0).step_by(GRID as usize) {
        run.time = time;
        for (_, cells) in case.rows.iter().filter(|row| row.0 == time) {
            run.step(case, Some(*cells), &mut firings);
        }
        run.step(case, None, &mut firings);
    }
    sorted(firings)
}

pub(crate) fn first_difference(a: &Firings, b: &Firings) -> Option<String> {
    let index = (0..a.len().max(b.len())).find(|index| a.get(*index) != b.get(*index))?;
    Some(format!("{:?} against {:?}", a.get(index), b.get(index)))
}

#[test]
fn random_specifications_agree_with_an_evaluator_that_keeps_everything() {
    let (total, mut refused) = (cases(300), 0);
    for seed in 0..total {
        let dice = &mut Dice::new(seed);
        let case = Case::random(dice);
        let (text, csv) = (case.text(), case.csv());
        let specification = match text.parse::<Specification>() {
            // The generator does not know all the rules on how pacings may meet.
            Err(error) if error.message().starts_with("In pacing type analysis") => {
                refused += 1;
                continue;
            }
            result => result.expect(&text),
        };
        let (report, told, _) = stream(&specification, &table(&csv), dice.pick(&[1, 7, 1000]));
        let difference = first_difference(&firings(&report), &expected(&case));
        assert!(difference.is_none(), "seed {seed}: {difference:?}\n{text}\n{csv}");
        assert_eq!(told, firings(&report));
        assert_eq!(report.inconclusive, None);
    }
    assert!(refused * 10 < total, "{refused}");
}
