//! One load from many workers: each stages its share, and one commits them all.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use futures::{StreamExt, TryStreamExt, stream};
use lakeql_table::document::{from_json, to_json};
use lakeql_table::paths::CONCURRENCY;
use lakeql_table::{Access, Manifest, Outdated, TableError, TableFormat, combine_shares};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::catalog::Catalog;
use crate::config::{FileOptions, LoadStrategy, WriteConfig};
use crate::control::{Control, Run};
use crate::error::{InvalidSetting, PipelineError, Refusal};
use crate::input::Input;
use crate::remedy::Setting;
use crate::report::WriteReport;
use crate::table::Table;
use crate::transaction::{CommitSettings, Operation, Proposal, Transaction};
use crate::write::Load;
use crate::{guards, rewrite};

/// Stands for one worker's staged files. It prints as one line of JSON, and parses back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ticket {
    attempt: Uuid,
    /// The feed that the files are for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The format of the table, if the share was staged before that had a commit.
    #[serde(default, rename = "table_format", skip_serializing_if = "Option::is_none")]
    format: Option<TableFormat>,
    /// The records staged.
    pub records: u64,
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&to_json(self)))
    }
}

impl FromStr for Ticket {
    type Err = PipelineError;

    fn from_str(text: &str) -> Result<Self, PipelineError> {
        Ok(from_json("the ticket", text.as_bytes())?)
    }
}

/// The settings of [`Table::commit`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CommitOptions {
    /// Any text. A load whose id the table has seen writes nothing.
    pub load_id: Option<String>,
    /// Lets a replacement have no records.
    pub allow_empty: bool,
    /// Lets the commit rewrite any amount of older files, to give a column the shares' type.
    pub widen: bool,
    /// Where to register the table afterwards.
    pub catalog: Option<Catalog>,
    /// Stops the commit on request, if it has not happened yet.
    pub control: Control,
}

impl Table {
    /// Writes one share of a load where no reader sees it. The load id, the catalog and
    /// `allow_empty` belong to [`commit`](Self::commit).
    pub async fn stage(&self, input: Input, config: WriteConfig) -> Result<Ticket, PipelineError> {
        let for_the_commit = [
            (config.dry_run, Setting::DryRun),
            (config.load_id.is_some(), Setting::LoadId),
            (config.catalog.is_some(), Setting::Catalog),
            (config.new_files, Setting::NewFiles),
            (config.max_shrink.is_some(), Setting::MaxShrink),
        ];
        if let Some((_, setting)) = for_the_commit.into_iter().find(|(is_set, _)| *is_set) {
            return Err(InvalidSetting::NotForShares(setting).into());
        }
        if !config.key.is_empty() || config.strategy == LoadStrategy::Merge {
            return Err(InvalidSetting::KeyedShare.into());
        }
        Run::detached(self, config.control.clone(), |table, run| async move {
            let (mut transaction, mut load) = Load::open(input, table, config, run).await?;
            loop {
                let workspace = transaction.workspace.clone();
                let ticket = workspace.keeping_alive(stage_share(&transaction, &mut load)).await;
                if ticket.is_err() {
                    workspace.discard_all().await;
                }
                match ticket {
                    // Another writer's first load has come while the directories were looked at.
                    Err(PipelineError::Conflict(_)) => transaction.reopen().await?,
                    ticket => return ticket,
                }
            }
        })
        .await
    }

