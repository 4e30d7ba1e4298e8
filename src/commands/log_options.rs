//! The flags that say how to read logs, for every command that reads them.

use std::{io::Write, path::PathBuf};

use clap::Args;
use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_logs::{Log, LogSource, Note, ReadOptions, Severity, Span};
use simwatch_payloads::{Time, signals::SignalType};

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
        let sources = LogSource::paths(paths);
        let options = self.per_log(paths, &sources)?;
        let mut log = Log::from_sources(sources.into_iter().zip(options).map(|(s, o)| s.with(o)))?;
        self.types.iter().try_for_each(|(name, signal_type)| log.read_as(name, *signal_type))?;
        match &self.max_gap {
            Some(gap) => log.with_max_gap(gap),
            None => Ok(log),
        }
    }

    fn per_log(
        &self,
        paths: &[PathBuf],
        sources: &[LogSource],
    ) -> Result<Vec<ReadOptions>, Diagnostic> {
        type Setter = fn(&mut ReadOptions, &str) -> Result<(), Diagnostic>;
        fn set<T>(option: &mut Option<T>, value: Result<T, Diagnostic>) -> Result<(), Diagnostic> {
            value.map(|value| *option = Some(value))
        }
        let flags: [(&[String], Setter); 9] = [
            (&self.dbc, |to, path| {
                to.dbc.push(path.into());
                Ok(())
            }),
            (&self.time, |to, name| set(&mut to.time, Ok(name.into()))),
            (&self.time_unit, |to, unit| set(&mut to.time_unit, parse_unit(unit))),
            (&self.date_format, |to, pattern| set(&mut to.date_format, Ok(pattern.into()))),
            (&self.delimiter, |to, text| set(&mut to.delimiter, parse_delimiter(text))),
            (&self.decimal, |to, mark| set(&mut to.decimal_comma, parse_decimal(mark))),
            (&self.channel, |to, name| set(&mut to.can_channel, Ok(name.into()))),
            (&self.source_address, |to, text| set(&mut to.source_address, parse_address(text))),
            (&self.offset, |to, span| set(&mut to.offset, span.parse())),
        ];
        let log_named = |name: &str| {
            (0..paths.len())
                .find(|log| sources[*log].prefix() == name || paths[*log].as_os_str() == name)
        };
        let mut options =
            vec![ReadOptions { sort: self.sort, ..ReadOptions::default() }; paths.len()];
        for (values, apply) in flags {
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
                let applied = options[affected].iter_mut().try_for_each(|to| apply(to, value));
                applied.map_err(|error| match value.split_once('=') {
                    Some((name, _)) => Diagnostic::new(format!("there is no log `{name}`"))
                        .hint(suggest(name, sources.iter().map(LogSource::prefix))),
                    None => error,
                })?;
            }
        }
        Ok(options)
    }
}

/// Prints the notes that are more than information to standard error.
pub(super) fn warn(notes: &[Note]) {
    for note in notes.iter().filter(|note| note.severity > Severity::Info) {
        // With standard error closed there is nobody left to tell.
        let _ = writeln!(std::io::stderr(), "{note}");
    }
}

fn parse_unit(text: &str) -> Result<Time, Diagnostic> {
    let count = if text.starts_with(char::is_alphabetic) { "1" } else { "" };
    format!("{count}{text}").parse().map_err(|_| {
        Diagnostic::new(format!("`{text}` is not a time unit"))
            .hint("write h, min, s, ms, us or ns, or a length such as `10ms`")
    })
}

fn parse_delimiter(text: &str) -> Result<u8, Diagnostic> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => Err(Diagnostic::new(format!("`{text}` cannot be a delimiter"))
            .hint("write one ASCII character, `tab` or `space`")),
    }
}

fn parse_decimal(text: &str) -> Result<bool, Diagnostic> {
    match text {
        "," | "." => Ok(text == ","),
        _ => {
            Err(Diagnostic::new(format!("`{text}` is not a decimal mark")).hint("write `.` or `,`"))
        }
    }
}

fn parse_address(text: &str) -> Result<u8, Diagnostic> {
    let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |hex| (hex, 16));
    u8::from_str_radix(digits, radix).map_err(|_| {
        Diagnostic::new(format!("`{text}` is not a source address"))
            .hint("write 0 to 255, or 0x00 to 0xFF")
    })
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
