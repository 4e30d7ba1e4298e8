//! Against `rtlola-cli`, if `SIMWATCH_RTLOLA_CLI` names it.

use std::{ffi::OsStr, fs, process::Command};

use crate::{
    rtlola_reference::{Case, first_difference},
    support::{Dice, Firings, cases, check, firings, sorted},
};

/// `None` if it refuses the specification or crashes, as it does on an empty median.
fn peer_firings(program: &OsStr, text: &str, csv: &str) -> Option<Firings> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("spec.lola"), text).unwrap();
    fs::write(folder.path().join("log.csv"), csv).unwrap();
    let arguments =
        "monitor spec.lola --offline relative --csv-in log.csv -v violations --output-format json";
    let output =
        Command::new(program).args(arguments.split(' ')).current_dir(&folder).output().unwrap();
    if !output.status.success() || !output.stderr.is_empty() {
        return None;
    }
    let mut firings = Vec::new();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let instant: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
        let time = format!("{}s", instant["time"].as_str().unwrap()).parse().unwrap();
        let changes = instant.values().filter_map(|changes| changes.as_array()).flatten();
        firings
            .extend(changes.filter_map(|change| Some((time, change["eval"].as_str()?.to_owned()))));
    }
    Some(sorted(firings))
}

#[test]
fn random_specifications_agree_with_it() {
    let Some(program) = std::env::var_os("SIMWATCH_RTLOLA_CLI") else {
        return eprintln!("skipped: SIMWATCH_RTLOLA_CLI is not set");
    };
    let (total, mut compared) = (cases(150), 0);
    for seed in 0..total {
        let case = Case::random(&mut Dice::new(seed)).without_faults_of_the_peer();
        let (text, csv) = (case.text(), case.csv());
        let Some(theirs) = peer_firings(&program, &text, &csv) else { continue };
        let difference = first_difference(&firings(&check(&text, &csv)), &theirs);
        assert!(difference.is_none(), "seed {seed}: {difference:?}\n{text}\n{csv}");
        compared += 1;
    }
    eprintln!("compared {compared} of {total} ");
    assert!(compared * 2 > total);
}
