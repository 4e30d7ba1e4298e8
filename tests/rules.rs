//! Rules on logs and in simulation.

mod banks;

use std::collections::BTreeMap;

use serde_json::Value;
use simwatch::model::Random;

use crate::support::{Folder, Outcome, shipped};

pub(crate) struct BankEvent {
    pub(crate) millis: i64,
    pub(crate) name: &'static str,
    pub(crate) user: String,
    /// Only a transaction has it.
    pub(crate) ok: bool,
}

/// Events of about as many users as the limit allows, with equal times, gaps of exactly 300 s,
/// second logins, and events of users who are not logged in.
pub(crate) fn bank_log(seed: u64, count: usize) -> Vec<BankEvent> {
    const GAPS: [i64; 12] = [0, 0, 1, 250, 250, 1000, 1000, 2500, 2500, 5000, 10_000, 50_000];
    let (mut random, mut millis) = (Random::new(seed, "bank"), 0);
    let event = |_| {
        millis += if random.below(150) == 0 { 300_000 } else { GAPS[random.below(GAPS.len())] };
        let name = match random.below(10) {
            0 | 1 => "login",
            2 => "logout",
            _ => "transaction",
        };
        let user = match random.below(16) {
            number @ ..4 => number.to_string(),
            number @ ..8 => format!("customer.{number}@bank.example"),
            number => format!("u{number}"),
        };
        BankEvent { millis, name, user, ok: random.below(3) == 0 }
    };
    (0..count).map(event).collect()
}

/// The requirement and time of each warning, sorted. It reads each user's history on its own, and
/// has no timers.
pub(crate) fn bank_warnings(events: &[BankEvent]) -> Vec<(&'static str, i64)> {
    let end = events.last().map_or(0, |last| last.millis);
    let mut histories = BTreeMap::<&str, Vec<(usize, &BankEvent)>>::new();
    for (row, event) in events.iter().enumerate() {
        histories.entry(&event.user).or_default().push((row, event));
    }
    let (mut warnings, mut arrivals) = (Vec::new(), vec![0; events.len()]);
    for history in histories.values() {
        let mut failures = None;
        for (at, (row, event)) in history.iter().enumerate() {
            let was_in = failures.is_some();
            failures = match event.name {
                "login" => Some(0),
                "logout" => None,
                _ => failures.map(|count| count + i32::from(!event.ok)),
            };
            arrivals[*row] = i32::from(failures.is_some()) - i32::from(was_in);
            if event.name == "transaction" && !event.ok && failures > Some(3) {
                warnings.push(("tooManyFailures", event.millis));
            }
            let next = history.get(at + 1).map_or(end, |next| next.1.millis);
            if failures.is_some() && next - event.millis >= 300_000 {
                warnings.push(("idleTooLong", event.millis + 300_000));
            }
        }
    }
    let mut logged_in = 0;
    for (event, arrival) in events.iter().zip(arrivals) {
        logged_in += arrival;
        if event.name == "login" && logged_in > 10 {
            warnings.push(("tooManyUsers", event.millis));
        }
    }
    warnings.sort_unstable();
    warnings
}

fn seconds(millis: i64) -> String {
    format!("{}.{:03}", millis / 1000, millis % 1000)
}

/// A user whose name is a number is written as one on every other line.
fn json_lines(events: &[BankEvent], start: i64) -> String {
    let line = |(row, BankEvent { millis, name, user, ok }): (usize, &BankEvent)| {
        let quote = if row % 2 == 0 && user.parse::<u8>().is_ok() { "" } else { "\"" };
        let ok = if *name == "transaction" { format!(", \"ok\": {ok}") } else { String::new() };
        let time = seconds(start + millis);
        format!("{{\"time\": {time}, \"event\": \"{name}\", \"user\": {quote}{user}{quote}{ok}}}\n")
    };
    events.iter().enumerate().map(line).collect()
}

/// As a spreadsheet saves it on the Continent.
fn csv(events: &[BankEvent]) -> String {
    let line = |BankEvent { millis, name, user, ok }: &BankEvent| {
        let ok = if *name == "transaction" { ok.to_string().to_uppercase() } else { String::new() };
        format!("{};{name};{user};{ok}\r\n", seconds(*millis).replace('.', ","))
    };
    "\u{feff}Time;Event;User;OK\r\n".to_owned() + &events.iter().map(line).collect::<String>()
}

