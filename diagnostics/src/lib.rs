//! The one style of error for bad input: what is wrong, where, and what to do about it.
//!
//! ```
//! use simwatch_diagnostics::{Diagnostic, Source};
//!
//! let source = Source::new("lobby.pass", "0s 1 FRONT 3 FRONT\n5 1 FRONT 4 FRONT\n");
//! let error = Diagnostic::new("this time has no unit").at(&source, 19..20).hint("write `5s`");
//! assert_eq!(error.line(), Some(2));
//! assert!(error.to_string().contains("lobby.pass:2:1"));
//! ```

mod diagnostic;
mod files;
mod source;
mod suggest;
mod write;

pub use diagnostic::Diagnostic;
pub use files::{Files, locate};
pub use source::Source;
pub use suggest::{nearest, suggest};
pub use write::write_whole;
