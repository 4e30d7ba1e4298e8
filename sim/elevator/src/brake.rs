//! The safety unit: watches the wires, and trips the emergency brake in an unsafe state.

use std::sync::Arc;

use simwatch_kernel::{Controller, Delivery, Ending, Io, Part, Wiring};
use simwatch_payloads::{Can, Payload, Schema, Time, elevator::*};

use crate::{Setup, plant};

const REVERSAL_DEADLINE: Time = Time::millis(200);

pub(crate) fn add_to(wiring: &mut Wiring, setup: &Arc<Setup>) {
    let (mut part, released) = (Part::new("brake"), EmergencyBrake::blank(()));
    part.wire(released, None)
        .mailbox(Can(released), setup.periods.emergency_brake)
        .reads_all_wires();
    part.events::<BrakeTrip>(());
    part.listens::<DriveSpeed>().listens::<Drive>().listens::<CarWeight>().listens::<AtFloor>();
    part.listens::<HoistwayLimit>().listens::<DoorClosed>();
    part.listens::<DoorMotor>().listens::<DoorReversal>();
    let brake = Brake {
        setup: setup.clone(),
        command: Drive::STOP,
        motion: DriveSpeed::blank(()),
        weight: 0,
        at_floor: None,
        ajar: PerHallway::default(),
        awaits_reopening: PerHallway::default(),
        has_tripped: false,
    };
    wiring.add(part, brake);
}

struct Brake {
    setup: Arc<Setup>,
    command: Drive,
    motion: DriveSpeed,
    weight: i32,
    at_floor: Option<Floor>,
    ajar: PerHallway<[bool; 2]>,
    awaits_reopening: PerHallway<bool>,
    has_tripped: bool,
}

impl Brake {
    /// The first of the rules about motion and open doors that is broken.
    fn broken_rule(&self) -> Option<(BrakeRule, String)> {
        let (Drive { speed: order, direction: way }, speeds) = (self.command, &self.setup.speeds);
        let (DriveSpeed { direction, speed }, weight) = (self.motion, self.weight);
        let is_parked = !self.command.is_travelling() && speed <= speeds.level;
        for hallway in Hallways::matching(|hallway| self.ajar[hallway] != [false; 2]).iter() {
            if !is_parked {
                let text = format!("the {hallway} door is not closed, and the car is not parked");
                return Some((BrakeRule::MovingWithDoorOpen, text));
            }
            if let Some(floor) = self.at_floor
                && !self.setup.building.hallways(floor).contains(hallway)
            {
                let text = format!(
                    "the {hallway} door opens at floor {floor}, which has no landing there"
                );
                return Some((BrakeRule::NoLanding, text));
            }
        }
        Some(if weight > WEIGHT_LIMIT && !is_parked {
            (BrakeRule::MovingOverweight, format!("the car weighs {weight}, and is not parked"))
        } else if speed > speeds.slow && !self.command.is_travelling() {
            (BrakeRule::StopAtSpeed, format!("the command is {order} {way} at {speed:.2} m/s"))
        } else if speed < speeds.slow && order == Speed::Fast {
            (BrakeRule::FastFromRest, format!("the command is fast at only {speed:.2} m/s"))
        } else if speed > 0.0 && way == direction.opposite() {
            (
                BrakeRule::OppositeDirection,
                format!("the command is {way} while the car moves {direction}"),
            )
        } else {
            return None;
        })
    }

    fn watch_reversal(&mut self, io: &mut Io<'_>, hallway: Hallway) {
        let is_answered = Side::BOTH.iter().all(|side| {
            matches!(
                io.read::<DoorMotor>((hallway, *side)).command,
                DoorCommand::Open | DoorCommand::Nudge
            )
        });
        let is_reversing =
            Side::BOTH.iter().any(|side| io.read::<DoorReversal>((hallway, *side)).reversing);
        if is_answered {
            self.awaits_reopening[hallway] = false;
            io.cancel_timer(hallway as u64);
        } else if is_reversing && !self.awaits_reopening[hallway] {
            self.awaits_reopening[hallway] = true;
            io.start_timer(hallway as u64, REVERSAL_DEADLINE);
        }
    }

    fn trip(&mut self, io: &mut Io<'_>, rule: BrakeRule, why: &str) {
        if std::mem::replace(&mut self.has_tripped, true) {
            return;
        }
        let particular: &[&'static Schema] = match rule {
            BrakeRule::ReversalIgnored => {
                &[DoorReversal::SCHEMA, DoorMotor::SCHEMA, Doorway::SCHEMA]
            }
            BrakeRule::MovingWithDoorOpen | BrakeRule::NoLanding => {
                &[DoorMotor::SCHEMA, DoorClosed::SCHEMA, DriveSpeed::SCHEMA]
            }
            BrakeRule::MovingOverweight => &[CarWeight::SCHEMA, DoorClosed::SCHEMA],
            _ => &[DriveSpeed::SCHEMA, CarPosition::SCHEMA],
        };
        io.send(BrakeTrip { rule });
        plant::report(io, EmergencyBrake { braking: true });
        let evidence = [particular, &[Drive::SCHEMA, DesiredFloor::SCHEMA]].concat();
        io.fail(
            &format!("brake rule {}", rule as u8),
            format!("the emergency brake tripped: {why}"),
            &evidence,
        );
    }
}

impl Controller for Brake {
    fn changed(&mut self, delivery: &Delivery<'_>, io: &mut Io<'_>) {
        if let Some(motion) = delivery.get() {
            self.motion = motion;
        } else if let Some(command) = delivery.get() {
            self.command = command;
        } else if let Some(CarWeight { weight }) = delivery.get() {
            self.weight = weight;
        } else if let Some(sensor) = delivery.get::<AtFloor>() {
            self.at_floor = sensor.update(self.at_floor);
        } else if let Some(DoorClosed { hallway, side, closed }) = delivery.get() {
            self.ajar[hallway][side as usize] = !closed;
        } else if let Some(DoorMotor { hallway, .. }) = delivery.get() {
            self.watch_reversal(io, hallway);
        } else if let Some(DoorReversal { hallway, .. }) = delivery.get() {
            self.watch_reversal(io, hallway);
        } else if let Some(HoistwayLimit { direction, exceeded: true }) = delivery.get() {
            let why = format!("the car passed the end of the hoistway going {direction}");
            self.trip(io, BrakeRule::HoistwayLimit, &why);
        }
        if let Some((rule, why)) = self.broken_rule() {
            self.trip(io, rule, &why);
        }
    }

    fn timer(&mut self, token: u64, io: &mut Io<'_>) {
        let hallway = Hallway::BOTH[token as usize];
        let why = format!(
            "200 ms after a reversal, the {hallway} leaves are not both opening or nudging"
        );
        self.trip(io, BrakeRule::ReversalIgnored, &why);
    }

    fn finish(&mut self, ending: &mut Ending<'_>) {
        ending.metrics.add("brake_trips", u8::from(self.has_tripped));
    }
}
