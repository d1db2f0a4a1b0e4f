//! The net effect of a run of entries. A checkpoint is one of these, saved.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::document::parse;
use crate::entry::{Entry, InputFile};
use crate::error::TableError;
use crate::facts::FileFacts;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    /// The files that the run adds and keeps. Those of format 1 have no facts.
    pub(super) files: BTreeMap<String, Option<StoredFacts>>,
    /// The files from before the run that it removes.
    pub(super) removed: BTreeSet<String>,
    pub(super) inputs: BTreeMap<String, InputFile>,
    /// The paths of the entries and checkpoints that are gone, and that nothing makes up for.
    #[serde(skip)]
    pub(super) gaps: Vec<String>,
}

/// A file's facts, still as JSON. They are most of a ledger, and most of its uses only pass them on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredFacts(Box<RawValue>);

impl StoredFacts {
    fn of(facts: &FileFacts) -> Option<Self> {
        to_raw_value(facts).ok().map(Self)
    }

    /// `None` if they are damaged. The file's footer has them too.
    pub(super) fn parse(&self) -> Option<FileFacts> {
        serde_json::from_str(self.0.get()).ok()
    }
}

impl Ledger {
    pub(super) fn of(entry: &Entry) -> Self {
        let files = entry.added.iter();
        let files =
            files.map(|file| (file.path.clone(), file.facts.as_ref().and_then(StoredFacts::of)));
        Self {
            files: files.collect(),
            removed: entry.removed.iter().cloned().collect(),
            inputs: entry.inputs.clone(),
            gaps: Vec::new(),
        }
    }

    /// The same as [`of`](Self::of), from an entry of the current format. `path` is for errors.
    pub(super) fn of_stored_entry(path: &str, json: &[u8]) -> Result<Self, TableError> {
        #[derive(Deserialize)]
        struct StoredEntry {
            added: Vec<StoredFile>,
            removed: BTreeSet<String>,
            #[serde(default)]
            inputs: BTreeMap<String, InputFile>,
        }
        #[derive(Deserialize)]
        struct StoredFile {
            path: String,
            facts: Option<StoredFacts>,
        }
        let StoredEntry { added, removed, inputs } = parse(path, json)?;
        let files = added.into_iter().map(|file| (file.path, file.facts)).collect();
        Ok(Self { files, removed, inputs, gaps: Vec::new() })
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
