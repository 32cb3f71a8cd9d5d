use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Value;

/// A partition of the dataset **where the add happens**.
///
/// This is not the task's partition. After a `coalesce` or a `union`, one task computes several
/// of a dataset's partitions, under an index of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PartitionId {
    dataset: u64,
    index: u32,
}

impl PartitionId {
    /// Partition `index` of `dataset`. The engine chooses the dataset ids.
    #[must_use]
    pub const fn new(dataset: u64, index: u32) -> Self {
        Self { dataset, index }
    }

    /// The dataset's id.
    #[must_use]
    pub const fn dataset(&self) -> u64 {
        self.dataset
    }

    /// The partition's index in its dataset.
    #[must_use]
    pub const fn index(&self) -> u32 {
        self.index
    }
}

/// The first complete value of each partition.
///
/// A task sends this to a [`Ledger`](super::Ledger). Register it on the driver in a ledger's
/// place to keep each partition's value, at the cost of an entry per partition.
///
/// ```
/// use accumulus::value::{Long, PartitionId, PerPartition, Value};
///
/// let mut rows = PerPartition::default();
/// rows.add((PartitionId::new(0, 1), Long::new(950, 25)));
/// rows.add((PartitionId::new(0, 1), Long::new(950, 25)));
/// assert_eq!(rows.total(), Long::new(950, 25));
/// assert_eq!(rows.missing(0, 3), [0, 2]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PerPartition<V>(BTreeMap<PartitionId, V>);

impl<V: Value> PerPartition<V> {
    /// The value of one partition, if it is complete.
    #[must_use]
    pub fn get(&self, partition: PartitionId) -> Option<&V> {
        self.0.get(&partition)
    }

    /// The complete partitions, in order.
    pub fn iter(&self) -> impl Iterator<Item = (PartitionId, &V)> {
        self.0.iter().map(|(partition, value)| (*partition, value))
    }

    /// All partitions merged, in partition order.
    #[must_use]
    pub fn total(&self) -> V {
        let mut total = V::default();
        self.0.values().for_each(|value| total.merge(value));
        total
    }

    /// Which of the first `partitions` partitions of `dataset` are not complete, in order.
    #[must_use]
    pub fn missing(&self, dataset: u64, partitions: u32) -> Vec<u32> {
        (0..partitions)
            .filter(|&index| self.get(PartitionId::new(dataset, index)).is_none())
            .collect()
    }

    pub(crate) fn without(mut self, is_left_out: impl Fn(PartitionId) -> bool) -> Self {
        self.0.retain(|&partition, _| !is_left_out(partition));
        self
    }
}

impl<V: Value> Value for PerPartition<V> {
    type Input = (PartitionId, V);

    const MAY_REFUSE: bool = false;

    fn add(&mut self, (partition, value): Self::Input) {
        self.0.entry(partition).or_insert(value);
    }

    fn merge(&mut self, other: &Self) {
        for (partition, value) in other.iter() {
            self.0.entry(partition).or_insert_with(|| value.clone());
        }
    }

    fn is_zero(&self) -> bool {
        self.0.is_empty()
    }
}
