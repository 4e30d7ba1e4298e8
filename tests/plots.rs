//! What reports keep of signals, and the files that show them. `browser.py` drives the page.

use proptest::prelude::*;
use simwatch::{
    AnalysisReport, LogResult, MonitorReport, Render, Report, Scenario, Spec, SuiteReport,
    logs::Log,
    plot::{Series, Shape},
};

use crate::support::*;

const HOSTILE: &str = "</script><img onerror=alert(1)>";

fn texts(xml: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let of_node = |node: roxmltree::Node<'_, '_>| {
        let values = node.attributes().map(|attribute| attribute.value());
        values.chain(node.text()).map(|text| text.trim().to_owned()).collect::<Vec<_>>()
    };
    document.descendants().flat_map(of_node).collect()
}

/// The JSON that a page is built from.
fn data(page: &str) -> serde_json::Value {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn thinning_keeps_the_extremes_and_gaps_of_every_stretch(
        length in 1_usize..120_000,
        budget in 32_usize..4000,
        start in prop::sample::select(vec![0.0_f64, -500.0, 1.7e9]),
        step in 0.001..10.0_f64,
        oddities in prop::collection::vec((0.0..1.0_f64, prop_oneof![-1e3..1e3_f64, Just(f64::NAN)]), 0..40),
        focus in 0.0..1.0_f64,
    ) {
        let row_at = |share: f64| (share * length as f64) as usize;
        let mut samples: Vec<(f64, f64)> =
            (0..length).map(|row| (start + row as f64 * step, (row as f64).sin())).collect();
        oddities.iter().for_each(|(share, value)| samples[row_at(*share)].1 = *value);
        let mut series = Series::new("x", Shape::Sampled);
        series.focus(samples[row_at(focus)].0);
        samples.iter().for_each(|(time, value)| series.push(*time, *value));
        series.thin(budget);

        let points = series.points();
        prop_assert!(points.len() <= budget && points.is_sorted_by(|a, b| a.0 < b.0));
        prop_assert_eq!((points[0].0, points[points.len() - 1].0), (start, samples[length - 1].0));
        for (time, value) in points {
            let sample = samples[((time - start) / step).round() as usize];
            prop_assert_eq!((*time, value.to_bits()), (sample.0, sample.1.to_bits()));
        }
        // A slice keeps five points, the focus takes half the budget at most, and widths double.
        let reach = 32.0 * length as f64 * step / budget as f64;
        for (time, value) in samples.iter().step_by(97).chain(oddities.iter().map(|it| &samples[row_at(it.0)])) {
            let near = || points.iter().filter(|it| (it.0 - time).abs() <= reach).map(|it| it.1);
            if value.is_nan() {
                prop_assert!(near().any(f64::is_nan));
            } else {
                prop_assert!(near().any(|it| it >= *value) && near().any(|it| it <= *value));
            }
        }
        for (time, value) in samples.iter().skip(row_at(focus)).take(8) {
            prop_assert_eq!(series.at(*time).map(f64::to_bits), Some(value.to_bits()));
        }
    }
}

#[test]
fn a_silence_in_a_regular_signal_is_a_gap() {
    let mut series = Series::new("x", Shape::Sampled);
    (0..20).chain(60..80).map(f64::from).for_each(|time| series.push(time, time));
    assert!(series.at(40.0).unwrap().is_nan());
    assert_eq!((series.at(19.5), series.at(60.0)), (Some(19.0), Some(60.0)));
}

#[test]
fn keeping_signals_leaves_a_run_as_it_was_and_a_recording_gives_the_same_plots() {
    let folder = Folder::new();
    let lunch = Scenario::load(shipped("elevator/lunch.pass")).unwrap();
    let plotted = lunch.clone().with_plots().record(folder.path("run.mcap"), false).run().unwrap();
    let bare = lunch.run().unwrap();
    assert_eq!((plotted.to_json(), bare.series.len()), (bare.to_json(), 0));

    let series = |name| plotted.series.iter().find(|series| series.name() == name).unwrap();
    assert_eq!(series("headcount.delivered").range(), Some((0.0, metric(&bare, "delivered"))));
    assert_eq!(series("bus.load").range().unwrap().1, metric(&bare, "bus_utilisation_peak"));

    folder.simwatch(&["check", "-t", "run.mcap", "--html", "replay.html"]).expect(0, &[]);
    let position = |page: &str| {
        let detail = data(page)["details"][0].take();
        let plot = detail["plots"][detail["shown"][0].as_u64().unwrap() as usize].clone();
        assert_eq!((&plot["name"], &detail["view"]), (&"car_position.position".into(), &0.into()));
        plot["values"].clone()
    };
    assert_eq!(position(&folder.read("replay.html")), position(&plotted.to_page().to_html()));
}

