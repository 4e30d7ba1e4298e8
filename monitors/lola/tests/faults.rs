//! A value that cannot be computed names its stream and time, and never passes.

use simwatch_monitors::Verdict;

use crate::support::{check, said, values};

#[track_caller]
fn assert_fault(text: &str, csv: &str, expected: &str) {
    let report = check(text, csv);
    assert_eq!(report.verdict(), Verdict::Inconclusive, "{report:?}");
    let reason = report.inconclusive.unwrap();
    assert!(reason.starts_with(expected), "{reason}");
}

#[test]
fn classic_faults_are_named() {
    let log = "a,b \n 1,1 \n 9223372036854775807,2 \n 0,0";
    let fault =
        |body: &str, expected| assert_fault(&format!("input int a, b\n{body}"), log, expected);
    fault("output int c := a * b", "`c` has no value at 1s, because `a * b` on line 2 overflows");
    fault(
        "output int c := 1 + a / b",
        "`c` has no value at 2s, because `a / b` on line 2 divides by zero",
    );
    fault(
        "output double c := 1.0 / b",
        "`c` has no value at 2s, because `1.0 / b` on line 2 divides by zero",
    );
    fault(
        "output double c := sqrt(b - 1)",
        "`c` has no value at 2s, because `sqrt(b - 1)` on line 2 is undefined (NaN)",
    );
    fault(
        "output int c := int(1e30 * b)",
        "`c` has no value at 0s, because `int(1e30 * b)` on line 2 overflows",
    );
    fault("trigger a % b > 9 with \"t\"", "the trigger \"t\" is undecided at 2s, because `a % b`");
    fault(
        "output int d := c output int c := c[1, 0] + a",
        "`c` has no value at 0s, because `c[1, 0] + a` on line 2 overflows",
    );
}

#[test]
fn rtlola_faults_are_named() {
    let log = "a,b \n 1,1 \n 100,2 \n 0,0";
    let fault = |of: &str, body: &str, expected| {
        assert_fault(&format!("input a: {of}, b: {of}\n{body}"), log, expected)
    };
    fault(
        "Int8",
        "output c := a * b",
        "`c` has no value at 1s, because `a * b` on line 2 overflows Int8",
    );
    fault(
        "UInt64",
        "output c := b - a",
        "`c` has no value at 1s, because `b - a` on line 2 overflows UInt64",
    );
    fault(
        "Int64",
        "output c := a ** 10",
        "`c` has no value at 1s, because `a ** 10` on line 2 overflows",
    );
    fault(
        "Int64",
        "output c := a / b",
        "`c` has no value at 2s, because `a / b` on line 2 divides by zero",
    );
    fault(
        "Float64",
        "output c := a / b",
        "`c` has no value at 2s, because `a / b` on line 2 divides by zero",
    );
    fault(
        "Float32",
        "output c := a ** 30.0",
        "`c` has no value at 1s, because `a ** 30.0` on line 2 overflows Float32",
    );
    fault(
        "Int64",
        "output c(p) spawn with a / b eval @a with 1",
        "`c` has no value at 2s, because `a / b`",
    );
    fault("UInt8", "output c := (a + 0) << b", "`c` has no value at 1s");
}

#[test]
fn a_sample_that_does_not_fit_its_input_is_named() {
    let fault = "`a` has no value at 1s, because 300 does not fit its type Int8";
    assert_fault("input a: Int8 trigger a < 0", "a \n 1 \n 300", fault);
    let fault = "`a` has no value at 1s, because 1.5 does not fit its type int";
    assert_fault("input int a trigger a < 0", "a \n 1 \n 1.5", fault);
    assert_fault(
        "input bool a trigger a",
        "a \n 0 \n 2",
        "`a` has no value at 1s, because 2 does not fit",
    );
}

#[test]
fn nan_in_the_log_is_not_taken_for_a_default_or_a_pass() {
    let log = "x \n 1 \n NaN \n 2";
    let fault = "the trigger \"t\" is undecided at 1s, because `x` is NaN";
    assert_fault("input double x trigger x > 5.0 with \"t\"", log, fault);
    assert_fault("input x: Float64 trigger x > 5.0 \"t\"", log, fault);
    assert_fault("input double x output double y := x[-1, 0.0]", log, "`y` has no value at 2s");
    assert_fault(
        "input x: Float64 output y @1Hz := x.hold(or: 0.0)",
        log,
        "`y` has no value at 1s",
    );
    assert_fault("input double x output double y := x", "x \n NaN \n 1", "`y` has no value at 0s");
}

#[test]
fn nan_leaves_a_window_with_its_sample() {
    let text = "input x: Float64 output y := x.aggregate(over_discrete: 70, using: sum)";
    let log = format!("x\nNaN\n{}", "1\n".repeat(71));
    assert_eq!(values(text, &log, "y"), [70.0, 70.0]);
}

#[test]
fn a_guarded_fault_is_none() {
    for text in [
        "input double x output double y := if x == 0.0 then 0.0 else 1.0 / x",
        "input double x trigger x != 0.0 && 1.0 / x > 9.0",
        "input x: Int64 trigger x != 0 && 1 / x > 9",
    ] {
        assert_eq!(check(text, "x \n 1 \n 0").verdict(), Verdict::Satisfied, "{text}");
    }
    let text = "input double x trigger !known(x) with \"lost\" trigger known(x) && x > 5.0";
    assert_eq!(said(text, "x \n 1 \n NaN"), ["1s lost"]);
    assert_eq!(check(text, "x \n 1 \n NaN").inconclusive, None);
}
