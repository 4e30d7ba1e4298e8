//! Functional mock-up units for co-simulation, of FMI 2 and 3.

mod api;
mod archive;
mod controller;
mod cosimulation;
mod description;
#[cfg(feature = "fmu")]
mod fmi2;
#[cfg(feature = "fmu")]
mod fmi3;
mod instance;
mod plant;
mod transfer;
mod variable;

use std::{
    env::consts::{ARCH, DLL_SUFFIX, OS},
    path::{Path, PathBuf},
    sync::Arc,
};

use libloading::Library;
use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_payloads::Time;

use self::{
    api::Api,
    description::{Description, Version},
};
pub use self::{
    controller::FmuController,
    cosimulation::{CoSimulation, Stop},
    plant::Plant,
};
use crate::{
    copies::{Copies, Opened},
    scratch::Scratch,
};

/// The kind of failure that a report gives an FMU's own errors.
pub const FMU_FAILURE: &str = "model failed";
const DESCRIPTION: &str = "modelDescription.xml";

/// An FMU, unpacked and loaded. Its files are removed when it is dropped.
pub struct Fmu {
    path: PathBuf,
    description: Description,
    copies: Arc<Copies<Box<dyn Api>>>,
}

impl Fmu {
    /// Opens an FMU, which runs its code. All who open one file share what this gives.
    pub fn open(named: &Path) -> Result<Arc<Self>, Diagnostic> {
        static OPENED: Opened<Fmu> = Opened::new();
        if !cfg!(feature = "fmu") {
            return Err(Diagnostic::new("this simwatch was built without support for FMUs")
                .hint("install libclang: `apt install libclang-dev`, or `xcode-select --install`")
                .hint(
                    "then, in simwatch's source: `cargo install --path . --locked --features fmu`",
                )
                .hint("or, in a crate of your own: `cargo add simwatch --features fmu`"));
        }
        OPENED.get(named, |path| Self::unpack(named, path))
    }

    /// The archive's absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How long its default experiment lasts, if it says.
    pub fn duration(&self) -> Option<Time> {
        let Description { start_time, stop_time, .. } = self.description;
        positive(stop_time? - start_time)
    }

    /// The communication step that it prefers, if it says.
    pub fn period(&self) -> Option<Time> {
        positive(self.description.step_size?)
    }

    fn unpack(named: &Path, path: &Path) -> Result<Self, Diagnostic> {
        let unusable = |why: String| {
            Diagnostic::with_hints(&format!("cannot use the FMU `{}`: {why}", named.display()))
        };
        let folder = Scratch::new()?;
        let files = archive::unpack(path, folder.path()).map_err(unusable)?;
        if !files.iter().any(|file| file == DESCRIPTION) {
            return Err(unusable(format!(
                "it has no {DESCRIPTION} at its top\nzip the contents of an FMU's folder, not the folder"
            )));
        }
        let (name, read) =
            (named.join(DESCRIPTION), Source::read(&folder.path().join(DESCRIPTION)));
        let text = read.map_err(|error| error.in_file(name.display()))?;
        let description =
            Description::parse(&Source::new(name.display().to_string(), text.text()))?;

        let binary = folder.path().join(find_binary(&description, &files).map_err(unusable)?);
        let load = match description.version {
            Version::Fmi2 => load_fmi2,
            Version::Fmi3 => load_fmi3,
        };
        let copies = Copies::new(&binary.clone(), (folder, binary), description.is_single, load)
            .and_then(|copies| copies.lease().map(|_| copies))
            .map_err(|why| unusable(format!("its binary does not load: {why}")))?;
        Ok(Self { path: path.to_owned(), description, copies })
    }
}

fn positive(seconds: f64) -> Option<Time> {
    Some(Time::from_secs_f64(seconds)).filter(|time| (Time::nanos(1)..Time::FOREVER).contains(time))
}

/// Exporters of FMI 2 use the newer names too, for processors that came after it.
fn find_binary<'a>(description: &Description, files: &'a [String]) -> Result<&'a str, String> {
    let (system, short) = match OS {
        "macos" => ("darwin", "darwin"),
        "windows" => ("windows", "win"),
        other => (other, other),
    };
    let mut folders = [format!("{ARCH}-{system}"), format!("{short}{}", usize::BITS)];
    let file = format!("{}{DLL_SUFFIX}", description.identifier);
    let paths = folders.iter().map(|folder| format!("binaries/{folder}/{file}"));
    if let Some(found) = paths.filter_map(|path| files.iter().find(|file| **file == path)).next() {
        return Ok(found);
    }
    if description.version == Version::Fmi2 {
        folders.reverse();
    }
    let below = files.iter().filter_map(|file| file.strip_prefix("binaries/")?.split_once('/'));
    let mut platforms: Vec<&str> = below.map(|(platform, _)| platform).collect();
    platforms.sort_unstable();
    platforms.dedup();
    let has = match platforms.is_empty() {
        true if files.iter().any(|file| file.starts_with("sources/")) => {
            "it has only source code, which `fmpy compile` can build".to_owned()
        }
        true => "it has no binaries at all".to_owned(),
        false => format!("it has binaries for {}", platforms.join(", ")),
    };
    let wanted = &folders[0];
    Err(format!("it lacks `binaries/{wanted}/{file}`\n{has}\nexport it again for {wanted}"))
}

#[cfg(feature = "fmu")]
use self::{fmi2::load as load_fmi2, fmi3::load as load_fmi3};
#[cfg(not(feature = "fmu"))]
use self::{not_built as load_fmi2, not_built as load_fmi3};

#[cfg_attr(feature = "fmu", expect(dead_code, reason = "it stands in for the real loaders"))]
fn not_built(_: Library) -> Result<Box<dyn Api>, String> {
    Err("this simwatch was built without support for FMUs".to_owned())
}
