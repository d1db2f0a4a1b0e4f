//! Sets apart the bytes of a text that are not UTF-8.

/// Overwrites them with `?`, so that the other records can still be read. Returns where they were.
pub(super) fn mask_invalid(text: &mut [u8]) -> Vec<usize> {
    let mut positions = Vec::new();
    let mut from = 0;
    while let Err(error) = simdutf8::compat::from_utf8(&text[from..]) {
        from += error.valid_up_to();
        text[from] = b'?';
        positions.push(from);
    }
    positions
}

/// Whether most of what is not ASCII is UTF-8. In any other encoding, next to none of it is.
pub(super) fn is_mostly_valid(text: &[u8]) -> bool {
    // The text may end within a character.
    let valid =
        simdutf8::compat::from_utf8(text).map_or_else(|error| error.valid_up_to(), str::len);
    if valid + 4 > text.len() && !text[..valid].is_ascii() {
        return true;
    } else if text.is_ascii() {
        return false;
    }
    let (mut valid, mut invalid) = (0, 0);
    for chunk in text.utf8_chunks() {
        valid += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
        invalid += usize::from(!chunk.invalid().is_empty());
    }
    valid >= invalid.max(1)
}
