//! Event-condition-action rules: a [`Script`], and the [`Engine`] that runs it on events.
//!
//! The engine never blocks and never calls out. Whoever feeds it asks the system its
//! [questions](Engine::questions) and passes on its [actions](Engine::take_actions).

mod engine;
mod form;
mod interface;
mod lint;
mod lower;
mod monitor;
mod script;
mod syntax;

pub use engine::{Answers, Argument, Call, Engine, Event, Options};
pub use interface::{
    Access, Code, EventType, Language, Moment, Parameter, ProgramPoint, Routine, Type,
};
pub use monitor::RuleMonitor;
pub use script::Script;

type Result<T, E = simwatch_diagnostics::Diagnostic> = std::result::Result<T, E>;
