use simwatch_payloads::Time;

/// Watches a message's counter, to tell when its frames or its sender have stopped.
#[derive(Clone, Copy)]
pub(super) struct Freshness {
    timeout: Time,
    counter: u8,
    changed_at: Time,
}

impl Freshness {
    pub(super) fn new(timeout_seconds: f64) -> Self {
        Self { timeout: Time::from_secs_f64(timeout_seconds), counter: 0, changed_at: Time::ZERO }
    }

    /// To be called on each step in which the message matters.
    #[inline]
    pub(super) fn is_fresh(&mut self, counter: u8, now: Time) -> bool {
        if std::mem::replace(&mut self.counter, counter) != counter {
            self.changed_at = now;
        }
        now - self.changed_at <= self.timeout
    }

    /// Starts the timeout anew, after a time in which nobody looked.
    pub(super) fn restart(&mut self, now: Time) {
        self.changed_at = now;
    }
}
