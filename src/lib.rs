//! Accumulators in the manner of Apache Spark, and the suite that checks their concurrency.

#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

pub mod local;
pub mod protocol;
pub mod sync;
pub mod value;
pub mod variant;
#[cfg(any(feature = "check", loom))]
pub mod model;
#[cfg(feature = "check")]
pub mod check;
