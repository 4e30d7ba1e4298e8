//! Generates, from a script's program points and system-side code, the files that tie a program to
//! `simwatch serve` while its source stays as it is.

mod java;
mod perl;
mod plan;
mod python;

use simwatch_diagnostics::Diagnostic;
use simwatch_rules::{Language, Script};

use self::plan::Plan;

/// The files for one language, to be put beside its client.
#[derive(Clone, Debug)]
pub struct Hooks {
    /// Each file's path in the folder, and its text.
    pub files: Vec<(&'static str, String)>,
    /// What the script leaves for the program to do by hand.
    pub gaps: Vec<String>,
}

impl Hooks {
    /// Generates them.
    pub fn generate(script: &Script, language: Language) -> Result<Self, Diagnostic> {
        let plan = Plan::new(script, language)?;
        let files = match language {
            Language::Python => python::files(&plan),
            Language::Java => java::files(&plan),
            Language::Perl => perl::files(&plan),
        };
        Ok(Self { files: files?, gaps: plan.gaps })
    }

    /// Whether a file was generated from some script, and so may be replaced.
    pub fn is_generated(contents: &[u8]) -> bool {
        let first_line = contents.split(|byte| *byte == b'\n').next().unwrap_or_default();
        String::from_utf8_lossy(first_line).contains("Written by `simwatch instrument`")
    }
}

fn render(template: &impl askama::Template) -> Result<String, Diagnostic> {
    template.render().map(|text| text + "\n").map_err(Diagnostic::new)
}
