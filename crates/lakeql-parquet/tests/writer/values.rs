//! Every encoding gives back the values that went in, with true statistics.

use std::sync::Arc;

use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, TimeUnit};
use arrow_select::concat::concat_batches;
use arrow_select::take::take_record_batch;
use lakeql_parquet::{Compression, Output, ParquetVersion, Resources, Rows, is_portable};
use parquet::arrow::ArrowWriter;
use parquet::basic::Encoding;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{batch_of, file_of, footer, noise, read, write};

/// Makes arrays whose values and nulls are spread in ways that call for each encoding.
struct Maker(u64);

impl Maker {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = noise(self.0 >> 1);
        self.0 % limit
    }

    fn numbers(&mut self, rows: usize) -> Vec<i64> {
        let (pattern, seed) = (self.below(8), self.below(1 << 40));
        let number = |row: u64| match pattern {
            0 => 7,
            1 => row + seed,
            2 => row / (1 + seed % 50),
            3 => noise(row + seed) % 3,
            4 => (noise(row + seed) % 300).wrapping_sub(150),
            5 => noise(row + seed) % 500_000,
            6 => noise(noise(row + seed) % 40),
            _ => noise(row + seed),
        };
        (0..rows as u64).map(|row| number(row) as i64).collect()
    }

    fn nulls(&mut self, rows: usize, field: &Field) -> Option<NullBuffer> {
        let (percent, run) = ([0, 0, 3, 50, 97, 100][self.below(6) as usize], 1 + self.below(40));
        let is_valid = |row: u64| noise(row / run) % 100 >= percent;
        (field.is_nullable() && percent > 0).then(|| (0..rows as u64).map(is_valid).collect())
    }

    fn offsets(&mut self, rows: usize) -> OffsetBuffer<i32> {
        OffsetBuffer::from_lengths(self.numbers(rows).iter().map(|&number| number as usize % 4))
    }

    fn array(&mut self, field: &Field, rows: usize) -> ArrayRef {
        let (numbers, nulls) = (self.numbers(rows).into_iter(), self.nulls(rows, field));
        let values: ArrayRef = match field.data_type() {
            DataType::Null => return Arc::new(NullArray::new(rows)),
            DataType::Struct(fields) => {
                let members = fields.iter().map(|field| self.array(field, rows)).collect();
                return Arc::new(StructArray::new(fields.clone(), members, nulls));
            }
            DataType::List(item) => {
                let offsets = self.offsets(rows);
                let items = self.array(item, offsets[rows] as usize);
                return Arc::new(ListArray::new(item.clone(), offsets, items, nulls));
            }
            DataType::Boolean => {
                Arc::new(BooleanArray::from_iter(numbers.map(|n| Some(n & 1 > 0))))
            }
            DataType::Int8 => Arc::new(Int8Array::from_iter_values(numbers.map(|n| n as i8))),
            DataType::Int32 => Arc::new(Int32Array::from_iter_values(numbers.map(|n| n as i32))),
            DataType::Float32 => {
                Arc::new(Float32Array::from_iter_values(numbers.map(|n| n as f32 + 0.5)))
            }
            DataType::Float64 => {
                Arc::new(Float64Array::from_iter_values(numbers.map(|n| n as f64 / 100.0 + 0.125)))
            }
            DataType::Decimal128(precision, _) => {
                let digits = |n| i128::from(n) * 1_000_003 % 10_i128.pow((*precision).into());
                Arc::new(Decimal128Array::from_iter_values(numbers.map(digits)))
            }
            DataType::Utf8 => Arc::new(StringArray::from_iter_values(
                numbers.map(|n| format!("{n:x}é").repeat(n as usize % 3)),
            )),
            DataType::Binary => Arc::new(BinaryArray::from_iter_values(
                numbers.map(|n| n.to_le_bytes()[..n as usize % 9].to_vec()),
            )),
            _ => Arc::new(Int64Array::from_iter_values(numbers)),
        };
        let data = values.to_data().into_builder().data_type(field.data_type().clone());
        make_array(data.nulls(nulls).build().unwrap())
    }
}

fn field(name: &'static str, types: BoxedStrategy<DataType>) -> impl Strategy<Value = Field> {
    (types, prop::bool::weighted(0.8)).prop_map(move |(data_type, is_nullable)| {
        let is_nullable = is_nullable || data_type.is_null();
        Field::new(name, data_type, is_nullable)
    })
}

