use std::{fs::File, io::Read, ops::Range, path::Path};

use crate::Diagnostic;

/// A text that a person wrote, with the name that errors call it by.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
}

impl Source {
    /// The largest file that [`Source::read`] accepts.
    pub const MAX_BYTES: u64 = 64 << 20;

    /// Wraps text that is already in memory.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// Reads a file as UTF-8, or as UTF-16 if a byte-order mark says so.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let mut bytes = Vec::new();
        File::open(crate::locate(path))
            .and_then(|file| file.take(Self::MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| Diagnostic::io("read", path, &error))?;
        if bytes.len() as u64 > Self::MAX_BYTES {
            return Err(Diagnostic::new(format!("the file is over {} MiB", Self::MAX_BYTES >> 20))
                .in_file(path.display())
                .hint("check that this is the file you meant, or split it"));
        }
        Ok(Self::new(path.display().to_string(), encoding_rs::UTF_8.decode(&bytes).0))
    }

    /// The file name, or whatever stands for it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The byte range of `part`, which must be a slice of [`Source::text`].
    pub fn span_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        debug_assert!(start <= self.text.len(), "`{part}` is not a slice of {}", self.name);
        start..start.saturating_add(part.len())
    }
}
