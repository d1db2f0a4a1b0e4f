//! Turns a closure over values into a node.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::Int64Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_schema::{ArrowError, DataType};
use foldhash::HashMap;

use super::builder::Builder;
use super::{Column, Node, Reader, Row, Rows, Value};
use crate::context::{Context, Origin};
use crate::error::{Fallible, overflow};
use crate::types::Type;

type RowFunction = dyn for<'a> Fn(Row<'a>) -> Fallible<Value<'a>> + Send + Sync;
type BatchFunction = dyn Fn(&[Column], &Rows<'_>) -> Result<Column, ArrowError> + Send + Sync;

/// A function call that is being compiled.
#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) args: Vec<Node>,
    pub(crate) context: Context,
    returns: Type,
    data_type: DataType,
    accepts_nulls: bool,
    failure_is_null: bool,
}

impl Call {
    pub(crate) fn new(args: Vec<Node>, returns: Type, context: Context) -> Self {
        Self {
            args,
            context,
            returns,
            data_type: returns.to_arrow(),
            accepts_nulls: false,
            failure_is_null: false,
        }
    }

    /// Another call in the same context.
    pub(crate) fn with_args(&self, args: impl Into<Vec<Node>>) -> Self {
        Self::new(args.into(), self.returns, self.context)
    }

    pub(crate) fn returning(self, ty: Type) -> Self {
        self.returning_shape(ty, ty.to_arrow())
    }

    /// Sets the result's type, which may be nested.
    pub(crate) fn returning_shape(self, returns: Type, data_type: DataType) -> Self {
        let data_type = if returns == Type::Nested { data_type } else { returns.to_arrow() };
        Self { returns, data_type, ..self }
    }

    /// Runs the function on null arguments too. Otherwise they give null.
    pub(crate) fn accepting_nulls(self) -> Self {
        Self { accepts_nulls: true, ..self }
    }

    /// Gives null where the function fails. A failure in an argument is still an error.
    pub(crate) fn or_null(self, failure_is_null: bool) -> Self {
        Self { failure_is_null, ..self }
    }

    pub(crate) fn ty(&self, arg: usize) -> Type {
        self.args[arg].ty
    }

    pub(crate) fn null(self) -> Fallible<Node> {
        Ok(Node::null(self.returns, self.data_type))
    }

    /// The general helper: computes each row's value from its arguments.
    pub(crate) fn map(
        self,
        function: impl for<'a> Fn(Row<'a>) -> Fallible<Value<'a>> + Send + Sync + 'static,
    ) -> Fallible<Node> {
        self.map_boxed(Box::new(function))
    }

    fn map_boxed(self, function: Box<RowFunction>) -> Fallible<Node> {
        let mapper =
            Mapper { function, returns: self.returns, failure_is_null: self.failure_is_null };
        let accepts_nulls = self.accepts_nulls;
        self.map_batch(Box::new(move |args, rows| {
            let by_dictionary = mapper.map_dictionary(args, rows, accepts_nulls);
            Ok(by_dictionary.unwrap_or_else(|| mapper.map_rows(args, rows)))
        }))
    }

    /// A tight loop over one argument that is held as `i64`. `None` means out of range, and any
    /// other result must fit the call's type.
    pub(crate) fn map_ints(
        self,
        function: impl Fn(i64) -> Option<i64> + Send + Sync + 'static,
    ) -> Fallible<Node> {
        let (from, failure_is_null) = (self.ty(0), self.failure_is_null);
        let message = overflow(if from.is_datetime() { from } else { self.returns });
        self.map_batch(Box::new(move |args, rows| {
            let input = args[0].expand(rows.len)?;
            let input = input.as_primitive::<Int64Type>().values();
            let mut is_complete = true;
            let compute = |value: &i64| {
                let result = function(*value);
                is_complete &= result.is_some();
                result.unwrap_or(0)
            };
            let output: Vec<i64> = input.iter().map(compute).collect();
            let nulls = if is_complete {
                rows.nulls()
            } else {
                let message = (!failure_is_null).then_some(message.as_str());
                rows.without_failures(&|row| function(input[row]).is_none(), message).nulls()
            };
            Ok(Column::new(Int64Array::new(output.into(), nulls)))
        }))
    }

    /// Computes a column from whole columns. Unless the call accepts nulls, rows with a null
    /// argument are not wanted, and as in Spark their later arguments cannot fail.
    pub(crate) fn map_batch(self, function: Box<BatchFunction>) -> Fallible<Node> {
        let accepts_nulls = self.accepts_nulls;
        if !accepts_nulls && self.args.iter().any(|arg| arg.value() == Some(Value::Null)) {
            return self.null();
        }
        if let Some(message) = self.args.iter().find_map(Node::failure) {
            return Ok(Node::null(self.returns, self.data_type).failing(message));
        }
        self.map_lazily(move |args, rows| {
            let mut rows = rows.clone();
            let mut columns = Vec::with_capacity(args.len());
            for arg in args {
                let column = arg.evaluate(&rows);
                if !accepts_nulls {
                    rows = rows.within(column.valid(rows.len));
                }
                columns.push(column);
            }
            function(&columns, &rows)
        })
    }

    /// For a function that chooses which rows each argument is evaluated on.
    pub(crate) fn map_lazily(
        self,
        function: impl Fn(&[Node], &Rows<'_>) -> Result<Column, ArrowError> + Send + Sync + 'static,
    ) -> Fallible<Node> {
        let args = self.args.clone();
        let kernel = Arc::new(move |rows: &Rows<'_>| function(&args, rows));
        Ok(Node::computed(self.returns, self.data_type, &self.args, kernel))
    }

    /// Compiles a text argument such as a pattern: now if it is constant, or else on first sight.
    pub(crate) fn prepare<T>(
        &self,
        arg: usize,
        compile: fn(&str) -> Fallible<T>,
    ) -> Fallible<Prepared<T>> {
        let constant = match self.args[arg].value() {
            Some(Value::Text(text)) => Some(Arc::new(compile(&text)?)),
            _ => None,
        };
        Ok(Prepared { arg, compile, constant, seen: Mutex::default() })
    }

    /// An argument that must be the same on every row, because it decides the result's type.
    pub(crate) fn constant(&self, arg: usize) -> Fallible<Value<'_>> {
        self.args[arg].value().ok_or_else(|| format!("argument {} must be a constant", arg + 1))
    }
}

