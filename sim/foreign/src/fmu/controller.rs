//! An FMU in a controller's role.

use std::sync::Arc;

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_kernel::{Controller, Io, Place, Port, Quantity, Settings, Swap};
use simwatch_payloads::{FieldKind, Time};

use super::{
    Fmu,
    instance::Instance,
    plant::Plant,
    transfer::{Group, groups},
    variable::{Causality, Variable},
};
use crate::number::Number;

/// An FMU for every place of a role, with a map between its variables and signals.
///
/// In a signal's name, `{0}`, `{1}` and so on stand for the parts of the place's key.
#[derive(Clone)]
pub struct FmuController {
    role: String,
    /// Of the one FMU.
    plant: Arc<Plant>,
    /// Each a variable's position, and a signal.
    reads: Vec<(usize, String)>,
    drives: Vec<(usize, String)>,
}

impl FmuController {
    /// An FMU that is joined to nothing yet.
    pub fn new(role: &str, fmu: Arc<Fmu>) -> Self {
        let mut plant = Plant::default();
        plant.add(None, fmu);
        Self {
            role: role.to_owned(),
            plant: Arc::new(plant),
            reads: Vec::new(),
            drives: Vec::new(),
        }
    }

    /// Feeds one of the FMU's inputs from a signal.
    pub fn read(&mut self, input: &str, signal: &str) -> Result<(), Diagnostic> {
        let (_, at) = self.plant.find(input, "input", |it| it.causality == Causality::Input)?;
        self.reads.push((at, signal.to_owned()));
        Ok(())
    }

    /// Drives a signal from one of the FMU's variables.
    pub fn drive(&mut self, signal: &str, output: &str) -> Result<(), Diagnostic> {
        let (_, at) = self.plant.find(output, "output", |it| it.causality != Causality::Input)?;
        self.drives.push((at, signal.to_owned()));
        Ok(())
    }

    /// The FMU's parameters, each as `role.parameter`.
    pub fn parameters(&self) -> Vec<Quantity> {
        let (prefix, variables) = (format!("{}.", self.role), &self.fmu().description.variables);
        variables.iter().filter(|it| it.is_parameter).map(|it| it.quantity(&prefix)).collect()
    }

    /// Puts an instance in each place of the role. It is instantiated when the run starts.
    pub fn swap(&self, settings: &Settings) -> Swap {
        let given: std::collections::BTreeMap<&str, f64> =
            settings.parameters().map(|(quantity, value)| (&*quantity.name, value)).collect();
        let value = |it: &Quantity| given.get(&*it.name).copied().unwrap_or(it.default);
        let (controller, values) = (self.clone(), self.parameters().iter().map(value).collect());
        Swap::by_name(&self.role, move |place| controller.join(place, &values))
    }

    fn fmu(&self) -> &Arc<Fmu> {
        &self.plant.units[0].fmu
    }

    fn join(&self, place: &Place<'_>, parameters: &Arc<[f64]>) -> Result<Joined, Diagnostic> {
        let variables = &self.fmu().description.variables;
        let links = |named: &[(usize, String)], is_input| {
            let links = named.iter().map(|(at, pattern)| {
                let fill =
                    |name: String, (index, part)| name.replace(&format!("{{{index}}}"), part);
                let signal = place.key().enumerate().fold(pattern.clone(), fill);
                let port = if is_input { place.input(&signal) } else { place.output(&signal) }?;
                let variants = match_variants(&variables[*at], &signal, port, is_input)?;
                Ok(Link { variable: *at, signal, port, variants })
            });
            links.collect::<Result<Vec<_>, Diagnostic>>()
        };
        let name = place.name();
        Ok(Joined {
            name: name.to_owned(),
            period: place
                .period()
                .ok_or_else(|| Diagnostic::new(format!("{name} has no period")))?,
            fmu: self.fmu().clone(),
            parameters: parameters.clone(),
            reads: links(&self.reads, true)?,
            drives: links(&self.drives, false)?,
            outputs: groups(variables, self.drives.iter().map(|drive| drive.0)),
            instance: None,
        })
    }
}

/// Each of a signal's variants that an enumeration has an item for, with that item's value.
/// Modelica counts from 1 and signals from 0, so only the names can tell.
fn match_variants(
    variable: &Variable,
    signal: &str,
    port: Port,
    is_input: bool,
) -> Result<Vec<(u64, i64)>, Diagnostic> {
    let (Some(items), FieldKind::Enum(variants)) = (&variable.items, port.kind) else {
        return Ok(Vec::new());
    };
    let item_names: Vec<&str> = items.iter().map(|item| &*item.0).collect();
    let (sent, (receiver, known)) = match is_input {
        true => (variants, (&*variable.name, &item_names[..])),
        false => (&item_names[..], (signal, variants)),
    };
    match sent.iter().find(|name| !known.iter().any(|it| it.eq_ignore_ascii_case(name))) {
        Some(name) => Err(Diagnostic::new(format!("`{receiver}` cannot be `{name}`"))
            .hint(suggest(name, known))
            .hint("an enumeration and a signal are matched by their names")),
        None => Ok(items.iter().filter_map(|it| Some((port.kind.parse(&it.0)?, it.1))).collect()),
    }
}

struct Link {
    variable: usize,
    signal: String,
    port: Port,
    /// Empty unless both ends have names for their values.
    variants: Vec<(u64, i64)>,
}

struct Joined {
    name: String,
    period: Time,
    fmu: Arc<Fmu>,
    parameters: Arc<[f64]>,
    reads: Vec<Link>,
    drives: Vec<Link>,
    outputs: Vec<Group>,
    instance: Option<Instance>,
}

impl Joined {
    /// The first turn initializes the FMU. In the others it steps up to now with the inputs of now,
    /// so that it answers as promptly as a controller in Rust.
    fn take_turn(&mut self, io: &mut Io<'_>) -> Result<Instance, String> {
        let is_first = self.instance.is_none();
        let new = || Instance::new(&self.fmu, &self.name, self.parameters.iter().copied());
        let mut instance = self.instance.take().map_or_else(new, Ok)?;
        for Link { variable, port, variants, .. } in &self.reads {
            let bits = io.read_port(*port);
            let item = variants.iter().find(|pair| pair.0 == bits).map(|pair| Number::Int(pair.1));
            instance.give(*variable, item.unwrap_or(Number::from_bits(port.kind, bits)))?;
        }
        if is_first {
            instance.begin_initializing()?;
            instance.end_initializing()?;
        } else if instance.step(self.period)? {
            return Err(format!("{} asked for the run to end", self.name));
        }
        instance.get(&mut self.outputs)?;
        for Link { variable, signal, port, variants } in &self.drives {
            let value = instance.values[*variable];
            let bits = match variants.is_empty() {
                true => value.to_bits(port.kind).filter(|_| !value.is_nan()),
                false => variants.iter().find(|pair| pair.1 == value.int()).map(|pair| pair.0),
            };
            let unfit = || format!("{} cannot set `{signal}` to {}", self.name, value.float());
            io.send_port(*port, bits.ok_or_else(unfit)?);
        }
        Ok(instance)
    }
}

impl Controller for Joined {
    fn start(&mut self, io: &mut Io<'_>) {
        self.step(io);
    }

    fn step(&mut self, io: &mut Io<'_>) {
        match self.take_turn(io) {
            Ok(instance) => self.instance = Some(instance),
            Err(message) => io.fail(super::FMU_FAILURE, message, &[]),
        }
    }
}
