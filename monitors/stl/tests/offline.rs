use proptest::prelude::*;
use simwatch_monitors::{Interval, Semantics, Verdict};
use simwatch_payloads::{
    Time,
    signals::{Column, Presence, TimeBase, Trace, Values},
};
use simwatch_stl::Formula;

use crate::{
    cases::{Case, case, config, short_case},
    reference::{After, Grid},
    same, trace,
};

fn verdict(text: &str, semantics: Semantics, trace: &Trace<'_>) -> Verdict {
    Formula::parse(text).unwrap().with_semantics(semantics).check(trace).unwrap().verdict
}

#[test]
fn the_first_example_is_violated_by_one() {
    let speeds = trace(&[("speed", &[12.0, 9.0, 7.0, 4.0, 6.0])]);
    for semantics in Semantics::ALL {
        let formula = Formula::parse("G (speed > 5)").unwrap().with_semantics(semantics);
        assert_eq!(formula.robustness(&speeds), Ok(-1.0));
        assert_eq!(formula.robustness_signal(&speeds).unwrap(), [-1.0, -1.0, -1.0, -1.0, 1.0]);
        assert_eq!(formula.check(&speeds).unwrap().verdict, Verdict::Violated);
    }
}

#[test]
fn violations_end_where_each_time_model_says() {
    let speeds = trace(&[("speed", &[12.0, 9.0, 7.0, 3.0, 7.0])]);
    for (semantics, start, end) in
        [(Semantics::Discrete, 3.0, 3.0), (Semantics::Held, 3.0, 4.0), (Semantics::Dense, 2.5, 3.5)]
    {
        let formula = Formula::parse("speed > 5").unwrap().with_semantics(semantics);
        assert_eq!(formula.violations(&speeds).unwrap(), [Interval { start, end }], "{semantics}");
    }
}

#[test]
fn dense_ties_are_decided_in_boolean_logic() {
    let ramp = trace(&[("x", &[-1.0, 3.0, 0.5])]);
    for (text, holds) in [
        ("G(x != 0)", false),
        ("F(x == 0)", true),
        ("G(x > 0 | x <= 0)", true),
        ("G(x > 0 | x < 0)", false),
        ("G(abs(x) > 0)", false),
        ("G(abs(x) >= 0)", true),
        ("x < 2 U x >= 2", true),
        ("F(x >= 3)", true),
        ("F(x > 3)", false),
    ] {
        assert_eq!(verdict(text, Semantics::Dense, &ramp) == Verdict::Satisfied, holds, "{text}");
    }
}

#[test]
fn dense_terms_keep_their_corners_and_curved_ones_are_refused() {
    let crossing = trace(&[("x", &[-1.0, 3.0]), ("y", &[3.0, -1.0])]);
    let dense =
        |text| Formula::parse(text).unwrap().with_semantics(Semantics::Dense).robustness(&crossing);
    assert_eq!(dense("G(max(x, y) > 0)"), Ok(1.0));
    assert_eq!(dense("F(2 * min(x, y) / sqrt(16) - abs(x - y) > 0)"), Ok(0.5));
    for text in ["G(x * y > 0)", "1 / x > 0", "X(x > 0)"] {
        assert!(dense(text).unwrap_err().to_string().contains("`held`"), "{text}");
    }
}

#[test]
fn rows_of_one_time_all_count_in_every_time_model() {
    let repeated =
        Trace::from_signal([0.0, 0.0, 1.0, 1.0, 1.0, 2.0], "x", [1.0, 5.0, 2.0, -3.0, 2.0, 4.0])
            .unwrap();
    for semantics in Semantics::ALL {
        let formula = Formula::parse("G[0,1](x > 0)").unwrap().with_semantics(semantics);
        assert_eq!(formula.robustness(&repeated), Ok(-3.0), "{semantics}");
        assert_eq!(formula.check(&repeated).unwrap().verdict, Verdict::Violated);
    }
}

