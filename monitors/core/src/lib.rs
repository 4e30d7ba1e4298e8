//! Monitors, the host that delivers payloads to them, and the report that they end in.
//!
//! This crate knows only payloads, so a monitor has no means to touch whatever feeds it.

mod context;
mod coverage;
mod handlers;
mod harness;
mod host;
mod monitor;
mod plot;
mod report;
mod signal_monitor;
mod summary;
mod trigger;

pub use context::{Context, SystemTimer};
pub use coverage::Coverage;
pub use handlers::Handlers;
pub use harness::Harness;
pub use host::{Host, HostOptions, Tap, TraceWindow, panic_text};
pub use monitor::{AnyMonitor, Event, Monitor, Requirement};
pub use plot::{Bound, Condition, Level, Plotted, Series, Shape, View};
pub use report::{Change, Failure, Finding, MonitorReport, Report, RunFacts, Verdict};
pub use signal_monitor::{
    Interval, Lead, Need, Robustness, Semantics, SignalMonitor, SignalOptions,
};
pub use summary::{Summary, SummaryValue};
pub use trigger::{Region, TriggerReport};
