//! The subcommands that watch a running system.

mod client;
mod instrument;
mod serve;

use std::sync::Arc;

use clap::Subcommand;
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;
use simwatch_runner::Registry;

#[derive(Subcommand)]
pub(super) enum Command {
    Serve(Box<serve::Serve>),
    Client(client::Client),
    Instrument(instrument::Instrument),
}

impl Command {
    pub(super) fn execute(self, _registry: &Arc<Registry>) -> Result<Verdict, Diagnostic> {
        match self {
            Self::Serve(serve) => serve.execute(),
            Self::Client(client) => client.execute(),
            Self::Instrument(instrument) => instrument.execute(),
        }
    }
}
