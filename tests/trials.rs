//! What every search shares: the budget, the journal, and models that break.

use std::{
    fs,
    num::NonZeroUsize,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Duration,
};

use simwatch::{
    Jobs, Spec,
    model::*,
    payload,
    prelude::*,
    search::{Breakdown, Effort, Measure, Objective, Search, Subject},
};

use crate::support::*;

payload! {
    /// What the brittle model gives.
    pub struct Out as "out" { y: f64 }
}

/// Gives its parameter `x`, but panics from 1 to 2, gives NaN from 2 to 3 and hangs from 3 to 4.
#[derive(Clone)]
struct Brittle(Arc<AtomicU64>);

impl Configuration for Brittle {
    fn settings(&self) -> Settings {
        Settings::new([Quantity::new("x", 0.0, 0.0..=10.0)], [])
    }

    fn system(&self, _: u64, settings: &Settings) -> System {
        let (x, calls) = (settings.parameter("x"), self.0.clone());
        let sample = move |time| {
            calls.fetch_add(u64::from(time == Time::ZERO), Ordering::Relaxed);
            match x as u8 {
                1 => panic!("it snapped"),
                2 => Out { y: f64::NAN },
                3 => loop {
                    std::thread::park();
                },
                _ => Out { y: x },
            }
        };
        Function::new(Time::secs(1), Time::secs(2), sample).into()
    }

    fn to_fields(&self) -> Option<Vec<(&'static str, String)>> {
        Some(Vec::new())
    }
}

impl Model for Brittle {
    fn name(&self) -> &'static str {
        "brittle"
    }
    fn fields(&self) -> &'static [&'static str] {
        &[]
    }
    fn payloads(&self) -> Vec<&'static Schema> {
        vec![Out::SCHEMA]
    }
    fn configure(&self, _: &Fields<'_>) -> Result<Arc<dyn Configuration>, Diagnostic> {
        Ok(Arc::new(self.clone()))
    }
}

