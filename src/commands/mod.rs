//! The command line: a file for each subcommand.

mod analyze;
mod check;
mod embedding;
mod judging;
mod list;
mod live;
mod log_options;
mod new;
mod output;
mod progress;
mod run;
mod search;
mod setup;
mod signals;
mod spec_options;
mod test;

use std::{io::Write, process::ExitCode, str::FromStr, sync::Arc};

use clap::{Parser, Subcommand};
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;
use simwatch_payloads::Time;
use simwatch_runner::Registry;

pub use self::embedding::{Connect, Invocation, Reply};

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
    Run(run::Run),
    Test(test::Test),
    Check(check::Check),
    Analyze(analyze::Analyze),
    #[command(flatten)]
    Live(live::Command),
    #[command(flatten)]
    Search(search::Command),
    Signals(signals::Signals),
    List(list::List),
    New(new::New),
}

/// Runs the `simwatch` command on this process's arguments, with the given registry.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     simwatch::main(simwatch::Registry::default())
/// }
/// ```
pub fn main(registry: Registry) -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    let texts: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let joined = |count| shlex::try_join(texts.iter().take(count).map(|text| &**text)).ok();
    let invocation = Invocation {
        registry: registry.program(joined(1).unwrap_or_default()),
        arguments: words.iter().skip(1).cloned().collect(),
        command_line: joined(texts.len()),
        revision: 0,
        connect: None,
    };
    invocation.main().into()
}

impl Command {
    fn execute(self, registry: &Arc<Registry>) -> Result<Verdict, Diagnostic> {
        match self {
            Command::Run(run) => run.execute(registry),
            Command::Test(test) => test.execute(registry),
            Command::Check(check) => check.execute(registry),
            Command::Live(live) => live.execute(registry),
            Command::Search(search) => search.execute(registry),
            Command::Signals(signals) => signals.execute(),
            Command::Analyze(analyze) => analyze.execute(),
            Command::New(new) => new.execute(),
            Command::List(list) => list.execute(registry),
        }
    }
}

fn exit_status(outcome: Result<Verdict, Diagnostic>) -> u8 {
    match outcome {
        Ok(Verdict::Satisfied) => 0,
        Ok(Verdict::Violated) => 1,
        Ok(Verdict::Inconclusive) => 3,
        Err(error) => {
            // With standard error closed there is nobody left to tell.
            let _ = writeln!(std::io::stderr(), "{error}");
            2
        }
    }
}

/// Parses a flag's value, with the error in one line for clap to wrap.
fn parse<T: FromStr<Err = Diagnostic>>(text: &str) -> Result<T, String> {
    text.parse()
        .map_err(|error: Diagnostic| format!("{}; {}", error.message(), error.hints().join("; ")))
}

/// Reports print seconds, so a bare number on the command line is taken as that.
fn parse_time(text: &str) -> Result<Time, String> {
    let is_bare = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    if is_bare { parse(&format!("{text}s")) } else { parse(text) }
}
