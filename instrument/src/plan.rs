//! Picks what a script says for one language.
//!
//! Besides system-side code, a script's text reaches a generated file in two ways only: as an
//! escaped string, or as a name that has been checked. None of it goes into a comment.

use std::collections::BTreeSet;

use simwatch_diagnostics::Diagnostic;
use simwatch_rules::{
    Access, Code, EventType, Language, Moment, Parameter, ProgramPoint, Routine, Script, Type,
};

pub(crate) struct Plan<'s> {
    pub(crate) script: &'s Script,
    pub(crate) hooks: Vec<Hook<'s>>,
    pub(crate) callbacks: Vec<Callback<'s>>,
    pub(crate) imports: Vec<String>,
    pub(crate) gaps: Vec<String>,
}

pub(crate) struct Hook<'s> {
    pub(crate) event: &'s EventType,
    pub(crate) point: &'s ProgramPoint,
}

pub(crate) struct Callback<'s> {
    /// `condition` or `action`, as the clients call them.
    pub(crate) kind: &'static str,
    pub(crate) routine: &'s Routine,
    /// Without their common indentation. A condition's end in a `return`.
    pub(crate) lines: Vec<String>,
}

/// Where a value is when a hook runs.
pub(crate) enum Holder {
    Target,
    Argument(usize),
    Result,
}

/// Those of `all` that name `language`, or else those that name none.
fn chosen<T>(all: &[T], language: Language, of: fn(&T) -> Option<Language>) -> Vec<&T> {
    let wanted = Some(language).filter(|_| all.iter().any(|it| of(it) == Some(language)));
    all.iter().filter(|it| of(it) == wanted).collect()
}

impl<'s> Plan<'s> {
    pub(crate) fn new(script: &'s Script, language: Language) -> Result<Self, Diagnostic> {
        let (mut hooks, mut callbacks, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
        let name = language.name();
        for event in script.events() {
            let points = chosen(&event.points, language, |point| point.language);
            if points.is_empty() {
                gaps.push(format!("the event `{}` has no program point for {name}", event.name));
            }
            hooks.extend(points.into_iter().map(|point| Hook { event, point }));
        }
        if hooks.is_empty() {
            return Err(Diagnostic::new(format!("no event has a program point for {name}"))
                .in_file(script.source().name())
                .hint("define one as in `login(User u) = {User u.login()}`")
                .hint("or send events by hand, with what `simwatch client` writes"));
        }
        let conditions = script.conditions().iter().map(|routine| ("condition", routine));
        for (kind, routine) in conditions.chain(script.actions().iter().map(|it| ("action", it))) {
            match chosen(&routine.code, language, |code| code.language).first() {
                Some(code) => callbacks.push(Callback {
                    kind,
                    routine,
                    lines: body(code, kind == "condition"),
                }),
                None => gaps.push(format!("the {kind} `{}` has no code for {name}", routine.name)),
            }
        }
        let imports = chosen(script.imports(), language, |code| code.language);
        let imports = imports.into_iter().flat_map(|code| lines(&code.text)).collect();
        Ok(Self { script, hooks, callbacks, imports, gaps })
    }

    /// The name and parameters of each event and callback, as strings, for the server to compare
    /// with its own script.
    pub(crate) fn declarations(&self, string: fn(&str) -> String) -> BTreeSet<String> {
        let events = self.hooks.iter().map(|hook| (&hook.event.name, &hook.event.parameters));
        let routines = self.callbacks.iter().map(|it| (&it.routine.name, &it.routine.parameters));
        let routines = routines.filter(|(name, _)| self.script.event_number(name).is_none());
        let listed = events.chain(routines).map(|(name, parameters)| {
            let names = [name].into_iter().chain(parameters.iter().map(|it| &it.name));
            names.map(|name| string(name)).collect::<Vec<_>>().join(", ")
        });
        listed.collect()
    }

    /// Refuses a name that would not be one in the generated file. `reserved` has spaces between.
    pub(crate) fn check_names(&self, reserved: &str) -> Result<(), Diagnostic> {
        let parameters =
            self.callbacks.iter().flat_map(|it| &it.routine.parameters).map(|it| &it.name);
        let members =
            self.hooks.iter().flat_map(|hook| &hook.point.values).flat_map(|it| &it.members);
        let is_fit = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !reserved.split(' ').any(|word| word == name)
        };
        match parameters.chain(members.map(|member| &member.0)).find(|name| !is_fit(name)) {
            None => Ok(()),
            Some(name) => {
                Err(Diagnostic::new(format!("`{name}` cannot be a name in this language"))
                    .in_file(self.script.source().name())
                    .hint("use letters from a to z, digits and `_`, and no keyword"))
            }
        }
    }

    pub(crate) fn error(&self, hook: &Hook<'_>, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(message).at(self.script.source(), hook.point.span.clone())
    }
}

impl Hook<'_> {
    pub(crate) fn is_constructor(&self) -> bool {
        self.point.method == "new"
    }

    /// An object is whole only once its constructor has returned.
    pub(crate) fn moment(&self) -> &'static str {
        match self.point.moment {
            Moment::Entry if !self.is_constructor() => "entry",
            Moment::Entry | Moment::Return => "return",
            Moment::Throw => "throw",
        }
    }

    /// Each parameter's type, and the way to its value.
    pub(crate) fn values(&self) -> impl Iterator<Item = (&Type, Holder, &Access)> {
        self.event.parameters.iter().zip(&self.point.values).map(
            |(Parameter { of, .. }, access)| {
                let is_it = |name: &Option<String>| name.as_ref() == Some(&access.name);
                let holder = match self.point.arguments.iter().position(is_it) {
                    Some(at) => Holder::Argument(at),
                    None if is_it(&self.point.target)
                        || self.is_constructor() && self.moment() == "return" =>
                    {
                        Holder::Target
                    }
                    None => Holder::Result,
                };
                (of, holder, access)
            },
        )
    }
}

fn body(code: &Code, is_condition: bool) -> Vec<String> {
    let mut words = code.text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let mut lines = lines(code.text.trim_end().trim_end_matches(';'));
    if is_condition && !words.any(|word| word == "return") {
        lines.insert(0, "return (".to_owned());
        lines.push(")".to_owned());
    }
    lines
}

/// The lines of code, moved to the left margin. The first may have followed the brace.
fn lines(code: &str) -> Vec<String> {
    let (first, rest) = code.split_once('\n').unwrap_or((code, ""));
    let rest = || rest.lines().filter(|line| !line.trim().is_empty());
    let margin = rest().map(|line| line.len() - line.trim_ascii_start().len()).min().unwrap_or(0);
    let indent = if first.trim_end().ends_with(':') { "    " } else { "" };
    let first = Some(first.trim().to_owned()).filter(|first| !first.is_empty());
    first.into_iter().chain(rest().map(|line| format!("{indent}{}", &line[margin..]))).collect()
}

/// `text` in double quotes, with `escape` for each character that could mean anything there.
pub(crate) fn quoted(text: &str, escape: fn(char) -> String) -> String {
    let safe = |c: char| {
        if c.is_ascii_alphanumeric() || " _.:-".contains(c) { c.into() } else { escape(c) }
    };
    format!("\"{}\"", text.chars().map(safe).collect::<String>())
}
