//! Makes a [`Model`] of one FMU, or of several that are connected.

use std::{path::Path, sync::Arc};

use simwatch_diagnostics::Diagnostic;
use simwatch_foreign::{CoSimulation, FMU_FAILURE, Fmu, Plant, Stop};
use simwatch_kernel::Settings;
use simwatch_payloads::{FieldKind, Schema, Time, Words};

use super::sampling::{Halt, Outlet, Sampler};
use crate::{Configuration, Fields, Function, Model, Ron, System, to_ron};

/// For an FMU that suggests no step of its own.
const USUAL_STEPS: i64 = 1000;
const LONGEST_RUN: Time = Time::secs(100 * 365 * 24 * 3600);

pub(crate) struct Fmus;

impl Model for Fmus {
    fn name(&self) -> &'static str {
        "fmu"
    }

    fn fields(&self) -> &'static [&'static str] {
        &["fmu", "connect", "duration", "period"]
    }

    fn configure(&self, fields: &Fields<'_>) -> Result<Arc<dyn Configuration>, Diagnostic> {
        let (mut plant, units) = (Plant::default(), read_units(fields)?);
        units.iter().for_each(|(name, fmu)| plant.add(name.as_deref(), fmu.clone()));
        for (input, source) in fields.named_entries("connect")? {
            let joined = plant.connect(&input.parse::<String>()?, &source.parse::<String>()?);
            joined.map_err(|error| input.blame(error))?;
        }
        let suggested =
            |ask: fn(&Fmu) -> Option<Time>| units.iter().filter_map(move |it| ask(&it.1));
        let duration = read_time(fields, "duration")?.or(suggested(Fmu::duration).max());
        let duration = duration.ok_or_else(|| {
            fields
                .error("fmu", "the FMU does not say how long to run\nadd, say, `duration: \"10s\"`")
        })?;
        let period = read_time(fields, "period")?.or(suggested(Fmu::period).min());
        let period = period.unwrap_or(Time::nanos((duration.as_nanos() / USUAL_STEPS).max(1)));
        Ok(Arc::new(Experiment {
            plant: Arc::new(plant),
            units,
            connections: fields.get("connect").map(|map| map.text().to_owned()),
            duration: duration.round_up_to(period),
            period,
        }))
    }

    /// They depend on the scenario.
    fn payloads(&self) -> Vec<&'static Schema> {
        Vec::new()
    }
}

/// An FMU, and its name if there are several.
type Unit = (Option<String>, Arc<Fmu>);

fn read_units(fields: &Fields<'_>) -> Result<Vec<Unit>, Diagnostic> {
    let missing = || {
        let text = "the scenario names no FMU\n\
                    add `fmu: \"plant.fmu\"`, or `fmu: {\"plant\": \"a.fmu\", \"control\": \"b.fmu\"}`";
        fields.error("fmu", text)
    };
    let field = fields.get("fmu").ok_or_else(missing)?;
    let open = |named: Ron<'_>| open_fmu(&fields.path(&named.parse::<String>()?), named);
    if !field.text().starts_with('{') {
        return Ok(vec![(None, open(field)?)]);
    }
    let units = fields.named_entries("fmu")?.into_iter().map(|(key, file)| {
        let name: String = key.parse()?;
        match !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_') {
            true => Ok((Some(name), open(file)?)),
            false => Err(key.error("an FMU cannot have this name\nuse letters, digits and `_`")),
        }
    });
    Some(units.collect::<Result<Vec<_>, _>>()?).filter(|all| !all.is_empty()).ok_or_else(missing)
}

/// An error that is not in the FMU's description is laid at `place`.
pub(crate) fn open_fmu(path: &Path, place: Ron<'_>) -> Result<Arc<Fmu>, Diagnostic> {
    Fmu::open(path).map_err(|error| if error.file().is_none() { place.blame(error) } else { error })
}

fn read_time(fields: &Fields<'_>, name: &str) -> Result<Option<Time>, Diagnostic> {
    match fields.parse_or(name, None)? {
        Some(time) if time <= Time::ZERO || time > LONGEST_RUN => Err(fields
            .error(name, &format!("the {name} cannot be {time}\nit goes from 1 ns to 100 years"))),
        time => Ok(time),
    }
}

struct Experiment {
    plant: Arc<Plant>,
    units: Vec<Unit>,
    /// As the scenario wrote them.
    connections: Option<String>,
    duration: Time,
    period: Time,
}

impl Configuration for Experiment {
    fn system(&self, _seed: u64, settings: &Settings) -> System {
        let (plant, settings) = (self.plant.clone(), settings.clone());
        let sampler = Box::new(Stepping { plant, settings, run: None, ending: None });
        Function { period: self.period, duration: self.duration, sampler }.into()
    }

    fn settings(&self) -> Settings {
        self.plant.settings()
    }

    fn to_fields(&self) -> Option<Vec<(&'static str, String)>> {
        let units = self.units.iter().map(|(name, fmu)| {
            let key = name.as_ref().map(|name| format!("{}: ", to_ron(name)));
            Some(key.unwrap_or_default() + &to_ron(&fmu.path().to_str()?))
        });
        let units = units.collect::<Option<Vec<_>>>()?.join(", ");
        let units = if self.units[0].0.is_some() { format!("{{{units}}}") } else { units };
        let mut fields = vec![("fmu", units)];
        fields.extend(self.connections.clone().map(|map| ("connect", map)));
        fields.extend([("duration", to_ron(&self.duration)), ("period", to_ron(&self.period))]);
        Some(fields)
    }
}

/// Nothing is instantiated until the first sample, since many a run is set up only to be checked.
struct Stepping {
    plant: Arc<Plant>,
    settings: Settings,
    run: Option<CoSimulation>,
    ending: Option<String>,
}

impl Sampler for Stepping {
    /// If an FMU never starts, specifications must not judge it by zeros that it did not give.
    fn payloads(&self) -> Vec<(&'static Schema, Words)> {
        let blank = |schema: &Schema| match schema.fields() {
            [(_, FieldKind::Float)] => words(f64::NAN.to_bits()),
            _ => Words::default(),
        };
        self.plant.schemas().iter().map(|schema| (*schema, blank(schema))).collect()
    }

    fn sample(&mut self, now: Time, outlet: &mut Outlet) -> Result<(), Halt> {
        let failed = |message| Halt::Failed(FMU_FAILURE, message);
        let run = match &mut self.run {
            Some(run) => {
                match run.advance(now) {
                    Ok(()) => {}
                    Err(Stop::Ended(why)) => self.ending = Some(why),
                    Err(Stop::Failed(why)) => return Err(failed(why)),
                }
                run
            }
            unstarted @ None => {
                let is_heard = |signal| outlet.is_heard(signal);
                let run = CoSimulation::start(&self.plant, &self.settings, is_heard);
                unstarted.insert(run.map_err(failed)?)
            }
        };
        outlet.host.advance(now);
        run.show(|signal, bits, is_essential| outlet.send(signal, &words(bits), is_essential));
        if self.ending.is_some() { Err(Halt::Finished) } else { Ok(()) }
    }

    /// A large model's step can take a good part of a second.
    fn progress_interval(&self) -> i64 {
        16
    }

    fn notes(&self) -> Vec<String> {
        self.run.iter().flat_map(CoSimulation::notes).chain(self.ending.clone()).collect()
    }
}

#[inline]
fn words(bits: u64) -> Words {
    [bits, 0, 0, 0, 0, 0, 0, 0]
}
