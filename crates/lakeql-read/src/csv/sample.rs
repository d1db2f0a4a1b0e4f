//! What a CSV file's first rows look like, when one separator splits them.

use std::cmp::Reverse;
use std::net::Ipv4Addr;

use super::quoting::Quoting;
use super::repeats::{Header, Likeness};
use super::rows::{Rows, is_blank};
use crate::cells::cell::Cell;
use crate::cells::value::field_evidence;
use crate::evidence::Evidence;
use crate::fault::BadQuote;
use crate::limits::MAX_COLUMNS;
use crate::options::ReadOptions;

const SAMPLE_ROWS: usize = 24;

/// What a field looks like. A name is nearly always a word.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    Empty,
    Word,
    Year,
    Number,
    Time,
    Boolean,
    /// A URL, a UUID, or an address of mail or of a host.
    Address,
}

impl Look {
    fn of(field: &[u8]) -> Self {
        let (evidence, text) = (field_evidence(field), String::from_utf8_lossy(field.trim_ascii()));
        let is_uuid =
            text.len() == 36 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        let is_mail = text.split_once('@').is_some_and(|(user, host)| {
            !user.is_empty()
                && host.contains('.')
                && !text.contains(' ')
                && !user.ends_with("odata")
        });
        match evidence {
            _ if evidence.only(Evidence::NONE) => Self::Empty,
            _ if text.len() == 4 && matches!(text.parse(), Ok(1900..=2100)) => Self::Year,
            _ if evidence.has(Evidence::NUMBER)
                || text.bytes().all(|byte| byte.is_ascii_digit()) =>
            {
                Self::Number
            }
            _ if evidence.has(Evidence::TIME) => Self::Time,
            _ if evidence.has(Evidence::BOOLEAN) => Self::Boolean,
            _ if is_uuid || is_mail || text.starts_with("http") && text.contains("://") => {
                Self::Address
            }
            _ if text.parse::<Ipv4Addr>().is_ok() => Self::Address,
            _ => Self::Word,
        }
    }

    fn is_value(self) -> bool {
        !matches!(self, Self::Empty | Self::Word)
    }
}

pub(super) struct SampleRow {
    pub(super) fields: Vec<Vec<u8>>,
    /// Where the next row may start.
    pub(super) next: usize,
    follows_blank: bool,
    /// Whether it is the first row again.
    is_repeat: bool,
    pub(super) bad_quote: Option<BadQuote>,
}

impl SampleRow {
    pub(super) fn filled(&self) -> usize {
        self.fields
            .iter()
            .rposition(|field| !field.trim_ascii().is_empty())
            .map_or(0, |last| last + 1)
    }

    fn could_be_header(&self) -> bool {
        self.filled() > 1 && (self.follows_blank || self.first_value().is_none())
    }

    /// The first field that is a number, a date or the like, as names seldom are.
    fn first_value(&self) -> Option<&[u8]> {
        self.fields.iter().map(|field| field.trim_ascii()).find(|field| Look::of(field).is_value())
    }
}

/// The first rows that are neither blank nor comments.
pub(super) struct Sample {
    pub(super) quoting: Quoting,
    pub(super) rows: Vec<SampleRow>,
    /// The number of rows that are a title.
    pub(super) titles: usize,
}

impl Sample {
    pub(super) fn read(
        padded: &[u8],
        delimiter: u8,
        is_whole: bool,
        options: &ReadOptions,
    ) -> Self {
        let has_header = options.header.unwrap_or(options.columns.is_none());
        let find_title = options.skip_rows.is_none() && has_header;
        let comment =
            options.comment.as_deref().filter(|start| !start.is_empty()).map(str::as_bytes);
        let split = |skips_spaces| {
            let quoting = Quoting::new(delimiter, skips_spaces, options, padded);
            let rows = sample_rows(padded, quoting, comment, is_whole);
            Self { quoting, titles: if find_title { title_rows(&rows) } else { 0 }, rows }
        };
        let sample = split(false);
        let is_spaced = sample.first().is_some_and(|header| {
            let later = header.fields.get(1..header.filled()).unwrap_or_default();
            match delimiter {
                // Columns are lined up with runs of spaces.
                b' ' => options.delimiter.is_none() && later.iter().any(Vec::is_empty),
                _ => !later.is_empty() && later.iter().all(|name| name.starts_with(b" ")),
            }
        });
        let mut sample = if is_spaced { split(true) } else { sample };
        if let Some((first, below)) = sample.rows[sample.titles..].split_first_mut() {
            let header = Header::new(&first.fields, delimiter);
            for row in below {
                row.is_repeat =
                    header.compare(row.fields.iter().map(Vec::as_slice)) != Likeness::Other;
            }
        }
        sample
    }

    /// The header, or the first record if there is none.
    pub(super) fn first(&self) -> Option<&SampleRow> {
        self.rows.get(self.titles)
    }

    pub(super) fn below(&self) -> &[SampleRow] {
        self.rows.get(self.titles + 1..).unwrap_or_default()
    }

    pub(super) fn width(&self) -> usize {
        self.first().map_or(0, |row| row.fields.len())
    }

    pub(super) fn is_enough(&self) -> bool {
        self.rows.len() > 1 || self.width() > MAX_COLUMNS
    }

