use std::{io::Write, path::PathBuf};

use clap::Args;
use simwatch_diagnostics::Diagnostic;
use simwatch_instrument::Hooks;
use simwatch_monitors::Verdict;
use simwatch_rules::{Language, Script};

use super::client::{sources, write_sources};
use crate::commands::parse;

/// Write the hooks that tie a program to `serve`, with no change to its source
#[derive(Args)]
pub(in crate::commands) struct Instrument {
    /// The rules, whose events name points in the program
    #[arg(value_name = "SCRIPT")]
    script: PathBuf,

    /// The program's language: python, java or perl
    #[arg(long, value_parser = parse::<Language>)]
    language: Language,

    /// Where to put the hooks and the client
    #[arg(short, long = "out", alias = "output", value_name = "FOLDER")]
    output: PathBuf,

    /// Also replace files that this command did not generate
    #[arg(long)]
    force: bool,
}

impl Instrument {
    pub(super) fn execute(self) -> Result<Verdict, Diagnostic> {
        let hooks = Hooks::generate(&Script::read(&self.script)?, self.language)?;
        let generated = hooks.files.iter().map(|(path, text)| (*path, text.as_str()));
        let files = generated.chain(sources(self.language.name()));
        write_sources(&self.output, files, |found| self.force || Hooks::is_generated(found))?;
        for gap in &hooks.gaps {
            // With standard error closed there is nobody left to tell.
            _ = writeln!(std::io::stderr(), "warning: {gap}, so the program must supply it");
        }
        Ok(Verdict::Satisfied)
    }
}
