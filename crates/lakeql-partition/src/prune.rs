//! Which partitions a query can touch.

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use chrono_tz::Tz;

use crate::geo::z2::Cell;
use crate::layout::Form;
use crate::record::Kind;
use crate::time::{Clue, Field, Moment, SECONDS_PER_DAY, SUPPORTED_SECONDS, naive, offset_at};
use crate::{BoundingBox, ConfigError, DEFAULT_PARTITION, Layout, Step, directory_key};

/// The records that a query wants. Every condition that is given must hold.
///
/// If a layout reads several dates or points, the conditions are about the first of each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// The earliest time, inclusive.
    pub from: Option<DateTime<Utc>>,
    /// The end of the time range, exclusive.
    pub until: Option<DateTime<Utc>>,
    /// The area that points lie in.
    pub bbox: Option<BoundingBox>,
    /// Keys and their unescaped values. A key that is given twice may have either value, and `3` matches `03`.
    pub values: Vec<(String, String)>,
}

/// Tells which paths of a layout can hold records that match a [`Filter`].
#[derive(Clone, Debug)]
pub struct Pruner {
    layout: Layout,
    /// The values wanted at each level; none means any.
    values: Vec<Vec<String>>,
    time: Option<TimeFilter>,
    /// The box, and the input that it is about.
    place: Option<(BoundingBox, usize)>,
}

#[derive(Clone, Debug)]
struct TimeFilter {
    instants: Span,
    wall_clock: Span,
    /// The first date input, with its step.
    input: Option<(usize, Option<Step>)>,
    /// Whether the first raw value that is a date is tested, for want of an input that prints its year.
    tests_raw_dates: bool,
}

/// Seconds since 1970, both ends included.
#[derive(Clone, Copy, Debug)]
struct Span {
    first: i64,
    last: i64,
}

impl Layout {
    /// Prepares `filter` for a table whose paths were computed in `zone`.
    ///
    /// It is an error to filter by a key that the layout lacks, or by time or place if no level can hold one.
    pub fn pruner(&self, filter: &Filter, zone: Tz) -> Result<Pruner, ConfigError> {
        let has_range = filter.from.is_some() || filter.until.is_some();
        Ok(Pruner {
            layout: self.clone(),
            values: self.wanted_values(filter)?,
            time: has_range.then(|| self.time_filter(filter, zone)).transpose()?,
            place: filter.bbox.map(|bounds| self.place_filter(bounds)).transpose()?,
        })
    }

    fn wanted_values(&self, filter: &Filter) -> Result<Vec<Vec<String>>, ConfigError> {
        let mut values = vec![Vec::new(); self.levels()];
        for (name, value) in &filter.values {
            let key = Some(directory_key(name));
            let Some(level) = self.levels.iter().position(|level| level.key == key) else {
                let expected =
                    self.level_keys().into_iter().flatten().collect::<Vec<_>>().join(", ");
                return Err(match expected.as_str() {
                    "" => self.cannot_filter(&format!("the key {name:?}")),
                    _ => {
                        ConfigError::Unknown { what: "partition key", name: name.clone(), expected }
                    }
                });
            };
            values[level].push(value.clone());
        }
        Ok(values)
    }

    fn time_filter(&self, filter: &Filter, zone: Tz) -> Result<TimeFilter, ConfigError> {
        let input = self.inputs.iter().enumerate().find_map(|(index, input)| match input.kind {
            Kind::Time { step } => Some((index, step)),
            _ => None,
        });
        if input.is_none() && !self.inputs.iter().any(|input| input.kind == Kind::Raw) {
            return Err(self.cannot_filter("time"));
        }
        let prints_year =
            input.is_some_and(|(index, _)| self.date_fields(index).any(Field::is_year));
        let instants = Span {
            first: filter.from.unwrap_or(DateTime::<Utc>::MIN_UTC).timestamp(),
            last: filter.until.map_or(DateTime::<Utc>::MAX_UTC.timestamp(), |until| {
                until.timestamp() - i64::from(until.timestamp_subsec_nanos() == 0)
            }),
        };
        Ok(TimeFilter {
            instants,
            wall_clock: instants.on_wall_clock(zone),
            input,
            tests_raw_dates: !prints_year,
        })
    }