fn types() -> BoxedStrategy<DataType> {
    use DataType::*;
    let decimals = [9, 18, 20, 38].map(|precision| Decimal128(precision, 2));
    let others = [Null, Boolean, Int8, Int32, Int64, Float32, Float64, Utf8, Utf8, Binary];
    let scalars = [&decimals[..], &others, &[Timestamp(TimeUnit::Microsecond, None)]].concat();
    let nest = |inner: BoxedStrategy<DataType>| {
        prop_oneof![
            field("item", inner.clone()).prop_map(|item| List(item.into())),
            (field("a", inner.clone()), field("b", inner))
                .prop_map(|(a, b)| Struct(vec![a, b].into())),
        ]
    };
    prop_oneof![select(scalars.clone()), select(scalars).prop_recursive(3, 6, 2, nest)].boxed()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn any_column_comes_back_with_the_reference_writers_statistics(
        field in field("c", types()),
        seed: u64,
        rows in prop_oneof![8 => 1..300_usize, 8 => 300..5000_usize, 1 => 33_000..40_000_usize],
        version in select(vec![ParquetVersion::V1, ParquetVersion::V2]),
        compression in select(vec![Compression::Snappy, Compression::Snappy, Compression::Zstd, Compression::Gzip, Compression::None]),
    ) {
        let column = Maker(seed).array(&field, rows);
        let batch = RecordBatch::from(StructArray::new(vec![field].into(), vec![column], None));
        let file = file_of(&batch, |output| (output.version, output.compression) = (version, compression));
        prop_assert!(read(&file).columns() == batch.columns());

        let ours = footer(&file);
        prop_assert!(is_portable(&ours, version));
        let mut reference = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
        reference.write(&batch).unwrap();
        let reference = reference.close().unwrap();
        prop_assume!(ours.num_row_groups() == 1);
        for (ours, theirs) in ours.row_group(0).columns().iter().zip(reference.row_group(0).columns()) {
            prop_assert_eq!(ours.num_values(), theirs.num_values());
            let [ours, theirs] = [ours, theirs].map(|chunk| {
                let found = chunk.statistics().unwrap();
                (found.null_count_opt(), found.min_bytes_opt(), found.max_bytes_opt())
            });
            prop_assert_eq!(ours, theirs);
        }
    }
}

#[test]
fn each_partition_keeps_its_rows_in_order_through_spills_and_sorts() {
    const ROWS: u64 = 150_000;
    let text = (0..ROWS).map(|row| format!("{:0100}", noise(row)));
    let word =
        |row: u64, count: u64| (row % 40_000 > 15_000).then(|| (noise(row) % count).to_string());
    let ranks = (0..ROWS).map(|row| (noise(row) >> 20) as i64 % 5);
    let batch = batch_of([
        Arc::new(Int64Array::from_iter_values(ranks.clone())) as ArrayRef,
        Arc::new(StringArray::from_iter_values(text)),
        // Text of few values, and text that turns out to have many. Both have stretches of nulls.
        Arc::new(StringArray::from_iter((0..ROWS).map(|row| word(row, 7)))),
        Arc::new(StringArray::from_iter((0..ROWS).map(|row| word(row, 1 + row * row / 100_000)))),
    ]);
    let ranks = Vec::from_iter(ranks);
    let partition = |row| [0, 0, 0, 5, 9, Rows::SKIP][noise(row) as usize % 6];
    let partitions = Vec::from_iter((0..ROWS).map(partition));
    for (is_sorted, row_group_size) in [(false, None), (true, None), (true, Some(3000))] {
        let (mut output, mut resources) = (Output::new(batch.schema()), Resources::default());
        output.sort_by.extend(is_sorted.then_some(0));
        (output.file_size, output.options.row_group_size) = (2 << 20, row_group_size);
        resources.memory = 16 << 20;
        let files = write(output, resources, &batch, &partitions, 2000).unwrap();

        assert!(files.keys().all(|id| [0, 5, 9].contains(&id.partition)));
        for own in [0, 5, 9] {
            let mut rows = Vec::from_iter((0..ROWS).filter(|&row| partition(row) == own));
            rows.sort_by_key(|&row| is_sorted.then(|| ranks[row as usize]));
            let own = files.iter().filter(|(id, _)| id.partition == own);
            let found = Vec::from_iter(own.map(|(_, file)| read(file)));
            let expected = take_record_batch(&batch, &UInt64Array::from(rows)).unwrap();
            assert!(concat_batches(&batch.schema(), &found).unwrap() == expected);
        }
    }
}

