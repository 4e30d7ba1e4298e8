//! The driver: works the pedals and the lever as the inputs say, and follows a drive cycle.

use simwatch_kernel::{Controller, Ending, Io, Part, Settings, WaveformReader, Wiring};
use simwatch_payloads::{Payload, Time, vehicle::*};

use super::pedalling::Pedalling;

/// How far the driver reads the cycle ahead. The slope up to there is the acceleration to aim for.
const PREVIEW: Time = Time::millis(600);
/// The acceleration for each m/s off the cycle.
const SPEED_GAIN: f64 = 1.0;
const LOAD_GAIN: f64 = 0.8;

pub(super) fn add_to(wiring: &mut Wiring, settings: &Settings, period: Time) {
    let (input, cycle) = (|name| settings.input(name).reader(), settings.input("cycle"));
    let active = cycle.points().iter().any(|point| point.1 > 0.0);
    let follower = active.then(|| Follower {
        now: cycle.reader(),
        ahead: cycle.reader(),
        pedalling: Pedalling::new(period.as_secs_f64(), LOAD_GAIN),
        seconds: period.as_secs_f64(),
        distance: 0.0,
        last_speed: cycle.at(Time::ZERO),
    });
    let first = |name| settings.input(name).at(Time::ZERO);
    let mut part = Part::new("driver");
    part.every(period).reads::<Motion>(()).reads::<Powertrain>(());
    part.wire(Pedals { accelerator: first("accelerator"), brake: first("brake") }, period);
    part.wire(CruiseLever { set_speed: first("set_speed") }, period);
    part.wire(Cycle { active, speed: first("cycle") }, period);
    let script = [input("accelerator"), input("brake"), input("set_speed")];
    wiring.add(part, Driver { script, follower });
}

struct Driver {
    script: [WaveformReader; 3],
    follower: Option<Follower>,
}

struct Follower {
    now: WaveformReader,
    ahead: WaveformReader,
    pedalling: Pedalling,
    seconds: f64,
    /// How far the cycle has gone.
    distance: f64,
    last_speed: f64,
}

impl Follower {
    fn step(&mut self, io: &mut Io<'_>) -> Actuators {
        let (target, ahead) = (self.now.at(io.now()), self.ahead.at(io.now() + PREVIEW));
        self.distance += 0.5 * (self.last_speed + target) * self.seconds;
        self.last_speed = target;
        io.send(Cycle { active: true, speed: target });
        let Motion { speed, acceleration, .. } = io.read(());
        let wanted = (ahead - target) / PREVIEW.as_secs_f64() + SPEED_GAIN * (target - speed);
        self.pedalling.step(wanted, speed, acceleration, io.read(()))
    }
}

impl Controller for Driver {
    fn step(&mut self, io: &mut Io<'_>) {
        let [accelerator, brake, set_speed] =
            self.script.each_mut().map(|input| input.at(io.now()));
        io.send(CruiseLever { set_speed });
        let own = match &mut self.follower {
            Some(follower) => follower.step(io),
            None => {
                let steady = self.script.iter().map(WaveformReader::steady_until);
                io.sleep_until(steady.fold(Time::FOREVER, Time::min));
                Actuators::blank(())
            }
        };
        io.send(Pedals { accelerator: accelerator.max(own.throttle), brake: brake.max(own.brake) });
    }

    fn finish(&mut self, ending: &mut Ending<'_>) {
        ending
            .metrics
            .add("cycle_distance", self.follower.as_ref().map(|follower| follower.distance));
    }
}
