use std::{collections::BTreeMap, sync::Arc};

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_kernel::Settings;
use simwatch_payloads::Schema;

use super::{
    Fmu,
    variable::{Causality, Variable},
};

/// A unit's position in the plant, and a variable's in that unit.
pub(super) type Address = (usize, usize);

pub(super) struct Unit {
    /// What messages call it.
    pub(super) name: String,
    /// What goes before its variables' names.
    prefix: String,
    pub(super) fmu: Arc<Fmu>,
}

/// One FMU, or several that are connected, as a whole model.
#[derive(Default)]
pub struct Plant {
    pub(super) units: Vec<Unit>,
    /// From each connected input to its source.
    pub(super) connections: BTreeMap<Address, Address>,
    schemas: Vec<&'static Schema>,
}

impl Plant {
    /// Adds an FMU. With a name, its variables are known as `name.variable`.
    pub fn add(&mut self, name: Option<&str>, fmu: Arc<Fmu>) {
        let prefix = name.map(|name| format!("{name}.")).unwrap_or_default();
        self.schemas.extend(fmu.description.variables.iter().map(|it| it.schema(&prefix)));
        let name = name.unwrap_or(&fmu.description.identifier).to_owned();
        self.units.push(Unit { name, prefix, fmu });
    }

    /// Feeds an input from another variable.
    pub fn connect(&mut self, input: &str, source: &str) -> Result<(), Diagnostic> {
        let is_input = |variable: &Variable| variable.causality == Causality::Input;
        let to = self.find(input, "input", is_input).map_err(|error| {
            match self.find(source, "input", is_input) {
                Ok(_) => error.hint(format!("the input comes first: {source:?}: {input:?}")),
                Err(_) => error,
            }
        })?;
        self.connections.insert(to, self.find(source, "output", |it| !is_input(it))?);
        Ok(())
    }

    /// A payload for each variable of each FMU, in order. Its one field is the signal.
    pub fn schemas(&self) -> &[&'static Schema] {
        &self.schemas
    }

    /// The FMUs' parameters, and their inputs that are not connected.
    pub fn settings(&self) -> Settings {
        let quantity =
            |((unit, _), it): (Address, &Variable)| it.quantity(&self.units[unit].prefix);
        let parameters = self.variables().filter(|entry| entry.1.is_parameter);
        Settings::new(parameters.map(quantity), self.free_inputs().map(quantity))
    }

    pub(super) fn free_inputs(&self) -> impl Iterator<Item = (Address, &Variable)> {
        self.variables().filter(|(address, variable)| {
            variable.causality == Causality::Input && !self.connections.contains_key(address)
        })
    }

    fn variables(&self) -> impl Iterator<Item = (Address, &Variable)> {
        self.units.iter().enumerate().flat_map(|(unit, Unit { fmu, .. })| {
            fmu.description.variables.iter().enumerate().map(move |(at, it)| ((unit, at), it))
        })
    }

    pub(super) fn find(
        &self,
        name: &str,
        what: &str,
        is_wanted: impl Fn(&Variable) -> bool,
    ) -> Result<Address, Diagnostic> {
        let wanted = || self.variables().filter(|entry| is_wanted(entry.1));
        let prefix = |(unit, _): Address| &self.units[unit].prefix;
        let found = wanted().find(|(at, it)| name.strip_prefix(prefix(*at)) == Some(&it.name));
        found.map(|entry| entry.0).ok_or_else(|| {
            let names = wanted().map(|(at, it)| format!("{}{}", prefix(at), it.name));
            Diagnostic::new(format!("no FMU here has an {what} `{name}`"))
                .hint(suggest(name, names))
        })
    }
}
