//! Makes the elevator a [`Model`]: its scenario fields, file formats, monitors and defects.

use std::{path::Path, sync::Arc};

use ron::value::RawValue;
use serde::Deserialize;
use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_elevator::{
    Building, Passenger, Pattern, Person, Script, Setup, Tuning, alternatives, defects,
    read_fault_file, read_pass_file, read_script, wire,
};
use simwatch_elevator_monitors::requirements::*;
use simwatch_kernel::{Fault, Settings};
use simwatch_monitors::View;
use simwatch_payloads::{Schema, Time};

use crate::{
    Configuration, Fields, Gathering, Model, Redraw, Registry, System, scenario::has_extension,
    to_ron,
};

const NAME: &str = "elevator";
/// A search spreads listed people over at least this long, even if they all come at once.
const LEAST_SPAN: Time = Time::secs(30);
/// How long after the last arrival a search still starts faults.
const LAST_RIDE: Time = Time::secs(60);

pub(crate) fn register(registry: Registry) -> Registry {
    let add = |registry: Registry, (name, description, swap)| {
        registry.defect(NAME, name, description, swap)
    };
    let registry = alternatives().into_iter().fold(registry, |registry, (name, about, swap)| {
        registry.controller(NAME, name, about, swap)
    });
    defects()
        .into_iter()
        .fold(registry, add)
        .model(Elevator)
        .monitor::<NoNeedlessStops>(NAME)
        .monitor::<NoNeedlessOpenings>(NAME)
        .monitor_with_parameters::<LanternLit>(NAME)
        .monitor::<LanternSteady>(NAME)
        .monitor_with_parameters::<LanternHonest>(NAME)
        .monitor_with_parameters::<FastWhenPractical>(NAME)
        .monitor::<NudgeAfterReversal>(NAME)
        .monitor_with_parameters::<Progress>(NAME)
        .monitor_with_parameters::<HonestIndicator>(NAME)
        .monitor_with_parameters::<OverweightEpisodes>(NAME)
        .monitor::<FastSpeedReached>(NAME)
        .optional_monitor::<SendCounter>(NAME)
}

struct Elevator;

impl Model for Elevator {
    fn name(&self) -> &'static str {
        NAME
    }

    fn fields(&self) -> &'static [&'static str] {
        &["traffic", "building", "speeds", "periods", "bit_rate", "overrun", "late_arrivals_board"]
    }

    fn configure(&self, fields: &Fields<'_>) -> Result<Arc<dyn Configuration>, Diagnostic> {
        let standard = Setup::default();
        let setup = Setup {
            building: fields.parse_or("building", standard.building)?,
            speeds: fields.parse_or("speeds", standard.speeds)?,
            periods: fields.parse_or("periods", standard.periods)?,
            bit_rate: fields.parse_or("bit_rate", standard.bit_rate)?,
            overrun: fields.parse_or("overrun", standard.overrun)?,
            late_arrivals_board: fields
                .parse_or("late_arrivals_board", standard.late_arrivals_board)?,
            tuning: standard.tuning,
        };
        setup.check().map_err(|(field, text)| fields.error(field, &text))?;
        let traffic = read_traffic(fields, &setup.building)?;
        Ok(Arc::new(Service { setup: Arc::new(setup), traffic }))
    }

    fn payloads(&self) -> Vec<&'static Schema> {
        wire(&Arc::default(), Vec::new()).schemas()
    }

    fn scores(&self) -> &'static [&'static str] {
        &["delivery_score", "satisfaction_score"]
    }

    fn view(&self) -> Option<View> {
        Some(View {
            signals: &["car_position.position", "headcount.waiting", "bus.load"],
            script: include_str!("elevator_view.js"),
        })
    }

    /// A `.mf` file with no `.cf` file of its name is most likely there to be included.
    fn is_scenario(&self, path: &Path) -> bool {
        has_extension(path, "pass")
            || (has_extension(path, "mf") && path.with_extension("cf").exists())
    }

    fn passed_over(&self, files: &[std::path::PathBuf]) -> Vec<String> {
        let scripts = || files.iter().filter(|file| has_extension(file, "mf"));
        let texts: Vec<Source> = scripts().filter_map(|file| Source::read(file).ok()).collect();
        let is_included = |file: &Path| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let mut lines = texts.iter().flat_map(|source| source.text().lines());
            lines.any(|line| line.trim_start().starts_with('#') && line.contains(&*name))
        };
        let idle = scripts().filter(|file| !self.is_scenario(file) && !is_included(file));
        idle.map(|file| format!("not run: {} has no .cf file of its name", file.display()))
            .collect()
    }

    fn open(
        &self,
        path: &Path,
        cf: Option<&Path>,
    ) -> Option<Result<Arc<dyn Configuration>, Diagnostic>> {
        if has_extension(path, "mf") {
            let hint = "a script needs a .cf file of the same name, or one named with --cf";
            let script = read_script(path, cf.unwrap_or(&path.with_extension("cf")));
            let script = script
                .map_err(|error| if error.file().is_none() { error.hint(hint) } else { error });
            return Some(script.map(|script| Arc::new(ScriptTest(Arc::new(script))) as _));
        }
        has_extension(path, "pass").then(|| {
            let setup = Arc::new(Setup::default());
            let traffic = Traffic::Listed(read_pass_file(path, &setup.building)?);
            Ok(Arc::new(Service { setup, traffic }) as _)
        })
    }

    fn read_faults(
        &self,
        path: &Path,
        add: &mut dyn FnMut(Fault) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        read_fault_file(path, add)
    }
}

