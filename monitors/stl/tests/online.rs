use proptest::prelude::*;
use simwatch_monitors::{Semantics, Verdict};
use simwatch_payloads::signals::{Trace, Value};
use simwatch_stl::{Answer, Formula, OnlineMonitor, OnlineOptions};

use crate::{
    cases::{Case, case, config, short_case},
    reference::{After, Grid},
    same,
};

fn answers(text: &str, values: &[f64]) -> Vec<Answer> {
    let mut monitor = OnlineMonitor::new(text).unwrap();
    values
        .iter()
        .enumerate()
        .map(|(time, x)| monitor.update(time as f64, &[("x", *x)]).unwrap())
        .collect()
}

#[test]
fn the_first_example_reports_its_violation_at_three() {
    let answers = answers("G[0, 10](x > 5)", &[12.0, 9.0, 7.0, 4.0, 6.0]);
    assert_eq!(answers.iter().position(|answer| answer.resolved && !answer.satisfied), Some(3));
    assert_eq!((answers[2].lower, answers[2].upper), (f64::NEG_INFINITY, 2.0));
    assert_eq!((answers[3].time, answers[3].value), (0.0, -1.0));
}

#[test]
fn an_answer_is_about_the_instant_one_horizon_back() {
    let answers = answers("F[3,3](x > 0)", &[-1.0, -2.0, -3.0, 4.0, -5.0]);
    assert!(
        answers[..3]
            .iter()
            .all(|answer| answer.time == 0.0 && !answer.resolved && !answer.satisfied)
    );
    assert_eq!([3, 4].map(|n| (answers[n].time, answers[n].value)), [(0.0, 4.0), (1.0, -5.0)]);
}

#[test]
fn a_deadline_expires_with_no_sample() {
    let mut monitor = OnlineMonitor::new("G(ask > 0 -> F[0,2] reply > 0)").unwrap();
    monitor.update(0.0, &[("ask", 1.0), ("reply", -1.0)]).unwrap();
    monitor.update(1.0, &[("ask", -1.0)]).unwrap();
    assert_eq!(monitor.advance_to(1.9).unwrap().unwrap().verdict(), Verdict::Inconclusive);
    assert_eq!(monitor.advance_to(2.0).unwrap().unwrap().verdict(), Verdict::Violated);
}

#[test]
fn enums_and_truth_values_come_as_values() {
    let mut monitor = OnlineMonitor::new("G(open -> gear == Park)").unwrap();
    let mut update = |time, open, gear| {
        monitor
            .update_values(time, &[("open", Value::Bool(open)), ("gear", Value::Text(gear))])
            .unwrap()
    };
    assert!(!update(0.0, true, "Park").resolved && !update(1.0, false, "Drive").resolved);
    assert_eq!(update(2.0, true, "Drive").verdict(), Verdict::Violated);
}

#[test]
fn bad_samples_are_refused_and_leave_the_monitor_usable() {
    let mut monitor = OnlineMonitor::new("G[0,1](speed > 0)").unwrap();
    let mut refusal =
        |time, name| monitor.update(time, &[(name, 1.0)]).map_err(|error| error.to_string());
    assert!(refusal(0.0, "sped").unwrap_err().contains("`sped`"));
    assert!(refusal(f64::NAN, "speed").unwrap_err().contains("finite"));
    refusal(2.0, "speed").unwrap();
    assert!(refusal(1.0, "speed").unwrap_err().contains("backwards at sample 1"));
    assert!(refusal(2.0, "speed").unwrap_err().contains("`repeated_times`"));
    assert!(refusal(1e300, "speed").unwrap_err().contains("too large"));
    assert!(refusal(3.0, "speed").unwrap().satisfied);
    assert!(monitor.update_packed(4.0, &[]).is_err());
    monitor.reset();
    assert_eq!(monitor.finish()[0].verdict(), Verdict::Inconclusive);
}

#[test]
fn tenths_of_a_second_lose_no_sample_however_late() {
    for (first, origin) in [(0.0, 0.0), (0.0, 3e7), (0.0, 1.7e9), (1.7e9, 1.7e9)] {
        let mut monitor = OnlineMonitor::new("O[0.3,0.3](x > 0)").unwrap();
        monitor.update_packed(first, &[0.0]).unwrap();
        for step in 1..200 {
            let answer =
                monitor.update_packed(origin + f64::from(step) * 0.1, &[step.into()]).unwrap();
            assert!(step < 4 || answer.value == f64::from(step - 3), "{origin} {step}");
        }
    }
}

