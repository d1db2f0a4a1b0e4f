//! Finds a CSV file's separator and the names of its columns.

use std::borrow::Cow;

use super::dialect::{Dialect, log_fields};
use super::quoting::line_end;
use super::repeats::Header;
use super::sample::{Sample, SampleRow};
use crate::error::{OptionError, ReadError};
use crate::fault::{Malformed, excerpt};
use crate::limits::MAX_COLUMNS;
use crate::names::Names;
use crate::options::{Format, ReadOptions};
use crate::pending::Pending;
use crate::remedy::{Note, Remedy};

/// In order of preference, where the first rows fit several equally well. Hive's is the byte 1.
const DELIMITERS: [u8; 5] = [1, b'\t', b';', b',', b'|'];

/// Consumes everything up to the first record.
pub(crate) fn read_header(
    pending: &mut Pending,
    format: Format,
    options: &ReadOptions,
    notes: &mut Vec<Note>,
) -> Result<Dialect, ReadError> {
    for _ in 0..options.skip_rows.unwrap_or(0) {
        if !skip_line(pending)? {
            break;
        }
    }
    // What follows looks at the whole first line.
    while pending.is_live && !pending.is_last && !pending.text.contains(&b'\n') {
        pending.extend()?;
    }
    if options.format.is_none() && matches!(pending.text[..], [b'{', b'"', ..] | [b'[', b'{', ..]) {
        let formats = ["json", "csv"].map(|name| Remedy::Format(Some(name)));
        return Err(ReadError::ambiguous(&pending.file, "it looks like JSON", formats));
    }
    let mut delimiters = possible_delimiters(pending, format, options.delimiter)?;
    let (log_fields, mut options) = (fields_of_log(&pending.text, options), Cow::Borrowed(options));
    if let Some(fields) = &log_fields {
        let options = options.to_mut();
        (options.header, options.comment) = (Some(false), Some("#".into()));
        options.columns.get_or_insert_with(|| fields.clone());
    }
    if options.columns.is_some() && delimiters.len() > 1 {
        delimiters.push(b' ');
    }
    let mut sample = best_sample(pending, &delimiters, &options)?;
    if sample.width() == 1 && options.columns.is_none() && delimiters.len() > 1 {
        let spaced = best_sample(pending, b" ", &options)?;
        sample = choose_spaces(sample, spaced, &pending.file, notes);
    }

    let header = header_row(&sample, &options, &pending.file, notes)?;
    let names = names(&sample, header, &options, &pending.file)?;
    let width = names.unique.len();
    let trails = |row: &SampleRow| row.fields.len() == width + 1 && row.filled() <= width;
    let records = &sample.rows[sample.titles + usize::from(header.is_some())..];
    let value_columns = sample.value_columns();
    // In a single column of words, the header's word may be a value too.
    let repeatable = header.filter(|_| width > 1 || !value_columns.is_empty());
    let dialect = Dialect {
        quoting: sample.quoting,
        named: header.filter(|_| options.columns.is_none()).map_or(width, SampleRow::filled),
        rows_trail: !records.is_empty() && records.iter().all(trails),
        names,
        header: repeatable.map(|row| Header::new(&row.fields, sample.quoting.delimiter)),
        comment: options.comment.clone().map(String::into_bytes),
        log_fields,
        value_columns,
    };
    let before_records = header.map_or(0, |header| header.next.min(pending.text.len()));
    pending.take(before_records);
    Ok(dialect)
}

/// The names that a log gives in the comments at its top.
fn fields_of_log(text: &[u8], options: &ReadOptions) -> Option<Vec<String>> {
    let may_be_log =
        options.header != Some(true) && options.comment.as_ref().is_none_or(|start| start == "#");
    let comments =
        text.split(|&byte| byte == b'\n').take_while(|line| may_be_log && line.starts_with(b"#"));
    comments
        .map(|line| &line[..line_end(line, 0)])
        .find_map(log_fields)
        .filter(|names| !names.is_empty())
}

