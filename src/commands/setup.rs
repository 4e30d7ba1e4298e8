use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::Args;
use simwatch_diagnostics::Diagnostic;
use simwatch_runner::{Registry, Scenario, Setting, Spec};

use super::{parse, spec_options::SpecOptions};

/// The flags that change a scenario, the same for every command that runs one.
#[derive(Args)]
#[command(next_help_heading = "Changing the scenario")]
pub(super) struct Setup {
    /// Add a monitor that `list monitors` names, or a specification file
    #[arg(long = "monitor", value_name = "NAME_OR_FILE")]
    monitors: Vec<String>,

    /// Run no monitors but those given with --monitor
    #[arg(long)]
    no_monitors: bool,

    /// Leave out a monitor
    #[arg(long = "skip-monitor", value_name = "NAME")]
    skipped: Vec<String>,

    /// Use a registered controller, or one in a shared library, in place of the reference one
    #[arg(long = "controller", value_name = "NAME_OR_FILE")]
    controllers: Vec<String>,

    /// Set one of the model's or a controller's parameters, even if `vary` names it; may be repeated
    #[arg(long = "parameter", value_name = "NAME=VALUE", value_parser = parse::<Setting>)]
    parameters: Vec<Setting>,

    /// Seed a deliberate bug; `list defects` names them
    #[arg(long = "defect", value_name = "NAME")]
    defects: Vec<String>,

    /// Add the faults of a RON list or an 18-649 fault file
    #[arg(long, value_name = "FILE")]
    faults: Vec<PathBuf>,

    /// The controllers of a .mf script test [default: the .cf file of the same name]
    #[arg(long, value_name = "FILE")]
    cf: Option<PathBuf>,

    #[command(flatten)]
    binding: SpecOptions,
}

impl Setup {
    pub(super) fn load(
        &self,
        registry: &Arc<Registry>,
        path: &Path,
    ) -> Result<Scenario, Diagnostic> {
        let mut scenario = Scenario::load_with(registry, path, self.cf.as_deref())?;
        if self.no_monitors {
            scenario = scenario.without_monitors();
        }
        let (files, names): (Vec<_>, Vec<_>) =
            self.monitors.iter().partition(|name| Spec::is_file_name(name));
        let mut specs = files.into_iter().map(Spec::read).collect::<Result<Vec<_>, _>>()?;
        self.binding.apply(&mut specs)?;
        scenario = names.into_iter().try_fold(scenario, |s, name| s.monitor_named(name))?;
        scenario = specs.into_iter().fold(scenario, Scenario::spec);
        scenario = self.skipped.iter().try_fold(scenario, |s, name| s.skip_monitor(name))?;
        scenario =
            self.controllers.iter().try_fold(scenario, |s, name| s.controller_named(name))?;
        scenario = self.parameters.iter().try_fold(scenario, Scenario::parameter_given)?;
        scenario = self.defects.iter().try_fold(scenario, |s, name| s.defect(name))?;
        self.faults.iter().try_fold(scenario, |s, path| s.faults_from(path))
    }
}
