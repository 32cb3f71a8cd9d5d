//! The first five layers, on real threads. None of this needs a feature.

#![cfg(not(loom))]

mod driver;
mod heartbeat;
mod histogram;
mod ledger;
mod local;
#[cfg(feature = "metrics")]
mod recorder;
mod sharded;
mod shared_histogram;
mod single_writer;
mod spark_observed;
mod support;
mod task;
mod value;
mod variant;
mod wire;
