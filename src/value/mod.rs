//! What is accumulated: a zero, an add and a merge, with no threads.
//!
//! | Value | Holds |
//! | --- | --- |
//! | [`Long`], [`Double`] | A sum and a count |
//! | [`Histogram`] | A count per bucket, and a sum |
//! | [`Min`], [`Max`] | The least or the greatest input |
//! | [`Counts`] | A count per key |
//! | [`Sample`] | At most `N` distinct items |
//! | A tuple of values | Each of them, fed by a tuple of inputs |
//! | [`Collection`], [`NamedCollection`] | Every item, in merge order |
//! | [`PerPartition`] | The first complete value of each partition |
//! | [`Ledger`] | A total that takes each partition once, and a bitmap of those taken |
//! | [`Latest`] | The latest value of each partition, for partitions that may change |
//!
//! Implement [`Value`] for a type of your own, and [`Fixed`] too if it fits in a few words.

mod bounds;
mod bucket_index;
mod collection;
mod counts;
mod extreme;
pub(crate) mod fixed;
mod histogram;
pub(crate) mod item;
mod latest;
mod ledger;
mod named_collection;
mod numeric;
mod per_partition;
mod sample;
mod tracked;
pub(crate) mod tuple;

pub use bounds::{Bounds, HistogramError, Layout, PowersOfTwo};
pub use collection::Collection;
pub use counts::Counts;
pub use extreme::{Max, Min};
pub use fixed::{Fixed, Words};
pub use histogram::Histogram;
pub use item::Item;
pub use latest::{Computation, Latest};
pub use ledger::Ledger;
pub use named_collection::{NamedCollection, NamedItem};
pub use numeric::{Double, Long, Numeric};
pub use per_partition::{PartitionId, PerPartition};
pub use sample::Sample;
pub use tracked::Tracked;

/// Why a value refused a merge.
pub type MergeError = Box<dyn std::error::Error + Send + Sync>;

/// Something that can be accumulated. [`Default`] is its zero.
///
/// Merging zero must change nothing. However the inputs are split between copies, merging the
/// copies must give what adding them all to one would, up to order and rounding.
///
/// ```
/// use accumulus::value::Value;
///
/// #[derive(Clone, Default)]
/// struct Longest(usize);
///
/// impl Value for Longest {
///     type Input = String;
///
///     fn add(&mut self, word: String) {
///         self.0 = self.0.max(word.len());
///     }
///     fn merge(&mut self, other: &Self) {
///         self.0 = self.0.max(other.0);
///     }
///     fn is_zero(&self) -> bool {
///         self.0 == 0
///     }
/// }
///
/// let longest = accumulus::variant::Mutex::<Longest>::new();
/// longest.add("heartbeat".into());
/// assert_eq!(longest.snapshot().0, 9);
/// ```
pub trait Value: Clone + Default + Send + Sync + 'static {
    /// What one add takes.
    type Input;

    /// Whether [`try_merge`](Self::try_merge) can fail. A tuple merges such a member into a copy,
    /// so that a refusal changes nothing. Set it to `false` to save that copy.
    const MAY_REFUSE: bool = true;

    /// Takes in one input.
    fn add(&mut self, input: Self::Input);

    /// Takes in everything that `other` has taken in.
    fn merge(&mut self, other: &Self);

    /// Whether merging this value would change nothing. A zero is never sent to the driver.
    fn is_zero(&self) -> bool;

    /// The merge that the driver uses. Override it if a merge can be refused.
    ///
    /// # Errors
    ///
    /// The default never fails.
    fn try_merge(&mut self, other: &Self) -> Result<(), MergeError> {
        self.merge(other);
        Ok(())
    }

    /// Goes back to zero.
    fn reset(&mut self) {
        *self = Self::default();
    }
}
