//! Keeps some signals of a run, by posing as a specification that has no requirements.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::{Finding, MonitorReport, SignalMonitor, SignalOptions};
use simwatch_payloads::signals::{Batch, SignalType, TimeBase, Trace, Values};

#[derive(Default)]
struct Rows {
    times: Vec<i64>,
    columns: Vec<Vec<f64>>,
}

/// Its clones share their rows.
#[derive(Clone)]
pub(super) struct Probe {
    names: Vec<String>,
    rows: Arc<Mutex<Rows>>,
}

impl Probe {
    pub(super) fn new(names: &[&str]) -> Self {
        Self { names: names.iter().map(|name| name.to_string()).collect(), rows: Arc::default() }
    }

    pub(super) fn into_trace(self) -> Result<Trace<'static>, Diagnostic> {
        let Rows { times, columns } = std::mem::take(&mut *self.rows());
        let empty = Trace::from_ticks(TimeBase::NANOSECONDS, times)?;
        let mut signals = self.names.into_iter().zip(columns);
        signals.try_fold(empty, |trace, (name, column)| trace.with_signal(name, column))
    }

    fn rows(&self) -> MutexGuard<'_, Rows> {
        self.rows.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl SignalMonitor for Probe {
    fn start(
        &mut self,
        _: &SignalOptions,
        _: &mut dyn FnMut(&str) -> Result<SignalType, Diagnostic>,
    ) -> Result<Vec<String>, Diagnostic> {
        *self.rows() = Rows { times: Vec::new(), columns: vec![Vec::new(); self.names.len()] };
        Ok(self.names.clone())
    }

    fn feed(&mut self, batch: &Batch<'_>) -> Result<(), Diagnostic> {
        let mut rows = self.rows();
        rows.times.extend(batch.times());
        for (kept, column) in rows.columns.iter_mut().zip(batch.columns()) {
            match column.values() {
                Values::Float(values) => kept.extend(values.iter()),
                Values::Int(values) => kept.extend(values.iter().map(|value| *value as f64)),
                Values::Bool(values) => kept.extend(values.iter().map(|value| f64::from(*value))),
                Values::Text { codes, .. } => {
                    kept.extend(codes.iter().map(|code| f64::from(*code)))
                }
            }
        }
        Ok(())
    }

    fn advance_to(&mut self, _: i64) {}

    fn take_findings(&mut self) -> Vec<(String, Finding)> {
        Vec::new()
    }

    fn finish(&mut self) -> Vec<MonitorReport> {
        Vec::new()
    }
}
