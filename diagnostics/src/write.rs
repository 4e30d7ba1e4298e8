use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use crate::Diagnostic;

/// Writes a file whole or not at all: an earlier file of that name stays until the new one is done.
pub fn write_whole(path: &Path, contents: &[u8]) -> Result<(), Diagnostic> {
    let write = || -> io::Result<()> {
        // A device or pipe, such as standard output, must be written to and not replaced.
        if path.exists() && !path.is_file() {
            return fs::write(path, contents);
        }
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new().make_in(folder, |at| File::create_new(at))?;
        draft.write_all(contents)?;
        draft.persist(&target).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|error| Diagnostic::io("write", path, &error))
}