#[test]
fn violations_beyond_those_that_are_listed_are_still_marked() {
    let rows = (0..60_000).map(|row| format!("{row},{}\n", u8::from(row % 2 == 1 && row < 50_000)));
    let folder = Folder::new()
        .with("log.csv", format!("time_s,x\n{}", rows.collect::<String>()))
        .with("x.lola", "input double x\ntrigger abs(x) > 0.5 with \"large\"")
        .with("x.stl", "require small: G(abs(x) <= 0.5)");
    for spec in ["x.lola", "x.stl"] {
        folder
            .simwatch(&["check", "--spec", spec, "-t", "log.csv", "--html", "x.html"])
            .expect(1, &[]);
        let detail = data(&folder.read("x.html"))["details"][0].take();
        assert_eq!(detail["plots"][0]["levels"], serde_json::json!([0.5, -0.5]), "{spec}");
        let regions: Vec<(f64, f64)> =
            serde_json::from_value(detail["judges"][0]["regions"].clone()).unwrap();
        assert!(regions.windows(2).all(|pair| pair[1].0 - pair[0].1 < 60.0), "{spec}");
        assert!(regions[0].0 == 1.0 && (49_940.0..50_060.0).contains(&regions.last().unwrap().1));
    }
}

#[test]
fn a_signal_is_healthy_only_if_a_requirement_was_put_to_the_test() {
    let folder = Folder::new().with("log.csv", "time_s,x\n0,1\n1,2\n2,3\n");
    for (formula, status, health) in [
        ("F(x > 2)", 0, "healthy"),
        ("G(x > 9 -> x < 0)", 0, "not checked"),
        ("G[0, 5](x > 0)", 3, "inconclusive"),
        ("G(x < 3)", 1, "violated"),
    ] {
        folder
            .simwatch(&["check", "-f", formula, "-t", "log.csv", "--svg", "x.svg"])
            .expect(status, &[]);
        let picture = folder.read("x.svg");
        assert!(texts(&picture).contains(&format!("x: {health}")), "{formula}");
        let document = roxmltree::Document::parse(&picture).unwrap();
        let mut red =
            document.descendants().filter(|node| node.attribute("fill") == Some("#C82430"));
        let has_region = red.any(|node| node.attribute("width").is_some_and(|width| width != "0"));
        assert_eq!(has_region, status == 1, "{formula}");
    }
}

#[test]
fn names_stay_text_in_svg_junit_and_csv() {
    let folder = Folder::new()
        .with("log.csv", format!("time_s,{HOSTILE},=1+1\n0,1,2\n1,9,2\n"))
        .with("x.stl", format!("require small: G(`{HOSTILE}` < 5)"));
    let files = ["--svg", "x.svg", "--junit", "x.xml", "--html", "x.html"];
    folder
        .simwatch(&[&["check", "--spec", "x.stl", "-t", "log.csv"], &files[..]].concat())
        .expect(1, &[]);
    for file in ["x.svg", "x.xml"] {
        assert!(texts(&folder.read(file)).iter().any(|text| text.contains(HOSTILE)), "{file}");
    }
    assert!(!folder.read("x.html").contains(HOSTILE));
    folder.simwatch(&["signals", "log.csv", "--export", "out.csv"]).expect(0, &[]);
    assert!(folder.read("out.csv").contains(",'=1+1"));
}

#[test]
fn a_report_is_never_written_over_an_input() {
    let log = "time_s,x\n0,1\n";
    let folder = Folder::new().with("log.csv", log);
    for flag in ["--html", "--svg"] {
        let arguments = ["check", "-f", "x > 0", "-t", "log.csv", flag, "./log.csv"];
        folder.simwatch(&arguments).expect(2, &["would be overwritten"]);
    }
    assert_eq!(folder.read("log.csv"), log);
}

#[test]
fn a_report_with_no_signals_is_still_drawn() {
    let report = Report::default();
    assert!(texts(&report.to_page().to_svg()).contains(&"there are no signals to plot".into()));
    assert_eq!(
        data(&report.to_page().to_html())["details"][0]["conclusion"],
        "0 warnings, no monitors"
    );
}

