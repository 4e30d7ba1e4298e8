//! The file that lets a server go on where another ended.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Serialize, de::DeserializeOwned};
use simwatch_diagnostics::Diagnostic;

const HEADING: &str = "simwatch state ";
const VERSION: u32 = 1;

/// A line with the format's version, the CRC-32 of the rest, and the rest in postcard's encoding.
pub(crate) struct StateFile {
    path: PathBuf,
    /// The file itself is replaced at each save, so it cannot hold the lock.
    _lock: File,
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl StateFile {
    /// Takes the file for this process, until it ends in any way.
    pub(crate) fn lock(path: &Path) -> Result<Self, Diagnostic> {
        let failed = |error: io::Error| Diagnostic::io("use", path, &error);
        if path.exists() && !path.is_file() {
            return Err(Diagnostic::new(format!("`{}` is not a file", path.display()))
                .hint("name a file for the saved state"));
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(failed)?;
        let lock = File::options().append(true).create(true).open(beside(&path, ".lock"));
        let lock = lock.map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, _lock: lock }),
            Err(TryLockError::Error(error)) => Err(failed(error)),
            Err(TryLockError::WouldBlock) => {
                Err(Diagnostic::new("another server is using this saved state")
                    .in_file(path.display())
                    .hint("stop that one, or give this one a file of its own"))
            }
        }
    }

    pub(crate) fn refuse(&self, why: &str) -> Diagnostic {
        Diagnostic::new(why)
            .in_file(self.path.display())
            .hint("it has been left as it is; to start afresh, move it away or name another file")
    }

    /// None if nothing has been saved yet.
    pub(crate) fn read<T: DeserializeOwned>(&self) -> Result<Option<T>, Diagnostic> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.map_err(|error| Diagnostic::io("read", &self.path, &error))?,
        };
        let split = || {
            let rest = bytes.strip_prefix(HEADING.as_bytes())?;
            let (version, rest) = rest.split_at(memchr::memchr(b'\n', rest)?);
            Some((std::str::from_utf8(version).ok()?.parse::<u32>().ok()?, &rest[1..]))
        };
        let (version, rest) = split().ok_or_else(|| self.refuse("this is not a saved state"))?;
        if version != VERSION {
            return Err(self.refuse(&format!(
                "this saved state has format version {version}, and this simwatch reads {VERSION}"
            )));
        }
        rest.split_first_chunk()
            .filter(|(checksum, body)| **checksum == crc32fast::hash(body).to_le_bytes())
            .and_then(|(_, body)| postcard::from_bytes(body).ok())
            .map(Some)
            .ok_or_else(|| self.refuse("this saved state is damaged"))
    }

    pub(crate) fn encode(state: &impl Serialize) -> Vec<u8> {
        postcard::to_stdvec(state).expect("every part of the state has a known length")
    }

    /// Replaces the file whole or not at all, and returns once that would survive a power cut.
    pub(crate) fn write(&self, body: &[u8]) -> Result<(), Diagnostic> {
        // One name, so that a process which is killed leaves at most one draft behind.
        let draft = beside(&self.path, ".draft");
        let write = || -> io::Result<()> {
            _ = fs::remove_file(&draft);
            let mut options = File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            let mut file = options.write(true).create_new(true).open(&draft)?;
            file.write_all(format!("{HEADING}{VERSION}\n").as_bytes())?;
            file.write_all(&crc32fast::hash(body).to_le_bytes())?;
            file.write_all(body)?;
            file.sync_all()?;
            fs::rename(&draft, &self.path)?;
            match self.path.parent() {
                Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
                _ => Ok(()),
            }
        };
        write().map_err(|error| Diagnostic::io("write", &self.path, &error))
    }
}
