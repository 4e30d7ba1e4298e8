use proptest::prelude::*;
use simwatch_payloads::{Time, signals::Value};
use simwatch_rules::{Engine, Event, Script};

use crate::support::{LIVE, cases};

const PRELUDE: &str =
    "events { go(int n, text s, bool b, User u) } states { int count; timer t; channel c }\n";

#[test]
fn mistakes_are_named_with_their_line_and_a_remedy() {
    for (rest, message, hint) in [
        ("og -> warn;", "no event `og`", "`go`"),
        (r"go \ cuont > 1 -> warn;", "no name `cuont`", "`count`"),
        (r"go \ n = 1 -> warn;", "expected `->`", "`==`"),
        (r"go \ n -> warn;", "true or false", "compare"),
        (r"go \ s > 1 -> warn;", "expected a number", "text"),
        (r"go \ u.age > 1 -> warn;", "inside an object", "systemSide"),
        ("go -> count = 1.5;", "expected int", "one type"),
        ("go -> n = 1;", "no state `n`", "`count`"),
        (r#"go -> warn("{nn}");"#, "no name `nn`", "`n`"),
        ("go(a) -> warn;", "not the event's parameters", "go(int n, text s"),
        ("go -> t.restart();", "cannot `restart`", "`reset`"),
        ("go -> c.send(1);", "takes 0 values", "declared"),
        ("states { int n } go -> n += 1;", "both a state and a value", "rename"),
        ("go -> end;", "no instance", "foreach"),
        ("t -> warn;", "does not say when", "t@300s"),
        ("t@0 -> warn;", "no time at all", "1ns"),
        ("t@5parsecs -> warn;", "not a time", "units"),
        ("foreach (User u) { t@1 \\ u.ok() -> warn; }", "cannot be asked here", "own events"),
        (r"go \ u.ok(count) -> warn;", "cannot use states", "keys"),
        ("foreach (text n) { go -> warn; }", "`n` of this event is int", "one type"),
        ("foreach (text k) from go { go -> warn; }", "cannot begin", "keys"),
        ("foreach (float k) { go -> warn; }", "cannot be a key", "int"),
        ("foreach (int n) { states { int own } } go -> own++;", "no state `own`", "another block"),
        (r"conditions { a = { !a } } go \ a -> warn;", "defined by itself", "circle"),
        ("states { int count } go -> warn;", "declared twice", "another name"),
        ("states { itn x }", "no type `itn`", "`int`"),
        ("states { int x = count } go -> warn;", "constant", "created"),
        ("conditons { }", "no block", "`conditions`"),
        ("actions { systemSide { a = { { } } }", "never closed", "`}`"),
        ("actions { systemSide { a = ruby { } } }", "no language", "python"),
        ("events { e(int x) = {Bank.pay(y)} }", "what `x` is", "argument"),
        ("property p { states { normal { a } } }", "one starting state", "starting"),
    ] {
        let error = Script::parse("test.rules", &format!("{PRELUDE}{rest}")).expect_err(rest);
        assert!(
            error.message().contains(message) && error.hints().concat().contains(hint),
            "{error}"
        );
        assert_eq!(error.line(), Some(2), "{error}");
    }
}

fn dead(rest: &str) -> Vec<String> {
    let script = Script::parse("test.rules", &format!("{PRELUDE}{rest}")).unwrap();
    script.warnings().iter().map(|it| it.message().split_once(": ").unwrap().1.to_owned()).collect()
}

#[test]
fn rules_that_can_never_fire_are_pointed_out() {
    for condition in ["1 > 2", "b && !b", "n > 5 && n < 6", r#"s == "a" && s == "b""#, "count > 0"]
    {
        assert_eq!(dead(&format!(r"go \ {condition} -> warn;")), ["its condition never holds"]);
    }
    assert_eq!(dead(r"go \ count == 1 -> count = 2; go \ count == 2 -> count = 1;").len(), 2);
    assert_eq!(
        dead("t@1 -> c.send(); c -> t.reset();"),
        ["nothing resets `t`", "nothing sends on `c`"]
    );
    assert_eq!(
        dead("foreach (int k) { go -> warn; }"),
        ["no event names all the keys of its block"]
    );
    let automaton = "property p { states { starting { a } normal { b lost } accepting { z } }
        transitions { a -> b [go]  a -> lost [go \\ b]  lost -> a [go]  b -> z [go]  z -> a [go] } }";
    let reasons = [
        "an earlier transition always takes its event",
        "`lost` is never reached",
        "`z` accepts, and is never left",
    ];
    assert_eq!(dead(automaton), reasons);
}

#[test]
fn a_script_that_unfolds_without_bound_is_refused_quickly() {
    let doubling: String = (0..40).map(|n| format!("a{n} = {{ a{0}; a{0} }}", n + 1)).collect();
    let unfolding = format!("actions {{ {doubling} a40 = {{ }} }} go -> a0;");
    for text in [unfolding, format!("go -> {}", "if b ".repeat(9999)), "go -> warn;".repeat(30_000)]
    {
        assert!(Script::parse("test.rules", &format!("{PRELUDE}{text}")).is_err());
    }
}

#[test]
fn a_long_automaton_loads_whatever_the_order_of_its_transitions() {
    let states: String = (1..=3000).map(|n| format!("s{n} ")).collect();
    let moves: String = (0..3000).rev().map(|n| format!("s{n} -> s{} [go] ", n + 1)).collect();
    let states = format!("states {{ starting {{ s0 }} normal {{ {states} }} }}");
    assert!(dead(&format!("property p {{ {states} transitions {{ {moves} }} }}")).is_empty());
}

fn condition() -> impl Strategy<Value = String> {
    let atom =
        "(n|count|n \\+ 1|n \\* count) (<|<=|==|!=|>) ([0-3]|count|1\\.5)|b|s [!=]= \"[ab]\"";
    atom.prop_recursive(3, 8, 2, |inner| {
        (inner.clone(), "&&|&& !|\\|\\|", inner)
            .prop_map(|(a, join, b)| format!("({a}) {join} ({b})"))
    })
}

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn a_rule_that_fires_is_never_called_dead(guard in condition(), update in condition()) {
        let text = format!(r"{PRELUDE} subject: go \ {guard} -> warn; go \ {update} -> count = 2;");
        let script = Script::parse("test.rules", &text).unwrap();
        let mut engine = Engine::new(&script, LIVE);
        for at in 0..72 {
            let text = Value::Text(["a", "b", "c"][at as usize / 12 % 3]);
            let values = &[Value::Int(at % 6 - 1), text, Value::Bool(at / 6 % 2 == 0), text];
            engine.apply(&Event { number: 0, time: Time::ZERO, values, origin: 0 }).unwrap();
        }
        let is_dead = script.warnings().iter().any(|it| it.message().contains("`subject`"));
        prop_assert!(!is_dead || engine.take_findings().is_empty());
    }

    #[test]
    fn a_damaged_script_never_panics(edits in prop::collection::vec(any::<(usize, usize, bool)>(), 1..4)) {
        let bank = include_str!("../../../scenarios/rules/bank.rules");
        let code = bank.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(" ");
        let mut words: Vec<&str> = code.split_inclusive([' ', '(', '.', '@']).filter(|it| *it != " ").collect();
        for (to, from, removes) in edits {
            let (to, from) = (to % words.len(), from % words.len());
            words[to] = if removes { "" } else { words[from] };
        }
        if let Ok(script) = Script::parse("test.rules", &words.concat()) {
            let mut engine = Engine::new(&script, LIVE);
            for at in 0..40 {
                let values = &[Value::Int(at as i64 % 2), Value::Bool(false)][..1 + at / 3 % 2];
                _ = engine.apply(&Event { number: at % 3, time: Time::secs(at as i64 * 70), values, origin: 0 });
            }
        }
    }
}
