//! The command line: a file for each subcommand.

mod list;
mod output;
mod progress;
mod run;
mod setup;

use std::{io::Write, process::ExitCode, sync::Arc};

use clap::{Parser, Subcommand};
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;
use simwatch_runner::Registry;

/// Runtime monitoring for embedded control systems.
///
/// Exit status: 0 satisfied, 1 violated, 2 bad input or usage, 3 inconclusive.
#[derive(Parser)]
#[command(name = "simwatch", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(Box<run::Run>),
    List(list::List),
}

/// Runs the `simwatch` command on this process's arguments, with the given registry.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     simwatch::main(simwatch::Registry::default())
/// }
/// ```
pub fn main(registry: Registry) -> ExitCode {
    let program = std::env::args_os().next().unwrap_or_default();
    let registry = Arc::new(registry.program(program.to_string_lossy()));
    let outcome: Result<Verdict, Diagnostic> = match Arguments::parse().command {
        Command::Run(run) => run.execute(&registry),
        Command::List(list) => list.execute(&registry),
    };
    ExitCode::from(match outcome {
        Ok(Verdict::Satisfied) => 0,
        Ok(Verdict::Violated) => 1,
        Ok(Verdict::Inconclusive) => 3,
        Err(error) => {
            // With standard error closed there is nobody left to tell.
            let _ = writeln!(std::io::stderr(), "{error}");
            2
        }
    })
}
