use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::{Finding, MonitorReport, SignalMonitor, SignalOptions};
use simwatch_payloads::signals::{Batch, SignalType, TimeBase, Trace};

use crate::{
    Result, Specification,
    machine::{Machine, check_type},
    plot::Plotter,
};

/// Runs a [`Specification`] over any source of signals. It gives one report for the whole file.
pub struct StreamMonitor {
    specification: Specification,
    machine: Machine,
    records: bool,
    is_watched: bool,
    /// The input that is given the time of each row, if any, and what those times mean.
    time_input: Option<(usize, TimeBase)>,
    plotter: Option<Plotter>,
    /// The last rows, which `finish` took for the plots.
    last_rows: Option<Trace<'static>>,
}

impl StreamMonitor {
    pub(crate) fn new(specification: Specification) -> Self {
        let machine = Machine::new(&specification.form, SignalOptions::default(), false);
        Self {
            specification,
            machine,
            records: false,
            is_watched: false,
            time_input: None,
            plotter: None,
            last_rows: None,
        }
    }

    /// Also collects the value of every stream, for [`Self::take_rows`].
    #[must_use]
    pub fn recording(self) -> Self {
        let machine = Machine::new(&self.specification.form, SignalOptions::default(), true);
        Self { machine, records: true, ..self }
    }

    /// The rows of the extended log that have become complete since the last call, with a signal
    /// for each input, output and trigger. They pile up until they are taken.
    pub fn take_rows(&mut self) -> Result<Trace<'static>> {
        if let Some(rows) = self.last_rows.take() {
            return Ok(rows);
        }
        let rows = self.machine.take_rows(&self.specification.form).unwrap_or_else(|| {
            Err(Diagnostic::new("this monitor does not record").hint("call `recording` first"))
        })?;
        self.plotter.iter_mut().for_each(|plotter| plotter.add(&rows, self.machine.firings()));
        Ok(rows)
    }

    /// Findings are put into words for a source that fetches them, and for the first call, since
    /// it is not known until then whether this one does.
    fn stop_telling_unless_watched(&mut self) {
        if !self.is_watched && self.machine.news.as_ref().is_some_and(|news| !news.is_empty()) {
            self.machine.news = None;
        }
    }
}

/// An RTLola name has no dots, so `battery::voltage` also stands for `battery.voltage`.
fn dotted(name: &str) -> String {
    name.replace("::", ".")
}

impl SignalMonitor for StreamMonitor {
    fn start(
        &mut self,
        options: &SignalOptions,
        type_of: &mut dyn FnMut(&str) -> Result<SignalType>,
    ) -> Result<Vec<String>> {
        let form = &self.specification.form;
        let mut signals = Vec::new();
        self.time_input = None;
        for (index, input) in form.inputs().iter().enumerate() {
            let mut find = |signal: String| {
                check_type(&signal, input.fields[0].of, type_of(&signal)?).map(|()| signal)
            };
            let found = match find(input.name.clone()) {
                Err(_) if input.name.contains("::") => find(dotted(&input.name)),
                Err(_)
                    if input.name == "time"
                        && input.fields[0].of.signal == SignalType::Float
                        && options.time_base.in_seconds() =>
                {
                    self.time_input = Some((index, options.time_base));
                    continue;
                }
                found => found,
            };
            signals.push(found.map_err(|error| error.at(&form.source, input.span.clone()))?);
        }
        self.machine = Machine::new(form, *options, self.records || options.keep_plots);
        (self.plotter, self.last_rows) = (options.keep_plots.then(|| Plotter::new(options)), None);
        self.machine.news = Some(Vec::new());
        self.is_watched = false;
        Ok(signals)
    }

    fn declared_type(&self, name: &str) -> Option<SignalType> {
        self.specification
            .inputs()
            .find(|input| input.0 == name || dotted(input.0) == name)
            .map(|input| input.1)
    }

    fn feed(&mut self, batch: &Batch<'_>) -> Result<()> {
        let given = batch.columns().len();
        let wanted =
            self.specification.form.inputs().len() - usize::from(self.time_input.is_some());
        if given != wanted {
            return Err(Diagnostic::new(format!(
                "the batch has {given} signals for {wanted} inputs"
            ))
            .hint("give it the signals that `start` named, in that order"));
        }
        self.stop_telling_unless_watched();
        if self.plotter.is_some() && !self.records {
            // Only the plots want the rows, and they must not pile up.
            self.take_rows()?;
        }
        let Some((index, base)) = self.time_input else {
            return self.machine.feed(&self.specification.form, batch);
        };
        let mut columns =
            batch.columns().iter().map(|column| column.slice(0..batch.len())).collect::<Vec<_>>();
        columns.insert(
            index,
            batch.times().iter().map(|time| base.units(*time)).collect::<Vec<_>>().into(),
        );
        self.machine.feed(&self.specification.form, &Batch::new(batch.times(), columns))
    }

    fn advance_to(&mut self, time: i64) {
        self.stop_telling_unless_watched();
        self.machine.advance_to(&self.specification.form, time);
    }

    fn take_findings(&mut self) -> Vec<(String, Finding)> {
        self.is_watched = true;
        let news = self.machine.news.replace(Vec::new()).unwrap_or_default();
        news.into_iter().map(|finding| (self.specification.name().to_owned(), finding)).collect()
    }

    fn finish(&mut self) -> Vec<MonitorReport> {
        self.stop_telling_unless_watched();
        self.machine.finish(&self.specification.form);
        self.last_rows = self.plotter.is_some().then(|| self.take_rows().ok()).flatten();
        let specification = &self.specification;
        let plotted = self.plotter.take().map(|plotter| plotter.finish(&specification.form));
        vec![MonitorReport {
            name: specification.name().to_owned(),
            requirement: format!("{}, {}", specification.dialect(), specification.bounds()),
            plotted: plotted.unwrap_or_default(),
            ..self.machine.report(&specification.form)
        }]
    }
}
