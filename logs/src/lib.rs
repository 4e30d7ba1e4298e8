#![doc = include_str!("../../docs/logs.md")]

mod can;
mod catalog;
mod export;
mod input;
mod literal;
mod log;
mod mcap;
mod nested;
mod note;
mod recording;
mod records;
mod settings;
mod source;
mod stream;
mod survey;
mod table;
mod ulog;

pub use catalog::Signal;
pub use export::Export;
pub use log::Log;
pub use note::{Note, Notes, Place, Severity, quoted};
pub use recording::{Recorder, Recording, RecordingHeader};
pub use records::{Record, RecordBlock, Records};
pub use source::{LogSource, ReadOptions, Span};
pub use stream::Batches;
pub use survey::{SignalSurvey, SourceSurvey, Survey};
pub use table::time_column;

type Result<T, E = simwatch_diagnostics::Diagnostic> = std::result::Result<T, E>;
