//! Reading from one record what a layout prints.

mod input;
mod refusal;
mod scalar;

pub(crate) use input::{Input, Kind, Reading, Settings};
pub(crate) use refusal::Refusal;
#[cfg(feature = "arrow")]
pub(crate) use scalar::Object;
pub(crate) use scalar::Scalar;

/// Each way to read a dotted name as a parent and a name inside it.
pub(crate) fn splits(name: &str) -> impl Iterator<Item = (&str, &str)> {
    name.match_indices('.').map(|(dot, _)| (&name[..dot], &name[dot + 1..]))
}
