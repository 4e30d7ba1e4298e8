//! The subcommands that search a scenario's variations.

use std::sync::Arc;

use clap::Subcommand;
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;
use simwatch_runner::Registry;

#[derive(Subcommand)]
pub(super) enum Command {}

impl Command {
    pub(super) fn execute(self, _registry: &Arc<Registry>) -> Result<Verdict, Diagnostic> {
        match self {}
    }
}
