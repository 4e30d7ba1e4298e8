//! Finds the files that a name or a pattern stands for.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};
use simwatch_diagnostics::{Diagnostic, locate, suggest};
use walkdir::WalkDir;

use crate::Spec;

/// What sets the names of extended logs apart, so that they are not taken for logs later.
pub(super) const EXTENDED: &str = "extended";

/// Any other file is taken for a log, so that one in an unknown format shows as not checked.
const COMPANIONS: [&str; 18] = [
    "dbc", "map", "ron", "md", "rst", "pdf", "html", "xml", "png", "jpg", "svg", "py", "sh", "m",
    "ipynb", "toml", "yaml", "yml",
];

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Its name without the extension, and without `.gz` after that.
pub(super) fn stem(path: &Path) -> String {
    let plain = if extension(path) == "gz" { path.with_extension("") } else { path.to_owned() };
    plain.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// With no `./`, so that a file has one path however it was found.
pub(super) fn plain(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

fn is_log(path: &Path) -> bool {
    let is_companion = COMPANIONS.contains(&&*extension(path)) || Spec::is_file(path);
    let stem = stem(path).to_lowercase();
    let is_text = ["readme", "license", "licence"].contains(&&*stem);
    // Ours are named for a log and a specification, which `gear.extended.csv` is not.
    let is_extended =
        stem.strip_suffix(&format!(".{EXTENDED}")).is_some_and(|name| name.contains('.'));
    !is_companion && !is_text && !is_extended
}

/// What `name` matches in `folder`, with or without its extension, in order.
fn matches(folder: &Path, name: &str) -> Vec<PathBuf> {
    let name = name.replace('\\', "/");
    let exact = folder.join(&name);
    if exact.is_file() {
        return vec![exact];
    }
    let has_wildcards = name.contains(['*', '?', '[']) && Pattern::new(&name).is_ok();
    let pattern = if has_wildcards { name.clone() } else { Pattern::escape(&name) };
    let pattern = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let find = |ending: &str| {
        let found = glob::glob_with(&format!("{}{ending}", pattern.display()), options);
        // A folder that cannot be listed stands for itself, and fails when it is read.
        found
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap_or_else(|error| error.path().to_owned()))
    };
    let is_whole_stem = |path: &PathBuf| has_wildcards || exact.ends_with(stem(path));
    let mut found: Vec<PathBuf> = find("").chain(find(".*").filter(is_whole_stem)).collect();
    found.sort();
    found.dedup();
    found
}

/// The logs that `name` stands for. A folder stands for all the logs below it.
pub(super) fn logs(folder: &Path, name: &str) -> Result<Vec<PathBuf>, Diagnostic> {
    let exact = folder.join(name);
    if exact.is_file() {
        return Ok(vec![plain(&exact)]);
    }
    let mut found = Vec::new();
    for path in matches(folder, name) {
        let entries = WalkDir::new(&path).follow_links(true).sort_by_file_name().into_iter();
        let is_shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
        };
        found.extend(entries.filter_entry(is_shown).filter_map(|entry| match entry {
            Ok(entry) => entry.file_type().is_file().then(|| plain(entry.path())),
            Err(error) if error.loop_ancestor().is_some() => None,
            Err(error) => error.path().map(Path::to_owned),
        }));
    }
    found.retain(|path| is_log(path));
    if found.is_empty() { Err(nothing_matches("log", &exact, is_log)) } else { Ok(found) }
}

/// The specifications that `name` stands for.
pub(super) fn specs(folder: &Path, name: &str) -> Result<Vec<PathBuf>, Diagnostic> {
    let exact = folder.join(name);
    let mut found = matches(folder, name);
    found.retain(|path| *path == exact && path.is_file() || Spec::is_file(path));
    if found.is_empty() {
        return Err(nothing_matches("specification", &exact, Spec::is_file));
    }
    Ok(found)
}

fn nothing_matches(what: &str, wanted: &Path, is_one: fn(&Path) -> bool) -> Diagnostic {
    if wanted.is_dir() {
        return Diagnostic::new(format!("there is no {what} in `{}`", wanted.display()))
            .hint("check the folder");
    }
    let folder = Path::new(".").join(wanted.with_file_name(""));
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut known: Vec<String> =
        entries.filter(|path| path.is_file() && is_one(path)).map(|path| stem(&path)).collect();
    known.sort();
    Diagnostic::new(format!("there is no {what} `{}`", wanted.display()))
        .hint(suggest(&stem(wanted), known))
}

/// The DBC of the same name that lies beside a log, if there is one.
pub(super) fn dbc_beside(log: &Path) -> Option<PathBuf> {
    Some(log.with_file_name(format!("{}.dbc", stem(log)))).filter(|dbc| locate(dbc).is_file())
}
