use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use flate2::{Compression, write::GzEncoder};
use proptest::test_runner::{Config, RngSeed};
use simwatch_logs::{Log, LogSource, Note, ReadOptions, Severity, SignalSurvey, Survey};
use simwatch_payloads::signals::Presence;
use tempfile::TempDir;

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// One of the real logs that are kept beside the repository. `None` skips the test.
pub(crate) fn shared_log(name: &str) -> Option<PathBuf> {
    let path = root().join("../shared/data/logs").join(name);
    assert!(
        path.exists() || env::var_os("SIMWATCH_REQUIRE_SHARED").is_none(),
        "{path:?} is missing"
    );
    path.exists().then_some(path)
}

/// Runs `references.py` with `arguments`, and returns what it prints. `None` skips the test.
pub(crate) fn python(job: &str, arguments: &[&Path]) -> Option<String> {
    let Some(interpreter) = env::var_os("SIMWATCH_TEST_PYTHON") else {
        assert!(env::var_os("SIMWATCH_REQUIRE_PYTHON").is_none(), "set SIMWATCH_TEST_PYTHON");
        return None;
    };
    let script = root().join("logs/tests/references.py");
    let output = Command::new(interpreter).arg(script).arg(job).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8(output.stdout).unwrap())
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A folder for a test's files.
pub(crate) struct Files(TempDir);

impl Files {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        // Truncating a file makes some file systems write it to disk.
        _ = fs::remove_file(self.path(name));
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub(crate) fn source(&self, name: &str, content: impl AsRef<[u8]>) -> LogSource {
        LogSource::path(self.write(name, content))
    }

    pub(crate) fn open(&self, content: impl AsRef<[u8]>) -> Log {
        self.open_with(content, ReadOptions::default())
    }

    pub(crate) fn open_with(&self, content: impl AsRef<[u8]>, options: ReadOptions) -> Log {
        Log::from_sources([self.source("log", content).with(options)]).unwrap()
    }

    pub(crate) fn dbc(&self, text: &str) -> ReadOptions {
        ReadOptions { dbc: vec![self.write("bus.dbc", text)], ..ReadOptions::default() }
    }

    pub(crate) fn error(&self, content: impl AsRef<[u8]>) -> simwatch_diagnostics::Diagnostic {
        Log::open(self.write("log", content)).and_then(Log::survey).unwrap_err()
    }
}

/// The rows as `time:value,value`, with a held value in brackets and `?` for a missing one,
/// and the notes that are more than information.
pub(crate) fn read(log: Log, names: &[&str]) -> (String, Vec<Note>) {
    let (mut batches, mut rows) = (log.select(names).unwrap(), Vec::new());
    let base = batches.time_base();
    for batch in batches.by_ref() {
        let batch = batch.unwrap();
        for (row, time) in batch.times().iter().enumerate() {
            let cells = batch.columns().iter().map(|column| match column.presence_at(row) {
                Presence::Sample => column.get(row).unwrap().to_string(),
                Presence::Held => format!("({})", column.get(row).unwrap()),
                Presence::Missing => "?".to_owned(),
            });
            rows.push(format!("{}:{}", base.units(*time), cells.collect::<Vec<_>>().join(",")));
        }
    }
    (rows.join(" "), warnings(batches.notes()))
}

/// The rows of a log that must give no warning.
#[track_caller]
pub(crate) fn clean(log: Log, names: &[&str]) -> String {
    let (rows, notes) = read(log, names);
    assert_eq!(notes, [], "{rows}");
    rows
}

pub(crate) fn warnings(notes: Vec<Note>) -> Vec<Note> {
    notes.into_iter().filter(|note| note.severity > Severity::Info).collect()
}

/// The one note there is, which must mention `words`.
#[track_caller]
pub(crate) fn only<'a>(notes: &'a [Note], words: &str) -> &'a Note {
    assert!(notes.len() == 1 && notes[0].to_string().contains(words), "{notes:#?}");
    &notes[0]
}

#[track_caller]
pub(crate) fn signal<'a>(survey: &'a Survey, name: &str) -> &'a SignalSurvey {
    survey.signals.iter().find(|found| found.signal.name == name).expect(name)
}

#[track_caller]
pub(crate) fn count(survey: &Survey, name: &str) -> u64 {
    survey.sources[0].counts.iter().find(|count| count.0 == name).expect(name).1
}

/// Builds a ULog file a message at a time.
#[derive(Clone)]
pub(crate) struct Ulog(pub(crate) Vec<u8>);

impl Ulog {
    pub(crate) fn new() -> Self {
        Self([&b"ULog\x01\x12\x35\x01"[..], &[0; 8]].concat()).message(b'B', &[0; 40])
    }

    pub(crate) fn message(mut self, kind: u8, body: &[u8]) -> Self {
        self.0.extend([&(body.len() as u16).to_le_bytes()[..], &[kind], body].concat());
        self
    }

    pub(crate) fn subscribe(self, id: u8, instance: u8, name: &str) -> Self {
        self.message(b'A', &[&[instance, id, 0], name.as_bytes()].concat())
    }

    /// Declares a topic whose one field is the byte `v`.
    pub(crate) fn topic(self, id: u8, name: &str) -> Self {
        self.message(b'F', format!("{name}:uint64_t timestamp;uint8_t v;").as_bytes())
            .subscribe(id, 0, name)
    }

    pub(crate) fn data(self, id: u8, seconds: u64, fields: &[u8]) -> Self {
        self.message(b'D', &[&[id, 0][..], &(seconds * 1_000_000).to_le_bytes(), fields].concat())
    }
}
