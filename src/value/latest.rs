//! Counting once, when a partition may hold other records each time that it is computed.
//!
//! A random sample, a shuffle that is run again and an input that changes between jobs all do
//! that. Keeping the first value of each partition then adds up parts of different computations,
//! and so does keeping the last, until the newer computation has reached every partition.
//!
//! Nobody tells us that a dataset has changed. The evidence is a partition that comes back with
//! another value. So each partition remembers since which computation it has had its value, and
//! every partition that was last computed before then is stale. A dataset that never changes has
//! no such evidence, and may be put together from any number of computations.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::{Deserialize, Serialize};

use super::{PartitionId, Value};

/// One pass over a dataset: an attempt at a stage. The greater stage is the later computation, and
/// within a stage the greater attempt. The engine chooses the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Computation {
    stage: u64,
    attempt: u64,
}

impl Computation {
    /// Attempt `attempt` at `stage`. All tasks of that attempt share it, also those that retry.
    #[must_use]
    pub const fn new(stage: u64, attempt: u64) -> Self {
        Self { stage, attempt }
    }

    /// The stage's number.
    #[must_use]
    pub const fn stage(&self) -> u64 {
        self.stage
    }

    /// The attempt's number.
    #[must_use]
    pub const fn attempt(&self) -> u64 {
        self.attempt
    }
}

/// The latest value of each partition, and whether those values belong together.
///
/// Use it in place of a [`Ledger`](super::Ledger) if a partition may differ when it is computed
/// again. It keeps one value per partition, where a ledger keeps one bit.
///
/// ```
/// use accumulus::value::{Computation, Latest, Long, PartitionId, Value};
///
/// let mut sum = Latest::default();
/// let commit = |stage, index, total| {
///     (PartitionId::new(0, index), Computation::new(stage, 0), Long::new(total, 1))
/// };
/// sum.add(commit(1, 0, 30));
/// sum.add(commit(1, 1, 70));
/// assert!(sum.is_complete(0, 2));
///
/// // The rows are shuffled again, and partition 0 gets others.
/// sum.add(commit(2, 0, 45));
/// assert!(!sum.is_complete(0, 2));
/// assert_eq!((sum.changed(0), sum.stale(0)), (vec![0], vec![1]));
///
/// sum.add(commit(2, 1, 55));
/// assert!(sum.is_complete(0, 2));
/// assert_eq!(sum.total().sum(), 100);
/// ```
///
/// A change is noticed only in a partition that is computed both before and after it: see
/// [`is_pieced`](Self::is_pieced). Values are compared with `==`, so a NaN, or a float sum whose
/// inputs came in another order, is a change. If computations arrive out of order, or one gives a
/// partition two values, then more partitions may be called stale than are, but never fewer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Latest<V>(BTreeMap<PartitionId, History<V>>);

/// What is remembered of one partition. Field order here is the wire format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct History<V> {
    value: V,
    /// The latest computation that gave `value`.
    last: Computation,
    /// The first computation after `differed` that is known to have given `value`, or else `last`.
    since: Computation,
    /// The latest computation that gave another value. It is `last` if that one gave two.
    differed: Option<Computation>,
}

impl<V: PartialEq> History<V> {
    fn merge(&mut self, mut older: Self) {
        if older.last >= self.last {
            std::mem::swap(self, &mut older);
        }
        let agrees = self.value == older.value;
        let older_differed = if agrees {
            older.differed
        } else {
            Some(older.last)
        };
        self.differed = self.differed.max(older_differed);
        // The computations between `since` and `last` are forgotten. If another value arrives late
        // from among them, `since` moves up to `last`: too late maybe, but never too early.
        self.since = [older.since, older.last]
            .into_iter()
            .filter(|_| agrees)
            .chain([self.since])
            .filter(|&computation| Some(computation) > self.differed)
            .fold(self.last, Computation::min);
    }

    /// What this partition's latest change outdates, if it has had one.
    fn change(&self) -> Option<Change> {
        self.differed.map(|differed| Change {
            seen_in: self.since,
            is_within: differed == self.last,
        })
    }
}

/// The greater change outdates all that the lesser does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Change {
    seen_in: Computation,
    /// Whether that computation gave both values, and so cannot be trusted itself.
    is_within: bool,
}

impl Change {
    fn outdates(self, computation: Computation) -> bool {
        computation < self.seen_in || computation == self.seen_in && self.is_within
    }
}

