//! Splits JSON records into columns of cells, in one pass.

use super::RecordStyle;
use super::boundaries::first_element_end;
use super::lexer::{Lexed, Problem, SyntaxError, expected, literal, minify, skip_space, string};
use super::tree::Node;
use crate::fault::{Malformed, excerpt};
use crate::shape::Shape;
use crate::text::cell::{Cell, Records, Syntax};
use crate::text::search::PADDING;
use crate::{MAX_COLUMNS, MAX_DEPTH, RowFault};

/// One list of objects with ever-changing keys could otherwise fill the memory with nulls.
const MAX_NULLS_PER_RECORD: usize = 16 << 20;

/// After this many records, each column gets room for the rest at once.
const ROWS_TO_JUDGE_BY: usize = 32;

type End = Result<usize, SyntaxError>;

pub(crate) fn tokenize(
    padded: &[u8],
    style: RecordStyle,
    shape: &Shape,
    max_cells: usize,
    records: &mut Records,
) -> Node {
    let length = padded.len() - PADDING;
    let mut root = Node::for_shape("", shape);
    let unescaped = &mut records.unescaped;
    let mut tokenizer = Tokenizer { text: padded, unescaped, columns: shape.width(), nulls: 0 };
    let mut at = records.resume_at;
    loop {
        at = skip_space(padded, at);
        let row = records.spans.len();
        if at >= length || row * tokenizer.columns + tokenizer.nulls > max_cells {
            break;
        }
        if padded[at] == b',' {
            at += 1;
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
    root.set_rows(records.spans.len());
    root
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
    }
}

struct Tokenizer<'a> {
    text: &'a [u8],
    unescaped: &'a mut Vec<u8>,
    columns: usize,
    /// A bound on the cells that absent keys add within lists.
    nulls: usize,
}

