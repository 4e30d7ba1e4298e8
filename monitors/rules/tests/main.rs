//! The rule language and its engine, through their public interface.

mod automata;
mod diagnostics;
mod instances;
mod language;
mod support;
mod system_side;
mod timers;
