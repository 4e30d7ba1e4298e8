//! Signal temporal logic: by how much a trace meets a requirement, offline and online.
//!
//! ```
//! use simwatch_payloads::signals::Trace;
//! use simwatch_stl::Formula;
//!
//! let trace = Trace::from_signal([0.0, 1.0, 2.0, 3.0, 4.0], "speed", [12.0, 9.0, 7.0, 4.0, 6.0])?;
//! assert_eq!(Formula::parse("G (speed > 5)")?.robustness(&trace)?, -1.0);
//! # Ok::<(), simwatch_diagnostics::Diagnostic>(())
//! ```

mod atom;
mod binding;
mod explain;
mod fold;
mod formula;
mod leads;
mod lower;
mod margin;
mod offline;
mod online;
mod plan;
mod plot;
mod samples;
mod sink;
mod specification;
mod syntax;
mod tally;
mod watch;
mod window;

pub use explain::{Cause, Explanation};
pub use formula::{Formula, Outcome};
pub use online::{Answer, OnlineMonitor, OnlineOptions};
pub use specification::Specification;
