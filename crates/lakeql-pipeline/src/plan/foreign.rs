//! Adopts data that another tool wrote, where the table has no definition yet.

use std::collections::BTreeSet;

use arrow_schema::DataType;
use foldhash::HashMap;
use futures::future::join;
use lakeql_partition::time::Moment;
use lakeql_partition::{Layout, Segment, parse_hive_segment};
use lakeql_read::{ColumnType, Fault, ReadError, TypeOrigin, footer_fields, shell_word, type_name};

use super::columns::named;
use super::layout::{computed_keys, raw_field};
use super::names::{is_same_name, resolve};
use crate::state::files::{is_hidden, read_footer};
use crate::state::staged::StagedFile;
use crate::state::{Column, Kind};
use crate::{ColumnNames, PipelineError, Table};

pub(crate) struct Foreign {
    directory: String,
    /// The visible files, from `directory`.
    files: Vec<String>,
    pub(crate) version: u32,
    /// Those of the newest file.
    pub(crate) columns: Vec<Column>,
}

impl Foreign {
    pub(crate) async fn discover(table: &Table) -> Result<Option<Self>, PipelineError> {
        let version = if table.feed.is_some() { newest_version(table).await? } else { 1 };
        let directory = table.history_directory(version);
        let (root, listed) = join(check_root(table), table.storage.list(&directory)).await;
        let mut listed = root.and(listed.map_err(Into::into))?;
        listed.retain(|file| file.size > 0 && !is_hidden(&file.path[directory.len() + 1..]));
        let Some(newest) = listed.iter().max_by_key(|file| file.modified) else { return Ok(None) };
        if let Some(other) = listed.iter().find(|file| !file.path.ends_with(".parquet")) {
            return Err(refusal(&directory, &format!("{:?} is not named *.parquet", other.path)));
        }
        let fields = read_footer(&*table.storage, newest)
            .await?
            .and_then(|footer| footer_fields(footer).map_err(|error| error.to_string()));
        let fields = fields.map_err(|why| {
            refusal(&directory, &format!("{:?} cannot be read: {why}", newest.path))
        })?;
        let columns = named(&fields, &[], ColumnNames::Preserve);
        let files = listed.iter().map(|file| file.path[directory.len() + 1..].to_owned()).collect();
        Ok(Some(Self { directory, files, version, columns }))
    }

    pub(crate) fn needs_partitioning(&self) -> PipelineError {
        refusal(
            &self.directory,
            &format!("its partitioning is not known; give the one that makes {:?}", self.files[0]),
        )
    }

    /// The layout that prints values as the directories do: `wanted`, with or without its zeros.
    pub(crate) fn adopt(&self, wanted: &Layout) -> Result<Layout, PipelineError> {
        let misfit = |layout: &Layout| {
            self.files.iter().find(|file| {
                layout.locate(file).is_none_or(|(path, _)| layout.respell(&path) != Some(path))
            })
        };
        let Some(file) = misfit(wanted) else { return Ok(wanted.clone()) };
        let unpadded = wanted.without_padding();
        if misfit(&unpadded).is_none() {
            return Ok(unpadded);
        }
        let why = match wanted.locate(file) {
            Some((path, _)) => format!(
                "{file:?} would be {:?}; rename the directories so",
                wanted.respell(&path).unwrap_or(path).as_str()
            ),
            None => format!(
                "the keys of {file:?} are not {:?}; give the partitioning that has them, in lower case",
                wanted.keys()
            ),
        };
        Err(refusal(&self.directory, &why))
    }

    /// The columns as readers see them: without those that a computed key hides, and with those
    /// that only the directories hold, typed by their values.
    pub(crate) fn columns_under(
        &self,
        layout: &Layout,
        pinned: &[(String, ColumnType)],
    ) -> Vec<Column> {
        let key_column = |segment: &Segment| {
            let (name, key) = (raw_field(segment)?, segment.key.as_ref()?);
            let is_text = |(column, pin): &(String, ColumnType)| {
                is_same_name(column, name) && pin.data_type().is_string()
            };
            let data_type = if pinned.iter().any(is_text) {
                DataType::Utf8
            } else {
                key_type(&self.values_of(key))
            };
            let is_in_files = resolve(&self.columns, name).is_some();
            (!is_in_files).then(|| Column {
                name: key.clone(),
                source: name.to_owned(),
                kind: Kind::Scalar(data_type),
            })
        };
        let is_shown =
            |column: &&Column| computed_keys(layout).all(|key| key != column.name.to_lowercase());
        let shown = self.columns.iter().filter(is_shown).cloned();
        shown.chain(layout.segments().iter().filter_map(key_column)).collect()
    }