/// Each finding of a JSON report as its requirement and milliseconds since `start`, sorted.
pub(crate) fn findings(report: &Value, start: i64) -> Vec<(&str, i64)> {
    let monitors = report["monitors"].as_array().unwrap().iter();
    let mut all = Vec::from_iter(monitors.flat_map(|monitor| {
        monitor["findings"].as_array().unwrap().iter().map(|finding| {
            let millis = (finding["time"].as_f64().unwrap() * 1e3).round() as i64;
            (monitor["name"].as_str().unwrap(), millis - start)
        })
    }));
    all.sort_unstable();
    all
}

fn check(log: &str, flags: &str) -> Outcome {
    let bank = shipped("rules/bank.rules");
    Folder::new().with("log", log).shell(&format!("simwatch check --spec {bank} -t log {flags}"))
}

#[test]
fn the_bank_rules_agree_with_an_independent_calculation() {
    const EPOCH: i64 = 1_700_000_000_123;
    let (bank, mut kinds) = (shipped("rules/bank.rules"), BTreeMap::new());
    for seed in 0..12 {
        let events = bank_log(seed, [40, 700, 6000][seed as usize % 3]);
        let expected = bank_warnings(&events);
        expected.iter().for_each(|warning| *kinds.entry(warning.0).or_insert(0) += 1);
        let folder = Folder::new()
            .with("plain.jsonl", json_lines(&events, 0))
            .with("epoch.jsonl", json_lines(&events, EPOCH))
            .with("sheet.csv", csv(&events));
        let command = format!("simwatch check --spec {bank} --all-findings --format json -t");
        for (line, start) in [
            (format!("{command} plain.jsonl"), 0),
            (format!("{command} epoch.jsonl"), EPOCH),
            (format!("{command} sheet.csv"), 0),
            (format!("cat plain.jsonl | {command} -"), 0),
        ] {
            let outcome = folder.shell(&line).expect((!expected.is_empty()).into(), &[]);
            let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
            assert_eq!(findings(&report, start), expected, "seed {seed}: {line}");
            assert_eq!(report["warnings"], expected.len());
        }
    }
    assert!(kinds.len() == 3 && kinds.values().all(|count| *count > 500), "{kinds:?}");
}

#[test]
fn several_logs_interleave_and_agree_on_keys() {
    let failures = "time,event,user,ok\n".to_owned() + &"5,transaction,7,0\n".repeat(4);
    let logins = "{\"time\": 5, \"event\": \"login\", \"user\": 7}\n";
    let folder = Folder::new().with("a.jsonl", logins).with("b.csv", failures);
    let check = format!("simwatch check --spec {}", shipped("rules/bank.rules"));
    folder.shell(&format!("{check} -t a.jsonl -t b.csv")).expect(1, &["7 has had 4 failed"]);
    folder.shell(&format!("{check} -t b.csv -t a.jsonl")).expect(0, &[]);
}

#[test]
fn a_field_may_first_come_after_thousands_of_lines() {
    let log = "{\"time\": 1, \"event\": \"login\", \"user\": \"a\"}\n".repeat(9000)
        + &"{\"time\": 2, \"event\": \"transaction\", \"user\": \"a\", \"ok\": false}\n".repeat(4);
    check(&log, "").expect(1, &["a has had 4 failed"]);
    let piped = format!("cat log | simwatch check --spec {} -t -", shipped("rules/bank.rules"));
    Folder::new().with("log", log).shell(&piped).expect(1, &["a has had 4 failed"]);
}

#[test]
fn a_missing_or_mistyped_field_is_named_with_its_line_and_never_passes() {
    let start = "time,event,user,ok\n1,login,a,\n\n2,transaction,a,true\n";
    check(start, "").expect(0, &[]);
    check(&format!("{start}400,lo"), "").expect(3, &["line 5: the file is cut off"]);
    for (row, note) in [
        ("3,transaction,a,", "line 5: this `transaction` has no `ok`"),
        ("3,transaction,a,maybe", "line 5: the `ok` of this `transaction` is `maybe`"),
        ("3,login,,", "line 5: this `login` has no `user`"),
        ("3,,a,", "line 5: the row has no `event`"),
        ("3,log_out,a,", "line 5: `log_out` is not quite `logout`"),
        ("1.5,logout,a,", "line 5: time runs backwards"),
    ] {
        check(&format!("{start}{row}\n4,logout,a,\n"), "").expect(3, &[note]);
    }
}