    /// Lower is likelier. `columns` is their number, if it is known.
    pub(super) fn rank(&self, columns: Option<usize>) -> impl Ord + use<> {
        let (rows, width) = (&self.rows[self.titles..], self.width());
        let even = rows.iter().filter(|row| {
            row.fields.len().abs_diff(width) <= usize::from(row.filled() < row.fields.len())
        });
        let is_mostly_even = even.count() * 3 >= rows.len() * 2;
        let is_off = columns.is_some_and(|columns| columns != width);
        match width {
            ..=1 => (is_off, 2, 0, Reverse(usize::from(self.quoting.delimiter == b','))),
            _ => (is_off, u8::from(!is_mostly_even), self.titles, Reverse(width)),
        }
    }

    /// The fields of one column, in the rows below the first that are surely records.
    fn column(&self, column: usize) -> impl Iterator<Item = &[u8]> {
        let is_record = move |row: &&SampleRow| {
            row.fields.len() >= self.width() && !row.is_repeat && !row.fields[0].starts_with(b"#")
        };
        self.below().iter().filter(is_record).map(move |row| &row.fields[column][..])
    }

    /// What all the fields below the first row look like, in one column.
    fn look_below(&self, column: usize) -> Look {
        let mut looks = self.column(column).map(Look::of).filter(|look| *look != Look::Empty);
        let join = |all, one| match (all, one) {
            (_, Look::Word) => None,
            _ if all == one || all == Look::Empty => Some(one),
            (Look::Year | Look::Number, Look::Year | Look::Number) => Some(Look::Number),
            _ => None,
        };
        looks.try_fold(Look::Empty, join).unwrap_or(Look::Word)
    }

    pub(super) fn value_columns(&self) -> Vec<usize> {
        (0..self.width()).filter(|&column| self.look_below(column).is_value()).collect()
    }

    /// The field that makes the first row look like a record, unless another makes it a header.
    pub(super) fn sign_of_record(&self) -> Option<&[u8]> {
        let first = self.first()?;
        let is_name = |&(first, below): &(Look, Look)| match first {
            Look::Word => below.is_value(),
            Look::Time => below == Look::Number,
            _ => false,
        };
        let mut looks = Vec::new();
        for (column, field) in first.fields.iter().enumerate() {
            looks.push((Look::of(field), self.look_below(column)));
            if is_name(&looks[column]) {
                return None;
            }
        }
        let values: Vec<_> = looks.iter().filter(|(first, _)| first.is_value()).collect();
        let is_by_year = values.len() > 1
            && values.iter().all(|(first, below)| *first == Look::Year && *below != Look::Year);
        if is_by_year {
            return None;
        }
        let is_sign = |(column, field): &(usize, &Vec<u8>)| {
            let words = || field.split(|&byte| byte == b' ');
            let is_log_line = first.fields.len() == 1
                && words().count() > 3
                && words().take(3).any(|word| Look::of(word).is_value());
            let recurs = || {
                !field.is_empty()
                    && self.column(*column).filter(|below| below == *field).count() > 1
            };
            // Hive, whose separator this is, writes no header.
            self.quoting.delimiter == 1 || is_log_line || recurs()
        };
        let is_like_those_below = |(column, _): &(usize, &Vec<u8>)| {
            let mut below = self.column(*column).map(Look::of);
            looks[*column].0.is_value()
                && (looks[*column].1 == Look::Empty || below.any(Look::is_value))
        };
        let fields = || first.fields.iter().enumerate();
        fields()
            .find(is_like_those_below)
            .or_else(|| fields().find(is_sign))
            .map(|(_, field)| field.trim_ascii())
    }
}

fn sample_rows(
    padded: &[u8],
    quoting: Quoting,
    comment: Option<&[u8]>,
    is_whole: bool,
) -> Vec<SampleRow> {
    let mut reader = Rows::new(padded, quoting, 0);
    let (mut rows, mut follows_blank) = (Vec::new(), false);
    while !reader.is_done() && rows.len() < SAMPLE_ROWS {
        if reader.skip_comment(comment).is_some() {
            continue;
        }
        let (mut cells, mut unescaped) = (Vec::new(), Vec::new());
        let row = reader.read(&mut cells, MAX_COLUMNS + 1, &mut unescaped);
        let is_cut = !is_whole && (reader.is_done() || row.bad_quote == Some(BadQuote::Unclosed));
        // The rest of a header that is too wide already is not worth reading.
        if is_cut && !(rows.is_empty() && cells.len() > MAX_COLUMNS) {
            break;
        }
        if row.bad_quote.is_none() && is_blank(padded, &cells) {
            follows_blank = !rows.is_empty();
            continue;
        }
        let text = |cell: &Cell| cell.bytes(padded, &unescaped).to_vec();
        rows.push(SampleRow {
            fields: cells.iter().take(MAX_COLUMNS + 1).map(text).collect(),
            is_repeat: false,
            next: reader.at,
            follows_blank: std::mem::take(&mut follows_blank),
            bad_quote: row.bad_quote,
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
        let is_comment = |row: &SampleRow| {
            row.fields[0].starts_with(b"# ") || row.filled() == 1 && row.fields[0].starts_with(b"#")
        };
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
