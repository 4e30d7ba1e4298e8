//! Logs, read into memory.

use std::path::PathBuf;

use pyo3::prelude::*;
use simwatch::{
    Diagnostic, Time,
    logs::{self, Log, LogSource, Note, ReadOptions, Severity},
};

use crate::{
    error::OrRaise,
    trace::{Rows, Trace},
    waiting::wait_for,
};

/// Every signal gets a cell in the rows of all others, so a small log can make a vast table.
const MERGED_CELLS: usize = 200_000_000;

type Options = Vec<(String, String)>;

fn open(sources: &[(PathBuf, Options)], max_gap: Option<&str>) -> Result<Log, Diagnostic> {
    let sources = sources.iter().map(|(path, settings)| {
        let mut options = ReadOptions::default();
        settings.iter().try_for_each(|(name, value)| options.set(name, value))?;
        Ok(LogSource::path(path).with(options))
    });
    let log = Log::from_sources(sources.collect::<Result<Vec<_>, Diagnostic>>()?)?;
    max_gap.into_iter().try_fold(log, |log, gap| log.with_max_gap(&gap.parse()?))
}

/// Counts the cells of a table of these signals, without keeping any.
fn require_room(log: Log, names: &[String]) -> Result<(), Diagnostic> {
    let mut cells = 0;
    for batch in log.select(names)? {
        cells += batch?.len() * names.len();
        if cells > MERGED_CELLS {
            let message =
                format!("its {} signals make a table of over {MERGED_CELLS} cells", names.len());
            return Err(Diagnostic::new(message)
                .hint(
                    "name those that you want in `signals=`, where a final * stands for any ending",
                )
                .hint(
                    "`simwatch.signals` lists them, and `simwatch.check` reads only what it needs",
                ));
        }
    }
    Ok(())
}

fn read(
    sources: Vec<(PathBuf, Options)>,
    wanted: Option<Vec<String>>,
    max_gap: Option<String>,
) -> Result<(Rows<'static>, Vec<Note>), Diagnostic> {
    let mut log = open(&sources, max_gap.as_deref())?;
    let mut names = Vec::new();
    for name in wanted.as_deref().unwrap_or(&["*".to_owned()]) {
        let Some(start) = name.strip_suffix('*') else {
            names.push(name.clone());
            continue;
        };
        let (all, before) = (log.signals()?.into_iter(), names.len());
        names.extend(all.filter(|it| !it.is_time && it.name.starts_with(start)).map(|it| it.name));
        if names.len() == before && !start.is_empty() {
            log.signal(name)?;
        }
    }
    if wanted.is_none() && !log.is_table() && sources.iter().all(|source| source.0.is_file()) {
        require_room(open(&sources, max_gap.as_deref())?, &names)?;
    }
    let mut seen = std::collections::HashSet::new();
    let mut batches = log.select(names.iter().filter(|name| seen.insert(*name)))?;
    Ok((batches.read_trace()?, batches.notes()))
}

/// The trace, and each warning with whether data was lost.
#[pyfunction]
pub(crate) fn read_log(
    py: Python<'_>,
    sources: Vec<(PathBuf, Options)>,
    signals: Option<Vec<String>>,
    max_gap: Option<String>,
) -> PyResult<(Trace, Vec<(String, bool)>)> {
    let (rows, notes) = wait_for(py, None, || read(sources, signals, max_gap))?.or_raise()?;
    let warnings = notes.iter().filter(|note| note.severity > Severity::Info);
    let mut trace = Trace::of(rows);
    trace.is_partial = notes.iter().any(|note| note.severity == Severity::DataLoss);
    Ok((trace, warnings.map(|it| (it.to_string(), it.severity == Severity::DataLoss)).collect()))
}

/// Which column is the time, and its unit in nanoseconds. Each is its name, its first values, and
/// whether they are dates.
#[pyfunction]
pub(crate) fn time_column(
    columns: Vec<(String, Vec<f64>, bool)>,
    wanted: Option<&str>,
) -> PyResult<Option<(usize, Option<i64>)>> {
    let chosen = logs::time_column(&columns, wanted).or_raise()?;
    Ok(chosen.map(|(column, unit)| (column, unit.map(Time::as_nanos))))
}
