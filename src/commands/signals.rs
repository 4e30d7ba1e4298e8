use std::{
    path::{Path, PathBuf},
    sync::atomic::Ordering,
    time::Duration,
};

use clap::Args;
use indicatif::ProgressBar;
use serde_json::{Value, json};
use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_logs::{Export, Log, Note, Severity, SignalSurvey, SourceSurvey, Survey};
use simwatch_monitors::Verdict;
use simwatch_payloads::signals::TimeBase;
use simwatch_report::{counted, json_number, table};

use super::{
    log_options::{LogOptions, warn},
    output::{Output, protect},
    progress::catch_interrupts,
};

/// List what a log holds, or export its signals to CSV or Parquet
#[derive(Args)]
pub(super) struct Signals {
    /// A table, ULog, CAN log or MCAP file, or - for standard input; several are merged by time
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,

    /// Only this signal, or with a final * all that start so; may be repeated
    #[arg(short, long = "signal", value_name = "NAME")]
    signals: Vec<String>,

    /// Write the signals to a .csv or .parquet file
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,

    /// In the export, repeat a value that still stands instead of leaving the cell empty
    #[arg(long, requires = "export")]
    hold: bool,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    reading: LogOptions,
}

impl Signals {
    pub(super) fn execute(self) -> Result<Verdict, Diagnostic> {
        protect(&self.logs, &self.export)?;
        let mut log = self.reading.open(&self.logs)?;
        // Dropping it clears it. It shows only on a terminal.
        let spinner = ProgressBar::new_spinner().with_message("reading");
        spinner.enable_steady_tick(Duration::from_millis(500));
        if let Some(path) = &self.export {
            let names = self.chosen(&mut log)?;
            let (rows, notes) = self.export(log, &names, path)?;
            drop(spinner);
            warn(&notes);
            let signals = counted(names.len() as u64, "signal");
            let text =
                format!("wrote {} of {signals} to {}\n", counted(rows, "row"), path.display());
            let json = json!({ "export": path, "rows": rows, "names": names, "notes": notes_json(&notes) });
            self.output.print(|| text + &information(&notes), || json)?;
        } else {
            let survey = match self.signals.is_empty() {
                true => log.survey()?,
                false => self.chosen(&mut log).and_then(|names| log.survey_of(names))?,
            };
            drop(spinner);
            warn(&survey.notes);
            self.output.print(|| survey_text(&survey), || survey_json(&survey))?;
        }
        Ok(Verdict::Satisfied)
    }

    /// The names that were asked for, each once. By default, all but a table's time column.
    fn chosen(&self, log: &mut Log) -> Result<Vec<String>, Diagnostic> {
        if self.signals.is_empty() {
            return Ok(log.signals()?.into_iter().filter(|s| !s.is_time).map(|s| s.name).collect());
        }
        let mut names = Vec::new();
        for pattern in &self.signals {
            let Some(start) = pattern.strip_suffix('*') else {
                names.push(pattern.clone());
                continue;
            };
            let all = log.signals()?.into_iter().map(|signal| signal.name);
            let (matching, others): (Vec<_>, Vec<_>) =
                all.partition(|name| name.starts_with(start));
            if matching.is_empty() {
                return Err(Diagnostic::new(format!("no signal starts with `{start}`"))
                    .hint(suggest(start, others)));
            }
            names.extend(matching);
        }
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        Ok(names)
    }

    fn export(
        &self,
        log: Log,
        names: &[String],
        path: &Path,
    ) -> Result<(u64, Vec<Note>), Diagnostic> {
        let (mut batches, interrupted, mut rows) = (log.select(names)?, catch_interrupts(), 0);
        let export = Export::create(path, batches.signals(), batches.time_base())?;
        let mut export = if self.hold { export.fill_held() } else { export };
        for batch in batches.by_ref().take_while(|_| !interrupted.load(Ordering::Relaxed)) {
            let batch = batch?;
            rows += batch.len() as u64;
            export.write(&batch)?;
        }
        if interrupted.load(Ordering::Relaxed) {
            return Err(Diagnostic::new(format!(
                "interrupted, so `{}` was not written",
                path.display()
            )));
        }
        export.finish().map(|()| (rows, batches.notes()))
    }
}

fn width(base: TimeBase, (from, to): (i64, i64)) -> f64 {
    base.units(to.saturating_sub(from))
}

/// Whole numbers in full, and others to seven digits.
fn short(number: f64) -> String {
    let is_whole = number.fract() == 0.0 && number.abs() < 1e16;
    let rounded = format!("{number:.6e}").parse().unwrap_or(number);
    if is_whole {
        number.to_string()
    } else {
        format!("{rounded:?}").trim_end_matches(".0").to_owned()
    }
}