fn best_sample(
    pending: &mut Pending,
    delimiters: &[u8],
    options: &ReadOptions,
) -> Result<Sample, ReadError> {
    let columns = options.columns.as_ref().map(Vec::len);
    let has_header = options.header.unwrap_or(columns.is_none());
    loop {
        let padded = pending.padded();
        let read = |&delimiter: &u8| Sample::read(&padded, delimiter, pending.is_last, options);
        match delimiters.iter().map(read).min_by_key(|sample| sample.rank(columns)) {
            Some(sample) if sample.is_enough() || pending.is_last => return Ok(sample),
            // An open stream's first record must not wait for a second one.
            Some(sample) if pending.is_live && !has_header && !sample.rows.is_empty() => {
                return Ok(sample);
            }
            _ => pending.extend()?,
        }
    }
}

/// Spaces separate only what is plainly a table, since a column of names has them too.
fn choose_spaces(whole: Sample, spaced: Sample, file: &str, notes: &mut Vec<Note>) -> Sample {
    let (width, below) = (spaced.width(), spaced.below());
    let is_even = spaced.titles == 0
        && !below.is_empty()
        && below.iter().all(|row| row.fields.len() == width);
    let has_values =
        is_even && !spaced.value_columns().is_empty() && whole.value_columns().is_empty();
    let (sample, text) = match width {
        3.. if has_values => (spaced, "spaces were taken for its separator"),
        2.. if has_values || is_even && width > 2 => {
            (whole, "it was read as one column, though spaces may separate several")
        }
        _ => return whole,
    };
    notes.push(Note::new(format!("{file}: {text}"), [Remedy::Delimiter]));
    sample
}

/// The row that is the header, if one is.
fn header_row<'a>(
    sample: &'a Sample,
    options: &ReadOptions,
    file: &str,
    notes: &mut Vec<Note>,
) -> Result<Option<&'a SampleRow>, ReadError> {
    let Some(first) = sample.first() else { return Ok(None) };
    if first.fields.len() > MAX_COLUMNS {
        return Err(ReadError::TooManyColumns(None));
    }
    match (options.header, &options.columns) {
        (Some(false), _) => return Ok(None),
        (None, Some(columns)) => {
            let is_name = |(field, name): (&Vec<u8>, &String)| {
                field.trim_ascii().eq_ignore_ascii_case(name.as_bytes())
            };
            return Ok(Some(first).filter(|first| first.fields.iter().zip(columns).all(is_name)));
        }
        (None, None)
            if first.bad_quote.is_none()
                && let Some(sign) = sample.sign_of_record() =>
        {
            let why = format!(
                "the first row may be a record and not a header, since it has {:?}",
                excerpt(sign)
            );
            return Err(ReadError::ambiguous(
                file,
                why,
                [Remedy::NoHeader, Remedy::Columns, Remedy::Header],
            ));
        }
        _ => {}
    }
    if sample.titles > 0 {
        let title = excerpt(&sample.rows[0].fields[0]);
        let text = format!("{file}: {title:?} above the header was taken for a title");
        notes.push(Note::new(text, [Remedy::SkipRows(Some(0))]));
    }
    Ok(Some(first))
}

fn names(
    sample: &Sample,
    header: Option<&SampleRow>,
    options: &ReadOptions,
    file: &str,
) -> Result<Names, ReadError> {
    if let Some(bad_quote) = header.and_then(|header| header.bad_quote) {
        let remedies = Malformed::Quote(bad_quote).remedies();
        return Err(ReadError::ambiguous(file, format!("in the header, {bad_quote}"), remedies));
    }
    let written: Vec<&str> = match (&options.columns, header) {
        (Some(columns), _) => columns.iter().map(|name| name.trim()).collect(),
        (None, None) => {
            let numbered = (1..=sample.width()).map(|number| format!("c{number}"));
            return Ok(Names::new(&Vec::from_iter(numbered)));
        }
        (None, Some(header)) => {
            let text = |field| {
                str::from_utf8(field).ok().filter(|name| !name.contains('\0')).map(str::trim)
            };
            let names: Option<_> = header.fields.iter().map(|field| text(field)).collect();
            names.ok_or_else(|| {
                ReadError::ambiguous(file, "the header is not UTF-8", [Remedy::Encoding])
            })?
        }
    };
    Ok(Names::new(&written))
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
