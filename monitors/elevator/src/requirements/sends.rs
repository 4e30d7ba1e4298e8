use simwatch_monitors::{Handlers, Monitor, Requirement, Summary};
use simwatch_payloads::{Can, Payload, Schema, elevator::*};

macro_rules! send_counter {
    ($($payload:ty),+ $(,)?) => {
        const PAYLOADS: &[&Schema] = &[$(<$payload>::SCHEMA),+];

        fn count_each(on: &mut Handlers<SendCounter>) {
            let mut indices = 0..;
            $(
                let index = indices.next().unwrap_or_default();
                on.every_send(move |me, _: &$payload, _| me.sends[index] += 1);
            )+
        }
    };
}

send_counter! {
    Shaft, AtFloor, Leveling, HoistwayLimit, CarPosition, Drive, DriveSpeed, CarWeight,
    CarWeightAlarm, EmergencyBrake, BrakeTrip,
    DoorMotor, DoorPosition, DoorClosed, DoorOpened, DoorReversal,
    Doorway, CarCall, CarLight, HallCall, HallLight, CarLantern, CarPositionIndicator, Journey,
    Headcount, CarLevelPosition, DesiredFloor, DesiredDwell, Can<AtFloor>, Can<Leveling>,
    Can<HoistwayLimit>, Can<DriveSpeed>, Can<CarWeight>, Can<CarWeightAlarm>, Can<EmergencyBrake>,
    Can<DoorMotor>, Can<DoorClosed>, Can<DoorOpened>, Can<DoorReversal>, Can<CarCall>, Can<HallCall>,
}

/// Counts every send of every payload, on wires and on the bus. It checks nothing.
#[derive(Debug)]
pub struct SendCounter {
    sends: [u64; PAYLOADS.len()],
}

impl Default for SendCounter {
    fn default() -> Self {
        Self { sends: [0; PAYLOADS.len()] }
    }
}

impl Monitor for SendCounter {
    fn requirement(&self) -> Requirement {
        Requirement::new("send-counter", "Counts every send of every payload")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        count_each(on);
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("sends", self.sends.iter().sum::<u64>());
        for (schema, sends) in PAYLOADS.iter().zip(self.sends) {
            summary.add(schema.name(), sends);
        }
    }
}
