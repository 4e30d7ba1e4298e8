use std::{
    any::{Any, TypeId},
    panic::{AssertUnwindSafe, catch_unwind},
};

use simwatch_payloads::{Channel, Time, Words};

use super::{Ledger, Shared};
use crate::{
    AnyMonitor, MonitorReport, Summary,
    context::Scope,
    handlers::Interests,
    monitor::{Body, breakdown},
};

/// Why a handler is called.
#[derive(Clone, Copy)]
pub(crate) enum Cause {
    Payload(Channel),
    Timer,
    Settled,
    End,
}

/// One monitor's place in the host.
pub(super) struct Slot {
    pub(super) body: Box<dyn Body>,
    pub(super) interests: Interests,
    pub(super) ledger: Ledger,
    /// Set for a shared state machine, which is not reported.
    pub(super) machine: Option<TypeId>,
    pub(super) needs_settling: bool,
    pub(super) traced: Option<(Time, Time)>,
}

impl Slot {
    pub(super) fn new(index: usize, monitor: AnyMonitor, is_machine: bool) -> Self {
        let mut report = MonitorReport::new(monitor.requirement);
        report.failure = monitor.failure;
        Self {
            body: monitor.body,
            interests: monitor.interests,
            ledger: Ledger::new(index, report),
            machine: is_machine.then_some(monitor.type_id),
            needs_settling: true,
            traced: None,
        }
    }

    /// Runs one handler. A panic ends this monitor, and nothing else.
    #[inline]
    pub(super) fn call(
        &mut self,
        shared: &mut Shared,
        cause: Cause,
        handler: usize,
        instance: u64,
        words: &Words,
    ) {
        if self.ledger.report.failure.is_some() {
            return;
        }
        self.ledger.cause = cause;
        let traced = self.traced.is_some_and(|(from, until)| (from..=until).contains(&shared.now));
        if traced {
            self.ledger.trace_lines = Some(Vec::new());
        }
        let (body, scope) = (&mut self.body, Scope { shared, ledger: &mut self.ledger });
        let call = AssertUnwindSafe(|| body.call(handler, instance, words, scope));
        if let Err(panic) = catch_unwind(call) {
            self.fail(breakdown(&*panic, format_args!("at {}", shared.now)));
        }
        if traced {
            self.trace(shared, cause, instance, words);
        }
    }

    #[cold]
    pub(super) fn fail(&mut self, reason: String) {
        self.ledger.report.failure.get_or_insert(reason);
    }

    #[cold]
    fn trace(&mut self, shared: &Shared, cause: Cause, instance: u64, words: &Words) {
        let said = self.ledger.trace_lines.take().unwrap_or_default();
        let what = match cause {
            Cause::Payload(channel) => {
                let value = shared.catalog.schema(channel).display(words);
                format!("{} {value}", shared.catalog.name(channel))
            }
            Cause::Timer if instance == 0 => "timer".to_owned(),
            Cause::Timer => format!("timer {instance}"),
            Cause::Settled => "settled".to_owned(),
            Cause::End => "end".to_owned(),
        };
        let (time, name, state) = (shared.now, &self.ledger.report.name, self.body.state());
        for line in [what].into_iter().chain(said) {
            tracing::info!(target: "simwatch::trace", "{time:>12.6} [{name}] {line} | {state:?}");
        }
    }

    /// The report as it stands, with the summary.
    pub(super) fn report(&self) -> MonitorReport {
        let (mut report, mut summary) = (self.ledger.report.clone(), Summary::default());
        match catch_unwind(AssertUnwindSafe(|| self.body.summarize(&mut summary))) {
            Ok(()) => report.summary = summary,
            Err(panic) => {
                let reason = breakdown(&*panic, "in summarize");
                report.failure.get_or_insert(reason);
            }
        }
        report
    }
}

/// The message of a caught panic.
pub fn panic_text(panic: &(dyn Any + Send)) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
