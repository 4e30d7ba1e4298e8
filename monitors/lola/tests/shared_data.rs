//! Cases that other people wrote. They lie beside the repository, and are skipped if they do not.

use std::{
    fs,
    path::{Path, PathBuf},
};

use approx::assert_relative_eq;

use crate::support::{check, firings, said, sorted};

fn shared(part: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(part);
    assert!(
        path.exists() || std::env::var_os("SIMWATCH_REQUIRE_SHARED").is_none(),
        "there is no {path:?}"
    );
    path.exists().then_some(path)
}

#[test]
fn the_rtlola_interpreters_own_cases_pass() {
    let Some(folder) = shared("data/lola") else { return };
    let cases: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
        .collect();
    assert_eq!(cases.len(), 14);
    for case in cases {
        let [text, csv, expected] = ["spec.lola", "input.csv", "expected.tsv"]
            .map(|name| fs::read_to_string(case.join(name)).unwrap());
        let expected = expected.lines().skip(1).filter_map(|line| line.split_once('\t'));
        let expected = expected
            .map(|(time, message)| (format!("{time}s").parse().unwrap(), message.to_owned()));
        assert_eq!(firings(&check(&text, &csv)), sorted(expected.collect()), "{case:?}");
    }
}

/// The declarations above a caption in Schirmer and Benders' paper. Its two columns ran together
/// when it was turned into text, so each line is cut to the longest part that is still Lola.
fn listing(first_line: &str, caption: &str) -> Option<String> {
    let paper =
        fs::read_dir(shared("sources")?).unwrap().map(|entry| entry.unwrap().path()).min()?;
    let paper = fs::read_to_string(paper).unwrap();
    let from = &paper[paper.find(first_line).unwrap()..];
    let mut listing = String::new();
    for line in from[..from.find(caption).unwrap()].lines() {
        let starts = ["input double", "output double", "const double", "trigger t_"];
        let Some(start) = starts.iter().find_map(|words| line.find(words)) else { continue };
        let line = &line[start..];
        let ends = line.match_indices(' ').map(|(at, _)| at).chain([line.len()]);
        let parses = |end: &usize| {
            format!("{listing}{}\ntrigger false", &line[..*end])
                .parse::<simwatch_lola::Specification>()
                .is_ok()
        };
        listing += &format!("{}\n", &line[..ends.filter(parses).max().unwrap()]);
    }
    Some(listing)
}

#[test]
fn the_papers_running_mean_runs_as_printed() {
    let Some(text) = listing("input double vel", "Listing 2:") else { return };
    let summary = check(&text, "vel \n 1 \n 2 \n 6").summary;
    assert_eq!((summary.number("vel_sum"), summary.number("vel_avg")), (Some(9.0), Some(3.0)));
}

#[test]
fn the_papers_time_jumps_run_as_printed() {
    let Some(text) = listing("input double time_s", "Listing 4:") else { return };
    let log = "time_s,time_us \n 0,10000 \n 0,30000 \n 1,0 \n 1,5000";
    assert_eq!(said(&text, log), ["2s VIOLATION: time jump!"]);
    let summary = check(&text, log).summary;
    for (name, expected) in [("t_max", 0.97), ("t_min", 0.005), ("t_avg", 1.005 / 4.0)] {
        assert_relative_eq!(summary.number(name).unwrap(), expected, epsilon = 1e-12);
    }
}
