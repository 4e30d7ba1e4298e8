//! Feeds a [`SignalMonitor`] from payloads: every payload field is a signal.

use std::panic::{AssertUnwindSafe, catch_unwind};

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_payloads::{
    Catalog, Channel, FieldKind, Time,
    signals::{Batch, Column, SignalType, Values},
};

use super::{Host, Shared, panic_text};
use crate::{MonitorReport, Requirement, SignalMonitor, SignalOptions};

const BATCH_ROWS: usize = 4096;

/// One specification's place in the host.
pub(super) struct SignalSeat {
    pub(super) name: String,
    monitor: Box<dyn SignalMonitor>,
    inputs: Vec<Input>,
    times: Vec<i64>,
    /// Whether an input's channel changed in this instant.
    pub(super) is_touched: bool,
    has_rows: bool,
    /// Requirements that are left out.
    skipped: Vec<String>,
    failure: Option<String>,
}

struct Input {
    channel: Channel,
    field: usize,
    kind: FieldKind,
    last: u64,
    rows: Vec<u64>,
}

impl Host {
    /// Attaches a specification called `name`, less the requirements in `skipped`.
    ///
    /// It gets a row for each instant at which one of its inputs changed, with the settled values.
    pub fn attach(
        &mut self,
        name: &str,
        mut monitor: Box<dyn SignalMonitor>,
        options: &SignalOptions,
        skipped: &[String],
    ) -> Result<(), Diagnostic> {
        let signals = signals_of(&self.shared.catalog);
        let find = |name: &str| {
            signals.iter().find(|signal| signal.0 == name).ok_or_else(|| {
                Diagnostic::new(format!("there is no signal `{name}`"))
                    .hint(suggest(name, signals.iter().map(|signal| &signal.0)))
            })
        };
        let (keep_all_findings, keep_plots) = (self.shared.keep_all, self.shared.plotter.is_some());
        let keep_leads = self.shared.keep_leads;
        let options = SignalOptions { keep_all_findings, keep_plots, keep_leads, ..*options };
        let names = monitor.start(&options, &mut |name| Ok(signal_type(find(name)?.3)))?;
        for (signal, text) in monitor.compared_texts() {
            if let Ok((.., FieldKind::Enum(variants))) = find(&signal)
                && !variants.contains(&text.as_str())
            {
                return Err(Diagnostic::new(format!("`{signal}` cannot be `{text}`"))
                    .in_file(name)
                    .hint(suggest(&text, *variants)));
            }
        }
        let inputs = names.iter().map(|name| {
            let &(_, channel, field, kind) = find(name)?;
            self.routes[channel.index()].seats.push(self.seats.len());
            Ok(Input { channel, field, kind, last: 0, rows: Vec::new() })
        });
        let inputs = inputs.collect::<Result<_, Diagnostic>>()?;
        self.seats.push(SignalSeat {
            name: name.to_owned(),
            monitor,
            inputs,
            times: Vec::new(),
            is_touched: true,
            has_rows: false,
            skipped: skipped.to_vec(),
            failure: None,
        });
        Ok(())
    }
}

fn signals_of(catalog: &Catalog) -> Vec<(String, Channel, usize, FieldKind)> {
    let fields = |channel| {
        catalog.schema(channel).fields().iter().enumerate().map(move |(index, (field, kind))| {
            (signal_name(catalog, channel, field), channel, index, *kind)
        })
    };
    catalog.channels().flat_map(fields).collect()
}

pub(super) fn signal_name(catalog: &Catalog, channel: Channel, field: &str) -> String {
    catalog.signal_name(channel, field)
}

fn signal_type(kind: FieldKind) -> SignalType {
    column(kind, &[]).signal_type()
}

/// A field's values as a signal. Times become seconds, and variants their names.
fn column(kind: FieldKind, rows: &[u64]) -> Column<'static> {
    let rows = rows.iter().copied();
    Column::dense(match kind {
        FieldKind::Bool => Values::Bool(rows.map(|bits| bits != 0).collect()),
        FieldKind::Int => Values::Int(rows.map(u64::cast_signed).collect()),
        FieldKind::Float => Values::Float(rows.map(f64::from_bits).collect()),
        FieldKind::Time => {
            Values::Float(rows.map(|bits| Time::nanos(bits.cast_signed()).as_secs_f64()).collect())
        }
        FieldKind::Enum(names) => Values::Text {
            codes: rows.map(|bits| bits as u32).collect(),
            labels: names.iter().map(|name| name.to_string()).collect(),
        },
    })
}

impl SignalSeat {
    /// Ends an instant. With `at_once` the monitor judges it now, and not when a batch is full.
    pub(super) fn settle(&mut self, shared: &mut Shared, at_once: bool) {
        if std::mem::take(&mut self.is_touched) {
            let mut changed = !std::mem::replace(&mut self.has_rows, true);
            for input in &mut self.inputs {
                let value = shared.history.latest(input.channel)[input.field];
                changed |= std::mem::replace(&mut input.last, value) != value;
            }
            if changed {
                self.times.push(shared.now.as_nanos());
                self.inputs.iter_mut().for_each(|input| input.rows.push(input.last));
            }
        }
        if at_once || self.times.len() >= BATCH_ROWS {
            self.flush(shared);
        }
    }

    fn flush(&mut self, shared: &mut Shared) {
        let columns = self
            .inputs
            .iter_mut()
            .map(|input| column(input.kind, &std::mem::take(&mut input.rows)));
        let batch = Batch::new(std::mem::take(&mut self.times), columns.collect());
        let now = shared.now.as_nanos();
        let findings = self.guarded(|monitor| {
            if !batch.is_empty() {
                monitor.feed(&batch)?;
            }
            monitor.advance_to(now);
            Ok(monitor.take_findings())
        });
        shared.warned |= findings.iter().flatten().any(|(name, _)| !self.is_skipped(name));
    }

    pub(super) fn finish(&mut self, shared: &mut Shared) -> Vec<MonitorReport> {
        self.flush(shared);
        let mut reports = self.guarded(|monitor| Ok(monitor.finish())).unwrap_or_default();
        reports.retain(|report| !self.is_skipped(&report.name));
        reports.extend(self.failure.take().map(|failure| MonitorReport {
            failure: Some(failure),
            ..MonitorReport::new(Requirement::new(&self.name, ""))
        }));
        reports
    }

    fn is_skipped(&self, name: &str) -> bool {
        self.skipped.iter().any(|skipped| skipped.eq_ignore_ascii_case(name))
    }

    /// An error or a panic ends this specification, and nothing else.
    fn guarded<T>(
        &mut self,
        call: impl FnOnce(&mut dyn SignalMonitor) -> Result<T, Diagnostic>,
    ) -> Option<T> {
        if self.failure.is_none() {
            self.failure =
                Some(match catch_unwind(AssertUnwindSafe(|| call(&mut *self.monitor))) {
                    Ok(Ok(result)) => return Some(result),
                    Ok(Err(error)) => format!("stopped: {}", error.message()),
                    Err(panic) => format!("panicked: {}", panic_text(&*panic)),
                });
        }
        None
    }
}
