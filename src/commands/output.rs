//! Where results go.

use std::{
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use clap::{Args, ValueEnum};
use simwatch_diagnostics::Diagnostic;

use super::embedding::for_caller;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Args)]
pub(super) struct Output {
    /// How to print the result
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
}

impl Output {
    pub(super) fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    /// Prints whichever form was asked for.
    pub(super) fn print(
        &self,
        text: impl FnOnce() -> String,
        json: impl FnOnce() -> serde_json::Value,
    ) -> Result<(), Diagnostic> {
        if for_caller(|_| ()).is_some() {
            let forms = (text(), json());
            for_caller(|caller| (caller.reply.text, caller.reply.json) = forms);
            return Ok(());
        }
        print(&match self.format {
            Format::Text => text(),
            Format::Json => format!("{:#}\n", json()),
        })
    }
}

/// A reader that has closed the pipe has seen all it wants, which is no error.
pub(super) fn print(text: &str) -> Result<(), Diagnostic> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::io("write", Path::new("standard output"), &error))
        }
        _ => Ok(()),
    }
}

/// Refuses an output that is also an input, under any of its names.
pub(super) fn protect<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), Diagnostic> {
    let outputs: Vec<PathBuf> =
        outputs.into_iter().filter_map(|path| path.canonicalize().ok()).collect();
    match inputs
        .into_iter()
        .find(|input| input.canonicalize().is_ok_and(|input| outputs.contains(&input)))
    {
        Some(input) => Err(Diagnostic::new(format!(
            "`{}` is an input, and would be overwritten",
            input.display()
        ))
        .hint("name another file for the output")),
        None => Ok(()),
    }
}
