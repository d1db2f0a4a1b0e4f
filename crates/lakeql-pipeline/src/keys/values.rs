//! A column's values in the form in which keys are hashed and compared.

use std::hash::BuildHasher;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type, Int64Type};
use arrow_array::{Array, BinaryArray};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DECIMAL128_MAX_PRECISION, DataType};
use foldhash::fast::FixedState;

/// Two of these compare rightly only if they come from arrays of one type.
pub(crate) struct Values {
    data: Data,
    nulls: Option<NullBuffer>,
}

enum Data {
    /// Also booleans, dates, times and floats, as integers that have their order.
    Integers(ScalarBuffer<i64>),
    Decimals(ScalarBuffer<i128>),
    Bytes(BinaryArray),
}

impl Values {
    pub(crate) fn new(array: &dyn Array) -> Result<Self, ArrowError> {
        let data = match array.data_type() {
            DataType::Float32 | DataType::Float64 => {
                let floats = cast(array, &DataType::Float64)?;
                let floats = floats.as_primitive::<Float64Type>().values();
                Data::Integers(floats.iter().copied().map(ordered_bits).collect())
            }
            DataType::Decimal32(_, scale)
            | DataType::Decimal64(_, scale)
            | DataType::Decimal128(_, scale) => {
                let wide = cast(array, &DataType::Decimal128(DECIMAL128_MAX_PRECISION, *scale))?;
                Data::Decimals(wide.as_primitive::<Decimal128Type>().values().clone())
            }
            DataType::Utf8 | DataType::Binary | DataType::Dictionary(..) => {
                Data::Bytes(cast(array, &DataType::Binary)?.as_binary().clone())
            }
            _ => Data::Integers(
                cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().values().clone(),
            ),
        };
        Ok(Self { data, nulls: array.logical_nulls().filter(|nulls| nulls.null_count() > 0) })
    }

    pub(crate) fn with_empty_as_null(self) -> Self {
        let Data::Bytes(values) = &self.data else { return self };
        let has_text = NullBuffer::from_iter(values.offsets().lengths().map(|length| length > 0));
        Self { nulls: NullBuffer::union(self.nulls.as_ref(), Some(&has_text)), ..self }
    }

    pub(crate) fn null_rows(&self) -> Vec<usize> {
        self.nulls.iter().flat_map(|nulls| Vec::from_iter((!nulls.inner()).set_indices())).collect()
    }

    pub(super) fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Mixes each row's value into its hash.
    pub(super) fn mix_into(&self, hashes: &mut [u64]) {
        fn mix(hashes: &mut [u64], values: impl Iterator<Item = u64>) {
            const GOLDEN_RATIO: u128 = 0x9e37_79b9_7f4a_7c15;
            let fold = |value: u64| {
                let product = u128::from(value) * GOLDEN_RATIO;
                product as u64 ^ (product >> 64) as u64
            };
            hashes.iter_mut().zip(values).for_each(|(hash, own)| *hash = fold(fold(*hash ^ own)));
        }
        let hasher = FixedState::default();
        match &self.data {
            Data::Integers(values) => mix(hashes, values.iter().map(|&value| value as u64)),
            Data::Decimals(values) => mix(hashes, values.iter().map(|own| hasher.hash_one(own))),
            Data::Bytes(values) => {
                mix(hashes, (0..values.len()).map(|row| hasher.hash_one(values.value(row))));
            }
        }
    }

    /// Appends bytes that compare as the values do. The row must not be null.
    pub(super) fn write(&self, row: usize, out: &mut Vec<u8>) {
        match &self.data {
            Data::Integers(values) => out.extend((values[row] ^ i64::MIN).to_be_bytes()),
            Data::Decimals(values) => out.extend((values[row] ^ i128::MIN).to_be_bytes()),
            Data::Bytes(values) => out.extend_from_slice(values.value(row)),
        }
    }

    /// The bytes of one value, as [`write`](Self::write) gives them.
    pub(crate) fn bytes(&self, row: usize) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        (!self.is_null(row)).then(|| self.write(row, &mut bytes))?;
        Some(bytes)
    }
}

/// As in SQL, the two zeros are equal, and so are all NaNs, which are greatest.
fn ordered_bits(value: f64) -> i64 {
    let bits = (value + 0.0).to_bits() as i64;
    match bits {
        _ if value.is_nan() => i64::MAX,
        ..0 => bits ^ i64::MAX,
        _ => bits,
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::Float64Array;

    use super::*;

    #[test]
    fn floats_compare_as_in_sql() {
        let floats = [f64::NEG_INFINITY, -1.5, -0.0, 0.0, 2.0, f64::INFINITY, f64::NAN, -f64::NAN];
        let values = Values::new(&Float64Array::from(floats.to_vec())).unwrap();
        let mut bytes = Vec::from_iter((0..floats.len()).map(|row| values.bytes(row)));
        assert!(bytes.is_sorted());
        bytes.dedup();
        assert_eq!(bytes.len(), floats.len() - 2);
    }
}
