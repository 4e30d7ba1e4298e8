use simwatch_lola::Specification;
use simwatch_monitors::{MonitorReport, SignalMonitor, SignalOptions};
use simwatch_payloads::{
    Time,
    signals::{Column, Presence, Trace, Value, Values},
};

/// How many random cases to run. `PROPTEST_CASES` asks for more.
pub(crate) fn cases(default: u64) -> u64 {
    std::env::var("PROPTEST_CASES").map_or(default, |text| text.parse().unwrap())
}

/// Seeded choices.
pub(crate) struct Dice(u64);

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    pub(crate) fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    pub(crate) fn between(&mut self, low: i64, high: i64) -> i64 {
        low + self.below((high - low + 1) as usize) as i64
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// A table with a `time` column in seconds, or else rows a second apart. `#` is no sample.
pub(crate) fn table(csv: &str) -> Trace<'static> {
    let mut lines = csv.lines().filter(|line| !line.trim().is_empty());
    let split =
        |line: &'_ str| line.split(',').map(|cell| cell.trim().to_owned()).collect::<Vec<_>>();
    let (names, rows) = (split(lines.next().unwrap()), lines.map(split).collect::<Vec<_>>());
    let time = names.iter().position(|name| name == "time");
    let time_of = |row: usize| time.map_or(row as f64, |time| rows[row][time].parse().unwrap());
    let mut trace = Trace::new((0..rows.len()).map(time_of).collect::<Vec<_>>()).unwrap();
    for (index, name) in names.iter().enumerate() {
        let cells: Vec<&str> = rows.iter().map(|row| row[index].as_str()).collect();
        trace = trace.with_signal(name, column(&cells)).unwrap();
    }
    trace.with_time_unit(Time::secs(1))
}

fn column(cells: &[&str]) -> Column<'static> {
    let mut standing = None;
    let (held, presence): (Vec<Option<&str>>, Vec<Presence>) = (cells.iter())
        .map(|cell| match (*cell, standing) {
            ("#", None) => (None, Presence::Missing),
            ("#", _) => (standing, Presence::Held),
            _ => (Some(*standing.insert(*cell)), Presence::Sample),
        })
        .unzip();
    fn parsed<T: std::str::FromStr + Copy>(held: &[Option<&str>], none: T) -> Option<Vec<T>> {
        held.iter().map(|cell| cell.map_or(Some(none), |cell| cell.parse().ok())).collect()
    }
    let texts =
        || held.iter().map(|cell| cell.unwrap_or("")).collect::<Column<'_>>().values().clone();
    let values = (parsed(&held, 0).map(|all| Values::Int(all.into())))
        .or_else(|| parsed(&held, f64::NAN).map(|all| Values::Float(all.into())))
        .or_else(|| parsed(&held, false).map(|all| Values::Bool(all.into())))
        .unwrap_or_else(texts);
    Column::sparse(values, presence)
}

pub(crate) fn parse(text: &str) -> Specification {
    text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub(crate) fn all_findings() -> SignalOptions {
    SignalOptions { keep_all_findings: true, ..SignalOptions::default() }
}

pub(crate) fn check(text: &str, csv: &str) -> MonitorReport {
    parse(text).monitor().check_trace(&table(csv), &all_findings()).unwrap().remove(0)
}

/// Feeds `trace` in batches of `size`, and gives the report, what was told along the way, and the
/// pieces of the extended log.
pub(crate) fn stream(
    specification: &Specification,
    trace: &Trace<'_>,
    size: usize,
) -> (MonitorReport, Firings, Vec<Trace<'static>>) {
    let mut monitor = specification.monitor().recording();
    let options = SignalOptions { time_base: trace.time_base(), ..all_findings() };
    let names = monitor.start(&options, &mut |name| Ok(trace.signal(name)?.signal_type())).unwrap();
    let (rows, mut told, mut pieces) = (trace.select(names).unwrap(), Vec::new(), Vec::new());
    for start in (0..rows.len()).step_by(size) {
        monitor.feed(&rows.slice(start..rows.len().min(start + size))).unwrap();
        told.extend(monitor.take_findings());
        pieces.push(monitor.take_rows().unwrap());
    }
    let report = monitor.finish().remove(0);
    told.extend(monitor.take_findings());
    pieces.push(monitor.take_rows().unwrap());
    let told = told.into_iter().map(|(_, finding)| (finding.time, finding.message));
    (report, sorted(told.collect()), pieces)
}

pub(crate) type Firings = Vec<(Time, String)>;

pub(crate) fn sorted(mut firings: Firings) -> Firings {
    firings.sort();
    firings
}

pub(crate) fn firings(report: &MonitorReport) -> Firings {
    sorted(report.findings.iter().map(|finding| (finding.time, finding.message.clone())).collect())
}

/// Each firing, as in `1.5s too hot`.
pub(crate) fn said(text: &str, csv: &str) -> Vec<String> {
    firings(&check(text, csv)).iter().map(|(time, message)| format!("{time} {message}")).collect()
}

/// The samples of a signal of the extended log, as numbers.
pub(crate) fn samples(trace: &Trace<'_>, name: &str) -> Vec<f64> {
    let column = trace.signal(name).unwrap();
    (0..trace.len()).filter_map(|row| column.sample(row).and_then(Value::as_f64)).collect()
}

pub(crate) fn values(text: &str, csv: &str, name: &str) -> Vec<f64> {
    samples(&parse(text).evaluate(&table(csv)).unwrap(), name)
}