struct Mapper {
    function: Box<RowFunction>,
    returns: Type,
    failure_is_null: bool,
}

impl Mapper {
    fn map_rows(&self, args: &[Column], rows: &Rows<'_>) -> Column {
        let args: Vec<_> = args.iter().map(Reader::new).collect();
        let mut output = Builder::new(self.returns, rows.len);
        for index in 0..rows.len {
            if !rows.wants(index) {
                output.push_null();
                continue;
            }
            let value = (self.function)(Row { args: &args, index });
            if let Err(message) = value.and_then(|value| output.push(&value, self.returns)) {
                output.push_null();
                if !self.failure_is_null {
                    rows.fail(index, message);
                }
            }
        }
        output.finish()
    }

    /// Where the only argument that varies is a small dictionary, maps its values and not its rows.
    fn map_dictionary(
        &self,
        args: &[Column],
        rows: &Rows<'_>,
        accepts_nulls: bool,
    ) -> Option<Column> {
        let mut varying = args.iter().enumerate().filter(|(_, arg)| !arg.is_constant);
        let (place, column) = varying.next().filter(|_| varying.next().is_none())?;
        let coded = column.array.as_dictionary_opt::<Int32Type>()?;
        let values = coded.values();
        let nulls_matter =
            values.null_count() > 0 || (accepts_nulls && column.array.null_count() > 0);
        let has_null_constant = args.iter().any(|arg| arg.is_constant && arg.array.is_null(0));
        if values.len() >= rows.len || nulls_matter || has_null_constant {
            return None;
        }
        let mut args = args.to_vec();
        args[place] = Column::from(values.clone());
        let (mapped, failures) =
            Rows::run(&[], Origin::default(), values.len(), |rows| self.map_rows(&args, rows));
        // A failure needs its row, and may come from a value that no wanted row has.
        if !failures.is_empty() {
            return None;
        }
        Column::lookup(&mapped.array, coded.keys().clone()).ok()
    }
}

/// See [`Call::prepare`].
pub(crate) struct Prepared<T> {
    arg: usize,
    compile: fn(&str) -> Fallible<T>,
    constant: Option<Arc<T>>,
    seen: Mutex<HashMap<String, Arc<T>>>,
}

impl<T> Prepared<T> {
    const MAX_REMEMBERED: usize = 512;

    pub(crate) fn constant(&self) -> Option<&Arc<T>> {
        self.constant.as_ref()
    }

    pub(crate) fn get(&self, row: Row<'_>) -> Fallible<Cow<'_, Arc<T>>> {
        if let Some(constant) = &self.constant {
            return Ok(Cow::Borrowed(constant));
        }
        let text = row.text(self.arg);
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(compiled) = seen.get(text) {
            return Ok(Cow::Owned(compiled.clone()));
        }
        if seen.len() == Self::MAX_REMEMBERED {
            seen.clear();
        }
        let compiled = Arc::new((self.compile)(text)?);
        seen.insert(text.to_owned(), compiled.clone());
        Ok(Cow::Owned(compiled))
    }
}
