//! Reaching into structs, arrays and maps.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, Int64Array, UInt32Array};
use arrow_schema::{ArrowError, DataType, Fields};
use arrow_select::nullif::nullif;
use arrow_select::take::take;

use super::function::Function;
use crate::engine::{Call, Column, Node, Reader, Rows, Value};
use crate::error::Fallible;
use crate::fields::find_field;
use crate::types::Type;

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function("a.name or a[key], [](a: any, key: any) -> the element",
        "A struct's field, a map's value, or an array's element counted from 0. A missing key gives NULL, \
         and an index out of range is an error.",
        |call| element(call, Index::FromZero, true)),
    Function("get(array: any, index: int) -> the element", "`array[index]`, with NULL for an index out of range.",
        |call| element(call, Index::FromZero, false)),
    Function("element_at(a: any, key: any) -> the element",
        "A map's value, or an array's element counted from 1, or from the end if negative.",
        |call| element(call, Index::FromOne, true)),
    Function("try_element_at(a: any, key: any) -> the element", "The same, with NULL for an index out of range.",
        |call| element(call, Index::FromOne, false)),
    Function("size, cardinality, array_size(a: any) -> int", "The count of an array's or a map's elements.",
        size),
];

#[derive(Clone, Copy)]
enum Index {
    FromZero,
    FromOne,
}

/// An array or a map, as ranges of its children.
struct Collection<'a> {
    offsets: &'a [i32],
    keys: Option<&'a ArrayRef>,
    values: &'a ArrayRef,
}

impl<'a> Collection<'a> {
    fn new(array: &'a ArrayRef) -> Result<Self, ArrowError> {
        if let Some(map) = array.as_map_opt() {
            return Ok(Self {
                offsets: map.value_offsets(),
                keys: Some(map.keys()),
                values: map.values(),
            });
        }
        let list = array.as_list_opt().ok_or_else(wrong_shape)?;
        Ok(Self { offsets: list.value_offsets(), keys: None, values: list.values() })
    }

    fn range(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }
}

fn wrong_shape() -> ArrowError {
    ArrowError::SchemaError("a nested column of the batch differs from its schema".into())
}

/// Widens a child array, if it is of the type that the schema promised.
fn import(child: &ArrayRef, ty: Type) -> Result<Column, ArrowError> {
    if Type::from_arrow(child.data_type()) == Ok(ty) {
        Ok(Column::import(child))
    } else {
        Err(wrong_shape())
    }
}

fn element(call: Call, index: Index, must_exist: bool) -> Fallible<Node> {
    match call.args[0].data_type.clone() {
        DataType::Struct(fields) => field(call, &fields),
        DataType::List(item) => {
            let locate = move |range, key: &Reader<'_>, _: &Reader<'_>, row| {
                position(range, key.int(row), index, must_exist)
            };
            pick(call.cast_arg(1, Type::Int)?, item.data_type(), locate)
        }
        DataType::Map(entries, _) => {
            let DataType::Struct(fields) = entries.data_type() else {
                return Err(wrong_shape().to_string());
            };
            let [key, value] = &fields[..] else { return Err(wrong_shape().to_string()) };
            pick(
                call.cast_arg(1, Type::from_arrow(key.data_type())?)?,
                value.data_type(),
                |mut range, key, keys, row| {
                    let wanted = key.value(row);
                    Ok(range.find(|entry| keys.value(*entry).compare(&wanted).is_eq()))
                },
            )
        }
        _ => Err(format!("{} has no fields or elements", call.ty(0))),
    }
}

fn field(call: Call, fields: &Fields) -> Fallible<Node> {
    let Value::Text(name) = call.constant(1)? else {
        return Err("a struct's field needs a name".into());
    };
    let index = find_field(fields, &name, "field")?;
    let shape = fields[index].data_type().clone();
    let ty = Type::from_arrow(&shape)?;
    call.returning_shape(ty, shape).map_batch(Box::new(move |args, rows| {
        let parent = args[0].expand(rows.len)?;
        let child = parent
            .as_struct_opt()
            .and_then(|parent| parent.columns().get(index))
            .ok_or_else(wrong_shape)?;
        let child = import(child, ty)?;
        match rows.nulls() {
            Some(nulls) => {
                nullif(&child.array, &BooleanArray::new(!nulls.inner(), None)).map(Column::from)
            }
            None => Ok(child),
        }
    }))
}

fn position(
    range: Range<usize>,
    key: i64,
    index: Index,
    must_exist: bool,
) -> Fallible<Option<usize>> {
    let len = range.len();
    let offset = match index {
        Index::FromZero => key,
        Index::FromOne if key == 0 => return Err("element_at counts from 1, not 0".into()),
        Index::FromOne if key > 0 => key - 1,
        Index::FromOne => len as i64 + key,
    };
    match usize::try_from(offset).ok().filter(|offset| *offset < len) {
        None if must_exist => Err(format!(
            "index {key} is outside an array of {len} elements; get and try_element_at give NULL instead"
        )),
        offset => Ok(offset.map(|offset| range.start + offset)),
    }
}

/// `locate` finds a row's element, given its range, the key argument and a map's keys.
fn pick(
    call: Call,
    shape: &DataType,
    locate: impl Fn(Range<usize>, &Reader<'_>, &Reader<'_>, usize) -> Fallible<Option<usize>>
    + Send
    + Sync
    + 'static,
) -> Fallible<Node> {
    let ty = Type::from_arrow(shape)?;
    call.returning_shape(ty, shape.clone()).map_batch(Box::new(move |args, rows| {
        let array = args[0].expand(rows.len)?;
        let collection = Collection::new(&array)?;
        let keys = collection.keys.map_or_else(|| args[1].clone(), Column::import);
        let (key, keys) = (Reader::new(&args[1]), Reader::new(&keys));
        let find = |row| {
            let found = locate(collection.range(row), &key, &keys, row)
                .map_err(|message| rows.fail(row, message));
            found.ok().flatten().map(|index| index as u32)
        };
        let indices: UInt32Array =
            (0..rows.len).map(|row| rows.wants(row).then(|| find(row))?).collect();
        import(&take(collection.values, &indices, None)?, ty)
    }))
}

fn size(call: Call) -> Fallible<Node> {
    if !matches!(call.args[0].data_type, DataType::List(_) | DataType::Map(..)) {
        return Err("the argument must be an array or a map".into());
    }
    call.map_batch(Box::new(|args, rows: &Rows<'_>| {
        let array = args[0].expand(rows.len)?;
        let collection = Collection::new(&array)?;
        let sizes = (0..rows.len).map(|row| collection.range(row).len() as i64).collect();
        Ok(Column::new(Int64Array::new(sizes, rows.nulls())))
    }))
}
