//! `simwatch._native`: what the Python package needs of the facade. `_native.pyi` has its types.

#![cfg(feature = "extension")]

mod cluster;
mod columns;
mod command;
mod error;
mod formula;
mod logs;
mod model;
mod monitor;
mod online;
mod specification;
mod trace;
mod waiting;

use pyo3::prelude::*;

// The system's allocator gives large results back at once, and then pays for fresh pages each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

// Borrowed arrays and a handler's context count on the GIL.
#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "it is Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use crate::{
        command::{Invocation, Rendered},
        error::suggest,
        formula::{Formula, Interval, Outcome},
        logs::{read_log, time_column},
        monitor::{Bench, Context, is_event},
        online::{Answer, Answers, OnlineMonitor},
        specification::Specification,
        trace::Trace,
    };
}
