//! A checkpoint's rows are a commit's JSON objects in columns. This converts between the two.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Int32Array, Int64Array, ListArray, MapArray, RecordBatch,
    StringArray, StructArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field, Fields, Schema};
use serde_json::{Map, Value};

use crate::delta::actions::Actions;

/// The columns of the checkpoints that lakeql writes.
pub(super) fn schema() -> Schema {
    use DataType::{Boolean, Int32, Int64, Utf8};
    let field = |name: &str, data_type| Field::new(name, data_type, true);
    let object = |name: &str, fields: Vec<Field>| Field::new_struct(name, fields, true);
    let list = |name: &str| Field::new_list(name, field("element", Utf8), true);
    let map = |name: &str| {
        let (key, value) = (Field::new("key", Utf8, false), field("value", Utf8));
        Field::new_map(name, "key_value", key, value, false, true)
    };
    let deletion_vector = vec![
        field("storageType", Utf8),
        field("pathOrInlineDv", Utf8),
        field("offset", Int32),
        field("sizeInBytes", Int32),
        field("cardinality", Int64),
    ];
    let add = vec![
        field("path", Utf8),
        map("partitionValues"),
        field("size", Int64),
        field("modificationTime", Int64),
        field("dataChange", Boolean),
        field("stats", Utf8),
        map("tags"),
        object("deletionVector", deletion_vector.clone()),
    ];
    let remove = vec![
        field("path", Utf8),
        field("deletionTimestamp", Int64),
        field("dataChange", Boolean),
        field("extendedFileMetadata", Boolean),
        map("partitionValues"),
        field("size", Int64),
        object("deletionVector", deletion_vector),
    ];
    let metadata = vec![
        field("id", Utf8),
        field("name", Utf8),
        field("description", Utf8),
        object("format", vec![field("provider", Utf8), map("options")]),
        field("schemaString", Utf8),
        list("partitionColumns"),
        map("configuration"),
        field("createdTime", Int64),
    ];
    let protocol = vec![
        field("minReaderVersion", Int32),
        field("minWriterVersion", Int32),
        list("readerFeatures"),
        list("writerFeatures"),
    ];
    let transaction =
        vec![field("appId", Utf8), field("version", Int64), field("lastUpdated", Int64)];
    let domain =
        vec![field("domain", Utf8), field("configuration", Utf8), field("removed", Boolean)];
    Schema::new(vec![
        object("txn", transaction),
        object("add", add),
        object("remove", remove),
        object("metaData", metadata),
        object("protocol", protocol),
        object("domainMetadata", domain),
    ])
}

pub(super) fn read(batch: RecordBatch) -> Result<Actions, serde_json::Error> {
    let (rows, mut actions) = (StructArray::from(batch), Actions::default());
    for row in 0..rows.len() {
        if rows.columns().iter().any(|column| column.is_valid(row)) {
            actions.push(serde_json::from_value(value(&rows, row))?);
        }
    }
    Ok(actions)
}

fn value(array: &dyn Array, row: usize) -> Value {
    match array.data_type() {
        _ if array.is_null(row) => Value::Null,
        DataType::Boolean => array.as_boolean().value(row).into(),
        DataType::Int32 => array.as_primitive::<Int32Type>().value(row).into(),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into(),
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::Binary => String::from_utf8_lossy(array.as_binary::<i32>().value(row)).into(),
        DataType::List(_) => {
            let items = array.as_list::<i32>().value(row);
            (0..items.len()).map(|item| value(&items, item)).collect()
        }
        DataType::Map(..) => {
            let map = array.as_map();
            let entry = |place: i32| match value(map.keys(), place as usize) {
                Value::String(key) => Some((key, value(map.values(), place as usize))),
                _ => None,
            };
            let places = map.value_offsets()[row]..map.value_offsets()[row + 1];
            Value::Object(places.filter_map(entry).collect())
        }
        DataType::Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns());
            let members = members.filter(|(_, column)| column.is_valid(row));
            members.map(|(field, column)| (field.name().clone(), value(column, row))).collect()
        }
        _ => Value::Null,
    }
}

pub(super) fn write(fields: &Fields, rows: &[Value]) -> Result<RecordBatch, ArrowError> {
    Ok(objects(fields, &Vec::from_iter(rows))?.into())
}

fn objects(fields: &Fields, values: &[&Value]) -> Result<StructArray, ArrowError> {
    let columns = fields.iter().map(|field| {
        column(field.data_type(), &Vec::from_iter(values.iter().map(|own| &own[field.name()])))
    });
    StructArray::try_new(fields.clone(), columns.collect::<Result<_, _>>()?, validity(values))
}

fn validity(values: &[&Value]) -> Option<NullBuffer> {
    Some(values.iter().map(|value| !value.is_null()).collect())
}

fn column(data_type: &DataType, values: &[&Value]) -> Result<ArrayRef, ArrowError> {
    let each = values.iter();
    Ok(match data_type {
        DataType::Boolean => Arc::new(BooleanArray::from_iter(each.map(|own| own.as_bool()))),
        DataType::Int64 => Arc::new(Int64Array::from_iter(each.map(|own| own.as_i64()))),
        DataType::Int32 => {
            Arc::new(Int32Array::from_iter(each.map(|own| i32::try_from(own.as_i64()?).ok())))
        }
        DataType::Struct(fields) => Arc::new(objects(fields, values)?),
        DataType::List(item) => {
            let lists = each.map(|own| own.as_array().map_or(&[][..], Vec::as_slice));
            let offsets = OffsetBuffer::from_lengths(lists.clone().map(<[Value]>::len));
            let items = column(item.data_type(), &Vec::from_iter(lists.flatten()))?;
            Arc::new(ListArray::try_new(item.clone(), offsets, items, validity(values))?)
        }
        DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
            let maps = each.map(|own| own.as_object());
            let offsets =
                OffsetBuffer::from_lengths(maps.clone().map(|own| own.map_or(0, Map::len)));
            let (keys, texts): (Vec<&String>, Vec<&Value>) = maps.flatten().flatten().unzip();
            let keys: ArrayRef = Arc::new(StringArray::from_iter_values(keys));
            let columns = vec![keys, column(&DataType::Utf8, &texts)?];
            let entries = StructArray::try_new(pair.clone(), columns, None)?;
            Arc::new(MapArray::try_new(entry.clone(), offsets, entries, validity(values), false)?)
        }
        _ => Arc::new(StringArray::from_iter(each.map(|own| own.as_str()))),
    })
}
