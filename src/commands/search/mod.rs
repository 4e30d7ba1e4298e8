//! The subcommands that search a scenario's variations.

mod explore;
mod falsify;
mod searching;
mod shrink;
mod suite;

use std::{path::Path, sync::Arc};

use clap::Subcommand;
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;
use simwatch_runner::Registry;

#[derive(Subcommand)]
pub(super) enum Command {
    Explore(explore::Explore),
    Falsify(falsify::Falsify),
    Suite(suite::Suite),
    Shrink(shrink::Shrink),
}

impl Command {
    pub(super) fn execute(self, registry: &Arc<Registry>) -> Result<Verdict, Diagnostic> {
        match self {
            Self::Explore(explore) => explore.execute(registry),
            Self::Falsify(falsify) => falsify.execute(registry),
            Self::Suite(suite) => suite.execute(registry),
            Self::Shrink(shrink) => shrink.execute(registry),
        }
    }
}

/// The shell command that runs a scenario with this program.
fn run_command(scenario: &Path) -> Option<String> {
    let scenario = shlex::try_quote(scenario.to_str()?).ok()?;
    Some(format!("{} run {scenario}", super::embedding::program()?))
}
