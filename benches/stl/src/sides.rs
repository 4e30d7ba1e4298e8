//! The same job for each library. Parsing a formula offline, and building a trace, are not timed.

use std::hint::black_box;

use simwatch_monitors::Semantics;
use simwatch_payloads::signals::Trace;
use simwatch_stl::{Formula, OnlineMonitor};

use crate::workload::Data;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Discrete,
    Dense,
    /// Online, with the values in order.
    Packed,
    /// Online, with the values by name.
    Named,
}

pub const MODES: [(&str, Mode); 4] = [
    ("discrete", Mode::Discrete),
    ("dense", Mode::Dense),
    ("packed", Mode::Packed),
    ("named", Mode::Named),
];

/// Gives the robustness signal. Online it gives the value of each update, but only if asked to.
pub type Job<'a> = Box<dyn FnMut(bool) -> Vec<f64> + 'a>;

/// Builds a monitor and feeds it every sample. `$settled` gives an answer's value if it is final.
macro_rules! online {
    ($data:expr, $mode:expr, $build:expr, $settled:expr) => {
        Box::new(move |records| {
            let (mut monitor, mut values) = ($build, Vec::new());
            let mut named: Vec<_> = $data.signals.iter().map(|signal| (signal.0, 0.0)).collect();
            let mut packed = vec![0.0; named.len()];
            for (row, time) in $data.times.iter().enumerate() {
                let answer = if $mode == Mode::Packed {
                    packed
                        .iter_mut()
                        .zip(&$data.signals)
                        .for_each(|(value, signal)| *value = signal.1[row]);
                    monitor.update_packed(*time, &packed)
                } else {
                    named
                        .iter_mut()
                        .zip(&$data.signals)
                        .for_each(|(value, signal)| value.1 = signal.1[row]);
                    monitor.update(*time, &named)
                };
                let answer = black_box(&answer).as_ref().unwrap();
                if records {
                    values.push($settled(answer));
                }
            }
            values
        })
    };
}

pub fn ours<'a>(text: &'a str, mode: Mode, data: &'a Data) -> Job<'a> {
    if matches!(mode, Mode::Packed | Mode::Named) {
        let settled = |answer: &simwatch_stl::Answer| {
            if answer.lower == answer.upper { answer.value } else { f64::NAN }
        };
        return online!(data, mode, OnlineMonitor::new(text).unwrap(), settled);
    }
    let semantics = if mode == Mode::Dense { Semantics::Dense } else { Semantics::Discrete };
    let formula = Formula::parse(text).unwrap().with_semantics(semantics);
    let mut trace = Trace::new(&data.times).unwrap();
    for (name, values) in &data.signals {
        trace = trace.with_signal(*name, &values[..]).unwrap();
    }
    Box::new(move |_| formula.robustness_signal(&trace).unwrap())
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
