use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use simwatch_payloads::{Time, signals::Value};
use simwatch_rules::{Engine, Event, Options};

use crate::support::{LIVE, cases, engine, play, run};

const NESTED: &str = r#"
    events {
        open(User u, Account a)  pay(User u, Account a)  close(User u, Account a)
        audit(User u)  freeze(Account a)  leave(User u)  everything()
    }
    foreach (User u) until leave {
        states { int accounts }
        foreach (Account a) from open until close {
            states { int payments }
            created -> accounts++;
            pay -> payments++;
            audit | freeze | everything -> warn("{u} {a} {payments} of {accounts}");
            ended -> accounts--, warn("{a} ends");
        }
        ended -> warn("{u} ends");
    }"#;

#[test]
fn an_event_reaches_the_instances_that_agree_with_its_keys() {
    let mut engine = engine(NESTED);
    play(&mut engine, "0 open ann x; 0 open bob x; 0 open ann y; 0 pay ann y; 0 pay ann z");
    assert_eq!(play(&mut engine, "1 audit ann"), ["1 ann x 0 of 2", "1 ann y 1 of 2"]);
    assert_eq!(play(&mut engine, "2 freeze x"), ["2 ann x 0 of 2", "2 bob x 0 of 1"]);
    assert_eq!(play(&mut engine, "3 everything").len(), 3);
    assert_eq!(play(&mut engine, "4 leave ann"), ["4 x ends", "4 y ends", "4 ann ends"]);
    assert_eq!(engine.instances(), 2);
}

#[test]
fn an_object_that_is_gone_ends_its_instances_under_every_parent() {
    let mut engine = engine(NESTED);
    play(&mut engine, "0 open 1 1; 0 open 2 1; 0 open 2 2");
    engine.end(Time::secs(1), Some("Account"), Value::Text("1"));
    assert_eq!(play(&mut engine, "1 everything"), ["1 1 ends", "1 1 ends", "1 2 2 0 of 1"]);
    engine.end(Time::secs(2), None, Value::Int(2));
    assert_eq!(engine.instances(), 1);
}

#[test]
fn one_event_may_name_two_instances_of_a_block() {
    let script = r#"events { transfer(text payer, text payee, int sum) }
        foreach (text user) {
            states { int balance = 10 }
            transfer(user, _, sum) -> balance -= sum;
            transfer(_, user, sum) -> balance += sum;
            transfer(user, _, _) \ balance < 0 -> warn("{user} has {balance}");
        }"#;
    assert_eq!(
        run(script, "0 transfer a b 7; 1 transfer b a 17; 2 transfer b c 1"),
        ["2 b has -1"]
    );
}

#[test]
fn a_block_with_two_keys_leaves_nothing_behind() {
    let mut engine = engine(
        "events { lend(int reader, text book)  back(int reader, text book)  ask(int reader) }
        foreach (int reader, text book) until back { lend -> {} ask -> warn(book); }",
    );
    assert_eq!(
        play(&mut engine, "0 lend 1 a; 0 lend 1 b; 0 back 1 a; 0 back 2 a; 0 ask 1; 0 ask 3"),
        ["0 b"]
    );
    play(&mut engine, "1 back 1 b");
    assert_eq!(engine.instances(), 0);
}

#[test]
fn outer_states_can_be_named_past_inner_ones() {
    let script = r#"states { int n = 1 } foreach (A a) { states { int n = 2 } foreach (B b) {
        states { int n = 3 } go(a, b) -> warn(::n, ::a::n, n); } }"#;
    assert_eq!(run(script, "0 go x y"), ["0 123"]);
}

#[test]
fn saved_state_does_not_grow_with_objects_that_have_ended() {
    let script = engine(
        r#"events { come(text who)  go(text who) } foreach (text who) from come until go {
            states { text copy; clock age } come -> copy = who; age@1h -> warn; }"#,
    );
    let mut engine = Engine::new(script.script(), Options::default());
    let mut apply = |number, user: i64| {
        let values = &[Value::Text(&format!("someone.with.a.long.name.{user}@example.org"))];
        engine.apply(&Event { number, time: Time::millis(user), values, origin: 0 }).unwrap();
    };
    (0..50_000)
        .for_each(|user| [(0, user), (1, user - 10)].into_iter().for_each(|it| apply(it.0, it.1)));
    assert_eq!(engine.instances(), 10);
    assert!(engine.save().len() < 2000);
}

