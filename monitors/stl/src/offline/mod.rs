//! Evaluation of a whole trace.

pub(crate) mod brief;
pub(crate) mod dense;
mod discrete;
mod margins;
mod scan;
mod slide;

use simwatch_monitors::Semantics;

pub(crate) use self::margins::Margins;
use crate::{
    binding::Binding,
    margin::{Reading, Readings, TIE, robustness},
    online::Steps,
    samples::Samples,
    sink::Sink,
};

/// Gives `sink` the margins of the nodes `taps`, and says whether any comparison lacked a value.
/// There must be a sample.
pub(crate) fn evaluate(
    binding: &Binding,
    samples: &Samples<'_>,
    reading: Reading,
    taps: &[usize],
    sink: &mut impl Sink,
) -> bool {
    match binding.semantics {
        Semantics::Discrete => {
            let emit = |tap, margins: &[f64]| {
                samples
                    .times
                    .iter()
                    .zip(margins)
                    .for_each(|(time, margin)| sink.row(tap, *time, *margin));
            };
            discrete::evaluate(binding, samples, (reading, TIE), taps, emit).1
        }
        Semantics::Held => Steps::replay(binding, samples, reading, taps, sink),
        Semantics::Dense => dense::evaluate(binding, samples, reading, taps, sink),
    }
}

/// Fills a sink under each reading, and skips those that must be the same as another.
pub(crate) fn evaluate_readings<S: Sink + Clone>(
    binding: &Binding,
    samples: &Samples<'_>,
    taps: &[usize],
    empty: &S,
) -> Readings<S> {
    let run = |reading| {
        let mut sink = empty.clone();
        (evaluate(binding, samples, reading, taps, &mut sink), sink)
    };
    let (lacks_values, cut_lower) = run(Reading::CUT_LOWER);
    let cut_upper = if lacks_values { run(Reading::CUT_UPPER).1 } else { cut_lower.clone() };
    let (lower, upper) = if binding.plan.can_be_cut_off() {
        (run(Reading::LOWER).1, run(Reading::UPPER).1)
    } else {
        (cut_lower.clone(), cut_upper.clone())
    };
    Readings { lower, upper, cut_lower, cut_upper }
}

/// The robustness at each row, or NaN where it depends on a missing value.
pub(crate) fn robustness_signal(binding: &Binding, samples: &Samples<'_>) -> Vec<f64> {
    if samples.len() == 0 {
        return Vec::new();
    }
    let run = |reading| {
        if binding.semantics == Semantics::Discrete {
            // No verdict is wanted, so ties can be plain zeros and the margins are the result.
            return discrete::evaluate(binding, samples, (reading, 0.0), &[], |_, _| {});
        }
        let mut signal = Vec::with_capacity(samples.len());
        let lacks_values = evaluate(binding, samples, reading, &[binding.plan.root()], &mut signal);
        signal.iter_mut().for_each(|margin| *margin = robustness(*margin));
        (signal, lacks_values)
    };
    let (mut signal, lacks_values) = run(Reading::CUT_LOWER);
    if lacks_values {
        for (least, most) in signal.iter_mut().zip(run(Reading::CUT_UPPER).0) {
            *least = if *least == most { most } else { f64::NAN };
        }
    }
    signal
}

/// The results of nodes, each kept until its last user takes it.
struct Results<T> {
    values: Vec<(Option<T>, usize)>,
}

impl<T: Clone> Results<T> {
    fn new(binding: &Binding) -> Self {
        let mut values = vec![(None, 0); binding.plan.nodes.len()];
        for operand in binding.plan.nodes.iter().flat_map(|node| node.operator.operands()) {
            values[*operand].1 += 1;
        }
        Self { values }
    }

    fn put(&mut self, node: usize, value: T) {
        self.values[node].0 = Some(value);
    }

    fn take(&mut self, node: usize) -> Option<T> {
        let (value, users) = &mut self.values[node];
        *users = users.saturating_sub(1);
        if *users == 0 { value.take() } else { value.clone() }
    }
}

/// The taps of each node.
fn taps_by_node(binding: &Binding, taps: &[usize]) -> Vec<Vec<usize>> {
    let mut by_node = vec![Vec::new(); if taps.is_empty() { 0 } else { binding.plan.nodes.len() }];
    taps.iter().enumerate().for_each(|(tap, node)| by_node[*node].push(tap));
    by_node
}
