//! Bytes from a file or a pipe, gunzipped, a block at a time.

use std::{
    fs::File,
    io::{self, Cursor, ErrorKind, Read, Seek},
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use simwatch_diagnostics::Diagnostic;

use crate::{
    Result,
    note::{Notes, Place},
};

const BLOCK_BYTES: usize = 128 << 10;
const MAX_LINE_BYTES: usize = 16 << 20;

type Bytes = Box<dyn Read + Send>;

/// Where a log's bytes come from.
pub(crate) enum Origin {
    Path(PathBuf),
    Pipe(Bytes),
}

/// A window that slides over a log's bytes.
pub(crate) struct Input {
    name: String,
    bytes: Bytes,
    /// The regular file behind `bytes`. With none, this is a pipe, which cannot be read again.
    file: Option<File>,
    is_compressed: bool,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    consumed: u64,
    is_at_end: bool,
    is_cut_off: bool,
}

impl Input {
    /// Opens `origin` and reads enough of it to tell its format.
    pub(crate) fn open(name: &str, origin: Origin) -> Result<Self> {
        match origin {
            Origin::Pipe(bytes) => Self::new(name, bytes, None).uncompressed(),
            Origin::Path(path) => {
                let file = File::open(simwatch_diagnostics::locate(&path))
                    .map_err(|error| unreadable(name, &error))?;
                if file.metadata().is_ok_and(|about| about.is_file()) {
                    Self::from_start_of(name, file)
                } else {
                    Self::open(name, Origin::Pipe(Box::new(file)))
                }
            }
        }
    }

    fn from_start_of(name: &str, mut file: File) -> Result<Self> {
        let handle = file.rewind().and_then(|()| file.try_clone());
        let handle = handle.map_err(|error| unreadable(name, &error))?;
        Self::new(name, Box::new(handle), Some(file)).uncompressed()
    }

    fn new(name: &str, bytes: Bytes, file: Option<File>) -> Self {
        Self {
            name: name.to_owned(),
            bytes,
            file,
            is_compressed: false,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            consumed: 0,
            is_at_end: false,
            is_cut_off: false,
        }
    }

    fn uncompressed(mut self) -> Result<Self> {
        self.fill_to(4)?;
        if self.window().starts_with(&[0x1f, 0x8b]) {
            self = self.through(|bytes| Box::new(MultiGzDecoder::new(bytes)));
            self.is_compressed = true;
            self.fill_to(4)?;
        }
        Ok(self)
    }

    /// The same bytes as UTF-8 with no byte-order mark.
    pub(crate) fn into_text(self) -> Self {
        self.through(|bytes| {
            let mut decoding = DecodeReaderBytesBuilder::new();
            Box::new(decoding.utf8_passthru(true).strip_bom(true).build(bytes))
        })
    }

    /// Passes all that is not yet consumed through `filter`.
    fn through(self, filter: impl FnOnce(Bytes) -> Bytes) -> Self {
        let unread = Cursor::new(self.window().to_vec());
        let rest = if self.is_at_end { Box::new(io::empty()) } else { self.bytes };
        let input = Self::new(&self.name, filter(Box::new(unread.chain(rest))), self.file);
        Self { is_compressed: self.is_compressed, is_cut_off: self.is_cut_off, ..input }
    }

    /// Makes a second pass possible, by draining a pipe into a temporary file.
    pub(crate) fn into_repeatable(self) -> Result<Self> {
        if self.is_pipe() {
            Self::from_start_of(&self.name.clone(), self.into_file()?)
        } else {
            Ok(self)
        }
    }

    /// A plain file with these bytes, of which none must have been consumed.
    pub(crate) fn into_file(mut self) -> Result<File> {
        if !self.is_compressed
            && let Some(file) = self.file.take()
        {
            return Ok(file);
        }
        let unwritable = |error| Diagnostic::io("write to", &std::env::temp_dir(), &error);
        let mut file = tempfile::tempfile().map_err(unwritable)?;
        loop {
            io::Write::write_all(&mut file, self.window()).map_err(unwritable)?;
            self.consume(self.window().len());
            if !self.fill()? {
                return Ok(file);
            }
        }
    }

    /// Starts a second pass over a [repeatable](Self::into_repeatable) input.
    pub(crate) fn restart(&mut self) -> Result<()> {
        if let Some(file) = self.file.take() {
            *self = Self::from_start_of(&self.name, file)?;
        }
        Ok(())
    }

    /// Hands over the input, and leaves one that has ended.
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(&self.name, Box::new(io::empty()), None))
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn is_pipe(&self) -> bool {
        self.file.is_none()
    }

    /// Whether the window holds all that is left.
    pub(crate) fn is_at_end(&self) -> bool {
        self.is_at_end
    }

    /// Whether a compressed stream broke off.
    pub(crate) fn is_cut_off(&self) -> bool {
        self.is_cut_off
    }

    /// The bytes that are read and not yet consumed.
    #[inline]
    pub(crate) fn window(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// The position of the window in the whole.
    pub(crate) fn offset(&self) -> u64 {
        self.consumed
    }

    pub(crate) fn consume(&mut self, count: usize) {
        self.start += count;
        self.consumed += count as u64;
    }

    /// Widens the window by a block of a file, or by what a pipe has now. False if nothing came.
    pub(crate) fn fill(&mut self) -> Result<bool> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        // Doubling keeps the rescans of a very long record linear.
        let (before, wanted) = (self.end, self.end + BLOCK_BYTES.max(self.end));
        if self.buffer.len() < wanted {
            self.buffer.resize(wanted, 0);
        }
        while !self.is_at_end && self.end < wanted && !(self.is_pipe() && self.end > before) {
            match self.bytes.read(&mut self.buffer[self.end..wanted]) {
                Ok(0) => self.is_at_end = true,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                    (self.is_at_end, self.is_cut_off) = (true, true);
                }
                Err(error) => return Err(unreadable(&self.name, &error)),
            }
        }
        Ok(self.end > before)
    }

    /// Widens the window to `count` bytes, or to all that is left.
    pub(crate) fn fill_to(&mut self, count: usize) -> Result<()> {
        while self.window().len() < count && self.fill()? {}
        Ok(())
    }

    /// The whole lines of the window. The last line of a file needs no line break.
    pub(crate) fn whole_lines(&self) -> &[u8] {
        let window = self.window();
        if self.is_at_end && !self.is_cut_off {
            return window;
        }
        // A final carriage return may yet be followed by its line feed.
        let settled = window.strip_suffix(b"\r").unwrap_or(window);
        &window[..memchr::memrchr2(b'\n', b'\r', settled).map_or(0, |last| last + 1)]
    }

    /// Widens a window of text that starts on `line`, within the limit on a record's size.
    pub(crate) fn fill_text(&mut self, line: u64) -> Result<()> {
        if self.window().len() > MAX_LINE_BYTES {
            let limit = MAX_LINE_BYTES >> 20;
            return Err(self
                .error_on(line, format!("no complete row was found in {limit} MiB"))
                .hint("check that this is a log, and look for a quote that is never closed"));
        }
        self.fill().map(drop)
    }

    /// Ends a step of reading text at `line`, and says whether there is more.
    pub(crate) fn consume_text(&mut self, count: usize, line: u64, notes: &mut Notes) -> bool {
        self.consume(count);
        if self.is_at_end && (self.is_cut_off || !self.window().is_empty()) {
            notes.cut_off(Place::Line(line));
        }
        !self.is_at_end
    }

    /// Readies some whole lines, unless the input has ended. It waits only if there are none.
    pub(crate) fn need_lines(&mut self, line: u64) -> Result<()> {
        while !self.is_at_end && self.whole_lines().is_empty() {
            self.fill_text(line)?;
        }
        Ok(())
    }

    pub(crate) fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(message).in_file(&self.name)
    }

    pub(crate) fn error_on(&self, line: u64, message: impl std::fmt::Display) -> Diagnostic {
        self.error(message).on_line(line as usize)
    }
}

fn unreadable(name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::io("read", Path::new(name), error)
}

/// The length of the line break at the start of `text`, if there is one.
#[inline]
pub(crate) fn line_break_len(text: &[u8]) -> usize {
    match text {
        [b'\r', b'\n', ..] => 2,
        [b'\r' | b'\n', ..] => 1,
        _ => 0,
    }
}

/// Each line of `text`, trimmed, and whether a line break follows it.
pub(crate) fn lines(mut text: &[u8]) -> impl Iterator<Item = (&[u8], bool)> {
    std::iter::from_fn(move || {
        let end = memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len());
        let (line, rest) = text.split_at(end);
        let had_text = !text.is_empty();
        text = &rest[line_break_len(rest)..];
        had_text.then(|| (line.trim_ascii(), !rest.is_empty()))
    })
}
