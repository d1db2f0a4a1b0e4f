//! Reads the fields of one row after another.

use super::quoting::{Quoting, closing_quote, line_end, next_quote};
use crate::cells::cell::{Cell, Syntax};
use crate::cells::search::{PADDING, equals, load, mask};
use crate::fault::BadQuote;

/// What is known of a row beside its cells.
#[derive(Default)]
pub(super) struct Row {
    pub(super) end: usize,
    pub(super) bad_quote: Option<BadQuote>,
    /// The fields that there was no room for, and whether any of them has text.
    pub(super) excess: usize,
    pub(super) has_excess_text: bool,
}

impl Row {
    /// A row of endless separators must not fill the memory with cells.
    #[inline(always)]
    fn push(&mut self, cells: &mut Vec<Cell>, max_cells: usize, cell: Cell) {
        if cells.len() < cells.capacity() {
            cells.push(cell);
        } else if cells.len() < max_cells {
            std::hint::cold_path();
            cells.push(cell);
        } else {
            std::hint::cold_path();
            self.excess += 1;
            self.has_excess_text |= !cell.is_null();
        }
    }
}

/// Whether a row is nothing but separators and spaces.
#[inline]
pub(super) fn is_blank(padded: &[u8], row: &[Cell]) -> bool {
    row.iter().all(|cell| {
        let text = padded.get(cell.start as usize..cell.start as usize + cell.len());
        // Quoted spaces are a value.
        let is_quoted = cell.start > 0 && padded.get(cell.start as usize - 1) == Some(&b'"');
        cell.syntax() == Syntax::Absent
            || (!cell.is_null()
                && text.is_some_and(|text| text.trim_ascii().is_empty())
                && !is_quoted)
    })
}

