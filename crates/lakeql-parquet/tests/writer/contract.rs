//! What the writer promises its input, and what it refuses.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, Field, Schema};
use lakeql_parquet::{Chunk, ChunkSize, Compression, Error, Input, Output, Resources, Rows};

use crate::support::{Files, batch_of, write};

/// Empty chunks with the given numbers. Those with even numbers are slow.
struct Script {
    numbers: Vec<u64>,
    first_bad: u64,
    next: AtomicUsize,
    accepted: Mutex<Vec<u64>>,
}

impl Input for Script {
    type Error = Error;
    type Worker = ();
    type Payload = u64;

    fn worker(&self) {}

    fn read(&self, (): &mut (), _: ChunkSize, _: &mut Rows<'_>) -> Option<Chunk<Self>> {
        let number = *self.numbers.get(self.next.fetch_add(1, Relaxed))?;
        std::thread::sleep(Duration::from_millis(if number % 2 == 0 { 5 } else { 0 }));
        let error = Error::Input(format!("chunk {number} is bad"));
        Some(Chunk {
            number,
            payload: if number < self.first_bad { Ok(number) } else { Err(error) },
        })
    }

    fn accept(&self, number: u64) -> Result<(), Error> {
        self.accepted.lock().unwrap().push(number);
        Ok(())
    }
}

fn run(numbers: impl IntoIterator<Item = u64>, first_bad: u64) -> (Vec<u64>, String) {
    let numbers = numbers.into_iter().collect();
    let script = Script { numbers, first_bad, next: 0.into(), accepted: Mutex::default() };
    let mut resources = Resources::default();
    resources.threads = Some(4);
    let outputs = [Output::new(Schema::empty())];
    let done = lakeql_parquet::write(&outputs, resources, &script, &Files::default(), || Ok(()));
    (
        script.accepted.into_inner().unwrap(),
        done.err().map_or(String::new(), |error| error.to_string()),
    )
}

#[test]
fn payloads_and_errors_come_in_the_order_of_the_input() {
    assert_eq!(run(0..20, 20), (Vec::from_iter(0..20), String::new()));
    let error = "the input is not valid: chunk 6 is bad";
    assert_eq!(run(0..20, 6), (Vec::from_iter(0..6), error.into()));
}

#[test]
fn misnumbered_chunks_fail_rather_than_hang_or_lose_rows() {
    assert!(run((0..3).chain(4..50), 99).1.ends_with("no chunk has the number 3"));
    assert!(run([0, 1, 1], 99).1.ends_with("two chunks have the number 1"));
}

#[test]
fn unusable_settings_and_batches_are_refused() {
    let batch = batch_of([Arc::new(Int64Array::from(vec![Some(1), None])) as ArrayRef]);
    let refusal = |adjust: &dyn Fn(&mut Output)| {
        let mut output = Output::new(batch.schema());
        adjust(&mut output);
        write(output, Resources::default(), &batch, &[0, 0], 2).unwrap_err().to_string()
    };
    let with_field = |data_type: DataType, is_nullable| {
        let schema = Arc::new(Schema::new(vec![Field::new("c0", data_type, is_nullable)]));
        refusal(&|output| output.schema = schema.clone())
    };
    let with_level = |compression, level| {
        refusal(&|output| {
            (output.compression, output.options.compression_level) = (compression, Some(level));
        })
    };
    for (message, part) in [
        (with_field(DataType::Int64, false), "has nulls"),
        (with_field(DataType::Float64, true), "has the type Int64, not Float64"),
        (with_field(DataType::UInt8, true), "UInt8, which cannot be stored"),
        (with_level(Compression::Snappy, 3), "not to snappy"),
        (with_level(Compression::Zstd, 23), "from 1 to 22"),
        (refusal(&|output| output.sort_by = vec![1]), "sort column"),
        (refusal(&|output| output.options.row_group_size = Some(0)), "at least 1"),
        (refusal(&|output| output.options.bloom_filters = vec!["x".into()]), "\"x\""),
    ] {
        assert!(message.contains(part), "{message}");
    }
}
