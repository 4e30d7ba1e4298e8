use std::sync::Arc;

use simwatch::{Suite, elevator::*, prelude::*};
use starter_crate::{monitor::DoorsCloseInTime, registry};

#[test]
fn the_monitor_warns_of_a_door_that_stays_open() {
    Harness::new(DoorsCloseInTime::default())
        .at(Time::secs(10))
        .send(DoorClosed { hallway: Hallway::Front, side: Side::Left, closed: false })
        .wait(Time::secs(600))
        .assert_warnings([(Time::secs(130), "has been open")])
        .assert_summary("openings", 1);
}

#[test]
fn every_scenario_passes_on_three_seeds() -> Result<(), Diagnostic> {
    let suite = Suite::load(&Arc::new(registry()), &["scenarios"])?;
    Suite { seeds: Some(3), ..suite }.run(|_, _| {})?.assert_satisfied();
    Ok(())
}
