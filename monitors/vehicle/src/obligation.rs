//! What several requirements have in common.

use simwatch_monitors::{Context, Handlers, Monitor};
use simwatch_payloads::{Time, vehicle::*};

/// Something that may be false for up to `grace` at a time. `holds` gives `None` where it does not
/// apply. A spell that outlasts the grace is one warning, in the words of `complaint`.
pub(crate) fn must_recover<M: Monitor>(
    on: &mut Handlers<M>,
    grace: Time,
    holds: impl Fn(&mut M, &Context<'_, M>) -> Option<bool> + 'static,
    complaint: impl Fn(&M, &Context<'_, M>) -> String + 'static,
) {
    let deadline = on.timer(move |me, _, cx| cx.warning(complaint(me, cx)));
    let mut was_false = false;
    on.settled(move |me, cx| {
        let holds = holds(me, cx);
        if holds == Some(true) {
            cx.pass();
        }
        match (std::mem::replace(&mut was_false, holds == Some(false)), was_false) {
            (false, true) => deadline.start(cx, grace),
            (true, false) => deadline.cancel(cx),
            _ => {}
        }
    });
}

/// The cruise control's mode, while the actuators obey it.
pub(crate) fn mode_in_control<M>(cx: &Context<'_, M>) -> Option<CruiseMode> {
    (cx.latest::<Authority>(()).holder == Holder::Cruise).then(|| cx.latest::<Cruise>(()).mode)
}

pub(crate) fn speed<M>(cx: &Context<'_, M>) -> f64 {
    cx.latest::<Motion>(()).speed
}
