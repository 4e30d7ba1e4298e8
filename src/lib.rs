//! Runtime monitoring for embedded control systems: write a requirement once, and check it in a
//! deterministic simulation.
//!
//! Start with [`Monitor`] to state a requirement, [`Harness`] to test it, and [`Scenario`] to run
//! it. [`main`] gives your own crate the whole command, with what you add to the [`Registry`].

mod commands;

pub use commands::main;
pub use simwatch_diagnostics::{Diagnostic, Source};
pub use simwatch_kernel::{Controller, Fault, Io, RunOptions, State, Swap, Waveform};
pub use simwatch_monitors::{
    Change, Context, Coverage, Event, Failure, Finding, Handlers, Harness, HostOptions, Monitor,
    MonitorReport, Report, Requirement, RunFacts, Summary, SummaryValue, SystemTimer, TraceWindow,
    Verdict,
};
pub use simwatch_payloads::{Can, Payload, Time, payload, payload_enum, signals::Trace};
pub use simwatch_report::{
    AnalysisReport, DefectReport, DefectTotals, FailedRun, LogResult, Mean, Page, Render,
    RequirementTotals, ScenarioTotals, Statistics, SuiteReport,
};
pub use simwatch_runner::{
    Acceptance, Analysis, Binding, Follow, Jobs, Listing, Registry, Replay, Scenario, Setting,
    Shard, Spec, Suite,
};

/// Columns of values over time, and the monitors that read them.
pub mod signals {
    pub use simwatch_monitors::{Semantics, SignalMonitor, SignalOptions};
    pub use simwatch_payloads::signals::{
        Batch, Column, Presence, SignalType, TimeBase, Value, Values,
    };
}

#[doc = include_str!("../docs/stl.md")]
pub mod stl {
    pub use simwatch_monitors::{Interval, Robustness};
    pub use simwatch_stl::*;
}

/// Stream specifications, in classic Lola and RTLola.
pub mod lola {
    pub use simwatch_lola::*;
    pub use simwatch_monitors::{Region, TriggerReport};
}

/// Event-condition-action rules, on events from any source.
pub mod rules {
    pub use simwatch_instrument::Hooks;
    pub use simwatch_rules::*;
}

/// What a report keeps of its signals for the plots of a [`Page`], and what a search adds to one.
pub mod plot {
    pub use simwatch_monitors::{Bound, Condition, Level, Plotted, Series, Shape};
    pub use simwatch_report::{Chart, Marks, Row, SearchHeading, Section};
}

/// Reads signals from tables, PX4 ULog, CAN logs and MCAP, and exports them.
pub mod logs {
    pub use simwatch_logs::*;
}

/// Checks running programs, which send their events and signals over a socket.
pub mod live {
    pub use simwatch_live::*;
}

/// Looks through the variations of a scenario for ones worth keeping.
pub mod search {
    pub use simwatch_runner::{
        Axis, Case, Focus, Gathering, Outcome, Redraw, Shape, Space, Subject,
    };
    pub use simwatch_search::*;
}

/// The elevator: its payloads, the events of its shared state machines, its controllers' roles and
/// its standard monitors.
pub mod elevator {
    pub use simwatch_elevator::{Building, Landing, Periods, Setup, Speeds, roles};
    pub use simwatch_elevator_monitors::{machines::*, requirements};
    pub use simwatch_payloads::elevator::*;
}

/// The vehicle models: their payloads, their controllers' roles and the car's standard monitors.
pub mod vehicle {
    pub use simwatch_payloads::vehicle::*;
    pub use simwatch_vehicle_monitors::*;

    /// The jobs that a [`Swap`](crate::Swap) can give to a controller of your own.
    pub mod roles {
        pub use simwatch_vehicle::{
            car::{Calibration as CarCalibration, CruiseControl, DriveControl, ShiftControl},
            clutch::{Calibration as ClutchCalibration, ClutchControl},
            flap::{Calibration as FlapCalibration, FlapControl},
        };
    }
}

/// What it takes to add a model of your own.
pub mod model {
    pub use simwatch_kernel::{
        Delivery, EndReason, Ending, Part, Quantity, Random, Role, Settings, Simulation,
        WaveformReader, Wiring,
    };
    pub use simwatch_monitors::{AnyMonitor, View};
    pub use simwatch_payloads::{CanFrame, CanMessage, Field, FieldKind, Key, Schema, Words};
    pub use simwatch_runner::{Configuration, Fields, Function, Model, Ron, System, to_ron};
}

/// For a program that runs the command's work itself, such as the Python package.
pub mod embed {
    pub use simwatch_diagnostics::{Files, locate, suggest, write_whole};
    pub use simwatch_runner::{Cluster, Dispatcher, Errand, Pending, Portable};

    pub use crate::commands::{Connect, Invocation, Reply};
}

/// `use simwatch::prelude::*` brings in what monitors, controllers and tests need.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        Can, Context, Controller, Diagnostic, Handlers, Harness, Io, Monitor, Payload, Registry,
        Render, Requirement, Scenario, Summary, Swap, Time, Verdict,
    };
}

/// Runs the manual's Rust examples as doctests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/checking.md")]
    struct Checking;
    #[doc = include_str!("../docs/elevator.md")]
    struct Elevator;
    #[doc = include_str!("../docs/falsify.md")]
    struct Falsify;
    #[doc = include_str!("../docs/live.md")]
    struct Live;
    #[doc = include_str!("../docs/explore.md")]
    struct Explore;
    #[doc = include_str!("../docs/lola.md")]
    struct Lola;
    #[doc = include_str!("../docs/models.md")]
    struct Models;
    #[doc = include_str!("../docs/html.md")]
    struct Html;
    #[doc = include_str!("../docs/monitors.md")]
    struct Monitors;
    #[doc = include_str!("../docs/rules.md")]
    struct Rules;
    #[doc = include_str!("../docs/testing.md")]
    struct Testing;
}
