use std::{
    any::{Any, TypeId, type_name},
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
};

use simwatch_payloads::{Payload, Words};

use crate::{
    Context, Handlers, Summary,
    context::Scope,
    handlers::{Handler, Interests},
    panic_text,
};

/// A requirement, checked against payloads as they arrive.
///
/// A monitor is its own state. `Debug` is what a trace shows of that state.
#[diagnostic::on_unimplemented(note = "derive `Debug`, and implement `Monitor::register`")]
pub trait Monitor: fmt::Debug + Sized + 'static {
    /// Says what to do on which payloads, events and timers. Called once, before the run.
    fn register(&self, on: &mut Handlers<Self>);

    /// What is being checked. The default is the type's name, with no text.
    fn requirement(&self) -> Requirement {
        let path = type_name::<Self>().split('<').next().unwrap_or_default();
        Requirement::new(path.rsplit("::").next().unwrap_or(path), "")
    }

    /// Adds named values to the report. Called once, after the run.
    fn summarize(&self, _summary: &mut Summary) {}
}

/// The identifier and wording of a requirement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirement {
    /// What reports and the command line call it, such as `R-T10`.
    pub id: String,
    /// The requirement in a sentence.
    pub text: String,
}

impl Requirement {
    /// Names and states a requirement.
    pub fn new(id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { id: id.into(), text: text.into() }
    }
}

/// A high-level payload that a shared state machine derives from low-level ones.
///
/// The machine is a monitor that calls [`Context::emit`]. It is started once for all the monitors
/// that use its events, and does not appear in the report. Events never leave the monitors' side.
pub trait Event: Payload {
    /// The machine that emits this event.
    type Source: Monitor + Default;
}

/// A monitor of any type, registered and ready for a [`Host`](crate::Host).
pub struct AnyMonitor {
    pub(crate) requirement: Requirement,
    pub(crate) interests: Interests,
    pub(crate) type_id: TypeId,
    pub(crate) body: Box<dyn Body>,
    pub(crate) failure: Option<String>,
}

impl AnyMonitor {
    /// Calls the monitor's `register`.
    pub fn new<M: Monitor>(monitor: M) -> Self {
        let mut on = Handlers::new();
        let registered = catch_unwind(AssertUnwindSafe(|| monitor.register(&mut on)));
        Self {
            requirement: monitor.requirement(),
            interests: on.interests,
            type_id: TypeId::of::<M>(),
            body: Box::new(Typed { monitor, handlers: on.handlers }),
            failure: registered.err().map(|p| breakdown(&*p, "in register")),
        }
    }

    /// Ends the monitor whose code is running, for an exception in another language. It unwinds
    /// like a panic, but prints nothing.
    pub fn raise(traceback: String) -> ! {
        std::panic::resume_unwind(Box::new(Raised(traceback)))
    }

    /// What it checks.
    pub fn requirement(&self) -> &Requirement {
        &self.requirement
    }
}

struct Raised(String);

/// What became of a monitor whose code unwound, and `when`.
pub(crate) fn breakdown(panic: &(dyn Any + Send), when: impl fmt::Display) -> String {
    match panic.downcast_ref() {
        Some(Raised(traceback)) => format!("raised an exception {when}:\n{traceback}"),
        None => format!("panicked {when}: {}", panic_text(panic)),
    }
}

impl fmt::Debug for AnyMonitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.body.state().fmt(f)
    }
}

/// A monitor and its handlers, with the type erased.
pub(crate) trait Body {
    fn call(&mut self, handler: usize, instance: u64, words: &Words, scope: Scope<'_>);
    fn summarize(&self, summary: &mut Summary);
    fn state(&self) -> &dyn fmt::Debug;
    fn as_any(&self) -> &dyn Any;
}

struct Typed<M> {
    monitor: M,
    handlers: Vec<Handler<M>>,
}

impl<M: Monitor> Body for Typed<M> {
    fn call(&mut self, handler: usize, instance: u64, words: &Words, scope: Scope<'_>) {
        self.handlers[handler](&mut self.monitor, instance, words, &mut Context::new(scope));
    }

    fn summarize(&self, summary: &mut Summary) {
        self.monitor.summarize(summary);
    }

    fn state(&self) -> &dyn fmt::Debug {
        &self.monitor
    }

    fn as_any(&self) -> &dyn Any {
        &self.monitor
    }
}
