//! Random formulas and traces. Values are coarse, so that ties are common.

use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use simwatch_monitors::Semantics;
use simwatch_payloads::signals::Trace;
use simwatch_stl::Formula;

use crate::reference::{Row, Span, Tree};

/// Seeded. `PROPTEST_CASES` asks for another number of cases.
pub(crate) fn config(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |text| text.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[derive(Clone)]
pub(crate) struct Case {
    pub(crate) tree: Tree,
    pub(crate) rows: Vec<Row>,
    pub(crate) semantics: Semantics,
}

impl std::fmt::Debug for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} `{}` on {:?}", self.semantics, self.tree, self.rows)
    }
}

impl Case {
    pub(crate) fn formula(&self) -> Formula {
        Formula::parse(&self.tree.to_string()).unwrap().with_semantics(self.semantics)
    }

    pub(crate) fn trace(&self) -> Trace<'static> {
        let column = |signal: usize| self.rows.iter().map(|row| row.1[signal]).collect::<Vec<_>>();
        let times: Vec<f64> = self.rows.iter().map(|row| row.0 as f64).collect();
        Trace::from_signal(times, "x", column(0)).unwrap().with_signal("y", column(1)).unwrap()
    }

    pub(crate) fn repeats_times(&self) -> bool {
        self.rows.windows(2).any(|pair| pair[0].0 == pair[1].0)
    }
}

pub(crate) fn always(tree: Tree) -> Tree {
    Tree::Over("G", Span(0, None), Box::new(tree))
}

fn tree(widest: i64, steps: bool) -> impl Strategy<Value = Tree> {
    let relation = select(&[">", ">=", "<", "<=", ">", "<", "==", "!="][..]);
    let atom = (0..2_usize, relation, -2..=2_i32)
        .prop_map(|(signal, relation, level)| Tree::Compare(signal, relation, level.into()));
    let span = move || {
        let low = prop_oneof![3 => Just(0), 2 => 0..=widest];
        (low, prop::option::weighted(0.8, 0..=widest))
            .prop_map(|(low, width)| Span(low, width.map(|width| low + width)))
    };
    let tree = atom.prop_recursive(3, 12, 2, move |inner| {
        let (one, two) = (inner.clone().prop_map(Box::new), [inner.clone(), inner].prop_map(Box::new));
        let step = select(&["X", "wX", "Y", "sY", "rise", "fall"][..]);
        prop_oneof![
            3 => (select(&["&", "|", "->", "&", "|", "->", "<->", "xor"][..]), two.clone()).prop_map(|(name, sides)| Tree::Connect(name, sides)),
            5 => (select(&["G", "F", "H", "O"][..]), span(), one.clone()).prop_map(|(name, span, tree)| Tree::Over(name, span, tree)),
            3 => (select(&["U", "U", "S", "S", "W"][..]), span(), two).prop_map(|(name, span, sides)| Tree::Guarded(name, span, sides)),
            1 => one.clone().prop_map(Tree::Not),
            2 => (step, one).prop_map(move |(name, tree)| if steps { Tree::Step(name, tree) } else { Tree::Not(tree) }),
        ]
    });
    (tree, 0..5).prop_map(|(tree, wrap)| if wrap == 0 { always(tree) } else { tree })
}

/// Up to `longest` rows with bounds up to `widest`: regular or not, with repeated times or not,
/// with missing values or not.
pub(crate) fn case(
    semantics: Semantics,
    longest: usize,
    widest: i64,
) -> impl Strategy<Value = Case> {
    let is_dense = semantics == Semantics::Dense;
    let row = (select(&[0, 1, 1, 1, 2, 3][..]), [-3..=3_i32, -3..=3], 0..24_usize);
    let shape = (0..3, prop::bool::weighted(0.25));
    (tree(widest, !is_dense), prop::collection::vec(row, 1..=longest), shape).prop_map(
        move |(tree, rows, (spacing, has_holes))| {
            let (mut time, mut last_gap) = (-2, 0);
            let rows = rows.into_iter().map(|(gap, values, hole)| {
                let may_repeat =
                    spacing == 2 && !is_dense && (last_gap > 0 || semantics == Semantics::Discrete);
                last_gap = if spacing == 0 { 1 } else { i64::max(gap, (!may_repeat).into()) };
                time += last_gap;
                let is_hole = |signal| has_holes && !is_dense && hole == signal;
                (
                    time,
                    [0, 1].map(
                        |signal| if is_hole(signal) { f64::NAN } else { values[signal].into() },
                    ),
                )
            });
            Case { tree, rows: rows.collect(), semantics }
        },
    )
}

/// Discrete and held cases that are small enough to check at every prefix.
pub(crate) fn short_case() -> impl Strategy<Value = Case> {
    prop_oneof![4 => case(Semantics::Discrete, 14, 4), 1 => case(Semantics::Held, 6, 2)]
}
