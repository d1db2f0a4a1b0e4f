//! The manager against an executor that expects an exact series of statements.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lakeql_hive::*;
use proptest::prelude::*;

use crate::{bigint, partition, row};

/// A fragment of the expected statement, and the answer to it.
type Step = (&'static str, Result<Vec<Row>, StatementError>);

struct Script(Mutex<VecDeque<Step>>);

#[async_trait]
impl StatementExecutor for Script {
    async fn execute(&self, sql: &str) -> Result<Vec<Row>, StatementError> {
        let (fragment, answer) = self.0.lock().unwrap().pop_front().expect(sql);
        assert!(sql.contains(fragment), "expected {fragment}, got {sql}");
        answer
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let unsent = self.0.get_mut().unwrap();
            assert!(unsent.is_empty(), "never sent: {unsent:?}");
        }
    }
}

fn expect(steps: impl IntoIterator<Item = Step>) -> HiveTableManager {
    HiveTableManager::new(Arc::new(Script(Mutex::new(steps.into_iter().collect()))))
}

fn ok(fragment: &'static str) -> Step {
    answer(fragment, &[])
}

fn answer(fragment: &'static str, values: &[&str]) -> Step {
    (fragment, Ok(values.iter().map(|value| vec![Some(value.to_string())]).collect()))
}

fn fail(fragment: &'static str, code: &str) -> Step {
    (fragment, Err(StatementError::Rejected { code: code.into(), message: "no".into() }))
}

fn absent() -> Step {
    fail("SHOW CREATE", "TABLE_NOT_FOUND")
}

fn has_schema() -> Step {
    answer("schemata", &["1"])
}

fn live_with(columns: &str, properties: &str) -> Step {
    answer("SHOW CREATE", &[&format!("CREATE TABLE old ({columns}) WITH ({properties})")])
}

fn live(columns: &str) -> Step {
    live_with(columns, "external_location = 's3://b/t/', format = 'PARQUET'")
}

fn table(columns: Vec<Column>) -> TableDefinition {
    TableDefinition::new("hive.s.t".parse().unwrap(), "s3a://b/t", columns).unwrap()
}

fn plain() -> TableDefinition {
    table(vec![bigint("id")])
}

fn monthly(layout: PartitionLayout) -> TableDefinition {
    plain().partitioned_by(vec![bigint("month")], layout).unwrap()
}

