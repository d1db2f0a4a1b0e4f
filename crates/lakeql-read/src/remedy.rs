//! What a caller can do about an error or a note.

use std::fmt;

/// One way to settle an error or a note. It displays as an instruction in plain words, and a
/// program with settings of its own can add the name of the setting.
///
/// Columns are dotted if nested, and types are as [`type_name`](crate::type_name) gives them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Remedy {
    /// Read `column` in that type, through [`Reader::set_type`](crate::Reader::set_type).
    Type { column: String, type_name: String },
    /// Choose any type that holds the values of `column`.
    ChooseType { column: String },
    /// Give `column` a [date format](crate::ColumnType::date_format): `pattern`, if one is likely.
    DateFormat { column: String, pattern: Option<String> },
    /// Change `column` of the table to a wider type.
    WidenColumn { column: String, type_name: String },
    /// Set faulty records aside, and load the others.
    Rejects,
    /// Take this word for null.
    NullWord(String),
    /// Take the first row for a record.
    NoHeader,
    /// Take the first row for the header, whatever it looks like.
    Header,
    /// Name the columns of a file that has no header.
    Columns,
    /// Name the separator.
    Delimiter,
    /// Skip this many lines above the header, or as many as the user counts.
    SkipRows(Option<usize>),
    /// Say whether quotes enclose fields.
    Quotes(bool),
    /// Say whether backslashes start escapes.
    Backslashes(bool),
    /// Name this character, a comma or a point, as the decimal mark.
    DecimalMark(char),
    /// Skip the lines that start with this text, or none if it is empty.
    Comment(String),
    /// Name the text's encoding.
    Encoding,
    /// Read the input in the format of this name, or in the one that the user knows it to have.
    Format(Option<&'static str>),
    /// Load the array under this key.
    Records(String),
    /// Take each JSON object for one record, whatever it holds.
    WholeObjects,
    /// Choose another directory for temporary files.
    TemporaryDirectory,
    /// Something to do to the input itself, for which there is no setting.
    ChangeInput(&'static str),
}

impl Remedy {
    pub(crate) const FIX_VALUE: Self = Self::ChangeInput("fix the value");

    pub(crate) fn read_as(column: &str, type_name: &str) -> Self {
        Self::Type { column: column.to_owned(), type_name: type_name.to_owned() }
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Type { column, type_name } => write!(f, "read {column:?} as {type_name}"),
            Self::ChooseType { column } => write!(f, "choose a type for {column:?}"),
            Self::DateFormat { pattern: Some(pattern), .. } => write!(f, "read it as {pattern}"),
            Self::DateFormat { column, .. } => write!(f, "give the date format of {column:?}"),
            Self::WidenColumn { column, type_name } => {
                write!(f, "widen the table's column {column:?} to {type_name}")
            }
            Self::Rejects => f.write_str("set such records aside"),
            Self::NullWord(word) => write!(f, "take {word:?} for null"),
            Self::NoHeader => f.write_str("take the first row for a record"),
            Self::Header => f.write_str("take the first row for the header"),
            Self::Columns => f.write_str("name the columns"),
            Self::Delimiter => f.write_str("name the separator"),
            Self::SkipRows(Some(0)) => f.write_str("skip nothing above the header"),
            Self::SkipRows(_) => f.write_str("skip the lines above the header"),
            Self::Quotes(true) => f.write_str("let quotes enclose fields"),
            Self::Quotes(false) => f.write_str("take quotes for plain text"),
            Self::Backslashes(true) => f.write_str("undo backslash escapes"),
            Self::Backslashes(false) => f.write_str("take backslashes for plain text"),
            Self::DecimalMark(',') => f.write_str("take commas for decimal marks"),
            Self::DecimalMark(_) => f.write_str("take points for decimal marks"),
            Self::Comment(start) if start.is_empty() => f.write_str("take every line for a record"),
            Self::Comment(start) => write!(f, "skip the lines that start with {start:?}"),
            Self::Encoding => f.write_str("name its encoding"),
            Self::Format(Some(format)) => write!(f, "read it as {format}"),
            Self::Format(None) => f.write_str("name its format"),
            Self::Records(key) => write!(f, "load the array under {key:?}"),
            Self::WholeObjects => f.write_str("load each object as one record"),
            Self::TemporaryDirectory => f.write_str("choose another temporary directory"),
            Self::ChangeInput(how) => f.write_str(how),
        }
    }
}

/// Something that the user should know about how the input was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// What was found or assumed.
    pub text: String,
    /// The other ways to read it.
    pub remedies: Vec<Remedy>,
}

impl Note {
    pub(crate) fn new(text: String, remedies: impl Into<Vec<Remedy>>) -> Self {
        Self { text, remedies: remedies.into() }
    }
}

/// The text, and then the remedies in plain words.
impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        let separators = std::iter::once("; ").chain(std::iter::repeat(", or "));
        separators.zip(&self.remedies).try_for_each(|(lead, remedy)| write!(f, "{lead}{remedy}"))
    }
}

/// `text` as one word of a shell command, for a message that suggests one.
pub fn shell_word(text: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "_-=./:,@".contains(character);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
