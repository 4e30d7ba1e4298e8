use std::{
    fs,
    path::{Path, PathBuf},
};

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
        write_sources(&self.output, sources(&self.language), |_| self.force)?;
        Ok(Verdict::Satisfied)
    }
}

/// The path and text of each file of a language's client.
pub(super) fn sources(language: &str) -> impl Iterator<Item = (&str, &str)> {
    let files = CLIENTS.iter().filter(|file| file.language.eq_ignore_ascii_case(language));
    files.map(|file| (file.path, file.text))
}

/// Writes none of `files` if one would replace other contents that `may_replace` refuses.
pub(super) fn write_sources<'f>(
    folder: &Path,
    files: impl Iterator<Item = (&'f str, &'f str)>,
    may_replace: impl Fn(&[u8]) -> bool,
) -> Result<(), Diagnostic> {
    let files: Vec<_> = files.map(|(path, text)| (folder.join(path), text)).collect();
    for (path, text) in &files {
        if fs::read(path).is_ok_and(|found| found != text.as_bytes() && !may_replace(&found)) {
            return Err(Diagnostic::new(format!("`{}` exists, and differs", path.display()))
                .hint("add --force to replace it, or name another folder with -o"));
        }
    }
    for (path, text) in files {
        write_whole(&path, text.as_bytes())?;
        print(&format!("wrote {}\n", path.display()))?;
    }
    Ok(())
}
