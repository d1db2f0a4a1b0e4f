//! Compiles the Rust examples of the README, the manual and the first release, as doctests.
#![cfg_attr(doctest, doc = include_str!("../README.md"))]

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
mod library {}

#[cfg(doctest)]
#[doc = include_str!("released.md")]
mod released {}