/// The renames that tell whether renaming is allowed.
fn may_rename() -> [Step; 2] {
    [ok(r#""t" RENAME TO "hive"."s"."t__lakeql_old_"#), ok(r#"RENAME TO "hive"."s"."t""#)]
}

#[tokio::test]
async fn an_absent_schema_and_table_are_created() {
    let manager = expect([absent(), ok("schemata"), ok("CREATE SCHEMA"), ok("CREATE TABLE")]);
    assert_eq!(manager.ensure_table(&plain()).await.unwrap(), TableChange::Created);
}

#[tokio::test]
async fn a_table_that_reads_everything_gets_no_ddl() {
    let wanted = table(vec![Column::new("ID", HiveType::Integer), row("s", &["a"])]);
    let manager = expect([live("s ROW(b date, a bigint), id bigint COMMENT 'x, (', old char(3)")]);
    assert_eq!(manager.ensure_table(&wanted).await.unwrap(), TableChange::Unchanged);
}

#[tokio::test(start_paused = true)]
async fn the_loser_of_a_race_to_create_adds_its_columns() {
    let lost = fail("CREATE TABLE", "TABLE_ALREADY_EXISTS");
    let manager = expect([
        absent(),
        has_schema(),
        ok("starts_with"),
        lost,
        live("a date"),
        ok(r#"ADD COLUMN "id""#),
    ]);
    assert_eq!(manager.ensure_table(&plain()).await.unwrap(), TableChange::Created);
}

#[tokio::test]
async fn other_peoples_tables_are_never_dropped() {
    let managed = || live_with("id date", "format = 'PARQUET'");
    let elsewhere = live_with("id date", "external_location = 's3a://b/t2'");
    let manager = expect([managed(), managed(), elsewhere]);
    assert!(matches!(manager.ensure_table(&plain()).await, Err(HiveError::NotExternal(_))));
    assert!(matches!(manager.recreate_table(&plain()).await, Err(HiveError::NotExternal(_))));
    assert!(matches!(manager.ensure_table(&plain()).await, Err(HiveError::OtherLocation { .. })));
}

#[tokio::test]
async fn a_denial_names_the_property() {
    let denied = |fragment| fail(fragment, "PERMISSION_DENIED");
    for (steps, layout, property) in [
        (vec![live("a date"), denied("ADD COLUMN")], None, "hive.allow-add-column=true"),
        (vec![live("id date"), denied("RENAME")], None, "hive.allow-rename-table=true"),
        (
            vec![absent(), denied("register_partition")],
            Some(PartitionLayout::ByLocation),
            "hive.allow-register-partition-procedure=true",
        ),
    ] {
        let error =
            expect(steps).ensure_table(&layout.map_or_else(plain, monthly)).await.unwrap_err();
        assert!(matches!(error, HiveError::Denied { .. }) && error.to_string().contains(property));
        assert_eq!(error.to_string().contains("only before Trino 441"), layout.is_none());
    }
}

#[tokio::test]
async fn a_new_table_is_whole_before_it_takes_the_name() {
    let properties =
        "external_location = 's3://b/t', format = 'PARQUET', partitioned_by = ARRAY['month']";
    let old = format!(
        "CREATE TABLE t (id date COMMENT 'it''s', month bigint) COMMENT 'T' WITH ({properties})"
    );
    let [away, back] = may_rename();
    let manager = expect([
        answer("SHOW CREATE", &[&old]),
        away,
        back,
        ok("\"id\" bigint COMMENT 'it''s',\n  \"month\" bigint\n) COMMENT 'T'"),
        ok("sync_partition_metadata('s', 't__lakeql_new_"),
        ok(r#""t" RENAME TO "hive"."s"."t__lakeql_old_"#),
        ok(r#"ALTER TABLE "hive"."s"."t__lakeql_new_"#),
        ok(r#"DROP TABLE "hive"."s"."t__lakeql_old_"#),
    ]);
    let change = manager.ensure_table(&monthly(PartitionLayout::KeyValue)).await;
    assert_eq!(change.unwrap(), TableChange::Recreated);
}

#[tokio::test]
async fn an_unanswered_rename_brings_the_old_table_back() {
    let [away, back] = may_rename();
    let manager = expect([
        live("id date"),
        away,
        back,
        ok("CREATE TABLE"),
        ok("RENAME"),
        ("RENAME", Err(StatementError::TimedOut(Duration::ZERO))),
        ok(r#"ALTER TABLE "hive"."s"."t__lakeql_old_"#),
        ok(r#"DROP TABLE "hive"."s"."t__lakeql_new_"#),
    ]);
    assert!(manager.recreate_table(&plain()).await.unwrap_err().is_transient());
}

#[tokio::test(start_paused = true)]
async fn a_sync_is_skipped_retried_and_checked() {
    let table = monthly(PartitionLayout::KeyValue);
    let months = [partition(&["01"]), partition(&["02"])];
    let manager = expect([
        answer("$partitions", &["1", "0"]),
        answer("$partitions", &["0"]),
        fail("'ADD'", "HIVE_METASTORE_ERROR"),
        answer("$partitions", &["0"]),
        ok("'ADD'"),
        answer("(VALUES (0, CAST('02' AS bigint)))", &["0"]),
        ok("$partitions"),
        ok("'ADD'"),
        ok("$partitions"),
    ]);
    manager.add_partitions(&table, &months).await.unwrap();
    manager.add_partitions(&table, &months).await.unwrap();
    let unseen = manager.add_partitions(&table, &months).await;
    assert!(matches!(unseen, Err(HiveError::PartitionsNotFound { count: 2, .. })));
}

#[tokio::test(start_paused = true)]
async fn endless_collisions_are_reported() {
    let manager = expect((0..8).map(|_| fail("'FULL'", "HIVE_METASTORE_ERROR")));
    assert!(manager.sync_partitions(&monthly(PartitionLayout::KeyValue)).await.is_err());
}

#[tokio::test]
async fn only_missing_locations_are_registered() {
    let table = monthly(PartitionLayout::ByLocation);
    let raced = fail("ARRAY['2'], 's3a://b/t/02'", "ALREADY_EXISTS");
    let manager = expect([answer("$partitions", &["0"]), raced, ok("'s3a://b/t/03'")]);
    manager.add_partitions(&table, &["01", "02", "03"].map(|m| partition(&[m]))).await.unwrap();
}

fn any_type() -> impl Strategy<Value = HiveType> {
    let decimal = HiveType::Decimal { precision: 9, scale: 2 };
    let leaves = prop::sample::select(vec![HiveType::Real, HiveType::Varchar, decimal]);
    leaves.prop_recursive(4, 8, 1, |inner| {
        prop_oneof![
            inner.clone().prop_map(|item| HiveType::Array(item.into())),
            inner.clone().prop_map(|value| HiveType::Map(HiveType::Date.into(), value.into())),
            ("[a-cAÜ_$.1]{1,4}", inner)
                .prop_map(|(name, field)| HiveType::Struct(vec![Column::new(name, field)])),
        ]
    })
}

proptest! {
    #[test]
    fn a_definition_matches_its_own_ddl(
        name in r#"[a-cU&Ü"'()\[\]\\=;-]{1,8}"#,
        location in r#"/[a-cU& Ü"'(),\\%]{1,8}"#,
        data_type in any_type(),
    ) {
        let columns = vec![Column::new(name, data_type)];
        let table = TableDefinition::new("c.s.t".parse()?, location, columns)?;
        let manager = expect([answer("SHOW CREATE", &[&table.statements(Dialect::Trino, &[])?[1]])]);
        let change = futures::executor::block_on(manager.ensure_table(&table))?;
        prop_assert_eq!(change, TableChange::Unchanged);
    }

    #[test]
    fn garbage_is_never_taken_for_an_external_table(garbage in r#"[aU&+0 "'(),\[\]\\]{0,24}"#) {
        let manager = expect([answer("SHOW CREATE", &[&garbage])]);
        prop_assert!(futures::executor::block_on(manager.ensure_table(&plain())).is_err());
    }
}
