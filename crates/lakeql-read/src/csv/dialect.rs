//! Finds a CSV file's separator and header from its first rows.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use lakeql_partition::time::Moment;

use super::quoting::Quoting;
use super::tokenizer::{Rows, is_blank};
use crate::fault::{BadQuote, Malformed, excerpt};
use crate::text::cell::Cell;
use crate::text::number::Number;
use crate::text::search::PADDING;
use crate::text::stream::Pending;
use crate::{Format, MAX_COLUMNS, Note, OptionError, ReadError, ReadOptions, Remedy};

/// In order of preference, where the first rows fit several equally well.
const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];
const SAMPLE_ROWS: usize = 24;

pub(crate) struct Dialect {
    pub(crate) quoting: Quoting,
    /// A unique name for each header field.
    pub(crate) names: Vec<String>,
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
        notes: &mut Vec<Note>,
    ) -> Result<Self, ReadError> {
        for _ in 0..options.skip_rows.unwrap_or(0) {
            if !skip_line(pending)? {
                break;
            }
        }
        if options.format.is_none()
            && matches!(pending.text[..], [b'{', b'"', ..] | [b'[', b'{', ..])
        {
            let formats = ["json", "csv"].map(|name| Remedy::Format(Some(name)));
            return Err(ReadError::ambiguous(&pending.file, "it looks like JSON", formats));
        }
        let delimiters = possible_delimiters(pending, format, options.delimiter)?;
        let sample = loop {
            let padded = [&pending.text[..], &[0; PADDING]].concat();
            let read = |&delimiter: &u8| Sample::read(&padded, delimiter, pending.is_last, options);
            match delimiters.iter().map(read).min_by_key(Sample::rank) {
                Some(sample) if sample.is_enough() || pending.is_last => break sample,
                _ => pending.extend()?,
            }
        };
        let dialect = sample.dialect(&pending.file)?;
        notes.extend(sample.doubt(&pending.file));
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

/// The separators to choose from. Consumes a `sep=` line.
fn possible_delimiters(
    pending: &mut Pending,
    format: Format,
    mut stated: Option<u8>,
) -> Result<Vec<u8>, ReadError> {
    if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, b'\r' | b'\n', ..] =
        pending.text[..]
    {
        stated = stated.or(Some(delimiter));
        skip_line(pending)?;
    }
    match stated {
        Some(delimiter) if !delimiter.is_ascii() || b"\"\r\n\0".contains(&delimiter) => {
            Err(OptionError::Delimiter.into())
        }
        Some(delimiter) => Ok(vec![delimiter]),
        // A .tsv file that has no tab is misnamed.
        None if format == Format::Tsv && pending.text.contains(&b'\t') => Ok(vec![b'\t']),
        None => Ok(DELIMITERS.to_vec()),
    }
}

