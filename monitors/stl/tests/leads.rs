//! What a formula tells a search, and that asking for it changes no verdict.

use proptest::prelude::*;
use simwatch_monitors::{MonitorReport, Semantics, SignalMonitor, SignalOptions, Verdict};
use simwatch_payloads::signals::Trace;
use simwatch_stl::{Formula, Specification};

use crate::{
    cases::{case, config},
    reference::{Span, Tree},
    same, trace,
};

fn check(formula: Formula, trace: &Trace<'_>, keep_leads: bool) -> MonitorReport {
    let options =
        SignalOptions { semantics: formula.semantics(), keep_leads, ..Default::default() };
    Specification::from(formula).check_trace(trace, &options).unwrap().remove(0)
}

/// The margins of each part of each lead.
fn leads(formula: &str, signals: &[(&str, &[f64])]) -> Vec<Vec<Vec<f64>>> {
    let report = check(Formula::parse(formula).unwrap(), &trace(signals), true);
    let leads = report.robustness.unwrap().leads.into_iter();
    let margins = |needs: &Vec<simwatch_monitors::Need>| needs.iter().map(|it| it.margin).collect();
    leads.map(|lead| lead.parts.iter().map(margins).collect()).collect()
}

#[test]
fn each_conjunct_has_a_lead_for_each_quarter_of_its_scope() {
    let x = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0];
    let found: Vec<f64> = leads("G(x > 0) & G[0,4] x < 100", &[("x", &x)]).concat().concat();
    assert_eq!(found, [1.0, 3.0, 5.0, 7.0, 98.0, 97.0, 96.0, 95.0]);
}

#[test]
fn a_premise_is_apart_from_its_conclusion() {
    let rpm = [1000.0, 2000.0, 3500.0, 2500.0, 2500.0, 2500.0, 2500.0, 3100.0, 2000.0];
    let speed = [0.0, 10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 80.0];
    let found =
        leads("(G[0,8] rpm < 3000) -> G[0,3] speed < 35", &[("rpm", &rpm), ("speed", &speed)]);
    let premise = vec![-1000.0, 500.0, 500.0, -500.0, -500.0, -500.0, 100.0, 100.0];
    assert_eq!(found, [[premise, vec![5.0]]]);
}

#[test]
fn a_response_has_a_margin_in_time() {
    let asked = [0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    let served = [0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0];
    let found =
        leads("G(asked > 0.5 -> F[0,4] served > 0.5)", &[("asked", &asked), ("served", &served)]);
    assert_eq!(found[4], [[-0.5], [-0.5], [1.0]]);
}

proptest! {
    #![proptest_config(config(6000))]

    #[test]
    fn leads_change_no_verdict_and_no_margin(
        mut case in prop_oneof![case(Semantics::Discrete, 30, 4), case(Semantics::Held, 30, 3), case(Semantics::Dense, 9, 3)],
        scope in prop::option::of((0..3_i64, 0..8_i64)),
    ) {
        if let Some((from, length)) = scope {
            case.tree = Tree::Over("G", Span(from, Some(from + length)), Box::new(case.tree));
        }
        let [plain, guided] = [false, true].map(|leads| check(case.formula(), &case.trace(), leads));
        prop_assert_eq!((guided.verdict(), guided.is_exercised()), (plain.verdict(), plain.is_exercised()));
        prop_assert_eq!(&guided.findings, &plain.findings);
        let (robustness, verdict) = (guided.robustness.unwrap(), plain.verdict());
        prop_assert!(same(robustness.value, plain.robustness.unwrap().value));

        let mut needs = robustness.leads.iter().flat_map(|lead| lead.parts.iter().flatten());
        prop_assert!(needs.all(|need| !need.margin.is_nan()));
        let is_met = robustness.leads.iter().any(|lead| lead.parts.iter().flatten().all(|need| need.margin < 0.0));
        if case.semantics == Semantics::Discrete && !case.repeats_times() {
            prop_assert_eq!(is_met, verdict == Verdict::Violated);
        }
    }
}
