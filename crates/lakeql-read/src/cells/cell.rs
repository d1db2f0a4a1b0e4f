//! The tokenizers' output: where each value lies in the text.

use std::ops::Range;

use crate::fault::RowFault;
use crate::findings::Findings;
use crate::shape::Spelling;

/// How a value was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// A key that the JSON record lacks, or an empty CSV field.
    #[default]
    Absent,
    Null,
    /// A CSV field, which may stand for any scalar.
    Field,
    /// A JSON number or boolean.
    Literal,
    /// A JSON string.
    String,
    Object,
    List,
}

/// A value's place in the text, without quotes and with escapes undone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cell {
    pub(crate) start: u32,
    length_and_syntax: u32,
}

impl Cell {
    #[inline(always)]
    pub(crate) fn new(syntax: Syntax, start: usize, end: usize) -> Self {
        Self { start: start as u32, length_and_syntax: ((end - start) as u32) << 3 | syntax as u32 }
    }

    /// A CSV field without quotes, which is null if it is empty.
    #[inline(always)]
    pub(crate) fn unquoted(start: usize, end: usize) -> Self {
        Self::new(if end == start { Syntax::Absent } else { Syntax::Field }, start, end)
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        (self.length_and_syntax >> 3) as usize
    }

    #[inline(always)]
    pub(crate) fn syntax(self) -> Syntax {
        match self.length_and_syntax & 7 {
            0 => Syntax::Absent,
            1 => Syntax::Null,
            2 => Syntax::Field,
            3 => Syntax::Literal,
            4 => Syntax::String,
            5 => Syntax::Object,
            _ => Syntax::List,
        }
    }

    /// The value, while [`Records::unescaped`] is still apart from the text.
    #[inline]
    pub(crate) fn bytes<'a>(self, padded: &'a [u8], unescaped: &'a [u8]) -> &'a [u8] {
        match (self.start as usize).checked_sub(padded.len()) {
            Some(start) => &unescaped[start..][..self.len()],
            None => &padded[self.start as usize..][..self.len()],
        }
    }

    #[inline(always)]
    pub(crate) fn is_null(self) -> bool {
        self.length_and_syntax & 7 <= Syntax::Null as u32
    }
}

/// One column's cells: every `stride`th of a slice.
#[derive(Clone, Copy)]
pub(crate) struct Cells<'a> {
    all: &'a [Cell],
    stride: usize,
}

impl<'a> Cells<'a> {
    pub(crate) fn strided(all: &'a [Cell], stride: usize) -> Self {
        Self { all, stride }
    }

    #[inline(always)]
    pub(crate) fn get(self, row: usize) -> Cell {
        self.all[row * self.stride]
    }

    pub(crate) fn iter(self) -> impl ExactSizeIterator<Item = Cell> + 'a {
        (0..self.len()).map(move |row| self.get(row))
    }

    pub(crate) fn len(self) -> usize {
        self.all.len().div_ceil(self.stride)
    }
}

/// A column of cells and the columns within it.
pub(crate) struct Column<'a> {
    pub(crate) cells: Cells<'a>,
    pub(crate) members: Vec<(&'a str, Column<'a>)>,
    pub(crate) spelling: Spelling,
    /// The items of its lists, and the number of items before each row and after the last.
    pub(crate) items: Option<(Box<Column<'a>>, &'a [i32])>,
    /// The key of each item, in a column of maps.
    pub(crate) keys: Cells<'a>,
    pub(crate) has_endless_keys: bool,
}

impl<'a> Column<'a> {
    pub(crate) fn flat(cells: Cells<'a>) -> Self {
        Self {
            cells,
            members: Vec::new(),
            spelling: Spelling::Exact,
            items: None,
            keys: Cells::strided(&[], 1),
            has_endless_keys: false,
        }
    }
}

/// What a tokenizer notes beside the cells.
#[derive(Default)]
pub(crate) struct Records {
    /// The bytes of each record. A malformed one has its row too.
    pub(crate) spans: Vec<Range<u32>>,
    pub(crate) faults: Vec<RowFault>,
    /// Values with their escapes undone. Cells address them as if they followed the padded text.
    pub(crate) unescaped: Vec<u8>,
    pub(crate) findings: Findings,
    /// A record after which the input cannot be read: where it starts, and why.
    pub(crate) dead_end: Option<(usize, &'static str)>,
    /// Where the next record may start.
    pub(crate) resume_at: usize,
}
