//! Load ids, closed tickets, input files and bookmarks, as `txn` actions.
//!
//! Only the metadata and `txn` actions survive every writer's checkpoints, and a change of the
//! metadata fails other writers' concurrent commits. A `txn` is a name and a number, so what is
//! written once goes into the name, as JSON, and is found by how the name starts.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::actions::Transaction;
use crate::entry::Entry;
use crate::error::TableError;

/// The start of the names that every command needs. They sort last, so they lie near a checkpoint's
/// footer and are fetched with it.
pub(super) const STATE: &str = "lakeql/state/";
const BOOKMARK: &str = "lakeql/state/bookmark/";
const SWEEP_NUMBER: &str = "lakeql/state/sweep/number";
const SWEEP_CUTOFF: &str = "lakeql/state/sweep/cutoff";

/// A kind of mark that has a key and a value. Of two with one key, the later entry's counts.
#[derive(Clone, Copy)]
pub(super) struct Mark(pub(super) &'static str);

impl Mark {
    /// From a load id to its receipt.
    pub(super) const LOAD: Self = Self("lakeql/load/");
    /// From an attempt to the receipt of the entry that has committed or aborted it.
    pub(super) const CLOSED: Self = Self("lakeql/closed/");
    /// From an input file's location to its description.
    pub(super) const INPUT: Self = Self("lakeql/input/");

    /// How the names of the marks with this key start.
    pub(super) fn prefix(self, key: &str) -> String {
        format!("{}[{},", self.0, serde_json::json!(key))
    }

    fn write(self, key: &str, value: &impl Serialize, number: u64) -> Transaction {
        transaction(format!("{}{}]", self.prefix(key), serde_json::json!(value)), number as i64)
    }

    /// The keys and values of this kind, oldest first.
    pub(super) fn read<T: DeserializeOwned>(
        self,
        transactions: &[Transaction],
    ) -> Result<Vec<(String, T)>, TableError> {
        let own = transactions.iter();
        let own = own.filter_map(|own| Some((own.version, own.app_id.strip_prefix(self.0)?)));
        let mut own = Vec::from_iter(own);
        own.sort_unstable();
        let damaged = |error| TableError::damaged_delta(&format!("a txn named {}", self.0), error);
        own.into_iter().map(|(_, json)| serde_json::from_str(json).map_err(damaged)).collect()
    }
}

fn transaction(app_id: String, version: i64) -> Transaction {
    // Where a table sets `delta.setTransactionRetentionDuration`, checkpoints drop each `txn` with
    // an old time or none. An input file that is forgotten would be loaded twice.
    const END_OF_9999: i64 = 253_402_214_400_000;
    Transaction { app_id, version, last_updated: Some(END_OF_9999) }
}

/// The marks of an entry that follows a version with these bookmarks.
pub(super) fn of_entry(entry: &Entry, before: &BTreeMap<String, String>) -> Vec<Transaction> {
    let (number, receipt) = (entry.number, entry.receipt());
    let load = entry.load_id.iter().map(|id| Mark::LOAD.write(id, &receipt, number));
    let closed = entry.attempts.iter().filter(|_| entry.closes_attempts);
    let closed = closed.map(|attempt| Mark::CLOSED.write(&attempt.to_string(), &receipt, number));
    let inputs = entry.inputs.iter().map(|(name, file)| Mark::INPUT.write(name, file, number));
    let moved = entry.bookmarks.iter().filter(|(name, value)| before.get(*name) != Some(value));
    let moved = moved.flat_map(|(name, value)| write_bookmark(name, value));
    load.chain(closed).chain(inputs).chain(moved).collect()
}

/// So few that the number is exact as a double too.
const BYTES_PER_NUMBER: usize = 6;

/// A bookmark changes with every load, so values in names would pile up. Its length and its bytes
/// go into the numbers of a series of names instead, which the next value overwrites.
fn write_bookmark(name: &str, value: &str) -> Vec<Transaction> {
    let pack = |bytes: &[u8]| bytes.iter().rfold(0, |high, &byte| high << 8 | i64::from(byte));
    let numbers = [value.len() as i64].into_iter();
    let numbers = numbers.chain(value.as_bytes().chunks(BYTES_PER_NUMBER).map(pack));
    let part = |(index, number)| transaction(format!("{BOOKMARK}{index}/{name}"), number);
    numbers.enumerate().map(part).collect()
}

/// What the `txn` actions that start with [`STATE`] say.
#[derive(Clone, Debug, Default)]
pub(super) struct State {
    pub(super) bookmarks: BTreeMap<String, String>,
    pub(super) sweep: Sweep,
}

/// The last time that a recovery removed files which no commit had claimed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sweep {
    /// The entry that announced it.
    pub(super) number: u64,
    /// No file that was written at or after this millisecond was removed, then or earlier.
    pub(super) cutoff: i64,
}

impl Sweep {
    pub(super) fn write(self) -> [Transaction; 2] {
        let number = transaction(SWEEP_NUMBER.into(), self.number as i64);
        [number, transaction(SWEEP_CUTOFF.into(), self.cutoff)]
    }
}

impl State {
    pub(super) fn read(transactions: &[Transaction]) -> Result<Self, TableError> {
        let numbers =
            BTreeMap::from_iter(transactions.iter().map(|own| (&*own.app_id, own.version)));
        let value = |name: &str, length: usize| {
            let mut bytes = Vec::new();
            for index in 1..=length.div_ceil(BYTES_PER_NUMBER) {
                let number = numbers.get(&*format!("{BOOKMARK}{index}/{name}"))?;
                bytes.extend(&number.to_le_bytes()[..BYTES_PER_NUMBER]);
            }
            bytes.truncate(length);
            String::from_utf8(bytes).ok()
        };
        let mut bookmarks = BTreeMap::new();
        for (app_id, &length) in &numbers {
            if let Some(name) = app_id.strip_prefix(BOOKMARK).and_then(|own| own.strip_prefix("0/"))
            {
                let damaged = || TableError::damaged_delta(app_id, "a part of it is missing");
                bookmarks
                    .insert(name.to_owned(), value(name, length as usize).ok_or_else(damaged)?);
            }
        }
        let number = |name| numbers.get(name).copied().unwrap_or(0);
        let sweep = Sweep { number: number(SWEEP_NUMBER) as u64, cutoff: number(SWEEP_CUTOFF) };
        Ok(Self { bookmarks, sweep })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_bookmark_overwrites_the_one_before(name: String, first: String, second: String) {
            let both = [write_bookmark(&name, &first), write_bookmark(&name, &second)].concat();
            prop_assert_eq!(State::read(&both).unwrap().bookmarks, BTreeMap::from([(name, second)]));
        }
    }
}
