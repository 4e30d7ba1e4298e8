//! Vehicle models: a car with its control units, a supercharger's bypass flap, a clutch, and two
//! benchmarks of the ARCH-COMP falsification competition.

pub mod arch_comp;
mod calibration;
pub mod car;
pub mod clutch;
mod defects;
pub mod flap;
pub mod mutants;
mod noise;
mod table;

pub use defects::Defect;
