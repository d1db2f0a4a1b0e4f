//! Any table comes back equal, each row in its own directory.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_cast::cast;
use arrow_schema::{DataType, Field, Fields, TimeUnit};
use arrow_select::concat::concat_batches;
use arrow_select::take::take;
use lakeql_pipeline::LoadStrategy::Append;
use lakeql_pipeline::partition::parse_hive_segment;
use lakeql_pipeline::read::{list_of, map_of, storable};
use lakeql_pipeline::{CompactOptions, Compression, Input, Table, execute_write_pipeline};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;

const KEYS: [Option<&str>; 7] =
    [Some("eu"), Some("a/b=c"), Some("50% ?"), Some("Köln"), Some(".."), Some("_x"), None];

fn data_types() -> impl Strategy<Value = DataType> {
    use DataType::*;
    let scalars = select(vec![
        Boolean,
        Int8,
        Int16,
        Int32,
        Int64,
        UInt8,
        UInt16,
        UInt32,
        UInt64,
        Float32,
        Float64,
        Date32,
        Decimal128(5, 2),
        Decimal128(18, 0),
        Decimal128(38, 10),
        Timestamp(TimeUnit::Microsecond, None),
        Timestamp(TimeUnit::Millisecond, Some("UTC".into())),
        Utf8,
        Utf8,
        Utf8,
        LargeUtf8,
        Utf8View,
        Binary,
        BinaryView,
        Dictionary(Box::new(Int32), Box::new(Utf8)),
    ]);
    let nested = scalars.clone().prop_recursive(3, 8, 3, |inner| {
        let field = |(place, member)| Field::new(format!("f{place}"), member, true);
        prop_oneof![
            inner.clone().prop_map(list_of),
            inner.clone().prop_map(|item| LargeList(Arc::new(Field::new("item", item, true)))),
            (select(vec![Utf8, Int64]), inner.clone()).prop_map(|(key, value)| map_of(key, value)),
            vec(inner, 1..3).prop_map(move |members| Struct(
                members.into_iter().enumerate().map(field).collect()
            )),
        ]
    });
    prop_oneof![scalars, nested]
}

/// Values from a seed, so that a failing case prints and shrinks as a few numbers.
struct Values(u64);

impl Values {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        scramble(self.0)
    }

    fn below(&mut self, limit: usize) -> usize {
        self.next() as usize % limit
    }

    /// No null, a few, or nothing else.
    fn nulls(&mut self, rows: usize) -> Option<NullBuffer> {
        let one_in = *[1, 2, 20].get(self.below(5))?;
        Some((0..rows).map(|_| self.below(one_in) > 0).collect())
    }

    fn array(&mut self, data_type: &DataType, rows: usize) -> ArrayRef {
        let nulls = self.nulls(rows);
        let is_valid = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        let lengths: Vec<_> =
            (0..rows).map(|row| if is_valid(row) { self.below(4) } else { 0 }).collect();
        let (items, offsets) = (lengths.iter().sum(), OffsetBuffer::from_lengths(lengths.clone()));
        match data_type {
            DataType::List(item) | DataType::LargeList(item) => {
                let list = ListArray::new(
                    item.clone(),
                    offsets,
                    self.array(item.data_type(), items),
                    nulls,
                );
                cast(&list, data_type).unwrap()
            }
            DataType::Struct(fields) => {
                let members = fields.iter().map(|field| self.array(field.data_type(), rows));
                Arc::new(StructArray::new(fields.clone(), members.collect(), nulls))
            }
            DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
                let keys = cast(
                    &int64(lengths.iter().flat_map(|&length| 0..length as i64)),
                    pair[0].data_type(),
                );
                let entries = vec![keys.unwrap(), self.array(pair[1].data_type(), items)];
                Arc::new(MapArray::new(
                    entry.clone(),
                    offsets,
                    StructArray::new(pair.clone(), entries, None),
                    nulls,
                    false,
                ))
            }
            _ => {
                // Few values, many, or few at first and many later.
                let many_from = [rows, 0, rows / 2][self.below(3)];
                let bits = |row| {
                    is_valid(row).then(|| {
                        if row < many_from { scramble(self.next() % 5) } else { self.next() }
                    })
                };
                scalars(data_type, (0..rows).map(bits))
            }
        }
    }
}

fn scramble(bits: u64) -> u64 {
    let mixed = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed ^ (mixed >> 27)
}

fn scalars(data_type: &DataType, bits: impl Iterator<Item = Option<u64>>) -> ArrayRef {
    let bits: UInt64Array = bits.collect();
    macro_rules! array {
        ($array:ty, $value:expr) => {
            Arc::new(bits.iter().map(|bits| bits.map($value)).collect::<$array>()) as ArrayRef
        };
    }
    let text = |bits: u64| format!("é\0{bits:x}").repeat((bits % 4).pow(2) as usize);
    let array = match data_type {
        DataType::Boolean => array!(BooleanArray, |bits| bits % 2 == 1),
        DataType::Int8 => array!(Int8Array, |bits| bits as i8),
        DataType::Int16 => array!(Int16Array, |bits| bits as i16),
        DataType::Int32 => array!(Int32Array, |bits| bits as i32),
        DataType::Int64 => array!(Int64Array, |bits| bits as i64),
        DataType::UInt8 => array!(UInt8Array, |bits| bits as u8),
        DataType::UInt16 => array!(UInt16Array, |bits| bits as u16),
        DataType::UInt32 => array!(UInt32Array, |bits| bits as u32),
        DataType::UInt64 => array!(UInt64Array, |bits| bits),
        DataType::Float32 => array!(Float32Array, |bits| f32::from_bits(bits as u32)),
        DataType::Float64 => array!(Float64Array, f64::from_bits),
        DataType::Date32 => array!(Date32Array, |bits| bits as i32 % 100_000),
        DataType::Timestamp(..) => array!(Int64Array, |bits| bits as i64 >> 20),
        DataType::Decimal128(digits, _) => {
            let value =
                |bits| (bits as i64 as i128 * i128::from(i64::MAX)) % 10_i128.pow((*digits).into());
            Arc::new(
                bits.iter()
                    .map(|bits| bits.map(value))
                    .collect::<Decimal128Array>()
                    .with_data_type(data_type.clone()),
            )
        }
        DataType::Binary | DataType::BinaryView => {
            array!(BinaryArray, |bits| bits.to_le_bytes()[(bits % 9) as usize..].to_vec())
        }
        DataType::Dictionary(..) => {
            let words = array!(StringArray, text);
            let reversed = Int32Array::from_iter_values((0..words.len() as i32).rev());
            Arc::new(DictionaryArray::<Int32Type>::new(reversed, words))
        }
        _ => array!(StringArray, text),
    };
    cast(&array, data_type).unwrap()
}

