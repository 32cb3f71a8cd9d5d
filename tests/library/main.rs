//! The first five layers, on real threads. None of this needs a feature.

#![cfg(not(loom))]

mod driver;
mod heartbeat;
mod ledger;
mod local;
mod single_writer;
mod spark_observed;
mod support;
mod task;
mod value;
mod variant;
mod wire;