impl<V: Value + PartialEq> Latest<V> {
    /// The latest value of one partition, if it has one.
    #[must_use]
    pub fn get(&self, partition: PartitionId) -> Option<&V> {
        self.0.get(&partition).map(|history| &history.value)
    }

    /// Each partition in order, with its latest computation and value.
    pub fn iter(&self) -> impl Iterator<Item = (PartitionId, Computation, &V)> {
        self.0
            .iter()
            .map(|(partition, history)| (*partition, history.last, &history.value))
    }

    /// The latest values, stale ones included, merged in partition order.
    #[must_use]
    pub fn total(&self) -> V {
        let mut total = V::default();
        self.iter().for_each(|(.., value)| total.merge(value));
        total
    }

    /// Whether `dataset` has just the first `partitions` partitions, and none is stale.
    ///
    /// One beyond them would be in the [`total`](Self::total). So a dataset that is split anew into
    /// fewer partitions needs a new number.
    #[must_use]
    pub fn is_complete(&self, dataset: u64, partitions: u32) -> bool {
        self.of(dataset).map(|(index, _)| index).eq(0..partitions) && self.stale(dataset).is_empty()
    }

    /// Which of the first `partitions` partitions of `dataset` have no value, in order.
    #[must_use]
    pub fn missing(&self, dataset: u64, partitions: u32) -> Vec<u32> {
        (0..partitions)
            .filter(|&index| self.get(PartitionId::new(dataset, index)).is_none())
            .collect()
    }

    /// The partitions of `dataset` that have not been computed since it was seen to change, in
    /// order. If one computation gave a partition two values, its own partitions are stale too.
    #[must_use]
    pub fn stale(&self, dataset: u64) -> Vec<u32> {
        let changes = self.of(dataset).filter_map(|(_, history)| history.change());
        let latest_change = changes.max();
        self.of(dataset)
            .filter(|(_, history)| latest_change.is_some_and(|it| it.outdates(history.last)))
            .map(|(index, _)| index)
            .collect()
    }

    /// The partitions of `dataset` whose new values have made others [stale](Self::stale), in
    /// order. It is empty whenever none is stale.
    #[must_use]
    pub fn changed(&self, dataset: u64) -> Vec<u32> {
        let Some(oldest) = self.of(dataset).map(|(_, history)| history.last).min() else {
            return Vec::new();
        };
        self.of(dataset)
            .filter(|(_, history)| history.change().is_some_and(|it| it.outdates(oldest)))
            .map(|(index, _)| index)
            .collect()
    }

    /// Whether the values of `dataset` are not known to have all come from one computation. That is
    /// harmless after a cache or a retry. But if the input changed in between, no partition may have
    /// been computed again to show it.
    ///
    /// Of the computations that gave a partition its value, only the first and the last are kept. So
    /// a whole computation that lies between two partial ones is not known to be whole.
    #[must_use]
    pub fn is_pieced(&self, dataset: u64) -> bool {
        let histories = || self.of(dataset).map(|(_, history)| history);
        let gave_all = |one| histories().all(|it| [it.since, it.last].contains(&one));
        (histories().next()).is_some_and(|first| !gave_all(first.since) && !gave_all(first.last))
    }

    pub(crate) fn without_partitions_of(mut self, other: &Self) -> Self {
        self.0
            .retain(|partition, _| !other.0.contains_key(partition));
        self
    }

    fn of(&self, dataset: u64) -> impl Iterator<Item = (u32, &History<V>)> {
        self.0
            .range(PartitionId::new(dataset, 0)..=PartitionId::new(dataset, u32::MAX))
            .map(|(partition, history)| (partition.index(), history))
    }

    fn take_in(&mut self, partition: PartitionId, history: History<V>) {
        match self.0.entry(partition) {
            Entry::Occupied(known) => known.into_mut().merge(history),
            Entry::Vacant(unknown) => _ = unknown.insert(history),
        }
    }
}

impl<V: Value + PartialEq> Value for Latest<V> {
    /// A partition, the computation that read it to its end, and its value there.
    type Input = (PartitionId, Computation, V);

    const MAY_REFUSE: bool = false;

    fn add(&mut self, (partition, computation, value): Self::Input) {
        let history = History {
            value,
            last: computation,
            since: computation,
            differed: None,
        };
        self.take_in(partition, history);
    }

    fn merge(&mut self, other: &Self) {
        for (partition, history) in &other.0 {
            self.take_in(*partition, history.clone());
        }
    }

    fn is_zero(&self) -> bool {
        self.0.is_empty()
    }
}
