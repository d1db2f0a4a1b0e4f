//! How one file's rows are written, and which of its lines are not rows.

use super::quoting::Quoting;
use super::repeats::Header;
use super::rows::Rows;
use crate::cells::cell::Cell;
use crate::cells::value::field_evidence;
use crate::error::ReadError;
use crate::evidence::Evidence;
use crate::fault::BadQuote;
use crate::names::Names;
use crate::pending::Pending;

#[derive(Clone)]
pub(crate) struct Dialect {
    pub(crate) quoting: Quoting,
    pub(crate) names: Names,
    /// The number of header fields before any trailing separators.
    pub(super) named: usize,
    /// Whether the rows end with a separator that the header lacks.
    pub(super) rows_trail: bool,
    /// The header, to know it when it comes again in files that were joined.
    pub(super) header: Option<Header>,
    /// As [`ReadOptions::comment`](crate::ReadOptions::comment).
    pub(super) comment: Option<Vec<u8>>,
    /// The names in a log's `#Fields` line.
    pub(crate) log_fields: Option<Vec<String>>,
    /// The columns whose first rows are all numbers, dates or the like.
    pub(super) value_columns: Vec<usize>,
}

impl Dialect {
    pub(super) fn width(&self) -> usize {
        self.names.unique.len()
    }

    /// The length of the whole rows that are pending. Reads on until there is one.
    pub(crate) fn whole_rows(&self, pending: &mut Pending) -> Result<usize, ReadError> {
        while !pending.is_last {
            // The LF of a CRLF may be yet to come.
            let text = pending.text.strip_suffix(b"\r").unwrap_or(&pending.text);
            let may_quote_in_comment = self.comment_start().is_some() && text.contains(&b'"');
            let end = match self.quoting.escapes == Some(true) || may_quote_in_comment {
                true => self.last_row_end_by_reading(&pending.padded()),
                false => self.quoting.last_row_end(text),
            };
            if let Some(length) = end {
                return Ok(length);
            }
            pending.extend()?;
        }
        Ok(pending.text.len())
    }

    fn last_row_end_by_reading(&self, padded: &[u8]) -> Option<usize> {
        let (mut rows, mut end) = (Rows::new(padded, self.quoting, 0), None);
        let (mut cells, mut unescaped) = (Vec::new(), Vec::new());
        loop {
            let is_comment = rows.skip_comment(self.comment_start()).is_some();
            let is_open = !is_comment
                && rows.read(&mut cells, 0, &mut unescaped).bad_quote == Some(BadQuote::Unclosed);
            if is_open || rows.is_done() {
                return end;
            }
            unescaped.clear();
            end = Some(rows.at);
        }
    }

    pub(super) fn comment_start(&self) -> Option<&[u8]> {
        self.comment.as_deref().filter(|start| !start.is_empty())
    }

    /// Whether the start of a line shows it to be no header, no comment and not blank.
    #[inline(always)]
    pub(super) fn is_surely_record(&self, line: &[u8]) -> bool {
        let has_text =
            line.first().is_some_and(|&byte| byte > b'#' && byte != self.quoting.delimiter);
        let may_join_rows = self.quoting.delimiter == b'\t';
        has_text
            && !may_join_rows
            && !self.header.as_ref().is_some_and(|header| header.may_be(line))
    }

    /// Whether a row differs from the header only in trailing separators.
    pub(super) fn allows_uneven(&self, row: &[Cell]) -> bool {
        match row.get(self.width()..) {
            Some(extra) => self.rows_trail && matches!(extra, [cell] if cell.is_null()),
            None => row.len() >= self.named,
        }
    }

    /// Whether a row of the right width that starts with `#` is likelier a comment than a record.
    pub(super) fn may_be_comment<'a>(&self, field: impl Fn(usize) -> &'a [u8]) -> bool {
        let is_value = |&column: &usize| !field_evidence(field(column)).only(Evidence::TEXT);
        match field(0) {
            // A spreadsheet's error, such as `#DIV/0!`.
            [b'#', b'A'..=b'Z', rest @ ..]
                if !rest.iter().any(|byte| matches!(byte, b'a'..=b'z' | b' ')) =>
            {
                false
            }
            _ if self.value_columns.contains(&0) => true,
            [b'#', b' ', ..] => !self.value_columns.iter().any(is_value),
            _ => false,
        }
    }
}

/// The names in a line such as `#Fields: date time status`, as web servers and Zeek write it.
pub(super) fn log_fields(line: &[u8]) -> Option<Vec<String>> {
    let (word, names) = str::from_utf8(line).ok()?.split_once([':', '\t'])?;
    let names = names.split([' ', '\t', ',', '\r']).filter(|name| !name.is_empty());
    word.eq_ignore_ascii_case("#fields").then(|| names.map(str::to_owned).collect())
}
