//! Makes [`Model`]s of the car, the flap, the clutch and the two ARCH-COMP benchmarks.

use std::{path::PathBuf, sync::Arc};

use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_kernel::Settings;
use simwatch_payloads::{
    Payload, Schema, Time,
    vehicle::{Cars, Transmission},
};
use simwatch_vehicle::{
    Defect,
    arch_comp::{STEP, chasing_cars, transmission},
    car, clutch, flap, mutants,
};
use simwatch_vehicle_monitors::requirements::*;

use crate::{Configuration, Fields, Function, Model, Registry, System, to_ron};

const LONGEST_RUN: Time = Time::secs(30 * 24 * 3600);
const CAR_PERIOD: Time = Time::millis(50);

pub(crate) fn register(mut registry: Registry) -> Registry {
    let defects = [
        (Kind::Car, car::defects()),
        (Kind::Flap, flap::defects()),
        (Kind::Clutch, clutch::defects()),
    ];
    for (kind, defects) in defects {
        for (name, description, swap) in defects {
            registry = registry.defect(kind.name(), name, description, swap);
        }
    }
    let car = Kind::Car.name();
    [Kind::Car, Kind::Flap, Kind::Clutch, Kind::ChasingCars, Kind::Transmission]
        .into_iter()
        .fold(registry, Registry::model)
        .monitor_with_parameters::<FollowingDistance>(car)
        .monitor_with_parameters::<BrakeOverride>(car)
        .monitor_with_parameters::<Engagement>(car)
        .monitor_with_parameters::<StaleData>(car)
        .monitor_with_parameters::<SpeedTracking>(car)
        .monitor_with_parameters::<Overshoot>(car)
        .monitor_with_parameters::<Settling>(car)
        .monitor_with_parameters::<CycleTracking>(car)
        .monitor_with_parameters::<Jerk>(car)
        .monitor_with_parameters::<GearHunting>(car)
}

#[derive(Clone, Copy)]
enum Kind {
    Car,
    Flap,
    Clutch,
    ChasingCars,
    Transmission,
}

impl Model for Kind {
    fn name(&self) -> &'static str {
        match self {
            Self::Car => "vehicle",
            Self::Flap => "flap",
            Self::Clutch => "clutch",
            Self::ChasingCars => "chasing-cars",
            Self::Transmission => "transmission",
        }
    }

    fn fields(&self) -> &'static [&'static str] {
        match self {
            Self::Car | Self::ChasingCars => &["duration", "period"],
            Self::Flap | Self::Clutch => &["duration"],
            Self::Transmission => &["duration", "period", "tables"],
        }
    }

    fn configure(&self, fields: &Fields<'_>) -> Result<Arc<dyn Configuration>, Diagnostic> {
        let sampling = |default| {
            read_time(fields, "period", STEP, STEP..=Time::secs(1))
                .map(|given| given.unwrap_or(default))
        };
        let (plant, usual_duration) = match self {
            Self::Car => {
                let period =
                    read_time(fields, "period", Time::millis(1), Time::millis(2)..=CAR_PERIOD)?;
                (Plant::Car { period: period.unwrap_or(CAR_PERIOD) }, None)
            }
            Self::Flap => (Plant::Flap, Some(Time::secs(2))),
            Self::Clutch => (Plant::Clutch, Some(Time::secs(5))),
            Self::ChasingCars => {
                (Plant::ChasingCars { period: sampling(STEP * 10)? }, Some(Time::secs(100)))
            }
            Self::Transmission => {
                let (file, tables) = read_tables(fields)?;
                (
                    Plant::Transmission { period: sampling(STEP)?, file, tables: Box::new(tables) },
                    Some(Time::secs(33)),
                )
            }
        };
        let duration =
            read_time(fields, "duration", Time::nanos(1), STEP..=LONGEST_RUN)?.or(usual_duration);
        Ok(Arc::new(Setup { plant, duration }))
    }

    fn closed_loop(&self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Car => Some(("set_speed", "motion.speed")),
            Self::Flap => Some(("demand", "flap.position")),
            Self::Clutch | Self::ChasingCars | Self::Transmission => None,
        }
    }

    fn outputs(&self) -> &'static [&'static str] {
        match self {
            Self::Car => &["motion.speed", "gear.number"],
            Self::Flap => &["flap.position"],
            Self::Clutch => &["clutch.signal"],
            Self::ChasingCars => &["cars.y1", "cars.y5"],
            Self::Transmission => &["transmission.speed", "transmission.gear"],
        }
    }

    fn mutants(&self) -> Vec<Defect> {
        match self {
            Self::Car => mutants::of_shifting(),
            Self::Clutch => mutants::of_clutch(),
            Self::Flap | Self::ChasingCars | Self::Transmission => Vec::new(),
        }
    }

    fn payloads(&self) -> Vec<&'static Schema> {
        match self {
            Self::Car => car::wire(&car::settings(), Time::ZERO, CAR_PERIOD).schemas(),
            Self::Flap => flap::wire(&flap::settings(), Time::ZERO).schemas(),
            Self::Clutch => clutch::wire(&clutch::settings(), Time::ZERO).schemas(),
            Self::ChasingCars => vec![Cars::SCHEMA],
            Self::Transmission => vec![Transmission::SCHEMA],
        }
    }
}

