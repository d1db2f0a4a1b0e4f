//! Knows a header when it comes again, as it does in files that were joined.

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone)]
pub(super) struct Header {
    names: Vec<Vec<u8>>,
    /// The first two bytes of each name, as bits of a small filter.
    starts: [u64; 16],
}

#[derive(PartialEq, Eq)]
pub(super) enum Likeness {
    Same,
    Reordered,
    Other,
}

impl Header {
    pub(super) fn new(fields: &[Vec<u8>], delimiter: u8) -> Self {
        let names: Vec<_> = fields.iter().map(|field| bare(field).to_ascii_lowercase()).collect();
        let mut starts = [0; 16];
        for (name, next) in names.iter().zip(names.iter().cycle().skip(1)) {
            // After a short name comes a quote, or the separator and the next name.
            for start in [start_of(name), start_of(&[&name[..], &[delimiter], next].concat())] {
                starts[start / 64] |= 1 << (start % 64);
            }
        }
        Self { names, starts }
    }

    /// Whether a line starts as one of the names does. Few records do, so few need to be compared.
    #[inline(always)]
    pub(super) fn may_be(&self, line: &[u8]) -> bool {
        let start = start_of(line.strip_prefix(b"\"").unwrap_or(line));
        self.starts[start / 64] >> (start % 64) & 1 == 1 || line.starts_with(BYTE_ORDER_MARK)
    }

    /// Case, quotes and padding do not count.
    #[inline(never)]
    pub(super) fn compare<'a>(
        &self,
        fields: impl ExactSizeIterator<Item = &'a [u8]> + Clone,
    ) -> Likeness {
        let is = |field: &[u8], name: &Vec<u8>| bare(field).eq_ignore_ascii_case(name);
        let is_name = |field| self.names.iter().any(|name| is(field, name));
        let has_all = || self.names.iter().all(|name| fields.clone().any(|field| is(field, name)));
        match fields.len() == self.names.len() {
            true if fields.clone().zip(&self.names).all(|(field, name)| is(field, name)) => {
                Likeness::Same
            }
            true if fields.clone().all(is_name) && has_all() => Likeness::Reordered,
            _ => Likeness::Other,
        }
    }
}

/// Ten bits of a text's first two bytes, which are the same in any case.
#[inline(always)]
fn start_of(text: &[u8]) -> usize {
    let [first, second] = [0, 1].map(|at| usize::from(text.get(at).copied().unwrap_or(0)));
    let bits = |byte: usize| match byte {
        0x30..=0x39 => 31,
        ..0x40 => 0,
        _ => byte & 0x1f,
    };
    bits(first) << 5 | bits(second)
}

/// A joined file's byte-order mark also keeps the quotes of its first name from being read.
fn bare(field: &[u8]) -> &[u8] {
    let Some(field) = field.strip_prefix(BYTE_ORDER_MARK) else { return field.trim_ascii() };
    field.strip_prefix(b"\"").and_then(|field| field.strip_suffix(b"\"")).unwrap_or(field)
}
