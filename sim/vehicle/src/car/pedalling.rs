//! From a wanted acceleration to throttle and brake, for the driver and the drive control alike.

use simwatch_payloads::vehicle::{Actuators, Powertrain};

use super::{physics::Body, powertrain::Tables};

/// About how many seconds the car takes to answer. A lag this long is not taken for a load.
const RESPONSE_TIME: f64 = 0.25;
/// The most that slopes and loads can explain, in m/s².
const MAX_LOAD: f64 = 5.0;
/// Below this speed, a wish to slow down is a wish to stand.
const CRAWL: f64 = 0.15;
const HOLDING_BRAKE: f64 = 0.4;

/// Inverts the standard car's model, and learns what that leaves unexplained.
pub(super) struct Pedalling {
    tables: Tables,
    seconds: f64,
    load_gain: f64,
    expected: f64,
    load: f64,
}

impl Pedalling {
    /// For steps `seconds` apart.
    pub(super) fn new(seconds: f64, load_gain: f64) -> Self {
        Self { tables: Tables::new(), seconds, load_gain, expected: 0.0, load: 0.0 }
    }

    /// Forgets what it has asked for, while somebody else drives.
    pub(super) fn stand_by(&mut self, acceleration: f64) {
        self.expected = acceleration;
    }

    pub(super) fn step(
        &mut self,
        wanted: f64,
        speed: f64,
        acceleration: f64,
        engine: Powertrain,
    ) -> Actuators {
        if speed < CRAWL && wanted <= 0.0 {
            self.expected = 0.0;
            return Actuators { throttle: 0.0, brake: HOLDING_BRAKE };
        }
        let body = Body::default();
        let force = body.mass * (wanted + self.load) + body.resistance(speed);
        let coupling = self.tables.coupling(engine.rpm, speed, engine.ratio);
        let (throttle, idle_torque) =
            self.tables.throttle_for(engine.rpm, force / coupling.leverage);
        let brake = (idle_torque * coupling.leverage - force) / body.brake_force;

        let shortfall = self.expected - acceleration;
        let is_at_limit = if shortfall > 0.0 { throttle >= 1.0 } else { brake >= 1.0 };
        if !is_at_limit {
            self.load =
                (self.load + self.load_gain * shortfall * self.seconds).clamp(-MAX_LOAD, MAX_LOAD);
        }
        self.expected += (wanted - self.expected) * self.seconds * (1.0 / RESPONSE_TIME);
        Actuators { throttle: throttle.clamp(0.0, 1.0), brake: brake.clamp(0.0, 1.0) }
    }
}
