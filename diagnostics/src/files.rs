//! Lets a thread read copies in place of the files that a user named, as a cluster's worker must.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    path::{Path, PathBuf},
    thread::LocalKey,
};

thread_local! {
    static APPLIED: RefCell<Option<Files>> = const { RefCell::new(None) };
    static NOTED: RefCell<Option<Files>> = const { RefCell::new(None) };
}

/// Files by the paths that a user knows them by, each with the place where its bytes are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files {
    /// The user's working directory.
    pub folder: PathBuf,
    /// From a path, joined to that folder, to the place.
    pub places: BTreeMap<PathBuf, PathBuf>,
    /// Whether no other file counts as existing.
    pub are_all: bool,
}

impl Files {
    /// None yet, in this process's working directory.
    pub fn here() -> Self {
        Self { folder: std::env::current_dir().unwrap_or_default(), ..Self::default() }
    }

    /// Does `work` with [`locate`] giving these places.
    pub fn apply<T>(self, work: impl FnOnce() -> T) -> T {
        with(&APPLIED, self, work).0
    }

    /// Does `work`, and gives the files that it located.
    pub fn read_by<T>(work: impl FnOnce() -> T) -> (T, Self) {
        let (result, mut files) = with(&NOTED, Self::here(), work);
        files.places.retain(|_, place| place.is_file());
        (result, files)
    }
}

fn with<T>(
    slot: &'static LocalKey<RefCell<Option<Files>>>,
    files: Files,
    work: impl FnOnce() -> T,
) -> (T, Files) {
    struct Restore(&'static LocalKey<RefCell<Option<Files>>>, Option<Files>);
    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.set(self.1.take());
        }
    }
    let _outer = Restore(slot, slot.replace(Some(files)));
    (work(), slot.take().unwrap_or_default())
}

/// Where to read the file that a user calls `path`: that same path, unless [`Files`] are applied.
///
/// Whatever a scenario or a log is read from goes through this, so that it reaches a cluster.
pub fn locate(path: &Path) -> PathBuf {
    let place = APPLIED.with_borrow(|files| {
        let files = files.as_ref()?;
        // Nothing exists at the empty path.
        files.places.get(&files.folder.join(path)).cloned().or(files.are_all.then(PathBuf::new))
    });
    let place = place.unwrap_or_else(|| path.to_owned());
    NOTED.with_borrow_mut(|noted| {
        noted.as_mut().map(|noted| noted.places.insert(noted.folder.join(path), place.clone()))
    });
    place
}
