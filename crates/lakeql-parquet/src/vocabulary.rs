//! Numbers the values of a text column that has few of them, once for the whole load.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_schema::{DataType, Fields};
use foldhash::HashMap;

use crate::sync::lock;

const MAX_WORDS: usize = 8192;
const MAX_WORD_BYTES: usize = 256;
const BYTES_PER_ENTRY: usize = 48;

/// One for each text column, nested ones too, in the order of the schema.
pub(crate) fn vocabularies(fields: &Fields, bytes: usize) -> Vec<Vocabulary> {
    let count: usize = fields.iter().map(|field| text_columns(field.data_type())).sum();
    let new = |_| Vocabulary {
        words: Mutex::new(Words {
            codes: HashMap::default(),
            // A builder's usual 5 KiB add up over thousands of columns.
            list: StringBuilder::with_capacity(0, 0),
            bytes: 0,
            snapshot: None,
        }),
        max_bytes: bytes / count,
        is_full: AtomicBool::new(false),
    };
    (0..count).map(new).collect()
}

pub(crate) fn text_columns(data_type: &DataType) -> usize {
    match data_type {
        DataType::Utf8 | DataType::Dictionary(..) => 1,
        DataType::Struct(fields) => {
            fields.iter().map(|field| text_columns(field.data_type())).sum()
        }
        DataType::List(item) | DataType::Map(item, _) => text_columns(item.data_type()),
        _ => 0,
    }
}

pub(crate) struct Vocabulary {
    words: Mutex<Words>,
    max_bytes: usize,
    /// From then on the column is packed as plain text.
    is_full: AtomicBool,
}

struct Words {
    codes: HashMap<Box<str>, i16>,
    list: StringBuilder,
    bytes: usize,
    snapshot: Option<ArrayRef>,
}

impl Vocabulary {
    #[cold]
    fn add(&self, word: &str) -> Option<i16> {
        let mut words = lock(&self.words);
        if let Some(&code) = words.codes.get(word) {
            return Some(code);
        }
        words.bytes += word.len() + BYTES_PER_ENTRY;
        if words.codes.len() == MAX_WORDS
            || word.len() > MAX_WORD_BYTES
            || words.bytes > self.max_bytes
        {
            self.is_full.store(true, Relaxed);
            return None;
        }
        let code = words.codes.len() as i16;
        words.codes.insert(word.into(), code);
        words.list.append_value(word);
        words.snapshot = None;
        Some(code)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.is_full.load(Relaxed)
    }

    /// Every word so far, by its code.
    pub(crate) fn words(&self) -> ArrayRef {
        let Words { snapshot, list, .. } = &mut *lock(&self.words);
        snapshot.get_or_insert_with(|| Arc::new(list.finish_cloned())).clone()
    }
}

/// One thread's copy of the codes that it has met, which needs no lock.
pub(crate) struct Coder<'a> {
    shared: &'a Vocabulary,
    /// A word of under 16 bytes is its own key, with its length in the top byte.
    short: HashMap<u128, i16>,
    long: HashMap<Box<str>, i16>,
    /// The last Arrow dictionary, and the code of each of its values.
    dictionary: Option<(ArrayRef, Vec<i16>)>,
}

impl<'a> Coder<'a> {
    pub(crate) fn new(shared: &'a Vocabulary) -> Self {
        Self { shared, short: HashMap::default(), long: HashMap::default(), dictionary: None }
    }

    /// A code for each row, unless the column has too many values. A null's code is arbitrary.
    pub(crate) fn codes(&mut self, array: &dyn Array) -> Option<Vec<i16>> {
        if self.shared.is_full() {
            return None;
        }
        let Some(dictionary) = array.as_dictionary_opt::<Int32Type>() else {
            return self.plain_codes(array.as_string());
        };
        let values = dictionary.values();
        let known = self.dictionary.take().filter(|(known, _)| Arc::ptr_eq(known, values));
        let entry =
            known.or_else(|| Some((values.clone(), self.plain_codes(values.as_string())?)))?;
        let (_, codes) = self.dictionary.insert(entry);
        Some(
            dictionary
                .keys()
                .values()
                .iter()
                .map(|&key| codes.get(key as usize).copied().unwrap_or(0))
                .collect(),
        )
    }

    fn plain_codes(&mut self, strings: &StringArray) -> Option<Vec<i16>> {
        let bytes = strings.value_data();
        let mut codes = vec![0; strings.len()];
        for (row, (code, ends)) in
            codes.iter_mut().zip(strings.value_offsets().array_windows::<2>()).enumerate()
        {
            let (start, length) = (ends[0] as usize, (ends[1] - ends[0]) as usize);
            let window = bytes[start..].first_chunk::<16>().filter(|_| length < 16);
            let key = window.map(|window| {
                (u128::from_le_bytes(*window) & ((1 << (8 * length)) - 1)) | (length as u128) << 120
            });
            *code = match key.and_then(|key| self.short.get(&key)) {
                Some(&code) => code,
                None => self.uncached_code(strings.value(row), key)?,
            };
        }
        Some(codes)
    }

    #[inline(never)]
    fn uncached_code(&mut self, word: &str, short_key: Option<u128>) -> Option<i16> {
        if let Some(&code) = self.long.get(word).filter(|_| short_key.is_none()) {
            return Some(code);
        }
        let code = self.shared.add(word)?;
        match short_key {
            Some(key) => self.short.insert(key, code),
            None => self.long.insert(word.into(), code),
        };
        Some(code)
    }
}
