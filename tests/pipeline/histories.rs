//! Random histories of every operation, in each table format, against a plain list of rows.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::DataType;
use lakeql_pipeline::LoadStrategy::{
    self, Append, FullLoad, FullLoadAppend, Merge, OverwritePartitions,
};
use lakeql_pipeline::{
    CommitOptions, CompactOptions, DeleteOptions, Input, Table, TableFormat, WriteConfig,
    execute_write_pipeline,
};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use serde::Serialize;

use crate::support::*;

/// `shard` is a directory key, and so is the day of `dtg`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Row {
    id: i64,
    shard: i64,
    dtg: String,
    v: Option<i64>,
    seq: Option<i64>,
}

impl Row {
    fn day(&self) -> i64 {
        self.dtg[9..].parse().unwrap()
    }
}

#[derive(Clone, Debug, Serialize)]
struct Record {
    #[serde(flatten)]
    row: Row,
    gone: bool,
}

#[derive(Clone, Copy, Debug)]
struct Key {
    has_shard: bool,
    is_ordered: bool,
}

impl Key {
    fn of(self, row: &Row) -> (i64, Option<i64>) {
        (row.id, Some(row.shard).filter(|_| self.has_shard))
    }

    fn order(self, row: &Row) -> Option<i64> {
        row.seq.filter(|_| self.is_ordered)
    }

    fn configure(self, config: &mut WriteConfig) {
        config.key = ["id", "shard"].map(String::from)[..=self.has_shard.into()].to_vec();
        config.order_by = self.is_ordered.then(|| "seq".into());
        config.forget = vec!["seq".into()];
    }

    /// Applies the records to `rows`, one key at a time.
    fn merge(self, rows: &mut Vec<Row>, records: &[Record]) {
        let mut keys = Vec::from_iter(records.iter().map(|record| self.of(&record.row)));
        keys.sort_unstable();
        keys.dedup();
        for key in keys {
            let mut own = Vec::from_iter(records.iter().filter(|own| self.of(&own.row) == key));
            let is_blind_delete = |own: &&Record| own.gone && self.order(&own.row).is_none();
            if let Some(place) = own.iter().rposition(is_blind_delete) {
                rows.retain(|row| self.of(row) != key);
                own.drain(..place);
            }
            let newest = own.into_iter().max_by_key(|own| self.order(&own.row)).unwrap();
            let is_newer =
                |row: &Row| self.of(row) == key && self.order(row) > self.order(&newest.row);
            if !rows.iter().any(is_newer) {
                rows.retain(|row| self.of(row) != key);
                rows.extend((!newest.gone).then(|| newest.row.clone()));
            }
        }
    }
}

#[derive(Clone, Debug)]
enum Condition {
    Compare(&'static str, &'static str, i64),
    IsNull(&'static str),
    Not(Box<Condition>),
    And(Box<Condition>, Box<Condition>),
    Or(Box<Condition>, Box<Condition>),
}

impl Condition {
    fn sql(&self) -> String {
        match self {
            Self::Compare("dtg", operator, day) => {
                format!("dtg {operator} date_add(DATE '2024-12-31', {day})")
            }
            Self::Compare(column, operator, value) => format!("{column} {operator} {value}"),
            Self::IsNull(column) => format!("{column} IS NULL"),
            Self::Not(inner) => format!("NOT ({})", inner.sql()),
            Self::And(a, b) => format!("({}) AND ({})", a.sql(), b.sql()),
            Self::Or(a, b) => format!("({}) OR ({})", a.sql(), b.sql()),
        }
    }

