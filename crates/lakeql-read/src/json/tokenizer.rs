//! Splits JSON records into columns of cells, in one pass.

use std::sync::Arc;

use super::boundaries::{first_element_end, object_end};
use super::lexer::{Problem, SyntaxError, Unescaped, expected, skip_space};
use super::tree::Node;
use super::values::{End, Tokenizer};
use crate::cells::cell::{Cell, Records, Syntax};
use crate::cells::search::PADDING;
use crate::cells::strings::minify;
use crate::fault::{Malformed, RowFault, excerpt};
use crate::names::Names;
use crate::shape::Shape;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RecordStyle {
    /// Objects one after another.
    Sequence,
    /// The objects of an array.
    Elements,
    /// The same, or arrays of values with these names.
    Rows(Arc<Names>),
    Features,
}

/// After this many records, each column gets room for the rest at once.
const ROWS_TO_JUDGE_BY: usize = 32;

pub(crate) fn tokenize(
    padded: &[u8],
    style: &RecordStyle,
    shape: &Shape,
    max_cells: usize,
    records: &mut Records,
) -> Node {
    let length = padded.len() - PADDING;
    let mut root = Node::for_shape("", shape);
    let unescaped = Unescaped::default();
    let mut tokenizer = Tokenizer { text: padded, unescaped, columns: shape.width(), nulls: 0 };
    let mut at = records.resume_at;
    loop {
        at = skip_space(padded, at);
        let row = records.spans.len();
        if at >= length || row * tokenizer.columns + tokenizer.nulls > max_cells {
            break;
        }
        if padded[at] != b'{'
            && let Some(length) = no_record(&padded[at..])
        {
            at += length;
            continue;
        }
        let end = tokenizer.record(&mut root, at, row, style).unwrap_or_else(|error| {
            root.truncate(row);
            records.faults.push(RowFault::malformed(row, describe(&padded[..length], &error)));
            tokenizer.malformed_end(at, style)
        });
        records.spans.push(at as u32..end as u32);
        at = end;
        if row + 1 == ROWS_TO_JUDGE_BY {
            let factor = (length - records.resume_at) / (at - records.resume_at) + 1;
            root.reserve(factor.min(max_cells / (ROWS_TO_JUDGE_BY * tokenizer.columns)));
        }
    }
    records.resume_at = at;
    records.findings.lone_surrogate |= tokenizer.unescaped.has_lone_surrogate;
    records.unescaped = tokenizer.unescaped.bytes;
    root.set_rows(records.spans.len());
    root
}

/// The length of a comma or a `null` between records.
fn no_record(text: &[u8]) -> Option<usize> {
    match text {
        [b',', ..] => Some(1),
        [b'n', b'u', b'l', b'l', rest @ ..] => {
            let next = rest.iter().find(|byte| !matches!(byte, b' ' | b'\t'));
            matches!(next, Some(0 | b'\n' | b'\r' | b',' | b'{')).then_some(4)
        }
        _ => None,
    }
}

fn describe(text: &[u8], error: &SyntaxError) -> Malformed {
    let rest = text.get(error.at..).unwrap_or_default();
    let found =
        excerpt(rest[..rest.len().min(24)].split(|&byte| byte == b'\n').next().unwrap_or_default());
    match error.problem {
        Problem::Expected(expected) if found.is_empty() => Malformed::JsonCut { expected },
        Problem::Expected(expected) => Malformed::Json { expected, found },
        Problem::RepeatedKey => Malformed::RepeatedKey { found },
        Problem::TooDeep => Malformed::TooDeep,
        Problem::TooSparse => Malformed::TooSparse,
        Problem::RowLength { found, expected } => Malformed::RowLength { found, expected },
    }
}