/// Returns whether there was a line to skip.
fn skip_line(pending: &mut Pending) -> Result<bool, ReadError> {
    loop {
        let line_break = memchr::memchr2(b'\n', b'\r', &pending.text);
        let length = match line_break.map(|at| (at, &pending.text[at..])) {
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
    malformed: Option<BadQuote>,
}

impl SampleRow {
    fn filled(&self) -> usize {
        self.fields
            .iter()
            .rposition(|field| !field.trim_ascii().is_empty())
            .map_or(0, |last| last + 1)
    }

    fn could_be_header(&self) -> bool {
        self.filled() > 1 && (self.follows_blank || self.first_value().is_none())
    }

    /// The first field that is a number or a date, as names seldom are.
    fn first_value(&self) -> Option<&[u8]> {
        let mut fields = self.fields.iter().map(|field| field.trim_ascii());
        fields.find(|field| Number::parse(field, true).is_some() || Moment::parse(field).is_some())
    }
}

/// The first rows that are not blank, as one separator splits them.
struct Sample {
    quoting: Quoting,
    rows: Vec<SampleRow>,
    header: usize,
}

impl Sample {
    fn read(padded: &[u8], delimiter: u8, is_whole: bool, options: &ReadOptions) -> Self {
        let find_title = options.skip_rows.is_none();
        let split = |skips_spaces| {
            let quoting = Quoting { delimiter, skips_spaces, quotes: options.quotes };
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

    fn is_enough(&self) -> bool {
        self.rows.len() > 1 || self.rows.iter().any(|row| row.fields.len() > MAX_COLUMNS)
    }

    /// Why the header may be the wrong row.
    fn doubt(&self, file: &str) -> Option<Note> {
        let first = self.rows.first()?;
        Some(match self.header {
            0 => Note::new(
                format!("{file}: the header has {:?} for a name", excerpt(first.first_value()?)),
                [],
            ),
            _ => Note::new(
                format!(
                    "{file}: {:?} above the header was taken for a title",
                    excerpt(&first.fields[0])
                ),
                [Remedy::SkipRows(Some(0))],
            ),
        })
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
        if let Some(malformed) = header.malformed {
            return Err(ReadError::ambiguous(
                file,
                format!("in the header, {malformed}"),
                Malformed::Quote(malformed).remedies(),
            ));
        }
        let written = header.fields.iter().map(|field| {
            str::from_utf8(field).ok().filter(|name| !name.contains('\0')).map(str::trim)
        });
        let names = unique_names(&written.collect::<Option<Vec<_>>>().ok_or_else(|| {
            ReadError::ambiguous(file, "the header is not UTF-8", [Remedy::Encoding])
        })?);
        let trails =
            |row: &SampleRow| row.fields.len() == names.len() + 1 && row.filled() <= names.len();
        let rows_trail = !rows.is_empty() && rows.iter().all(trails);
        Ok(Dialect { quoting: self.quoting, named: header.filled(), names, rows_trail })
    }
}

/// Numbers the empty and the repeated names, and leaves the others as they are.
fn unique_names(written: &[&str]) -> Vec<String> {
    let mut taken: HashSet<String> = written.iter().map(|&name| name.to_owned()).collect();
    let mut last_numbers = HashMap::<&str, usize>::default();
    let mut names = Vec::new();
    for (index, &name) in written.iter().enumerate() {
        let base = if name.is_empty() { format!("column_{}", index + 1) } else { name.to_owned() };
        let mut is_free = if name.is_empty() {
            taken.insert(base.clone())
        } else {
            !last_numbers.contains_key(name)
        };
        let number = last_numbers.entry(name).or_insert(1);
        let mut unique = base.clone();
        while !is_free {
            *number += 1;
            unique = format!("{base}_{number}");
            is_free = taken.insert(unique.clone());
        }
        names.push(unique);
    }
    names
}

fn sample_rows(padded: &[u8], quoting: Quoting, is_whole: bool) -> Vec<SampleRow> {
    let mut reader = Rows::new(padded, quoting, 0);
    let (mut rows, mut follows_blank) = (Vec::new(), false);
    while !reader.is_done() && rows.len() < SAMPLE_ROWS {
        let (mut cells, mut unescaped) = (Vec::new(), Vec::new());
        let (_, malformed) = reader.read(&mut cells, &mut unescaped);
        let is_cut = !is_whole && (reader.is_done() || malformed == Some(BadQuote::Unclosed));
        // The rest of a header that is too wide already is not worth reading.
        if is_cut && !(rows.is_empty() && cells.len() > MAX_COLUMNS) {
            break;
        }
        if malformed.is_none() && is_blank(padded, &cells) {
            follows_blank = !rows.is_empty();
            continue;
        }
        let text = |cell: &Cell| cell.bytes(padded, &unescaped).to_vec();
        let fields = cells.iter().take(MAX_COLUMNS + 1).map(text).collect();
        rows.push(SampleRow {
            fields,
            end: reader.at,
            follows_blank: std::mem::take(&mut follows_blank),
            malformed,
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
        // Over two columns of text, one cell is as likely the header of unquoted `Doe, Jane`.
        let is_table = width > 2 || data.iter().any(|row| row.first_value().is_some());
        let is_comment = |row: &SampleRow| row.fields[0].starts_with(b"# ");
        let is_title = |row: &SampleRow| match header.follows_blank {
            _ if is_comment(row) && rows[0].filled() < header.filled() => !is_comment(header),
            true => row.filled() == 1 || row.fields.len() < header.filled(),
            false => row.filled() == 1 && is_table && (width > 2 || row.fields[0].contains(&b' ')),
        };
        let fitting = data.iter().filter(|row| row.fields.len() == width).count();
        header.could_be_header() && fitting * 2 > data.len() && titles.iter().all(is_title)
    };
    (1..rows.len()).find(is_header).unwrap_or(0)
}
