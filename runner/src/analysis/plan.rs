//! Works out which specification runs on which logs, with which settings.

use std::path::{Path, PathBuf};

use simwatch_diagnostics::{Diagnostic, Source, suggest};
use simwatch_logs::ReadOptions;

use super::{
    Analysis, LogSetup, Pair, files,
    map::{self, Section, unquoted},
};
use crate::{Setting, Spec};

impl Analysis {
    /// Reads a mapping file. Its specifications and DBCs are looked for beside it, and so are its
    /// logs, unless their `folder` is given.
    pub fn from_map(path: impl AsRef<Path>, folder: Option<&Path>) -> Result<Self, Diagnostic> {
        let source = Source::read(path.as_ref())?;
        let (map, home) = (map::parse(&source)?, path.as_ref().with_file_name(""));
        let mut analysis =
            Self { folder: folder.map_or(home.clone(), Path::to_owned), ..Self::default() };
        for entry in &map.entries {
            let mut specs = Vec::new();
            for name in &entry.specs {
                let paths =
                    files::specs(&home, name).map_err(|error| error.at_text(&source, name))?;
                for path in paths {
                    specs.push(analysis.add_spec(&path)?);
                }
            }
            entry.logs.iter().for_each(|names| analysis.add_pairs(&specs, names));
        }
        for section in &map.sections {
            analysis.apply(section, &source, &home)?;
        }
        Ok(analysis)
    }

    /// Every specification on every log. A folder stands for all the logs below it.
    pub fn of(specs: &[PathBuf], logs: &[PathBuf]) -> Result<Self, Diagnostic> {
        let mut analysis = Self::default();
        let specs =
            specs.iter().map(|path| analysis.add_spec(path)).collect::<Result<Vec<_>, _>>()?;
        if let [only] = logs
            && only.is_dir()
        {
            files::logs(only, "*")?;
            analysis.folder.clone_from(only);
            analysis.add_pairs(&specs, &["*"]);
        } else {
            logs.iter().for_each(|path| analysis.add_pairs(&specs, &[&path.to_string_lossy()]));
        }
        Ok(analysis)
    }

    fn add_spec(&mut self, path: &Path) -> Result<usize, Diagnostic> {
        if let Some(known) = self.specs.iter().position(|spec| spec.file.as_deref() == Some(path)) {
            return Ok(known);
        }
        self.specs.push(Spec::read(path)?);
        Ok(self.specs.len() - 1)
    }

    fn add_log(&mut self, path: PathBuf) -> usize {
        *self.log_indices.entry(path).or_insert_with_key(|path| {
            self.logs.push(LogSetup { path: path.clone(), ..LogSetup::default() });
            self.logs.len() - 1
        })
    }

    /// One name may stand for many logs. Several names stand for one each, read together.
    fn add_pairs(&mut self, specs: &[usize], names: &[&str]) {
        let find = |name: &&str| match files::logs(&self.folder, name)? {
            paths if paths.len() == 1 || names.len() == 1 => Ok(paths),
            paths => Err(Diagnostic::new(format!("`{name}` stands for {} logs", paths.len()))
                .hint("each name joined by `+` must stand for one")),
        };
        let groups =
            match names.iter().map(find).collect::<Result<Vec<_>, _>>().map(|all| all.concat()) {
                Ok(paths) => paths.chunks(names.len()).map(|group| self.group(group)).collect(),
                Err(error) => vec![(names.join(" + "), Err(error))],
            };
        for (label, logs) in groups {
            for spec in specs {
                self.pairs.push(Pair { label: label.clone(), logs: logs.clone(), spec: *spec });
            }
        }
    }

    fn group(&mut self, paths: &[PathBuf]) -> (String, Result<Vec<usize>, Diagnostic>) {
        let folder = files::plain(&self.folder);
        let labels = paths.iter().map(|path| path.strip_prefix(&folder).unwrap_or(path));
        let label = labels.map(Path::to_string_lossy).collect::<Vec<_>>().join(" + ");
        (label, Ok(paths.iter().map(|path| self.add_log(path.clone())).collect()))
    }

