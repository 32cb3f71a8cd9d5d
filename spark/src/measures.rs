//! What a partition sends to the driver. Field order here is the wire format.

use std::sync::Arc;

use accumulus::protocol::Portable;
use accumulus::value::Value;
use serde::{Deserialize, Serialize};

use crate::sum::Sum;

/// Each tracked RDD has a ledger of its own.
pub(crate) const DATASET: u64 = 0;

/// What one measure made of some rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Measured {
    pub(crate) count: u64,
    pub(crate) skipped: u64,
    pub(crate) sum: Sum,
    /// For a measure other than a sum, one per partition.
    pub(crate) states: Vec<State>,
}

/// Python objects, such as a partition's counts by key. Only Python can compare and merge them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) digest: [u8; 16],
    pub(crate) pickle: Arc<[u8]>,
}

/// Equal objects may have different pickles.
impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

/// The measures of one `track`, in its order. If one of them changes, the partition has changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Measures(pub(crate) Vec<Measured>);

impl Value for Measures {
    type Input = Self;

    fn add(&mut self, other: Self) {
        self.merge(&other);
    }

    fn merge(&mut self, other: &Self) {
        let measures = self.0.len().max(other.0.len());
        self.0.resize_with(measures, Measured::default);
        for (ours, theirs) in self.0.iter_mut().zip(&other.0) {
            ours.count += theirs.count;
            ours.skipped += theirs.skipped;
            ours.sum.merge(&theirs.sum);
            ours.states.extend_from_slice(&theirs.states);
        }
    }

    fn is_zero(&self) -> bool {
        self.0.is_empty()
    }
}

impl Portable for Measures {
    fn type_name() -> String {
        "python-measures".into()
    }
}
