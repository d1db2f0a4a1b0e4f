//! Splits CSV text into cells, row by row.

use super::Dialect;
use super::quoting::{Quoting, closing_quote, line_end, next_quote};
use crate::fault::{BadQuote, Malformed, RowFault};
use crate::text::cell::{Cell, Cells, Column, Records, Syntax};
use crate::text::search::{PADDING, equals, load, mask};

/// The cells of some rows, each as wide as the header.
pub(crate) struct Table {
    rows: Vec<Cell>,
    cells: Vec<Cell>,
}

impl Table {
    /// Empties a faulty row, so that it has no say in the types.
    pub(crate) fn clear(&mut self, row: usize, dialect: &Dialect) {
        let width = dialect.names.len();
        self.cells[row * width..][..width].fill(Cell::default());
    }

    pub(crate) fn columns<'a>(&'a self, dialect: &'a Dialect) -> Column<'a> {
        let width = dialect.names.len();
        let column =
            |index: usize| Cells::strided(self.cells.get(index..).unwrap_or_default(), width);
        // A trailing separator makes no column, unless something stands after it.
        let exists = |index: &usize| {
            *index < dialect.named || column(*index).iter().any(|cell| !cell.is_null())
        };
        let members =
            (0..width).filter(exists).map(|i| (dialect.names[i].as_str(), Column::flat(column(i))));
        Column { members: members.collect(), ..Column::flat(Cells::strided(&self.rows, 1)) }
    }
}

pub(crate) fn tokenize(
    padded: &[u8],
    dialect: &Dialect,
    max_rows: usize,
    records: &mut Records,
) -> Table {
    let width = dialect.names.len();
    let mut rows = Rows::new(padded, dialect.quoting, records.resume_at);
    let mut table = Table { rows: Vec::new(), cells: Vec::with_capacity(padded.len() / 6) };
    while !rows.is_done() && table.rows.len() <= max_rows {
        let (start, first) = (rows.at, table.cells.len());
        let (end, malformed) = rows.read(&mut table.cells, &mut records.unescaped);
        let is_doubtful = dialect.quoting.may_have_joined_rows(&padded[start..end], width);
        let malformed = malformed.or(is_doubtful.then_some(BadQuote::JoinsRows));
        let row = &table.cells[first..];
        if malformed.is_none() && is_blank(padded, row) {
            table.cells.truncate(first);
            continue;
        }
        let fits = row.len() == width || dialect.allows_uneven(row);
        let mut syntax = Syntax::Field;
        if malformed.is_some() || !fits {
            let message =
                malformed.map_or_else(|| wrong_width(row.len(), dialect), Malformed::Quote);
            records.faults.push(RowFault::malformed(table.rows.len(), message));
            table.cells.truncate(first);
            syntax = Syntax::Absent;
        }
        table.cells.resize(first + width, Cell::default());
        table.rows.push(Cell::new(syntax, start, start));
        records.spans.push(start as u32..end as u32);
    }
    records.resume_at = rows.at;
    table
}

fn wrong_width(found: usize, dialect: &Dialect) -> Malformed {
    let delimiter = dialect.quoting.delimiter.into();
    Malformed::Width { found, expected: dialect.named, delimiter }
}

/// Whether a row is nothing but separators and spaces.
#[inline]
pub(super) fn is_blank(padded: &[u8], row: &[Cell]) -> bool {
    row.iter().all(|cell| {
        let text = padded.get(cell.start as usize..cell.start as usize + cell.len());
        // Quoted spaces are a value.
        let is_quoted = cell.start > 0 && padded.get(cell.start as usize - 1) == Some(&b'"');
        cell.is_null() || (text.is_some_and(|text| text.trim_ascii().is_empty()) && !is_quoted)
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
}

impl<'a> Rows<'a> {
    pub(super) fn new(padded: &'a [u8], quoting: Quoting, at: usize) -> Self {
        let mut rows =
            Self { padded, length: padded.len() - PADDING, quoting, at, block: 0, ends: 0 };
        rows.load_block(at);
        rows
    }

    pub(super) fn is_done(&self) -> bool {
        self.at >= self.length
    }

    #[inline(always)]
    fn load_block(&mut self, at: usize) {
        let delimiter = self.quoting.delimiter;
        self.block = at;
        self.ends = mask(&load(self.padded, at), |lanes| {
            equals(lanes, delimiter) | equals(lanes, b'\n') | equals(lanes, b'\r')
        });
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

    /// Adds one row's cells. Returns where the row ends, and what is wrong with it.
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        cells: &mut Vec<Cell>,
        unescaped: &mut Vec<u8>,
    ) -> (usize, Option<BadQuote>) {
        let mut malformed = None;
        let mut start = self.at;
        loop {
            while self.quoting.skips_spaces && self.padded[start] == b' ' {
                start += 1;
            }
            let (cell, end) = if self.padded[start] == b'"' && self.quoting.has_quotes() {
                self.quoted(start, unescaped, &mut malformed)
            } else {
                let end = self.next_end();
                let syntax = if end == start { Syntax::Absent } else { Syntax::Field };
                (Cell::new(syntax, start, end), end)
            };
            cells.push(cell);
            start = end + 1;
            if self.padded[end] != self.quoting.delimiter {
                if self.padded[end] == b'\r' && self.padded[start] == b'\n' {
                    start = self.next_end() + 1;
                }
                self.at = start;
                return (end, malformed);
            }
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
