//! What can be wrong with one record.

use std::fmt;

use arrow_schema::DataType;

use crate::join::widened_type;
use crate::limits::MAX_DEPTH;
use crate::remedy::Remedy;
use crate::types::{TypeOrigin, storable, type_name};

/// Where a record starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// The input's name.
    pub file: String,
    /// The line of a text input, or the row of a typed one, from 1.
    pub line: u64,
    pub(crate) is_text: bool,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {} {}", self.file, if self.is_text { "line" } else { "row" }, self.line)
    }
}

/// What is wrong with one record. [`remedies`](Self::remedies) says what to do about it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The record cannot be parsed.
    #[error(transparent)]
    Malformed(#[from] Malformed),
    /// A value cannot be stored in its column's type without loss.
    #[error(
        "column {column:?} is {} {}, but the value {value:?} is {}",
        expected_name(expected), origin.place(), type_name(found)
    )]
    Misfit {
        /// The column, dotted if nested.
        column: String,
        /// The names that lead to the column, through structs. Lists and maps add none.
        path: Vec<String>,
        /// The column's type.
        expected: DataType,
        /// The value's own type.
        found: DataType,
        /// The value as text, shortened if long.
        value: String,
        /// What set the column's type.
        origin: TypeOrigin,
    },
    /// A value can be read in more than one way, and nothing settles which.
    #[error("the value {value:?} of column {column:?} {doubt}")]
    Ambiguous {
        /// The column, dotted if nested.
        column: String,
        /// The value as text, shortened if long.
        value: String,
        /// What is in doubt.
        doubt: Doubt,
    },
    /// A value is not written in its column's date pattern.
    #[error("the value {value:?} of column {column:?} does not match the pattern {pattern:?}")]
    Pattern {
        /// The column, dotted if nested.
        column: String,
        /// The value as text, shortened if long.
        value: String,
        /// The pattern as it was given.
        pattern: String,
    },
    /// The JSON Schema requires a value that is absent or null.
    #[error("column {0:?} has no value, which the JSON Schema does not allow")]
    Required(String),
    /// The JSON Schema, or the type of a map's values, allows no such key.
    #[error("column {0:?} is not in the schema, which allows no other properties")]
    Undeclared(String),
}

/// What is in doubt about a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Doubt {
    #[error("has a mark that may set off decimals or thousands")]
    DecimalMark,
    #[error("may start with its day or with its month")]
    DateOrder,
    #[error("has its day and month in another order than the column's other dates")]
    OtherDateOrder,
    #[error("is in another unit than its date format, by its size")]
    EpochUnit { likely: &'static str },
    #[error("is spelled otherwise as a number, so that two keys could become one")]
    Spelling,
}

impl Doubt {
    pub(crate) fn remedies(self, column: &str, value: &str) -> Vec<Remedy> {
        let format = |pattern| Remedy::DateFormat { column: column.to_owned(), pattern };
        let separator = value.chars().find(|character| !character.is_ascii_digit());
        match (self, separator) {
            (Self::DecimalMark, _) => vec![Remedy::DecimalMark(','), Remedy::DecimalMark('.')],
            (Self::DateOrder, Some(s)) if !value.contains(':') => {
                [format!("d{s}M{s}yyyy"), format!("M{s}d{s}yyyy")].map(Some).map(format).into()
            }
            (Self::DateOrder | Self::OtherDateOrder, _) => vec![format(None)],
            (Self::EpochUnit { likely }, _) => vec![format(Some(likely.into())), Remedy::Rejects],
            (Self::Spelling, _) => vec![Remedy::FIX_VALUE, Remedy::read_as(column, "string")],
        }
    }
}

/// Why a record cannot be parsed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Malformed {
    #[error("the text is not UTF-8")]
    OtherEncoding,
    #[error("a character is broken, in text that is otherwise UTF-8")]
    BrokenCharacter,
    #[error("the row's backslashes may be escapes, as in a database's dump")]
    Backslashes,
    #[error("the line may be a comment")]
    Comment,
    #[error("the row has {found} values for {expected} columns")]
    RowLength { found: usize, expected: usize },
    #[error(transparent)]
    Quote(#[from] BadQuote),
    #[error(
        "the row has {found} field{} and the header has {expected}, split at {delimiter:?}",
        if *found == 1 { "" } else { "s" }
    )]
    Width { found: usize, expected: usize, delimiter: char },
    #[error("the input ends within a row, after {found} of its {expected} fields, as if cut short")]
    CsvCut { found: usize, expected: usize },
    #[error("the JSON record is cut short: expected {expected}")]
    JsonCut { expected: &'static str },
    #[error("invalid JSON: expected {expected} at {found:?}")]
    Json { expected: &'static str, found: String },
    #[error("an object has the same key twice, at {found:?}; one value would be lost")]
    RepeatedKey { found: String },
    #[error("the record is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("a list's objects have too many different keys")]
    TooSparse,
    #[error("column {column:?} is out of range ({cause})")]
    OutOfRange { column: String, cause: String },
}

/// What is wrong with the quotes of a CSV row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum BadQuote {
    #[error("a quote opens a field and is never closed")]
    Unclosed,
    #[error("a quote opens a field and is not closed on its line")]
    UnclosedOnItsLine,
    #[error("a backslash escapes a quote")]
    EscapedByBackslash,
    #[error("a quoted field holds lines that look like whole rows")]
    JoinsRows,
}