#[derive(Debug)]
struct Case {
    types: Vec<DataType>,
    rows: usize,
    batch_rows: usize,
    partitions: usize,
    seed: u64,
    file_size: u64,
    memory: u64,
    compression: Compression,
    is_sorted: bool,
}

prop_compose! {
    fn cases()(
        types in vec(data_types(), 1..5),
        rows in prop_oneof![12 => 1..40usize, 8 => 40..3000usize, 1 => Just(20_000)],
        batch_rows in prop_oneof![7..100usize, Just(5000)],
        partitions in 1..=KEYS.len(),
        seed in any::<u64>(),
        file_size in select(vec![256 << 20, 16 << 10, 4 << 10]),
        memory in select(vec![512 << 20, 16 << 20]),
        compression in select(vec![Compression::Snappy, Compression::Zstd, Compression::Gzip, Compression::None]),
        is_sorted in proptest::bool::weighted(0.25),
    ) -> Case {
        Case { types, rows, batch_rows, partitions, seed, file_size, memory, compression, is_sorted }
    }
}

/// Compares each partition with its rows of `input` in `order`.
async fn assert_holds(table: &Table, input: &RecordBatch, order: &[(u32, Option<&str>)]) {
    let mut partitions = BTreeMap::<_, Vec<_>>::new();
    for (path, file) in read(table).await {
        let (_, key) = parse_hive_segment(path.split('/').nth(1).unwrap()).unwrap();
        partitions.entry(key).or_default().push(file);
    }
    let mut rows = 0;
    for (key, files) in partitions {
        let found = concat_batches(files[0].schema_ref(), &files).unwrap();
        let own: Vec<u32> =
            order.iter().filter(|row| row.1 == key.as_deref()).map(|row| row.0).collect();
        let own = UInt32Array::from(own);
        for (field, column) in input.schema_ref().fields().iter().zip(input.columns()).skip(1) {
            let stored = storable(field.data_type());
            let expected = cast(&take(column, &own, None).unwrap(), &stored).unwrap();
            let found = &found[field.name()];
            assert_eq!(storable(found.data_type()), stored);
            assert_eq!(&cast(found, &stored).unwrap(), &expected, "{} in {key:?}", field.name());
        }
        rows += found.num_rows();
    }
    assert_eq!(rows, 2 * input.num_rows());
}

async fn check(case: Case) {
    let mut values = Values(case.seed);
    let keys: Vec<_> = (0..case.rows).map(|_| KEYS[values.below(case.partitions)]).collect();
    let ranks: Vec<_> = (0..case.rows).map(|_| values.below(9) as i64).collect();
    let mut columns = vec![Arc::new(StringArray::from(keys.clone())), int64(ranks.clone())];
    columns.extend(case.types.iter().map(|data_type| values.array(data_type, case.rows)));
    let field = |(place, column): (usize, &ArrayRef)| {
        Field::new(format!("c{place}"), column.data_type().clone(), true)
    };
    let fields: Fields = columns.iter().enumerate().map(field).collect();
    let input = RecordBatch::from(StructArray::new(fields, columns, None));
    let slice = |start| input.slice(start, case.batch_rows.min(case.rows - start));
    let batches: Vec<_> = (0..case.rows).step_by(case.batch_rows).map(slice).collect();

    let (table, mut config) = (memory(), partitioned(Append, "key=c0"));
    config.null_partitions = true;
    (config.files.file_size, config.files.memory) = (Some(case.file_size), case.memory);
    config.files.compression = Some(case.compression);
    let mut order: Vec<_> = (0..).zip(keys).collect();
    if case.is_sorted {
        config.files.sort_by = vec!["c1".into()];
        order.sort_by_key(|&(row, _)| ranks[row as usize]);
    }
    // The second load takes its types from the saved definition, and compaction from the files.
    for _ in 0..2 {
        execute_write_pipeline(Input::batches(batches.clone()), &table, config.clone())
            .await
            .unwrap();
    }
    order = order.repeat(2);
    assert_holds(&table, &input, &order).await;
    let mut options = CompactOptions::default();
    options.files.file_size = Some(256 << 20);
    table.compact(options).await.unwrap();
    if case.is_sorted {
        order.sort_by_key(|&(row, _)| ranks[row as usize]);
    }
    assert_holds(&table, &input, &order).await;
}

proptest! {
    #![proptest_config(proptest_config(48))]

    #[test]
    fn any_table_comes_back_equal(case in cases()) {
        block_on(check(case));
    }
}
