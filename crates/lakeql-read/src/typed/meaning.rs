//! Restates the values whose Arrow type does not say what they mean.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef, StringArray, make_array};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, Field, FieldRef, TimeUnit};
use lakeql_partition::Tz;
use lakeql_partition::time::Moment;
use serde_json::Value;

use super::calendar::{LegacyCalendar, rebase_day, rebase_second};

/// What Parquet says of a leaf column, and its Arrow type does not.
#[derive(Clone, Copy, Default)]
pub(super) struct Leaf {
    pub(super) is_uuid: bool,
    pub(super) is_int96: bool,
}

#[derive(Clone)]
pub(super) enum Meaning {
    Plain,
    Uuid,
    /// A count of pandas periods since 1970, which becomes the period's start.
    Period(Period),
    LegacyDate,
    LegacyInstant(Tz),
    /// The meanings of a nested type's children, not all of them plain.
    Nested(Vec<Meaning>),
}

#[derive(Clone, Copy)]
pub(super) enum Period {
    Months(i64),
    /// The length in days, and the start of the period 0.
    Days(i64, i64),
    Seconds(i64),
}

impl Meaning {
    /// Takes one of `leaves` for each scalar within `field`. UUIDs and periods stay as they are stored
    /// if `keeps_storage` says so of their stored type. The error is a period that has no date.
    pub(super) fn of(
        field: &Field,
        leaves: &mut impl Iterator<Item = Leaf>,
        calendar: LegacyCalendar,
        keeps_storage: &impl Fn(&DataType) -> bool,
    ) -> Result<Self, String> {
        if let Some(children) = children(field.data_type()) {
            let of_child = |child: &FieldRef| Self::of(child, leaves, calendar, keeps_storage);
            let meanings = children.iter().map(of_child).collect::<Result<Vec<_>, _>>()?;
            let is_plain = meanings.iter().all(|meaning| matches!(meaning, Self::Plain));
            return Ok(if is_plain { Self::Plain } else { Self::Nested(meanings) });
        }
        let (leaf, extension) = (leaves.next().unwrap_or_default(), field.extension_type_name());
        let is_legacy_instant = if leaf.is_int96 { calendar.has_int96 } else { calendar.has_dates };
        Ok(match field.data_type() {
            DataType::Date32 if calendar.has_dates => Self::LegacyDate,
            DataType::Timestamp(_, Some(_)) if is_legacy_instant => {
                Self::LegacyInstant(calendar.zone)
            }
            stored if (leaf.is_uuid || extension.is_some()) && keeps_storage(stored) => Self::Plain,
            DataType::FixedSizeBinary(16) if leaf.is_uuid || extension == Some("arrow.uuid") => {
                Self::Uuid
            }
            DataType::Int64 if extension == Some("pandas.period") => {
                Self::Period(Period::of(field)?)
            }
            _ => Self::Plain,
        })
    }

    pub(super) fn restate(&self, array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        Ok(match self {
            Self::Plain => array.clone(),
            Self::Uuid => {
                let texts = array.as_fixed_size_binary().iter().map(|uuid| uuid.map(uuid_text));
                Arc::new(texts.collect::<StringArray>())
            }
            Self::Period(period) => period.starts(array)?,
            Self::LegacyDate => {
                let days = array.as_primitive::<Date32Type>();
                Arc::new(days.unary::<_, Date32Type>(|day| rebase_day(day.into()) as i32))
            }
            Self::LegacyInstant(zone) => rebase_instants(array, *zone)?,
            Self::Nested(meanings) => {
                let data = array.to_data();
                let restate = |(meaning, child): (&Self, &_)| {
                    Ok(meaning.restate(&make_array(Clone::clone(child)))?.to_data())
                };
                let children: Vec<_> = meanings
                    .iter()
                    .zip(data.child_data())
                    .map(restate)
                    .collect::<Result<_, ArrowError>>()?;
                let data_type = with_children(
                    array.data_type(),
                    children.iter().map(|child| child.data_type()),
                );
                make_array(data.into_builder().data_type(data_type).child_data(children).build()?)
            }
        })
    }
}

