//! Finds a CSV file's separator and header from its first rows.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::quoting::Quoting;
use super::tokenizer::{Rows, is_blank};
use crate::error::excerpt;
use crate::text::cell::Cell;
use crate::text::search::PADDING;
use crate::text::stream::Pending;
use crate::{Format, MAX_COLUMNS, ReadError, ReadOptions};

/// In order of preference, where the first rows fit several equally well.
const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];
const SAMPLE_ROWS: usize = 24;

pub(crate) struct Dialect {
    pub(crate) quoting: Quoting,
    /// A unique name for each header field.
    pub(super) names: Vec<String>,
    /// The number of header fields before any trailing separators.
    pub(super) named: usize,
    /// Whether the rows end with a separator that the header lacks.
    rows_trail: bool,
}

impl Dialect {
    /// Consumes everything up to the first record.
    pub(crate) fn read_header(
        pending: &mut Pending,
        format: Format,
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self, ReadError> {
        for _ in 0..options.skip_rows.unwrap_or(0) {
            if !skip_line(pending)? {
                break;
            }
        }
        let mut stated = options.delimiter;
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, b'\r' | b'\n', ..] =
            pending.text[..]
        {
            stated = stated.or(Some(delimiter));
            skip_line(pending)?;
        }
        let delimiters = match stated.or((format == Format::Tsv).then_some(b'\t')) {
            Some(delimiter) if !delimiter.is_ascii() || b"\"\r\n\0".contains(&delimiter) => {
                return Err(ReadError::format(
                    &pending.file,
                    "the separator must be an ASCII character other than a quote",
                ));
            }
            // A .tsv file that has no tab is misnamed.
            Some(delimiter) if stated.is_some() || pending.text.contains(&b'\t') => vec![delimiter],
            _ => DELIMITERS.to_vec(),
        };

        let sample = loop {
            let padded = [&pending.text[..], &[0; PADDING]].concat();
            let find_title = options.skip_rows.is_none();
            let read =
                |&delimiter: &u8| Sample::read(&padded, delimiter, pending.is_last, find_title);
            match delimiters.iter().map(read).min_by_key(Sample::rank) {
                Some(sample) if sample.rows.len() > 1 || pending.is_last => break sample,
                _ => pending.extend()?,
            }
        };
        let dialect = sample.dialect(&pending.file)?;
        if let Some(title) = sample.rows[..sample.header].first() {
            notes.push(format!(
                "{}: {:?} above the header was taken for a title; --skip-rows 0 makes it the header",
                pending.file,
                excerpt(&title.fields[0]),
            ));
        }
        let header_end = sample.rows.get(sample.header).map_or(usize::MAX, |header| header.end);
        pending.take(header_end.min(pending.text.len()));
        Ok(dialect)
    }

    /// Whether a row differs from the header only in trailing separators.
    pub(super) fn allows_uneven(&self, row: &[Cell]) -> bool {
        match row.get(self.names.len()..) {
            Some(extra) => self.rows_trail && matches!(extra, [cell] if cell.is_null()),
            None => row.len() >= self.named,
        }
    }
}

/// Returns whether there was a line to skip.
fn skip_line(pending: &mut Pending) -> Result<bool, ReadError> {
    loop {
        let length = match memchr::memchr2(b'\n', b'\r', &pending.text)
            .map(|at| (at, &pending.text[at..]))
        {
            Some((at, [b'\r', b'\n', ..])) => at + 2,
            Some((at, [_, _, ..])) => at + 1,
            _ if pending.is_last => pending.text.len(),
            _ => {
                pending.extend()?;
                continue;
            }
        };
        return Ok(!pending.take(length).is_empty());
    }
}

struct SampleRow {
    fields: Vec<Vec<u8>>,
    end: usize,
    follows_blank: bool,
}

impl SampleRow {
    fn filled(&self) -> usize {
        self.fields
            .iter()
            .rposition(|field| !field.trim_ascii().is_empty())
            .map_or(0, |last| last + 1)
    }

    fn could_be_header(&self) -> bool {
        let is_number = |field: &Vec<u8>| fast_float2::parse::<f64, _>(field.trim_ascii()).is_ok();
        self.filled() > 1 && (self.follows_blank || !self.fields.iter().any(is_number))
    }
}

/// The first rows that are not blank, as one separator splits them.
struct Sample {
    quoting: Quoting,
    rows: Vec<SampleRow>,
    header: usize,
}

