use std::{fs, path::PathBuf};

use clap::Args;
use simwatch_diagnostics::{Diagnostic, write_whole};
use simwatch_live::CLIENTS;
use simwatch_monitors::Verdict;

use crate::commands::output::print;

/// Write the source of the library with which a program talks to `serve`
#[derive(Args)]
pub(in crate::commands) struct Client {
    /// The program's language; the one for C also serves C++
    #[arg(value_parser = ["c", "java", "perl", "python"], ignore_case = true)]
    language: String,

    /// Where to put it
    #[arg(short, long, value_name = "FOLDER", default_value = ".")]
    output: PathBuf,

    /// Replace files that differ
    #[arg(long)]
    force: bool,
}

impl Client {
    pub(super) fn execute(self) -> Result<Verdict, Diagnostic> {
        let files =
            CLIENTS.iter().filter(|file| file.language.eq_ignore_ascii_case(&self.language));
        let files: Vec<_> = files.map(|file| (self.output.join(file.path), file.text)).collect();
        for (path, text) in files.iter().filter(|_| !self.force) {
            if fs::read(path).is_ok_and(|found| found != text.as_bytes()) {
                return Err(Diagnostic::new(format!("`{}` exists, and differs", path.display()))
                    .hint("add --force to replace it, or name another folder with -o"));
            }
        }
        for (path, text) in files {
            write_whole(&path, text.as_bytes())?;
            print(&format!("wrote {}\n", path.display()))?;
        }
        Ok(Verdict::Satisfied)
    }
}
