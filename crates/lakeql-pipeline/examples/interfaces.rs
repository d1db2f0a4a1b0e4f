//! Times the library's interfaces, for `cargo xtask bench --library`.
//!
//! `interfaces batches FILE OUT`, `interfaces records ROWS OUT`, `interfaces small-calls CALLS OUT`,
//! `interfaces small-commits COMMITS OUT`, `interfaces awaited-commits COMMITS OUT` and
//! `interfaces paths ROWS` each print the seconds taken, without the time to prepare the input.

use std::error::Error;
use std::fs::File;
use std::time::Instant;

use lakeql_pipeline::chrono::{DateTime, Utc};
use lakeql_pipeline::partition::{Partitioner, PartitioningConfig};
use lakeql_pipeline::read::parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use lakeql_pipeline::{
    Input, LoadStrategy, Table, WriteConfig, Writer, WriterOptions, execute_write_pipeline,
};
use serde::{Deserialize, Serialize};

const BY_MONTH: &str = "ts:year/ts:month";

#[derive(Serialize, Deserialize)]
struct Sale {
    id: u64,
    ts: DateTime<Utc>,
    customer: u64,
    amount: f64,
    item: String,
    receipt: String,
}

fn sale(id: u64) -> Sale {
    let noise = id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16;
    Sale {
        id,
        ts: DateTime::from_timestamp(1_704_067_200 + (noise % 63_072_000) as i64, 0)
            .unwrap_or_default(),
        customer: noise % 500_000,
        amount: (noise % 100_003) as f64 / 100.0,
        item: format!("item-{}", noise % 47),
        receipt: format!("{noise:012x}"),
    }
}

async fn time_loads(inputs: Vec<Input>, out: &str) -> Result<f64, Box<dyn Error>> {
    let start = Instant::now();
    let table = Table::open(out).await?;
    for input in inputs {
        execute_write_pipeline(
            input,
            &table,
            WriteConfig::new(LoadStrategy::Append).partitioning(BY_MONTH)?,
        )
        .await?;
    }
    Ok(start.elapsed().as_secs_f64())
}

/// Each input is a commit: one that the caller asks and waits for, or else one made by size.
async fn time_commits(inputs: Vec<Input>, out: &str, waits: bool) -> Result<f64, Box<dyn Error>> {
    let (start, count) = (Instant::now(), inputs.len());
    let config = WriteConfig::new(LoadStrategy::Append).partitioning(BY_MONTH)?;
    let (table, mut options) = (Table::open(out).await?, WriterOptions::default());
    options.max_bytes = (!waits).then_some(1);
    let mut writer = Writer::open(&table, config, options).await?;
    for input in inputs {
        writer.push(input).await?;
        if waits {
            writer.commit().await?;
        }
    }
    writer.close().await?;
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(table.log(u64::MAX).await?.len(), count);
    Ok(seconds)
}

fn time_paths(rows: u64) -> Result<f64, Box<dyn Error>> {
    let records =
        (0..rows).map(|id| serde_json::to_value(sale(id))).collect::<Result<Vec<_>, _>>()?;
    let config = PartitioningConfig { partitioning: BY_MONTH.parse()?, ..Default::default() };
    let partitioner = Partitioner::new(config.resolve()?.layout()?, DateTime::UNIX_EPOCH);
    let start = Instant::now();
    for (record, index) in records.iter().zip(0..) {
        std::hint::black_box(partitioner.path(record, index)?);
    }
    Ok(start.elapsed().as_secs_f64())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let sales = |ids: std::ops::Range<u64>| Input::typed(Vec::from_iter(ids.map(sale)));
    let tens = |count: u64| Vec::from_iter((0..count).map(|call| sales(call * 10..call * 10 + 10)));
    let seconds = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["batches", file, out] => {
            let batches = ParquetRecordBatchReader::try_new(File::open(file)?, 65_536)?;
            time_loads(vec![Input::batches(batches.collect::<Result<_, _>>()?)], out).await?
        }
        ["records", rows, out] => time_loads(vec![sales(0..rows.parse()?)], out).await?,
        ["small-calls", calls, out] => time_loads(tens(calls.parse()?), out).await?,
        ["small-commits", commits, out] => time_commits(tens(commits.parse()?), out, false).await?,
        ["awaited-commits", commits, out] => {
            time_commits(tens(commits.parse()?), out, true).await?
        }
        ["paths", rows] => time_paths(rows.parse()?)?,
        _ => return Err("see the top of interfaces.rs for the arguments".into()),
    };
    println!("{seconds}");
    Ok(())
}
