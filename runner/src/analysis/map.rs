//! The mapping file: which specifications go with which logs, and how each log is read.

use simwatch_diagnostics::{Diagnostic, Source};

const FORM: &str = "write `specification -> log, log`, `[log]`, or below that `name = value`";

/// A mapping file, as slices of its text.
#[derive(Default)]
pub(super) struct Map<'s> {
    pub(super) entries: Vec<Entry<'s>>,
    pub(super) sections: Vec<Section<'s>>,
}

/// `timing -> left, right`.
pub(super) struct Entry<'s> {
    pub(super) specs: Vec<&'s str>,
    /// Each is one name or pattern, or several names joined by `+`, to be read together.
    pub(super) logs: Vec<Vec<&'s str>>,
    line: &'s str,
}

/// `[left, right]`, and the lines below it. The lines at the top of the file are for all logs.
pub(super) struct Section<'s> {
    pub(super) logs: Option<Vec<&'s str>>,
    /// What stands on either side of each `=`.
    pub(super) settings: Vec<(&'s str, &'s str)>,
}

pub(super) fn parse(source: &Source) -> Result<Map<'_>, Diagnostic> {
    let error = |part: &str, message: &str| Diagnostic::new(message).at_text(source, part);
    let mut map = Map::default();
    map.sections.push(Section { logs: None, settings: Vec::new() });
    let (mut is_in_section, mut list_goes_on) = (true, false);
    for line in
        source.text().split(['\n', '\r']).map(without_comment).filter(|line| !line.is_empty())
    {
        let arrow =
            find(line, "->").filter(|arrow| find(line, "=").is_none_or(|sign| *arrow < sign));
        let list = if let Some(arrow) = arrow {
            let specs = names(&line[..arrow], ",");
            if specs.is_empty() {
                return Err(error(line, "no specification stands before the arrow").hint(FORM));
            }
            map.entries.push(Entry { specs, logs: Vec::new(), line });
            is_in_section = false;
            Some(&line[arrow + 2..])
        } else if let Some(inner) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            map.sections.push(Section { logs: Some(names(inner, ",")), settings: Vec::new() });
            is_in_section = true;
            None
        } else if let Some(sign) = find(line, "=") {
            let (name, value) = (line[..sign].trim(), line[sign + 1..].trim());
            if name.is_empty() || value.is_empty() || value.starts_with('>') {
                return Err(error(line, "this is neither an entry nor a setting").hint(FORM));
            }
            let Some(section) = map.sections.last_mut().filter(|_| is_in_section) else {
                return Err(error(line, "it is not clear which logs this setting is for")
                    .hint("put a line such as `[left.csv]` above it, or `[*]` for all logs"));
            };
            section.settings.push((name, value));
            None
        } else if list_goes_on || (line.starts_with(',') && !is_in_section) {
            Some(line)
        } else {
            return Err(error(line, "this is neither an entry nor a setting")
                .hint(FORM)
                .hint("to go on with a list of logs, end the line before with a comma"));
        };
        list_goes_on = list.is_some_and(|list| list.is_empty() || list.ends_with(','));
        if let (Some(list), Some(entry)) = (list, map.entries.last_mut()) {
            let groups = split(list, ",").into_iter().map(|group| names(group, " + "));
            entry.logs.extend(groups.filter(|group| !group.is_empty()));
        }
    }
    if let Some(entry) = map.entries.iter().find(|entry| entry.logs.is_empty()) {
        return Err(error(entry.line, "no log stands after the arrow").hint(FORM));
    }
    if map.entries.is_empty() {
        return Err(Diagnostic::new("the map has no entry").in_file(source.name()).hint(FORM));
    }
    Ok(map)
}

/// The places of `pattern` that are outside quotes.
fn places<'t>(text: &'t str, pattern: &'t str) -> impl Iterator<Item = usize> + 't {
    let mut quote = None;
    text.char_indices().filter_map(move |(at, sign)| {
        match quote {
            None if text[at..].starts_with(pattern) => return Some(at),
            None if sign == '"' || sign == '`' => quote = Some(sign),
            Some(open) if open == sign => quote = None,
            _ => {}
        }
        None
    })
}

fn find(text: &str, pattern: &str) -> Option<usize> {
    places(text, pattern).next()
}

/// A comment starts a line or follows a space, so that `run#2.csv` is a name.
fn without_comment(line: &str) -> &str {
    let stands_apart = |at: &usize| line[..*at].chars().next_back().is_none_or(char::is_whitespace);
    let start = places(line, "#").chain(places(line, "//")).filter(stands_apart).min();
    line[..start.unwrap_or(line.len())].trim()
}

fn split<'t>(text: &'t str, separator: &'t str) -> Vec<&'t str> {
    let mut start = 0;
    let part =
        |end: usize| &text[std::mem::replace(&mut start, end + separator.len()).min(end)..end];
    places(text, separator).chain([text.len()]).map(part).collect()
}

fn names<'t>(text: &'t str, separator: &'t str) -> Vec<&'t str> {
    split(text, separator).into_iter().map(unquoted).filter(|name| !name.is_empty()).collect()
}

pub(super) fn unquoted(text: &str) -> &str {
    text.trim().trim_matches('"')
}
