//! Models and controllers from other tools and languages: FMUs, and shared libraries in C.

#![expect(unsafe_code, reason = "this crate is the interface to foreign code")]
#![cfg_attr(
    not(feature = "fmu"),
    allow(dead_code, reason = "only the calls into FMUs are left out")
)]

mod c;
mod console;
mod copies;
mod fmu;
mod number;
mod scratch;

pub use c::{C_HEADER, CController};
pub use console::divert_c_output;
pub use fmu::{CoSimulation, FMU_FAILURE, Fmu, FmuController, Plant, Stop};
