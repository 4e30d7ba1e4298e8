//! What becomes of the rows that a stream specification computes: statistics, and a file.

use std::path::Path;

use simwatch_diagnostics::Diagnostic;
use simwatch_logs::{Export, Signal};
use simwatch_payloads::signals::{SignalType, Trace, Value};
use simwatch_report::Statistics;

pub(super) struct Extended<'p> {
    path: Option<&'p Path>,
    export: Option<Export>,
    /// By column, but for text.
    statistics: Option<Vec<(usize, Statistics)>>,
}

impl<'p> Extended<'p> {
    pub(super) fn new(path: Option<&'p Path>) -> Self {
        Self { path, export: None, statistics: None }
    }

    pub(super) fn add(&mut self, rows: &Trace<'_>) -> Result<(), Diagnostic> {
        let columns = rows.batch().columns();
        if self.statistics.is_none() {
            let signals: Vec<Signal> = rows
                .names()
                .iter()
                .zip(columns)
                .map(|(name, column)| Signal::new(name, column.signal_type()))
                .collect();
            self.export = self
                .path
                .map(|path| Export::create(path, &signals, rows.time_base()))
                .transpose()?;
            let numbers = signals
                .into_iter()
                .enumerate()
                .filter(|(_, signal)| signal.signal_type != SignalType::Text);
            self.statistics = Some(
                numbers.map(|(column, signal)| (column, Statistics::new(signal.name))).collect(),
            );
        }
        for (column, statistics) in self.statistics.iter_mut().flatten() {
            let samples = (0..rows.len()).filter_map(|row| columns[*column].sample(row));
            samples.filter_map(Value::as_f64).for_each(|value| statistics.add(value));
        }
        self.export.iter_mut().try_for_each(|export| export.write(rows.batch()))
    }

    /// Puts the file in place if the log `is_complete`, and says whether there is one.
    pub(super) fn finish(self, is_complete: bool) -> Result<(Vec<Statistics>, bool), Diagnostic> {
        let written = self.export.filter(|_| is_complete).map(Export::finish).transpose()?;
        let statistics = self.statistics.into_iter().flatten().map(|(_, statistics)| statistics);
        Ok((statistics.collect(), written.is_some()))
    }
}
