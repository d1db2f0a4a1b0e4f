//! Which partitions a query can touch.

mod filter;
mod time;

use chrono_tz::Tz;

pub use self::filter::Filter;
use self::time::TimeFilter;
use crate::error::ConfigError;
use crate::geo::{BoundingBox, Curve};
use crate::hive::{DEFAULT_PARTITION, directory_key};
use crate::layout::{Form, Layout};
use crate::record::Kind;
use crate::time::{Clue, Moment, SECONDS_PER_DAY};

/// Tells which paths of a layout can hold records that match a [`Filter`].
#[derive(Clone, Debug)]
pub struct Pruner {
    layout: Layout,
    /// The values wanted at each level; none means any.
    values: Vec<Vec<String>>,
    time: Option<TimeFilter>,
    /// The keys that a time range is never tested against, even if their values look like dates.
    timeless: Vec<String>,
    /// The filter's box, and the index of the geometry that it is tested against.
    place: Option<(BoundingBox, usize)>,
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
            time: has_range.then(|| TimeFilter::new(self, filter, zone)).transpose()?,
            timeless: Vec::new(),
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

    fn place_filter(&self, bounds: BoundingBox) -> Result<(BoundingBox, usize), ConfigError> {
        bounds.validate()?;
        let input = self.inputs.iter().position(|input| matches!(input.kind, Kind::Place(_)));
        Ok((bounds, input.ok_or_else(|| self.cannot_filter("place"))?))
    }

    fn cannot_filter(&self, what: &str) -> ConfigError {
        ConfigError::CannotFilter { what: what.to_owned(), layout: self.to_string() }
    }
}

impl Pruner {
    /// Exempts a key from the time range. Use it when the key's values look like dates but stand
    /// for longer periods: `2025-03-01` for all of March would otherwise be pruned as one day.
    #[must_use]
    pub fn without_time_of(mut self, key: &str) -> Self {
        self.timeless.push(key.to_owned());
        self
    }

    /// Whether matching records can lie at `path`: a partition path, its leading directories, or a
    /// file. A file's path may start anywhere above the partitions, as in `all.parquet/k=v/a.parquet`.
    ///
    /// `false` means that no matching record can be there. So the answer is `true` for a value that
    /// cannot be parsed, and for a file outside every partition. It is `false` for a directory
    /// whose key is not the layout's.
    pub fn may_match(&self, path: &str) -> bool {
        let depth = path.split_terminator('/').count();
        let is_file = depth > self.layout.levels()
            || (depth > self.layout.directory_levels() && path.ends_with(".parquet"));
        if !is_file {
            return self.may_match_prefix(path);
        }
        let above = path.rmatch_indices('/').nth(self.layout.directory_levels());
        let located = self.layout.locate(above.map_or(path, |(slash, _)| &path[slash + 1..]));
        located.is_none_or(|(partition, _)| self.may_match_prefix(partition.as_str()))
    }

    fn may_match_prefix(&self, prefix: &str) -> bool {
        let time_input = self.time.as_ref().and_then(TimeFilter::input);
        let tests_raw_dates = self.time.as_ref().is_some_and(|time| time.tests_raw_dates);
        let (mut clues, mut raw_date) = (Vec::<Clue>::new(), None);
        let levels = self.layout.levels.iter().zip(&self.values);
        for ((level, wanted), name) in levels.zip(prefix.split_terminator('/')) {
            let Some(value) = level.value(name) else { return false };
            if !is_wanted(wanted, value.as_deref()) {
                return false;
            }
            let is_time = time_input == Some(level.input) && raw_date.is_none();
            let place = self.place.filter(|&(_, input)| input == level.input);
            // A null is at no time and in no place.
            if value.is_none() && (is_time || place.is_some()) {
                return false;
            }
            let Some(text) = value.and_then(|value| level.repad(value)) else { continue };
            match (&level.form, place) {
                (Form::Date(pattern), _) if is_time => clues.extend(pattern.clues(&text)),
                (Form::Raw, _)
                    if level.key.as_ref().is_some_and(|key| self.timeless.contains(key)) => {}
                (Form::Raw, _) if tests_raw_dates && !clues.iter().any(is_of_calendar) => {
                    raw_date = raw_date.or_else(|| Moment::parse(text.as_bytes()));
                }
                (&Form::Cell(curve), Some((bounds, _))) if is_outside(&text, curve, bounds) => {
                    return false;
                }
                _ => {}
            }
        }
        self.time.as_ref().is_none_or(|time| time.admits(&clues, raw_date))
    }
}

fn is_of_calendar(clue: &Clue) -> bool {
    clue.field.resolution_seconds() == Some(SECONDS_PER_DAY)
}

fn is_outside(cell_number: &str, curve: Curve, bounds: BoundingBox) -> bool {
    cell_number.parse().is_ok_and(|number| !curve.touches(bounds, number))
}

fn is_wanted(wanted: &[String], found: Option<&str>) -> bool {
    wanted.is_empty() || wanted.iter().any(|wanted| is_same_value(wanted, found))
}

fn is_same_value(wanted: &str, found: Option<&str>) -> bool {
    match found {
        None => wanted.is_empty() || wanted == DEFAULT_PARTITION,
        Some(found) => match (wanted.parse::<i128>(), found.parse::<i128>()) {
            (Ok(wanted), Ok(found)) => wanted == found,
            _ => {
                wanted == found
                    || wanted.parse::<f64>().is_ok_and(|number| found.parse() == Ok(number))
            }
        },
    }
}
