use std::{
    fs,
    path::{Path, PathBuf},
};

use clap::Args;
use simwatch_diagnostics::Diagnostic;
use simwatch_foreign::C_HEADER;
use simwatch_monitors::Verdict;

use super::output::print;

macro_rules! starter {
    ($folder:literal: $($name:literal),+) => {
        [$(($name, include_str!(concat!("../../starter/", $folder, $name)))),+]
    };
}

/// Cargo would take a folder with a `Cargo.toml` for another package, hence the `.in`.
const FILES: [(&str, &str); 8] = starter![
    "":
    "Cargo.toml.in",
    "README.md",
    "scenarios/morning.ron",
    "src/controller.rs",
    "src/lib.rs",
    "src/main.rs",
    "src/monitor.rs",
    "tests/acceptance.rs"
];
const C_FILES: [(&str, &str); 4] =
    starter!["c/": "Makefile", "README.md", "door.c", "scenarios/morning.ron"];

/// Make a starter crate with a monitor, a controller, a scenario and a passing test
#[derive(Args)]
pub(super) struct New {
    /// The folder to make; its name is the crate's
    folder: PathBuf,

    /// A checkout or git URL of simwatch to depend on [default: the source that this was built from]
    #[arg(long, value_name = "PATH_OR_URL")]
    simwatch: Option<String>,

    /// Make a project in C instead, with a door controller, a Makefile and a scenario
    #[arg(long, conflicts_with = "simwatch")]
    c: bool,
}

impl New {
    pub(super) fn execute(self) -> Result<Verdict, Diagnostic> {
        let (files, commands) = match self.c {
            true => (c_files(), "make\n  simwatch test scenarios --seeds 20"),
            false => (self.crate_files()?, "cargo test\n  cargo run -- test scenarios --seeds 20"),
        };
        let folder = &self.folder;
        if folder.exists()
            && !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none())
        {
            return Err(Diagnostic::new(format!(
                "`{}` exists and is not an empty folder",
                folder.display()
            ))
            .hint("choose another name"));
        }
        // It is built beside its place and then moved there, so that a failure leaves nothing.
        let build = || {
            let parent =
                std::path::absolute(folder)?.parent().map(Path::to_owned).unwrap_or_default();
            fs::create_dir_all(&parent)?;
            let scratch = tempfile::tempdir_in(parent)?;
            let draft = scratch.path().join("project");
            for (file, text) in files {
                let path = draft.join(file.trim_end_matches(".in"));
                fs::create_dir_all(path.parent().unwrap_or(&draft))?;
                fs::write(path, text)?;
            }
            fs::rename(draft, folder)
        };
        build().map_err(|error| Diagnostic::io("write", folder, &error))?;
        print(&format!("Made {}. In that folder, try:\n  {commands}\n", folder.display()))?;
        Ok(Verdict::Satisfied)
    }

    fn crate_files(&self) -> Result<Vec<(&'static str, String)>, Diagnostic> {
        let name = self.folder.file_name().unwrap_or_default().to_string_lossy();
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        let is_taken =
            ["simwatch", "test", "std", "core", "crate", "self", "super"].contains(&&*name);
        if !is_plain || is_taken || !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return Err(Diagnostic::new(format!("`{name}` cannot be a crate's name"))
                .hint("start with a letter, and go on with letters, digits, `-` and `_`, as in `lift-checks`"));
        }
        let dependency = self.dependency()?;
        let fill = |text: &str| {
            let text = text
                .replace("starter_crate", &name.replace('-', "_").to_lowercase())
                .replace("starter-crate", &name.to_lowercase());
            text.replace("SIMWATCH_SOURCE", &dependency)
        };
        let files = FILES.into_iter().chain([(".gitignore", "target/\n")]);
        Ok(files.map(|(file, text)| (file, fill(text))).collect())
    }

    /// JSON's quoting of a string is valid TOML.
    fn dependency(&self) -> Result<String, Diagnostic> {
        let source = self.simwatch.as_deref().unwrap_or(env!("CARGO_MANIFEST_DIR"));
        if source.contains("://") {
            return Ok(format!("git = {}", serde_json::json!(source)));
        }
        match Path::new(source).canonicalize().ok().filter(|path| path.join("Cargo.toml").is_file())
        {
            Some(path) => Ok(format!("path = {}", serde_json::json!(path.to_string_lossy()))),
            None => Err(Diagnostic::new(format!("simwatch's source is not at `{source}`"))
                .hint("name a checkout or a git URL with --simwatch")),
        }
    }
}

fn c_files() -> Vec<(&'static str, String)> {
    let files = C_FILES.into_iter().chain([("simwatch.h", C_HEADER), (".gitignore", "*.so\n")]);
    files.map(|(file, text)| (file, text.to_owned())).collect()
}
