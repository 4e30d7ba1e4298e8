use proptest::prelude::*;
use simwatch_monitors::Semantics;
use simwatch_stl::{Formula, Outcome};

use crate::{
    cases::{config, short_case},
    trace,
};

fn check(text: &str, semantics: Semantics) -> Outcome {
    let signals = [("x", &[0.0, 2.0, 0.0, 0.0, 3.0][..]), ("y", &[1.0, -2.0, -1.0, -3.0, 0.0])];
    Formula::parse(text).unwrap().with_semantics(semantics).check(&trace(&signals)).unwrap()
}

#[test]
fn a_violation_names_the_comparison_the_values_and_the_instant() {
    for semantics in Semantics::ALL {
        let causes = check("G(x < 9 & x + y > -2.5)", semantics).explanation.unwrap().causes;
        let values =
            [("x", "0"), ("y", "-3")].map(|(name, value)| (name.to_owned(), value.to_owned()));
        assert_eq!(
            (causes.len(), &*causes[0].formula, causes[0].time, &*causes[0].values),
            (1, "x + y > -2.5", 3.0, &values[..])
        );
    }
}

#[test]
fn explanations_read_as_sentences() {
    for (text, expected) in [
        (
            "G(x > 1 -> F[0,2] y > 0)",
            "`x > 1` is true at 1 (x = 2); `F[0,2] y > 0` fails at 1: at best, `y > 0` is false at 2 (y = -1)",
        ),
        (
            "x < 1 U x > 2",
            "`x < 1 U x > 2` fails at 0 with its goal not reached: `x < 1` is false at 1 (x = 2)",
        ),
        ("F(x > 5)", "the goal is never reached: at best, `x > 5` is false at 4 (x = 3)"),
        ("!F[0,3](x >= 2)", "`x >= 2` is true at 1 (x = 2)"),
        ("F[0.2,0.8](x > 0)", "`F[0.2,0.8](x > 0)` has no sample in its window at 0"),
    ] {
        assert_eq!(check(text, Semantics::Discrete).explanation.unwrap().to_string(), expected);
    }
}

#[test]
fn a_doubt_says_what_is_missing_and_where() {
    for (text, expected) in [
        ("G(x > 2 -> F[0,2] y > 0)", "`F[0,2] y > 0` at 4 is cut off by the end of the trace at 4"),
        ("G[0,9](x >= 0)", "`G[0,9](x >= 0)` at 0 is cut off by the end of the trace at 4"),
        ("G(1 / y < 5)", "`1 / y` divides by zero at 4 (y = 0)"),
        ("G(sqrt(y) >= 0)", "`sqrt(y)` is undefined at 1 (y = -2)"),
    ] {
        assert_eq!(check(text, Semantics::Discrete).reason.unwrap(), expected);
    }
}

#[test]
fn checks_count_the_samples_at_which_a_premise_held() {
    for (text, checks) in [
        ("G(x > 1 -> y < 9)", 2),
        ("G(x > 9 -> y < 9)", 0),
        ("G[0,3](x > 1 -> y < 9)", 1),
        ("G(x > 9 -> y < 9) & G(y > 9 -> x < 9)", 0),
        ("G(x > 2 -> y < 9) & G(y > 9 -> x < 9)", 1),
        ("G(y < 9)", 5),
        ("G[7,8](y < 9)", 0),
    ] {
        for semantics in Semantics::ALL {
            assert_eq!(check(text, semantics).checks, checks, "{text} {semantics}");
        }
    }
    // It holds only between two samples.
    assert_eq!(
        [Semantics::Discrete, Semantics::Dense]
            .map(|model| check("G(x == 1 -> y < 9)", model).checks),
        [0, 1]
    );
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn the_values_of_a_cause_are_those_of_the_trace(case in short_case()) {
        let explanation = case.formula().check(&case.trace()).unwrap().explanation;
        for cause in explanation.into_iter().flat_map(|explanation| explanation.causes) {
            let standing = case.rows.iter().rfind(|row| row.0 as f64 <= cause.time).unwrap().0;
            for (name, value) in &cause.values {
                let mut rows = case.rows.iter().rev().skip_while(|row| row.0 > standing);
                // In held time, the instant before an edge rounds to the time of the edge.
                let mut is_earlier = case.semantics == Semantics::Held;
                let is_near = |row: &&(i64, [f64; 2])| row.0 == standing || std::mem::take(&mut is_earlier);
                let found = rows.by_ref().take_while(is_near).any(|row| row.1[usize::from(name == "y")].to_string() == *value);
                prop_assert!(found, "{cause}");
            }
        }
    }
}
