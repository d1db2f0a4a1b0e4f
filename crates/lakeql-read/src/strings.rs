//! Builds string arrays with a vectorised check of their UTF-8. This is lakeql's only `unsafe`.

use arrow_array::{BinaryArray, StringArray};
use arrow_schema::ArrowError;

/// As [`StringArray::try_from_binary`], and several times quicker on text that is not ASCII.
pub fn into_strings(binary: BinaryArray) -> Result<StringArray, ArrowError> {
    let bytes = binary.value_data();
    let is_valid = bytes.is_ascii()
        || simdutf8::basic::from_utf8(bytes).is_ok_and(|text| {
            binary.value_offsets().iter().all(|&offset| text.is_char_boundary(offset as usize))
        });
    if !is_valid {
        return StringArray::try_from_binary(binary);
    }
    let (offsets, bytes, nulls) = binary.into_parts();
    #[allow(unsafe_code)]
    // SAFETY: the parts come from a valid binary array. All that a string array asks beyond that,
    // valid UTF-8 with every offset between two characters, is checked above.
    Ok(unsafe { StringArray::new_unchecked(offsets, bytes, nulls) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_split_between_two_values_is_refused() {
        let (whole, halves): ([&[u8]; 2], [&[u8]; 2]) = ([b"K", b"\xc3\xb6"], [b"K\xc3", b"\xb6"]);
        assert_eq!(into_strings(BinaryArray::from_iter_values(whole)).unwrap().value(1), "ö");
        assert!(into_strings(BinaryArray::from_iter_values(halves)).is_err());
    }
}
