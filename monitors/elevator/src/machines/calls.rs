use std::collections::BTreeMap;

use simwatch_monitors::{Context, Handlers, Monitor};
use simwatch_payloads::{Time, elevator::*, payload};

use super::{DoorPhase, DoorState, NearestFloor};

payload! {
    /// A call, from its press or light until a door has begun to open for it. Direction `Stop` is
    /// the car's button.
    pub struct PendingCall as "pending_call" [floor: Floor, hallway: Hallway, direction: Direction] {
        pending: bool,
        since: Time,
    }
}

super::emits!(CallMachine: PendingCall);

type Button = (Floor, Hallway, Direction);

/// Every call that is pending at these floors. The monitor needs `on.uses::<PendingCall>()`.
pub fn pending_calls<M>(
    cx: &Context<'_, M>,
    floors: impl IntoIterator<Item = Floor>,
) -> impl Iterator<Item = PendingCall> {
    let landings =
        floors.into_iter().flat_map(|floor| Hallway::BOTH.map(|hallway| (floor, hallway)));
    let buttons = landings.flat_map(|(floor, hallway)| {
        [Direction::Stop, Direction::Up, Direction::Down]
            .map(|direction| (floor, hallway, direction))
    });
    buttons.map(|button| cx.latest::<PendingCall>(button)).filter(|call| call.pending)
}

/// Latches calls. A press lasts under a second, and a light may go out just before the door moves,
/// so neither says by itself whether a call is pending.
#[derive(Debug, Default)]
pub struct CallMachine {
    /// The pending calls, and whether each is lit.
    calls: BTreeMap<Button, bool>,
}

impl CallMachine {
    fn latch(
        &mut self,
        button @ (floor, hallway, direction): Button,
        cx: &mut Context<'_, Self>,
    ) -> &mut bool {
        self.calls.entry(button).or_insert_with(|| {
            cx.emit(PendingCall { floor, hallway, direction, pending: true, since: cx.now() });
            false
        })
    }

    fn light(&mut self, button: Button, lighted: bool, cx: &mut Context<'_, Self>) {
        if lighted {
            *self.latch(button, cx) = true;
        } else if let Some(is_lit) = self.calls.get_mut(&button) {
            *is_lit = false;
            if cx.latest::<DoorState>(button.1).phase != DoorPhase::Closed {
                self.serve(button.1, cx);
            }
        }
    }

    /// A call that stays lit through an opening is one that the car did not open for.
    fn serve(&mut self, open: Hallway, cx: &mut Context<'_, Self>) {
        let here = cx.latest::<NearestFloor>(()).floor;
        self.calls.retain(|&(floor, hallway, direction), is_lit| {
            let is_served = (floor, hallway) == (here, open) && !*is_lit;
            if is_served {
                cx.emit(PendingCall { floor, hallway, direction, pending: false, since: cx.now() });
            }
            !is_served
        });
    }
}

impl Monitor for CallMachine {
    fn register(&self, on: &mut Handlers<Self>) {
        on.uses::<NearestFloor>();
        on.change(|me, &HallCall { floor, hallway, direction, pressed }, cx| {
            if pressed {
                me.latch((floor, hallway, direction), cx);
            }
        });
        on.change(|me, &CarCall { floor, hallway, pressed }, cx| {
            if pressed {
                me.latch((floor, hallway, Direction::Stop), cx);
            }
        });
        on.change(|me, &HallLight { floor, hallway, direction, lighted }, cx| {
            me.light((floor, hallway, direction), lighted, cx);
        });
        on.change(|me, &CarLight { floor, hallway, lighted }, cx| {
            me.light((floor, hallway, Direction::Stop), lighted, cx);
        });
        on.event(|me, door: &DoorState, cx| me.serve(door.hallway, cx));
    }
}
