use std::{fmt, io, ops::Range, path::Path};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::Source;

/// An error in a user's input. It prints like a compiler's, with the line and a caret.
#[derive(Clone, PartialEq, Eq)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, Default, PartialEq, Eq)]
struct Parts {
    message: String,
    file: Option<String>,
    line: Option<usize>,
    /// The line's text, and the bytes of it to underline.
    excerpt: Option<(String, Range<usize>)>,
    hints: Vec<String>,
}

impl Diagnostic {
    /// Says what is wrong, in lower case and with no full stop.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Parts { message: message.to_string(), ..Parts::default() }))
    }

    /// A message on the first line of `text`, and a hint on each further one.
    pub fn with_hints(text: &str) -> Self {
        let mut lines = text.lines();
        let error = Self::new(lines.next().unwrap_or_default());
        lines.fold(error, Self::hint)
    }

    /// A failure to `verb` (read, write) a file.
    pub fn io(verb: &str, path: &Path, error: &io::Error) -> Self {
        let diagnostic = Self::new(format!("cannot {verb} `{}`: {error}", path.display()));
        match error.kind() {
            io::ErrorKind::NotFound => diagnostic.hint("check the spelling and the folder"),
            io::ErrorKind::IsADirectory => diagnostic.hint("name a file in that folder"),
            _ => diagnostic,
        }
    }

    /// Points at a byte range of `source`. Only the first line of the range is shown.
    #[must_use]
    pub fn at(mut self, source: &Source, span: Range<usize>) -> Self {
        let text = source.text();
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |end| start + end);
        let end = text.floor_char_boundary(span.end.clamp(start, line_end));
        let underlined = start - line_start..end - line_start;
        self.0.excerpt = Some((text[line_start..line_end].to_owned(), underlined));
        self.in_file(source.name()).on_line(text[..start].matches('\n').count() + 1)
    }

    /// Points at `part`, a slice of `source`.
    #[must_use]
    pub fn at_text(self, source: &Source, part: &str) -> Self {
        self.at(source, source.span_of(part))
    }

    /// Names the file, where its text is not at hand.
    #[must_use]
    pub fn in_file(mut self, name: impl fmt::Display) -> Self {
        self.0.file = Some(name.to_string());
        self
    }

    /// Names the line, counted from 1, where the file's text is not at hand.
    #[must_use]
    pub fn on_line(mut self, line: usize) -> Self {
        self.0.line = Some(line);
        self
    }

    /// Adds a remedy.
    #[must_use]
    pub fn hint(mut self, hint: impl fmt::Display) -> Self {
        self.0.hints.push(hint.to_string());
        self
    }

    /// What is wrong, without place or hints.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file at fault, if known.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line at fault, counted from 1, if known.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }

    /// The remedies.
    pub fn hints(&self) -> &[String] {
        &self.0.hints
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Parts { message, file, line, excerpt, hints } = &*self.0;
        let mut group = Group::with_title(Level::ERROR.primary_title(message));
        group = match (file, line, excerpt) {
            (Some(file), Some(line), Some((text, span))) => group.element(
                Snippet::source(text)
                    .path(file)
                    .line_start(*line)
                    .annotation(AnnotationKind::Primary.span(span.clone())),
            ),
            (Some(file), Some(line), None) => group.element(Origin::path(file).line(*line)),
            (Some(file), None, _) => group.element(Origin::path(file)),
            (None, ..) => group,
        };
        group = group.elements(hints.iter().map(|hint| Level::HELP.message(hint)));
        f.write_str(&Renderer::plain().render(&[group]))
    }
}

/// The same as `Display`, so that `unwrap` and `?` in a test show the readable form.
impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Diagnostic {}