/// Reads rows by stepping from one separator or line break to the next.
pub(super) struct Rows<'a> {
    padded: &'a [u8],
    length: usize,
    quoting: Quoting,
    pub(super) at: usize,
    /// The start of a 64-byte block, and a bit for each field end in it that is still ahead.
    block: usize,
    ends: u64,
    /// A bit for each quote and line break in the block.
    stops: u64,
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub(super) fn new(padded: &'a [u8], quoting: Quoting, at: usize) -> Self {
        let mut rows = Self {
            padded,
            length: padded.len() - PADDING,
            quoting,
            at,
            block: 0,
            ends: 0,
            stops: 0,
        };
        rows.load_block(at);
        rows
    }

    pub(super) fn is_done(&self) -> bool {
        self.at >= self.length
    }

    #[inline(always)]
    fn load_block(&mut self, at: usize) {
        let (bytes, delimiter) = (load(self.padded, at), self.quoting.delimiter);
        let line_breaks = |lanes| equals(lanes, b'\n') | equals(lanes, b'\r');
        self.block = at;
        self.ends = mask(&bytes, |lanes| line_breaks(lanes) | equals(lanes, delimiter));
        self.stops = mask(&bytes, |lanes| line_breaks(lanes) | equals(lanes, b'"'));
    }

    /// Adds the fields from `start` on that end before the next quote or line break, as far as `cells`
    /// has room. Returns the start of the field after them.
    #[inline(never)]
    fn plain_fields(&mut self, mut start: usize, cells: &mut Vec<Cell>) -> usize {
        let passed = start.saturating_sub(self.block) as u32;
        let mut stops = self.stops & u64::MAX.unbounded_shl(passed);
        while cells.capacity() - cells.len() >= 64 {
            let (block, mut ends) = (self.block, self.ends & !stops & stops.wrapping_sub(1));
            self.ends ^= ends;
            cells.extend((0..ends.count_ones()).map(|_| {
                let end = block + ends.trailing_zeros() as usize;
                ends &= ends.wrapping_sub(1);
                Cell::unquoted(std::mem::replace(&mut start, end + 1), end)
            }));
            if stops != 0 || block + 64 >= self.length {
                break;
            }
            self.load_block(block + 64);
            stops = self.stops;
        }
        start
    }

    #[inline(always)]
    fn next_end(&mut self) -> usize {
        while self.ends == 0 {
            if self.block + 64 >= self.length {
                return self.length;
            }
            self.load_block(self.block + 64);
        }
        let end = self.block + self.ends.trailing_zeros() as usize;
        self.ends &= self.ends - 1;
        end
    }

    #[inline(always)]
    fn skip_to(&mut self, at: usize) {
        match at - self.block {
            passed @ ..64 => self.ends &= u64::MAX << passed,
            _ => self.load_block(at),
        }
    }

    /// Skips the next line if it starts with `start`, and returns it.
    #[inline(always)]
    pub(super) fn skip_comment(&mut self, start: Option<&[u8]>) -> Option<&'a [u8]> {
        let (text, at) = (&self.padded[..self.length], self.at);
        let line = text[at..].starts_with(start?).then(|| &text[at..line_end(text, at)])?;
        self.start_after(at + line.len());
        Some(line)
    }

    fn start_after(&mut self, line_break: usize) {
        self.at = line_break + 1 + usize::from(self.padded[line_break..].starts_with(b"\r\n"));
        self.load_block(self.at);
    }

    /// Adds one row's cells. Past `max_cells` in all, it only counts those that would make `cells` grow.
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        cells: &mut Vec<Cell>,
        max_cells: usize,
        unescaped: &mut Vec<u8>,
    ) -> Row {
        if self.quoting.escapes == Some(true) {
            return self.read_escaped(cells, max_cells, unescaped);
        }
        let mut row = Row::default();
        let mut start = self.at;
        loop {
            while self.quoting.skips_spaces && self.padded[start] == b' ' {
                start += 1;
                self.skip_to(start);
            }
            if !self.quoting.skips_spaces && self.padded[start] != b'"' {
                start = self.plain_fields(start, cells);
            }
            let (cell, end) = if self.padded[start] == b'"' && self.quoting.has_quotes() {
                self.quoted(start, unescaped, &mut row.bad_quote)
            } else {
                let end = self.next_end();
                (Cell::unquoted(start, end), end)
            };
            row.push(cells, max_cells, cell);
            start = end + 1;
            if self.padded[end] != self.quoting.delimiter {
                if self.padded[end] == b'\r' && self.padded[start] == b'\n' {
                    start = self.next_end() + 1;
                }
                self.at = start;
                return Row { end, ..row };
            }
        }
    }

    /// As [`read`](Self::read), a byte at a time, since a backslash can hide any separator.
    #[inline(never)]
    fn read_escaped(
        &mut self,
        cells: &mut Vec<Cell>,
        max_cells: usize,
        unescaped: &mut Vec<u8>,
    ) -> Row {
        let (text, quoting) = (&self.padded[..self.length], self.quoting);
        let (mut row, mut at) = (Row::default(), self.at);
        loop {
            while quoting.skips_spaces && self.padded[at] == b' ' {
                at += 1;
            }
            let (start, first) = (at, self.padded.len() + unescaped.len());
            let mut is_open = quoting.has_quotes() && self.padded[at] == b'"';
            at += usize::from(is_open);
            loop {
                let (byte, length) = match text[at..] {
                    [] => break,
                    [b'\\', escaped, ..] => unescape(escaped, quoting.delimiter)
                        .map_or((Some(b'\\'), 1), |byte| (Some(byte), 2)),
                    [b'"', b'"', ..] if is_open => (Some(b'"'), 2),
                    [b'"', ..] if std::mem::take(&mut is_open) => (None, 1),
                    // MySQL leaves a carriage return within a value bare.
                    [b'\r', next, ..] if next != b'\n' => (Some(b'\r'), 1),
                    [byte, ..] if !is_open && quoting.ends_field(byte) => break,
                    [byte, ..] => (Some(byte), 1),
                };
                unescaped.extend(byte);
                at += length;
            }
            if is_open {
                (row.bad_quote, at) = (Some(BadQuote::Unclosed), line_end(text, start));
            }
            let cell = match &text[start..at] {
                [] => Cell::default(),
                b"\\N" => Cell::new(Syntax::Null, start, start),
                _ => Cell::new(Syntax::Field, first, self.padded.len() + unescaped.len()),
            };
            row.push(cells, max_cells, cell);
            if self.padded[at] != quoting.delimiter {
                self.start_after(at);
                return Row { end: at, ..row };
            }
            at += 1;
        }
    }

    #[inline(always)]
    fn quoted(
        &mut self,
        start: usize,
        unescaped: &mut Vec<u8>,
        malformed: &mut Option<BadQuote>,
    ) -> (Cell, usize) {
        let text = &self.padded[..self.length];
        let closing = closing_quote(self.padded, start);
        let Some((closing, has_escapes)) =
            closing.filter(|&(closing, _)| !self.quoting.is_stray(text, start, closing))
        else {
            // Only its own line is lost.
            *malformed = Some(BadQuote::Unclosed);
            self.skip_to(line_end(text, start));
            return (Cell::default(), self.next_end());
        };
        self.skip_to(closing);
        let end = self.next_end();
        let content = &self.padded[start + 1..closing];
        if end > closing + 1 && !self.padded[closing + 1..end].trim_ascii().is_empty() {
            // The quotes are part of the text, as in `"Heat" (1995)`, unless they swallow rows.
            if memchr::memchr2(b'\n', b'\r', content).is_some() {
                *malformed = Some(BadQuote::UnclosedOnItsLine);
            } else if content.ends_with(b"\\") {
                *malformed = Some(BadQuote::EscapedByBackslash);
            }
            return (Cell::new(Syntax::Field, start, end), end);
        }
        if !has_escapes {
            return (Cell::new(Syntax::Field, start + 1, closing), end);
        }
        let first = self.padded.len() + unescaped.len();
        let mut from = start + 1;
        while let Some(quote) = next_quote(self.padded, from).filter(|&quote| quote < closing) {
            unescaped.extend_from_slice(&self.padded[from..=quote]);
            from = quote + 2;
        }
        unescaped.extend_from_slice(&self.padded[from..closing]);
        (Cell::new(Syntax::Field, first, self.padded.len() + unescaped.len()), end)
    }
}

/// The byte that PostgreSQL, MySQL or Hive means by a backslash before `escaped`.
fn unescape(escaped: u8, delimiter: u8) -> Option<u8> {
    Some(match escaped {
        b'n' => b'\n',
        b't' => b'\t',
        b'r' => b'\r',
        b'b' => 0x08,
        b'f' => 0x0c,
        b'v' => 0x0b,
        b'0' => 0,
        b'\\' | b'"' | b'\'' | b'\n' | b'\r' | b'\t' => escaped,
        _ => Some(escaped).filter(|&byte| byte == delimiter)?,
    })
}
