//! Follows a log to its end, or until the check is stopped.

use std::{ops::ControlFlow, time::Duration};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use simwatch_diagnostics::Diagnostic;
use simwatch_logs::{Note, Severity};
use simwatch_monitors::Report;

/// How often a check that waits for a pipe asks whether to go on.
const PATIENCE: Duration = Duration::from_millis(100);

/// Reads on another thread, so that a silent pipe cannot keep the check from being stopped.
pub(crate) struct ReadAhead<T> {
    parcels: Receiver<Parcel<T>>,
    notes: Vec<Note>,
}

/// The next rows, or `None` at the end, and the notes up to there.
type Parcel<T> = (Option<Result<T, Diagnostic>>, Vec<Note>);

impl<T: Send + 'static> ReadAhead<T> {
    pub(crate) fn new<R>(mut reader: R, notes_of: fn(&R) -> Vec<Note>) -> Self
    where
        R: Iterator<Item = Result<T, Diagnostic>> + Send + 'static,
    {
        let ((sender, parcels), notes) = (crossbeam_channel::bounded(2), notes_of(&reader));
        std::thread::spawn(move || {
            while let Some(rows) = reader.next() {
                sender.send((Some(rows), notes_of(&reader))).ok()?;
            }
            sender.send((None, notes_of(&reader))).ok()
        });
        Self { parcels, notes }
    }

    /// Hands the rows to `check`, which counts them. Returns the notes, and why it was cut short.
    pub(crate) fn follow(
        mut self,
        progress: &mut dyn FnMut(u64) -> ControlFlow<()>,
        mut check: impl FnMut(T) -> Result<usize, Diagnostic>,
    ) -> Result<(Vec<Note>, Option<String>), Diagnostic> {
        let mut count = 0;
        loop {
            match self.parcels.recv_timeout(PATIENCE) {
                Ok((Some(rows), notes)) => {
                    count += check(rows?)? as u64;
                    self.notes = notes;
                }
                Ok((None, notes)) => return Ok((notes, None)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Diagnostic::new("the log's reader failed"));
                }
            }
            if progress(count).is_break() {
                return Ok((self.notes, Some("interrupted".to_owned())));
            }
        }
    }
}

/// Adds a log's notes to its report. After a loss of data, nothing passes.
pub(crate) fn conclude(mut report: Report, notes: &[Note]) -> Report {
    let has_lost_data = notes.iter().any(|note| note.severity == Severity::DataLoss);
    for monitor in report.monitors.iter_mut().filter(|_| has_lost_data) {
        monitor.inconclusive.get_or_insert_with(|| {
            "part of the log could not be read; the notes say which".to_owned()
        });
    }
    report.subject = notes.first().map(|note| note.file.clone()).unwrap_or_default();
    report.notes = notes
        .iter()
        .flat_map(|note| note.to_string().lines().map(String::from).collect::<Vec<_>>())
        .collect();
    report
}
