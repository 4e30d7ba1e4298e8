//! The results of a search's runs, in order, so that the same search need not run them again.
//!
//! After a heading, each line has a check and a result. The check is a hash of the subject, the
//! case and the result, so one comparison finds both a torn line and a search that has gone another
//! way. The journal is cut off there.

use std::{
    fs::{self, File, TryLockError},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, BufRead, BufReader, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use simwatch_diagnostics::Diagnostic;
use simwatch_runner::Case;

use super::{Breakdown, Measure, measure::Trial};

const HEADING: &str = "simwatch journal, version 1\n";

/// Numbers are kept as their bits, since JSON has no infinity.
type Stored = Result<Vec<u64>, (Breakdown, String)>;

pub(super) struct Journal {
    path: PathBuf,
    file: BufReader<File>,
    /// While it is being replayed, where the last good line ends.
    replayed: Option<u64>,
}

impl Journal {
    /// Each `identity` has a file of its own in the folder.
    pub(super) fn open(folder: &Path, identity: impl Hash) -> Result<Self, Diagnostic> {
        // A program that was built again may hold another model, or another search.
        let program = std::env::current_exe().and_then(fs::metadata).ok();
        let program = program.map(|file| (file.len(), file.modified().ok()));
        let name = hash((identity, program, env!("CARGO_PKG_VERSION"), HEADING));
        let path = folder.join(format!("search-{name:016x}.journal"));
        let failed = |error| Diagnostic::io("write", &path, &error);
        fs::create_dir_all(folder).map_err(|error| Diagnostic::io("create", folder, &error))?;
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let mut file = BufReader::new(file.map_err(failed)?);
        // A file system with no locks is no reason not to search.
        if let Err(TryLockError::WouldBlock) = file.get_ref().try_lock() {
            return Err(Diagnostic::new("the same search is already running in that folder")
                .in_file(path.display())
                .hint("wait for it, or name another folder"));
        }
        let mut heading = Vec::new();
        file.read_until(b'\n', &mut heading).map_err(failed)?;
        let replayed = (heading == HEADING.as_bytes()).then_some(HEADING.len() as u64);
        if replayed.is_none() {
            cut(&mut file, 0).map_err(failed)?;
            file.get_mut().write_all(HEADING.as_bytes()).map_err(failed)?;
        }
        Ok(Self { path, file, replayed })
    }

    /// The next result, if it is this case's.
    pub(super) fn replay(
        &mut self,
        measure: &Measure,
        case: &Case,
    ) -> Result<Option<Trial>, Diagnostic> {
        let Some(end) = self.replayed.take() else { return Ok(None) };
        let mut line = String::new();
        let stored = self.file.read_line(&mut line).ok().and_then(|_| {
            let result = line.split_once(' ')?.1.trim_end();
            serde_json::from_str::<Stored>(result)
                .ok()
                .filter(|_| line == self::line(measure, case, result))
        });
        match stored {
            Some(_) => self.replayed = Some(end + line.len() as u64),
            None => cut(&mut self.file, end).map_err(|error| self.failed(&error))?,
        }
        Ok(stored.map(|stored| stored.map(|bits| bits.into_iter().map(f64::from_bits).collect())))
    }

    /// Adds a result, once [`replay`](Self::replay) has no more.
    pub(super) fn add(
        &mut self,
        measure: &Measure,
        case: &Case,
        trial: &Trial,
    ) -> Result<(), Diagnostic> {
        let stored: Stored = trial.clone().map(|all| all.into_iter().map(f64::to_bits).collect());
        let result = serde_json::to_string(&stored).expect("it is plain data");
        let written = self.file.get_mut().write_all(line(measure, case, &result).as_bytes());
        written.map_err(|error| self.failed(&error))
    }

    pub(super) fn remove(self) -> Result<(), Diagnostic> {
        fs::remove_file(&self.path).map_err(|error| Diagnostic::io("remove", &self.path, &error))
    }

    fn failed(&self, error: &io::Error) -> Diagnostic {
        Diagnostic::io("write", &self.path, error)
    }
}

fn line(measure: &Measure, case: &Case, result: &str) -> String {
    format!("{:016x} {result}\n", hash((measure.identity(), case, result)))
}

fn cut(file: &mut BufReader<File>, length: u64) -> io::Result<()> {
    file.get_ref().set_len(length)?;
    file.seek(SeekFrom::Start(length)).map(drop)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
