//! The RON form of a model's parameters and input signals.

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::Diagnostic;
use simwatch_kernel::{Settings, Waveform};
use simwatch_logs::{Log, LogSource, ReadOptions, Severity};
use simwatch_payloads::{Time, signals::SignalType};

use crate::{Fields, Ron, to_ron};

/// An input is held in memory, and written out in full with each case that a search keeps.
const MAX_SAMPLES: usize = 2_000_000;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum Signal {
    Constant(f64),
    Steps(Vec<(Time, f64)>),
    Ramps(Vec<(Time, f64)>),
    #[serde(skip_serializing)]
    Log {
        file: String,
        signal: String,
        scale: Option<f64>,
        #[serde(default)]
        held: bool,
        time: Option<String>,
        time_unit: Option<Time>,
        dbc: Option<String>,
    },
}

/// Applies a scenario's `parameters` and `inputs`.
pub(crate) fn read_settings(
    fields: &Fields<'_>,
    settings: &mut Settings,
) -> Result<(), Diagnostic> {
    for (name, value) in fields.named_entries("parameters")? {
        let set = settings.set_parameter(&name.parse::<String>()?, read_number(value)?);
        set.map_err(|error| name.blame(error))?;
    }
    for (name, value) in fields.named_entries("inputs")? {
        let set = settings.set_input(&name.parse::<String>()?, read_waveform(fields, value)?);
        set.map_err(|error| name.blame(error))?;
    }
    Ok(())
}

/// The entries of `parameters` and of `inputs`, for what is not at its default.
pub(crate) fn write_settings(settings: &Settings) -> [Vec<String>; 2] {
    let parameters = settings.parameters().filter(|(quantity, value)| quantity.default != *value);
    let parameters =
        parameters.map(|(quantity, value)| format!("{}: {value:?}", to_ron(&quantity.name)));
    let inputs = settings.inputs().filter_map(|(quantity, waveform)| {
        let signal = match waveform.points() {
            _ if *waveform == Waveform::constant(quantity.default) => return None,
            [(Time::ZERO, value)] => Signal::Constant(*value),
            points if waveform.is_ramped() => Signal::Ramps(points.to_vec()),
            points => Signal::Steps(points.to_vec()),
        };
        Some(format!("{}: {}", to_ron(&quantity.name), to_ron(&signal)))
    });
    [parameters.collect(), inputs.collect()]
}

/// `true` is 1, and `false` is 0.
fn read_number(value: Ron<'_>) -> Result<f64, Diagnostic> {
    value.parse::<bool>().map(f64::from).or_else(|_| value.parse())
}

fn read_waveform(fields: &Fields<'_>, value: Ron<'_>) -> Result<Waveform, Diagnostic> {
    let waveform = match read_number(value).map(Signal::Constant).or_else(|_| value.parse())? {
        Signal::Constant(value) => Ok(Waveform::constant(value)),
        Signal::Steps(points) => Waveform::steps(points),
        Signal::Ramps(points) => Waveform::ramps(points),
        Signal::Log { file, signal, scale, held, time, time_unit, dbc } => {
            if scale.is_none() {
                require_si_speed(&signal).map_err(|error| value.blame(error))?;
            }
            let dbc = dbc.iter().map(|named| fields.path(named)).collect();
            let options = ReadOptions { time, time_unit, dbc, ..ReadOptions::default() };
            let source = LogSource::path(fields.path(&file)).with(options);
            read_samples(source, &signal, scale.unwrap_or(1.0)).and_then(if held {
                Waveform::steps
            } else {
                Waveform::ramps
            })
        }
    };
    waveform.map_err(|error| if error.line().is_none() { value.blame(error) } else { error })
}

/// Refuses a signal whose name says that it is in another unit than metres a second.
fn require_si_speed(name: &str) -> Result<(), Diagnostic> {
    let letters = name.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    let units = [("kmh", 1.0 / 3.6), ("kph", 1.0 / 3.6), ("kmph", 1.0 / 3.6), ("mph", 0.44704)];
    units.into_iter().find(|unit| letters.ends_with(unit.0)).map_or(Ok(()), |(_, scale)| {
        Err(Diagnostic::new(format!("by its name, `{name}` is not in metres a second")).hint(
            format!("add `scale: {scale:.6}` to convert it, or `scale: 1` to take it as it is"),
        ))
    })
}

/// Times count from the signal's first sample, and are seconds unless the log says otherwise.
fn read_samples(source: LogSource, name: &str, scale: f64) -> Result<Vec<(Time, f64)>, Diagnostic> {
    let mut log = Log::from_sources([source])?;
    if log.signal(name)?.signal_type == SignalType::Text {
        return Err(Diagnostic::new(format!("`{name}` holds text")).hint("an input is a number"));
    }
    let (base, mut batches) = (log.time_base(), log.select([name])?);
    let (mut samples, mut origin) = (Vec::new(), None);
    for batch in batches.by_ref() {
        let batch = batch?;
        for (row, ticks) in batch.times().iter().enumerate() {
            if let Some(value) = batch.columns()[0].sample(row).and_then(|value| value.as_f64()) {
                let since = ticks.saturating_sub(*origin.get_or_insert(*ticks));
                samples.push((base.time(since), scale * value));
            }
        }
        if samples.len() > MAX_SAMPLES {
            return Err(Diagnostic::new(format!("`{name}` has over {MAX_SAMPLES} samples"))
                .hint("an input takes no more; cut the log down or resample it"));
        }
    }
    match batches.notes().into_iter().find(|note| note.severity == Severity::DataLoss) {
        Some(note) => Err(Diagnostic::new("part of the log could not be read").hint(note)),
        None if samples.is_empty() => Err(Diagnostic::new(format!("`{name}` has no samples"))
            .hint("`simwatch signals` shows what a log holds")),
        None => Ok(samples),
    }
}
