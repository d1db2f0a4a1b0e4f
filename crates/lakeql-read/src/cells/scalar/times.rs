//! Parses a column of cells as dates or timestamps.

use arrow_array::ArrayRef;
use arrow_array::types::{ArrowTimestampType, Date32Type};
use arrow_schema::{DataType, TimeUnit};
use lakeql_partition::time::Moment;

use super::ScalarParser;
use crate::cells::cell::Cell;
use crate::cells::number::Number;
use crate::cells::time::{Clock, day_of, days, endless, likely_epoch_unit};
use crate::column_type::DateFormat;
use crate::evidence::Evidence;

impl ScalarParser<'_> {
    pub(super) fn is_of_coarser_epoch(&self, cell: Cell) -> bool {
        let Some(DateFormat::Epoch { nanos_per_unit }) = self.shape.date_format() else {
            return false;
        };
        let likely = Number::parse(self.text.trimmed(cell)).and_then(likely_epoch_unit);
        likely.is_some_and(|likely| likely > *nanos_per_unit)
    }

    fn moment(&self, cell: Cell) -> Option<Moment> {
        match self.shape.date_format() {
            Some(format) => self.text.formatted_moment(cell, format),
            None => self.text.moment(cell, self.reading.order),
        }
    }

    #[inline(never)]
    pub(super) fn dates(&mut self) -> ArrayRef {
        let text = self.text;
        self.primitives::<Date32Type>(
            &DataType::Date32,
            |cell| match Moment::parse(text.bytes(cell))? {
                Moment::Date(days) => Some(days),
                _ => None,
            },
            |parser, cell| match endless(text.trimmed(cell)) {
                Some((second, _)) => day_of(second),
                None => days(parser.moment(cell)?),
            },
        )
    }

    #[inline(never)]
    pub(super) fn timestamps<T: ArrowTimestampType>(
        &mut self,
        data_type: &DataType,
        unit: TimeUnit,
        zoned: bool,
    ) -> ArrayRef {
        let text = self.text;
        let zone = zoned.then_some(text.zone);
        let clock = Clock { unit, zone, may_truncate: self.shape.may_truncate() };
        let array = self.primitives::<T>(
            data_type,
            |cell| clock.ticks(Moment::parse(text.bytes(cell))?),
            |parser, cell| match endless(text.trimmed(cell)) {
                Some(end) => clock.zoneless_ticks(end),
                None => clock.ticks(parser.moment(cell)?),
            },
        );
        // One such count may be a day in January 1970, but not a whole column of them.
        if self.shape.date_format().is_some()
            && !self.evidence.has(Evidence::EPOCH_IN_UNIT)
            && !clock.may_truncate
        {
            let cells = self.cells.iter().enumerate();
            let small: Vec<_> = cells.filter(|(_, cell)| self.is_of_coarser_epoch(*cell)).collect();
            self.misfits.extend(small);
        }
        array
    }
}
