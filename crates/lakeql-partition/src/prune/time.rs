//! Whether what a path says about its time can lie in a range.

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use chrono_tz::Tz;

use super::filter::Filter;
use crate::error::ConfigError;
use crate::layout::Layout;
use crate::record::Kind;
use crate::segment::Step;
use crate::time::{Clue, Field, Moment, SECONDS_PER_DAY, SUPPORTED_SECONDS, naive, offset_at};

#[derive(Clone, Debug)]
pub(super) struct TimeFilter {
    instants: Span,
    wall_clock: Span,
    /// The first date input.
    input: Option<usize>,
    /// What that input is rounded down to.
    step: Option<Step>,
    /// Whether to test the range against the first plain value that is a date, as in
    /// `day=2025-03-20`. That is the fallback when no date segment of the layout prints a year.
    pub(super) tests_raw_dates: bool,
}

/// Seconds since 1970, both ends included.
#[derive(Clone, Copy, Debug)]
struct Span {
    first: i64,
    last: i64,
}

impl TimeFilter {
    pub(super) fn new(layout: &Layout, filter: &Filter, zone: Tz) -> Result<Self, ConfigError> {
        let dated = layout.inputs.iter().enumerate().find_map(|(index, input)| match input.kind {
            Kind::Time { step } => Some((index, step)),
            _ => None,
        });
        let (input, step) = (dated.map(|(index, _)| index), dated.and_then(|(_, step)| step));
        if input.is_none() && !layout.inputs.iter().any(|input| input.kind == Kind::Raw) {
            return Err(layout.cannot_filter("time"));
        }
        let prints_year = input.is_some_and(|index| layout.date_fields(index).any(Field::is_year));
        let instants = Span {
            first: filter.from.unwrap_or(DateTime::<Utc>::MIN_UTC).timestamp(),
            last: filter.until.map_or(DateTime::<Utc>::MAX_UTC.timestamp(), |until| {
                until.timestamp() - i64::from(until.timestamp_subsec_nanos() == 0)
            }),
        };
        let wall_clock = instants.on_wall_clock(zone);
        Ok(Self { instants, wall_clock, input, step, tests_raw_dates: !prints_year })
    }

    /// The input whose levels give the clues.
    pub(super) fn input(&self) -> Option<usize> {
        self.input
    }

    pub(super) fn admits(&self, clues: &[Clue], raw_date: Option<Moment>) -> bool {
        // A plain date and the clues may come from different columns, so they are never combined.
        match raw_date {
            _ if self.instants.is_empty() => false,
            Some(moment) => self.admits_raw(moment),
            None => clues.is_empty() || self.admits_clues(clues),
        }
    }

    fn admits_raw(&self, moment: Moment) -> bool {
        let first = moment.parts().0;
        let (range, last) = match moment {
            Moment::Date(_) => (self.wall_clock, first + SECONDS_PER_DAY - 1),
            Moment::Local { .. } => (self.wall_clock, first),
            Moment::Instant { .. } => (self.instants, first),
        };
        !range.intersect(Span { first, last }).is_empty()
    }

    fn admits_clues(&self, clues: &[Clue]) -> bool {
        const UNITS: [i64; 5] = [SECONDS_PER_DAY, SECONDS_PER_DAY / 2, 3600, 60, 1];
        let mut span = self
            .wall_clock
            .intersect(Span { first: *SUPPORTED_SECONDS.start(), last: *SUPPORTED_SECONDS.end() });
        if let Some(step) = self.step
            && !span.is_empty()
        {
            span = Span { first: step.round_down(span.first), last: step.round_down(span.last) };
        }
        let years = clues.iter().filter(|clue| clue.field.is_year() && !clue.lacks_century);
        let span =
            years.filter_map(|clue| Span::around_year(clue.value)).fold(span, Span::intersect);
        // An impossible time of day is ruled out once, instead of on every day of the span.
        Span { first: 0, last: SECONDS_PER_DAY - 1 }.has_time(clues, &UNITS[1..])
            && span.has_time(clues, &UNITS)
    }
}

impl Span {
    fn is_empty(self) -> bool {
        self.first > self.last
    }

    fn intersect(self, other: Self) -> Self {
        Self { first: self.first.max(other.first), last: self.last.min(other.last) }
    }

    /// A calendar year, and the days around it that its ISO weeks can reach.
    fn around_year(year: i64) -> Option<Self> {
        let new_year = NaiveDate::from_yo_opt(year.try_into().ok()?, 1)?
            .and_time(NaiveTime::MIN)
            .and_utc()
            .timestamp();
        Some(Self { first: new_year - 3 * SECONDS_PER_DAY, last: new_year + 370 * SECONDS_PER_DAY })
    }

    /// Every wall-clock time that can stand for one of these instants.
    fn on_wall_clock(self, zone: Tz) -> Self {
        let [first, last] = [self.first, self.last]
            .map(|instant| nearby_offsets(instant, zone).map(|offset| instant + offset));
        Self {
            first: first.into_iter().fold(i64::MAX, i64::min),
            last: last.into_iter().fold(i64::MIN, i64::max),
        }
    }

    /// Whether the clues all hold at some time in the span. Searches from the coarsest unit to the finest.
    fn has_time(self, clues: &[Clue], units: &[i64]) -> bool {
        /// The calendar repeats after 400 years.
        const CYCLE_DAYS: usize = 146_097;
        if self.is_empty() {
            return false;
        }
        let &[unit, ref finer @ ..] = units else { return true };
        let clues_of_unit =
            || clues.iter().filter(|clue| clue.field.resolution_seconds() == Some(unit));
        let buckets = self.first.div_euclid(unit)..=self.last.div_euclid(unit);
        buckets.take(CYCLE_DAYS + 1).any(|bucket| {
            let first = bucket * unit;
            naive(first, 0).is_some_and(|at| clues_of_unit().all(|clue| clue.holds_at(&at)))
                && self.intersect(Self { first, last: first + unit - 1 }).has_time(clues, finer)
        })
    }
}

/// The offset at `instant`, and the one across a clock change that is close enough to skip or repeat its time.
fn nearby_offsets(instant: i64, zone: Tz) -> [i64; 3] {
    let offset = |at| offset_at(at, zone).unwrap_or(0);
    let across = |direction: i64| {
        let jump = (offset(instant + direction * SECONDS_PER_DAY) - offset(instant)).abs();
        offset(instant + direction * jump)
    };
    [across(-1), offset(instant), across(1)]
}