#[test]
fn encodings_suit_the_values_and_the_version() {
    let integers = |value: fn(u64) -> u64| {
        Arc::new(Int64Array::from_iter_values((0..20_000).map(|row| value(row) as i64))) as ArrayRef
    };
    let text = |count: u64| {
        let words = (0..20_000).map(|row| format!("word {}", noise(row) % count));
        Arc::new(StringArray::from_iter_values(words)) as ArrayRef
    };
    let batch = batch_of([
        integers(|row| row),
        integers(|row| noise(noise(row) % 99)),
        text(9),
        text(1 << 40),
    ]);
    let (plain, dictionary) = (Encoding::PLAIN, Encoding::RLE_DICTIONARY);
    for (version, first) in
        [(ParquetVersion::V1, plain), (ParquetVersion::V2, Encoding::DELTA_BINARY_PACKED)]
    {
        let footer = footer(&file_of(&batch, |output| output.version = version));
        let of_values = footer.row_group(0).columns().iter().map(|chunk| {
            chunk.encodings().filter(|&encoding| encoding != Encoding::RLE).last().unwrap()
        });
        assert_eq!(Vec::from_iter(of_values), [first, dictionary, dictionary, plain]);
        assert_eq!(is_portable(&footer, ParquetVersion::V1), version == ParquetVersion::V1);
    }
}

#[test]
fn floats_are_sorted_as_in_sql() {
    let floats = [1.0, -f64::NAN, f64::NAN, 0.0, -0.0, f64::NEG_INFINITY];
    let doubles: ArrayRef = Arc::new(Float64Array::from(floats.to_vec()));
    let singles = Arc::new(Float32Array::from(floats.map(|value| value as f32).to_vec()));
    for column in [doubles, singles] {
        let batch = batch_of([column, Arc::new(Int64Array::from_iter_values(0..6))]);
        let sorted = read(&file_of(&batch, |output| output.sort_by = vec![0]));
        assert_eq!(sorted.column(1).as_ref(), &Int64Array::from(vec![5, 3, 4, 0, 1, 2]));
    }
}

#[test]
fn text_is_sorted_stably_wherever_it_first_differs() {
    const ROWS: u64 = 120_000;
    let text = |row: u64| {
        let start = "/".repeat([0, 0, 3, 10, 11, 23, 40, 100, 200][noise(row) as usize % 9]);
        let end = ["", "\0", "\0\0", "a", "ab", "é"][noise(ROWS + row) as usize % 6];
        (row % 50_000 > 9_000).then(|| start + &end.repeat((noise(row) >> 20) as usize % 15))
    };
    let batch = batch_of([
        Arc::new(StringArray::from_iter((0..ROWS).map(text))) as ArrayRef,
        Arc::new(Int64Array::from_iter_values(0..ROWS as i64)),
    ]);
    let mut rows = Vec::from_iter(0..ROWS);
    rows.sort_by_cached_key(|&row| (text(row).is_none(), text(row)));
    let expected = take_record_batch(&batch, &UInt64Array::from(rows)).unwrap();

    let (mut output, mut resources) = (Output::new(batch.schema()), Resources::default());
    (output.sort_by, resources.memory) = (vec![0], 16 << 20);
    let files = write(output, resources, &batch, &vec![0; ROWS as usize], 2000).unwrap();
    let found = Vec::from_iter(files.values().map(read));
    assert!(concat_batches(&batch.schema(), &found).unwrap() == expected);
}

/// With this budget a merge takes two runs of such values, so the sort has several passes.
#[test]
fn long_values_are_sorted_stably() {
    let (rank, text) = (|row: u64| noise(row) % 4, |row: u64| format!("{row:02}").repeat(800_000));
    let batch_in = |rows: &[u64]| {
        let ranks = rows.iter().map(|&row| format!("a start that decides nothing {}", rank(row)));
        let texts = StringArray::from_iter_values(rows.iter().copied().map(text));
        batch_of([Arc::new(StringArray::from_iter_values(ranks)) as ArrayRef, Arc::new(texts)])
    };
    let mut rows = Vec::from_iter(0..9);
    let batch = batch_in(&rows);
    let (mut output, mut resources) = (Output::new(batch.schema()), Resources::default());
    (output.sort_by, output.compression, resources.memory) = (vec![0], Compression::None, 16 << 20);
    let files = write(output, resources, &batch, &[0; 9], 1).unwrap();

    rows.sort_by_key(|&row| rank(row));
    assert!(Vec::from_iter(files.values().map(read)) == [batch_in(&rows)]);
}

#[test]
fn a_file_ends_before_its_footer_outgrows_the_budget() {
    let batch = batch_of(vec![Arc::new(Int64Array::from_iter_values(0..200)) as ArrayRef; 200]);
    let (mut output, mut resources) = (Output::new(batch.schema()), Resources::default());
    (output.options.row_group_size, resources.memory) = (Some(1), 16 << 20);
    let files = write(output, resources, &batch, &[0; 200], 50).unwrap();

    assert!(files.values().all(|file| footer(file).memory_size() < 10 << 20));
    let found = Vec::from_iter(files.values().map(read));
    assert!(concat_batches(&batch.schema(), &found).unwrap() == batch);
}
