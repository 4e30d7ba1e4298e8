use crate::support::{engine, play, report, run};

#[test]
fn a_script_in_larvas_own_style_loads() {
    let mut engine = engine(
        r"GLOBAL { FOREACH (Loan l) {
          VARIABLES { Clock due; }
          EVENTS {
            lent(Loan x) = {x.start()} where {l = x;}
            back() = {Loan x.finish()} where {l = x;}
            late() = {due@30}
          }
          PROPERTY onTime {
            STATES { ACCEPTING { done } BAD { overdue } NORMAL { out } STARTING { idle } }
            TRANSITIONS {
              idle -> out [lent \\ due.reset();]  out -> done [back \\ due.off();]
              out -> overdue [late]
            } } } }",
    );
    let found = play(&mut engine, "0 lent a; 5 lent b; 20 back a; 100 back b");
    assert_eq!(found, ["35 bad state `overdue` after `due` in `out`, l = b"]);
    assert_eq!((engine.instances(), report(&engine, "onTime").warnings), (1, 1));
    assert!(engine.script().warnings().is_empty());
}

#[test]
fn only_the_first_matching_transition_is_taken_and_bad_states_go_on() {
    let script = r#"events { step(int n) }
        property p {
            states { starting { a { warn("in a") } } normal { b } bad { c { warn("in c") } } }
            transitions {
                a -> b [step \ n > 0 \ warn("to b")]
                a -> c [step]
                b -> c [step \\ warn("to c");]
                c -> a [step \ n == 9]
            }
        }"#;
    let bad = "2 bad state `c` after `step` in `b`";
    let all = ["1 in a", "1 to b", "2 to c", bad, "2 in c", "4 in a"];
    assert_eq!(run(script, "1 step 1; 2 step 1; 3 step 1; 4 step 9"), all);
}

#[test]
fn automata_talk_over_channels() {
    let script = r#"GLOBAL {
        VARIABLES { Channel alarm; }
        EVENTS { fail(User u) = {u.fail()}  raised(String why) = {alarm.receive(why)} }
        PROPERTY watch {
            STATES { BAD { raised } STARTING { calm } }
            TRANSITIONS { calm -> raised [raised \ why == "twice"] }
        }
        FOREACH (User u) { PROPERTY count {
            STATES { NORMAL { one } STARTING { none } }
            TRANSITIONS { none -> one [fail]  one -> none [fail \\ alarm.send("twice");] }
        } } }"#;
    let found = run(script, "0 fail a; 1 fail b; 2 fail a");
    assert_eq!(found, ["2 bad state `raised` after `alarm` in `calm`"]);
}

#[test]
fn an_instance_ends_once_all_its_automata_accept() {
    let property = |name: &str| {
        format!(
            "property {name} {{ states {{ starting {{ s }} accepting {{ t }} }} transitions {{ s -> t [{name}(k)] }} }}"
        )
    };
    let mut engine = engine(&format!("foreach (int k) {{ {} {} }}", property("p"), property("q")));
    play(&mut engine, "0 p 1; 0 p 1; 0 q 2");
    assert_eq!(engine.instances(), 2);
    play(&mut engine, "0 q 1");
    assert_eq!(engine.instances(), 1);
}
