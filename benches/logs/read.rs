//! Reads every signal of a log, in the way named, some number of times.
//!
//! `compare.py` starts it and takes its CPU time. Usage: `read (batches|trace|survey) LOG REPEATS [DBC]`

use simwatch_diagnostics::Diagnostic;
use simwatch_logs::{Log, LogSource, ReadOptions};

fn main() -> Result<(), Diagnostic> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let usage = || Diagnostic::new("usage: read (batches|trace|survey) LOG REPEATS [DBC]");
    let [way, path, repeats, dbc @ ..] = &arguments[..] else { return Err(usage()) };
    let options = ReadOptions { dbc: dbc.iter().map(Into::into).collect(), ..Default::default() };
    let mut rows = 0;
    for _ in 0..repeats.parse().map_err(|_| usage())? {
        let mut log = Log::from_sources([LogSource::path(path).with(options.clone())])?;
        if way == "survey" {
            rows = log.survey()?.sources[0].rows as usize;
            continue;
        }
        let signals = log.signals()?.into_iter().filter(|signal| !signal.is_time);
        let mut batches = log.select(signals.map(|signal| signal.name))?;
        rows = match way == "trace" {
            true => batches.read_trace()?.len(),
            false => batches.map(|batch| batch.map(|batch| batch.len())).sum::<Result<_, _>>()?,
        };
    }
    println!("{rows}");
    Ok(())
}
