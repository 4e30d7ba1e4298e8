//! Writes signals to CSV or Parquet, for other tools.

mod csv;
mod parquet;

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::signals::{Batch, Column, TimeBase, Value};
use tempfile::TempPath;

use crate::{Result, Signal};

/// A CSV or Parquet file in the making. It appears whole on [`Export::finish`], or not at all.
///
/// The first column is the time. A row with no sample of a signal has an empty cell there, so the
/// file reads back as the same samples.
pub struct Export {
    path: PathBuf,
    draft: TempPath,
    table: Box<dyn Table>,
    signals: Vec<Signal>,
    fills_held: bool,
}

/// The value of a cell, by column and row.
type CellOf<'a> = &'a dyn Fn(usize, usize) -> Option<Value<'a>>;

trait Table: Send {
    fn write<'a>(&mut self, times: &[i64], cell: CellOf<'a>) -> io::Result<()>;
    fn finish(self: Box<Self>) -> io::Result<()>;
}

impl Export {
    /// Starts a file of `signals`, in the format that the extension of `path` names.
    pub fn create(path: impl AsRef<Path>, signals: &[Signal], time_base: TimeBase) -> Result<Self> {
        let path = path.as_ref();
        let start = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("csv") => csv::start,
            Some("parquet") => parquet::start,
            _ => {
                return Err(Diagnostic::new(format!(
                    "cannot tell what to write to `{}`",
                    path.display()
                ))
                .hint("end the name in `.csv` or `.parquet`"));
            }
        };
        let mut seen = rustc_hash::FxHashSet::default();
        if let Some(twice) = signals.iter().find(|signal| !seen.insert(&signal.name)) {
            return Err(Diagnostic::new(format!("`{}` would be written twice", twice.name))
                .hint("name each signal once"));
        }
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let create = || {
            let folder = std::path::absolute(&target)?.with_file_name("");
            std::fs::create_dir_all(&folder)?;
            // A plain file, since a temporary one would be private to its owner.
            let (file, draft) =
                tempfile::Builder::new().make_in(folder, |at| File::create_new(at))?.into_parts();
            Ok((start(file, signals, time_base)?, draft))
        };
        let (table, draft) = create().map_err(|error| Diagnostic::io("write", path, &error))?;
        Ok(Self { path: target, draft, table, signals: signals.to_vec(), fills_held: false })
    }

    /// Repeats a value that still stands, in place of an empty cell.
    #[must_use]
    pub fn fill_held(self) -> Self {
        Self { fills_held: true, ..self }
    }

    /// Appends rows.
    ///
    /// # Panics
    /// If the columns are not those of the signals.
    pub fn write(&mut self, batch: &Batch<'_>) -> Result<()> {
        let types = batch.columns().iter().map(Column::signal_type);
        assert!(
            types.eq(self.signals.iter().map(|s| s.signal_type)),
            "the batch has other signals"
        );
        let pick = if self.fills_held { Column::get } else { Column::sample };
        let written =
            self.table.write(batch.times(), &|column, row| pick(&batch.columns()[column], row));
        written.map_err(|error| Diagnostic::io("write", &self.path, &error))
    }

    /// Completes the file and puts it in place.
    pub fn finish(self) -> Result<()> {
        let Self { path, draft, table, .. } = self;
        let finished =
            table.finish().and_then(|()| draft.persist(&path).map_err(|failed| failed.error));
        finished.map_err(|error| Diagnostic::io("write", &path, &error))
    }
}

/// A name for the time column that no signal has, and that still ends in `unit`.
fn time_column(unit: &str, signals: &[Signal]) -> String {
    let mut name = format!("time{unit}");
    while signals.iter().any(|signal| signal.name == name) {
        name.insert(0, '_');
    }
    name
}
