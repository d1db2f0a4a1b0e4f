//! Splits CSV text into cells, row by row.

use std::ops::Range;

use super::backslashes;
use super::dialect::{Dialect, log_fields};
use super::quoting::Quoting;
use super::repeats::Likeness;
use super::rows::{Row, Rows, is_blank};
use crate::cells::cell::{Cell, Cells, Column, Records, Syntax};
use crate::cells::search::PADDING;
use crate::fault::{BadQuote, Malformed, RowFault};
use crate::shape::Spelling;

const OTHER_COLUMNS: &str =
    "a second header names other columns, or in another order; split the file there";

/// The cells of some rows, each as wide as the header.
pub(crate) struct Table {
    rows: Vec<Cell>,
    cells: Vec<Cell>,
}

impl Table {
    /// Empties a faulty row, so that it has no say in the types.
    pub(crate) fn clear(&mut self, row: usize, dialect: &Dialect) {
        let width = dialect.width();
        self.cells[row * width..][..width].fill(Cell::default());
    }

    pub(crate) fn columns<'a>(&'a self, dialect: &'a Dialect) -> Column<'a> {
        let width = dialect.width();
        let column =
            |index: usize| Cells::strided(self.cells.get(index..).unwrap_or_default(), width);
        // A trailing separator makes no column, unless something stands after it.
        let exists = |index: &usize| {
            *index < dialect.named || column(*index).iter().any(|cell| !cell.is_null())
        };
        let members = (0..width)
            .filter(exists)
            .map(|i| (dialect.names.unique[i].as_str(), Column::flat(column(i))));
        Column {
            members: members.collect(),
            spelling: Spelling::AnyCase,
            ..Column::flat(Cells::strided(&self.rows, 1))
        }
    }
}

pub(crate) fn tokenize(
    padded: &[u8],
    dialect: &Dialect,
    max_rows: usize,
    records: &mut Records,
) -> Table {
    let (quoting, comment) = (dialect.quoting, dialect.comment_start());
    // Most files have none of these, and get a loop from which the compiler has taken their checks.
    match quoting.skips_spaces || quoting.escapes == Some(true) || comment.is_some() {
        true => read_rows(padded, dialect, (quoting, comment), max_rows, records),
        false => {
            let plain = Quoting { skips_spaces: false, escapes: None, ..quoting };
            read_rows(padded, dialect, (plain, None), max_rows, records)
        }
    }
}

#[inline(always)]
fn read_rows(
    padded: &[u8],
    dialect: &Dialect,
    (quoting, comment_start): (Quoting, Option<&[u8]>),
    max_rows: usize,
    records: &mut Records,
) -> Table {
    let width = dialect.width();
    let mut rows = Rows::new(padded, quoting, records.resume_at);
    let mut table = Table { rows: Vec::new(), cells: Vec::with_capacity(padded.len() / 6) };
    while !rows.is_done() && table.rows.len() <= max_rows && records.dead_end.is_none() {
        let (start, first) = (rows.at, table.cells.len());
        if let Some(comment) = rows.skip_comment(comment_start) {
            if dialect.log_fields.is_some()
                && log_fields(comment).is_some_and(|names| Some(names) != dialect.log_fields)
            {
                records.dead_end = Some((start, OTHER_COLUMNS));
            }
            continue;
        }
        let row = rows.read(&mut table.cells, first + width + 2, &mut records.unescaped);
        let (line, cells) = (&padded[start..row.end], &table.cells[first..]);
        let is_usual =
            cells.len() == width && row.bad_quote.is_none() && dialect.is_surely_record(line);
        if is_usual {
            table.rows.push(Cell::new(Syntax::Field, start, start));
            records.spans.push(start as u32..row.end as u32);
            continue;
        }
        let is_blank = row.bad_quote.is_none() && !row.has_excess_text && is_blank(padded, cells);
        if is_blank || is_header(padded, start..row.end, cells, dialect, records) {
            table.cells.truncate(first);
            continue;
        }
        let mut syntax = Syntax::Field;
        let field = |column: usize| {
            cells.get(column).map_or(&[][..], |cell| cell.bytes(padded, &records.unescaped))
        };
        if let Some(mut fault) = fault(&row, line, cells, field, dialect) {
            // Only the input's last row can lack its line break.
            if let Malformed::Width { found, expected, .. } = fault
                && found < expected
                && row.end + PADDING == padded.len()
                && !table.rows.is_empty()
            {
                fault = Malformed::CsvCut { found, expected };
            }
            records.faults.push(RowFault::malformed(table.rows.len(), fault));
            table.cells.truncate(first);
            syntax = Syntax::Absent;
        }
        table.cells.resize(first + width, Cell::default());
        table.rows.push(Cell::new(syntax, start, start));
        records.spans.push(start as u32..row.end as u32);
    }
    let text = &padded[records.resume_at..rows.at];
    if dialect.quoting.escapes.is_none() && memchr::memchr(b'\\', text).is_some() {
        examine_backslashes(padded, &mut table, dialect, records);
    }
    records.resume_at = rows.at;
    table
}

/// Whether a row is the header again, as where files were joined.
fn is_header(
    padded: &[u8],
    span: Range<usize>,
    cells: &[Cell],
    dialect: &Dialect,
    records: &mut Records,
) -> bool {
    let Some(header) =
        dialect.header.as_ref().filter(|header| header.may_be(&padded[span.clone()]))
    else {
        return false;
    };
    match header.compare(cells.iter().map(|cell| cell.bytes(padded, &records.unescaped))) {
        Likeness::Same => records.findings.repeated_header = true,
        Likeness::Reordered => records.dead_end = Some((span.start, OTHER_COLUMNS)),
        Likeness::Other => return false,
    }
    true
}

fn fault<'a>(
    row: &Row,
    line: &[u8],
    cells: &[Cell],
    field: impl Fn(usize) -> &'a [u8],
    dialect: &Dialect,
) -> Option<Malformed> {
    let width = dialect.width();
    let fits = cells.len() == width || dialect.allows_uneven(cells);
    if line.starts_with(b"#")
        && dialect.comment.is_none()
        && (!fits || dialect.may_be_comment(field))
    {
        Some(Malformed::Comment)
    } else if let Some(bad_quote) = row.bad_quote {
        Some(bad_quote.into())
    } else if dialect.quoting.may_have_joined_rows(line, width) {
        Some(BadQuote::JoinsRows.into())
    } else {
        let (found, delimiter) = (cells.len() + row.excess, dialect.quoting.delimiter.into());
        (!fits).then_some(Malformed::Width { found, expected: dialect.named, delimiter })
    }
}

/// Makes `\N` null, and faults the rows that seem to have other escapes.
#[cold]
fn examine_backslashes(padded: &[u8], table: &mut Table, dialect: &Dialect, records: &mut Records) {
    let mut escaped_rows = Vec::new();
    for (row, span) in records.spans.iter().enumerate() {
        let found =
            backslashes::examine(&padded[span.start as usize..span.end as usize], dialect.quoting);
        records.findings.merge(found);
        escaped_rows.extend(found.escape.then_some(row));
    }
    if records.findings.doubts_backslashes() {
        let faults =
            escaped_rows.into_iter().map(|row| RowFault::malformed(row, Malformed::Backslashes));
        records.faults.splice(0..0, faults);
    }
    for cell in table.cells.iter_mut().filter(|cell| cell.len() == 2) {
        let start = cell.start as usize;
        if padded.get(start..start + 2) == Some(b"\\N") && !padded[..start].ends_with(b"\"") {
            *cell = Cell::new(Syntax::Null, start, start);
        }
    }
}
