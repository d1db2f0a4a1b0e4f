//! The compiled tree.

use std::cell::RefCell;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{ArrowError, DataType};

use super::{Column, Reader, Value};
use crate::context::Origin;
use crate::error::RowError;
use crate::types::Type;

/// The rows that a node is evaluated on.
#[derive(Clone)]
pub(crate) struct Rows<'a> {
    inputs: &'a [ArrayRef],
    origin: Origin<'a>,
    failures: &'a RefCell<Vec<RowError>>,
    pub(crate) len: usize,
    /// The rows whose result is wanted, or `None` for all. No other row may fail, which is how a
    /// branch that is not taken stays silent.
    wanted: Option<BooleanBuffer>,
}

impl<'a> Rows<'a> {
    /// Runs `work` on `len` rows, and returns its failures in the order that they arose.
    pub(crate) fn run<T>(
        inputs: &[ArrayRef],
        origin: Origin<'_>,
        len: usize,
        work: impl FnOnce(&Rows<'_>) -> T,
    ) -> (T, Vec<RowError>) {
        let failures = RefCell::default();
        let result = work(&Rows { inputs, origin, failures: &failures, len, wanted: None });
        (result, failures.into_inner())
    }

    /// The wanted rows that are also in `subset`, where `None` is all.
    pub(crate) fn within(&self, subset: Option<BooleanBuffer>) -> Self {
        let wanted = match (&self.wanted, subset) {
            (Some(wanted), Some(subset)) => Some(wanted & &subset),
            (wanted, subset) => subset.or_else(|| wanted.clone()),
        };
        Self { wanted, ..*self }
    }

    pub(crate) fn origin(&self) -> Origin<'a> {
        self.origin
    }

    pub(crate) fn wants(&self, row: usize) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.value(row))
    }

    /// Marks the rows that are not wanted as null.
    pub(crate) fn nulls(&self) -> Option<NullBuffer> {
        self.wanted.clone().map(NullBuffer::new)
    }

    pub(crate) fn fail(&self, row: usize, message: String) {
        self.failures.borrow_mut().push(RowError { row, message });
    }

    /// The wanted rows on which `fails` is false. With a `message`, the others are recorded as
    /// failures.
    pub(crate) fn without_failures(
        &self,
        fails: &dyn Fn(usize) -> bool,
        message: Option<&str>,
    ) -> Self {
        let failing = self.within(Some(BooleanBuffer::collect_bool(self.len, fails)));
        if let Some(message) = message {
            failing.fail_all(message);
        }
        self.within(failing.wanted.map(|failing| !&failing))
    }

    pub(crate) fn fail_all(&self, message: &str) {
        (0..self.len)
            .filter(|row| self.wants(*row))
            .for_each(|row| self.fail(row, message.to_owned()));
    }
}

/// Fails only for the batch as a whole, such as when its text outgrows 2 GiB.
pub(crate) type Kernel = dyn Fn(&Rows<'_>) -> Result<Column, ArrowError> + Send + Sync;

#[derive(Clone)]
enum Source {
    Constant(Column),
    /// A constant that cannot be computed. It is an error only if some row needs it.
    Failure(String),
    Kernel(Arc<Kernel>),
}

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) ty: Type,
    /// The type that a result has. It also gives the shape of a nested value.
    pub(crate) data_type: DataType,
    /// How many nodes one evaluation visits.
    pub(crate) cost: usize,
    source: Source,
}

impl Node {
    pub(crate) fn null(ty: Type, data_type: DataType) -> Self {
        Self { ty, cost: 1, source: Source::Constant(Column::null(&data_type)), data_type }
    }

    pub(crate) fn text(text: &str) -> Self {
        let column = Column { is_constant: true, ..Column::new(StringArray::from(vec![text])) };
        let source = Source::Constant(column);
        Self { ty: Type::String, data_type: DataType::Utf8, cost: 1, source }
    }

    pub(crate) fn input(index: usize, ty: Type, data_type: DataType) -> Self {
        let kernel = move |rows: &Rows<'_>| {
            let array = rows
                .inputs
                .get(index)
                .filter(|array| Type::from_arrow(array.data_type()) == Ok(ty));
            let mismatch =
                || ArrowError::SchemaError(format!("column {index} of the batch is not {ty}"));
            array.map(Column::import).ok_or_else(mismatch)
        };
        Self::varying(ty, data_type, Arc::new(kernel))
    }

    /// A node with no arguments whose value depends on the batch.
    pub(crate) fn varying(ty: Type, data_type: DataType, kernel: Arc<Kernel>) -> Self {
        Self { ty, data_type, cost: 1, source: Source::Kernel(kernel) }
    }

    /// A node that runs `kernel`: once and for all, if `args` are constant.
    pub(super) fn computed(
        ty: Type,
        data_type: DataType,
        args: &[Self],
        kernel: Arc<Kernel>,
    ) -> Self {
        let cost = args.iter().fold(1_usize, |cost, arg| cost.saturating_add(arg.cost));
        let node = Self { ty, data_type, cost, source: Source::Kernel(kernel) };
        if args.iter().any(|arg| matches!(arg.source, Source::Kernel(_))) {
            return node;
        }
        let (column, failures) = Rows::run(&[], Origin::default(), 1, |rows| node.evaluate(rows));
        let source = match failures.into_iter().next() {
            Some(failure) => Source::Failure(failure.message),
            None => Source::Constant(Column { is_constant: true, ..column }),
        };
        Self { source, cost: 1, ..node }
    }

    pub(crate) fn evaluate(&self, rows: &Rows<'_>) -> Column {
        let message = match &self.source {
            Source::Constant(column) => return column.clone(),
            Source::Failure(message) => message.clone(),
            Source::Kernel(kernel) => match kernel(rows) {
                Ok(column) => return column,
                Err(error) => error.to_string(),
            },
        };
        rows.fail_all(&message);
        Column::null(&self.data_type)
    }

    /// The value, if it is the same on every row and not nested.
    pub(crate) fn value(&self) -> Option<Value<'_>> {
        match &self.source {
            Source::Constant(column) if self.ty != Type::Nested => {
                Some(Reader::new(column).value(0))
            }
            _ => None,
        }
    }

    /// Why the node fails on every row, if it does.
    pub(crate) fn failure(&self) -> Option<&str> {
        if let Source::Failure(message) = &self.source { Some(message) } else { None }
    }

    /// This node, as one that always fails.
    pub(super) fn failing(self, message: &str) -> Self {
        Self { source: Source::Failure(message.to_owned()), ..self }
    }

    /// Changes the type and not the values. Both types must have one representation, such as `i64`.
    pub(crate) fn relabel(self, ty: Type) -> Self {
        Self { ty, data_type: ty.to_arrow(), ..self }
    }
}
