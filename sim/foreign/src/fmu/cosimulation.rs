//! Runs a plant: all its FMUs step together, and then exchange values.

use std::sync::Arc;

use simwatch_kernel::{Settings, WaveformReader};
use simwatch_payloads::Time;

use super::{
    instance::Instance,
    plant::{Address, Plant},
    transfer::{Group, groups},
    variable::Causality,
};
use crate::number::Number;

/// Why a co-simulation cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// An FMU asked for the run to end. The last values are sound.
    Ended(String),
    /// An FMU failed. The text has what it logged.
    Failed(String),
}

struct Running {
    instance: Instance,
    /// The variables that are got after each step.
    changing: Vec<Group>,
}

#[derive(Clone, Copy)]
struct Shown {
    signal: usize,
    address: Address,
    is_essential: bool,
    is_fixed: bool,
}

/// One run of a [`Plant`].
pub struct CoSimulation {
    plant: Arc<Plant>,
    units: Vec<Running>,
    inputs: Vec<(Address, WaveformReader)>,
    shown: Vec<Shown>,
    now: Time,
    first_nan: Option<String>,
}

impl CoSimulation {
    /// Instantiates and initializes the FMUs, with the plant's [settings](Plant::settings).
    ///
    /// Inputs and outputs are *essential*, as is all of an FMU that has no outputs. Any other
    /// signal is only got if `is_wanted`, by its position among the plant's schemas.
    pub fn start(
        plant: &Arc<Plant>,
        settings: &Settings,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Result<Self, String> {
        let readers = settings.inputs().map(|input| input.1.reader());
        let inputs = plant.free_inputs().map(|input| input.0).zip(readers).collect();
        let (units, shown, now, first_nan) = Default::default();
        let mut run = Self { plant: plant.clone(), units, inputs, shown, now, first_nan };
        let (mut parameters, mut signal) = (settings.parameters().map(|entry| entry.1), 0);
        let (mut sources, mut firsts) = (Vec::new(), Vec::new());
        for (index, unit) in plant.units.iter().enumerate() {
            let variables = &unit.fmu.description.variables;
            let own =
                parameters.by_ref().take(variables.iter().filter(|it| it.is_parameter).count());
            let instance = Instance::new(&unit.fmu, &unit.name, own)?;

            let has_outputs = variables.iter().any(|it| it.causality == Causality::Output);
            let feeding = plant.connections.values().filter(|from| from.0 == index);
            let mut got: Vec<usize> = feeding.map(|from| from.1).collect();
            sources.push(groups(variables, got.iter().copied()));
            for (at, variable) in variables.iter().enumerate() {
                let is_essential = variable.causality != Causality::Other || !has_outputs;
                if is_essential || is_wanted(signal) {
                    let (address, is_fixed) = ((index, at), variable.is_fixed);
                    run.shown.push(Shown { signal, address, is_essential, is_fixed });
                    got.extend((variable.causality != Causality::Input).then_some(at));
                }
                signal += 1;
            }
            let changing = got.iter().copied().filter(|at| !variables[*at].is_fixed);
            run.units.push(Running { instance, changing: groups(variables, changing) });
            firsts.push(groups(variables, got));
        }
        run.initialize(&mut sources, &mut firsts).map(|()| run)
    }

    /// Steps every FMU on to `now`, with the inputs that it had at the last step's end.
    pub fn advance(&mut self, now: Time) -> Result<(), Stop> {
        if self.now == Time::ZERO {
            self.shown.retain(|shown| !shown.is_fixed);
        }
        let (length, mut ended) = (now - self.now, None);
        for (index, Running { instance, changing }) in self.units.iter_mut().enumerate() {
            if instance.step(length).map_err(Stop::Failed)? {
                ended.get_or_insert(index);
            }
            instance.get(changing).map_err(Stop::Failed)?;
        }
        self.now = now;
        self.read_inputs().and_then(|()| self.exchange()).map_err(Stop::Failed)?;
        ended.map_or(Ok(()), |index| {
            let name = &self.plant.units[index].name;
            Err(Stop::Ended(format!("{name} ended the run, in the step to {now}")))
        })
    }

    /// Hands over each signal's position and bits, and whether it is essential.
    #[inline]
    pub fn show(&mut self, mut take: impl FnMut(usize, u64, bool)) {
        for &Shown { signal, address: (unit, at), is_essential, is_fixed } in &self.shown {
            let instance = &self.units[unit].instance;
            let value = instance.values[at];
            if value.is_nan() && is_essential && !is_fixed && self.first_nan.is_none() {
                let name = self.plant.schemas()[signal].name();
                self.first_nan = Some(format!("`{name}` is NaN at {}", self.now));
            }
            take(signal, instance.variables()[at].bits(value), is_essential);
        }
    }

    /// The FMUs' first warnings, and the first essential signal that was not a number.
    pub fn notes(&self) -> Vec<String> {
        let warnings = self.units.iter().flat_map(|unit| &unit.instance.warnings);
        warnings.chain(&self.first_nan).cloned().collect()
    }

    fn initialize(
        &mut self,
        sources: &mut [Vec<Group>],
        firsts: &mut [Vec<Group>],
    ) -> Result<(), String> {
        self.read_inputs()?;
        self.units.iter_mut().try_for_each(|unit| unit.instance.begin_initializing())?;
        // Each pass takes the first values through one more FMU whose outputs follow its inputs.
        for _ in 0..self.plant.connections.len().min(2 * self.units.len()) {
            self.get(sources)?;
            self.exchange()?;
            self.units.iter_mut().try_for_each(|unit| unit.instance.set_inputs())?;
        }
        self.units.iter_mut().try_for_each(|unit| unit.instance.end_initializing())?;
        self.get(firsts)?;
        self.exchange()
    }

    fn get(&mut self, by_unit: &mut [Vec<Group>]) -> Result<(), String> {
        self.units.iter_mut().zip(by_unit).try_for_each(|(unit, groups)| unit.instance.get(groups))
    }

    fn read_inputs(&mut self) -> Result<(), String> {
        self.inputs.iter_mut().try_for_each(|((unit, at), reader)| {
            self.units[*unit].instance.give(*at, Number::Float(reader.at(self.now)))
        })
    }

    fn exchange(&mut self) -> Result<(), String> {
        self.plant.connections.iter().try_for_each(|(to, from)| {
            let value = self.units[from.0].instance.values[from.1];
            self.units[to.0].instance.give(to.1, value)
        })
    }
}
