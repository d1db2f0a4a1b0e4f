//! The net effect of a run of entries. A checkpoint is one of these, saved.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::entry::{Entry, InputFile};
use crate::facts::FileFacts;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    /// The files that the run adds and keeps. Those of format 1 have no facts.
    pub(super) files: BTreeMap<String, Option<FileFacts>>,
    /// The files from before the run that it removes.
    pub(super) removed: BTreeSet<String>,
    pub(super) inputs: BTreeMap<String, InputFile>,
    /// The entries that are missing, and that no checkpoint covers.
    #[serde(skip)]
    pub(super) gaps: Vec<u64>,
}

impl Ledger {
    pub(super) fn of(entry: Entry) -> Self {
        Self {
            files: entry.added.into_iter().map(|file| (file.path, file.facts)).collect(),
            removed: entry.removed.into_iter().collect(),
            inputs: entry.inputs,
            gaps: Vec::new(),
        }
    }

    /// This run, and then the one that directly follows it.
    pub(super) fn then(mut self, later: Self) -> Self {
        let earlier = later.removed.into_iter().filter(|path| self.files.remove(path).is_none());
        self.removed.extend(earlier);
        self.files.extend(later.files);
        self.inputs.extend(later.inputs);
        self.gaps.extend(later.gaps);
        self
    }
}