impl Tokenizer<'_> {
    #[inline(always)]
    fn record(&mut self, root: &mut Node, at: usize, row: usize, style: RecordStyle) -> End {
        if self.text[at] != b'{' {
            return Err(expected("an object", at));
        }
        let end = match style {
            RecordStyle::Features => self.feature(root, at, row)?,
            _ => self.object(root, at, row, 1)?,
        };
        root.cells.resize(row, Cell::default());
        root.cells.push(Cell::new(Syntax::Object, at, end));
        Ok(end)
    }

    /// Where the malformed record at `start` ends, so that the next one can be read.
    #[cold]
    fn malformed_end(&mut self, start: usize, style: RecordStyle) -> usize {
        let text = &self.text[..self.text.len() - PADDING];
        if let Ok(end) = self.skip(start, 0)
            && (style != RecordStyle::Sequence || text[start] == b'{')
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
        let element = (style != RecordStyle::Sequence).then(|| first_element_end(record));
        start + element.flatten().unwrap_or(record.len()).max(1)
    }

    #[inline(always)]
    fn value(&mut self, node: &mut Node, at: usize, row: usize, depth: usize) -> End {
        let (cell, end) = match self.text[at] {
            b'"' => string(self.text, at, self.unescaped)?,
            b'{' | b'[' => self.container(node, at, row, depth + 1)?,
            _ => literal(self.text, at)?,
        };
        if node.cells.len() != row {
            if node.cells.len() > row {
                return Err(SyntaxError { at, problem: Problem::RepeatedKey });
            }
            node.cells.resize(row, Cell::default());
        }
        node.cells.push(cell);
        Ok(end)
    }

    fn container(&mut self, node: &mut Node, at: usize, row: usize, depth: usize) -> Lexed<Cell> {
        let syntax = if self.text[at] == b'{' { Syntax::Object } else { Syntax::List };
        let end = match syntax {
            _ if node.is_opaque || depth > MAX_DEPTH => self.skip(at, depth - 1)?,
            _ if node.cells.len() > row => {
                return Err(SyntaxError { at, problem: Problem::RepeatedKey });
            }
            Syntax::Object if node.keys.is_some() => self.map(node, at, row, depth)?,
            Syntax::Object => self.object(node, at, row, depth)?,
            _ if node.keys.is_some() => self.skip(at, depth - 1)?,
            _ => self.list(node, at, row, depth)?,
        };
        Ok((Cell::new(syntax, at, end), end))
    }

    /// Calls `element` at each element of the object or list that opens at `at`.
    #[inline(always)]
    fn elements(
        &mut self,
        at: usize,
        close: u8,
        mut element: impl FnMut(&mut Self, usize) -> End,
    ) -> End {
        let mut at = skip_space(self.text, at + 1);
        if self.text[at] == close {
            return Ok(at + 1);
        }
        loop {
            at = element(self, at)?;
            if self.text[at] != b',' {
                at = skip_space(self.text, at);
                match self.text[at] {
                    b',' => {}
                    byte if byte == close => return Ok(at + 1),
                    _ => return Err(expected("a comma or a closing bracket", at)),
                }
            }
            at = skip_space(self.text, at + 1);
        }
    }

    fn object(&mut self, node: &mut Node, at: usize, row: usize, depth: usize) -> End {
        let (mut previous, mut guess) = (None::<usize>, node.first);
        self.elements(
            at,
            b'}',
            #[inline(always)]
            |this, at| {
                // Keys nearly always come in the same order as last time, and then one compare finds each.
                let (index, at) = match node
                    .members
                    .get(guess)
                    .and_then(|member| member.key_end(this.text, at))
                {
                    Some(end) => (guess, end),
                    None => {
                        let (key, end) = this.key(at)?;
                        let Some(index) = this.member(node, key, "") else {
                            return this.skip(skip_space(this.text, end), depth);
                        };
                        *previous
                            .map_or(&mut node.first, |previous| &mut node.members[previous].next) =
                            index;
                        (index, end)
                    }
                };
                let member = &mut node.members[index];
                (previous, guess) = (Some(index), member.next);
                this.value(member, skip_space(this.text, at), row, depth)
            },
        )
    }

    fn list(&mut self, node: &mut Node, at: usize, row: usize, depth: usize) -> End {
        let item = node.item.get_or_insert_default();
        node.offsets.resize(row + 1, item.cells.len() as i32);
        let nulls_before = self.nulls;
        self.elements(at, b']', |this, at| {
            let end = this.value(item, at, item.cells.len(), depth)?;
            this.nulls += item.members.len().saturating_sub(end - at);
            match this.nulls - nulls_before > MAX_NULLS_PER_RECORD {
                true => Err(SyntaxError { at, problem: Problem::TooSparse }),
                false => Ok(end),
            }
        })
    }

    /// An object whose keys are data, and not columns.
    fn map(&mut self, node: &mut Node, at: usize, row: usize, depth: usize) -> End {
        let (item, keys) = (node.item.get_or_insert_default(), node.keys.get_or_insert_default());
        let first = item.cells.len();
        node.offsets.resize(row + 1, first as i32);
        let end = self.elements(at, b'}', |this, at| {
            let (key, at) = this.key(at)?;
            keys.push(key);
            this.value(item, skip_space(this.text, at), item.cells.len(), depth)
        })?;
        let mut sorted: Vec<&[u8]> = keys[first..].iter().map(|&key| self.bytes(key)).collect();
        sorted.sort_unstable();
        match sorted.windows(2).any(|pair| pair[0] == pair[1]) {
            true => Err(SyntaxError { at, problem: Problem::RepeatedKey }),
            false => Ok(end),
        }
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
        let first = self.unescaped.len();
        self.unescaped.resize(first + end - start, 0);
        let length = minify(&self.text[start..end], &mut self.unescaped[first..]);
        self.unescaped.truncate(first + length);
        Cell::new(Syntax::String, self.text.len() + first, self.text.len() + first + length)
    }

    /// A key and its colon.
    #[inline]
    fn key(&mut self, at: usize) -> Lexed<Cell> {
        if self.text[at] != b'"' {
            return Err(expected("a quoted key", at));
        }
        let (key, end) = string(self.text, at, self.unescaped)?;
        let colon = skip_space(self.text, end);
        if self.text[colon] == b':' {
            Ok((key, colon + 1))
        } else {
            Err(expected("a colon", colon))
        }
    }

    fn bytes(&self, cell: Cell) -> &[u8] {
        cell.bytes(self.text, self.unescaped)
    }

    /// The member for a key, unless the object has shown more keys than a table can have.
    #[inline]
    fn member(&mut self, node: &mut Node, key: Cell, prefix: &str) -> Option<usize> {
        if node.members.len() > MAX_COLUMNS {
            node.has_endless_keys = true;
            return None;
        }
        let (index, is_new) = match prefix {
            "" => node.member(self.bytes(key)),
            _ => node.member(&[prefix.as_bytes(), self.bytes(key)].concat()),
        };
        self.columns += usize::from(is_new);
        Some(index)
    }

    /// Checks the value at `at` and returns its end.
    fn skip(&mut self, at: usize, depth: usize) -> End {
        match self.text[at] {
            b'{' | b'[' if depth >= MAX_DEPTH => Err(SyntaxError { at, problem: Problem::TooDeep }),
            b'{' => self.elements(at, b'}', |this, at| {
                let (_, at) = this.key(at)?;
                this.skip(skip_space(this.text, at), depth + 1)
            }),
            b'[' => self.elements(at, b']', |this, at| this.skip(at, depth + 1)),
            b'"' => string(self.text, at, self.unescaped).map(|(_, end)| end),
            _ => literal(self.text, at).map(|(_, end)| end),
        }
    }
}