#[test]
fn a_missing_value_matters_only_where_it_could_change_the_answer() {
    let holed =
        trace(&[("x", &[f64::NAN, 2.0, 2.0, f64::NAN, 2.0]), ("y", &[1.0, 1.0, 1.0, 1.0, -1.0])]);
    for semantics in Semantics::ALL {
        assert_eq!(verdict("G(x > 0)", semantics, &holed), Verdict::Inconclusive);
        assert_eq!(
            verdict("G(x > 0 | y > 0)", semantics, &holed) == Verdict::Satisfied,
            semantics != Semantics::Dense
        );
        assert_eq!(verdict("G(x > 0 & y > 0)", semantics, &holed), Verdict::Violated);
        assert_eq!(verdict("G[1,2](x > 0)", semantics, &holed), Verdict::Satisfied);
    }
    let error = Formula::parse("G(x > 0)").unwrap().robustness(&holed).unwrap_err();
    assert!(error.message().ends_with("`x` has no value at 0"), "{error}");
}

#[test]
fn no_samples_is_inconclusive() {
    let (formula, empty) = (Formula::parse("G(x > 0)").unwrap(), trace(&[("x", &[])]));
    assert_eq!(formula.check(&empty).unwrap().reason.unwrap(), "there are no samples");
    assert_eq!(formula.robustness_signal(&empty), Ok(Vec::new()));
    assert!(formula.robustness(&empty).is_err());
}

#[test]
fn empty_cells_are_no_samples() {
    use Presence::{Held, Missing, Sample};
    let sparse = |values: [f64; 4], presence: [Presence; 4]| {
        Column::sparse(Values::Float(values.to_vec().into()), presence.to_vec())
    };
    let merged = trace(&[("z", &[0.0; 4])])
        .with_signal("x", sparse([1.0, 1.0, 5.0, 5.0], [Sample, Held, Sample, Held]))
        .and_then(|trace| {
            trace.with_signal(
                "y",
                sparse([f64::NAN, 2.0, 2.0, 3.0], [Missing, Sample, Held, Sample]),
            )
        })
        .unwrap();
    let signal = |text, semantics| {
        Formula::parse(text).unwrap().with_semantics(semantics).robustness_signal(&merged).unwrap()
    };
    assert_eq!(signal("x > 0", Semantics::Discrete), [1.0, 5.0]);
    assert_eq!(signal("x > z", Semantics::Discrete), [1.0, 1.0, 5.0, 5.0]);
    assert_eq!(signal("x > z", Semantics::Dense), [1.0, 3.0, 5.0, 5.0]);
    // That `y` starts later is no doubt about `G`, but it hides no violation by `x` either.
    assert_eq!(Formula::parse("G(x + y > 0)").unwrap().robustness(&merged), Ok(3.0));
    assert_eq!(verdict("G(x + y > 0)", Semantics::Discrete, &merged), Verdict::Satisfied);
    assert_eq!(
        verdict("G(y > 0 & (x > 1 | X(y > 1.5) -> x > 9))", Semantics::Discrete, &merged),
        Verdict::Violated
    );
    assert_eq!(verdict("x + y > 0", Semantics::Discrete, &merged), Verdict::Inconclusive);
}

#[test]
fn bounds_may_have_units_and_may_fall_between_ticks() {
    let millis = Trace::from_ticks(TimeBase::unitless(0), vec![0, 2, 4])
        .unwrap()
        .with_signal("x", [4.0, 2.0, 0.0])
        .unwrap();
    let robustness = |text, semantics, trace| {
        Formula::parse(text).unwrap().with_semantics(semantics).robustness(trace)
    };
    assert_eq!(robustness("G[0,3.9](x > 0)", Semantics::Discrete, &millis), Ok(2.0));
    assert_eq!(
        robustness("F[2.1,2.9](x > 0)", Semantics::Discrete, &millis),
        Ok(f64::NEG_INFINITY)
    );
    assert_eq!(robustness("F[1.9,3.9](x > 0)", Semantics::Held, &millis), Ok(4.0));
    assert_eq!(robustness("G[0,2.5](x > 0)", Semantics::Dense, &millis), Ok(1.5));
    assert!(
        robustness("G[0,2ms](x > 0)", Semantics::Discrete, &millis)
            .unwrap_err()
            .to_string()
            .contains("--time-unit")
    );
    let known = millis.clone().with_time_unit(Time::millis(1));
    for text in ["G[0,2ms](x > 0)", "G[0 s:2000 us](x > 0)", "G[0,0.002](x > 0)"] {
        assert_eq!(robustness(text, Semantics::Discrete, &known), Ok(2.0), "{text}");
    }
}