    fn place_filter(&self, bounds: BoundingBox) -> Result<(BoundingBox, usize), ConfigError> {
        bounds.validate()?;
        let input = self.inputs.iter().position(|input| matches!(input.kind, Kind::Place { .. }));
        Ok((bounds, input.ok_or_else(|| self.cannot_filter("place"))?))
    }

    fn cannot_filter(&self, what: &str) -> ConfigError {
        ConfigError::CannotFilter { what: what.to_owned(), layout: self.to_string() }
    }
}

impl Pruner {
    /// Whether matching records can lie under `prefix`: a partition path, or its leading directories.
    ///
    /// `false` is certain. A value that cannot be understood is never a reason for it, but a wrong key is.
    pub fn may_match(&self, prefix: &str) -> bool {
        let time_input = self.time.as_ref().and_then(|time| time.input).map(|(index, _)| index);
        let (mut clues, mut raw_date) = (Vec::new(), None);
        for ((level, wanted), name) in
            self.layout.levels.iter().zip(&self.values).zip(prefix.split_terminator('/'))
        {
            let Some(value) = level.value(name) else { return false };
            if !wanted.is_empty()
                && !wanted.iter().any(|wanted| is_same_value(wanted, value.as_deref()))
            {
                return false;
            }
            let is_time = time_input == Some(level.input);
            let bounds =
                self.place.filter(|&(_, input)| input == level.input).map(|(bounds, _)| bounds);
            match (value.map(|value| level.repad(value)), &level.form, bounds) {
                (None, ..) if is_time || bounds.is_some() => return false,
                (Some(Some(text)), Form::Date(pattern), _) if is_time => {
                    clues.extend(pattern.clues(&text));
                }
                (Some(Some(text)), Form::Raw, _) => {
                    raw_date = raw_date.or_else(|| Moment::parse(text.as_bytes()));
                }
                (Some(Some(text)), &Form::Z2 { bits }, Some(bounds))
                    if text
                        .parse()
                        .is_ok_and(|number| !bounds.touches(Cell::from_number(number), bits)) =>
                {
                    return false;
                }
                _ => {}
            }
        }
        self.time.as_ref().is_none_or(|time| time.admits(&clues, raw_date))
    }
}

fn is_same_value(wanted: &str, found: Option<&str>) -> bool {
    match found {
        None => wanted.is_empty() || wanted == DEFAULT_PARTITION,
        Some(found) => {
            wanted == found
                || wanted.parse::<i128>().is_ok_and(|number| found.parse() == Ok(number))
        }
    }
}

impl TimeFilter {
    fn admits(&self, clues: &[Clue], raw_date: Option<Moment>) -> bool {
        !self.instants.is_empty()
            && raw_date.is_none_or(|moment| !self.tests_raw_dates || self.admits_raw(moment))
            && (clues.is_empty() || self.admits_clues(clues))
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
        if let (Some((_, Some(step))), false) = (self.input, span.is_empty()) {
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
        let (false, [unit, finer @ ..]) = (self.is_empty(), units) else { return !self.is_empty() };
        let clues_of_unit =
            || clues.iter().filter(|clue| clue.field.resolution_seconds() == Some(*unit));
        (self.first.div_euclid(*unit)..=self.last.div_euclid(*unit)).take(CYCLE_DAYS + 1).any(
            |bucket| {
                let first = bucket * unit;
                naive(first, 0).is_some_and(|at| clues_of_unit().all(|clue| clue.holds_at(&at)))
                    && self.intersect(Self { first, last: first + unit - 1 }).has_time(clues, finer)
            },
        )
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