impl Tokenizer<'_> {
    #[inline(always)]
    fn record(&mut self, root: &mut Node, at: usize, row: usize, style: &RecordStyle) -> End {
        let end = match style {
            RecordStyle::Rows(names) if self.text[at] == b'[' => {
                self.row(root, at, row, &names.unique)?
            }
            _ if self.text[at] != b'{' => return Err(expected("an object", at)),
            RecordStyle::Features => self.feature(root, at, row)?,
            _ => self.object(root, at, row, 1)?,
        };
        root.cells.resize(row, Cell::default());
        root.cells.push(Cell::new(Syntax::Object, at, end));
        Ok(end)
    }

    /// Where the malformed record at `start` ends, so that the next one can be read.
    #[cold]
    fn malformed_end(&mut self, start: usize, style: &RecordStyle) -> usize {
        let text = &self.text[..self.text.len() - PADDING];
        if let Ok(end) = self.skip(start, 0)
            && (*style != RecordStyle::Sequence || text[start] == b'{')
        {
            return end;
        }
        // The next record starts a line, indented no further than this one.
        let indent =
            text[..start].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let starts_record = |&newline: &usize| {
            let line = text[newline + 1..]
                .iter()
                .take(indent + 1)
                .find(|byte| !matches!(byte, b' ' | b'\t'));
            line.is_some_and(|byte| !matches!(byte, b'}' | b']' | b'\r' | b'\n'))
        };
        let end = memchr::memchr2_iter(b'\n', b'\r', &text[start..])
            .map(|at| start + at)
            .find(starts_record);
        let record = text[start..end.unwrap_or(text.len())].trim_ascii_end();
        let length = match style {
            RecordStyle::Sequence => self.first_on_line(start, record),
            _ => first_element_end(record),
        };
        start + length.unwrap_or(record.len()).max(1)
    }

    /// The length of the malformed object at `start`, if other records follow it on its `line`.
    fn first_on_line(&mut self, start: usize, line: &[u8]) -> Option<usize> {
        let follows = |end: usize| line[end..].trim_ascii_start().first().copied();
        if line.first() != Some(&b'{') {
            return None;
        } else if let Some(end) =
            object_end(line).filter(|&end| matches!(follows(end), None | Some(b'{')))
        {
            return Some(end);
        }
        // It is cut short. The next record is an object that can be no value, and is whole.
        memchr::memmem::find_iter(line, b"{\"").find(|&next| {
            let is_value =
                matches!(line[..next].trim_ascii_end().last(), None | Some(b':' | b'[' | b','));
            !is_value
                && self.skip(start + next, 0).is_ok_and(|end| {
                    end - start <= line.len() && matches!(follows(end - start), None | Some(b'{'))
                })
        })
    }

    /// A record that is an array of values.
    fn row(&mut self, root: &mut Node, at: usize, row: usize, names: &[String]) -> End {
        let mut found = 0;
        let end = self.elements(at, b']', |this, at| {
            found += 1;
            let Some(name) = names.get(found - 1) else { return this.skip(at, 1) };
            let (index, is_new) = root.member(name.as_bytes());
            this.columns += usize::from(is_new);
            this.value(&mut root.members[index], at, row, 1)
        })?;
        let problem = Problem::RowLength { found, expected: names.len() };
        if found == names.len() { Ok(end) } else { Err(SyntaxError { at, problem }) }
    }

    /// A GeoJSON feature: its properties are columns beside its `id` and `geometry`.
    fn feature(&mut self, root: &mut Node, at: usize, row: usize) -> End {
        let mut properties = None;
        let end = self.elements(at, b'}', |this, at| {
            let (key, at) = this.key(at)?;
            let at = skip_space(this.text, at);
            let name = this.bytes(key);
            let (is_type, is_geometry) = (name == b"type", name == b"geometry");
            if name == b"properties" && matches!(this.text[at], b'{' | b'n') {
                properties = Some(at).filter(|&at| this.text[at] == b'{');
            } else if !is_type && let Some(index) = this.member(root, key, "") {
                root.members[index].is_opaque |= is_geometry;
                let end = this.value(&mut root.members[index], at, row, 1)?;
                // Geometries differ in depth, so they are kept as GeoJSON text.
                if is_geometry && this.text[at] == b'{' {
                    root.members[index].cells[row] = this.minified(at, end);
                }
                return Ok(end);
            }
            this.skip(at, 1)
        })?;
        if let Some(at) = properties {
            self.elements(at, b'}', |this, at| {
                let (key, at) = this.key(at)?;
                let at = skip_space(this.text, at);
                let own = this
                    .member(root, key, "")
                    .filter(|&index| root.members[index].cells.len() <= row);
                match own.or_else(|| this.member(root, key, "properties.")) {
                    Some(index) => this.value(&mut root.members[index], at, row, 2),
                    None => this.skip(at, 2),
                }
            })?;
        }
        Ok(end)
    }

    fn minified(&mut self, start: usize, end: usize) -> Cell {
        let first = self.unescaped.bytes.len();
        self.unescaped.bytes.resize(first + end - start, 0);
        let length = minify(&self.text[start..end], &mut self.unescaped.bytes[first..]);
        self.unescaped.bytes.truncate(first + length);
        Cell::new(Syntax::String, self.text.len() + first, self.text.len() + first + length)
    }
}
