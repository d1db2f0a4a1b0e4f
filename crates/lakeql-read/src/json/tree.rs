//! The columns of cells that the JSON tokenizer fills.

use foldhash::HashMap;

use crate::cells::cell::{Cell, Cells, Column, Syntax};
use crate::cells::search::load;
use crate::shape::{Kind, Shape, Spelling};
use crate::types::entry_types;

/// One key's cells. A row that lacks the key is filled in when a later row has it.
#[derive(Default)]
pub(crate) struct Node {
    name: String,
    /// The first 16 bytes of `"name":`, a mask for them, and the whole length.
    /// The length is 0 for a name that JSON must escape.
    quoted: (u128, u128, usize),
    pub(super) cells: Vec<Cell>,
    /// Whether the column is text, so that objects and lists are not taken apart.
    pub(super) is_opaque: bool,
    pub(super) has_endless_keys: bool,
    pub(super) members: Vec<Node>,
    by_name: HashMap<Box<[u8]>, usize>,
    /// The member that came first last time, and the sibling that came after this one.
    pub(super) first: usize,
    pub(super) next: usize,
    pub(super) item: Option<Box<Node>>,
    /// The number of items before each row.
    pub(super) offsets: Vec<i32>,
    /// In a column of maps, whose values are its items, the key of each.
    pub(super) keys: Option<Vec<Cell>>,
}

impl Node {
    pub(super) fn for_shape(name: &str, shape: &Shape) -> Self {
        let mut node = Self::named(name);
        match shape.kind() {
            Kind::Struct => {
                node.members =
                    shape.members.iter().map(|m| Self::for_shape(&m.name, &m.shape)).collect();
                node.members.iter_mut().zip(1..).for_each(|(member, next)| member.next = next);
            }
            Kind::List => {
                node.item = shape.item.as_ref().map(|item| Box::new(Self::for_shape("", item)));
            }
            Kind::Scalar(_) if shape.may_be_list() => {}
            Kind::Scalar(data_type) => match entry_types(&data_type) {
                Some((_, values)) => {
                    let values = Shape::of_type(values, shape.origin());
                    node.item = Some(Box::new(Self::for_shape("", &values)));
                    node.keys = Some(Vec::new());
                }
                None => node.is_opaque = true,
            },
            Kind::Undecided | Kind::Void => {}
        }
        node
    }

    fn named(name: &str) -> Self {
        let mut quoted = [b"\"", name.as_bytes(), b"\":"].concat();
        let is_plain = !name.bytes().any(|byte| matches!(byte, b'"' | b'\\' | ..0x20));
        let length = if is_plain { quoted.len() } else { 0 };
        let mask = u128::MAX >> (128 - 8 * quoted.len().min(16));
        quoted.resize(16, 0);
        Self {
            name: name.to_owned(),
            quoted: (u128::from_le_bytes(load(&quoted, 0)), mask, length),
            ..Self::default()
        }
    }

    /// The position after this node's key and colon, if they stand at `at`.
    #[inline(always)]
    pub(super) fn key_end(&self, text: &[u8], at: usize) -> Option<usize> {
        let (start, mask, length) = self.quoted;
        let starts_alike = u128::from_le_bytes(load(text, at)) & mask == start;
        let ends_alike = || {
            text[at + 1..]
                .strip_prefix(self.name.as_bytes())
                .is_some_and(|rest| rest.starts_with(b"\":"))
        };
        (starts_alike && length > 0 && (length <= 16 || ends_alike())).then_some(at + length)
    }

    /// The index of the member of that name, and whether it is new.
    pub(super) fn member(&mut self, name: &[u8]) -> (usize, bool) {
        if let Some(&index) = self.by_name.get(name) {
            return (index, false);
        }
        let indexed = self.by_name.len();
        if indexed < self.members.len() {
            self.by_name.extend(
                self.members[indexed..].iter().map(|m| m.name.as_bytes().into()).zip(indexed..),
            );
            return self.member(name);
        }
        self.members.push(Self::named(&String::from_utf8_lossy(name)));
        (indexed, true)
    }

    /// Drops or fills in cells, here and below, until there are `rows`.
    pub(super) fn set_rows(&mut self, rows: usize) {
        self.cells.resize(rows, Cell::default());
        self.for_used_members(|member| member.set_rows(rows));
        if let Some(item) = &mut self.item {
            self.offsets.resize(rows + 1, item.cells.len() as i32);
            item.set_rows(self.offsets[rows] as usize);
        }
    }

    /// Makes room, here and below, for `factor` times as many cells as there are.
    pub(super) fn reserve(&mut self, factor: usize) {
        self.cells.reserve(self.cells.len() * factor);
        self.offsets.reserve(self.offsets.len() * factor);
        self.members
            .iter_mut()
            .chain(self.item.as_deref_mut())
            .for_each(|node| node.reserve(factor));
    }

    /// Drops the cells of a malformed record.
    pub(super) fn truncate(&mut self, rows: usize) {
        self.cells.truncate(rows);
        self.members.iter_mut().for_each(|member| member.truncate(rows));
        if let (Some(item), Some(&items)) = (&mut self.item, self.offsets.get(rows)) {
            item.truncate(items as usize);
            self.keys.iter_mut().for_each(|keys| keys.truncate(items as usize));
            self.offsets.truncate(rows);
        }
    }

    fn for_used_members(&mut self, visit: impl FnMut(&mut Node)) {
        self.members.iter_mut().filter(|member| !member.cells.is_empty()).for_each(visit);
    }

    pub(crate) fn columns(&self) -> Column<'_> {
        let is_used =
            |member: &&Node| member.cells.iter().any(|cell| cell.syntax() != Syntax::Absent);
        Column {
            cells: Cells::strided(&self.cells, 1),
            members: self
                .members
                .iter()
                .filter(is_used)
                .map(|m| (m.name.as_str(), m.columns()))
                .collect(),
            items: self.item.as_ref().map(|item| (Box::new(item.columns()), &self.offsets[..])),
            spelling: Spelling::Exact,
            keys: Cells::strided(self.keys.as_deref().unwrap_or_default(), 1),
            has_endless_keys: self.has_endless_keys,
        }
    }
}
