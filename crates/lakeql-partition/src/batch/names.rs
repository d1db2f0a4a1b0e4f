//! The directory names that one input has printed so far.

use foldhash::HashMap;

use super::column::Columns;
use super::groups::Groups;
use crate::layout::Level;
use crate::record::{Input, Reading, Refusal, Scalar, Settings};

/// The text that each code stands for: the input's levels, each followed by `/`.
pub(super) struct Names {
    pub(super) input: Input,
    levels: Vec<Level>,
    pub(super) settings: Settings,
    pub(super) texts: Vec<Box<str>>,
    codes: HashMap<Box<str>, u32>,
    scratch: String,
}

impl Names {
    pub(super) fn new(input: Input, levels: Vec<Level>, settings: Settings) -> Self {
        let (texts, codes, scratch) = Default::default();
        Self { input, levels, settings, texts, codes, scratch }
    }

    pub(super) fn read<'a>(
        &self,
        columns: &Columns<'a>,
        row: usize,
    ) -> Result<Reading<'a>, Refusal> {
        self.input.read(&self.settings, |field| {
            columns.get(field).map_or(Scalar::Missing, |column| column.scalar(row))
        })
    }

    pub(super) fn spell(&mut self, columns: &Columns, row: usize) -> Result<(), Refusal> {
        let reading = self.read(columns, row)?;
        self.scratch.clear();
        for level in &self.levels {
            level.print(&reading, &mut self.scratch)?;
            self.scratch.push('/');
        }
        Ok(())
    }

    /// Spells a row out, as the one-record form does, and finds the code of that text.
    #[inline(never)]
    pub(super) fn code(&mut self, columns: &Columns, row: usize) -> u32 {
        if self.spell(columns, row).is_err() {
            return Groups::REJECTED;
        }
        if let Some(&code) = self.codes.get(self.scratch.as_str()) {
            return code;
        }
        let code = self.texts.len() as u32;
        self.texts.push(self.scratch.as_str().into());
        self.codes.insert(self.scratch.as_str().into(), code);
        code
    }
}
