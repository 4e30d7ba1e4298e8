use std::{
    ffi::c_int,
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, Once},
};

use simwatch_diagnostics::Diagnostic;
use tempfile::TempDir;

use crate::copies::lock;

/// Each with the process that made it, which a fork of that process is not.
static FOLDERS: Mutex<Vec<(u32, PathBuf)>> = Mutex::new(Vec::new());

/// A temporary folder. It is removed when dropped, or else when the process exits, as it may with
/// a thread that is stuck in foreign code.
pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub(crate) fn new() -> Result<Self, Diagnostic> {
        static REGISTERED: Once = Once::new();
        unsafe extern "C" {
            safe fn atexit(function: extern "C" fn()) -> c_int;
        }
        extern "C" fn remove_all() {
            remove(|_| true);
        }
        REGISTERED.call_once(|| _ = atexit(remove_all));
        let folder = TempDir::with_prefix("simwatch-").map_err(|error| {
            Diagnostic::new(format!("cannot make a temporary folder: {error}"))
                .hint("set TMPDIR to a folder that you can write to and run programs from")
        })?;
        let path = folder.keep();
        lock(&FOLDERS).push((std::process::id(), path.clone()));
        Ok(Self(path))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(|path| path == self.0);
    }
}

fn remove(is_chosen: impl Fn(&Path) -> bool) {
    let mut folders = lock(&FOLDERS);
    let own =
        folders.extract_if(.., |(maker, path)| *maker == std::process::id() && is_chosen(path));
    own.for_each(|(_, path)| _ = fs::remove_dir_all(path));
}