#[test]
fn a_bound_that_no_decimal_can_state_still_hits_its_sample() {
    let times: Vec<f64> = (0..90).map(|frame| f64::from(frame) / 30.0).collect();
    let frames =
        Trace::from_signal(&times, "x", (0..90).map(f64::from).collect::<Vec<_>>()).unwrap();
    let signal =
        Formula::parse("F[1/30, 1/30](x > 0)").unwrap().robustness_signal(&frames).unwrap();
    assert_eq!(signal[..89], (1..90).map(f64::from).collect::<Vec<_>>());
}

fn equals_the_definition(case: &Case) -> Result<(), TestCaseError> {
    let (formula, trace, grid) =
        (case.formula(), case.trace(), Grid::new(&case.rows, case.semantics));
    let (expected, signal) =
        (grid.at_rows(&case.tree, After::Nothing), formula.robustness_signal(&trace).unwrap());
    prop_assert_eq!(signal.len(), expected.len());
    for (row, (known, value)) in expected.iter().zip(&signal).enumerate() {
        prop_assert!(same(known.value(), *value), "row {row}: {value} is not {known:?}");
    }
    prop_assert!(same(formula.robustness(&trace).unwrap_or(f64::NAN), signal[0]));
    let outcome = formula.check(&trace).unwrap();
    prop_assert!(same(outcome.robustness.value, signal[0]));
    prop_assert_eq!(&formula.violations(&trace).unwrap(), &outcome.robustness.violations);
    prop_assert_eq!(outcome.verdict, grid.at_rows(&case.tree, After::Missing)[0].verdict());
    prop_assert_eq!(outcome.reason.is_some(), outcome.verdict == Verdict::Inconclusive);
    prop_assert_eq!(outcome.explanation.is_some(), outcome.verdict == Verdict::Violated);
    if case.semantics == Semantics::Discrete && !case.repeats_times() {
        for (row, known) in case.rows.iter().zip(&expected) {
            let is_listed = outcome
                .robustness
                .violations
                .iter()
                .any(|span| (span.start..=span.end).contains(&(row.0 as f64)));
            prop_assert_eq!(is_listed, known.truth == Some(false));
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn short_traces_equal_the_definition(case in short_case()) {
        equals_the_definition(&case)?;
    }
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn wide_windows_equal_the_definition(case in prop_oneof![case(Semantics::Discrete, 300, 60), case(Semantics::Discrete, 2400, 60)]) {
        equals_the_definition(&case)?;
    }

    /// The grid has 60 points to a unit, slopes are at most 6, and operators nest four deep.
    #[test]
    fn dense_time_is_the_limit_of_a_fine_grid(case in case(Semantics::Dense, 6, 3)) {
        let (formula, trace, grid) = (case.formula(), case.trace(), Grid::new(&case.rows, case.semantics));
        let is_near = |a: f64, b: f64| a == b || (a - b).abs() <= 0.4;
        for (known, value) in grid.at_rows(&case.tree, After::Nothing).iter().zip(formula.robustness_signal(&trace).unwrap()) {
            prop_assert!(is_near(known.value(), value), "{value} is not {known:?}");
        }
        let known = grid.at_rows(&case.tree, After::Missing)[0];
        let verdict = formula.check(&trace).unwrap().verdict;
        if !is_near(known.lower, 0.0) && !is_near(known.upper, 0.0) {
            prop_assert_eq!(verdict, known.verdict());
        }
    }
}
