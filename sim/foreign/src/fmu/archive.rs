//! Unpacks an FMU's ZIP archive, within bounds and within its folder.

use std::{
    fs::{self, File},
    io::{self, BufReader, Read},
    path::Path,
};

use zip::ZipArchive;

const MAX_FILES: usize = 100_000;
const MAX_BYTES: u64 = 4 << 30;
/// Past this size, an archive may not grow by more than that factor. Code and tables stay under 50.
const SMALL_BYTES: u64 = 256 << 20;
const MAX_RATIO: u64 = 200;

/// Gives the names of the files, with `/` between folders. Lines of an error after its first are hints.
pub(super) fn unpack(path: &Path, folder: &Path) -> Result<Vec<String>, String> {
    let broken = |error: &dyn std::fmt::Display| {
        format!("it is not a sound ZIP archive ({error})\ncopy or export it again")
    };
    let file = File::open(path).map_err(|error| error.to_string())?;
    let packed = file.metadata().map_or(0, |about| about.len());
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(|error| broken(&error))?;
    if archive.len() > MAX_FILES {
        return Err(format!("it has over {MAX_FILES} files"));
    }

    // Nothing is written until all is known to be in order.
    let (mut files, mut total) = (Vec::new(), 0_u64);
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(|error| broken(&error))?;
        let written = String::from_utf8_lossy(entry.name_raw());
        let name = enclosed(&written).ok_or_else(|| {
            format!("its entry {written:?} leads out of the archive\nno sound exporter writes that")
        })?;
        if entry.is_symlink() {
            return Err(format!("its entry {written:?} is a link\npack the file itself instead"));
        }
        total = total.saturating_add(entry.size());
        files.extend((!written.ends_with(['/', '\\'])).then_some((index, name)));
    }
    let most = packed.saturating_mul(MAX_RATIO).clamp(SMALL_BYTES, MAX_BYTES);
    if total > most {
        let (total, most) = (total >> 20, most >> 20);
        return Err(format!(
            "it would unpack to {total} MiB\nan archive of its size may unpack to {most} MiB"
        ));
    }

    for (index, name) in &files {
        let mut entry = archive.by_index(*index).map_err(|error| broken(&error))?;
        let (size, is_program) = (entry.size(), entry.unix_mode().unwrap_or(0) & 0o100 != 0);
        let written = create(&folder.join(name), is_program)
            .and_then(|mut file| io::copy(&mut (&mut entry).take(size + 1), &mut file))
            .map_err(|error| format!("its entry {name:?} cannot be unpacked: {error}"))?;
        if written != size {
            return Err(broken(&format_args!("{name:?} is not of the size that it states")));
        }
    }
    // Some FMUs look into this folder though they put nothing in it.
    _ = fs::create_dir(folder.join("resources"));
    Ok(files.into_iter().map(|file| file.1).collect())
}

/// Exporters on Windows write `\`. A name with a root, a drive or `..` is refused on every system.
fn enclosed(name: &str) -> Option<String> {
    let parts = || name.split(['/', '\\']).filter(|part| !["", "."].contains(part));
    let has_drive = parts().any(|part| part.as_bytes().get(1) == Some(&b':'));
    let escapes = name.starts_with(['/', '\\']) || has_drive || parts().any(|part| part == "..");
    (!escapes).then(|| parts().collect::<Vec<_>>().join("/"))
}

fn create(
    path: &Path,
    #[cfg_attr(not(unix), expect(unused))] is_program: bool,
) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_program { 0o700 } else { 0o600 });
    options.write(true).create(true).truncate(true).open(path)
}
