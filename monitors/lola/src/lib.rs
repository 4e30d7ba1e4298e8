//! Stream specifications, in classic Lola and in RTLola.
//!
//! Both dialects lower to one form (`form`), which one evaluator runs (`machine`).
//!
//! ```
//! use simwatch_lola::Specification;
//! use simwatch_payloads::signals::Trace;
//!
//! let specification: Specification = r#"
//!     input double speed
//!     output double gain := speed[1, speed] - speed
//!     trigger gain > 5.0 with "sudden gain"
//! "#
//! .parse()?;
//! let trace = Trace::from_signal([0.0, 1.0, 2.0], "speed", [1.0, 2.0, 9.0])?;
//! let report = specification.check(&trace)?;
//! assert_eq!(report.findings[0].time.as_secs_f64(), 1.0);
//! # Ok::<(), simwatch_diagnostics::Diagnostic>(())
//! ```

mod bounds;
mod classic;
mod dialect;
mod form;
mod machine;
mod monitor;
mod plot;
mod rtlola;
mod specification;
mod window;

pub use bounds::Bounds;
pub use dialect::Dialect;

pub use monitor::StreamMonitor;
pub use specification::Specification;

type Result<T, E = simwatch_diagnostics::Diagnostic> = std::result::Result<T, E>;
