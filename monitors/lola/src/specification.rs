use std::{fmt, path::Path, str::FromStr, sync::Arc};

use simwatch_diagnostics::{Diagnostic, Source, suggest};
use simwatch_monitors::{MonitorReport, SignalMonitor, SignalOptions};
use simwatch_payloads::signals::{SignalType, Trace};

use crate::{
    Bounds, Dialect, Result, StreamMonitor, classic,
    form::{Form, Notation},
    rtlola,
};

/// A checked file of streams and triggers. It is cheap to clone.
#[derive(Clone)]
pub struct Specification {
    pub(crate) form: Arc<Form>,
}

impl Specification {
    /// Reads a file in either dialect.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(Source::read(path.as_ref())?)
    }

    /// Checks the names, types and cycles of a text in either dialect.
    pub fn parse(source: Source) -> Result<Self> {
        let mut form = match Dialect::of(source.text()) {
            Dialect::Classic => classic::lower(&source)?,
            Dialect::RtLola => rtlola::lower(&source)?,
        };
        if form.streams.len() == form.inputs().len() {
            return Err(Diagnostic::new("there is no output and no trigger, so nothing to check")
                .in_file(source.name())
                .hint(
                    "write `input double speed`, then `trigger speed > 30.0 with \"too fast\"`",
                ));
        }
        form.trace_signals();
        Ok(Self { form: Arc::new(form) })
    }

    /// The same specification with another value for one constant.
    pub fn with_constant(&self, name: &str, value: impl fmt::Display) -> Result<Self> {
        let source = &self.form.source;
        let constant = self.form.constants.iter().find(|constant| constant.name == name);
        let constant = constant.ok_or_else(|| {
            Diagnostic::new(format!("there is no constant `{name}`"))
                .in_file(source.name())
                .hint(suggest(name, self.constants()))
        })?;
        let given = value.to_string();
        let value = given.trim();
        let literal = match constant.notation {
            Notation::Quoted if !value.trim_matches('"').contains(['"', '\n']) => {
                format!("\"{}\"", value.trim_matches('"'))
            }
            _ if value.parse::<bool>().is_ok() => value.to_owned(),
            Notation::Plain if value.parse::<i64>().is_ok() => value.to_owned(),
            _ => match value.parse::<f64>() {
                Ok(number) if number.is_finite() => format!("{number:?}"),
                _ => {
                    return Err(Diagnostic::new(format!("`{value}` is no value for `{name}`"))
                        .at(source, constant.value.clone())
                        .hint("give a number, `true`, `false` or a text, as its type requires"));
                }
            },
        };
        let mut text = source.text().to_owned();
        text.replace_range(constant.value.clone(), &literal);
        Self::parse(Source::new(source.name(), text))
            .map_err(|error| error.hint(format!("`{name}` was set to {literal}")))
    }

    /// The name of its file, without folder and extension. Its report goes by it.
    pub fn name(&self) -> &str {
        let name = self.form.source.name();
        Path::new(name).file_stem().and_then(|stem| stem.to_str()).unwrap_or(name)
    }

    /// The syntax that it is written in.
    pub fn dialect(&self) -> Dialect {
        self.form.dialect
    }

    /// Whether it is efficiently monitorable, and with what delay and memory.
    pub fn bounds(&self) -> Bounds {
        Bounds::of(&self.form)
    }

    /// The name and type of each signal that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = (&str, SignalType)> {
        self.form.inputs().iter().map(|input| (input.name.as_str(), input.fields[0].of.signal))
    }

    /// The names that [`Self::with_constant`] takes.
    pub fn constants(&self) -> impl Iterator<Item = &str> {
        self.form.constants.iter().map(|constant| constant.name.as_str())
    }

    /// A monitor, for a source that comes batch by batch.
    pub fn monitor(&self) -> StreamMonitor {
        StreamMonitor::new(self.clone())
    }

    /// Checks a trace that is in memory.
    pub fn check(&self, trace: &Trace<'_>) -> Result<MonitorReport> {
        Ok(self.monitor().check_trace(trace, &SignalOptions::default())?.remove(0))
    }

    /// The extended log of a trace: a signal for each input, output and trigger.
    pub fn evaluate(&self, trace: &Trace<'_>) -> Result<Trace<'static>> {
        let mut monitor = self.monitor().recording();
        monitor.check_trace(trace, &SignalOptions::default())?;
        monitor.take_rows()
    }
}

impl FromStr for Specification {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(Source::new("specification", text))
    }
}

impl fmt::Debug for Specification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Specification").field(&self.form.source.name()).finish()
    }
}
