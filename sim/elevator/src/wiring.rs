use std::sync::Arc;

use simwatch_kernel::Wiring;
use simwatch_payloads::Time;

use crate::{Passenger, Setup, brake, controllers, people, plant, stopwatch};

/// Joins the plant, the passengers, the brake and the reference controllers into a model.
pub fn wire(setup: &Arc<Setup>, passengers: Vec<Passenger>) -> Wiring {
    let last_arrival = passengers.iter().map(|passenger| passenger.at).max().unwrap_or(Time::ZERO);
    let mut wiring = Wiring::new(last_arrival + setup.overrun);
    wiring.set_bit_rate(setup.bit_rate);
    people::add_to(&mut wiring, setup, passengers);
    plant::add_to(&mut wiring, setup);
    brake::add_to(&mut wiring, setup);
    stopwatch::add_to(&mut wiring, setup);
    controllers::add_to(&mut wiring, setup);
    wiring
}
