//! What the user should know about the guesses that reading made.

use arrow_schema::DataType;

use crate::evidence::Evidence;
use crate::fault::Doubt;
use crate::remedy::{Note, Remedy};
use crate::shape::{Example, Kind, Shape};

const FILES_NAMED: usize = 3;

/// Many files of one kind have the same note, so a few stand for all.
pub(crate) fn on_files(all: &[Note]) -> Vec<Note> {
    let mut notes: Vec<Note> = all.iter().take(FILES_NAMED).cloned().collect();
    if all.len() > FILES_NAMED {
        notes
            .push(Note::new(format!("and likewise in {} more files", all.len() - FILES_NAMED), []));
    }
    notes
}

pub(crate) fn on_columns(record: &Shape) -> Vec<Note> {
    let no_values = |name| Note::new(format!("column {name:?} has no values, and so no type"), []);
    let mut notes: Vec<Note> = empty_columns(record).into_iter().map(no_values).collect();
    record.walk(&[], &mut |path, shape| {
        let column = path.join(".");
        notes.extend(why_text(&column, shape));
        notes.extend(on_stand_ins(&column, shape));
    });
    let findings = [
        (record.findings.repeated_header, "rows that repeat the header were skipped"),
        (record.findings.lone_surrogate, "half a surrogate pair in a JSON string became U+FFFD"),
    ];
    notes.extend(
        findings
            .iter()
            .filter(|(is_found, _)| *is_found)
            .map(|&(_, text)| Note::new(text.into(), [])),
    );
    notes
}

pub(crate) fn empty_columns(record: &Shape) -> Vec<String> {
    let mut names = Vec::new();
    record.walk(&[], &mut |path, shape| {
        if matches!(shape.kind(), Kind::Void) {
            names.push(path.join("."));
        }
    });
    names
}

/// Why a column is text although it looks like numbers or dates.
fn why_text(column: &str, shape: &Shape) -> Option<Note> {
    if shape.fixed.is_some() || shape.data_type() != DataType::Utf8 {
        return None;
    }
    let evidence = shape.evidence;
    let date_format = vec![Remedy::DateFormat { column: column.to_owned(), pattern: None }];
    let (why, remedies) = match (&shape.stray, &shape.ambiguous) {
        (Some(Example { value, position, is_field, .. }), _) => {
            let text = format!(
                "column {column:?} is mostly numbers, but is text because of {value:?} ({position})"
            );
            let is_word =
                *is_field && !value.contains(|character: char| character.is_ascii_digit());
            return Some(Note::new(
                text,
                Vec::from_iter(is_word.then(|| Remedy::NullWord(value.clone()))),
            ));
        }
        _ if evidence.only(Evidence::TIME) && evidence.has(Evidence::SHORT_YEAR) => {
            ("its dates have no century".into(), date_format)
        }
        _ if evidence.only(Evidence::TIME) && evidence.has(Evidence::DAY_FIRST) => {
            ("some of its dates start with the day and others with the month".into(), date_format)
        }
        (_, Some(Example { value, .. })) if evidence.only(Evidence::TIME) => {
            (format!("{value:?} {}", Doubt::DateOrder), Doubt::DateOrder.remedies(column, value))
        }
        (_, Some(Example { value, .. }))
            if evidence.only(Evidence::NUMBER) && matches!(shape.kind(), Kind::Undecided) =>
        {
            (
                format!("{value:?} {}", Doubt::DecimalMark),
                Doubt::DecimalMark.remedies(column, value),
            )
        }
        _ if evidence.only(Evidence::NUMBER) && evidence.has(Evidence::NUMBER) => (
            "no one type and decimal mark suit all its numbers".into(),
            vec![Remedy::read_as(column, "double")],
        ),
        _ => return None,
    };
    Some(Note::new(format!("column {column:?} is text, since {why}"), remedies))
}

/// What has become of the values that databases put in place of a date.
fn on_stand_ins(column: &str, shape: &Shape) -> impl Iterator<Item = Note> {
    let is_temporal = matches!(shape.kind(), Kind::Scalar(scalar) if scalar.is_temporal());
    let changes = [
        (Evidence::ZERO_DATE, "0000-00-00 became null"),
        (
            Evidence::ENDLESS_TIME,
            "infinity became the end of 9999, and -infinity the start of the year 1",
        ),
    ];
    let found =
        changes.into_iter().filter(move |(kind, _)| is_temporal && shape.evidence.has(*kind));
    found.map(move |(_, change)| Note::new(format!("in column {column:?}, {change}"), []))
}
