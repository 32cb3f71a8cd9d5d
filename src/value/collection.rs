use serde::{Deserialize, Serialize};

use super::Value;

/// Every item added, in the order of adds and merges, as Spark's `CollectionAccumulator`.
///
/// ```
/// use accumulus::value::{Collection, Value};
///
/// let mut bad_rows = Collection::from(vec![7]);
/// bad_rows.merge(&Collection::from(vec![3, 5]));
/// assert_eq!(bad_rows.items(), [7, 3, 5]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Collection<T>(Vec<T>);

impl<T> Collection<T> {
    /// The items so far.
    #[must_use]
    pub fn items(&self) -> &[T] {
        &self.0
    }
}

impl<T> Default for Collection<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> From<Vec<T>> for Collection<T> {
    fn from(items: Vec<T>) -> Self {
        Self(items)
    }
}

impl<T> From<Collection<T>> for Vec<T> {
    fn from(collection: Collection<T>) -> Self {
        collection.0
    }
}

impl<T: Clone + Send + Sync + 'static> Value for Collection<T> {
    type Input = T;

    const MAY_REFUSE: bool = false;

    fn add(&mut self, item: T) {
        self.0.push(item);
    }

    fn merge(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    fn is_zero(&self) -> bool {
        self.0.is_empty()
    }
}