struct ScriptTest(Arc<Script>);

impl Configuration for ScriptTest {
    fn system(&self, _seed: u64, _: &Settings) -> System {
        self.0.wiring().into()
    }

    fn takes_standard_monitors(&self) -> bool {
        false
    }
}

enum Traffic {
    Listed(Vec<Person>),
    Generated { pattern: Pattern, people: usize, over: Time, seed: Option<u64> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename = "Traffic")]
enum TrafficField<'a> {
    People(#[serde(borrow)] Vec<&'a RawValue>),
    File(String),
    UpPeak { people: usize, over: Time, seed: Option<u64> },
    DownPeak { people: usize, over: Time, seed: Option<u64> },
    Mixed { people: usize, over: Time, seed: Option<u64> },
}

fn read_traffic(fields: &Fields<'_>, building: &Building) -> Result<Traffic, Diagnostic> {
    let field = fields.get("traffic").ok_or_else(|| {
        fields.error(
            "traffic",
            "the scenario has no `traffic`\nadd, say, `traffic: Mixed(people: 20, over: \"5min\")`",
        )
    })?;
    let generated =
        |pattern, people, over, seed| Traffic::Generated { pattern, people, over, seed };
    let traffic = match field.parse()? {
        TrafficField::People(listed) => {
            let people = listed.into_iter().map(|raw| {
                let (place, person): (_, Person) = (field.part(raw), field.part(raw).parse()?);
                person.check(building).map(|()| person).map_err(|error| place.blame(error))
            });
            Traffic::Listed(people.collect::<Result<_, _>>()?)
        }
        TrafficField::File(named) => {
            let people = read_pass_file(&fields.path(&named), building);
            Traffic::Listed(
                people.map_err(
                    |error| if error.file().is_none() { field.blame(error) } else { error },
                )?,
            )
        }
        TrafficField::UpPeak { people, over, seed } => {
            generated(Pattern::UpPeak, people, over, seed)
        }
        TrafficField::DownPeak { people, over, seed } => {
            generated(Pattern::DownPeak, people, over, seed)
        }
        TrafficField::Mixed { people, over, seed } => generated(Pattern::Mixed, people, over, seed),
    };
    if !(1..=Person::MAX_COUNT).contains(&traffic.count()) {
        let (count, most) = (traffic.count(), Person::MAX_COUNT);
        return Err(
            field.error(&format!("the traffic has {count} people\na run takes from 1 to {most}"))
        );
    }
    if let Traffic::Generated { over, .. } = traffic {
        Person { at: over, ..Person::default() }
            .check_time()
            .map_err(|error| field.blame(error))?;
    }
    Ok(traffic)
}

impl Traffic {
    /// Until when people arrive.
    fn span(&self) -> Time {
        match self {
            Self::Listed(people) => {
                people.iter().map(|person| person.at).fold(LEAST_SPAN, Time::max)
            }
            Self::Generated { over, .. } => *over,
        }
    }

