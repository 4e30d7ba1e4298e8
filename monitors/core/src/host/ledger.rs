use std::{cell::RefCell, fmt::Display};

use simwatch_payloads::{Channel, Schema};

use super::{Shared, slot::Cause};
use crate::{Finding, MonitorReport};

/// How closely a monitor follows a channel.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Attention {
    None,
    /// Its changes are shown with the monitor's warnings.
    Shown,
    /// They also make its settled handlers run.
    Watched,
}

/// What one monitor has read and said.
pub(crate) struct Ledger {
    pub(crate) slot: usize,
    pub(crate) report: MonitorReport,
    pub(crate) attention: Vec<Attention>,
    /// Why the current handler was called.
    pub(crate) cause: Cause,
    /// Reads that call for more attention than the channel has, for the host to act on.
    pub(crate) new_reads: RefCell<Vec<(&'static Schema, u64, Attention)>>,
    /// What was said during the current handler, if it is being traced.
    pub(crate) trace_lines: Option<Vec<String>>,
}

impl Ledger {
    pub(crate) fn new(slot: usize, report: MonitorReport) -> Self {
        Self {
            slot,
            report,
            attention: Vec::new(),
            cause: Cause::Settled,
            new_reads: RefCell::default(),
            trace_lines: None,
        }
    }

    #[inline]
    pub(crate) fn note_read(
        &self,
        channel: Option<Channel>,
        schema: &'static Schema,
        instance: u64,
        settling: bool,
    ) {
        let needed = if settling { Attention::Watched } else { Attention::Shown };
        if channel.is_none_or(|channel| self.attention[channel.index()] < needed) {
            self.new_reads.borrow_mut().push((schema, instance, needed));
        }
    }

    #[cold]
    pub(crate) fn warn(&mut self, shared: &mut Shared, text: &dyn Display) {
        self.report.warnings += 1;
        shared.warned = true;
        if let Some(plotter) = &mut shared.plotter {
            plotter.warn(&shared.catalog, self.slot, self.cause, shared.now);
        }
        if let Some(lines) = &mut self.trace_lines {
            lines.push(format!("WARNING: {text}"));
        }
        let within_bound = self.report.findings.len() < MonitorReport::KEPT;
        if within_bound || shared.keep_all {
            let mut finding = Finding::new(shared.now, text);
            if within_bound {
                let (catalog, new_reads) = (&shared.catalog, self.new_reads.get_mut());
                let relevant = catalog.channels().filter(|channel| {
                    let is = (catalog.schema(*channel).id(), catalog.instance(*channel));
                    self.attention[channel.index()] != Attention::None
                        || new_reads.iter().any(|read| (read.0.id(), read.1) == is)
                });
                finding.history = shared.history.recent(catalog, relevant);
            }
            self.report.findings.push(finding);
        }
    }

    pub(crate) fn message(&mut self, shared: &Shared, text: &dyn Display) {
        self.report.message_count += 1;
        if let Some(lines) = &mut self.trace_lines {
            lines.push(format!("message: {text}"));
        }
        if self.report.messages.len() < MonitorReport::KEPT || shared.keep_all {
            self.report.messages.push(Finding::new(shared.now, text));
        }
    }
}
