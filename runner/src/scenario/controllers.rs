//! What a scenario puts in place of a model's own controllers.

use std::{collections::BTreeSet, path::Path};

use ron::value::RawValue;
use serde::Deserialize;
use simwatch_diagnostics::Diagnostic;
use simwatch_foreign::{CController, FmuController};
use simwatch_kernel::{Settings, Swap};

use super::Scenario;
use crate::{
    Fields, Ron,
    registry::find,
    system::{Run, fmu::open_fmu},
    to_ron,
};

#[derive(Clone)]
pub(super) enum Replacement {
    /// With its name in the registry, if it has one.
    Rust(Option<String>, Swap),
    Library(CController),
    /// With its entry in a scenario, if that can be written.
    Fmu(FmuController, Option<String>),
}

impl Replacement {
    pub(super) fn swap(&self, settings: &Settings) -> Swap {
        match self {
            Self::Rust(_, swap) => swap.clone(),
            Self::Library(library) => library.swap(settings),
            Self::Fmu(fmu, _) => fmu.swap(settings),
        }
    }

    pub(super) fn to_ron(&self) -> Option<String> {
        match self {
            Self::Rust(name, _) => name.as_ref().map(to_ron),
            Self::Library(library) => library.path().to_str().map(|path| to_ron(&path)),
            Self::Fmu(_, entry) => entry.clone(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
enum Entry<'a> {
    Fmu {
        role: String,
        file: String,
        #[serde(borrow)]
        reads: &'a RawValue,
        #[serde(borrow)]
        drives: &'a RawValue,
    },
}

impl Scenario {
    /// Puts a controller of the registry in place of the reference one. A name that ends in `.so`,
    /// `.dylib` or `.dll` is the path of a controller in C, whose code this runs.
    pub fn controller_named(mut self, name: &str) -> Result<Self, Diagnostic> {
        if CController::is_file_name(name) {
            self.add_library(Path::new(name))?;
            self.files.push(name.into());
        } else {
            let entry = find(&self.registry.controllers, self.model.name(), "controller", name)?;
            let named = Replacement::Rust(Some(entry.listing.name.clone()), entry.item.clone());
            self.controllers.push(named);
        }
        self.note_arguments(&["--controller", name]);
        Ok(self)
    }

    /// Reads one element of `controllers`.
    pub(super) fn read_controller(
        mut self,
        fields: &Fields<'_>,
        element: Ron<'_>,
    ) -> Result<Self, Diagnostic> {
        let added = match element.parse::<String>() {
            Ok(name) if CController::is_file_name(&name) => self.add_library(&fields.path(&name)),
            Ok(name) => return self.controller_named(&name).map_err(|error| element.blame(error)),
            Err(_) => self.add_foreign(read_fmu(fields, element)?),
        };
        added.map(|()| self).map_err(|error| element.blame(error))
    }

    fn add_library(&mut self, path: &Path) -> Result<(), Diagnostic> {
        self.add_foreign(Replacement::Library(CController::open(path)?))
    }

    /// Tries it in its places, so that a wrong name shows now, and takes on its parameters.
    fn add_foreign(&mut self, foreign: Replacement) -> Result<(), Diagnostic> {
        let system = self.configuration.system(self.options.seed, &self.settings);
        let swap = foreign.swap(&self.settings);
        Run::new(system, [swap].into_iter(), Vec::new(), &Default::default())?;
        let parameters = match &foreign {
            Replacement::Library(library) => library.parameters(),
            Replacement::Fmu(fmu, _) => fmu.parameters(),
            Replacement::Rust(..) => Vec::new(),
        };
        parameters.into_iter().for_each(|quantity| self.settings.declare_parameter(quantity));
        self.controllers.push(foreign);
        Ok(())
    }
}

fn read_fmu(fields: &Fields<'_>, element: Ron<'_>) -> Result<Replacement, Diagnostic> {
    let Entry::Fmu { role, file, reads, drives } = element.parse()?;
    let (fmu, reads, drives) =
        (open_fmu(&fields.path(&file), element)?, element.part(reads), element.part(drives));
    let mut controller = FmuController::new(&role, fmu.clone());
    type Join = fn(&mut FmuController, &str, &str) -> Result<(), Diagnostic>;
    for (map, join) in [(reads, FmuController::read as Join), (drives, FmuController::drive)] {
        let mut seen = BTreeSet::new();
        for (key, source) in map.entries()? {
            let name: String = key.parse()?;
            join(&mut controller, &name, &source.parse::<String>()?)
                .map_err(|error| key.blame(error))?;
            if !seen.insert(name) {
                return Err(key.error(&format!("{} is given twice\nkeep one", key.text())));
            }
        }
    }
    if drives.entries()?.is_empty() {
        return Err(drives.error("the FMU drives nothing\nadd `\"signal\": \"output\"`"));
    }
    let entry = fmu.path().to_str().map(|file| {
        let (role, file, reads, drives) =
            (to_ron(&role), to_ron(&file), reads.text(), drives.text());
        format!("Fmu(role: {role}, file: {file}, reads: {reads}, drives: {drives})")
    });
    Ok(Replacement::Fmu(controller, entry))
}
