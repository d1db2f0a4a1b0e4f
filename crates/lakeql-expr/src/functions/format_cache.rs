//! Prints each day or hour once, however many rows and batches it appears in.

use std::sync::{Arc, PoisonError, RwLock};

use arrow_array::builder::{ArrayBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int32Array, StringArray};
use arrow_schema::ArrowError;
use foldhash::HashMap;

use crate::engine::{Column, Rows};
use crate::error::overflow;
use crate::types::Type;

/// The dense table covers 180 years of days, or 7 years of hours, either side of the first bucket.
const DENSE_SPAN: usize = 1 << 17;
/// The table starts afresh when it holds this many buckets, or this many bytes of text.
const MAX_BUCKETS: usize = 1 << 18;
const MAX_TEXT: usize = 1 << 24;
const UNKNOWN: i32 = -1;

type Printer = dyn Fn(i64) -> Option<String> + Send + Sync;

pub(super) struct FormatCache {
    print: Box<Printer>,
    table: RwLock<Table>,
}

/// Maps a bucket to a code, which is an index into `texts`.
struct Table {
    first: i64,
    dense: Vec<i32>,
    /// Buckets beyond `dense`, such as the day 9999-12-31.
    outliers: HashMap<i64, i32>,
    codes: HashMap<String, i32>,
    builder: StringBuilder,
    texts: ArrayRef,
}

impl FormatCache {
    pub(super) fn new(print: Box<Printer>) -> Self {
        Self { print, table: RwLock::new(Table::new()) }
    }

    pub(super) fn format(&self, buckets: &Column, rows: &Rows<'_>) -> Result<Column, ArrowError> {
        let buckets = buckets.expand(rows.len)?;
        let buckets = buckets.as_primitive::<Int64Type>().values();
        let table = self.table.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(codes) = table.known_codes(buckets, rows) {
            return Column::lookup(&table.texts, Int32Array::new(codes.into(), rows.nulls()));
        }
        drop(table);
        let mut table = self.table.write().unwrap_or_else(PoisonError::into_inner);
        if table.outliers.len() > MAX_BUCKETS || table.builder.values_slice().len() > MAX_TEXT {
            *table = Table::new();
        }
        let learn = |(row, bucket): (usize, &i64)| {
            if rows.wants(row) { table.learn(*bucket, &self.print) } else { 0 }
        };
        let codes: Vec<_> = buckets.iter().enumerate().map(learn).collect();
        table.texts = Arc::new(table.builder.finish_cloned());
        let rows = rows.without_failures(&|row| codes[row] == UNKNOWN, Some(&overflow(Type::Date)));
        Column::lookup(&table.texts, Int32Array::new(codes.into(), rows.nulls()))
    }
}

impl Table {
    fn new() -> Self {
        Self {
            first: 0,
            dense: Vec::new(),
            outliers: HashMap::default(),
            codes: HashMap::default(),
            builder: StringBuilder::new(),
            texts: Arc::new(StringArray::new_null(0)),
        }
    }

    fn slot(&self, bucket: i64) -> usize {
        usize::try_from(bucket.wrapping_sub(self.first).cast_unsigned()).unwrap_or(usize::MAX)
    }

    /// The code of each row, unless some bucket is new.
    fn known_codes(&self, buckets: &[i64], rows: &Rows<'_>) -> Option<Vec<i32>> {
        let dense_code =
            |bucket: &i64| self.dense.get(self.slot(*bucket)).copied().unwrap_or(UNKNOWN);
        let mut codes: Vec<_> = buckets.iter().map(dense_code).collect();
        if codes.iter().fold(0, |bits, code| bits | code) == UNKNOWN {
            for (row, code) in codes.iter_mut().enumerate().filter(|(_, code)| **code == UNKNOWN) {
                *code = if rows.wants(row) { *self.outliers.get(&buckets[row])? } else { 0 };
            }
        }
        Some(codes)
    }

    /// The code of a bucket, or `UNKNOWN` if it cannot be printed.
    fn learn(&mut self, bucket: i64, print: &Printer) -> i32 {
        if self.dense.is_empty() {
            self.first = bucket.wrapping_sub(DENSE_SPAN as i64 / 2);
            self.dense = vec![UNKNOWN; DENSE_SPAN];
        }
        let slot = self.slot(bucket);
        let known = self.dense.get(slot).or_else(|| self.outliers.get(&bucket));
        if let Some(&code @ 0..) = known {
            return code;
        }
        let has_room =
            |text: &String| self.builder.values_slice().len() + text.len() <= i32::MAX as usize;
        let Some(text) = print(bucket).filter(has_room) else { return UNKNOWN };
        let code = *self.codes.entry(text).or_insert_with_key(|text| {
            self.builder.append_value(text);
            self.builder.len() as i32 - 1
        });
        match self.dense.get_mut(slot) {
            Some(entry) => *entry = code,
            None => _ = self.outliers.insert(bucket, code),
        }
        code
    }
}
