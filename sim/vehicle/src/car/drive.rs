//! Drive control: gives the throttle and the brakes to the pedals or to the cruise control.

use simwatch_kernel::{Controller, Io};
use simwatch_payloads::vehicle::*;

use super::{DriveControl, freshness::Freshness, pedalling::Pedalling};

pub(super) struct DriveUnit {
    pedalling: Pedalling,
    requests: Freshness,
    wheels: Freshness,
    counter: u8,
}

impl DriveUnit {
    pub(super) fn new(DriveControl { period, calibration }: &DriveControl) -> Self {
        let freshness = Freshness::new(calibration.data_timeout);
        let pedalling = Pedalling::new(period.as_secs_f64(), calibration.load_gain);
        Self { pedalling, requests: freshness, wheels: freshness, counter: 0 }
    }

    /// What the cruise control wants, unless it is off, unheard or overridden.
    fn for_cruise(&mut self, io: &mut Io<'_>, pedals: Pedals) -> Option<Actuators> {
        let (request, wheels): (CruiseRequest, WheelSpeed) = (io.read(()), io.read(()));
        let is_fresh = self.requests.is_fresh(request.counter, io.now())
            & self.wheels.is_fresh(wheels.counter, io.now());
        let may_drive = request.mode.is_engaged() && is_fresh && pedals.brake <= 0.0;
        let own = may_drive.then(|| {
            self.pedalling.step(
                request.acceleration,
                wheels.speed,
                wheels.acceleration,
                io.read(()),
            )
        });
        let own = own.filter(|own| pedals.accelerator <= own.throttle);
        if own.is_none() {
            self.pedalling.stand_by(wheels.acceleration);
        }
        own
    }
}

impl Controller for DriveUnit {
    fn step(&mut self, io: &mut Io<'_>) {
        let pedals: Pedals = io.read(());
        let braking = pedals.brake > 0.0;
        let by_driver = Actuators {
            throttle: if braking { 0.0 } else { pedals.accelerator },
            brake: pedals.brake,
        };
        let (holder, actuators) = match self.for_cruise(io, pedals) {
            Some(actuators) => (Holder::Cruise, actuators),
            None => (Holder::Driver, by_driver),
        };
        self.counter = self.counter.wrapping_add(1);
        io.send(actuators);
        io.send(Authority { holder });
        io.send(DriveStatus { braking, throttle: actuators.throttle, counter: self.counter });
    }
}
