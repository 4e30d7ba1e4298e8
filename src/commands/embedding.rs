//! The command as another program runs it: with its own arguments, and maybe for the result alone.

use std::{
    cell::RefCell,
    ffi::OsString,
    sync::{Arc, atomic::AtomicBool},
};

use clap::{Args, Parser};
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;
use simwatch_report::Render;
use simwatch_runner::{Cluster, Registry};

use super::{Arguments, Command};

/// Reaches the cluster whose scheduler has an address.
pub type Connect = Arc<dyn Fn(&str) -> Result<Arc<dyn Cluster>, Diagnostic> + Send + Sync>;

/// One use of the `simwatch` command.
pub struct Invocation {
    /// What its scenarios can name.
    pub registry: Registry,
    /// The words after the program's name.
    pub arguments: Vec<OsString>,
    /// The shell command that does the same, if there is one.
    pub command_line: Option<String>,
    /// A number that changes with whatever code in the registry is not part of this program.
    pub revision: u64,
    /// What `--scheduler` needs.
    pub connect: Option<Connect>,
}

/// What a command would have printed.
#[derive(Default)]
pub struct Reply {
    /// For a person.
    pub text: String,
    /// For a program.
    pub json: serde_json::Value,
    /// For its other forms, from the commands that take `--junit`.
    pub report: Option<Box<dyn Render + Send + Sync>>,
}

pub(super) struct Caller {
    pub(super) interrupted: &'static AtomicBool,
    pub(super) wants_plots: bool,
    pub(super) reply: Reply,
}

#[derive(Default)]
struct Surroundings {
    command_line: Option<String>,
    program: String,
    revision: u64,
    connect: Option<Connect>,
    caller: Option<Caller>,
}

thread_local! {
    static SURROUNDINGS: RefCell<Surroundings> = RefCell::default();
}

impl Invocation {
    /// Runs it as the whole of a process, and gives the exit status.
    pub fn main(self) -> u8 {
        simwatch_foreign::divert_c_output();
        match self.parse() {
            Ok(command) => super::exit_status(self.execute(command, None).0),
            Err(error) => {
                // With standard error closed there is nobody left to tell.
                let _ = error.print();
                error.exit_code() as u8
            }
        }
    }

    /// Runs it for its result, which is not printed. It handles no signal, and is cut short once
    /// `interrupted` is set.
    pub fn call(
        self,
        wants_plots: bool,
        interrupted: &'static AtomicBool,
    ) -> Result<(Verdict, Reply), Diagnostic> {
        let command = self.parse().map_err(bad_usage)?;
        let caller = Caller { interrupted, wants_plots, reply: Reply::default() };
        let (verdict, caller) = self.execute(command, Some(caller));
        Ok((verdict?, caller.map(|caller| caller.reply).unwrap_or_default()))
    }

    /// Does a task that the same invocation on another machine gave to a [`Cluster`]. `is_for_main`
    /// says whether it runs there through [`main`](Self::main).
    pub fn serve(self, task: &[u8], is_for_main: bool) -> Result<Vec<u8>, Diagnostic> {
        if is_for_main {
            simwatch_foreign::divert_c_output();
        }
        let (command, registry) = (self.parse().map_err(bad_usage)?, Arc::new(self.registry));
        match command {
            Command::Test(test) => test.serve(&registry, task),
            Command::Analyze(analyze) => analyze.serve(task),
            Command::Search(_) => simwatch_search::Search::serve(&registry, task),
            _ => Err(Diagnostic::new("this command does not run on a cluster")),
        }
    }

    fn parse(&self) -> Result<Command, clap::Error> {
        let words = ["simwatch".into()].into_iter().chain(self.arguments.iter().cloned());
        Ok(Arguments::try_parse_from(words)?.command)
    }

    fn execute(
        self,
        command: Command,
        caller: Option<Caller>,
    ) -> (Result<Verdict, Diagnostic>, Option<Caller>) {
        let Self { registry, command_line, revision, connect, .. } = self;
        let program = registry.program_words().to_owned();
        let outer =
            SURROUNDINGS.replace(Surroundings { command_line, program, revision, connect, caller });
        let verdict = command.execute(&Arc::new(registry));
        (verdict, SURROUNDINGS.replace(outer).caller)
    }
}

/// Clap's message and tips, without the usage that follows them.
fn bad_usage(error: clap::Error) -> Diagnostic {
    let text = error.to_string();
    let lines = text.trim_start_matches("error: ").lines().map(str::trim);
    let said =
        lines.take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    let said = said.filter(|line| !line.is_empty() && !line.starts_with("tip: to pass"));
    Diagnostic::with_hints(&said.collect::<Vec<_>>().join("\n").replace("tip: ", ""))
}

/// Does something for the program that called this thread's command, if one did.
pub(super) fn for_caller<T>(act: impl FnOnce(&mut Caller) -> T) -> Option<T> {
    SURROUNDINGS.with_borrow_mut(|surroundings| surroundings.caller.as_mut().map(act))
}

/// The command that is running, for a shell.
pub(super) fn command_line() -> Option<String> {
    SURROUNDINGS.with_borrow(|surroundings| surroundings.command_line.clone())
}

/// The shell words that start this program, if there are any.
pub(super) fn program() -> Option<String> {
    Some(SURROUNDINGS.with_borrow(|it| it.program.clone())).filter(|words| !words.is_empty())
}

pub(super) fn revision() -> u64 {
    SURROUNDINGS.with_borrow(|surroundings| surroundings.revision)
}

#[derive(Args)]
pub(super) struct Scheduler {
    /// Do the work on the Dask cluster at this address, with the same results; it takes the
    /// command that `pip install simwatch[dask]` installs
    #[arg(long, value_name = "ADDRESS")]
    scheduler: Option<String>,
}

impl Scheduler {
    pub(super) fn connect(&self) -> Result<Option<Arc<dyn Cluster>>, Diagnostic> {
        let Some(address) = &self.scheduler else { return Ok(None) };
        let connect = SURROUNDINGS.with_borrow(|surroundings| surroundings.connect.clone());
        let connect = connect.ok_or_else(|| {
            Diagnostic::new("this build of the command cannot reach a cluster")
                .hint("use the one that `pip install simwatch[dask]` installs")
        })?;
        connect(address).map(Some)
    }
}
