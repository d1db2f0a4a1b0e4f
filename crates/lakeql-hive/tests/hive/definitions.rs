//! Names, locations, types and printed statements.

use lakeql_hive::arrow_schema::{DataType, TimeUnit};
use lakeql_hive::*;

use crate::{bigint, every_type, field, partition, row};

fn define(columns: Vec<Column>) -> Result<TableDefinition, DefinitionError> {
    TableDefinition::new("hive.s.t".parse()?, "s3a://b/t", columns)
}

#[test]
fn names_have_three_usable_parts() {
    let name: TableName = r#""My-Lake".Sales.Orders"#.parse().unwrap();
    assert_eq!(name.with_suffix("_all").unwrap().to_string(), "my-lake.sales.orders_all");
    for bad in ["", "a.b", "a.b.c.d", "a..c", "a.b.c$partitions", "a.b.c/d", "a.b.c\n", "a. b.c"] {
        assert!(bad.parse::<TableName>().is_err(), "{bad:?}");
    }
}

#[test]
fn locations_are_literal_and_absolute() {
    let build = |root| build_external_location(root, "all.parquet/", S3Scheme::default());
    for (root, expected) in [
        ("s3://b/base/", "s3a://b/base/all.parquet"),
        ("s3a://b", "s3a://b/all.parquet"),
        ("file:///my data/ü%20", "file:///my data/ü%20/all.parquet"),
        ("/data/x:/y", "file:///data/x:/y/all.parquet"),
        ("file:///", "file:///all.parquet"),
        ("gs://b/base", "gs://b/base/all.parquet"),
        ("abfss://c@a.dfs.core.windows.net/p", "abfss://c@a.dfs.core.windows.net/p/all.parquet"),
    ] {
        assert_eq!(build(root).unwrap(), expected);
    }
    assert_eq!(build_external_location("s3a://b/t", "", S3Scheme::S3).unwrap(), "s3://b/t");
    for bad in ["", "data/t", "s3://", "az://container/t", "/a/../b", "/a//b", "/a\nb"] {
        assert!(build(bad).is_err(), "{bad:?}");
    }
}