impl Period {
    fn of(field: &Field) -> Result<Self, String> {
        let about: Value =
            serde_json::from_str(field.extension_type_metadata().unwrap_or_default())
                .unwrap_or_default();
        Ok(match about["freq"].as_str().unwrap_or_default() {
            "Y" | "A" | "Y-DEC" | "A-DEC" => Self::Months(12),
            "Q" | "Q-DEC" => Self::Months(3),
            "M" => Self::Months(1),
            "W" | "W-SUN" => Self::Days(7, -10),
            "D" => Self::Days(1, 0),
            "h" | "H" => Self::Seconds(3600),
            "min" | "T" => Self::Seconds(60),
            "s" | "S" => Self::Seconds(1),
            other => return Err(other.to_owned()),
        })
    }

    fn starts(self, array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        let counts = array.as_primitive::<Int64Type>();
        let out_of_range = || ArrowError::CastError("a period is out of range".into());
        let days = |start: &dyn Fn(i64) -> Option<i32>| -> Result<ArrayRef, ArrowError> {
            Ok(Arc::new(
                counts
                    .try_unary::<_, Date32Type, _>(|count| start(count).ok_or_else(out_of_range))?,
            ))
        };
        match self {
            Self::Months(length) => days(&|count| first_of_month(count.checked_mul(length)?)),
            Self::Days(length, first) => {
                days(&|count| count.checked_mul(length)?.checked_add(first)?.try_into().ok())
            }
            Self::Seconds(length) => {
                let start =
                    |count: i64| count.checked_mul(length * 1_000_000).ok_or_else(out_of_range);
                Ok(Arc::new(counts.try_unary::<_, TimestampMicrosecondType, _>(start)?))
            }
        }
    }
}

fn first_of_month(months_since_1970: i64) -> Option<i32> {
    let (year, month) =
        (1970 + months_since_1970.div_euclid(12), 1 + months_since_1970.rem_euclid(12));
    match Moment::parse(format!("{year:04}-{month:02}-01").as_bytes())? {
        Moment::Date(days) => Some(days),
        _ => None,
    }
}

fn rebase_instants(array: &ArrayRef, zone: Tz) -> Result<ArrayRef, ArrowError> {
    let per_second = match array.data_type() {
        DataType::Timestamp(TimeUnit::Nanosecond, _) => 1_000_000_000,
        DataType::Timestamp(TimeUnit::Microsecond, _) => 1_000_000,
        DataType::Timestamp(TimeUnit::Millisecond, _) => 1000,
        _ => 1,
    };
    let rebase = |ticks: i64| {
        let second = ticks.div_euclid(per_second);
        ticks.saturating_add((rebase_second(second, zone) - second).saturating_mul(per_second))
    };
    let ticks = cast(array, &DataType::Int64)?;
    cast(&ticks.as_primitive::<Int64Type>().unary::<_, Int64Type>(rebase), array.data_type())
}

fn uuid_text(bytes: &[u8]) -> String {
    let hex = format!(
        "{:032x}",
        bytes.iter().fold(0_u128, |number, &byte| number << 8 | u128::from(byte))
    );
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

fn children(data_type: &DataType) -> Option<&[FieldRef]> {
    use DataType::*;
    match data_type {
        Struct(fields) => Some(fields),
        List(item)
        | LargeList(item)
        | ListView(item)
        | LargeListView(item)
        | FixedSizeList(item, _)
        | Map(item, _) => Some(std::slice::from_ref(item)),
        _ => None,
    }
}

fn with_children<'a>(
    data_type: &DataType,
    mut types: impl Iterator<Item = &'a DataType>,
) -> DataType {
    use DataType::*;
    let mut retyped = |field: &FieldRef| {
        Arc::new(Field::new(
            field.name(),
            types.next().unwrap_or(&Null).clone(),
            field.is_nullable(),
        ))
    };
    match data_type {
        Struct(fields) => Struct(fields.iter().map(retyped).collect()),
        List(item) => List(retyped(item)),
        LargeList(item) => LargeList(retyped(item)),
        ListView(item) => ListView(retyped(item)),
        LargeListView(item) => LargeListView(retyped(item)),
        FixedSizeList(item, size) => FixedSizeList(retyped(item), *size),
        Map(entries, sorted) => Map(retyped(entries), *sorted),
        other => other.clone(),
    }
}