    /// In three-valued logic.
    fn of(&self, row: &Row) -> Option<bool> {
        let value = |column| match column {
            "id" => Some(row.id),
            "shard" => Some(row.shard),
            "v" => row.v,
            "seq" => row.seq,
            _ => Some(row.day()),
        };
        let either = |a: &Self, b: &Self, decisive| match (a.of(row), b.of(row)) {
            (a, b) if a == Some(decisive) || b == Some(decisive) => Some(decisive),
            (a, b) => a.and(b),
        };
        match self {
            Self::Compare(column, operator, other) => {
                let sign = ["<", "=", ">"][(value(*column)?.cmp(other) as isize + 1) as usize];
                Some(operator.contains(sign))
            }
            Self::IsNull(column) => Some(value(*column).is_none()),
            Self::Not(inner) => inner.of(row).map(|truth| !truth),
            Self::And(a, b) => either(a, b, false),
            Self::Or(a, b) => either(a, b, true),
        }
    }
}

#[derive(Clone, Debug)]
enum Operation {
    Load(LoadStrategy, Vec<Row>, Option<Key>),
    Tickets(LoadStrategy, Vec<Row>),
    Merge(Vec<Record>, Key),
    Delete(Condition),
    Compact,
    Recover,
}

fn conditions() -> impl Strategy<Value = Condition> {
    let column = select(vec!["id", "shard", "dtg", "day", "v", "seq"]);
    let operator = select(vec!["<", "<=", "=", "=", "<>", ">=", ">"]);
    let leaf = prop_oneof![
        5 => (column.clone(), operator, 0..5i64).prop_map(|(a, b, c)| Condition::Compare(a, b, c)),
        1 => column.prop_map(Condition::IsNull),
    ];
    leaf.prop_recursive(2, 4, 2, |inner| {
        let pair = (inner.clone().prop_map(Box::new), inner.clone().prop_map(Box::new));
        prop_oneof![
            1 => inner.prop_map(|own| Condition::Not(own.into())),
            3 => pair.clone().prop_map(|(a, b)| Condition::And(a, b)),
            1 => pair.prop_map(|(a, b)| Condition::Or(a, b)),
        ]
    })
}

fn row() -> impl Strategy<Value = Row> + Clone {
    let value = option::weighted(0.7, 0..5i64);
    (0..8i64, 0..2i64, 1..4i64, value.clone(), value).prop_map(|(id, shard, day, v, seq)| Row {
        id,
        shard,
        dtg: format!("2025-01-0{day}"),
        v,
        seq,
    })
}

fn operations() -> impl Strategy<Value = Operation> {
    let key =
        any::<(bool, bool)>().prop_map(|(has_shard, is_ordered)| Key { has_shard, is_ordered });
    let strategy = select(vec![Append, Append, OverwritePartitions, FullLoad, FullLoadAppend]);
    let record = (row(), prop::bool::weighted(0.25)).prop_map(|(row, gone)| Record { row, gone });
    prop_oneof![
        4 => (strategy.clone(), vec(row(), 1..16), option::of(key.clone()))
            .prop_map(|(strategy, rows, key)| Operation::Load(strategy, rows, key)),
        1 => (strategy, vec(row(), 2..8)).prop_map(|(own, rows)| Operation::Tickets(own, rows)),
        5 => (vec(record, 1..10), key).prop_map(|(records, key)| Operation::Merge(records, key)),
        4 => conditions().prop_map(Operation::Delete),
        1 => Just(Operation::Compact),
        1 => Just(Operation::Recover),
    ]
}

/// A table, and what it should hold.
struct Subject {
    table: Table,
    format: TableFormat,
    history: Vec<Row>,
    snapshot: Vec<Row>,
}

impl Subject {
    fn config(&self, strategy: LoadStrategy) -> WriteConfig {
        let has_snapshot = self.format == TableFormat::Hive;
        let strategy = if strategy == FullLoadAppend && !has_snapshot { Append } else { strategy };
        let mut config = partitioned(strategy, "shard/dtg:day");
        (config.table_format, config.files.threads) = (Some(self.format), Some(1));
        config
    }

    fn expect_load(&mut self, strategy: LoadStrategy, rows: Vec<Row>) {
        let partition = |row: &Row| (row.shard, row.day());
        match strategy {
            OverwritePartitions => {
                self.history.retain(|old| rows.iter().all(|new| partition(new) != partition(old)));
            }
            FullLoad if self.format == TableFormat::Hive => return self.snapshot = rows,
            FullLoad => self.history.clear(),
            FullLoadAppend => self.snapshot.clone_from(&rows),
            _ => {}
        }
        self.history.extend(rows);
    }

