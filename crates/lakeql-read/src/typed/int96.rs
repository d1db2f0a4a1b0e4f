//! INT96 has both a longer range and a finer unit than 64 bits, so only its values tell which to keep.

use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{ArrayRef, RecordBatch, make_array};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::Type as PhysicalType;
use parquet::errors::Result;

use super::pacing::GroupColumns;
use super::pages::Pages;
use crate::options::ChunkSize;
use crate::source::stored::Stored;

/// What one leaf column's values have shown.
#[derive(Clone, Copy, Default)]
pub(super) struct Needs {
    pub(super) nanos: bool,
    /// Years that 64 bits of nanoseconds cannot reach, as in 9999-12-31.
    pub(super) range: bool,
}

/// The needs of each leaf, from reading the INT96 columns among `leaves` in both units.
pub(super) fn needs(
    file: &Stored,
    leaves: &[usize],
    in_micros: &ArrowReaderMetadata,
    in_nanos: impl FnOnce() -> ArrowReaderMetadata,
) -> Result<Vec<Needs>> {
    let schema = in_micros.parquet_schema();
    let mut needs = vec![Needs::default(); schema.num_columns()];
    let is_int96 = |leaf: usize| schema.column(leaf).physical_type() == PhysicalType::INT96;
    let root = |leaf| schema.get_column_root_idx(leaf);
    // Whole top-level columns, since half of a map cannot be read.
    let roots: Vec<usize> =
        leaves.iter().copied().filter(|&leaf| is_int96(leaf)).map(root).collect();
    if roots.is_empty() {
        return Ok(needs);
    }
    let read_leaves: Vec<usize> =
        (0..needs.len()).filter(|&leaf| roots.contains(&root(leaf))).collect();
    let in_nanos = in_nanos();
    for (index, group) in in_micros.metadata().row_groups().iter().enumerate() {
        let read = |metadata: &ArrowReaderMetadata| {
            let ChunkSize { batch_bytes, max_bytes } = ChunkSize::default();
            let pages = Pages::streamed(file, group, &read_leaves, max_bytes);
            let columns = GroupColumns {
                metadata: metadata.clone(),
                group: index,
                leaves: read_leaves[..].into(),
                pages,
            };
            columns.batches(0..usize::try_from(group.num_rows()).unwrap_or(0), 8192, batch_bytes)
        };
        for (nanos, micros) in read(&in_nanos).zip(read(in_micros)) {
            let arrays = leaves_of(&nanos?).into_iter().zip(leaves_of(&micros?));
            for (&leaf, (nanos, micros)) in read_leaves.iter().zip(arrays) {
                if is_int96(leaf) {
                    needs[leaf].observe(&nanos, &micros);
                }
            }
        }
    }
    Ok(needs)
}

impl Needs {
    fn observe(&mut self, nanos: &ArrayRef, micros: &ArrayRef) {
        let nanos = nanos.as_primitive_opt::<TimestampNanosecondType>().into_iter().flatten();
        let micros = micros.as_primitive_opt::<TimestampMicrosecondType>().into_iter().flatten();
        for (nanos, micros) in nanos.flatten().zip(micros.flatten()) {
            let (whole, overflows) = micros.overflowing_mul(1000);
            self.nanos |= nanos != whole;
            self.range |= overflows;
        }
    }
}

fn leaves_of(batch: &RecordBatch) -> Vec<ArrayRef> {
    fn within(array: ArrayRef) -> Vec<ArrayRef> {
        match array.to_data().child_data() {
            [] => vec![array],
            children => children.iter().cloned().map(make_array).flat_map(within).collect(),
        }
    }
    batch.columns().iter().cloned().flat_map(within).collect()
}
