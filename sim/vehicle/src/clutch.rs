//! Clutch engagement: an open-loop state machine, with no plant.

use simwatch_kernel::{
    Controller, Ending, Io, Part, Quantity, Role, Settings, State, WaveformReader, Wiring,
};
use simwatch_monitors::Coverage;
use simwatch_payloads::{
    Payload, Time,
    vehicle::{ClutchState::*, *},
};

use crate::{
    calibration::calibration,
    defects::{Defect, garbled, misled},
};

const PERIOD: Time = Time::millis(10);
const STATES: [&str; 5] = ["Open", "Moving", "Slipping", "Closed", "Releasing"];
const TRANSITIONS: [(ClutchState, ClutchState); 9] = [
    (Open, Moving),
    (Moving, Slipping),
    (Moving, Closed),
    (Moving, Releasing),
    (Slipping, Closed),
    (Slipping, Releasing),
    (Closed, Releasing),
    (Releasing, Open),
    (Releasing, Moving),
];

calibration! {
    /// The numbers that tune the engagement. Times are seconds.
    pub struct Calibration {
        /// The signal at which the plates touch.
        bite_point: 0.6 in 0.05..=0.95,
        /// How long it takes from open to there.
        travel_time: 0.2 in 0.01..=5.0,
        /// How long the plates slip from there, if the vehicle moves.
        slip_time: 0.4 in 0.01..=5.0,
        /// How long it takes from closed to open.
        release_time: 0.25 in 0.01..=5.0,
        /// The speed up to which the vehicle counts as standing.
        standstill_speed: 0.5 in 0.0..=10.0,
    }
}

/// Reads the `ClutchDemand` wire every 10 ms; drives `Clutch`.
#[derive(Clone, Copy, Debug)]
pub struct ClutchControl {
    /// The scenario's parameters.
    pub calibration: Calibration,
}

impl Role for ClutchControl {
    const NAME: &'static str = "clutch_control";
}

/// The clutch's parameters and inputs, at their defaults.
pub fn settings() -> Settings {
    let inputs = [Quantity::new("engage", 0.0, 0.0..=1.0), Quantity::new("speed", 0.0, 0.0..=70.0)];
    Settings::new(Calibration::quantities(), inputs)
}

/// The parts of one run.
pub fn wire(settings: &Settings, duration: Time) -> Wiring {
    let mut wiring = Wiring::new(duration);
    let mut inputs = Inputs(["engage", "speed"].map(|name| settings.input(name).reader()));
    let mut part = Part::new("inputs");
    part.every(PERIOD).wire(inputs.at(Time::ZERO), PERIOD);
    wiring.add(part, inputs);

    let mut part = Part::new(ClutchControl::NAME);
    part.every(PERIOD).reads::<ClutchDemand>(()).wire(Clutch::blank(()), PERIOD);
    let calibration = Calibration::from_settings(settings);
    wiring.add_in_role(part, ClutchControl { calibration }, Engagement::new);
    wiring
}

/// The clutch's seeded defects.
pub fn defects() -> Vec<Defect> {
    vec![
        (
            "clutch-never-slips",
            "The clutch closes as if the vehicle stood, whatever its speed",
            misled::<ClutchControl, ClutchDemand>(|demand, _| demand.speed = 0.0),
        ),
        (
            "clutch-jumps",
            "The clutch's signal drops to zero as soon as it releases",
            garbled::<ClutchControl, Clutch>(|sent| {
                sent.signal *= f64::from(sent.state != Releasing)
            }),
        ),
        (
            "clutch-stops-short",
            "The clutch's signal never goes above 0.9",
            garbled::<ClutchControl, Clutch>(|sent| sent.signal = sent.signal.min(0.9)),
        ),
    ]
}

struct Inputs([WaveformReader; 2]);

impl Inputs {
    fn at(&mut self, time: Time) -> ClutchDemand {
        let [engage, speed] = self.0.each_mut().map(|input| input.at(time));
        ClutchDemand { engage: engage >= 0.5, speed }
    }
}

impl Controller for Inputs {
    fn step(&mut self, io: &mut Io<'_>) {
        io.send(self.at(io.now()));
        io.sleep_until(self.0[0].steady_until().min(self.0[1].steady_until()));
    }
}

pub(crate) struct Engagement {
    calibration: Calibration,
    clutch: Clutch,
    coverage: Coverage,
}

impl Engagement {
    pub(crate) fn new(&ClutchControl { calibration }: &ClutchControl) -> Self {
        let transitions = TRANSITIONS.map(|(from, to)| (from as usize, to as usize));
        let mut coverage = Coverage::new("clutch", &STATES, transitions);
        coverage.visit(Open as usize);
        Self { calibration, clutch: Clutch::blank(()), coverage }
    }
}

impl Controller for Engagement {
    fn step(&mut self, io: &mut Io<'_>) {
        let (ClutchDemand { engage, speed }, Clutch { state: last, signal }) =
            (io.read(()), self.clutch);
        let Calibration { bite_point, travel_time, slip_time, release_time, standstill_speed } =
            self.calibration;
        let state = match last {
            Open | Releasing if engage => Moving,
            Moving | Slipping | Closed if !engage => Releasing,
            Moving | Slipping if signal >= 1.0 => Closed,
            Moving if signal >= bite_point && speed > standstill_speed => Slipping,
            Releasing if signal <= 0.0 => Open,
            _ => last,
        };
        let rate = match state {
            Open | Closed => 0.0,
            Moving => bite_point / travel_time,
            Slipping => (1.0 - bite_point) / slip_time,
            Releasing => -1.0 / release_time,
        };
        self.clutch =
            Clutch { state, signal: (signal + rate * PERIOD.as_secs_f64()).clamp(0.0, 1.0) };
        self.coverage.visit(state as usize);
        io.send(self.clutch);
        if rate == 0.0 {
            io.sleep();
        }
    }

    fn state(&self) -> Option<State> {
        Some(State { name: STATES[self.clutch.state as usize], all: &STATES })
    }

    fn finish(&mut self, ending: &mut Ending<'_>) {
        ending.cover(self.coverage.clone());
    }
}