impl Fault {
    /// What can be done about it, the most harmless first.
    pub fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::Malformed(malformed) => malformed.remedies(),
            Self::Misfit { column, expected, found, origin, .. } => {
                misfit_remedies(column, expected, found, *origin)
            }
            Self::Ambiguous { column, value, doubt } => doubt.remedies(column, value),
            Self::Pattern { column, .. } => {
                vec![Remedy::DateFormat { column: column.clone(), pattern: None }, Remedy::Rejects]
            }
            Self::Required(_) | Self::Undeclared(_) => vec![Remedy::Rejects],
        }
    }

    /// Whether a later record could show how to read this one.
    pub(crate) fn may_be_settled_later(&self) -> bool {
        use Doubt::{DateOrder, DecimalMark, EpochUnit};
        matches!(
            self,
            Self::Ambiguous { doubt: DecimalMark | DateOrder | EpochUnit { .. }, .. }
                | Self::Malformed(Malformed::Backslashes)
        )
    }

    pub(crate) fn misfit(
        path: &[String],
        (expected, origin): (DataType, TypeOrigin),
        found: DataType,
        value: &[u8],
    ) -> Self {
        let (column, value) = (path.join("."), excerpt(value));
        Self::Misfit { column, path: path.to_vec(), expected, found, value, origin }
    }
}

impl Malformed {
    pub(crate) fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::OtherEncoding => vec![Remedy::Encoding],
            Self::Quote(BadQuote::EscapedByBackslash) => {
                vec![Remedy::Backslashes(true), Remedy::Quotes(false)]
            }
            Self::Backslashes => vec![Remedy::Backslashes(true), Remedy::Backslashes(false)],
            Self::Comment => vec![Remedy::Comment("#".into()), Remedy::Comment(String::new())],
            Self::Quote(BadQuote::JoinsRows) => vec![Remedy::Quotes(false), Remedy::Quotes(true)],
            Self::Quote(_) => vec![Remedy::Quotes(false), Remedy::Rejects],
            Self::Width { .. } => vec![
                Remedy::ChangeInput("quote any value that holds the separator"),
                Remedy::Delimiter,
                Remedy::SkipRows(None),
                Remedy::Rejects,
            ],
            Self::CsvCut { .. } => {
                vec![Remedy::ChangeInput("export or download it again"), Remedy::Rejects]
            }
            Self::Json { expected: "an object", found } if found.starts_with('[') => {
                vec![Remedy::Columns, Remedy::Rejects]
            }
            Self::TooSparse => vec![Remedy::read_as("COL", "json")],
            Self::OutOfRange { .. } => vec![Remedy::ChangeInput("write it as text")],
            _ => vec![Remedy::Rejects],
        }
    }
}

fn misfit_remedies(
    column: &str,
    expected: &DataType,
    found: &DataType,
    origin: TypeOrigin,
) -> Vec<Remedy> {
    let column = column.to_owned();
    let has_finer_time = found != expected && found.is_temporal() && storable(found) == *expected;
    match origin {
        TypeOrigin::Input if has_finer_time => {
            [expected, &DataType::Utf8].map(|to| Remedy::read_as(&column, &type_name(to))).into()
        }
        TypeOrigin::Input => vec![Remedy::ChooseType { column }],
        TypeOrigin::Table if expected.is_nested() || found.is_nested() && expected.is_string() => {
            vec![Remedy::FIX_VALUE, Remedy::Rejects, Remedy::ChangeInput("rename the column")]
        }
        TypeOrigin::Table => {
            let wider = widened_type(expected, found).filter(|wider| wider != expected);
            let type_name = type_name(&wider.unwrap_or(DataType::Utf8));
            let first = match expected.is_temporal() && !found.is_temporal() {
                true => Remedy::DateFormat { column: column.clone(), pattern: None },
                false => Remedy::FIX_VALUE,
            };
            vec![first, Remedy::Rejects, Remedy::WidenColumn { column, type_name }]
        }
        TypeOrigin::Schema => {
            vec![Remedy::ChangeInput("fix the value or the schema"), Remedy::Rejects]
        }
        TypeOrigin::User if has_finer_time => {
            [found, expected].map(|to| Remedy::read_as(&column, &type_name(to))).into()
        }
        TypeOrigin::User => vec![Remedy::FIX_VALUE, Remedy::Rejects],
    }
}

/// The reader knows only those fields of a table's struct that the input has.
fn expected_name(expected: &DataType) -> String {
    type_name(expected).replace("struct<>", "struct")
}

/// A faulty row of a batch.
#[derive(Clone, Debug, PartialEq)]
pub struct RowFault {
    /// The row's index in its batch.
    pub row: usize,
    /// What is wrong with it.
    pub fault: Fault,
}

impl RowFault {
    pub(crate) fn malformed(row: usize, why: impl Into<Malformed>) -> Self {
        Self { row, fault: Fault::Malformed(why.into()) }
    }
}

/// Turns the rows of faults in a list's items into the rows of their lists.
pub(crate) fn lift_to_lists(faults: &mut [RowFault], offsets: &[i32]) {
    for fault in faults {
        fault.row = offsets.partition_point(|&start| start as usize <= fault.row) - 1;
    }
}

/// The start of a value, for a message.
pub(crate) fn excerpt(text: &[u8]) -> String {
    const LIMIT: usize = 80;
    let mut shown = String::from_utf8_lossy(&text[..text.len().min(LIMIT)]).into_owned();
    if text.len() > LIMIT {
        shown.push('…');
    }
    shown
}
