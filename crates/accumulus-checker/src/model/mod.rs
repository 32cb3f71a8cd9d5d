//! Stand-ins for std's concurrency types, which the checker can see inside.
//!
//! `accumulus::model::X` stands in for `std::X`. Import it in the place of std's under `cfg(test)`.
//! Outside a check it acts as std's does.
//!
//! ```
//! # extern crate accumulus_checker as accumulus;
//! #[cfg(test)]
//! use accumulus::model::sync::{Mutex, atomic::AtomicU64};
//! #[cfg(not(test))]
//! use std::sync::{Mutex, atomic::AtomicU64};
//! ```
//!
//! Inside a check, an engine chooses which thread runs and which store each load reads, among all
//! that the C++ memory model (RC11) allows. Data races, deadlocks and hangs are found on the way.

pub mod cell;
pub mod collections;
mod contents;
mod destructors;
pub(crate) mod engine;
pub(crate) mod event;
pub mod future;
pub mod hint;
pub mod memory;
mod named;
pub mod parking_lot;
mod rc11;
pub(crate) mod rt;
pub(crate) mod search;
mod serde_impls;
pub mod sync;
#[cfg(test)]
mod tests;
pub mod thread;
pub mod time;
pub(crate) mod trace;

#[doc(inline)]
pub use crate::__model_thread_local as thread_local;
pub use named::Named;
#[doc(hidden)]
pub use rt::context::has_points_of_loom;
pub use rt::context::is_checking;
pub use rt::marks::note;
