//! Binding: from the settings, an input's columns and a table's definition to a [`Plan`].
//!
//! Nothing here does I/O. Every name that a user types is resolved once, by a [`Scope`](scope::Scope).
//!
//! ```text
//! request ─ recipes and conditions ─ derive ─ shape ─ types ─ layout ─ target
//! ```

mod arrays;
mod constraints;
mod derive;
mod destination;
mod formula;
mod geometry;
mod guards;
mod input;
mod keying;
pub(crate) mod layout;
mod load;
mod notes;
mod output;
mod plan;
mod recipe;
mod request;
mod rewrite;
pub(crate) mod rules;
mod scope;
mod secrets;
mod shape;
mod steps;
mod target;
mod types;

pub(crate) use arrays::{batch_of, nested};
pub(crate) use destination::{Destination, destinations};
pub(crate) use input::{InputColumns, InputOrigin};
pub(crate) use keying::Keyed;
pub(crate) use plan::{Plan, Planner, Sieve, StoredRows};
pub(crate) use recipe::bad_expression;
pub(crate) use request::LoadRequest;
pub(crate) use rewrite::RewriteRequest;
pub(crate) use steps::{Shaped, StepFault, is_true};
pub(crate) use target::{Placement, Target};
pub(crate) use types::check_directories_stay;
