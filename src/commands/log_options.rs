//! The flags that say how to read logs, for every command that reads them.

use std::{io::Write, path::PathBuf};

use clap::Args;
use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_logs::{Log, LogSource, Note, ReadOptions, Severity, Span};
use simwatch_payloads::signals::SignalType;

use super::parse;

#[derive(Args)]
#[command(next_help_heading = "Reading logs (write LOG=VALUE to set one of several logs only)")]
pub(super) struct LogOptions {
    /// The DBC that describes a CAN log; may be repeated
    #[arg(long, value_name = "FILE")]
    dbc: Vec<String>,

    /// A table's time column, or `row` for the row number [default: told from the header]
    #[arg(long, value_name = "COLUMN")]
    time: Vec<String>,

    /// The unit of a table's time column: s, ms, us, ns, or a length such as 10ms
    #[arg(long, value_name = "UNIT")]
    time_unit: Vec<String>,

    /// How a table spells dates, such as %d/%m/%Y
    #[arg(long, value_name = "PATTERN")]
    date_format: Vec<String>,

    /// What separates a table's cells: a character, `tab` or `space`
    #[arg(long, value_name = "CHARACTER")]
    delimiter: Vec<String>,

    /// A table's decimal mark: `.` or `,`
    #[arg(long, value_name = "MARK")]
    decimal: Vec<String>,

    /// Read only this channel of a CAN log
    #[arg(long, value_name = "NAME")]
    channel: Vec<String>,

    /// Decode only the J1939 frames sent from this address
    #[arg(long, value_name = "N")]
    source_address: Vec<String>,

    /// Add this to a log's times, such as gps=-1.5s
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    offset: Vec<String>,

    /// Read a signal as float, int, bool or text; may be repeated
    #[arg(long = "type", value_name = "SIGNAL=TYPE", value_parser = parse_typed)]
    types: Vec<(String, SignalType)>,

    /// How long a value stands with no new sample, or `forever` [default: ten periods, where
    /// signals are merged]
    #[arg(long, value_name = "TIME", value_parser = parse::<Span>)]
    max_gap: Option<Span>,

    /// Sort rows by time, in memory, instead of skipping those that go back
    #[arg(long)]
    sort: bool,
}

impl LogOptions {
    /// Opens `paths` as one log. `-` is standard input.
    pub(super) fn open(&self, paths: &[PathBuf]) -> Result<Log, Diagnostic> {
        let mut options = vec![ReadOptions::default(); paths.len()];
        self.apply(paths, &mut options.iter_mut().collect::<Vec<_>>())?;
        let sources = LogSource::paths(paths).into_iter().zip(options);
        self.refine(Log::from_sources(sources.map(|(source, options)| source.with(options)))?)
    }

    /// Applies the flags that concern an open log.
    pub(super) fn refine(&self, mut log: Log) -> Result<Log, Diagnostic> {
        self.types.iter().try_for_each(|(name, signal_type)| log.read_as(name, *signal_type))?;
        match &self.max_gap {
            Some(gap) => log.with_max_gap(gap),
            None => Ok(log),
        }
    }

    /// Applies the other flags to the options of each of `paths`.
    pub(super) fn apply(
        &self,
        paths: &[PathBuf],
        options: &mut [&mut ReadOptions],
    ) -> Result<(), Diagnostic> {
        let flags = [
            ("dbc", &self.dbc),
            ("time", &self.time),
            ("time-unit", &self.time_unit),
            ("date-format", &self.date_format),
            ("delimiter", &self.delimiter),
            ("decimal", &self.decimal),
            ("channel", &self.channel),
            ("source-address", &self.source_address),
            ("offset", &self.offset),
        ];
        let sources = LogSource::paths(paths);
        let log_named = |name: &str| {
            (0..paths.len())
                .find(|log| sources[*log].prefix() == name || paths[*log].as_os_str() == name)
        };
        options.iter_mut().for_each(|options| options.sort |= self.sort);
        for (flag, values) in flags {
            let mut settings: Vec<(Option<usize>, &str)> = Vec::new();
            for text in values {
                let aimed = text
                    .split_once('=')
                    .and_then(|(log, value)| Some((Some(log_named(log)?), value)));
                settings.push(aimed.unwrap_or((None, text)));
            }
            // What is meant for one log wins over what is meant for all.
            settings.sort_by_key(|setting| setting.0.is_some());
            for (log, value) in settings {
                let affected = log.map_or(0..paths.len(), |log| log..log + 1);
                let applied = options[affected].iter_mut().try_for_each(|to| to.set(flag, value));
                applied.map_err(|error| match value.split_once('=') {
                    Some((name, _)) => Diagnostic::new(format!("there is no log `{name}`"))
                        .hint(suggest(name, sources.iter().map(LogSource::prefix))),
                    None => error,
                })?;
            }
        }
        Ok(())
    }
}

/// Prints the notes that are more than information to standard error.
pub(super) fn warn(notes: &[Note]) {
    for note in notes.iter().filter(|note| note.severity > Severity::Info) {
        // With standard error closed there is nobody left to tell.
        let _ = writeln!(std::io::stderr(), "{note}");
    }
}

fn parse_typed(text: &str) -> Result<(String, SignalType), String> {
    let types = [SignalType::Float, SignalType::Int, SignalType::Bool, SignalType::Text];
    let (signal, name) =
        text.rsplit_once('=').ok_or("write a signal and its type, as in `gear=text`")?;
    let found = types.into_iter().find(|known| known.to_string() == name);
    Ok((
        signal.to_owned(),
        found.ok_or_else(|| suggest(name, types.map(|known| known.to_string())))?,
    ))
}