#[test]
fn very_many_objects_come_and_go_as_in_a_set() {
    let mut engine = engine(
        r"events { come(text who) go(text who) }
            foreach (text who) from come until go { states { clock c } go -> warn(who); c@1h -> warn; }",
    );
    let names = (0..400_000_u64).map(|n| n * n % 1_000_003 % 90_000).map(|user| match user % 3 {
        0 => user.to_string(),
        1 => format!("u{user}"),
        _ => format!("{user:->width$}", width = 8 + user as usize % 100),
    });
    let names: Vec<String> = names.collect();
    let values: Vec<_> = names.iter().map(|name| [Value::Text(name)]).collect();
    let event = |(at, values)| Event { number: at % 5 % 2, time: Time::ZERO, values, origin: 0 };
    let events: Vec<_> = values.iter().map(|it| &it[..]).enumerate().map(event).collect();
    let (earlier, later) = events.split_at(300_000);
    engine.apply_all(earlier).unwrap();
    engine = Engine::restore(engine.script(), LIVE, &engine.save()).unwrap();
    engine.apply_all(later).unwrap();

    let (mut present, mut left) = (BTreeSet::new(), Vec::new());
    for (event, name) in events.iter().zip(&names) {
        match event.number {
            0 => _ = present.insert(name),
            _ => left.extend(present.take(name)),
        }
    }
    assert!(engine.take_findings().iter().map(|it| &it.1.message).eq(left));
    assert!(engine.instances() == present.len() && present.len() > 40_000);
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn keys_are_equal_exactly_when_their_texts_are(
        keys in prop::collection::vec("-?[0-2]{0,3}|[0-1]{7,9}|[29]{18,20}|[aé\0]{0,9}", 1..60),
    ) {
        let mut engine = engine("foreach (text k) { states { int n } go(k) -> n++, warn(n); }");
        let mut counts = BTreeMap::new();
        for (at, key) in keys.iter().chain(&keys).enumerate() {
            let number = key.parse().ok().filter(|it: &i64| at % 2 == 0 && it.to_string() == *key);
            let values = &[number.map_or(Value::Text(key), Value::Int)];
            engine.apply(&Event { number: 0, time: Time::ZERO, values, origin: 0 }).unwrap();
            let count = counts.entry(key).and_modify(|count| *count += 1).or_insert(1);
            prop_assert_eq!(&engine.take_findings()[0].1.message, &count.to_string());
        }
    }

    #[test]
    fn nested_instances_agree_with_a_plain_list(
        events in prop::collection::vec((0..7_usize, 0..3_u8, 0..3_u8), 1..60),
    ) {
        let (mut engine, mut accounts) = (engine(NESTED), Vec::<(u8, u8, u32)>::new());
        for (kind, user, account) in events {
            let found = accounts.iter().position(|it| (it.0, it.1) == (user, account));
            let line = match (kind, found) {
                (0 | 1, None) => { accounts.push((user, account, 0)); format!("open {user} {account}") }
                (0 | 1, Some(at)) => { accounts[at].2 += 1; format!("pay {user} {account}") }
                (2, _) => { found.map(|at| accounts.remove(at)); format!("close {user} {account}") }
                (3, _) => { accounts.retain(|it| it.0 != user); format!("leave {user}") }
                (4, _) => format!("audit {user}"),
                (5, _) => format!("freeze {account}"),
                _ => "everything".to_owned(),
            };
            let mut said = play(&mut engine, &format!("0 {line}"));
            said.retain(|message| !message.ends_with("ends"));
            said.sort();
            let reached = accounts.iter().filter(|it| [it.0 == user, it.1 == account, true].get(kind.wrapping_sub(4)) == Some(&true));
            let mut expected: Vec<_> = reached.map(|(u, a, payments)| {
                format!("0 {u} {a} {payments} of {}", accounts.iter().filter(|it| it.0 == *u).count())
            }).collect();
            expected.sort();
            prop_assert_eq!(said, expected);
        }
    }
}
