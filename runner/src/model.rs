use std::{path::Path, sync::Arc};

use simwatch_diagnostics::Diagnostic;
use simwatch_kernel::{Fault, Settings};
use simwatch_monitors::View;
use simwatch_payloads::Schema;

use crate::{Fields, System};

/// A kind of system that scenarios can run, such as the elevator.
pub trait Model: Send + Sync + 'static {
    /// What a scenario's `model` field calls it.
    fn name(&self) -> &'static str;

    /// The scenario fields that are this model's own.
    fn fields(&self) -> &'static [&'static str];

    /// Reads those fields.
    fn configure(&self, fields: &Fields<'_>) -> Result<Arc<dyn Configuration>, Diagnostic>;

    /// Every payload that it can send.
    fn payloads(&self) -> Vec<&'static Schema>;

    /// The metrics whose means a suite reports.
    fn scores(&self) -> &'static [&'static str] {
        &[]
    }

    /// If it is a closed loop: the input that is its set point, and the signal that follows that.
    fn closed_loop(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    /// The signals that a person reads to judge a test of it.
    fn outputs(&self) -> &'static [&'static str] {
        &[]
    }

    /// Small faults, each with a name and a description, for measuring what a test suite reveals.
    fn mutants(&self) -> Vec<(&'static str, &'static str, simwatch_kernel::Swap)> {
        Vec::new()
    }

    /// How the HTML report shows it. With none, the report has plots of its signals only.
    fn view(&self) -> Option<View> {
        None
    }

    /// Whether a file found in a folder is a scenario in a format of this model's own.
    fn is_scenario(&self, _path: &Path) -> bool {
        false
    }

    /// A note for each of a folder's files that looks like a test, but will not be run.
    fn passed_over(&self, _files: &[std::path::PathBuf]) -> Vec<String> {
        Vec::new()
    }

    /// Reads a scenario in a format of its own, or gives `None` if the file is in no such format.
    /// `companion` is the second file of a format that has two, if the user named it.
    fn open(
        &self,
        _path: &Path,
        _companion: Option<&Path>,
    ) -> Option<Result<Arc<dyn Configuration>, Diagnostic>> {
        None
    }

    /// Reads a fault file that is not RON, handing over each fault. Errors from `add` get its line.
    fn read_faults(
        &self,
        path: &Path,
        _add: &mut dyn FnMut(Fault) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        Err(Diagnostic::new(format!("the {} model reads faults from RON only", self.name()))
            .in_file(path.display())
            .hint("list the faults in a file whose name ends in `.ron`"))
    }
}

/// A model as one scenario sets it up.
pub trait Configuration: Send + Sync + 'static {
    /// What one run is made of: a `Wiring` or a [`Function`](crate::Function), turned `into` a system.
    fn system(&self, seed: u64, settings: &Settings) -> System;

    /// The parameters and input signals that it has, at their defaults. Scenarios then set them in
    /// `parameters` and `inputs`, and open them to search in `vary`.
    fn settings(&self) -> Settings {
        Settings::default()
    }

    /// False if there is no plant for the model's standard monitors to watch.
    fn takes_standard_monitors(&self) -> bool {
        true
    }

    /// What the things are that shrinking may remove, in the singular, and how many there are.
    fn items(&self) -> (&'static str, usize) {
        ("item", 0)
    }

    /// This configuration with only some of its items, each as it behaves under `seed`, and
    /// drawn together as `gathering` says. `None` if it has no items.
    fn keeping(
        &self,
        _kept: &[usize],
        _gathering: crate::Gathering,
        _seed: u64,
    ) -> Option<Arc<dyn Configuration>> {
        None
    }

    /// This configuration with some of its items drawn anew, and the others as they are under
    /// `seed`. `None` if its items cannot be.
    fn redrawn(
        &self,
        _redrawn: &[Option<crate::Redraw>],
        _seed: u64,
    ) -> Option<Arc<dyn Configuration>> {
        None
    }

    /// Until when a search may start a fault, if that is well before the run's time limit.
    fn busy_until(&self) -> Option<simwatch_payloads::Time> {
        None
    }

    /// The model's scenario fields as names and RON, or `None` if it cannot be written that way.
    fn to_fields(&self) -> Option<Vec<(&'static str, String)>> {
        None
    }
}