impl Sample {
    fn read(padded: &[u8], delimiter: u8, is_whole: bool, find_title: bool) -> Self {
        let split = |skips_spaces| {
            let quoting = Quoting { delimiter, skips_spaces };
            let rows = sample_rows(padded, quoting, is_whole);
            Self { quoting, header: if find_title { title_rows(&rows) } else { 0 }, rows }
        };
        let sample = split(false);
        let is_spaced = sample.rows.get(sample.header).is_some_and(|header| {
            header.filled() > 1
                && header.fields[1..header.filled()].iter().all(|name| name.starts_with(b" "))
        });
        if is_spaced { split(true) } else { sample }
    }

    /// Lower is likelier.
    fn rank(&self) -> impl Ord + use<> {
        let rows = &self.rows[self.header..];
        let width = rows.first().map_or(0, |header| header.fields.len());
        let even = rows.iter().filter(|row| {
            row.fields.len().abs_diff(width) <= usize::from(row.filled() < row.fields.len())
        });
        let is_mostly_even = even.count() * 3 >= rows.len() * 2;
        match width {
            ..=1 => (2, 0, Reverse(usize::from(self.quoting.delimiter == b','))),
            _ => (u8::from(!is_mostly_even), self.header, Reverse(width)),
        }
    }

    fn dialect(&self, file: &str) -> Result<Dialect, ReadError> {
        let Some((header, rows)) = self.rows[self.header..].split_first() else {
            return Ok(Dialect {
                quoting: self.quoting,
                names: Vec::new(),
                named: 0,
                rows_trail: false,
            });
        };
        if header.fields.len() > MAX_COLUMNS {
            return Err(ReadError::TooManyColumns(None));
        }
        let mut taken = HashSet::default();
        let mut names = Vec::new();
        for (index, field) in header.fields.iter().enumerate() {
            let name = str::from_utf8(field).ok().filter(|name| !name.contains('\0')).ok_or_else(
                || {
                    ReadError::format(
                        file,
                        "the header is not UTF-8; name its encoding, as in --encoding windows-1252",
                    )
                },
            )?;
            let base = match name.trim() {
                "" => format!("column_{}", index + 1),
                name => name.to_owned(),
            };
            let is_written =
                |name: &str| header.fields.iter().any(|field| field == name.as_bytes());
            let mut name = base.clone();
            for number in 2.. {
                if (name == base || !is_written(&name)) && taken.insert(name.clone()) {
                    break;
                }
                name = format!("{base}_{number}");
            }
            names.push(name);
        }
        let trails =
            |row: &SampleRow| row.fields.len() == names.len() + 1 && row.filled() <= names.len();
        let rows_trail = !rows.is_empty() && rows.iter().all(trails);
        Ok(Dialect { quoting: self.quoting, named: header.filled(), names, rows_trail })
    }
}

fn sample_rows(padded: &[u8], quoting: Quoting, is_whole: bool) -> Vec<SampleRow> {
    let mut reader = Rows::new(padded, quoting, 0);
    let (mut rows, mut follows_blank) = (Vec::new(), false);
    while !reader.is_done() && rows.len() < SAMPLE_ROWS {
        let (mut cells, mut unescaped) = (Vec::new(), Vec::new());
        reader.read(&mut cells, &mut unescaped);
        if reader.is_done() && !is_whole {
            break;
        }
        if is_blank(padded, &cells) {
            follows_blank = !rows.is_empty();
            continue;
        }
        let text = |cell: &Cell| match (cell.start as usize).checked_sub(padded.len()) {
            Some(start) => unescaped[start..][..cell.len()].to_vec(),
            None => padded[cell.start as usize..][..cell.len()].to_vec(),
        };
        let fields = cells.iter().take(MAX_COLUMNS + 1).map(text).collect();
        rows.push(SampleRow {
            fields,
            end: reader.at,
            follows_blank: std::mem::take(&mut follows_blank),
        });
    }
    rows
}

/// The number of rows above the header. When in doubt there are none: a row of the wrong width
/// is then an error, where a header taken for a title would go unnoticed.
fn title_rows(rows: &[SampleRow]) -> usize {
    let is_header = |index: &usize| {
        let (titles, header, data) = (&rows[..*index], &rows[*index], &rows[index + 1..]);
        let width = header.fields.len();
        let is_title = |row: &SampleRow| match header.follows_blank {
            true => row.filled() == 1 || row.fields.len() < header.filled(),
            // With two columns, a lone word above is as likely the header of unquoted text.
            false => row.filled() == 1 && (width > 2 || row.fields[0].contains(&b' ')),
        };
        let fitting = data.iter().filter(|row| row.fields.len() == width).count();
        header.could_be_header() && fitting * 2 > data.len() && titles.iter().all(is_title)
    };
    (1..rows.len()).find(is_header).unwrap_or(0)
}
