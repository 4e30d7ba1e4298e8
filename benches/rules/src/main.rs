//! Times `scenarios/rules/bank.rules` in process, on users picked at random.
//!
//!     cargo run --release --manifest-path benches/rules/Cargo.toml -- [USERS]

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use cpu_time::ThreadTime;
use simwatch_payloads::{Time, signals::Value};
use simwatch_rules::{Engine, Event, Options, Script};

const LOGIN: usize = 0;
const LOGOUT: usize = 1;
const TRANSACTION: usize = 2;
const BATCH: usize = 4096;
const ROUNDS: usize = 5;
const EVENTS_PER_ROUND: usize = 500 * BATCH;

#[derive(Clone, Copy, Debug)]
enum Key {
    Number,
    Name,
    Email,
    Uuid,
}

struct Bank {
    engine: Engine,
    key: Key,
    now: Time,
    step: Time,
}

impl Bank {
    /// A user is heard of every 60 s on average, so that some idle timers fire.
    fn new(script: &Script, key: Key, users: u64) -> Self {
        let (engine, step) = (Engine::new(script, Options::default()), 60_000_000_000 / users);
        Self { engine, key, now: Time::ZERO, step: Time::nanos(step as i64) }
    }

    /// Returns the CPU and wall time in the engine. Making the events is not timed.
    fn apply(&mut self, events: &[(usize, u64)], is_batched: bool) -> [Duration; 2] {
        let mut text = String::new();
        for (_, user) in events {
            let mixed = user.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            _ = match self.key {
                Key::Number => writeln!(text),
                Key::Name => writeln!(text, "u{user}"),
                Key::Email => writeln!(text, "user{user}@example.org"),
                Key::Uuid => writeln!(text, "{mixed:016x}-4000-8000-{user:09x}"),
            };
        }
        let values = Vec::from_iter(events.iter().zip(text.lines()).map(|((_, user), name)| {
            let user = if name.is_empty() { Value::Int(*user as i64) } else { Value::Text(name) };
            [user, Value::Bool(fastrand::u8(..5) > 0)]
        }));
        let events = Vec::from_iter(events.iter().zip(&values).map(|(&(number, _), values)| {
            self.now += self.step;
            let values = &values[..1 + usize::from(number == TRANSACTION)];
            Event { number, time: self.now, values, origin: 0 }
        }));
        let (cpu, wall) = (ThreadTime::now(), Instant::now());
        match is_batched {
            true => self.engine.apply_all(&events),
            false => events.iter().try_for_each(|event| self.engine.apply(event)),
        }
        .unwrap();
        [cpu.elapsed(), wall.elapsed()]
    }

    /// Millions of events a second, by CPU and by wall time, in the median round.
    fn rates(&mut self, users: u64, is_batched: bool) -> [f64; 2] {
        let mut rounds = [[Duration::ZERO; 2]; ROUNDS];
        for round in &mut rounds {
            for _ in 0..EVENTS_PER_ROUND / BATCH {
                let [cpu, wall] = self.apply(&traffic(users), is_batched);
                *round = [round[0] + cpu, round[1] + wall];
            }
        }
        rounds.sort();
        rounds[ROUNDS / 2].map(|time| EVENTS_PER_ROUND as f64 / time.as_secs_f64() / 1e6)
    }
}

/// Eight events in ten are transactions. A user who logs out is back a few events later.
fn traffic(users: u64) -> Vec<(usize, u64)> {
    let mut events = Vec::new();
    while events.len() < BATCH {
        let leaver = fastrand::u64(..users);
        events.push((LOGOUT, leaver));
        events.extend((0..8).map(|_| (TRANSACTION, fastrand::u64(..users))));
        events.push((LOGIN, leaver));
    }
    events.split_off(events.len() - BATCH)
}

fn resident_megabytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    line.and_then(|line| line.split_whitespace().next()?.parse().ok()).unwrap_or(f64::NAN) / 1024.0
}

fn main() {
    let users: u64 = std::env::args().nth(1).map_or(1_000_000, |it| it.parse().expect("a number"));
    let script =
        Script::parse("bank", include_str!("../../../scenarios/rules/bank.rules")).unwrap();
    fastrand::seed(1);

    let mut bank = Bank::new(&script, Key::Uuid, 1000);
    for first in (0..10_000_000).step_by(1000) {
        let visit = |user: u64| [(LOGIN, user + 1000), (LOGOUT, user)];
        bank.apply(&Vec::from_iter((first..first + 1000).flat_map(visit)), true);
        if let passed @ (100_000 | 10_000_000) = first + 1000 {
            let (live, memory) = (bank.engine.instances(), resident_megabytes());
            println!("{passed:>8} users have come, {live} are live: {memory:.1} MB resident");
        }
    }

    println!("\nmillion events a second, by CPU time (and by wall time)");
    println!("key         live       apply_all         apply   resident    save   restore");
    for key in [Key::Number, Key::Name, Key::Email, Key::Uuid] {
        let mut bank = Bank::new(&script, key, users);
        let logins = Vec::from_iter((0..users).map(|user| (LOGIN, user)));
        logins.chunks(BATCH).for_each(|batch| _ = bank.apply(batch, true));
        drop(logins);
        let [[cpu, wall], [plain_cpu, plain_wall]] = [true, false].map(|it| bank.rates(users, it));
        let (live, memory, start) =
            (bank.engine.instances(), resident_megabytes(), ThreadTime::now());
        let saved = bank.engine.save();
        let (saving, start) = (start.elapsed().as_millis(), ThreadTime::now());
        let restored = Engine::restore(&script, Options::default(), &saved).unwrap();
        let restoring = start.elapsed().as_millis();
        assert_eq!(restored.reports(), bank.engine.reports());
        println!(
            "{:<6} {live:>9}   {cpu:>5.1} ({wall:>5.1})   {plain_cpu:>5.1} ({plain_wall:>4.1})   \
             {memory:>5.0} MB {saving:>5} ms {restoring:>5} ms",
            format!("{key:?}"),
        );
    }
}
