use simwatch_monitors::{Context, Handlers, Monitor};
use simwatch_payloads::{elevator::*, payload, payload_enum};

payload_enum! {
    /// Where a door is in its cycle.
    pub enum DoorPhase { Closed, Opening, Open, Closing }
}

payload! {
    /// A door's phase. One that turns round on its way shut is opening again.
    pub struct DoorState as "door_state" [hallway: Hallway] { phase: DoorPhase }

    /// A door was closed, and one of its leaves no longer is.
    pub struct DoorsOpening as "doors_opening" [hallway: Hallway] {}

    /// Both leaves are fully open, maybe not for the first time at this stop.
    pub struct DoorsOpened as "doors_opened" [hallway: Hallway] {}

    /// A door that was open or opening is told to close or nudge.
    pub struct DoorsClosing as "doors_closing" [hallway: Hallway] {}

    /// Both leaves are closed again.
    pub struct DoorsClosed as "doors_closed" [hallway: Hallway] {}
}

super::emits!(DoorMachine: DoorState, DoorsOpening, DoorsOpened, DoorsClosing, DoorsClosed);

/// Follows each door through closed, opening, open and closing. Doors start closed.
#[derive(Debug, Default)]
pub struct DoorMachine {
    phase: PerHallway<DoorPhase>,
    ajar: PerHallway<[bool; 2]>,
    wide: PerHallway<[bool; 2]>,
}

impl DoorMachine {
    fn enter(&mut self, hallway: Hallway, phase: DoorPhase, cx: &mut Context<'_, Self>) {
        let before = std::mem::replace(&mut self.phase[hallway], phase);
        if before == phase {
            return;
        }
        cx.emit(DoorState { hallway, phase });
        match phase {
            DoorPhase::Opening if before == DoorPhase::Closed => cx.emit(DoorsOpening { hallway }),
            DoorPhase::Opening => {}
            DoorPhase::Open => cx.emit(DoorsOpened { hallway }),
            DoorPhase::Closing => cx.emit(DoorsClosing { hallway }),
            DoorPhase::Closed => cx.emit(DoorsClosed { hallway }),
        }
    }
}

impl Monitor for DoorMachine {
    fn register(&self, on: &mut Handlers<Self>) {
        on.change(|me, &DoorClosed { hallway, side, closed }, cx| {
            me.ajar[hallway][side as usize] = !closed;
            if me.ajar[hallway] == [false; 2] {
                me.enter(hallway, DoorPhase::Closed, cx);
            } else if me.phase[hallway] == DoorPhase::Closed {
                me.enter(hallway, DoorPhase::Opening, cx);
            }
        });
        on.change(|me, &DoorOpened { hallway, side, open }, cx| {
            me.wide[hallway][side as usize] = open;
            if me.wide[hallway] == [true; 2] {
                me.enter(hallway, DoorPhase::Open, cx);
            } else if me.phase[hallway] == DoorPhase::Open {
                me.enter(hallway, DoorPhase::Closing, cx);
            }
        });
        on.change(|me, &DoorMotor { hallway, command, .. }, cx| {
            let phase = match (me.phase[hallway], command) {
                (DoorPhase::Closed, _) | (_, DoorCommand::Stop) => return,
                (_, DoorCommand::Open) if me.wide[hallway] == [true; 2] => DoorPhase::Open,
                (_, DoorCommand::Open) => DoorPhase::Opening,
                (_, DoorCommand::Close | DoorCommand::Nudge) => DoorPhase::Closing,
            };
            me.enter(hallway, phase, cx);
        });
    }
}
