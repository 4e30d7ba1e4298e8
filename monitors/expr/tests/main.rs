//! The expression core, through its public interface.

use proptest::{prelude::*, test_runner::RngSeed};
use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_expr::{FaultKind, MAX_DEPTH, Parser, Plain, Program, Signals, TokenKind, Word};
use simwatch_payloads::signals::SignalType::{Bool, Float, Int, Text};

fn compile(text: &str) -> Result<Program, Diagnostic> {
    let source = Source::new("test", text);
    let mut parser = Parser::new(&source)?;
    let root = parser.expression(&mut Plain)?;
    if parser.peek(0).kind != TokenKind::End {
        return Err(parser.expected("the end", "remove the rest"));
    }
    let mut scope = Signals::new([("x", Float), ("n", Int), ("on", Bool), ("gear.name", Text)]);
    scope.labels.number("Park");
    Program::compile(&source, &parser.into_ast(), root, &mut scope)
}

fn row(x: f64, n: i64, on: Option<bool>) -> [Word; 4] {
    [x.into(), Some(n).into(), on.into(), Some(0_i64).into()]
}

fn value(text: &str) -> Word {
    compile(text).unwrap().row(&row(2.0, 7, None), &mut Vec::new())
}

#[test]
fn arithmetic_has_ordinary_precedence() {
    for (text, expected) in [
        ("x / 2 * 4", 4.0),
        ("x - 1 + 2", 3.0),
        ("-x^2", -4.0),
        ("2^x^3", 256.0),
        ("x^-1 * 4", 2.0),
        ("-7.5 % x", -1.5),
        ("min(x, n) + log(1e2) + .5", 4.5),
        ("if n > x then x else 0", 2.0),
    ] {
        assert_eq!(value(text).float(), expected, "{text}");
    }
}

#[test]
fn integers_stay_exact() {
    assert_eq!(value("9007199254740993 + n / 2").int(), Some(9_007_199_254_740_996));
    assert_eq!(value("abs(-n) % 4").int(), Some(3));
}

#[test]
fn an_unknown_truth_matters_only_where_it_could_change_the_answer() {
    for (text, expected) in [
        ("on | x > 1", Some(true)),
        ("on & x > 1", None),
        ("on & !x > 1", Some(false)),
        ("x < 1 -> on -> on", Some(true)),
        ("on xor true", None),
        ("gear.name == 'Park' & `gear.name` != \"Drive\"", Some(true)),
    ] {
        assert_eq!(value(text).bool(), expected, "{text}");
    }
}

#[test]
fn a_fault_names_the_term_where_it_began() {
    for (text, kind, term) in [
        ("1 + x / (x - 2)", FaultKind::DivisionByZero, "x / (x - 2)"),
        ("n % 0 + 1", FaultKind::DivisionByZero, "n % 0"),
        ("x + n * 9223372036854775807", FaultKind::Overflow, "n * 9223372036854775807"),
        ("max(1, sqrt(-x))", FaultKind::Undefined, "sqrt(-x)"),
        ("if x < 0 then 1 / 0 else on", FaultKind::Missing, "on"),
    ] {
        let fault = compile(text).unwrap().fault(&row(2.0, 7, None)).unwrap();
        assert_eq!((fault.kind, &text[fault.span]), (kind, term));
    }
    assert_eq!(compile("if x > 0 then 1 else 1 / 0").unwrap().fault(&row(2.0, 7, None)), None);
}

#[test]
fn errors_have_a_caret_and_a_remedy() {
    for (text, remedy) in [
        ("x = 1", "`==`"),
        ("0 < x < 1", "a < b & b < c"),
        ("sqr(x)", "`sqrt`"),
        ("min(x)", "min(x, y)"),
        ("x ≤ 1", "`<=`"),
        ("(x + 1", "close"),
        ("gear.nam == 'P'", "`gear.name`"),
        ("gear.name + 1", "text"),
        ("x & on", "compare"),
    ] {
        let shown = compile(text).unwrap_err().to_string();
        assert!(shown.contains('^') && shown.contains(remedy), "{shown}");
    }
}

#[test]
fn nesting_is_refused_past_the_limit_even_on_a_small_stack() {
    let nested = |depth| compile(&format!("{}x{}", "(".repeat(depth), ")".repeat(depth)));
    let test = move || (nested(MAX_DEPTH - 1).is_ok(), nested(100 * MAX_DEPTH).is_err());
    let thread = std::thread::Builder::new().stack_size(128 << 10).spawn(test).unwrap();
    assert_eq!(thread.join().unwrap(), (true, true));
}

fn term() -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(&["x", "n", "on", "0", "2", "1.5"][..]).prop_map(String::from);
    leaf.prop_recursive(4, 24, 3, |inner| {
        let infix = prop::sample::select(&["+", "-", "*", "/", "%", "^", "<", "=="][..]);
        let function = prop::sample::select(&["-", "abs", "sqrt", "ln", "floor"][..]);
        prop_oneof![
            (inner.clone(), infix, inner.clone()).prop_map(|(a, op, b)| format!("({a} {op} {b})")),
            (function, inner.clone()).prop_map(|(function, a)| format!("{function}({a})")),
            (inner.clone(), inner).prop_map(|(a, b)| format!("(if on then {a} else {b})")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn columns_equal_rows(
        text in term(),
        rows in prop::collection::vec((-3.0..3.0, -3_i64..3, any::<Option<bool>>()), 0..20),
    ) {
        let program = compile(&text).unwrap();
        let rows: Vec<_> = rows.into_iter().map(|(x, n, on)| row(x, n, on)).collect();
        let columns = [0, 1, 2, 3].map(|input| rows.iter().map(|row| row[input]).collect::<Vec<_>>());
        let mut scratch = Vec::new();
        let results = program.columns(rows.len(), |input| &columns[input], &mut scratch);
        let known = |word: Word| Some(word).filter(|word| !word.is_missing(program.result_type()));
        for (row, result) in rows.iter().zip(results) {
            prop_assert_eq!(known(program.row(row, &mut Vec::new())), known(*result));
        }
    }

    #[test]
    fn no_text_panics(text in "([xn()+*/<=!&.,e'`#é -]|[0-9]|abs|if |then |else |\\PC){0,24}") {
        if let Err(error) = compile(&text) {
            prop_assert!(!error.hints().is_empty() && error.to_string().contains("test:"));
        }
    }
}
