use proptest::{prelude::*, sample::select};
use simwatch_diagnostics::Source;
use simwatch_monitors::{Semantics, SignalMonitor, SignalOptions, Verdict};
use simwatch_payloads::signals::{Column, Trace};
use simwatch_stl::{Formula, OnlineMonitor, Specification};

use crate::{cases::config, trace};

fn mixed() -> Trace<'static> {
    let (x, y) = ([3.0, -1.0, 2.0, 0.0, 5.0, -4.0], [-2.0, 1.0, -3.0, 4.0, 2.0, 1.0]);
    trace(&[
        ("x", &x),
        ("y", &y),
        ("Y", &y),
        ("S", &y),
        ("H", &y),
        ("esc[0].rpm", &y),
        ("air speed", &y),
    ])
    .with_signal("open", [false, true, true, false, false, true])
    .and_then(|trace| {
        trace.with_signal(
            "gear",
            Column::from_iter(["Drive", "Park", "Park", "Drive", "Back", "Park"]),
        )
    })
    .unwrap()
}

fn signal(text: &str) -> Vec<f64> {
    Formula::parse(text).unwrap().robustness_signal(&mixed()).unwrap()
}

#[test]
fn spellings_and_precedence() {
    for (text, meaning) in [
        ("always[0:2] x > 0 and eventually y > 0", "(G[0,2](x > 0)) & (F[0,inf](y > 0))"),
        ("not globally finally[1,inf) x !== 2", "!(G(F[1,inf](x != 2)))"),
        ("x > 0 || y > 0 && x < y", "(x > 0) | ((y > 0) & (x < y))"),
        ("x > 0 & y > 0 U x < 0 S y < 0", "(x > 0) & ((y > 0) U ((x < 0) S (y < 0)))"),
        ("x > 0 unless[0,2] y > 3", "G[0,2](x > 0) | (x > 0) U[0,2] (y > 3)"),
        ("x > 0 xor y > 0 iff x > 1", "!((x > 0) <-> ((y > 0) == (x > 1)))"),
        ("rise(x > 0)", "x > 0 & prev !(x > 0)"),
        ("if open then x > 0 else F y > 3", "open & x > 0 | !open & F(y > 3)"),
        ("(if x > y then x else y) > pow(2, 0)", "max(x, y) > 1"),
        ("G(x - y) # comment", "/* a */ G(x > y) // b"),
        ("Y > 0 & S - 1 > H - 2 U H-1 > 0", "y > 0 & (y - 1 > y - 2 U y > 1)"),
        ("H -x > 0", "H(x < 0)"),
        ("esc[0].rpm + `air speed` > 0", "2 * y > 0"),
        ("gear == Park", "open"),
        ("\"Park\" != gear", "open == false"),
        ("x > 0 & true | false", "x > 0"),
    ] {
        assert_eq!(signal(text), signal(meaning), "{text}");
    }
}

#[test]
fn a_truth_value_leaves_the_margin_to_the_numbers() {
    assert_eq!(signal("G(open -> y < 1.5)")[0], 0.5);
    let flags = trace(&[("flag", &[0.0, 1.0]), ("x", &[-1.0, 1.0])]);
    assert_eq!(
        Formula::parse("G(flag -> x > 0)").unwrap().check(&flags).unwrap().verdict,
        Verdict::Satisfied
    );
}

