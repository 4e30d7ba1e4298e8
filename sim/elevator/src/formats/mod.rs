//! The text formats of the 18-649 simulator.

mod lines;
mod pass;

pub use pass::read_pass_file;