/// The scenario in which `x` goes over `range`, and the count of the model's calls.
pub(crate) fn brittle(range: &str) -> (Scenario, Arc<AtomicU64>) {
    let calls = Arc::<AtomicU64>::default();
    let registry = Arc::new(Registry::default().model(Brittle(calls.clone())));
    let text = format!(r#"(model: "brittle", vary: {{"x": ({range})}})"#);
    (Scenario::from_ron_with(&registry, &text).unwrap(), calls)
}

pub(crate) fn threads(count: usize) -> Jobs {
    Jobs { threads: NonZeroUsize::new(count), interrupted: None }
}

fn measure(scenario: &Scenario) -> Measure {
    Measure::new(Arc::new(scenario.clone()), &["out.y"], |_, outcome| {
        vec![outcome.signals.signal("out.y").unwrap().floats().unwrap()[0], f64::INFINITY]
    })
    .unwrap()
}

type Results = Vec<Option<Vec<f64>>>;

/// Without `finish`, the journal stays as after a kill.
fn sweep(search: &Search, scenario: &Scenario, points: &[f64], ends: bool) -> (Results, Effort) {
    let mut trials = search.begin("sweep", scenario, |_, _| {}).unwrap();
    let points: Vec<_> = points.iter().map(|point| [*point]).collect();
    let results = trials.run_points(&measure(scenario), &points).unwrap();
    (results, if ends { trials.finish().unwrap() } else { Effort::default() })
}

#[test]
fn a_model_that_breaks_is_a_finding_and_the_search_goes_on() {
    for count in [1, 3] {
        let (folder, (scenario, calls)) = (Folder::new(), brittle(""));
        let search = Search {
            jobs: threads(count),
            run_limit: Some(Duration::from_secs(1)),
            out: Some(folder.path("found")),
            ..Search::default()
        };
        let (results, effort) = sweep(&search, &scenario, &[0.0, 0.15, 0.25, 0.35, 0.5], true);
        let firsts: Vec<_> = results.iter().map(|result| Some(result.as_ref()?[0])).collect();
        assert_eq!(firsts, [Some(0.0), None, None, None, Some(5.0)]);
        let kinds: Vec<_> = effort.broken.iter().map(|it| (it.kind, it.simulation)).collect();
        assert_eq!(kinds, [(Breakdown::Failure, 2), (Breakdown::Nan, 3), (Breakdown::Hang, 4)]);
        assert_eq!((effort.simulations, calls.load(Ordering::Relaxed)), (5, 5));
        assert_eq!(effort.verdict(), Verdict::Violated);
        assert!(effort.to_text().contains("it snapped"));
        assert!(folder.read("found/broken-hang.ron").contains(r#"parameters: {"x": 3.5}"#));
    }
}

#[test]
fn the_budget_bounds_the_calls() {
    let (scenario, calls) = brittle("from: 5");
    let search = Search { budget: 7, jobs: threads(4), ..Search::default() };
    let (results, effort) = sweep(&search, &scenario, &[0.5; 20], true);
    assert_eq!((results.len(), effort.simulations, calls.load(Ordering::Relaxed)), (7, 7, 7));
    assert_eq!(effort.verdict(), Verdict::Satisfied);

    let none = Search { budget: 0, ..search };
    assert!(none.begin("", &scenario, |_, _| {}).err().unwrap().message().contains("zero"));
}

#[test]
fn a_journal_cut_anywhere_resumes_to_the_same_results() {
    let (folder, (scenario, calls)) = (Folder::new(), brittle(""));
    let search = Search { out: Some(folder.path("found")), ..Search::default() };
    let points = [0.51, 0.25, 0.73];
    let unbroken = sweep(&search, &scenario, &points, false).0;
    let mut files = fs::read_dir(folder.path("found")).unwrap().map(|file| file.unwrap().path());
    let path = files.find(|path| path.extension().unwrap() == "journal").unwrap();
    let journal = fs::read(&path).unwrap();
    for length in 0..=journal.len() {
        fs::write(&path, &journal[..length]).unwrap();
        calls.store(0, Ordering::Relaxed);
        let (results, effort) = sweep(&search, &scenario, &points, true);
        let lines = journal[..length].iter().filter(|byte| **byte == b'\n').count() as u64;
        assert_eq!(results, unbroken);
        assert_eq!((effort.resumed, effort.broken_runs), (lines.saturating_sub(1), 1));
        assert_eq!(calls.load(Ordering::Relaxed), 3 - effort.resumed);
        assert!(!path.exists());
    }
}

#[test]
fn another_searchs_journal_is_not_mixed_in() {
    let (folder, (scenario, _)) = (Folder::new().with("a.stl", "G out.y < 20"), brittle(""));
    let search = Search { out: Some(folder.path("found")), ..Search::default() };
    let watched = || scenario.clone().spec(Spec::read(folder.path("a.stl")).unwrap());
    let resumed = |search: &Search, scenario: &Scenario, points: &[f64]| {
        sweep(search, scenario, points, true).1.resumed
    };
    sweep(&search, &watched(), &[0.5, 0.6], false);
    assert_eq!(resumed(&Search { seed: 2, ..search.clone() }, &watched(), &[0.5, 0.6]), 0);
    assert_eq!(resumed(&search, &scenario, &[0.5, 0.6]), 0);
    assert_eq!(resumed(&search, &watched(), &[0.5, 0.7]), 1);

    sweep(&search, &watched(), &[0.5, 0.6], false);
    fs::write(folder.path("a.stl"), "G out.y < 2").unwrap();
    assert_eq!(resumed(&search, &watched(), &[0.5, 0.6]), 0);
}

#[test]
fn an_interrupted_search_keeps_its_journal() {
    static STOP: AtomicBool = AtomicBool::new(false);
    let (folder, (scenario, _)) = (Folder::new(), brittle(""));
    let jobs = Jobs { threads: None, interrupted: Some(&STOP) };
    let search = Search { jobs, out: Some(folder.path("found")), ..Search::default() };
    let stop = |_, _| STOP.store(true, Ordering::Relaxed);
    let mut trials = search.begin("sweep", &scenario, stop).unwrap();
    // The second run never ends.
    let results = trials.run_points(&measure(&scenario), &[[0.5], [0.35]]).unwrap();
    assert_eq!((results.len(), trials.left()), (1, 0));
    assert_eq!(trials.finish().unwrap().verdict(), Verdict::Inconclusive);
    let search = Search { jobs: Jobs::default(), ..search };
    assert_eq!(sweep(&search, &scenario, &[0.5, 0.6], true).1.resumed, 1);
}

#[test]
fn a_found_case_never_replaces_another_file() {
    let (folder, (scenario, _)) = (Folder::new().with("worst.ron", "mine"), brittle(""));
    let search = Search { out: Some(folder.path("")), ..Search::default() };
    let keep = || search.keep("worst", "two\nlines", &scenario, &scenario.whole()).unwrap();
    assert_eq!([keep(), keep()], [0, 1].map(|_| Some(folder.path("worst-2.ron"))));
    assert_eq!(folder.read("worst.ron"), "mine");
    assert!(folder.read("worst-2.ron").starts_with("// two\n// lines\n("));
}

#[test]
fn an_objective_is_a_margin_a_summary_value_or_a_metric() {
    let lift = scenario(r#"(traffic: Mixed(people: 3, over: "1min"))"#)
        .spec(Spec::formula("G car_position.position > -2").unwrap());
    let (blank, report) = (lift.blank(&[]).unwrap(), lift.run().unwrap());
    let value = |name| Objective::minimize(name, &blank).unwrap().value(&report);
    assert_eq!(value("Formula"), Some(2.0));
    assert_eq!(value("formula.robustness"), Some(2.0));
    assert_eq!(value("delivered"), Some(3.0));
    assert_eq!(Objective::maximize("delivered", &blank).unwrap().cost(&report), -3.0);
    let misspelt = Objective::minimize("deliverd", &blank).unwrap_err();
    assert!(misspelt.hints()[0].contains("`delivered`"));
}