#[test]
fn unknown_events_are_counted_and_pass_the_time() {
    let log = "time,event,user\n0,login,a\n1,ping,a\n400,ping,b\n";
    check(log, "").expect(1, &["at 300.000s", "no event `ping`", "2 times", "unknown_events  2"]);
    check("time,event\n0,ping\n1,pong\n", "").expect(3, &["no event of the script occurred"]);
}

#[test]
fn fields_and_events_may_have_other_names() {
    let log = r#"{"ts": 0, "type": "sign_in", "actor": {"id": 5}}
        {"ts": 300000, "type": "LOGOUT", "actor": {"id": 5}}"#;
    check(log, "").expect(3, &["--map event=FIELD"]);
    let flags = "--map event=type --map user=actor.id --map login=sign_in --time-unit ms";
    check(log, flags).expect(1, &["at 300.000s: 5 has been idle"]);
}

#[test]
fn timers_refuse_times_that_are_not_seconds() {
    check("event,user\nlogin,a\nlogout,a\n", "").expect(2, &["no time column"]);
    check("time,event,user\n1700000000000,login,a\n", "").expect(2, &["--time-unit ms"]);
}

#[test]
fn a_logs_field_answers_a_system_side_condition() {
    let script = r"events { open(User u) } conditions { systemSide { barred(User u) } }
        actions { systemSide { kick(User u) } } ban: open \ barred -> kick, warn;";
    let check = |log: &str| {
        Folder::new()
            .with("s.rules", script)
            .with("log", log)
            .shell("simwatch check --spec s.rules -t log")
    };
    check("time,event,u,barred\n0,open,a,false\n").expect(0, &[]);
    check("time,event,u,barred\n0,open,a,true\n").expect(1, &["calls for kick(a)", "kick 1"]);
    check("time,event,u\n0,open,a\n").expect(3, &["`barred` was not answered"]);
}

#[test]
fn signals_raise_events_on_a_log() {
    let script = r#"events {
            fast(float speed) = when { speed > 10 }
            shift(text to) = change { gear } where { to = gear }
        }
        fast -> warn("fast at {speed}"); shift -> warn("into {to}"); never: fast \ 1 > 2 -> warn;"#;
    let log = "time,speed,gear\n0,11,low\n1,12,low\n2,3,high\n3,13,\n";
    let folder = Folder::new().with("s.rules", script).with("log.csv", log);
    let (_, report) = folder.json(&["check", "--spec", "s.rules", "-t", "log.csv"]);
    assert_eq!(findings(&report, 0), [("fast", 0), ("fast", 3000), ("shift", 2000)]);
    let texts = ["fast at 13", "into high", "line 5: the rule `never` can never fire"];
    folder.shell("simwatch check --spec s.rules -t log.csv").expect(1, &texts);
}

#[test]
fn rules_in_a_simulation_find_what_the_rust_monitor_finds() {
    let doors = shipped("rules/doors.rules");
    let times = |scenario: &str, more: &[&str]| {
        let run = ["run", &shipped(scenario), "--monitor", &doors, "--all-findings"];
        let (_, report) = Folder::new().json(&[&run[..], more].concat());
        let of = |name| {
            Vec::from_iter(findings(&report, 0).iter().filter(|it| it.0 == name).map(|it| it.1))
        };
        assert_eq!(of("nudgeAfterReversal"), of("R-T10"));
        of("R-T10").len()
    };
    assert_eq!(times("elevator/slow-crossers.ron", &[]), 0);
    assert!(times("elevator/lunch.pass", &["--defect", "door-always-nudges"]) > 5);
    let named = ["run", &shipped("elevator/lunch.pass"), "--monitor", &shipped("rules/bank.rules")];
    Folder::new().simwatch(&named).expect(2, &["`login` is not bound to signals"]);
}
