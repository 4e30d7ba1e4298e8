use clap::Args;
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Semantics;
use simwatch_runner::{Binding, Setting, Spec};

use super::parse;

/// The flags that say how a specification meets its signals, wherever one is used.
#[derive(Args)]
#[command(next_help_heading = "Specifications")]
pub(super) struct SpecOptions {
    /// What lies between samples: discrete, held or dense [default: held for simulations and
    /// recordings, discrete for other logs]
    #[arg(long, value_name = "MODEL", value_parser = parse::<Semantics>, overrides_with = "semantics")]
    semantics: Option<Semantics>,

    /// Let a name in the specification stand for a signal, or a formula of signals; may be repeated
    #[arg(long = "map", value_name = "NAME=SIGNAL", value_parser = parse::<Binding>)]
    bindings: Vec<Binding>,

    /// Override a constant of a Lola specification; may be repeated
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = parse::<Setting>)]
    pub(super) constants: Vec<Setting>,
}

impl SpecOptions {
    pub(super) fn apply(&self, specs: &mut [Spec]) -> Result<(), Diagnostic> {
        specs.iter_mut().for_each(|spec| self.bind(spec));
        Spec::set_all(specs, &self.constants)
    }

    /// Applies all but the constants.
    pub(super) fn bind(&self, spec: &mut Spec) {
        spec.semantics = self.semantics;
        spec.bindings.clone_from(&self.bindings);
    }
}
