//! Script tests in the 18-649 formats.

use crate::support::*;

fn lantern(script: &str) -> Outcome {
    let closed = ["FRONT RIGHT", "BACK LEFT", "BACK RIGHT"]
        .map(|leaf| format!("0s I 0s N 0 DoorClosed {leaf} = true\n"));
    let folder =
        Folder::new().with("t.cf", "LanternControl UP 200ms TRUE").with("rest.mf", closed.concat());
    folder.with("t.mf", format!("#INCLUDE rest.mf\n{script}")).simwatch(&["run", "t.mf"])
}

#[test]
fn the_shipped_scripts_pass_and_each_notices_a_defect_of_its_controller() {
    let scripts = shipped("elevator/scripts");
    Folder::new().simwatch(&["test", &scripts, "--seeds", "5"]).expect(0, &["0 of 35 runs failed"]);
    for (script, defect) in [
        ("car-button", "buttons-clear-early"),
        ("dispatcher", "dispatcher-late-retarget"),
        ("door", "door-own-reversal"),
        ("drive", "drive-no-releveling"),
        ("hall-button", "buttons-clear-early"),
        ("indicator", "indicator-shows-target"),
        ("lantern", "lantern-swapped"),
    ] {
        Folder::new()
            .simwatch(&["run", &format!("{scripts}/{script}.mf"), "--defect", defect])
            .expect(1, &[": found "]);
    }
}

#[test]
fn a_failed_assertion_shows_its_place_and_the_value_found() {
    lantern("1s A F CarLantern UP : lighted == true")
        .expect(1, &["t.mf:2: CarLantern UP : lighted == true: found false"]);
    lantern("1s A N 0x0DDCB600 Other : getFloor > 0").expect(1, &["found 0"]);
}

#[test]
fn a_new_value_waits_for_the_next_tick_of_its_schedule() {
    let script = "#DEFINE DESIRED_FLOOR_CAN_ID 7\n0s I 1s N DESIRED_FLOOR_CAN_ID Any = -1 STOP NONE\n\
                  1.1s I 1s N DESIRED_FLOOR_CAN_ID Any = 2 BACK UP\n\
                  1.99s A N 7 DesiredFloor : getFloor == -1\n+20ms A N 7 DesiredFloor : getHallway == BACK\n\
                  2.2s A S LanternControl[UP] : STATE != LIT\n2.21s A S LanternControl[UP] : STATE == STATE_LIT";
    lantern(script).expect(0, &["passed 4, failed 0"]);
    lantern("0s I 1s F CarCall 1 FRONT = true\n1s I 2s F CarCall 1 FRONT = true")
        .expect(2, &["t.mf:3:", "repeats every 1s"]);
}

#[test]
fn nothing_unknown_passes() {
    lantern("1s A S LanternControl[UP] : STATE != BLINKING")
        .expect(1, &["unknown state `BLINKING`", "DARK, LIT"]);
    lantern("1s A F CarLantrn UP : lighted == false")
        .expect(1, &["unknown wire `CarLantrn UP`", "`car_lantern.up`"]);
    lantern("1s A F CarLantern UP : colour == false").expect(1, &["unknown member `colour`"]);
    lantern("1s A F CarLantern UP : lighted == false lighted == true")
        .expect(1, &["one assertion"]);
    lantern("1s I 0s N 5 Turbo = true").expect(1, &["not injected", "unknown CAN message"]);
    lantern("1s A S DriveControl : STATE == STOPPED").expect(2, &["t.mf:2:", "unknown controller"]);
    lantern("1s A F CarLantern UP: lighted == true").expect(2, &["t.mf:2:", "spaces round them"]);
    lantern("1s A F CarLight 4 FRONT : lighted == false")
        .expect(0, &["no controller under test sends this"]);
    lantern("").expect(0, &["not exercised"]);
}
