use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use proptest::{prelude::ProptestConfig, test_runner::RngSeed};
use serde_json::Value;
use simwatch::{Report, Scenario};

pub(crate) const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub(crate) const COMMAND: &str = env!("CARGO_BIN_EXE_simwatch");

/// A path in the outside data beside the checkout. Without that data the test is skipped, unless
/// `SIMWATCH_REQUIRE_SHARED` is set.
pub(crate) fn shared(path: &str) -> Option<String> {
    let path = format!("{ROOT}/../shared/{path}");
    let exists = Path::new(&path).exists();
    assert!(exists || std::env::var_os("SIMWATCH_REQUIRE_SHARED").is_none(), "{path} is missing");
    exists.then_some(path)
}

pub(crate) fn shipped(path: &str) -> String {
    format!("{ROOT}/scenarios/{path}")
}

pub(crate) fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[track_caller]
pub(crate) fn metric(report: &Report, name: &str) -> f64 {
    report.metrics.number(name).unwrap()
}

#[track_caller]
pub(crate) fn scenario(ron: &str) -> Scenario {
    Scenario::from_ron(ron).unwrap()
}

/// A scratch folder to run the command in.
pub(crate) struct Folder(tempfile::TempDir);

#[derive(Debug, PartialEq)]
pub(crate) struct Outcome {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn simwatch(&self, arguments: &[&str]) -> Outcome {
        self.finish(Command::new(COMMAND).args(arguments))
    }

    /// Runs a line as a person would type it, with `simwatch` on the path.
    pub(crate) fn shell(&self, line: &str) -> Outcome {
        let path = format!(
            "{}:{}",
            Path::new(COMMAND).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        self.finish(Command::new("sh").args(["-c", line]).env("PATH", path))
    }

    #[track_caller]
    pub(crate) fn json(&self, arguments: &[&str]) -> (i32, Value) {
        let outcome = self.simwatch(&[arguments, &["--format", "json"]].concat());
        (outcome.status, serde_json::from_str(&outcome.stdout).expect(&outcome.stderr))
    }

    fn finish(&self, command: &mut Command) -> Outcome {
        let output = command.current_dir(self.0.path()).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code().unwrap_or(-1), stdout, stderr }
    }
}

impl Outcome {
    /// Asserts the exit status, and that each text is somewhere in the output.
    #[track_caller]
    pub(crate) fn expect(self, status: i32, texts: &[&str]) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.status, status, "{all}");
        texts.iter().for_each(|text| assert!(all.contains(text), "no {text:?} in:\n{all}"));
        self
    }
}

pub(crate) fn elevator_defects() -> Vec<String> {
    let defects = simwatch::Registry::default().defects().into_iter();
    defects.filter(|defect| defect.model == "elevator").map(|defect| defect.name).collect()
}
