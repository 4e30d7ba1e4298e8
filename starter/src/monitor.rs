use simwatch::{elevator::*, prelude::*};

const LIMIT: Time = Time::secs(120);

#[derive(Debug, Default)]
pub struct DoorsCloseInTime {
    openings: u32,
}

impl Monitor for DoorsCloseInTime {
    fn requirement(&self) -> Requirement {
        Requirement::new("doors-close", "A door closes within two minutes of opening")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        let overdue = on.timer(|_, _, cx| cx.warning(format!("a door has been open for {LIMIT}")));
        on.event(move |me, door: &DoorsOpening, cx| {
            me.openings += 1;
            overdue.keyed(door.hallway as u64).start(cx, LIMIT);
        });
        on.event(move |_, door: &DoorsClosed, cx| {
            let timer = overdue.keyed(door.hallway as u64);
            if timer.is_running(cx) {
                timer.cancel(cx);
                cx.pass();
            }
        });
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("openings", self.openings);
    }
}