fn read_time(
    fields: &Fields<'_>,
    name: &str,
    step: Time,
    limits: std::ops::RangeInclusive<Time>,
) -> Result<Option<Time>, Diagnostic> {
    match fields.parse_or::<Option<Time>>(name, None)? {
        Some(time) if !limits.contains(&time) => {
            let (least, most) = limits.into_inner();
            Err(fields.error(
                name,
                &format!("the {name} cannot be {time}\nit goes from {least} to {most}"),
            ))
        }
        Some(time) if time.round_up_to(step) != time => {
            Err(fields
                .error(name, &format!("the {name} cannot be {time}\nit is a multiple of {step}")))
        }
        time => Ok(time),
    }
}

fn read_tables(fields: &Fields<'_>) -> Result<(PathBuf, transmission::Tables), Diagnostic> {
    let field = fields.get("tables").ok_or_else(|| {
        let text = "the scenario has no `tables`\n\
                    simwatch does not ship the benchmark's tables; add `tables: \"at-tables.tsv\"`";
        fields.error("tables", text)
    })?;
    let file = fields.path(&field.parse::<String>()?);
    let source = Source::read(&file).map_err(|error| field.blame(error))?;
    Ok((std::path::absolute(&file).unwrap_or(file), transmission::Tables::parse(&source)?))
}

enum Plant {
    Car { period: Time },
    Flap,
    Clutch,
    ChasingCars { period: Time },
    Transmission { period: Time, file: PathBuf, tables: Box<transmission::Tables> },
}

struct Setup {
    plant: Plant,
    /// With none, a run lasts as long as the drive cycle, or else a minute.
    duration: Option<Time>,
}

impl Configuration for Setup {
    fn system(&self, _seed: u64, settings: &Settings) -> System {
        let duration = self.duration.unwrap_or_else(|| match settings.input("cycle") {
            cycle if cycle.end() > Time::ZERO => cycle.end().min(LONGEST_RUN),
            _ => Time::secs(60),
        });
        match &self.plant {
            Plant::Car { period } => car::wire(settings, duration, *period).into(),
            Plant::Flap => flap::wire(settings, duration).into(),
            Plant::Clutch => clutch::wire(settings, duration).into(),
            Plant::ChasingCars { period } => {
                Function::new(*period, duration, chasing_cars::simulate(settings)).into()
            }
            Plant::Transmission { period, tables, .. } => {
                Function::new(*period, duration, transmission::simulate(tables, settings)).into()
            }
        }
    }

    fn settings(&self) -> Settings {
        match self.plant {
            Plant::Car { .. } => car::settings(),
            Plant::Flap => flap::settings(),
            Plant::Clutch => clutch::settings(),
            Plant::ChasingCars { .. } => chasing_cars::settings(),
            Plant::Transmission { .. } => transmission::settings(),
        }
    }

    fn to_fields(&self) -> Option<Vec<(&'static str, String)>> {
        let mut fields =
            Vec::from_iter(self.duration.map(|duration| ("duration", to_ron(&duration))));
        if let Plant::Car { period }
        | Plant::ChasingCars { period }
        | Plant::Transmission { period, .. } = &self.plant
        {
            fields.push(("period", to_ron(period)));
        }
        if let Plant::Transmission { file, .. } = &self.plant {
            fields.push(("tables", to_ron(&file.to_str()?)));
        }
        Some(fields)
    }
}