    fn count(&self) -> usize {
        match self {
            Self::Listed(people) => people.len(),
            Self::Generated { people, .. } => *people,
        }
    }
}

/// The whole elevator, with people to carry.
struct Service {
    setup: Arc<Setup>,
    traffic: Traffic,
}

impl Service {
    fn passengers(&self, run_seed: u64) -> Vec<Passenger> {
        let building = &self.setup.building;
        let people = match self.traffic {
            Traffic::Listed(ref people) => people,
            Traffic::Generated { pattern, people, over, seed } => {
                &pattern.generate(building, people, over, seed.unwrap_or(run_seed))
            }
        };
        Passenger::resolve(people, building, run_seed)
    }
}

impl Configuration for Service {
    fn system(&self, seed: u64, settings: &Settings) -> System {
        let setup = Setup { tuning: Tuning::read(settings), ..Setup::clone(&self.setup) };
        wire(&Arc::new(setup), self.passengers(seed)).into()
    }

    fn settings(&self) -> Settings {
        self.setup.tuning.settings()
    }

    fn items(&self) -> (&'static str, usize) {
        ("passenger", self.traffic.count())
    }

    fn keeping(
        &self,
        kept: &[usize],
        gathering: Gathering,
        seed: u64,
    ) -> Option<Arc<dyn Configuration>> {
        let (passengers, lobby) = (self.passengers(seed), self.setup.building.landings().next()?);
        let people =
            kept.iter().map(|&index| passengers[index].pinned()).map(|person| match gathering {
                Gathering::None => person,
                Gathering::AtOnce => Person { at: Time::ZERO, ..person },
                Gathering::AtOnceInOnePlace => {
                    Person { at: Time::ZERO, from: lobby, hall_button: None, ..person }
                }
            });
        Some(Arc::new(Self {
            setup: self.setup.clone(),
            traffic: Traffic::Listed(people.collect()),
        }))
    }

    /// Listed people keep what is pinned of them, and go from any landing to any other.
    fn redrawn(&self, redrawn: &[Option<Redraw>], seed: u64) -> Option<Arc<dyn Configuration>> {
        let (building, span) = (&self.setup.building, self.traffic.span());
        let person = |(index, given): (usize, &Passenger)| {
            let Some(Some(redraw)) = redrawn.get(index) else { return given.pinned() };
            let (pattern, kind) = match &self.traffic {
                Traffic::Listed(people) => (Pattern::Mixed, people[index]),
                Traffic::Generated { pattern, .. } => (*pattern, Person::default()),
            };
            let Person { from, to, .. } = pattern.generate(building, 1, span, redraw.number)[0];
            let person = Person { at: redraw.time(span), from, to, hall_button: None, ..kind };
            Passenger::resolve(&[person], building, redraw.number)[0].pinned()
        };
        let people = self.passengers(seed).iter().enumerate().map(person).collect();
        Some(Arc::new(Self { setup: self.setup.clone(), traffic: Traffic::Listed(people) }))
    }

    fn busy_until(&self) -> Option<Time> {
        Some(self.traffic.span() + LAST_RIDE)
    }

    fn to_fields(&self) -> Option<Vec<(&'static str, String)>> {
        let describe = |setup: &Setup| {
            [
                ("building", to_ron(&setup.building)),
                ("speeds", to_ron(&setup.speeds)),
                ("periods", to_ron(&setup.periods)),
                ("bit_rate", to_ron(&setup.bit_rate)),
                ("overrun", to_ron(&setup.overrun)),
                ("late_arrivals_board", to_ron(&setup.late_arrivals_board)),
            ]
        };
        let standard = describe(&Setup::default());
        let mut fields: Vec<_> =
            describe(&self.setup).into_iter().filter(|field| !standard.contains(field)).collect();
        fields.push((
            "traffic",
            match &self.traffic {
                Traffic::Listed(people) => {
                    let lines: String =
                        people.iter().map(|person| format!("    {},\n", to_ron(person))).collect();
                    format!("People([\n{lines}])")
                }
                Traffic::Generated { pattern, people, over, seed } => {
                    format!(
                        "{pattern:?}(people: {people}, over: {}, seed: {})",
                        to_ron(over),
                        to_ron(seed)
                    )
                }
            },
        ));
        Some(fields)
    }
}
