use std::fmt;
use std::iter::FusedIterator;

use super::Value;

/// An iterator that adds for each record, and commits the value once, when the records run out.
///
/// If it is dropped early, as by `take(10)`, it commits nothing.
/// [`Buffered::track`](crate::protocol::Buffered::track) makes one that commits to a task.
///
/// ```
/// use accumulus::value::{Long, Tracked};
///
/// let mut committed = None;
/// let doubled: Vec<i64> = Tracked::new(1..=3, |n| *n, |sum: Long| committed = Some(sum))
///     .map(|n| n * 2)
///     .collect();
/// assert_eq!((doubled, committed), (vec![2, 4, 6], Some(Long::new(6, 3))));
/// ```
#[must_use = "nothing is added until the records are read"]
pub struct Tracked<I, V, M, C> {
    records: I,
    measure: M,
    uncommitted: Option<(V, C)>,
}

impl<I, V, M, C> Tracked<I, V, M, C>
where
    I: Iterator,
    V: Value,
    M: FnMut(&I::Item) -> V::Input,
    C: FnOnce(V),
{
    /// Passes `records` through, adding `measure` of each, and gives the value to `commit`.
    pub fn new(records: impl IntoIterator<IntoIter = I>, measure: M, commit: C) -> Self {
        Self {
            records: records.into_iter(),
            measure,
            uncommitted: Some((V::default(), commit)),
        }
    }
}

impl<I, V, M, C> Iterator for Tracked<I, V, M, C>
where
    I: Iterator,
    V: Value,
    M: FnMut(&I::Item) -> V::Input,
    C: FnOnce(V),
{
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        let (value, _) = self.uncommitted.as_mut()?;
        let Some(record) = self.records.next() else {
            let (value, commit) = self.uncommitted.take()?;
            commit(value);
            return None;
        };
        value.add((self.measure)(&record));
        Some(record)
    }
}

impl<I, V, M, C> FusedIterator for Tracked<I, V, M, C> where Self: Iterator {}

impl<I, V, M, C> fmt::Debug for Tracked<I, V, M, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tracked")
            .field("committed", &self.uncommitted.is_none())
            .finish_non_exhaustive()
    }
}
