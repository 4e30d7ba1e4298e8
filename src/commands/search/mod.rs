//! The subcommands that search a scenario's variations.

#[expect(dead_code, reason = "no command takes these flags yet")]
mod searching;
mod shrink;

use std::sync::Arc;

use clap::Subcommand;
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;
use simwatch_runner::Registry;

#[derive(Subcommand)]
pub(super) enum Command {
    Shrink(shrink::Shrink),
}

impl Command {
    pub(super) fn execute(self, registry: &Arc<Registry>) -> Result<Verdict, Diagnostic> {
        match self {
            Self::Shrink(shrink) => shrink.execute(registry),
        }
    }
}
