//! What a pass relies on. If a record changes any of it, the batches before it are out of date.

use std::ops::BitOr;

use arrow_schema::Fields;

use super::{Kind, Shape};
use crate::evidence::Evidence;
use crate::inference::Reading;
use crate::options::DecimalMark;

#[derive(Debug, PartialEq)]
pub(crate) struct Outline {
    pub(crate) fields: Fields,
    /// Of each column of numbers or times. `1.234` is a double under either mark.
    readings: Vec<Reading>,
    doubts_backslashes: bool,
}

impl Shape {
    /// States the decimal mark of a record's columns, those to come included.
    pub(crate) fn state_mark(&mut self, mark: Option<DecimalMark>) {
        self.hints.stated_mark = mark;
        self.members.iter_mut().for_each(|member| member.shape.hints.stated_mark = mark);
    }

    /// Lets each column of a record know how the others write their numbers.
    pub(crate) fn share_marks(&mut self) {
        let evidence =
            self.members.iter().map(|member| &member.shape).filter(|shape| shape.holds_numbers());
        let beside = evidence.map(|shape| shape.evidence).fold(Evidence::NONE, BitOr::bitor);
        self.members.iter_mut().for_each(|member| member.shape.hints.beside = beside);
    }

    /// Whether its own values or a set type show that, whatever the other columns do.
    fn holds_numbers(&self) -> bool {
        match &self.fixed {
            Some((fixed, _)) => fixed.data_type.is_numeric(),
            None => {
                self.evidence.scalar_type(&Default::default()).is_none_or(|own| own.is_numeric())
            }
        }
    }

    pub(crate) fn outline(&mut self) -> Outline {
        self.share_marks();
        let mut readings = Vec::new();
        self.gather_readings(&mut readings);
        Outline {
            fields: self.fields(),
            readings,
            doubts_backslashes: self.findings.doubts_backslashes(),
        }
    }

    fn gather_readings(&self, readings: &mut Vec<Reading>) {
        match self.kind() {
            Kind::Scalar(scalar) if scalar.is_numeric() => {
                readings.push(Reading { order: None, ..self.reading() });
            }
            Kind::Scalar(scalar) if scalar.is_temporal() && self.date_format().is_none() => {
                readings.push(Reading { mark: None, ..self.reading() });
            }
            _ => self.children().for_each(|(_, child)| child.gather_readings(readings)),
        }
    }

    /// The name of the reading that later loads of this column should keep, if it has one.
    pub(crate) fn reading_name(&self) -> Option<&'static str> {
        match (self.kind(), self.date_format()) {
            (Kind::Scalar(_), Some(format)) => Some(format.order()?.name()),
            (Kind::Scalar(scalar), _) if scalar.is_temporal() => Some(self.reading().order?.name()),
            (Kind::Scalar(scalar), _) if scalar.is_numeric() => {
                self.all_hints().name_marks(self.evidence)
            }
            _ => None,
        }
    }
}
