use simwatch_monitors::Verdict;
use simwatch_payloads::{Time, signals::Value};
use simwatch_rules::{Engine, Event, Options, Script};

use crate::support::{LIVE, engine, play, report, run};

#[test]
fn a_script_in_polylarvas_own_style_loads() {
    let mut engine = engine(
        r#"count: addAccount(u2, a) -> accountCnt++;
        ruleAddAccnt: addAccount(u2, a) \ isTooManyAccts -> logTooMany;
        ruleAddUser: addUser( ) \ accountCnt > 1 → logTooMany
        states { int accountCnt }
        conditions{ monitorSide { isTooManyAccts = {accountCnt > 1;} } } %%conditions
        actions { logTooMany = {System.err.println("Limit exceeded: " + accountCnt);}}"#,
    );
    let found = play(&mut engine, "0 addAccount u a; 1 addUser; 2 addAccount u b; 3 addUser");
    assert_eq!(found, ["2 Limit exceeded: 2", "3 Limit exceeded: 2"]);
    let limit = report(&engine, "ruleAddAccnt");
    assert_eq!((limit.checks, limit.warnings), (2, 1));
    assert_eq!(report(&engine, "test").summary.number("accountCnt"), Some(2.0));
}

#[test]
fn every_rule_fires_in_order_and_sees_what_earlier_ones_did() {
    let script = r#"events { go() } states { int n }
        go -> warn("before {n}"); go -> n += 2; go \ n == 2 -> warn("after {n}"), n *= 5;"#;
    assert_eq!(run(script, "0 go; 1 go"), ["0 before 0", "0 after 2", "1 before 10"]);
}

#[test]
fn actions_choose_compute_and_call_each_other() {
    let script = r#"events { pay(text who, float sum) }
        states { float total = 1; text last = "nobody at all"; bool seen }
        actions {
            tell = { warn("{last} then ", who, ": ", total / 2, " {seen} {not a name}") }
            book = {
                if (sum > 10) { total += sum } else if (sum > 5) total--; else tell;
                last = who; seen = true
            }
        }
        pay -> book;"#;
    let found = run(script, "0 pay ann 1; 1 pay someone@example.org 20; 2 pay 42 6; 3 pay bo 0.5");
    let last = "3 42 then bo: 10 true {not a name}";
    assert_eq!(found, ["0 nobody at all then ann: 0.5 false {not a name}", last]);
}

#[test]
fn unions_and_filters_make_events_of_events() {
    let script = r#"events {
            deposit(text to, int sum)  withdrawal(int sum, text by)
            movement(text who, int sum) = { deposit(who, sum) | withdrawal(sum, who) }
            large(text who) = { movement(who, size) } filter { size > 100 }
        }
        large(name) -> warn(name);"#;
    let found = run(script, "0 deposit a 101; 1 deposit b 100; 2 withdrawal 500 c");
    assert_eq!(found, ["0 a", "2 c"]);
}

#[test]
fn messages_are_delivered_in_order_after_the_events_own_rules() {
    let script = r#"events { go(text s) } states { channel relay(text what, int n) }
        go -> relay.send(s, 1), relay.send(s, 2);
        relay(w, n) \ n < 3 -> warn("{w} {n}"), relay.send(w, n + 10);
        relay.receive(w, n) \ n > 10 -> warn("again {n}");
        go -> warn("own");"#;
    let all =
        ["0 own", "0 a_rather_long_text 1", "0 a_rather_long_text 2", "0 again 11", "0 again 12"];
    assert_eq!(run(script, "0 go a_rather_long_text"), all);
}

#[test]
fn a_loop_of_messages_is_cut_and_never_passes() {
    for echo in ["c.send()", "c.send(), c.send()"] {
        let script =
            format!("events {{ go() }} states {{ channel c }} go -> c.send(); c -> {echo};");
        let mut engine = engine(&script);
        play(&mut engine, "0 go; 1 go");
        assert!(report(&engine, "test").inconclusive.unwrap().contains("`c` went round in a loop"));
    }
}

#[test]
fn a_condition_that_cannot_be_computed_is_inconclusive() {
    let mut engine = engine(
        "events { go(int n) }\nratio: go \\ 10 / n > 20 -> warn;\nother: go \\ n > 0 && 10 / n > 20 -> warn;",
    );
    play(&mut engine, "0 go 1; 2 go 0");
    let why = "at 2.000s `10 / n` divides by zero, on line 2 of the script";
    assert_eq!(report(&engine, "ratio").inconclusive.as_deref(), Some(why));
    assert_eq!(report(&engine, "other").verdict(), Verdict::Satisfied);
}

#[test]
fn a_skipped_update_puts_every_requirement_in_doubt() {
    let mut engine = engine(
        r"events { go(int n) } states { int hits } go \ 1 / n > 0 -> hits++; few: go \ hits > 0 -> warn;",
    );
    play(&mut engine, "0 go 0");
    assert_eq!(report(&engine, "few").verdict(), Verdict::Inconclusive);
}

#[test]
fn nothing_passes_without_an_event() {
    let engine = engine("go -> warn;");
    assert!(engine.reports().iter().all(|report| report.verdict() == Verdict::Inconclusive));
}

#[test]
fn a_flood_of_warnings_is_counted_but_not_kept() {
    let script = Script::parse("test", "flood: go -> warn;").unwrap();
    let mut engine = Engine::new(&script, Options::default());
    let event = Event { number: 0, time: Time::ZERO, values: &[], origin: 0 };
    (0..1000).for_each(|_| engine.apply(&event).unwrap());
    let flood = report(&engine, "flood");
    assert_eq!((flood.warnings, flood.findings.len()), (1000, 100));
    assert!(engine.take_findings().is_empty());
}

#[test]
fn an_event_that_does_not_fit_leaves_no_trace() {
    let mut engine = engine("events { go(text who, bool ok) } go -> warn(who);");
    let (before, who) = (engine.reports(), Value::Text("a long enough name"));
    for (number, values) in [(0, &[who][..]), (0, &[who, Value::Int(2)]), (1, &[])] {
        assert!(engine.apply(&Event { number, time: Time::secs(1), values, origin: 0 }).is_err());
    }
    assert_eq!((engine.reports(), engine.now()), (before, None));
}

#[test]
fn a_users_text_cannot_forge_a_line_of_the_report() {
    let mut engine = engine("events { go(text who) } go -> warn(who);");
    let values = &[Value::Text("a\n\u{1b}[2J")];
    engine.apply(&Event { number: 0, time: Time::ZERO, values, origin: 0 }).unwrap();
    assert_eq!(engine.take_findings()[0].1.message, r"a\n\u{1b}[2J");
}

#[test]
fn saved_state_fits_only_its_own_script() {
    let saved = engine(r"a: go(int n) \ n > 1 -> warn;").save();
    let restore = |text: &str, saved: &[u8]| {
        let restored = Engine::restore(&Script::parse("other", text).unwrap(), LIVE, saved);
        restored.map(drop).map_err(|error| error.message().to_owned())
    };
    let same = "# Moved about.\na : go(int n)\n  \\ n>1 -> warn; // still";
    assert_eq!(restore(&same.replace('\n', "\r"), &saved), Ok(()));
    assert_eq!(restore(same, &saved), Ok(()));
    assert!(
        restore(r"a: go(int n) \ n > 2 -> warn;", &saved).unwrap_err().contains("different script")
    );
    for at in 0..saved.len() {
        let mut damaged = saved.clone();
        damaged[at] ^= 4;
        assert!(restore(same, &damaged).is_err() && restore(same, &saved[..at]).is_err());
    }
}
