//! Vector clocks, for any number of threads and without an allocation each.
//!
//! A clock is a set of events that is closed under program order: for each thread, it says how
//! many of that thread's events are in the set.

use super::id::ThreadId;

/// Four threads' counts, which one vector instruction can join.
type Lanes = [u32; LANES];
const LANES: usize = 4;

/// A numbered table of clocks.
#[derive(Clone, Debug)]
pub(crate) struct Clocks {
    /// How many [`Lanes`] make one clock.
    width: usize,
    lanes: Vec<Lanes>,
}

impl Default for Clocks {
    fn default() -> Self {
        Self::new(1, 0)
    }
}

impl Clocks {
    /// An empty table, with room for `capacity` clocks.
    pub(crate) fn new(threads: usize, capacity: usize) -> Self {
        let width = threads.div_ceil(LANES).max(1);
        Self {
            width,
            lanes: Vec::with_capacity(width * capacity),
        }
    }

    /// Starts again with `count` empty clocks.
    pub(crate) fn reset(&mut self, threads: usize, count: usize) {
        self.width = threads.div_ceil(LANES).max(1);
        self.lanes.clear();
        self.push_empty(count);
    }

    pub(crate) fn make_room_for(&mut self, threads: usize) {
        while self.width * LANES < threads {
            let widened = |clock: &[Lanes]| [clock, &[[0; LANES]]].concat();
            self.lanes = self.lanes.chunks(self.width).flat_map(widened).collect();
            self.width += 1;
        }
    }

    #[inline]
    pub(crate) fn push_empty(&mut self, count: usize) {
        let length = self.lanes.len() + count * self.width;
        self.lanes.resize(length, [0; LANES]);
    }

    /// Appends copies of `count` of this table's clocks, from `first` on.
    #[inline]
    pub(crate) fn push_again(&mut self, first: usize, count: usize) {
        let lanes = first * self.width..(first + count) * self.width;
        self.lanes.extend_from_within(lanes);
    }

    /// As [`push_again`](Self::push_again), from a table for as many threads.
    #[inline]
    pub(crate) fn push_from(&mut self, other: &Self, first: usize, count: usize) {
        let lanes = first * self.width..(first + count) * self.width;
        self.lanes.extend_from_slice(&other.lanes[lanes]);
    }

    #[inline]
    pub(crate) fn get(&self, clock: usize) -> &[u32] {
        self.lanes[clock * self.width..][..self.width].as_flattened()
    }

    #[inline]
    pub(crate) fn clear(&mut self, clock: usize) {
        for chunk in 0..self.width {
            self.lanes[clock * self.width + chunk] = [0; LANES];
        }
    }

    #[inline]
    pub(crate) fn join(&mut self, into: usize, from: usize) {
        for chunk in 0..self.width {
            let theirs = self.lanes[from * self.width + chunk];
            let mine = &mut self.lanes[into * self.width + chunk];
            for lane in 0..LANES {
                mine[lane] = mine[lane].max(theirs[lane]);
            }
        }
    }

    /// Adds the first `count` events of `thread`.
    #[inline]
    pub(crate) fn include(&mut self, clock: usize, thread: ThreadId, count: u32) {
        let thread = thread.index();
        let lane = &mut self.lanes[clock * self.width + thread / LANES][thread % LANES];
        *lane = count.max(*lane);
    }
}

/// Whether every event of `part` is in `whole`. Only threads that both have are compared.
#[inline]
pub(crate) fn covers(whole: &[u32], part: &[u32]) -> bool {
    whole.iter().zip(part).all(|(whole, part)| whole >= part)
}

pub(crate) fn join(into: &mut [u32], from: &[u32]) {
    for (mine, theirs) in into.iter_mut().zip(from) {
        *mine = (*mine).max(*theirs);
    }
}
