//! The same job for each library. Parsing a formula offline, and building a trace, are not timed.

use std::hint::black_box;

use simwatch_monitors::{Semantics, SignalMonitor, SignalOptions};
use simwatch_payloads::signals::Trace;
use simwatch_stl::{Formula, OnlineMonitor, Specification};

use crate::workload::Data;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Discrete,
    Dense,
    /// Online, with the values in order.
    Packed,
    /// Online, with the values by name.
    Named,
    /// Ours alone: the whole trace in held time.
    Held,
    /// Ours alone: verdict, warnings and explanations, as a log is checked.
    Report,
}

pub const MODES: [(&str, Mode); 6] = [
    ("discrete", Mode::Discrete),
    ("dense", Mode::Dense),
    ("packed", Mode::Packed),
    ("named", Mode::Named),
    ("held", Mode::Held),
    ("report", Mode::Report),
];

/// Gives the robustness signal. Online it gives the value of each update, but only if asked to.
pub type Job<'a> = Box<dyn FnMut(bool) -> Vec<f64> + 'a>;

/// Builds a monitor and feeds it every sample. `$settled` gives an answer's value if it is final.
macro_rules! online {
    ($data:expr, $mode:expr, $build:expr, $settled:expr) => {{
        let rows = 0..$data.times.len();
        let table: Vec<f64> =
            rows.flat_map(|row| $data.signals.iter().map(move |signal| signal.1[row])).collect();
        Box::new(move |records| {
            let (mut monitor, mut values) = ($build, Vec::new());
            let mut named: Vec<_> = $data.signals.iter().map(|signal| (signal.0, 0.0)).collect();
            let samples = $data.times.iter().zip(table.chunks_exact(named.len()));
            let mut take = |answer: &Result<_, _>| match black_box(answer) {
                Ok(answer) if records => values.push($settled(answer)),
                answer => assert!(answer.is_ok()),
            };
            if $mode == Mode::Packed {
                samples.for_each(|(time, row)| take(&monitor.update_packed(*time, row)));
            } else {
                for (time, row) in samples {
                    named.iter_mut().zip(row).for_each(|(named, value)| named.1 = *value);
                    take(&monitor.update(*time, &named));
                }
            }
            values
        })
    }};
}

pub fn ours<'a>(text: &'a str, mode: Mode, data: &'a Data) -> Job<'a> {
    if matches!(mode, Mode::Packed | Mode::Named) {
        let settled = |answer: &simwatch_stl::Answer| {
            if answer.lower == answer.upper { answer.value } else { f64::NAN }
        };
        return online!(data, mode, OnlineMonitor::new(text).unwrap(), settled);
    }
    let semantics = match mode {
        Mode::Dense => Semantics::Dense,
        Mode::Held => Semantics::Held,
        _ => Semantics::Discrete,
    };
    let formula = Formula::parse(text).unwrap().with_semantics(semantics);
    let mut trace = Trace::new(&data.times).unwrap();
    for (name, values) in &data.signals {
        trace = trace.with_signal(*name, &values[..]).unwrap();
    }
    Box::new(move |_| {
        if mode != Mode::Report {
            return formula.robustness_signal(&trace).unwrap();
        }
        let reports =
            Specification::from(formula.clone()).check_trace(&trace, &SignalOptions::default());
        vec![reports.unwrap()[0].warnings as f64]
    })
}

pub fn peer<'a>(text: &'a str, mode: Mode, data: &'a Data) -> Job<'a> {
    if matches!(mode, Mode::Packed | Mode::Named) {
        let settled = |answer: &sentil::Robustness| {
            if answer.is_resolved() { answer.value() } else { f64::NAN }
        };
        return online!(data, mode, sentil::StreamMonitor::new(text).unwrap(), settled);
    }
    let formula = sentil::Formula::parse(text).unwrap();
    let mut trace = sentil::Trace::new(data.times.clone()).unwrap();
    for (name, values) in &data.signals {
        trace.add_signal(name, values.clone()).unwrap();
    }
    Box::new(move |_| match mode {
        Mode::Dense => formula.robustness_dense_signal(&trace).unwrap(),
        _ => formula.robustness_signal(&trace).unwrap(),
    })
}
