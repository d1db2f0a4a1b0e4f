//! Refuses new directories that would share a name with others, or give a value a second one.

use std::collections::BTreeSet;

use foldhash::HashMap;
use lakeql_partition::parse_hive_segment;
use lakeql_partition::time::Moment;
use lakeql_storage::StorageOperations;

use super::listing::list_each;
use crate::change::DatasetChange;
use crate::error::TableError;

pub(super) async fn check(
    storage: &dyn StorageOperations,
    part: &DatasetChange,
) -> Result<(), TableError> {
    let has_letters = |name: &str| {
        let value = name.rsplit('=').next().unwrap_or_default();
        value.chars().any(|letter| letter.to_lowercase().ne(letter.to_uppercase()))
    };
    let mut names = part
        .added
        .iter()
        .flat_map(|file| part.dataset.layout().directory(&file.partition).split('/'));
    let may_clash = names.any(has_letters) && ignores_case(storage, part).await?;
    if !may_clash && !part.dataset.is_adopted {
        return Ok(());
    }
    let directories = directories_of(part);
    let parents = directories.iter().map(|path| split_name(path).0.to_owned()).collect();
    let listings = list_each(storage, parents).await?;
    let existing: BTreeSet<String> = listings.into_iter().flat_map(|own| own.directories).collect();
    if may_clash {
        check_case(&directories, &existing)?;
    }
    if part.dataset.is_adopted {
        check_numbers(&directories, &existing)?;
        check_times(&directories, &existing)?;
    }
    Ok(())
}

/// The directories of the new files, at every level, from the table's root.
fn directories_of(part: &DatasetChange) -> BTreeSet<String> {
    let paths = part.added.iter().map(|file| part.dataset.layout().directory(&file.partition));
    let levels = BTreeSet::from_iter(paths)
        .into_iter()
        .flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]));
    levels.filter(|path| !path.is_empty()).map(|path| part.dataset.path(path)).collect()
}

fn split_name(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Whether a staged file can also be found under its name in capitals. Buckets never ignore case.
async fn ignores_case(
    storage: &dyn StorageOperations,
    part: &DatasetChange,
) -> Result<bool, TableError> {
    let is_bucket = ["s3:", "gs:", "abfss:"].iter().any(|scheme| storage.url().starts_with(scheme));
    let Some(file) = part.added.first().filter(|_| !is_bucket) else { return Ok(false) };
    let in_capitals = file.staged.replacen("/staging/", "/STAGING/", 1);
    Ok(in_capitals != file.staged && storage.head(&in_capitals).await?.is_some())
}

/// Where the file system ignores case, `de` and `DE` would share a directory.
fn check_case(new: &BTreeSet<String>, existing: &BTreeSet<String>) -> Result<(), TableError> {
    let mut spellings: HashMap<String, &String> =
        existing.iter().map(|path| (path.to_lowercase(), path)).collect();
    for path in new {
        let other = *spellings.entry(path.to_lowercase()).or_insert(path);
        if other != path {
            return Err(TableError::CaseClash { new: path.clone(), existing: other.clone() });
        }
    }
    Ok(())
}

/// `month=3` beside another tool's `month=03` would double the rows that it should replace.
fn check_numbers(new: &BTreeSet<String>, existing: &BTreeSet<String>) -> Result<(), TableError> {
    let numbered = |path: &String| {
        let (key, value) = parse_hive_segment(split_name(path).1)?;
        let value = value?;
        Some((key.to_lowercase(), whole_number(&value)?, value))
    };
    let known = BTreeSet::from_iter(existing.iter().filter_map(numbered));
    for own @ (key, number, value) in &BTreeSet::from_iter(new.iter().filter_map(numbered)) {
        let is_rival = |(other_key, other_number, other): &&(String, i128, String)| {
            let is_padded = matches!(other.as_bytes(), [b'0', b'0'..=b'9', ..]);
            other_key == key && (other_number == number || is_padded && value.len() < other.len())
        };
        if !known.contains(own)
            && let Some((.., other)) = known.iter().find(is_rival)
        {
            let (new, existing) = (format!("{key}={value}"), format!("{key}={other}"));
            return Err(TableError::SecondSpelling { new, existing });
        }
    }
    Ok(())
}

/// So would `at=2025-03-20 10:00:00` beside `at=2025-03-20T10:00:00.000`.
fn check_times(new: &BTreeSet<String>, existing: &BTreeSet<String>) -> Result<(), TableError> {
    let meaning = |path: &String| {
        let (parent, name) = split_name(path);
        Some((parent.to_owned(), Moment::parse(parse_hive_segment(name)?.1?.as_bytes())?))
    };
    let known: HashMap<_, _> =
        existing.iter().filter_map(|own| Some((meaning(own)?, own))).collect();
    for path in new.difference(existing) {
        if let Some(other) = meaning(path).and_then(|own| known.get(&own)) {
            let [new, existing] = [path, *other].map(|own| split_name(own).1.to_owned());
            return Err(TableError::SecondSpelling { new, existing });
        }
    }
    Ok(())
}

/// The value of `7`, `07` or `7.0`.
fn whole_number(text: &str) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}
