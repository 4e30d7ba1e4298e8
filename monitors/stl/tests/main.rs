//! STL through its public interface.

mod cases;
mod explanations;
mod language;
mod leads;
mod offline;
mod online;
mod reference;
mod shared_data;
mod specification;

use simwatch_payloads::signals::Trace;

/// Signals at times 0, 1, 2 and so on.
fn trace(signals: &[(&str, &[f64])]) -> Trace<'static> {
    let times: Vec<f64> = (0..signals[0].1.len()).map(|row| row as f64).collect();
    let add = |trace: Trace<'static>, (name, values): &(&str, &[f64])| {
        trace.with_signal(*name, values.to_vec()).unwrap()
    };
    signals.iter().fold(Trace::new(times).unwrap(), add)
}

/// Equal, or both NaN.
fn same(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}
