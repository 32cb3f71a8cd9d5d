use std::borrow::Borrow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Value;

/// How often each key was added. It keeps every distinct key, and a count stops at `u64::MAX`.
///
/// ```
/// use accumulus::value::{Counts, Value};
///
/// let mut statuses = Counts::default();
/// [200, 404, 200].into_iter().for_each(|status| statuses.add(status));
/// assert_eq!((statuses.get(&200), statuses.get(&500)), (2, 0));
/// assert_eq!(Vec::from_iter(statuses.iter()), [(&200, 2), (&404, 1)]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(bound(deserialize = "K: Ord + Deserialize<'de>"))]
pub struct Counts<K>(BTreeMap<K, u64>);

impl<K: Ord> Counts<K> {
    /// The count of `key`, which is 0 if it was never added.
    #[must_use]
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> u64
    where
        K: Borrow<Q>,
    {
        self.0.get(key).copied().unwrap_or(0)
    }

    /// The keys in order, each with its count.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, u64)> {
        self.0.iter().map(|(key, count)| (key, *count))
    }

    fn raise(&mut self, key: K, by: u64) {
        let count = self.0.entry(key).or_default();
        *count = count.saturating_add(by);
    }
}

impl<K> Default for Counts<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Clone + Send + Sync + 'static> Value for Counts<K> {
    type Input = K;

    const MAY_REFUSE: bool = false;

    fn add(&mut self, key: K) {
        self.raise(key, 1);
    }

    fn merge(&mut self, other: &Self) {
        for (key, count) in other.iter() {
            self.raise(key.clone(), count);
        }
    }

    fn is_zero(&self) -> bool {
        self.0.is_empty()
    }
}
