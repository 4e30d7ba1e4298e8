use simwatch_monitors::{Handlers, Monitor, Requirement, Summary};
use simwatch_payloads::elevator::*;

use crate::machines::{CarDeparts, DoorsOpening, NearestFloor, PendingCall, pending_calls};

/// R-T7: a door opens only for a pending call at its landing, or to shed an overload.
#[derive(Debug, Default)]
pub struct NoNeedlessOpenings {
    openings: u64,
}

impl Monitor for NoNeedlessOpenings {
    fn requirement(&self) -> Requirement {
        Requirement::new("R-T7", "A door opens only where a call is pending")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.uses::<PendingCall>();
        on.explain_with::<DesiredFloor>();
        on.explain_with::<DoorMotor>();
        on.event(|me, &DoorsOpening { hallway }, cx| {
            me.openings += 1;
            let floor = cx.latest::<NearestFloor>(()).floor;
            if cx.latest::<CarWeight>(()).weight <= WEIGHT_LIMIT {
                let is_called = pending_calls(cx, [floor]).any(|call| call.hallway == hallway);
                cx.check(
                    is_called,
                    format_args!(
                        "the {hallway} door opened at floor {floor} with no call pending there"
                    ),
                );
            }
        });
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("openings", self.openings);
    }
}

/// R-T10: a door nudges only after a reversal on its side during this stop.
#[derive(Debug, Default)]
pub struct NudgeAfterReversal {
    reversed: PerHallway<bool>,
    nudging: PerHallway<[bool; 2]>,
    nudges: u64,
}

impl Monitor for NudgeAfterReversal {
    fn requirement(&self) -> Requirement {
        Requirement::new("R-T10", "A door nudges only after a reversal at this stop")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.change(|me, sensor: &DoorReversal, _| me.reversed[sensor.hallway] |= sensor.reversing);
        on.event(|me, _: &CarDeparts, _| me.reversed = PerHallway::default());
        on.change(|me, &DoorMotor { hallway, side, command }, cx| {
            // The second leaf joining in is the same nudge.
            if command == DoorCommand::Nudge && me.nudging[hallway] == [false; 2] {
                me.nudges += 1;
                cx.check(
                    me.reversed[hallway],
                    format_args!("the {hallway} door nudges with no reversal at this stop"),
                );
            }
            me.nudging[hallway][side as usize] = command == DoorCommand::Nudge;
        });
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("nudges", self.nudges);
    }
}
