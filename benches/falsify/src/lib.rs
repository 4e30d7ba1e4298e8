//! The ARCH-COMP models with a C interface, for `peer.py`.
//!
//! The inputs are the throttle's steps of 5 s, and then the brake's.

use std::{
    ffi::{CStr, c_char},
    path::Path,
    sync::OnceLock,
};

use simwatch_diagnostics::Source;
use simwatch_kernel::{Settings, Waveform};
use simwatch_payloads::Time;
use simwatch_vehicle::arch_comp::{STEP, chasing_cars, transmission};

static TABLES: OnceLock<transmission::Tables> = OnceLock::new();

fn driven(mut settings: Settings, inputs: &[f64]) -> Settings {
    for (name, values) in ["throttle", "brake"].into_iter().zip(inputs.chunks(inputs.len() / 2)) {
        let steps = (0..).map(|step| Time::secs(5 * step)).zip(values.iter().copied());
        settings.set_input(name, Waveform::steps(steps).unwrap()).unwrap();
    }
    settings
}

/// Fills in the four gaps, every 100 ms.
#[unsafe(no_mangle)]
pub extern "C" fn chasing_cars(inputs: &[f64; 40], rows: &mut [[f64; 4]; 1001]) {
    let mut sample = chasing_cars::simulate(&driven(chasing_cars::settings(), inputs));
    for (index, row) in (0..).zip(rows) {
        let cars = sample(STEP * 10 * index);
        *row = [cars.y2 - cars.y1, cars.y3 - cars.y2, cars.y4 - cars.y3, cars.y5 - cars.y4];
    }
}

/// Reads the transmission's tables.
///
/// # Safety
/// `path` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn read_tables(path: *const c_char) {
    let path = Path::new(unsafe { CStr::from_ptr(path) }.to_str().unwrap());
    TABLES.get_or_init(|| transmission::Tables::parse(&Source::read(path).unwrap()).unwrap());
}

/// Fills in the speed, the engine's speed and the gear, every 10 ms.
#[unsafe(no_mangle)]
pub extern "C" fn transmission(inputs: &[f64; 12], rows: &mut [[f64; 3]; 3301]) {
    let settings = driven(transmission::settings(), inputs);
    let mut sample = transmission::simulate(TABLES.get().unwrap(), &settings);
    for (index, row) in (0..).zip(rows) {
        let car = sample(STEP * index);
        *row = [car.speed, car.rpm, car.gear.into()];
    }
}