#[test]
fn types_that_trino_misreads_are_refused_with_their_path() {
    let seconds = DataType::Timestamp(TimeUnit::Second, None);
    let time = DataType::Time64(TimeUnit::Microsecond);
    for bad in [DataType::UInt32, DataType::UInt64, DataType::Decimal128(5, -1), seconds, time] {
        let nested = DataType::Struct(vec![field("inner", bad)].into());
        let error = Column::from_arrow("outer", &nested).unwrap_err();
        assert!(error.to_string().starts_with(r#"column "outer.inner" has type"#), "{error}");
    }
    let dictionary = DataType::Dictionary(DataType::Int32.into(), DataType::UInt8.into());
    assert_eq!(Column::from_arrow("a", &dictionary).unwrap().data_type, HiveType::SmallInt);
}

#[test]
fn what_a_metastore_cannot_hold_is_refused() {
    for name in ["a-c", "a:b", "a/b", "@t", "a>b", "a,b", "", " a", "m²", "नाम", "𠀀", "İ"]
    {
        let list = HiveType::Array(row("", &[name]).data_type.into());
        assert!(define(vec![Column::new("list", list)]).is_err(), "{name:?}");
    }
    let wide = Column::new("d", HiveType::Decimal { precision: 39, scale: 0 });
    for bad in
        [bigint("a,b"), bigint("$path"), bigint("ID"), row("s", &[]), row("s", &["a", "A"]), wide]
    {
        assert!(define(vec![bigint("id"), bad.clone()]).is_err(), "{bad:?}");
    }
    let partitioned = |key| define(vec![bigint("id")])?.partitioned_by(vec![key], <_>::default());
    assert!(matches!(partitioned(bigint("ID")), Err(DefinitionError::NoColumns(_))));
    assert!(partitioned(row("key", &["a"])).is_err());
}

#[test]
fn every_type_has_a_name_in_each_dialect() {
    let table = TableDefinition::from_arrow("c.s.t".parse().unwrap(), "/t", &every_type()).unwrap();
    let script = |dialect| table.statements(dialect, &[]).unwrap().join(";");
    let trino = script(Dialect::Trino);
    assert!(trino.starts_with(r#"SET SESSION "c".timestamp_precision = 'MILLISECONDS'"#));
    assert!(trino.contains(r#""map" map(varchar, row("X" double, "at" timestamp(3)))"#));
    assert!(script(Dialect::Spark).contains("ARRAY<STRUCT<`X`: DOUBLE, `at`: TIMESTAMP>>"));
    assert!(script(Dialect::Spark).contains("`local` TIMESTAMP_NTZ,"));
    assert!(script(Dialect::Hive).contains("`local` TIMESTAMP,"));
}

#[test]
fn names_and_values_stay_text() {
    let keys = vec![Column::new("K", HiveType::Varchar), bigint("m")];
    let table =
        TableDefinition::new("c.s.it's".parse().unwrap(), r"/a'\${b}", vec![bigint("a\"`")])
            .and_then(|table| table.partitioned_by(keys, PartitionLayout::ByLocation))
            .unwrap();
    let partitions = [partition(&["x'\n", "03"]).at("x/03")];
    assert_eq!(
        table.statements(Dialect::Trino, &partitions).unwrap().join(";\n"),
        r#"CREATE SCHEMA IF NOT EXISTS "c"."s";
CREATE TABLE IF NOT EXISTS "c"."s"."it's" (
  "a""`" bigint,
  "K" varchar,
  "m" bigint
)
WITH (
  external_location = '/a''\${b}',
  format = 'PARQUET',
  partitioned_by = ARRAY['k', 'm']
);
CALL "c".system.register_partition('s', 'it''s', ARRAY['k', 'm'], ARRAY[U&'x''\000A', '3'], '/a''\${b}/x/03')"#
    );
    assert_eq!(
        table.statements(Dialect::Spark, &partitions).unwrap().join(";\n"),
        r#"SET spark.sql.variable.substitute=false;
CREATE SCHEMA IF NOT EXISTS `s`;
CREATE TABLE IF NOT EXISTS `s`.`it's` (
  `a"``` BIGINT
)
USING PARQUET
PARTITIONED BY (`K` STRING, `m` BIGINT)
LOCATION '/a\'\\${b}';
ALTER TABLE `s`.`it's` ADD IF NOT EXISTS PARTITION (`K` = 'x\'\u000A', `m` = '03') LOCATION '/a\'\\${b}/x/03'"#
    );
    assert!(table.statements(Dialect::Trino, &[partition(&["one value"])]).is_err());
    assert!(table.statements(Dialect::Trino, &[partition(&["..", "1"])]).is_err());
}

#[test]
fn two_spellings_of_one_partition_are_refused() {
    let table = TableDefinition::new("c.s.t".parse().unwrap(), "/t", vec![bigint("id")]).unwrap();
    let table = table.partitioned_by(vec![bigint("m")], PartitionLayout::ByLocation).unwrap();
    let spellings = ["3", "03"].map(|month| partition(&[month]).at(format!("m={month}")));
    let refused = table.statements(Dialect::Trino, &spellings);
    assert!(matches!(refused, Err(DefinitionError::SameValues { .. })), "{refused:?}");
}

#[test]
fn a_delta_table_is_registered_by_its_location() {
    let table = TableDefinition::new("c.s.t".parse().unwrap(), "/t", vec![bigint("id")]).unwrap();
    let table = table.partitioned_by(vec![bigint("m")], PartitionLayout::DeltaLog).unwrap();
    let last = |dialect| table.statements(dialect, &[]).map(|mut all| all.pop().unwrap());
    assert_eq!(last(Dialect::Trino).unwrap(), r#"CALL "c".system.register_table('s', 't', '/t')"#);
    assert!(last(Dialect::Spark).unwrap().ends_with("`s`.`t` USING DELTA LOCATION '/t'"));
    assert!(last(Dialect::Hive).is_err());
}
