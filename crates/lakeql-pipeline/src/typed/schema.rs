//! The columns that a Rust type stands for.

use std::any::{TypeId, type_name};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use serde::de::DeserializeOwned;

use super::column::JSON_MARK;
use super::probe::{Expected, Step, probe};
use crate::error::{InvalidSetting, PipelineError};
use crate::sync::lock;

/// A type that nests deeper is taken to hold itself.
const MAX_DEPTH: usize = 16;

/// The columns that [`Input::typed`](crate::Input::typed) gives records of type `T`.
///
/// | Rust | Column |
/// |---|---|
/// | `bool`, `i8` to `i64`, `f32`, `f64` | The same. NaN and the infinities are kept. |
/// | `u8`, `u16`, `u32` | The next wider signed integer |
/// | `u64`, `usize` | `bigint`. A value above `i64::MAX` is an error. |
/// | `i128`, `u128` | `decimal(38,0)` |
/// | `String`, `char`, an enum without fields, a type that serializes as text | `string` |
/// | chrono's `DateTime`, `NaiveDateTime` and `NaiveDate` | `timestamp`, `timestamp_ntz` and `date` |
/// | `Vec<u8>` | `binary` |
/// | `Option<T>` | That of `T`, even if every value is `None` |
/// | Lists and sets, maps, structs | `array`, `map`, `struct` |
/// | `serde_json::Value`, an enum with fields, a tuple, a type that holds itself | `string`, as JSON |
///
/// Times are read to the nanosecond, and so must lie in the years 1678 to 2261. A new table stores
/// microseconds unless a value needs more. Each `#[serde(alias)]` adds a column that stays null.
///
/// A load cleans the names as [`WriteConfig::column_names`](crate::WriteConfig::column_names) says: by
/// default to lower case.
///
/// It is an error if `T` is not a struct, or has a `#[serde(flatten)]` field.
pub fn record_schema<T: DeserializeOwned + 'static>() -> Result<SchemaRef, PipelineError> {
    static KNOWN: Mutex<BTreeMap<TypeId, SchemaRef>> = Mutex::new(BTreeMap::new());
    if let Some(schema) = lock(&KNOWN).get(&TypeId::of::<T>()) {
        return Ok(schema.clone());
    }
    let mut tracer = Tracer { probe: probe::<T>, path: Vec::new(), structs: Vec::new() };
    let Some(DataType::Struct(fields)) = tracer.data_type() else {
        return Err(InvalidSetting::RecordType(type_name::<T>()).into());
    };
    Ok(lock(&KNOWN).entry(TypeId::of::<T>()).or_insert(Arc::new(Schema::new(fields))).clone())
}

/// Walks through a type, with one probe for each place in it.
struct Tracer {
    probe: fn(&[Step], &str) -> Expected,
    path: Vec<Step>,
    /// The structs that the path is within.
    structs: Vec<&'static str>,
}

impl Tracer {
    /// `None` where no Arrow type holds every value, so that they are stored as JSON.
    fn data_type(&mut self) -> Option<DataType> {
        Some(match (self.probe)(&self.path, "") {
            Expected::Scalar(data_type) => data_type,
            Expected::Byte => DataType::Int16,
            Expected::Text { .. } => self.text_type(),
            _ if self.path.len() >= MAX_DEPTH => return None,
            Expected::List if self.expected_at(Step::Item) == Expected::Byte => DataType::Binary,
            Expected::List => DataType::List(Arc::new(self.field("element", Step::Item))),
            Expected::Map => {
                let key = self.within(Step::Key, Self::data_type).filter(|key| !key.is_nested())?;
                let pair = vec![Field::new("key", key, false), self.field("value", Step::Value)];
                DataType::Map(Arc::new(Field::new_struct("key_value", pair, false)), false)
            }
            Expected::Struct(name, fields @ [_, ..]) if !self.structs.contains(&name) => {
                self.structs.push(name);
                let fields =
                    fields.iter().map(|name| self.field(name, Step::Named(name))).collect();
                self.structs.pop();
                DataType::Struct(fields)
            }
            Expected::Enum(variants) => {
                let is_unit = |name| self.expected_at(Step::Named(name)) == Expected::UnitVariant;
                variants.iter().copied().all(is_unit).then_some(DataType::Utf8)?
            }
            _ => return None,
        })
    }

    /// A type that takes just one kind of time for its text is that kind of time.
    fn text_type(&self) -> DataType {
        let times = [
            ("2000-01-02T03:04:05Z", DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into()))),
            ("2000-01-02T03:04:05", DataType::Timestamp(TimeUnit::Nanosecond, None)),
            ("2000-01-02", DataType::Date32),
        ];
        let mut accepted = times.into_iter().filter(|(text, _)| {
            (self.probe)(&self.path, text) == Expected::Text { is_accepted: true }
        });
        match (accepted.next(), accepted.next()) {
            (Some((_, time)), None) => time,
            _ => DataType::Utf8,
        }
    }

    fn field(&mut self, name: &str, step: Step) -> Field {
        match self.within(step, Self::data_type) {
            Some(data_type) => Field::new(name, data_type, true),
            None => Field::new(name, DataType::Utf8, true).with_metadata([JSON_MARK]),
        }
    }

    fn expected_at(&mut self, step: Step) -> Expected {
        self.within(step, |tracer| (tracer.probe)(&tracer.path, ""))
    }

    fn within<T>(&mut self, step: Step, look: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(step);
        let found = look(self);
        self.path.pop();
        found
    }
}
