//! A sample that does not depend on how its inputs were split, ordered or repeated.
//!
//! A reservoir draws random numbers, so a partition that is computed again would give another
//! sample. Here an item's hash stands in for its random number, and the sample is the items with
//! the least hashes. The least of a union are among the least of its parts, so merging is exact.

use std::collections::BTreeSet;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Value;

/// At most `N` of the distinct items added. Each has the same chance, however often it was added.
///
/// To give each row a chance of its own, add the row's id with it. The same items give the same
/// sample in every process of one build. Another Rust release may choose others.
///
/// ```
/// use accumulus::value::{Sample, Value};
///
/// let (mut forwards, mut backwards) = (Sample::<u32, 3>::default(), Sample::default());
/// (0..1000).for_each(|bad_row| forwards.add(bad_row));
/// (0..1000).rev().for_each(|bad_row| backwards.add(bad_row));
/// assert_eq!(forwards.iter().len(), 3);
/// assert_eq!(forwards, backwards);
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Sample<T, const N: usize>(BTreeSet<(u64, T)>);

impl<T, const N: usize> Sample<T, N> {
    /// The items, in an order that means nothing.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> {
        self.0.iter().map(|(_, item)| item)
    }
}

impl<T: Ord, const N: usize> Sample<T, N> {
    fn offer(&mut self, hashed: (u64, T)) {
        let has_room = self.0.len() < N;
        if has_room {
            self.0.insert(hashed);
        } else if self.0.last().is_some_and(|last| hashed < *last) && self.0.insert(hashed) {
            self.0.pop_last();
        }
    }
}

/// Unlike a `HashMap`'s, this hasher has the same keys in every process.
fn hashed<T: Hash>(item: T) -> (u64, T) {
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    (hasher.hash_one(&item), item)
}

impl<T, const N: usize> Default for Sample<T, N> {
    fn default() -> Self {
        Self(BTreeSet::new())
    }
}

impl<T: Hash + Ord + Clone + Send + Sync + 'static, const N: usize> Value for Sample<T, N> {
    type Input = T;

    const MAY_REFUSE: bool = false;

    fn add(&mut self, item: T) {
        self.offer(hashed(item));
    }

    fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|hashed| self.offer(hashed.clone()));
    }

    fn is_zero(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T: fmt::Debug, const N: usize> fmt::Debug for Sample<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sample")?;
        f.debug_set().entries(self.iter()).finish()
    }
}

/// The items alone, sorted, so that the encoding does not depend on the hash function.
impl<T: Ord + Serialize, const N: usize> Serialize for Sample<T, N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        BTreeSet::from_iter(self.iter()).serialize(serializer)
    }
}

impl<'de, T: Hash + Ord + Deserialize<'de>, const N: usize> Deserialize<'de> for Sample<T, N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Items(Self::default()))
    }
}

struct Items<T, const N: usize>(Sample<T, N>);

impl<'de, T: Hash + Ord + Deserialize<'de>, const N: usize> Visitor<'de> for Items<T, N> {
    type Value = Sample<T, N>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at most {N} distinct items")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Sample<T, N>, A::Error> {
        let Self(Sample(mut kept)) = self;
        while let Some(item) = items.next_element()? {
            // Refusing a repeat also ends a long list of items that take no bytes.
            if kept.len() == N || !kept.insert(hashed(item)) {
                let cause = format_args!("a sample holds at most {N} items, and none twice");
                return Err(A::Error::custom(cause));
            }
        }
        Ok(Sample(kept))
    }
}