fn information(notes: &[Note]) -> String {
    let notes = notes.iter().filter(|note| note.severity == Severity::Info);
    notes.map(|note| format!("{note}\n")).collect()
}

fn survey_text(survey: &Survey) -> String {
    let (base, mut text) = (survey.time_base, String::new());
    let unit = if base.in_seconds() { "s" } else { "" };
    for SourceSurvey { name, format, rows, span, counts, .. } in &survey.sources {
        text += &format!("{name}: {format}, {}", counted(*rows, "row"));
        if let Some(span) = *span {
            let (length, from, to) = (width(base, span), base.units(span.0), base.units(span.1));
            text += &format!(" over {length}{unit}, from {from} to {to}");
        }
        let counts = counts.iter().filter(|count| count.1 > 0);
        let counts: Vec<_> = counts.map(|(name, count)| format!("{name}: {count}")).collect();
        text += &if counts.is_empty() {
            "\n".to_owned()
        } else {
            format!("\n  {}\n", counts.join(", "))
        };
    }
    // A DBC describes many messages that a log never has.
    let has_rows = |found: &&SignalSurvey| found.samples + found.missing > 0;
    let is_all_empty = !survey.signals.iter().any(|found| has_rows(&found));
    let shown: Vec<_> =
        survey.signals.iter().filter(|found| is_all_empty || has_rows(found)).collect();
    let row = |found: &&SignalSurvey| {
        let count = |count: u64| if count == 0 { String::new() } else { count.to_string() };
        let [min, max] = found.range.map(|(min, max)| [min, max].map(short)).unwrap_or_default();
        let gap = found.largest_gap.map(|gap| format!("{}{unit}", width(base, gap)));
        let texts: Vec<String> =
            found.texts.iter().map(|text| text.chars().take(24).collect()).collect();
        [
            found.signal.name.clone(),
            found.signal.signal_type.to_string(),
            found.samples.to_string(),
            min,
            max,
            count(found.nans),
            count(found.missing),
            gap.unwrap_or_default(),
            found.signal.unit.clone().unwrap_or_else(|| texts.join(", ")),
        ]
    };
    let heading = [
        "signal",
        "type",
        "samples",
        "min",
        "max",
        "NaN",
        "missing",
        "largest gap",
        "unit or values",
    ];
    text += "\n";
    text += &table([heading.map(String::from)].into_iter().chain(shown.iter().map(row)));
    if let hidden @ 1.. = survey.signals.len() - shown.len() {
        text += &format!("and {} with no rows in this log\n", counted(hidden as u64, "signal"));
    }
    text + "\n" + &information(&survey.notes)
}

fn survey_json(survey: &Survey) -> Value {
    let base = survey.time_base;
    let source = |source: &SourceSurvey| {
        let counts = source
            .counts
            .iter()
            .map(|(name, count)| (name.to_lowercase().replace(' ', "_"), *count));
        json!({
            "file": source.name,
            "format": source.format,
            "time": source.time_origin,
            "rows": source.rows,
            "start": source.span.map(|span| base.units(span.0)),
            "end": source.span.map(|span| base.units(span.1)),
            "duration": source.span.map(|span| width(base, span)),
            "counts": counts.collect::<Value>(),
        })
    };
    let signal = |found: &SignalSurvey| {
        json!({
            "name": found.signal.name,
            "type": found.signal.signal_type.to_string(),
            "unit": found.signal.unit,
            "samples": found.samples,
            "min": found.range.map(|range| json_number(range.0)),
            "max": found.range.map(|range| json_number(range.1)),
            "nans": found.nans,
            "missing": found.missing,
            "values": found.texts,
            "first": found.span.map(|span| base.units(span.0)),
            "last": found.span.map(|span| base.units(span.1)),
            "largest_gap": found.largest_gap.map(|gap| width(base, gap)),
            "largest_gap_end": found.largest_gap.map(|gap| base.units(gap.1)),
        })
    };
    json!({
        "in_seconds": base.in_seconds(),
        "sources": survey.sources.iter().map(source).collect::<Value>(),
        "signals": survey.signals.iter().map(signal).collect::<Value>(),
        "notes": notes_json(&survey.notes),
    })
}

fn notes_json(notes: &[Note]) -> Value {
    let note = |note: &Note| {
        let severity = match note.severity {
            Severity::Info => "info",
            Severity::Warning => "warning",
            Severity::DataLoss => "data_loss",
        };
        json!({
            "severity": severity,
            "file": note.file,
            "places": note.places.iter().map(ToString::to_string).collect::<Value>(),
            "count": note.count,
            "message": note.message,
            "hint": note.hint,
        })
    };
    notes.iter().map(note).collect()
}