    fn apply(
        &mut self,
        section: &Section<'_>,
        source: &Source,
        home: &Path,
    ) -> Result<(), Diagnostic> {
        let mut logs: Vec<usize> = (0..self.logs.len()).collect();
        if let Some(names) = &section.logs {
            logs.clear();
            for name in names {
                let paths = files::logs(&self.folder, name).unwrap_or_default();
                let before = logs.len();
                logs.extend(paths.iter().filter_map(|path| self.log_indices.get(path)));
                let is_plain = !name.contains(['*', '?', '[']);
                if paths.is_empty()
                    && is_plain
                    && self.pairs.iter().all(|pair| !pair.label.contains(name))
                {
                    return Err(Diagnostic::new(format!(
                        "there is no log `{name}` for this section"
                    ))
                    .at_text(source, name)
                    .hint(simwatch_diagnostics::suggest(
                        name,
                        self.pairs.iter().map(|pair| &pair.label),
                    )));
                }
                if logs.len() == before {
                    self.notes.push(format!(
                        "note: `[{name}]` in {} matches no log that is checked",
                        source.name()
                    ));
                }
            }
        }
        for (name, value) in &section.settings {
            // Checked on a blank too, so that a mistake shows even where no log matches.
            self.set(&mut LogSetup::default(), name, value, home)
                .map_err(|error| error.at_text(source, name))?;
            self.note_if_unread(name);
            for log in &logs {
                let mut setup = std::mem::take(&mut self.logs[*log]);
                self.set(&mut setup, name, value, home)?;
                self.logs[*log] = setup;
            }
        }
        Ok(())
    }

    fn set(
        &self,
        log: &mut LogSetup,
        name: &str,
        value: &str,
        home: &Path,
    ) -> Result<(), Diagnostic> {
        match Key::of(name) {
            Key::Constant(name) => {
                let setting = Setting::new(name, value);
                Spec::set_all(&mut self.specs.clone(), std::slice::from_ref(&setting))?;
                log.constants.push(setting);
            }
            Key::Option("dbc") => {
                let path = home.join(unquoted(value).replace('\\', "/"));
                path.metadata().map_err(|error| Diagnostic::io("read", &path, &error))?;
                log.options.dbc.push(path);
            }
            Key::Option("max-gap") => log.max_gap = Some(unquoted(value).parse()?),
            Key::Option(option) => log.options.set(option, unquoted(value)).map_err(|error| {
                error.hint(format!("to bind an input of this name, put it in backquotes: `{name}`"))
            })?,
            Key::Input(name) => log.bindings.push(format!("{name}={value}").parse()?),
        }
        Ok(())
    }

    /// A misspelt option would otherwise pass for a binding, and do nothing.
    fn note_if_unread(&mut self, name: &str) {
        let signals: Option<Vec<Vec<String>>> = self.specs.iter().map(Spec::signals).collect();
        if let (Key::Input(name), Some(signals)) = (Key::of(name), signals)
            && !signals.iter().flatten().any(|signal| signal == name)
        {
            let known = signals.iter().flatten().map(String::as_str).chain(Key::options());
            self.notes.push(format!(
                "warning: no specification reads `{name}`; {}",
                suggest(name, known)
            ));
        }
    }
}

/// What stands before the `=` of a setting.
enum Key<'t> {
    /// `set limit`.
    Constant(&'t str),
    /// One of the flags that say how a log is read.
    Option(&'static str),
    Input(&'t str),
}

impl<'t> Key<'t> {
    fn options() -> impl Iterator<Item = &'t str> {
        ReadOptions::SETTINGS.into_iter().chain(["max-gap"])
    }

    fn of(name: &'t str) -> Self {
        let spelled = name.trim_start_matches('-').replace(['_', ' '], "-").to_lowercase();
        match (
            name.split_once(char::is_whitespace),
            Key::options().find(|option| *option == spelled),
        ) {
            (_, Some(option)) => Self::Option(option),
            (Some(("set", constant)), _) => Self::Constant(constant.trim()),
            _ => Self::Input(name.trim_matches('`')),
        }
    }
}
