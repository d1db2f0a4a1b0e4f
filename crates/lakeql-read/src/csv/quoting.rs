//! Where quoted fields, and so rows, begin and end.
//!
//! A quote opens a field only at the field's start. Anywhere else it is text, as in `5" nail`.

use memchr::{memchr, memchr_iter, memchr2, memmem, memrchr_iter, memrchr2};

use crate::cells::search::{equals, mask};
use crate::options::ReadOptions;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Quoting {
    pub(crate) delimiter: u8,
    /// Whether spaces after a separator belong to it.
    pub(crate) skips_spaces: bool,
    /// As [`ReadOptions::quotes`].
    pub(crate) quotes: Option<bool>,
    /// As [`ReadOptions::backslash_escapes`].
    pub(crate) escapes: Option<bool>,
}

impl Quoting {
    /// `start` is the text's first rows.
    pub(super) fn new(
        delimiter: u8,
        skips_spaces: bool,
        options: &ReadOptions,
        start: &[u8],
    ) -> Self {
        let mut quoting = Self {
            delimiter,
            skips_spaces,
            quotes: options.quotes,
            escapes: options.backslash_escapes,
        };
        // A dump that encloses its fields escapes the quotes within them. Any other leaves them bare.
        let encloses = || start.starts_with(b"\"") || memmem::find(start, b"\\\"").is_some();
        if quoting.escapes == Some(true) && quoting.is_for_dumps() && quoting.quotes.is_none() {
            quoting.quotes = Some(encloses());
        }
        quoting
    }

    /// Whether the separator is one that databases use without quotes.
    pub(super) fn is_for_dumps(self) -> bool {
        matches!(self.delimiter, b'\t' | 1)
    }

    pub(super) fn last_row_end(self, mut text: &[u8]) -> Option<usize> {
        loop {
            text = &text[..=memrchr2(b'\n', b'\r', text)?];
            // A lone quote after ordinary text either closes a field or is stray. No field is open
            // after it, so the search need not start from the first row.
            let leaves_none_open = |&at: &usize| {
                let is_ordinary = |byte| !matches!(byte, b'"' | b' ') && !self.ends_field(byte);
                at > 0 && is_ordinary(text[at - 1]) && text[at + 1] != b'"'
            };
            let from = memrchr_iter(b'"', text).find(leaves_none_open).map_or(0, |at| at + 1);
            match self.last_row_end_from(text, from) {
                None => text = &text[..from],
                end => return end,
            }
        }
    }

    /// The end of the last row that ends after `at`, where no field is open.
    fn last_row_end_from(self, text: &[u8], mut at: usize) -> Option<usize> {
        let mut end = None;
        loop {
            let quote = next_quote(text, at);
            let unquoted = &text[at..quote.unwrap_or(text.len())];
            end = memrchr2(b'\n', b'\r', unquoted).map(|newline| at + newline + 1).or(end);
            let Some(quote) = quote else { return end };
            at = match self.opens_field(&text[..quote]).then(|| closing_quote(text, quote)) {
                Some(Some((closing, _))) if self.is_stray(text, quote, closing) => {
                    line_end(text, quote)
                }
                Some(Some((closing, _))) => closing + 1,
                Some(None) => return end,
                None => quote + 1,
            };
        }
    }

    #[inline(always)]
    pub(super) fn has_quotes(self) -> bool {
        self.quotes != Some(false)
    }

    /// Whether the quote that would close the one at `opening` rather opens a field of a later row.
    #[inline]
    pub(super) fn is_stray(self, text: &[u8], opening: usize, closing: usize) -> bool {
        let next = text[closing + 1..].iter().find(|&&byte| byte != b' ');
        next.is_some_and(|&byte| !self.ends_field(byte))
            && line_end(&text[..closing], opening) < closing
            && self.opens_field(&text[..closing])
    }

    /// Databases write tab-separated text without quoting, so two stray quotes can join its rows.
    pub(super) fn may_have_joined_rows(self, row: &[u8], width: usize) -> bool {
        let is_whole = |line: &[u8]| {
            let fields = memchr_iter(b'\t', line).count() + 1;
            fields == width || (fields == width + 1 && line.ends_with(b"\t"))
        };
        let lines = row.split(|byte| matches!(byte, b'\n' | b'\r'));
        self.delimiter == b'\t'
            && self.quotes.is_none()
            && width > 1
            && memchr2(b'\n', b'\r', row).is_some()
            && lines.filter(|line| !line.is_empty()).all(is_whole)
    }

    fn opens_field(self, before: &[u8]) -> bool {
        let last = before.iter().rfind(|&&byte| !(self.skips_spaces && byte == b' '));
        self.has_quotes() && last.is_none_or(|&byte| self.ends_field(byte))
    }

    pub(super) fn ends_field(self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r'
    }
}

pub(super) fn line_end(text: &[u8], at: usize) -> usize {
    memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |length| at + length)
}

/// The quote that closes the one at `opening`, and whether doubled quotes lie between them.
#[inline]
pub(super) fn closing_quote(text: &[u8], opening: usize) -> Option<(usize, bool)> {
    let (mut at, mut has_escapes) = (opening + 1, false);
    loop {
        at = next_quote(text, at)?;
        if text.get(at + 1) != Some(&b'"') {
            return Some((at, has_escapes));
        }
        (at, has_escapes) = (at + 2, true);
    }
}

/// Most fields are short, and then a call to `memchr` costs more than the search.
#[inline(always)]
pub(super) fn next_quote(text: &[u8], at: usize) -> Option<usize> {
    let near = text[at..].first_chunk().map_or(0, |block| mask(block, |lanes| equals(lanes, b'"')));
    match near {
        0 => Some(at + memchr(b'"', &text[at..])?),
        quotes => Some(at + quotes.trailing_zeros() as usize),
    }
}