#[test]
fn a_warning_marks_only_the_place_where_it_arose() {
    let folder = Folder::new().with(
        "back.ron",
        r#"(traffic: People([
            (at: "1s", from: (2, Back), to: (7, Back)),
            (at: "90s", from: (1, Back), to: (2, Back)),
        ]))"#,
    );
    let run = ["run", "back.ron", "--defect", "door-always-nudges", "--svg", "x.svg"];
    folder.simwatch(&[&run[..], &["--html", "x.html"]].concat()).expect(1, &[]);
    let detail = data(&folder.read("x.html"))["details"][0].take();
    let health = |name: &str| {
        let mut plots = detail["plots"].as_array().unwrap().iter();
        plots.find(|plot| plot["name"] == name).unwrap()["health"].clone()
    };
    assert_eq!(health("door_motor.back.left.command"), "violated");
    assert_eq!(health("door_motor.front.left.command"), "healthy");
    let picture = texts(&folder.read("x.svg"));
    assert!(picture.contains(&"door_motor.back.left.command: violated".into()));
    assert!(picture.iter().any(|text| text.starts_with("R-T10 (violated)")));
}

#[test]
fn a_picture_says_what_was_asked_and_where_it_counts() {
    let folder = Folder::new().with("log.csv", "time_s,x\n0,1\n1,2\n2,3\n3,9\n");
    let picture = |formula, status| {
        let arguments = ["check", "-f", formula, "-t", "log.csv", "--svg", "x.svg"];
        folder.simwatch(&arguments).expect(status, &[]);
        texts(&folder.read("x.svg")).join("\n")
    };
    let bounded = picture("G[0,1](x < 5)", 0);
    for text in ["G[0,1](x < 5)", "bounds: 5", "counts from 0 to 1"] {
        assert!(bounded.contains(text), "{text}");
    }
    assert!(!picture("G(x < 5)", 1).contains("counts from"));
}

#[test]
fn a_monitor_that_broke_down_is_shown_as_failed_in_a_suite() {
    let failure = Some("panicked".to_owned());
    let broken = MonitorReport { name: "broken".into(), checks: 3, failure, ..Default::default() };
    let suite = SuiteReport::from(&Report { monitors: vec![broken], ..Report::default() });
    let overview = data(&suite.to_page().to_html())["overview"].take();
    assert_eq!(overview["requirements"][0]["result"], "failed");
    assert_eq!(overview["grids"][0]["rows"][0]["cells"][0]["result"], "failed");
}

#[test]
fn a_folder_of_thousands_of_logs_stays_small_and_opens_into_the_one_that_failed() {
    let folder = Folder::new().with("log.csv", "time_s,x\n0,1\n1,2\n2,3\n");
    let check = |formula| {
        let mut spec = Spec::formula(formula).unwrap();
        spec.keep_plots = true;
        spec.check(Log::open(folder.path("log.csv")).unwrap()).unwrap()
    };
    let (good, bad) = (check("G(x < 5)"), check("G(x < 3)"));
    let result = |log: usize| LogResult {
        log: format!("flight-{log}.csv"),
        spec: "limits".into(),
        report: if log == 7000 { bad.clone() } else { good.clone() },
        ..LogResult::default()
    };
    let results = (0..8000).map(result).collect();
    let page = AnalysisReport { results, ..Default::default() }.to_page().to_html();
    assert!(page.len() < 10_000_000, "{}", page.len());
    let data = data(&page);
    let opened = data["overview"]["grids"][0]["rows"][7000]["detail"].as_u64().unwrap();
    assert_eq!(data["details"][opened as usize]["verdict"], "violated");
}

#[test]
fn junit_fails_only_the_requirement_that_is_violated() {
    let folder = Folder::new()
        .with("log.csv", "time_s,x\n0,1\n1,9\n")
        .with("x.stl", "require small: G(x < 5)\nrequire long: G[0, 9](x > 0)");
    folder
        .simwatch(&["check", "--spec", "x.stl", "-t", "log.csv", "--junit", "x.xml"])
        .expect(1, &[]);
    let junit = folder.read("x.xml");
    assert_eq!(["<failure ", "<error "].map(|tag| junit.matches(tag).count()), [1, 1], "{junit}");
}
