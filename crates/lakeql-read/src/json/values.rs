//! Walks through a JSON value, and adds a cell to the column of each key within it.

use super::lexer::{Lexed, Problem, SyntaxError, Unescaped, expected, literal, skip_space, string};
use super::tree::Node;
use crate::cells::cell::{Cell, Syntax};
use crate::limits::{MAX_COLUMNS, MAX_DEPTH};

/// One list of objects with ever-changing keys could otherwise fill the memory with nulls.
const MAX_NULLS_PER_RECORD: usize = 16 << 20;

/// From this many items on, a list's cells get all their room at once. Growing them would copy them
/// again and again, and memory that is never touched costs nothing.
const MANY_ITEMS: usize = 1 << 19;

pub(super) type End = Result<usize, SyntaxError>;

pub(super) struct Tokenizer<'a> {
    pub(super) text: &'a [u8],
    pub(super) unescaped: Unescaped,
    pub(super) columns: usize,
    /// A bound on the cells that absent keys add within lists.
    pub(super) nulls: usize,
}

impl Tokenizer<'_> {
    #[inline(always)]
    pub(super) fn value(&mut self, node: &mut Node, at: usize, row: usize, depth: usize) -> End {
        let (cell, end) = match self.text[at] {
            b'"' => string(self.text, at, &mut self.unescaped)?,
            b'{' | b'[' => self.container(node, at, row, depth + 1)?,
            _ => literal(self.text, at)?,
        };
        if node.cells.len() != row {
            if let Some(&earlier) = node.cells.get(row) {
                return self.repeated(earlier, cell, at).map(|()| end);
            }
            node.cells.resize(row, Cell::default());
        }
        node.cells.push(cell);
        Ok(end)
    }

    /// A key may come twice with one value, as loggers write it.
    #[cold]
    fn repeated(&self, earlier: Cell, cell: Cell, at: usize) -> Result<(), SyntaxError> {
        let is_same = earlier.syntax() == cell.syntax() && self.bytes(earlier) == self.bytes(cell);
        is_same.then_some(()).ok_or(SyntaxError { at, problem: Problem::RepeatedKey })
    }

    fn container(&mut self, node: &mut Node, at: usize, row: usize, depth: usize) -> Lexed<Cell> {
        let syntax = if self.text[at] == b'{' { Syntax::Object } else { Syntax::List };
        let end = match syntax {
            _ if node.is_opaque || depth > MAX_DEPTH || node.cells.len() > row => {
                self.skip(at, depth - 1)?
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
    pub(super) fn elements(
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

    pub(super) fn object(&mut self, node: &mut Node, at: usize, row: usize, depth: usize) -> End {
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
            if item.cells.len() == MANY_ITEMS {
                item.cells.reserve(memchr::memchr_iter(b',', &this.text[at..]).count() + 1);
            }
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

    /// A key and its colon.
    #[inline]
    pub(super) fn key(&mut self, at: usize) -> Lexed<Cell> {
        if self.text[at] != b'"' {
            return Err(expected("a quoted key", at));
        }
        let (key, end) = string(self.text, at, &mut self.unescaped)?;
        let colon = skip_space(self.text, end);
        if self.text[colon] == b':' {
            Ok((key, colon + 1))
        } else {
            Err(expected("a colon", colon))
        }
    }

    pub(super) fn bytes(&self, cell: Cell) -> &[u8] {
        cell.bytes(self.text, &self.unescaped.bytes)
    }

    /// The member for a key, unless the object has shown more keys than a table can have.
    #[inline]
    pub(super) fn member(&mut self, node: &mut Node, key: Cell, prefix: &str) -> Option<usize> {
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
    pub(super) fn skip(&mut self, at: usize, depth: usize) -> End {
        match self.text[at] {
            b'{' | b'[' if depth >= MAX_DEPTH => Err(SyntaxError { at, problem: Problem::TooDeep }),
            b'{' => self.elements(at, b'}', |this, at| {
                let (_, at) = this.key(at)?;
                this.skip(skip_space(this.text, at), depth + 1)
            }),
            b'[' => self.elements(at, b']', |this, at| this.skip(at, depth + 1)),
            b'"' => string(self.text, at, &mut self.unescaped).map(|(_, end)| end),
            _ => literal(self.text, at).map(|(_, end)| end),
        }
    }
}
