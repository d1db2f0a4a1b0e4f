//! Why a record does not fit its columns.

use std::fmt::{self, Display};

use lakeql_read::ReadError;

use crate::error::PipelineError;

#[derive(Debug)]
pub(super) struct Misfit {
    /// The names that lead to the value, innermost first.
    path: Vec<String>,
    problem: String,
}

pub(super) type Fitted<T = ()> = Result<T, Box<Misfit>>;

#[cold]
pub(super) fn misfit(problem: impl Display) -> Box<Misfit> {
    Box::new(Misfit { path: Vec::new(), problem: problem.to_string() })
}

impl Misfit {
    #[cold]
    pub(super) fn within(mut self: Box<Self>, field: &str) -> Box<Self> {
        self.path.push(field.to_owned());
        self
    }

    /// `index` is the record's place in its input, from 0.
    pub(super) fn in_record(&self, index: usize) -> PipelineError {
        let file = format!("the records, row {}", index + 1);
        ReadError::Format { file, message: self.to_string() }.into()
    }
}

impl Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = Vec::from_iter(self.path.iter().rev().map(String::as_str)).join(".");
        if !path.is_empty() {
            write!(f, "field {path:?}: ")?;
        }
        f.write_str(&self.problem)
    }
}

impl std::error::Error for Misfit {}

impl serde::ser::Error for Box<Misfit> {
    fn custom<T: Display>(problem: T) -> Self {
        misfit(problem)
    }
}
