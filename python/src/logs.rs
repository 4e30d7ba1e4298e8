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

/// Every signal gets a cell in the rows of all others, so more than these have to be asked for.
const MERGED_SIGNALS: usize = 500;

type Options = Vec<(String, String)>;

fn read(
    sources: Vec<(PathBuf, Options)>,
    wanted: Option<Vec<String>>,
    max_gap: Option<String>,
) -> Result<(Rows<'static>, Vec<Note>), Diagnostic> {
    let sources = sources.into_iter().map(|(path, settings)| {
        let mut options = ReadOptions::default();
        settings.iter().try_for_each(|(name, value)| options.set(name, value))?;
        Ok(LogSource::path(path).with(options))
    });
    let mut log = Log::from_sources(sources.collect::<Result<Vec<_>, Diagnostic>>()?)?;
    if let Some(gap) = max_gap {
        log = log.with_max_gap(&gap.parse()?)?;
    }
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
    if wanted.is_none() && !log.is_table() && names.len() > MERGED_SIGNALS {
        return Err(Diagnostic::new(format!("the log has {} signals, too many for one table", names.len()))
            .hint(format!("name those that you want, as in `signals=[\"{}\"]`, where a final * stands for any ending", names[0]))
            .hint("`simwatch.signals` lists them, and `simwatch.check` reads only what it needs"));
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
    Ok((
        Trace::of(rows),
        warnings.map(|it| (it.to_string(), it.severity == Severity::DataLoss)).collect(),
    ))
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