#[test]
fn an_error_shows_the_place_and_a_remedy() {
    for (text, column, remedy) in [
        ("G (x > )", 8, "a number"),
        ("G (x > 5", 9, "close"),
        ("G[0 5](x > 0)", 5, "`[0, 5]`"),
        ("G[5,1](x > 0)", 2, "smaller bound first"),
        ("G[-1,1](x > 0)", 2, "`H`"),
        ("G[0,5 parsecs](x > 0)", 5, "ms"),
        ("G[0,y](x > 0)", 5, "`const`"),
        ("X[0,1](x > 0)", 2, "`F[2, 2]`"),
        ("G(x = 5)", 5, "`==`"),
        ("x > 0 y > 0", 7, "`&`"),
        ("P>=0.9(G(x > 0))", 1, "inside"),
        ("1 + G(x > 0) > 0", 5, "inside the operator"),
        ("G(opne)", 3, "`open`"),
        ("gear > 1", 1, "`gear == Park`"),
        ("gaer == \"Park\"", 1, "`gear`"),
        ("", 1, "a number"),
    ] {
        let shown = Formula::parse(text)
            .and_then(|formula| formula.check(&mixed()))
            .unwrap_err()
            .to_string();
        assert!(
            shown.contains(&format!("formula:1:{column}\n"))
                && shown.contains('^')
                && shown.contains(remedy),
            "{shown}"
        );
    }
}

#[test]
fn large_formulas_work_on_a_small_stack_and_larger_ones_are_refused() {
    let test = || {
        let rising = trace(&[("x", &(0..400).map(|row| f64::from(400 - row)).collect::<Vec<_>>())]);
        let nested = |depth| format!("{}x > 0{}", "G[0,1](".repeat(depth), ")".repeat(depth));
        let conjuncts: Vec<_> = (0..1000).map(|n| format!("F[0,1](x > {n})")).collect();
        let iffs = (0..200).fold("x > 0".to_owned(), |inner, _| format!("({inner}) <-> x > -1"));
        for (text, robustness) in [
            (nested(300), 100.0),
            (nested(2000), 1.0),
            (conjuncts.join(" & "), -599.0),
            (iffs, 400.0),
        ] {
            for semantics in Semantics::ALL {
                let outcome = Formula::parse(&text)
                    .unwrap()
                    .with_semantics(semantics)
                    .check(&rising)
                    .unwrap();
                assert_eq!(outcome.robustness.value, robustness);
            }
            let mut monitor = OnlineMonitor::new(&text).unwrap();
            monitor.update_batch(&rising).unwrap();
            assert_eq!(monitor.finish()[0].value, robustness);
        }
        assert!(Formula::parse(&nested(2100)).unwrap_err().message().contains("over 4096 levels"));
        assert!(
            Formula::parse(&"!".repeat(2_000_000)).unwrap_err().message().contains("over 1000000")
        );
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

const WORDS: &[&str] = &[
    "G",
    "F",
    "U",
    "S",
    "W",
    "X",
    "Y",
    "rise",
    "!",
    "&",
    "->",
    "<->",
    "(",
    ")",
    "[0,1]",
    "[1,inf]",
    "[1e300,1e308]",
    "[1e-300,2ms]",
    "[",
    "]",
    ",",
    "x",
    "x > 0",
    "x > 0",
    "gear",
    "Park",
    "open",
    "'a'",
    "==",
    "<",
    "-",
    "/",
    "0",
    "1e999",
    "2s",
    "abs",
    "true",
    "if",
    "then",
    "else",
    "\n",
    ";",
    "const",
    "let",
    "require",
    "float",
    "a",
    "=",
    ":",
    "`",
    "é",
];

proptest! {
    #![proptest_config(config(20_000))]

    #[test]
    fn no_text_panics(words in prop::collection::vec(select(WORDS), 0..9), semantics in select(&Semantics::ALL[..])) {
        let (text, options) = (words.join(" "), SignalOptions { semantics, ..SignalOptions::default() });
        let as_formula = Formula::parse(&text).and_then(|formula| formula.with_semantics(semantics).check(&mixed())).err();
        let as_file = Specification::parse(Source::new("a.stl", text)).and_then(|mut file| file.check_trace(&mixed(), &options)).err();
        for error in as_formula.into_iter().chain(as_file) {
            prop_assert!(error.file().is_some() && !error.hints().is_empty() && !error.to_string().is_empty(), "{error}");
        }
    }
}
