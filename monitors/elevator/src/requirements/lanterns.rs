use serde::Deserialize;
use simwatch_monitors::{Context, Handlers, Monitor, Requirement};
use simwatch_payloads::{Time, elevator::*};

use crate::machines::{
    CarDeparts, DoorPhase, DoorState, DoorsOpening, NearestFloor, PendingCall, pending_calls,
};

fn phases<M>(cx: &Context<'_, M>) -> [DoorPhase; 2] {
    Hallway::BOTH.map(|hallway| cx.latest::<DoorState>(hallway).phase)
}

fn lit<M>(cx: &Context<'_, M>) -> impl Iterator<Item = Direction> + use<M> {
    Direction::BOTH
        .map(|way| cx.latest::<CarLantern>(way).lighted.then_some(way))
        .into_iter()
        .flatten()
}

fn calls_elsewhere<M>(cx: &Context<'_, M>, here: Floor) -> impl Iterator<Item = PendingCall> {
    pending_calls(cx, (1..=cx.latest::<Shaft>(()).floors).filter(move |floor| *floor != here))
}

/// R-T8.1: while a door is fully open and a call waits at another floor, a lantern is lit.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LanternLit {
    /// How long a call may take to reach the lantern. The default is 600 ms.
    pub grace: Time,
}

impl Default for LanternLit {
    fn default() -> Self {
        Self { grace: Time::millis(600) }
    }
}

impl Monitor for LanternLit {
    fn requirement(&self) -> Requirement {
        Requirement::new("R-T8.1", "A lantern is lit at an open door when calls wait elsewhere")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.uses::<PendingCall>();
        on.explain_with::<DesiredFloor>();
        let here = |cx: &Context<'_, Self>| cx.latest::<NearestFloor>(()).floor;
        on.held(
            self.grace,
            move |_, cx| {
                phases(cx).contains(&DoorPhase::Open)
                    && calls_elsewhere(cx, here(cx)).next().is_some()
            },
            move |_, cx| {
                let floor = here(cx);
                let called = calls_elsewhere(cx, floor).next().map_or(0, |call| call.floor);
                cx.check(
                    lit(cx).next().is_some(),
                    format_args!(
                        "no lantern is lit at floor {floor}, though a call waits at floor {called}"
                    ),
                );
            },
        );
    }
}

/// R-T8.2: from a door's opening until all are closed, a lit lantern stays the only one lit.
#[derive(Debug, Default)]
pub struct LanternSteady {
    /// What has been lit during this opening.
    shown: Option<Direction>,
    has_warned: bool,
}

impl Monitor for LanternSteady {
    fn requirement(&self) -> Requirement {
        Requirement::new("R-T8.2", "A lit lantern does not change while a door is open")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.uses::<DoorState>();
        on.explain_with::<DesiredFloor>();
        on.settled(|me, cx| {
            if phases(cx) == [DoorPhase::Closed; 2] {
                if me.shown.is_some() && !me.has_warned {
                    cx.pass();
                }
                *me = Self::default();
            } else if !me.has_warned {
                let mut lit = lit(cx);
                let fault = match (me.shown, lit.next(), lit.next()) {
                    (_, _, Some(_)) => "both lanterns are lit".to_owned(),
                    (Some(before), None, _) => format!("the {before} lantern went dark"),
                    (Some(before), Some(now), _) if now != before => {
                        format!("the {before} lantern gave way to {now}")
                    }
                    (_, now, _) => return me.shown = now,
                };
                me.has_warned = true;
                cx.warning(format_args!("{fault} while a door is open"));
            }
        });
    }
}

/// R-T8.3: the car leaves the way that its lantern showed, if a call waits that way.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LanternHonest {
    /// A call younger than this at departure came too late to count. The default is 1 s.
    pub grace: Time,
    #[serde(skip)]
    promised: Option<Direction>,
}

impl Default for LanternHonest {
    fn default() -> Self {
        Self { grace: Time::secs(1), promised: None }
    }
}

impl Monitor for LanternHonest {
    fn requirement(&self) -> Requirement {
        Requirement::new("R-T8.3", "The car leaves the way its lantern showed, if calls wait there")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.uses::<PendingCall>();
        on.explain_with::<DesiredFloor>();
        on.event(|me, _: &DoorsOpening, _| me.promised = None);
        on.settled(|me, cx| {
            if phases(cx) != [DoorPhase::Closed; 2] {
                me.promised = lit(cx).next().or(me.promised);
            }
        });
        on.event(|me, &CarDeparts { floor, direction }, cx| {
            let Some(promised) = me.promised.take() else { return };
            let waiting = calls_elsewhere(cx, floor).find(|call| {
                Direction::between(floor, call.floor) == promised && cx.now() - call.since >= me.grace
            });
            if let Some(PendingCall { floor: called, .. }) = waiting {
                cx.check(
                    direction == promised,
                    format_args!("the car left floor {floor} going {direction}, though its lantern showed {promised} and a call waits at floor {called}"),
                );
            }
        });
    }
}
