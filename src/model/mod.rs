//! Stand-ins for `std::sync` and `std::thread` that the checker can see inside.
//!
//! Import them in place of std's under `cfg(test)`. Outside a check they act as std's do.
//!
//! ```
//! #[cfg(test)]
//! use accumulus::model::sync::{Mutex, atomic::AtomicU64};
//! #[cfg(not(test))]
//! use std::sync::{Mutex, atomic::AtomicU64};
//! ```
//!
//! Inside a check, loom or shuttle chooses which thread runs, and loom also which store a load
//! reads. The model keeps its own exact record of what happens before what. With that it finds
//! data races and deadlocks, and discards any execution that the C++ memory model (RC11) forbids.

#[cfg(feature = "check")]
mod backend;
#[cfg(feature = "check")]
pub mod cell;
#[cfg(feature = "check")]
mod engine;
#[cfg(feature = "check")]
pub(crate) mod findings;
#[cfg(feature = "check")]
pub mod hint;
#[cfg(feature = "check")]
mod rc11;
#[cfg(feature = "check")]
pub(crate) mod rt;
#[cfg(feature = "check")]
pub(crate) mod search;
#[cfg(feature = "check")]
pub(crate) mod source;
#[cfg(feature = "check")]
pub mod sync;
#[cfg(feature = "check")]
pub mod thread;
#[cfg(feature = "check")]
pub(crate) mod trace;

#[cfg(feature = "check")]
pub use {backend::Model, rt::marks::note};
