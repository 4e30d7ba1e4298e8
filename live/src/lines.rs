//! Splits what a socket gives into lines of bounded length.

use std::io::{ErrorKind, Read};

use socket2::Socket;

pub(crate) const LONGEST_LINE: usize = 1 << 20;
const READ_SIZE: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Filled {
    /// There may be more at once.
    Full,
    /// All that had come has been read, which may be nothing.
    Drained,
    Closed,
}

pub(crate) struct Line<'a> {
    /// None if it is too long.
    pub(crate) text: Option<&'a [u8]>,
    /// With the line break.
    pub(crate) length: u64,
}

#[derive(Default)]
pub(crate) struct Lines {
    buffer: Vec<u8>,
    start: usize,
    /// No line ends between `start` and here.
    searched: usize,
    end: usize,
    /// How much of the line at hand has been thrown away.
    skipped: u64,
}

impl Lines {
    /// Reads once, for as long as the socket's timeout allows. Call it when no whole line is left.
    pub(crate) fn fill(&mut self, mut socket: &Socket) -> Filled {
        if self.end - self.start > LONGEST_LINE {
            self.skipped += (self.end - self.start) as u64;
            self.start = self.end;
        }
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        self.searched = self.end;
        self.buffer.resize(self.buffer.len().max(self.end + READ_SIZE), 0);
        match socket.read(&mut self.buffer[self.end..self.end + READ_SIZE]) {
            Ok(0) => Filled::Closed,
            Ok(count) => {
                self.end += count;
                if count == READ_SIZE { Filled::Full } else { Filled::Drained }
            }
            Err(error) => match error.kind() {
                ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted => {
                    Filled::Drained
                }
                _ => Filled::Closed,
            },
        }
    }

    /// The next whole line, which stays until it is consumed.
    pub(crate) fn peek(&self) -> Option<Line<'_>> {
        let found = memchr::memchr(b'\n', &self.buffer[self.searched..self.end])?;
        let text = &self.buffer[self.start..=self.searched + found];
        let fits = self.skipped == 0 && text.len() <= LONGEST_LINE;
        Some(Line { text: fits.then_some(text), length: self.skipped + text.len() as u64 })
    }

    pub(crate) fn consume(&mut self, length: u64) {
        self.start += (length - std::mem::take(&mut self.skipped)) as usize;
        self.searched = self.start;
    }

    /// How many bytes have come that are not consumed.
    pub(crate) fn unread(&self) -> u64 {
        self.skipped + (self.end - self.start) as u64
    }

    /// Ends a last line that has no line break.
    pub(crate) fn end_line(&mut self) {
        self.buffer.insert(self.end, b'\n');
        self.end += 1;
    }
}
