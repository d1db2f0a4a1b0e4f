//! Compares a table's directories with its log, and reads every file's footer.

use lakeql_table::{Access, OpenTable};
use serde::Serialize;

use crate::error::PipelineError;
use crate::facts::{UnreadableFile, describe_the_rest};
use crate::table::Table;

/// How often a check starts again because a load has changed the table meanwhile.
const MAX_TRIES: usize = 5;

/// What [`Table::check`] found. Paths are from the table's root.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Findings {
    /// The number of data files.
    pub files_checked: usize,
    /// The files that the log has, and that are not there.
    pub missing: Vec<String>,
    /// The log's own files that are gone. Loads of only new files are refused without them.
    pub lost_state: Vec<String>,
    /// The files that have another size than when they were committed, as when they are cut.
    pub resized: Vec<String>,
    /// The files that are not valid Parquet.
    pub unreadable: Vec<UnreadableFile>,
    /// Replaced files that a stalled writer has copied back. A recovery removes them.
    pub late_copies: Vec<String>,
    /// The files that the log does not have. They are data, and no damage unless they are unreadable.
    pub unknown: Vec<String>,
    /// Whether the last commit is still to be published. Its files are left out of the lists.
    pub has_unfinished_load: bool,
}

impl Findings {
    /// Whether readers get other rows than were committed, or cannot read the table, or the log is not whole.
    pub fn is_damaged(&self) -> bool {
        !(self.missing.is_empty()
            && self.lost_state.is_empty()
            && self.resized.is_empty()
            && self.unreadable.is_empty()
            && self.late_copies.is_empty())
    }

    /// The findings of two checks, such as those of two feeds.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            files_checked: self.files_checked + other.files_checked,
            missing: [self.missing, other.missing].concat(),
            lost_state: [self.lost_state, other.lost_state].concat(),
            resized: [self.resized, other.resized].concat(),
            unreadable: [self.unreadable, other.unreadable].concat(),
            late_copies: [self.late_copies, other.late_copies].concat(),
            unknown: [self.unknown, other.unknown].concat(),
            has_unfinished_load: self.has_unfinished_load || other.has_unfinished_load,
        }
    }
}

impl Table {
    /// Looks for missing, cut, unreadable and unknown files. It changes nothing, and loads may run
    /// meanwhile.
    pub async fn check(&self) -> Result<Findings, PipelineError> {
        let mut state = self.existing(Access::Read).await?;
        for _ in 1..MAX_TRIES {
            let findings = self.check_as_of(&state).await?;
            let (checked, is_clean) =
                (state.head.number, !findings.is_damaged() && findings.unknown.is_empty());
            if is_clean {
                return Ok(findings);
            }
            // What a concurrent load has added or removed is no finding.
            state = self.state(Access::Read).await?;
            if state.head.number == checked {
                return Ok(findings);
            }
        }
        self.check_as_of(&state).await
    }

    async fn check_as_of(
        &self,
        OpenTable { log, head, .. }: &OpenTable,
    ) -> Result<Findings, PipelineError> {
        let mut findings = Findings {
            has_unfinished_load: head.unfinished.is_some(),
            lost_state: log.lost_state(head).await?,
            ..Findings::default()
        };
        for dataset in &head.definition.datasets {
            let mut found = log.audit(head, dataset).await?;
            found.partitions.values_mut().flatten().for_each(|file| file.facts = None);
            findings
                .unreadable
                .extend(describe_the_rest(&*self.storage, &mut found.partitions).await?);
            findings.files_checked += found.partitions.values().map(Vec::len).sum::<usize>();
            findings.missing.extend(found.missing);
            findings.resized.extend(found.resized);
            findings.late_copies.extend(found.late_copies);
            findings.unknown.extend(found.unknown);
        }
        if let Some(entry) = &head.unfinished {
            findings.unknown.retain(|path| !entry.removed.contains(path));
            for file in entry
                .added
                .iter()
                .filter(|file| findings.missing.contains(&file.path))
                .cloned()
                .collect::<Vec<_>>()
            {
                let waits = match &file.staged {
                    Some(staged) => self.storage.head(staged).await?.is_some(),
                    None => false,
                };
                if waits || self.storage.head(&file.path).await?.is_some() {
                    findings.missing.retain(|path| *path != file.path);
                }
            }
        }
        Ok(findings)
    }
}
