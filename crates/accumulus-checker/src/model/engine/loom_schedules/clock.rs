//! A vector clock with room for as many threads as loom runs.

use std::ops::{Index, IndexMut};

use crate::model::event::clock::join;
use crate::model::event::id::ThreadId;

/// The first one included.
pub(crate) const MOST_THREADS: usize = 5;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Clock([u32; MOST_THREADS]);

impl Clock {
    /// From one of the graph's, which may have another length.
    #[inline]
    pub(super) fn of(times: &[u32]) -> Self {
        Self(std::array::from_fn(|it| times.get(it).map_or(0, |it| *it)))
    }

    #[inline]
    pub(super) fn join(&mut self, other: &Self) {
        join(&mut self.0, &other.0);
    }

    #[inline]
    pub(super) fn is_within(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).all(|(&own, other)| own <= other)
    }

    /// Whether it has a time for some thread, and `other` has come that far.
    #[inline]
    pub(super) fn is_reached_by(&self, other: &Self) -> bool {
        (self.0.iter().zip(other.0)).any(|(&own, other)| (1..=other).contains(&own))
    }
}

impl Index<ThreadId> for Clock {
    type Output = u32;

    fn index(&self, thread: ThreadId) -> &u32 {
        &self.0[thread.index()]
    }
}

impl IndexMut<ThreadId> for Clock {
    fn index_mut(&mut self, thread: ThreadId) -> &mut u32 {
        &mut self.0[thread.index()]
    }
}