    fn values_of(&self, key: &str) -> BTreeSet<String> {
        let segments =
            self.files.iter().flat_map(|file| file.split('/').filter_map(parse_hive_segment));
        segments.filter(|(found, _)| found == key).filter_map(|(_, value)| value).collect()
    }

    /// Refuses a whole number that the directories spell in another way: `month=3` beside
    /// `month=03` would double the rows that it should replace.
    pub(crate) fn check_spellings(&self, files: &[StagedFile]) -> Result<(), PipelineError> {
        let segments = files.iter().flat_map(|file| file.partition.as_str().split('/'));
        let staged: BTreeSet<_> = segments.filter_map(parse_hive_segment).collect();
        for of_key in Vec::from_iter(staged).chunk_by(|a, b| a.0 == b.0) {
            let (key, known) = (&of_key[0].0, self.values_of(&of_key[0].0));
            let numbers: HashMap<i128, &String> =
                known.iter().filter_map(|value| Some((whole_number(value)?, value))).collect();
            let padded = numbers
                .values()
                .filter(|value| matches!(value.as_bytes(), [b'0', b'0'..=b'9', ..]));
            let padded = padded.copied().min_by_key(|value| (value.len(), *value));
            let rival = |value: &String| {
                let same = numbers.get(&whole_number(value)?).copied();
                same.or(padded.filter(|padded| value.len() < padded.len()))
            };
            let mut new =
                of_key.iter().flat_map(|(_, value)| value).filter(|value| !known.contains(*value));
            if let Some((value, rival)) = new.find_map(|value| Some((value, rival(value)?))) {
                let why = format!(
                    "the load spells {key}={value}, and they {key}={rival}; derive their spelling, \
                     as in --partition-column \"month=lpad(month, 2, '0')\""
                );
                return Err(refusal(&self.directory, &why));
            }
        }
        Ok(())
    }
}

/// The value of `7`, `07` or `7.0`.
fn whole_number(text: &str) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

/// A reader's advice on a value that does not fit is to compact, and there is no table for that yet.
pub(crate) fn as_failed_adoption(error: PipelineError) -> PipelineError {
    let PipelineError::Read(ReadError::Record { position, fault }) = &error else { return error };
    let Fault::Misfit { column, expected, value, origin: TypeOrigin::Table, .. } = &**fault else {
        return error;
    };
    PipelineError::Refused(format!(
        "{position}: column {column:?} is {} in another tool's files there, and {value:?} does not \
         fit; give --type {} if it is a key of text, or load both into a new table",
        type_name(expected),
        shell_word(&format!("{column}=string")),
    ))
}

fn key_type(values: &BTreeSet<String>) -> DataType {
    if values
        .iter()
        .all(|value| value.parse::<i64>().is_ok_and(|number| number.to_string() == *value))
    {
        DataType::Int64
    } else if values
        .iter()
        .all(|value| matches!(Moment::parse(value.as_bytes()), Some(Moment::Date(_))))
    {
        DataType::Date32
    } else {
        DataType::Utf8
    }
}

fn refusal(directory: &str, why: &str) -> PipelineError {
    PipelineError::Refused(format!(
        "{directory}/ holds another tool's files and cannot be adopted: {why}; or load into a \
         new table, with this directory as input"
    ))
}

/// `all.parquet/` among another table's partitions would change what that table's readers see.
async fn check_root(table: &Table) -> Result<(), PipelineError> {
    if table.feed.is_some() {
        return Ok(());
    }
    let root = table.storage.list_directory("", None).await?;
    match root.directories.iter().find(|name| parse_hive_segment(name).is_some()) {
        Some(partition) => Err(PipelineError::Refused(format!(
            "the table's root holds the partition {partition:?}; lakeql keeps partitions under \
             all.parquet/, so move them there or choose another root"
        ))),
        None => Ok(()),
    }
}

async fn newest_version(table: &Table) -> Result<u32, PipelineError> {
    let listing = table.storage.list_directory(Table::FEEDS, None).await?;
    let version = |directory: &String| {
        let number = directory.rsplit_once("_v")?.1.parse().ok()?;
        (table.history_directory(number) == *directory).then_some(number)
    };
    Ok(listing.directories.iter().filter_map(version).max().unwrap_or(1))
}
