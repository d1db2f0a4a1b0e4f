//! Columns of geometries.

use arrow_array::{Array, BinaryArray};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};

use super::column::Column;

/// Converts a column of WKT, WKB or GeoJSON to the WKB that GeoParquet stores. A row that holds no
/// [`Geometry`](crate::Geometry) becomes null, as does one that no longer fits in the 2 GiB of a
/// binary array.
pub fn geometries_to_wkb(array: &dyn Array) -> BinaryArray {
    const PLANE_POINT_BYTES: usize = 21;
    let column = Column::new(array);
    let mut bytes = Vec::with_capacity(array.len() * PLANE_POINT_BYTES);
    let mut nulls = NullBufferBuilder::new(array.len());
    let offsets = OffsetBuffer::from_lengths((0..array.len()).map(|row| {
        let start = bytes.len();
        if let Some(geometry) = column.scalar(row).geometry() {
            geometry.write_wkb(&mut bytes);
        }
        if i32::try_from(bytes.len()).is_err() {
            bytes.truncate(start);
        }
        nulls.append(bytes.len() > start);
        bytes.len() - start
    }));
    BinaryArray::new(offsets, bytes.into(), nulls.finish())
}
