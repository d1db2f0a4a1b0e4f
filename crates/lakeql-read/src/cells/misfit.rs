//! Says why a cell does not fit its column.

use arrow_schema::DataType;

use super::cell::{Cell, Syntax};
use super::number::{Number, is_respelled_as_double};
use super::time::{likely_epoch_unit, moment_evidence};
use super::value::Text;
use crate::column_type::{DateFormat, epoch_name};
use crate::evidence::Evidence;
use crate::fault::{Doubt, Fault, excerpt};
use crate::inference::Hints;
use crate::shape::Shape;
use crate::types::list_of;

pub(crate) fn misfit(
    text: Text<'_>,
    cell: Cell,
    expected: &DataType,
    shape: &Shape,
    path: &[String],
) -> Fault {
    let (column, value) = (path.join("."), excerpt(text.bytes(cell)));
    if let Some(doubt) = doubt(text, cell, expected, shape) {
        return Fault::Ambiguous { column, value, doubt };
    }
    let moment = shape.date_format().and_then(|format| text.formatted_moment(cell, format));
    if let (Some(format), None) = (shape.date_format(), moment) {
        return Fault::Pattern { column, value, pattern: format.to_string() };
    }
    let hints = Hints { stated_mark: shape.reading().mark, ..Hints::default() };
    let found = match cell.syntax() {
        Syntax::Object => Some(DataType::Struct(Default::default())),
        Syntax::List => Some(list_of(DataType::Utf8)),
        _ => moment.map_or_else(|| text.evidence(cell), moment_evidence).scalar_type(&hints),
    };
    let found = found.unwrap_or(DataType::Utf8);
    Fault::misfit(path, (expected.clone(), shape.origin()), found, text.bytes(cell))
}

/// What leaves open how a value is to be read, if the type itself would hold it.
fn doubt(text: Text<'_>, cell: Cell, expected: &DataType, shape: &Shape) -> Option<Doubt> {
    let (evidence, reading) = (text.evidence(cell), shape.reading());
    let marks = Evidence::AMBIGUOUS_POINT | Evidence::AMBIGUOUS_COMMA | Evidence::COMMA_OR_LIST;
    match shape.date_format() {
        Some(DateFormat::Epoch { nanos_per_unit }) => {
            let likely = likely_epoch_unit(Number::parse(text.trimmed(cell))?)?;
            (likely != *nanos_per_unit).then(|| Doubt::EpochUnit { likely: epoch_name(likely) })
        }
        Some(DateFormat::Pattern(_)) => None,
        None if expected.is_numeric() && evidence.has(marks) && reading.mark.is_none() => {
            Some(Doubt::DecimalMark)
        }
        None if expected.is_floating()
            && shape.keeps_spelling()
            && is_respelled_as_double(text.trimmed(cell)) =>
        {
            Some(Doubt::Spelling)
        }
        None if !expected.is_temporal() || text.moment(cell, reading.order).is_some() => None,
        None if evidence.has(Evidence::EITHER_FIRST) => Some(Doubt::DateOrder),
        None if evidence.has(Evidence::DAY_FIRST | Evidence::MONTH_FIRST) => {
            Some(Doubt::OtherDateOrder)
        }
        None => None,
    }
}
