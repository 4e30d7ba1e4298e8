//! Five cars in a row. The inputs drive the first, towards negative positions, and each of the
//! others reacts to its distance from the one ahead.

use simwatch_kernel::{Quantity, Settings};
use simwatch_payloads::{Time, vehicle::Cars};

use super::{SECONDS, STEP};

/// The benchmark's inputs, at their defaults.
pub fn settings() -> Settings {
    Settings::new([], ["throttle", "brake"].map(|name| Quantity::new(name, 0.0, 0.0..=1.0)))
}

#[derive(Clone, Copy)]
enum Mode {
    Keeping,
    Chasing,
    Braking,
}

/// One run. It is to be asked for times that do not decrease.
pub fn simulate(settings: &Settings) -> impl FnMut(Time) -> Cars + use<> {
    let [mut throttle, mut brake] = ["throttle", "brake"].map(|name| settings.input(name).reader());
    let (mut positions, mut speeds) = ([0.0, 10.0, 20.0, 30.0, 40.0], [0.0; 5]);
    let (mut modes, mut now) = ([Mode::Keeping; 5], Time::ZERO);
    move |time| {
        while now < time {
            // From the back, so that each car sees the one ahead before that has moved.
            for car in (1..5).rev() {
                let (distance, speed) = (positions[car] - positions[car - 1], speeds[car]);
                modes[car] = match modes[car] {
                    Mode::Keeping if distance >= 15.0 => Mode::Chasing,
                    Mode::Keeping if distance <= 5.0 => Mode::Braking,
                    Mode::Chasing if distance <= 10.0 => Mode::Keeping,
                    Mode::Braking if distance >= 20.0 => Mode::Chasing,
                    mode => mode,
                };
                // That a keeping car moves the other way is part of the benchmark.
                let (way, acceleration) = match modes[car] {
                    Mode::Keeping => (1.0, 0.0),
                    Mode::Chasing => (-1.0, 1.0),
                    Mode::Braking => (-1.0, -speed),
                };
                positions[car] += way * speed * SECONDS;
                speeds[car] += acceleration * SECONDS;
            }
            positions[0] += speeds[0] * SECONDS;
            speeds[0] -= (throttle.at(now) + brake.at(now) * speeds[0]) * SECONDS;
            now += STEP;
        }
        let [y1, y2, y3, y4, y5] = positions;
        Cars { y1, y2, y3, y4, y5, throttle: throttle.at(time), brake: brake.at(time) }
    }
}
