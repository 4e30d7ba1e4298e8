//! Gives each live instance of foreign code a copy of its library, and so globals of its own.
//!
//! Embedded and generated code keeps state in globals, which instances and threads would share.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicUsize, Ordering},
    },
    time::SystemTime,
};

use libloading::Library;
use simwatch_diagnostics::{Diagnostic, Files, locate};

use crate::scratch::Scratch;

type Load<T> = fn(Library) -> Result<T, String>;

/// The copies of one library. `T` is one of them, loaded.
pub(crate) struct Copies<T> {
    /// Those that are not in use, each still loaded if it may be used again as it is.
    spare: Mutex<Vec<(PathBuf, Option<T>)>>,
    made: AtomicUsize,
    load: Load<T>,
    /// Whether each use starts with the globals as they are in the file.
    starts_afresh: bool,
    /// Keeps loaded the libraries that it needs, which may lie beside it and not beside a copy.
    _original: Library,
    template: PathBuf,
    // Last, since some systems cannot remove a library that is loaded.
    folder: Scratch,
}

/// The sole use of one copy.
pub(crate) struct Lease<T> {
    copies: Arc<Copies<T>>,
    path: PathBuf,
    loaded: Option<T>,
}

impl<T> Copies<T> {
    /// The copies are made from `template` and beside it, which is somewhere in `folder`.
    pub(crate) fn new(
        original: &Path,
        (folder, template): (Scratch, PathBuf),
        starts_afresh: bool,
        load: Load<T>,
    ) -> Result<Arc<Self>, String> {
        require_whole(original)?;
        let (spare, made, _original) = (Mutex::default(), AtomicUsize::new(0), open(original)?);
        Ok(Arc::new(Self { spare, made, load, starts_afresh, _original, template, folder }))
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn lease(self: &Arc<Self>) -> Result<Lease<T>, String> {
        let spare = lock(&self.spare).pop();
        let (path, loaded) = spare.map_or_else(|| self.copy().map(|path| (path, None)), Ok)?;
        let loaded = loaded.map_or_else(|| open(&path).and_then(self.load), Ok)?;
        Ok(Lease { copies: self.clone(), path, loaded: Some(loaded) })
    }

    fn copy(&self) -> Result<PathBuf, String> {
        let number = self.made.fetch_add(1, Ordering::Relaxed);
        let name = self.template.file_name().unwrap_or_default().to_string_lossy();
        let path = self.template.with_file_name(format!("copy-{number}-{name}"));
        fs::copy(&self.template, &path)
            .map_err(|error| format!("cannot write `{}`: {error}", path.display()))?;
        Ok(path)
    }
}

impl<T> Lease<T> {
    #[inline]
    pub(crate) fn loaded(&self) -> &T {
        self.loaded.as_ref().expect("an abandoned copy is not called")
    }

    /// Gives up a copy that is corrupt, and runs no more of its code.
    pub(crate) fn abandon(&mut self) {
        std::mem::forget(self.loaded.take());
    }
}

impl<T> Drop for Lease<T> {
    fn drop(&mut self) {
        if let Some(loaded) = self.loaded.take() {
            let kept = Some(loaded).filter(|_| !self.copies.starts_afresh);
            lock(&self.copies.spare).push((std::mem::take(&mut self.path), kept));
        }
    }
}

/// The system's loader crashes on a library whose end is missing.
fn require_whole(path: &Path) -> Result<(), String> {
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    match (object::FileKind::parse(&*bytes), object::File::parse(&*bytes)) {
        (Ok(_), Err(error)) => Err(format!("it is damaged or cut short ({error})")),
        _ => Ok(()),
    }
}

fn open(path: &Path) -> Result<Library, String> {
    // SAFETY: whoever names a library in a scenario vouches for its code.
    #[cfg(not(unix))]
    let library = unsafe { Library::new(path) };
    // A name that nothing defines is then an error here, and not the process's end when called.
    #[cfg(unix)]
    let library = {
        use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};
        unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map(Library::from)
    };
    library.map_err(|error| {
        error.to_string().trim_start_matches(&format!("{}: ", path.display())).to_owned()
    })
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

type Stamp = (PathBuf, u64, Option<SystemTime>);

/// What has been made of files and is still in use, so that scenarios which name one file share it.
pub(crate) struct Opened<T>(Mutex<Vec<(Stamp, Weak<T>)>>);

impl<T> Opened<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// `open` gets the absolute path, unless the file is open and has not changed since.
    pub(crate) fn get(
        &self,
        path: &Path,
        open: impl FnOnce(&Path) -> Result<T, Diagnostic>,
    ) -> Result<Arc<T>, Diagnostic> {
        let (named, path) = (path, &*locate(path));
        let stamp = || {
            let about = fs::metadata(path)?;
            Ok((std::path::absolute(path)?, about.len(), about.modified().ok()))
        };
        let stamp: Stamp = stamp().map_err(|error| Diagnostic::io("read", named, &error))?;
        if !path.is_file() {
            return Err(Diagnostic::new(format!("`{}` is not a file", named.display())));
        }
        let mut opened = lock(&self.0);
        opened.retain(|entry| entry.1.strong_count() > 0);
        let is_same = |known: &Stamp| {
            (known.1, known.2) == (stamp.1, stamp.2)
                && known.0.canonicalize().ok() == path.canonicalize().ok()
        };
        if let Some(known) = opened.iter().find(|e| is_same(&e.0)).and_then(|e| e.1.upgrade()) {
            return Ok(known);
        }
        // What it unpacks and reads is its own, and no file of the user's.
        let made = Arc::new(Files::read_by(|| Files::default().apply(|| open(&stamp.0))).0?);
        opened.push((stamp, Arc::downgrade(&made)));
        Ok(made)
    }
}
