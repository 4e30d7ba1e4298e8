//! One live instance of an FMU, kept to the standard's order of calls.

use std::{ffi::CString, sync::Arc};

use simwatch_payloads::Time;

use super::{
    Fmu,
    api::{Answer, Api, FATAL, Handle, one_line, take_messages},
    transfer::{Group, groups},
    variable::{Causality, Variable},
};
use crate::{console::take_printed, copies::Lease, number::Number};

const MAX_WARNINGS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Initializing,
    Stepping,
    /// It may only be freed.
    Failed,
    /// It may not be called at all.
    Corrupt,
}

/// An error is a whole sentence for the report, and ends the use of the instance.
pub(super) struct Instance {
    name: String,
    handle: Handle,
    library: Lease<Box<dyn Api>>,
    fmu: Arc<Fmu>,
    state: State,
    /// The time that it has reached.
    now: Time,
    inputs: Vec<Group>,
    /// By variable, as last got or given.
    pub(super) values: Vec<Number>,
    /// The first that it logged in calls that succeeded.
    pub(super) warnings: Vec<String>,
}

impl Instance {
    /// Instantiates it, and gives each parameter that differs from the FMU's own its value.
    /// `parameters` has one for each, in their order.
    pub(super) fn new(
        fmu: &Arc<Fmu>,
        name: &str,
        parameters: impl Iterator<Item = f64>,
    ) -> Result<Self, String> {
        let (description, variables) = (&fmu.description, &fmu.description.variables);
        let library = fmu.copies.lease().map_err(|why| format!("{name} does not load: {why}"))?;
        let (c_name, resources) =
            (CString::new(name).unwrap_or_default(), fmu.copies.folder().join("resources"));
        _ = (take_messages(), take_printed());
        let handle = library.loaded().instantiate(&c_name, &description.token, &resources);
        if handle.is_null() {
            return Err(explained(format!("{name} could not be instantiated"), take_messages()));
        }
        let inputs = (0..variables.len()).filter(|at| variables[*at].causality == Causality::Input);
        let mut instance = Self {
            name: name.to_owned(),
            handle,
            library,
            fmu: fmu.clone(),
            state: State::Initializing,
            now: Time::ZERO,
            inputs: groups(variables, inputs),
            values: variables.iter().map(|variable| variable.start).collect(),
            warnings: Vec::new(),
        };
        let categories: Vec<_> = description.categories.iter().map(|name| name.as_ptr()).collect();
        if !categories.is_empty() {
            // SAFETY: it is instantiated. If it refuses, it only logs more than is needed.
            _ = unsafe { instance.library.loaded().log_only(handle, &categories) };
            take_messages();
        }

        let mut changed = Vec::new();
        for (at, value) in
            (0..variables.len()).filter(|at| variables[*at].is_parameter).zip(parameters)
        {
            if value.to_bits() != variables[at].start.float().to_bits() {
                instance.give(at, Number::Float(value))?;
                changed.push(at);
            }
        }
        instance.set(&mut groups(variables, changed))?;
        Ok(instance)
    }

    pub(super) fn variables(&self) -> &[Variable] {
        &self.fmu.description.variables
    }

    /// Notes a value, which the FMU gets at the next `set_inputs`.
    #[inline]
    pub(super) fn give(&mut self, position: usize, value: Number) -> Result<(), String> {
        let variable = &self.fmu.description.variables[position];
        self.values[position] = variable.fit(value).ok_or_else(|| {
            format!("`{}` of {} cannot be {}", variable.name, self.name, value.float())
        })?;
        Ok(())
    }

    /// Once this is done, and until `end_initializing`, gets and sets may alternate.
    pub(super) fn begin_initializing(&mut self) -> Result<(), String> {
        let (start, tolerance) = (self.fmu.description.start_time, self.fmu.description.tolerance);
        // SAFETY: it is instantiated.
        self.call(|api, handle| unsafe { api.begin_initializing(handle, start, tolerance) })?;
        self.set_inputs()
    }

    pub(super) fn end_initializing(&mut self) -> Result<(), String> {
        // SAFETY: it is initializing.
        self.call(|api, handle| unsafe { api.end_initializing(handle) })?;
        self.state = State::Stepping;
        Ok(())
    }

    pub(super) fn set_inputs(&mut self) -> Result<(), String> {
        let mut inputs = std::mem::take(&mut self.inputs);
        self.set(&mut inputs)?;
        self.inputs = inputs;
        Ok(())
    }

    /// Sets the inputs and steps, since the standard allows no get between the two. Gives whether
    /// the FMU asks for the run to end.
    pub(super) fn step(&mut self, length: Time) -> Result<bool, String> {
        self.set_inputs()?;
        let from = self.fmu.description.start_time + self.now.as_secs_f64();
        // SAFETY: it is stepping, and has not failed.
        let has_ended =
            self.call(|api, handle| unsafe { api.step(handle, from, length.as_secs_f64()) })?;
        self.now += length;
        Ok(has_ended)
    }

    pub(super) fn get(&mut self, groups: &mut [Group]) -> Result<(), String> {
        groups.iter_mut().try_for_each(|group| {
            // SAFETY: the group has room for what its references stand for.
            self.call(|api, handle| unsafe { api.get(handle, group) })?;
            group.unpack(&mut self.values);
            Ok(())
        })
    }

    fn set(&mut self, groups: &mut [Group]) -> Result<(), String> {
        groups.iter_mut().try_for_each(|group| {
            group.pack(&self.values);
            // SAFETY: the group holds all that its references stand for.
            self.call(|api, handle| unsafe { api.set(handle, group) })
        })
    }

    #[inline]
    fn call<T>(&mut self, call: impl FnOnce(&dyn Api, Handle) -> Answer<T>) -> Result<T, String> {
        let (answer, messages) = (call(&**self.library.loaded(), self.handle), take_messages());
        let (name, now) = (&self.name, self.now);
        match answer {
            Ok(result) => {
                take_printed();
                for message in messages.iter().take(MAX_WARNINGS - self.warnings.len()) {
                    self.warnings.push(format!("{name} warned at {now}: {message}"));
                }
                Ok(result)
            }
            Err(refusal) => {
                let when = if self.state == State::Initializing { " to initialize" } else { "" };
                self.state =
                    if refusal.status == Some(FATAL) { State::Corrupt } else { State::Failed };
                Err(explained(format!("{name} failed{when} ({refusal})"), messages))
            }
        }
    }
}

fn explained(what: String, mut messages: Vec<String>) -> String {
    let printed = one_line(&String::from_utf8_lossy(&take_printed()));
    messages.extend(Some(printed).filter(|printed| !printed.is_empty()));
    match messages.is_empty() {
        true => format!("{what}, and gave no reason"),
        false => format!("{what}: {}", messages.join("; ")),
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if self.state == State::Stepping {
            // SAFETY: it is stepping. The run's results stand, whatever this says.
            _ = self.call(|api, handle| unsafe { api.terminate(handle) });
        }
        match self.state {
            State::Corrupt => self.library.abandon(),
            // SAFETY: any other state allows it, and the handle is not used again.
            _ => unsafe { self.library.loaded().free(self.handle) },
        }
    }
}
