//! Stream specifications through their public interface, against slow references.

mod classic;
mod classic_reference;
mod diagnostics;
mod faults;
mod rtlola;
mod rtlola_cli;
mod rtlola_reference;
mod shared_data;
mod support;
mod windows;