    async fn apply(&mut self, operation: Operation) {
        let table = &self.table.clone();
        match operation {
            Operation::Load(strategy, mut rows, key) => {
                let (mut config, input) = (self.config(strategy), Input::records(rows.clone()));
                if let Some(key) = key {
                    key.configure(&mut config);
                    let records = rows.drain(..).map(|row| Record { row, gone: false });
                    let records = Vec::from_iter(records);
                    key.merge(&mut rows, &records);
                }
                self.expect_load(config.strategy, rows);
                execute_write_pipeline(input, table, config).await.unwrap();
            }
            Operation::Tickets(strategy, rows) => {
                let (mut config, mut tickets) = (self.config(strategy), Vec::new());
                // Shares must agree on the types, though one may have only nulls.
                config.column_types =
                    ["v", "seq"].map(|name| (name.into(), DataType::Int64.into())).to_vec();
                for share in rows.chunks(3) {
                    let share = Input::records(share.to_vec());
                    tickets.push(table.stage(share, config.clone()).await.unwrap());
                }
                table.commit(&tickets, CommitOptions::default()).await.unwrap();
                self.expect_load(config.strategy, rows);
            }
            Operation::Merge(records, key) => {
                let mut config = self.config(Merge);
                key.configure(&mut config);
                config.delete_when = Some("gone".parse().unwrap());
                config.drop = vec!["gone".into()];
                key.merge(&mut self.history, &records);
                execute_write_pipeline(Input::records(records), table, config).await.unwrap();
            }
            Operation::Delete(condition) => {
                let before = self.history.len() + self.snapshot.len();
                for rows in [&mut self.history, &mut self.snapshot] {
                    rows.retain(|row| condition.of(row) != Some(true));
                }
                let report =
                    table.delete(condition.sql().parse().unwrap(), DeleteOptions::default());
                let expected = before - self.history.len() - self.snapshot.len();
                assert_eq!(report.await.unwrap().records_deleted, expected as u64);
            }
            Operation::Compact => _ = table.compact(CompactOptions::default()).await.unwrap(),
            Operation::Recover => _ = recover(table).await,
        }
    }

    async fn check(&mut self) {
        let (mut history, mut snapshot) = (Vec::new(), Vec::new());
        for (path, batch) in read(&self.table).await {
            let column = |name: &str| {
                let values = arrow_cast::cast(batch.column_by_name(name)?, &DataType::Int64);
                Some(Vec::from_iter(values.unwrap().as_primitive::<Int64Type>()))
            };
            let [id, shard, v, seq] = ["id", "shard", "v", "seq"].map(column);
            let dtg = arrow_cast::cast(&batch["dtg"], &DataType::Utf8).unwrap();
            let rows = if path.starts_with("latest") { &mut snapshot } else { &mut history };
            rows.extend((0..batch.num_rows()).map(|row| {
                let value = |column: &Option<Vec<Option<i64>>>| column.as_ref()?[row];
                Row {
                    id: value(&id).unwrap(),
                    shard: value(&shard).unwrap_or(path.contains("shard=1").into()),
                    dtg: dtg.as_string::<i32>().value(row).into(),
                    v: value(&v),
                    seq: value(&seq),
                }
            }));
        }
        for rows in [&mut history, &mut snapshot, &mut self.history, &mut self.snapshot] {
            rows.sort();
        }
        assert_eq!((&history, &snapshot), (&self.history, &self.snapshot));
    }
}

async fn check(format: TableFormat, first: Vec<Row>, operations: Vec<Operation>) {
    let mut subject =
        Subject { table: memory(), format, history: Vec::new(), snapshot: Vec::new() };
    for operation in [Operation::Load(Append, first, None)].into_iter().chain(operations) {
        subject.apply(operation).await;
        subject.check().await;
    }
}

macro_rules! histories {
    ($($name:ident: $format:ident;)*) => {proptest! {
        #![proptest_config(proptest_config(24))]
        $(
            #[test]
            fn $name(first in vec(row(), 1..12), operations in vec(operations(), 1..14)) {
                block_on(check(TableFormat::$format, first, operations));
            }
        )*
    }};
}

histories! {
    a_hive_table_holds_what_a_list_would: Hive;
    a_bare_table_holds_what_a_list_would: Bare;
    a_delta_table_holds_what_a_list_would: Delta;
}
