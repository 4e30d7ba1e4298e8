use proptest::{prelude::*, test_runner::RngSeed};
use simwatch_lola::Specification;

use crate::support::{cases, parse, table};

#[track_caller]
fn assert_refused(text: &str, line: usize, expected: &str) {
    let error = text.parse::<Specification>().unwrap_err();
    assert!(error.to_string().contains(expected) && !error.hints().is_empty(), "{error}");
    assert_eq!(error.line(), Some(line), "{error}");
}

#[test]
fn classic_mistakes_get_line_and_hint() {
    for (body, expected) in [
        ("output double y := sped", "did you mean `speed`?"),
        ("output doubel y := speed", "did you mean `double`?"),
        ("ouput double y := speed", "did you mean `output`?"),
        ("output y := speed", "write `output double name`"),
        ("output double y = speed", "expected `:=`"),
        ("output double y := speed[-1]", "`speed[offset, default]`"),
        ("output double y := speed[position, 0.0]", "a constant is needed"),
        ("output double y := speed[0.5, 0.0]", "where int is needed"),
        ("output double y := speed[-1, true]", "where double is needed"),
        ("output double y := speed[1000000000, 0.0]", "too large"),
        ("output int y := speed", "`int(...)`"),
        ("output double y := on + 1.0", "bool, where a number is needed"),
        ("output double speed := 1.0", "declared twice"),
        ("trigger speed with \"x\"", "where bool is needed"),
        ("trigger on \"x\"", "put `with`"),
        ("trigger on;", "need no separator"),
        ("const double a := speed", "a constant is needed"),
        ("const int a := 1 / 0", "has no value"),
        ("const int a := b const int b := a", "depend on itself"),
        ("output double y := z output double z := y[0, 0.0]", "`y` reads `z`, which reads `y`"),
        (
            "output int y := z[2, 0] output int z := y[-2, 0]",
            "`y` reads `z[2]`, which reads `y[-2]`",
        ),
        ("output int y := y[2, 0] + y[-3, 0]", "`y` reads `y[2]`, and `y` reads `y[-3]`"),
    ] {
        assert_refused(&format!("input double speed input bool on\n{body}"), 2, expected);
    }
}

#[test]
fn rtlola_mistakes_get_line_and_hint() {
    for (body, expected) in [
        ("output y := b", "`b`"),
        ("output y := a + 1.5", "Int64"),
        ("output y := a +* 1", "expected"),
        ("output y := a.offset(by: 1).defaults(to: 0)", "classic Lola"),
        ("output y := a.offset(by: 1, or: 0)", "classic Lola"),
        ("output y @1Hz := y.offset(by: -1s).defaults(to: 0)", "counts values"),
        ("output y @1Hz := a", "line 2"),
        ("output y := y + a", "cycle"),
        ("input b: Bytes", "no signal has the type"),
        ("trigger eval when a > 0 with \"{{}} {{}}\".format(a)", "more placeholders"),
    ] {
        assert_refused(&format!("input a: Int64\n{body}"), 2, expected);
    }
}

#[test]
fn a_missing_or_textual_signal_is_named_at_its_declaration() {
    let error =
        |csv| parse("\ninput double speed\ntrigger speed > 1").check(&table(csv)).unwrap_err();
    assert_eq!(
        (error("sped \n 1").line(), error("sped \n 1").hints()),
        (Some(2), &["did you mean `sped`?".to_owned()][..])
    );
    assert!(error("speed \n fast").message().contains("holds text"));
}

#[test]
fn large_and_deep_texts_are_read_or_refused() {
    let nested =
        |depth: usize, inner: &str| format!("{}{inner}{}", "(".repeat(depth), ")".repeat(depth));
    parse(&format!("input int a output int y := {}", nested(2000, "a")));
    parse(&format!("input int a output int y := {}0{}", "a[-1, ".repeat(2000), "]".repeat(2000)));
    parse(&format!("input a: Int64 output y := {}", nested(300, "a")));
    assert_refused(&format!("input int a output int y := {}", nested(9000, "a")), 1, "levels deep");
    assert_refused(
        &format!("input a: Int64 output y := {}", nested(9000, "a")),
        1,
        "over 4000 words",
    );
    assert!(
        format!("input a: Int64 output y := {}", nested(60, "a +* a"))
            .parse::<Specification>()
            .is_err()
    );
    let ring: String =
        (0..3000).map(|n| format!("output int s{n} := s{}[-1, 0]\n", (n + 1) % 3000)).collect();
    assert_eq!(parse(&ring).check(&table("x \n 1")).unwrap().summary.number("s0"), Some(0.0));
}

const SAMPLES: [&str; 2] = [
    "input int a , b const int n := 2 output int c := a [ n , 0 ] / c [ - 1 , b ] + position
     output bool d := known ( c ) || d [ 1 , false ] trigger d && double ( c ) > 1e3 with \"t\"",
    "import math input a : Int64 , b : Int8 constant n : Int64 := 2
     output c ( p ) spawn with a eval when a == p with ( c ( p ) . last ( or : 0 ) + n ) close when b > 1
     output d @ 2Hz := a . aggregate ( over : 1s , using : median ) . defaults ( to : 0 )
     output e := ( a . aggregate ( over_discrete : 2 , using : sum ) , abs ( b ) )
     trigger eval @ a when c ( 1 ) . hold ( or : 0 ) > e . get ( or : ( 0 , 0 ) ) . 0 with \"{{}}\" . format ( a )",
];

#[test]
fn the_samples_that_get_damaged_are_sound() {
    for sample in SAMPLES {
        assert!(parse(sample).check(&table("a,b \n 1,1")).is_ok());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: cases(1500) as u32,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_specifications_never_panic(
        sample in 0..SAMPLES.len(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<prop::sample::Index>(), 0..8), 1..4),
        noise in "\\PC{0,3}|0|0Hz|0s|-1|99999999999999999999|1e308",
    ) {
        let mut words: Vec<&str> = SAMPLES[sample].split_whitespace().collect();
        for (at, from, kind) in edits {
            let (at, from) = (at.index(words.len()), words[from.index(words.len())]);
            words[at] = match kind { 0 => "", 1 | 2 => &noise, _ => from };
        }
        match words.join(" ").parse::<Specification>() {
            Ok(specification) => drop(specification.evaluate(&table("a,b \n 1,0 \n 1,# \n -3,2 \n 0,1"))),
            Err(error) => {
                prop_assert!(error.to_string().contains("specification"));
                prop_assert!(!error.message().contains("index out of bounds"), "{}", error);
            }
        }
    }
}
