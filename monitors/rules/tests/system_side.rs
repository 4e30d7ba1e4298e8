use simwatch_monitors::Verdict;
use simwatch_payloads::Time;
use simwatch_rules::{Answers, Call, Engine, Event, Language, Moment, Routine};

use crate::support::{engine, play, report, with_event};

const LIBRARY: &str = r#"
    events { borrow(Reader r, Book b)  join(Reader r)  inspect() }
    conditions { systemSide { barred = { return r.isBarred(); } } }
    actions { systemSide { refuse = { if (true) { r.refuse(b, "}"); } } } }
    foreach (Reader r) {
        states { int loans; timer idle }
        ban: borrow \ loans >= 1 && barred -> refuse, warn("{r} is barred");
        borrow -> loans++, idle.reset();
        late: idle@10 -> r.remind(loans);
        sweep: inspect \ r.isGone() -> end;
    }"#;

fn spelled(routines: &[Routine], calls: &[Call]) -> Vec<String> {
    let spell = |call: &Call| {
        let arguments: Vec<_> = call.arguments.iter().map(|it| it.to_string()).collect();
        format!("{}({}) to {}", routines[call.number].name, arguments.join(", "), call.origin)
    };
    calls.iter().map(spell).collect()
}

/// Applies an event from `origin` with `answer` to each question, and gives the questions.
fn converse(engine: &mut Engine, origin: u64, line: &str, answer: Option<bool>) -> Vec<String> {
    let script = engine.script().clone();
    with_event(&script, line, |event| {
        let (event, mut answers) = (Event { origin, ..event }, Answers::default());
        let questions = engine.questions(&event, &answers).unwrap();
        questions.iter().for_each(|question| answers.insert(question, answer));
        assert_eq!(engine.questions(&event, &answers).unwrap(), []);
        engine.apply_answered(&event, &answers).unwrap();
        spelled(script.conditions(), &questions)
    })
}

#[test]
fn the_system_is_asked_only_what_the_guards_leave_open() {
    let mut engine = engine(LIBRARY);
    let needs: Vec<_> = engine.script().events().iter().map(|it| (it.asks, it.acts)).collect();
    assert_eq!(needs, [(true, true), (false, false), (true, false)]);
    assert!(converse(&mut engine, 7, "0 borrow ann b1", Some(true)).is_empty());
    assert_eq!(converse(&mut engine, 8, "1 borrow ann b2", Some(true)), ["barred(ann) to 8"]);
    converse(&mut engine, 9, "2 borrow bob b3", None);
    assert_eq!(play(&mut engine, "11"), ["1 ann is barred"]);
    let actions = engine.take_actions();
    assert_eq!(
        spelled(engine.script().actions(), &actions),
        ["refuse(ann, b2) to 8", "remind(ann, 2) to 8"]
    );
    assert_eq!(actions[1].time, Time::secs(11));
    assert_eq!(report(&engine, "late").summary.number("remind"), Some(1.0));

    let asked = converse(&mut engine, 1, "11 inspect", Some(true));
    assert_eq!(asked, ["isGone(ann) to 8", "isGone(bob) to 9"]);
    assert_eq!(engine.instances(), 0);
}

#[test]
fn a_guard_that_an_earlier_rule_changes_rules_nothing_out() {
    let mut engine = engine(
        r"foreach (User u) from add { states { int n; int m } created -> m = 1;
            add(u) -> n++; a: add \ n == 1 && u.a() -> warn; b: add \ m == 1 && u.b() -> warn; }",
    );
    assert_eq!(converse(&mut engine, 0, "0 add x", Some(true)), ["a(x) to 0", "b(x) to 0"]);
    assert_eq!(play(&mut engine, "0"), ["0 a, u = x", "0 b, u = x"]);
}

#[test]
fn an_unanswered_question_makes_only_its_own_requirement_inconclusive() {
    let mut engine = engine(LIBRARY);
    converse(&mut engine, 0, "0 borrow ann b1", None);
    converse(&mut engine, 0, "1 borrow ann b2", None);
    assert!(report(&engine, "ban").inconclusive.unwrap().contains("`barred` was not answered"));
    assert_eq!(report(&engine, "late").verdict(), Verdict::Satisfied);
}

#[test]
fn program_points_say_where_each_value_comes_from() {
    let engine = engine(
        "events {
            add(User u2, Account a) = {execution Account a.new(User u2)}
            paid(text who, bool ok) = java {bank.User u.pay(*, ..) uponReturning(ok)} where { who = u.id().name; }
                python {bank.pay(who) uponReturning(ok)}
        } add | paid -> warn;",
    );
    let [add, paid] = engine.script().events() else { panic!() };
    let point = &add.points[0];
    assert_eq!(
        (point.class.as_deref(), point.target.as_deref(), &*point.method),
        (Some("Account"), Some("a"), "new")
    );
    let [java, python] = &paid.points[..] else { panic!() };
    assert_eq!(
        (java.moment, java.has_more_arguments, &java.arguments[..]),
        (Moment::Return, true, &[None][..])
    );
    assert_eq!(java.values[0].members, [("id".to_owned(), true), ("name".to_owned(), false)]);
    assert_eq!((python.language, python.class.as_deref()), (Some(Language::Python), Some("bank")));
}