    /// Publishes staged shares as one load, under the strategy that they were staged with.
    pub async fn commit(
        &self,
        tickets: &[Ticket],
        options: CommitOptions,
    ) -> Result<WriteReport, PipelineError> {
        let own = self.feed.is_some().then_some(&self.feed);
        let sources = BTreeSet::from_iter(tickets.iter().map(|ticket| &ticket.source).chain(own));
        let table = match Vec::from_iter(sources)[..] {
            _ if tickets.is_empty() => return Err(InvalidSetting::NoTickets.into()),
            [Some(feed)] => self.feed(feed)?,
            [None] => self.clone(),
            _ => return Err(Refusal::TicketsOfManyFeeds.into()),
        };
        let mut seen = BTreeSet::new();
        let attempts = tickets
            .iter()
            .map(|ticket| ticket.attempt)
            .filter(|&attempt| seen.insert(attempt))
            .collect();
        let format = tickets.iter().find_map(|ticket| ticket.format);
        Run::detached(&table, options.control.clone(), |table, run| async move {
            let CommitOptions { load_id, catalog, .. } = options.clone();
            let settings = CommitSettings { format, load_id, catalog, dry_run: false };
            Transaction::open(table, settings, run)
                .await?
                .execute(&mut Shares { attempts, options })
                .await
        })
        .await
    }
}

async fn stage_share(transaction: &Transaction, load: &mut Load) -> Result<Ticket, PipelineError> {
    let (mut change, report) = load.stage(transaction).await?;
    change.has_tickets = true;
    let (attempt, records) = (change.attempts[0], change.records);
    let WriteReport { records_rejected, records_filtered, .. } = report;
    let manifest = Manifest { change, records_rejected, records_filtered };
    transaction.log.staging().save_manifest(attempt, &manifest).await?;
    let format = load.config.table_format.filter(|_| transaction.head.number == 0);
    Ok(Ticket { attempt, source: transaction.table.feed.clone(), format, records })
}

/// The commit of staged shares.
struct Shares {
    attempts: Vec<Uuid>,
    options: CommitOptions,
}

impl Operation for Shares {
    async fn prepare(&mut self, transaction: &Transaction) -> Result<Proposal, PipelineError> {
        let attempts = stream::iter(self.attempts.clone());
        let manifests =
            attempts.map(|attempt| manifest(transaction, attempt)).buffered(CONCURRENCY);
        let mut manifests = manifests.try_collect::<Vec<_>>().await?.into_iter();
        let mut all = manifests.next().ok_or(InvalidSetting::NoTickets)?;
        for share in manifests {
            combine_shares(&mut all.change, share.change).map_err(Refusal::TicketsDisagree)?;
            all.records_rejected += share.records_rejected;
            all.records_filtered += share.records_filtered;
        }

        let Manifest { mut change, records_rejected, records_filtered } = all;
        let records_read = change.records + records_rejected + records_filtered;
        let report = WriteReport {
            records_read,
            records_rejected,
            records_filtered,
            ..WriteReport::default()
        };
        if !guards::is_worth_committing(&change, self.options.allow_empty)? {
            return Ok(Proposal { change: None, report });
        }
        // The older files are looked at only now, so later entries concern only what the shares read.
        if change.datasets.iter().all(|part| part.removed.is_empty() && part.read.is_empty())
            && change.marks.inputs.is_empty()
        {
            change.since = transaction.head.number;
        }
        rewrite::retype_older_files(
            transaction,
            &mut change,
            &FileOptions::default(),
            self.options.widen,
        )
        .await?;
        Ok(Proposal { change: Some(change), report })
    }

    fn outdated(&mut self, why: Outdated, count: usize) -> Result<(), PipelineError> {
        const MAX_TRIES: usize = 8;
        match why {
            // The older files that the commit rewrites can be rewritten again. The shares cannot.
            Outdated::FileAdded(_) | Outdated::FileRemoved(_) if count < MAX_TRIES => Ok(()),
            why => Err(Refusal::TicketsOutdated(why).into()),
        }
    }
}

/// What a ticket stands for. If that is gone, the error says whether to stage it again.
async fn manifest(transaction: &Transaction, attempt: Uuid) -> Result<Manifest, PipelineError> {
    let log = &transaction.log;
    if let Some(manifest) = log.staging().manifest(attempt).await? {
        return Ok(manifest);
    }
    log.head(Access::Write, None).await?;
    Err(TableError::AttemptGone { attempt, closed_by: log.closing_entry(attempt).await? }.into())
}
