//! Which values can travel, and what the driver can keep.

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::value::{
    Collection, Double, Ledger, Long, MergeError, NamedCollection, NamedItem, PerPartition, Value,
};

/// A [`Value`] that can travel from a task to the driver.
///
/// It is encoded with [postcard], which does not describe itself: `#[serde(untagged)]`,
/// `flatten` and `skip_serializing_if` do not work.
pub trait Portable: Value + Debug + Serialize + DeserializeOwned {
    /// The name under which it travels, by which the driver refuses an update of another type.
    /// Keep it the same across builds, and change it when the encoding changes.
    fn type_name() -> String;

    /// What is left of this value once all that a merge into `merged` would skip is taken out.
    /// [`Accumulator::live`](super::Accumulator::live) shows that part as in flight.
    ///
    /// The default leaves everything. Override it if your merge skips repeats.
    #[must_use]
    fn not_yet_in(self, merged: &Self) -> Self {
        let _ = merged;
        self
    }
}

impl Portable for Long {
    fn type_name() -> String {
        "long".into()
    }
}

impl Portable for Double {
    fn type_name() -> String {
        "double".into()
    }
}

impl<L: crate::value::Layout> Portable for crate::value::Histogram<L> {
    fn type_name() -> String {
        "histogram".into()
    }
}

impl<V: Portable> Portable for PerPartition<V> {
    fn type_name() -> String {
        format!("per-partition<{}>", V::type_name())
    }

    fn not_yet_in(self, merged: &Self) -> Self {
        self.without(|partition| merged.get(partition).is_some())
    }
}

/// The name holds the item type without its module path, as in `collection<Vec<String>>`. Rust
/// does not promise that name: see [`NamedCollection`] for one that stays.
impl<T> Portable for Collection<T>
where
    T: Clone + Debug + Send + Sync + Serialize + DeserializeOwned + 'static,
{
    fn type_name() -> String {
        let item: String = std::any::type_name::<T>()
            .split_inclusive(|c: char| !c.is_alphanumeric() && !"_:".contains(c))
            .filter_map(|path| path.rsplit("::").next())
            .collect();
        format!("collection<{item}>")
    }
}

impl<T> Portable for NamedCollection<T>
where
    T: NamedItem + Clone + Debug + Send + Sync + Serialize + DeserializeOwned + 'static,
{
    fn type_name() -> String {
        format!("collection<{}>", T::NAME)
    }
}

/// What the driver keeps for an accumulator: any [`Portable`] value, or a [`Ledger`] of one.
///
/// This trait is sealed.
pub trait Tally: sealed::Sealed + Clone + Debug + Default + Send + Sync + 'static {
    /// What tasks send: the value itself, or a [`PerPartition`] for a ledger.
    type Update: Portable;

    #[doc(hidden)]
    fn absorb(&mut self, update: &Self::Update) -> Result<(), MergeError>;

    /// The part of an in-flight `update` that would change this tally.
    #[doc(hidden)]
    fn news(&self, update: Self::Update) -> Self::Update;
}

mod sealed {
    pub trait Sealed {}
}

impl<V: Portable> sealed::Sealed for V {}

impl<V: Portable> Tally for V {
    type Update = V;

    fn absorb(&mut self, update: &V) -> Result<(), MergeError> {
        self.try_merge(update)
    }

    fn news(&self, update: V) -> V {
        update.not_yet_in(self)
    }
}

impl<V: Portable> sealed::Sealed for Ledger<V> {}

impl<V: Portable> Tally for Ledger<V> {
    type Update = PerPartition<V>;

    fn absorb(&mut self, update: &PerPartition<V>) -> Result<(), MergeError> {
        self.record(update)
    }

    fn news(&self, update: PerPartition<V>) -> PerPartition<V> {
        update.without(|partition| self.contains(partition))
    }
}
