use simwatch_payloads::{Key, Payload, Schema, Time, Words};

use crate::{AnyMonitor, Host, HostOptions, Monitor, MonitorReport, SummaryValue};

/// Tests one monitor with no plant: send it payloads at chosen times, and assert on what it says.
///
/// The state machines that it uses run too, so a test sends low-level payloads; or it can send
/// their events directly. Assertions and [`at`](Self::at) settle the current instant first.
pub struct Harness<M> {
    host: Host,
    monitor: std::marker::PhantomData<M>,
}

impl<M: Monitor> Harness<M> {
    /// Starts at time zero, with nothing sent.
    pub fn new(monitor: M) -> Self {
        let options = HostOptions { keep_all_findings: true, ..HostOptions::default() };
        let host = Host::open(vec![AnyMonitor::new(monitor)], &options);
        Self { host, monitor: std::marker::PhantomData }
    }

    /// Moves on to `time`, firing the timers up to and at it.
    ///
    /// # Panics
    /// If `time` is in the past.
    #[track_caller]
    pub fn at(&mut self, time: Time) -> &mut Self {
        assert!(time >= self.host.now(), "{time} is before the current time, {}", self.host.now());
        self.host.advance(time);
        self
    }

    /// Lets time pass, firing the timers that expire.
    #[track_caller]
    pub fn wait(&mut self, duration: Time) -> &mut Self {
        self.at(self.host.now() + duration)
    }

    /// Sends a payload now. It is a change if it is the first or differs from the last.
    pub fn send<P: Payload>(&mut self, payload: P) -> &mut Self {
        self.send_words(P::SCHEMA, payload.key().pack(), &payload.to_words())
    }

    /// [`send`](Self::send), for a payload that is chosen at run time.
    pub fn send_words(
        &mut self,
        schema: &'static Schema,
        instance: u64,
        words: &Words,
    ) -> &mut Self {
        self.host.send(schema, instance, words);
        self
    }

    /// Ends the run, which calls the end handlers.
    pub fn end(&mut self) -> &mut Self {
        self.host.finish();
        self
    }

    /// The monitor, to look at its state.
    pub fn monitor(&self) -> &M {
        self.host.first_monitor().expect("the harness was made with this monitor")
    }

    /// What the monitor has said so far.
    pub fn report(&mut self) -> MonitorReport {
        self.host.settle();
        self.host.reports().swap_remove(0)
    }

    /// Asserts that the requirement was put to the test, and held every time.
    #[track_caller]
    pub fn assert_satisfied(&mut self) -> &mut Self {
        let report = self.assert_warnings([]).report();
        assert!(report.is_exercised(), "{} was not exercised: it made no check", report.name);
        self
    }

    /// Asserts that the monitor made no check at all.
    #[track_caller]
    pub fn assert_not_exercised(&mut self) -> &mut Self {
        let report = self.assert_warnings([]).report();
        assert!(!report.is_exercised(), "{} made {} checks", report.name, report.checks);
        self
    }

    /// Asserts that there are exactly these warnings, each given as its time and a part of its text.
    #[track_caller]
    pub fn assert_warnings<const N: usize>(&mut self, expected: [(Time, &str); N]) -> &mut Self {
        let MonitorReport { name, findings, failure, .. } = self.report();
        if let Some(failure) = failure {
            panic!("{name} {failure}");
        }
        let agree = findings.len() == N
            && findings
                .iter()
                .zip(expected)
                .all(|(found, (time, text))| found.time == time && found.message.contains(text));
        let found: String = findings.iter().map(|finding| format!("\n{finding}")).collect();
        assert!(
            agree,
            "expected the warnings {expected:?}, but {name} gave {}{found}",
            findings.len()
        );
        self
    }

    /// Asserts a value of the summary.
    #[track_caller]
    pub fn assert_summary(&mut self, name: &str, expected: impl Into<SummaryValue>) -> &mut Self {
        let (summary, expected) = (self.report().summary, expected.into());
        assert!(summary.get(name) == Some(&expected), "expected {name} {expected}, in: {summary}");
        self
    }
}
