use proptest::{prelude::ProptestConfig, test_runner::RngSeed};
use simwatch_monitors::MonitorReport;
use simwatch_payloads::{Time, signals::Value};
use simwatch_rules::{Engine, Event, Options, Script};

pub(crate) const LIVE: Options =
    Options { keep_all_findings: true, queue_findings: true, queue_actions: true };

pub(crate) fn cases(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

#[track_caller]
pub(crate) fn engine(script: &str) -> Engine {
    Engine::new(&Script::parse("test.rules", script).unwrap(), LIVE)
}

/// Calls `then` with the event that `line` spells, as in `1.5 login ann`.
pub(crate) fn with_event<T>(script: &Script, line: &str, then: impl FnOnce(Event<'_>) -> T) -> T {
    let words: Vec<&str> = line.split_whitespace().collect();
    let values = words[2..].iter().map(|word| {
        let typed = word.parse().map(Value::Int).ok().or(word.parse().map(Value::Bool).ok());
        typed.or(word.parse().map(Value::Float).ok()).unwrap_or(Value::Text(word))
    });
    let number = script.event_number(words[1]).expect(line);
    let time = Time::from_secs_f64(words[0].parse().unwrap());
    then(Event { number, time, values: &values.collect::<Vec<_>>(), origin: 0 })
}

/// Applies events with `;` between, and gives each warning as its time and message. A time alone
/// only passes. The engine is saved and restored before each, which must make no difference.
#[track_caller]
pub(crate) fn play(engine: &mut Engine, events: &str) -> Vec<String> {
    let script = engine.script().clone();
    for line in events.split(';').map(str::trim) {
        *engine = Engine::restore(&script, LIVE, &engine.save()).unwrap();
        match line.parse() {
            Ok(seconds) => engine.advance_to(Time::from_secs_f64(seconds)),
            Err(_) => with_event(&script, line, |event| engine.apply(&event)).unwrap(),
        }
    }
    let findings = engine.take_findings().into_iter();
    findings.map(|(_, it)| format!("{} {}", it.time.as_secs_f64(), it.message)).collect()
}

#[track_caller]
pub(crate) fn run(script: &str, events: &str) -> Vec<String> {
    play(&mut engine(script), events)
}

#[track_caller]
pub(crate) fn report(engine: &Engine, name: &str) -> MonitorReport {
    engine.reports().into_iter().find(|report| report.name == name).expect(name)
}
