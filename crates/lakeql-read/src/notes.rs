//! What the user should know about the guesses that reading made.

use arrow_schema::DataType;

use crate::evidence::Evidence;
use crate::remedy::{Note, Remedy};
use crate::shape::{Kind, Shape};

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
    let has_decimal_commas =
        record.members.iter().any(|member| member.shape.evidence.has(Evidence::COMMA_FRACTION));
    record.walk(&[], &mut |path, shape| {
        notes.extend(doubt(&path.join("."), shape, has_decimal_commas));
    });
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

/// Why a column's type may not be the one that was meant.
fn doubt(column: &str, shape: &Shape, has_decimal_commas: bool) -> Option<Note> {
    let data_type = shape.data_type();
    if let Some(stray) = &shape.stray
        && shape.fixed.is_none()
        && data_type == DataType::Utf8
    {
        let text = format!(
            "column {column:?} is mostly numbers, but is text because of {:?} ({})",
            stray.value, stray.position
        );
        return Some(Note::new(text, []));
    }
    if matches!(shape.kind(), Kind::Undecided) && shape.evidence.has(Evidence::AMBIGUOUS_COMMA) {
        let text =
            format!("column {column:?} is text, since its commas may mark decimals or thousands");
        return Some(Note::new(text, [Remedy::read_as(column, "double")]));
    }
    let has_points = data_type == DataType::Float64 && shape.evidence.has(Evidence::FRACTION);
    (has_decimal_commas && has_points).then(|| {
        let text = format!("column {column:?} has points where others have decimal commas");
        Note::new(text, [Remedy::read_as(column, "string")])
    })
}
