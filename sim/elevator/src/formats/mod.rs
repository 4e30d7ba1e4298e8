//! The text formats of the 18-649 simulator.

mod cf;
mod faults;
mod lines;
mod mf;
mod names;
mod pass;

pub use faults::read_fault_file;
pub use mf::read_script;
pub use pass::read_pass_file;