#[test]
fn rows_of_one_batch_may_share_a_time() {
    let mut monitor = OnlineMonitor::new("G[0,1](x > 0)").unwrap();
    let rows = Trace::from_signal([0.0, 1.0, 1.0], "x", [1.0, 2.0, -3.0]).unwrap();
    assert_eq!(monitor.update_batch(&rows).unwrap().unwrap().value, -3.0);
}

fn monitor(case: &Case) -> OnlineMonitor {
    let options = OnlineOptions { repeated_times: case.repeats_times(), time_base: None };
    OnlineMonitor::with_options(&case.formula(), options).unwrap()
}

fn update(monitor: &mut OnlineMonitor, (time, [x, y]): (i64, [f64; 2])) -> Answer {
    monitor.update(time as f64, &[("x", x), ("y", y)]).unwrap()
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn every_answer_is_sound_and_the_first_comes_as_early_as_it_can(case in short_case()) {
        let whole = Grid::new(&case.rows, case.semantics).at_rows(&case.tree, After::Missing);
        let (mut monitor, mut settled) = (monitor(&case), 0);
        for (index, row) in case.rows.iter().enumerate() {
            let (answer, drained) = (update(&mut monitor, *row), monitor.drain());
            // Until it has seen a later time, a monitor cannot tell that times will not repeat.
            let so_far = Grid::new(&case.rows[..=index], case.semantics).at_rows(&case.tree, After::More(case.repeats_times()));
            if settled + drained.len() == 0 {
                prop_assert_eq!(answer.time, case.rows[0].0 as f64);
                prop_assert!(answer.lower <= so_far[0].lower && so_far[0].upper <= answer.upper, "{answer:?} at {index}");
                // The reference's held grid also knows the rest of the present instant, after an edge.
                let has_edge = ["rise", "fall"].iter().any(|edge| case.tree.to_string().contains(edge));
                if case.semantics == Semantics::Discrete || !(case.repeats_times() || has_edge) {
                    prop_assert_eq!(answer.verdict(), so_far[0].verdict(), "at {}", index);
                    let pending = monitor.pending().unwrap();
                    prop_assert_eq!((pending.lower, pending.upper), (so_far[0].lower, so_far[0].upper), "at {}", index);
                }
            }
            for (offset, each) in drained.iter().enumerate() {
                let known = whole[settled + offset];
                prop_assert_eq!((each.lower, each.upper, each.verdict()), (known.lower, known.upper, known.verdict()));
                prop_assert!(answer.verdict() >= each.verdict());
                prop_assert!(!answer.resolved || !each.resolved || answer.upper <= each.upper || answer.lower <= each.lower);
            }
            settled += drained.len();
        }
    }
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn online_equals_offline(
        case in prop_oneof![short_case(), case(Semantics::Discrete, 600, 90), case(Semantics::Held, 600, 30)],
        batch in prop::option::of(1..40_usize),
    ) {
        let (formula, trace, mut monitor, mut answers) = (case.formula(), case.trace(), monitor(&case), Vec::new());
        for rows in case.rows.chunks(batch.unwrap_or(1)) {
            if batch.is_some() {
                monitor.update_batch(&Case { rows: rows.to_vec(), ..case.clone() }.trace()).unwrap();
            } else {
                update(&mut monitor, rows[0]);
            }
            answers.extend(monitor.drain());
        }
        answers.extend(monitor.finish());
        let signal = formula.robustness_signal(&trace).unwrap();
        prop_assert!(answers.len() == signal.len() || answers.len() == 1 && case.tree.to_string().contains("inf]"));
        for ((answer, value), row) in answers.iter().zip(signal).zip(&case.rows) {
            prop_assert!(same(answer.value, value) && answer.time == row.0 as f64, "{answer:?} is not {value} at {}", row.0);
        }
        prop_assert_eq!(answers[0].verdict(), formula.check(&trace).unwrap().verdict);
    }
}

#[test]
fn a_monitor_that_is_never_drained_keeps_only_recent_answers() {
    let mut monitor = OnlineMonitor::new("H[0,2](x > 0)").unwrap();
    let times: Vec<f64> = (0..20_000).map(f64::from).collect();
    monitor.update_batch(&Trace::from_signal(&times, "x", &times[..]).unwrap()).unwrap();
    assert_eq!(monitor.clone().drain().len(), 20_000);
    for time in 20_000..50_000 {
        monitor.update_packed(time.into(), &[1.0]).unwrap();
    }
    let kept = monitor.drain();
    assert!((4096..=8192).contains(&kept.len()) && kept[kept.len() - 1].time == 49_999.0);
}

#[test]
fn dense_time_is_refused_online() {
    let dense = Formula::parse("x > 0").unwrap().with_semantics(Semantics::Dense);
    assert!(OnlineMonitor::with_options(&dense, OnlineOptions::default()).is_err());
}
