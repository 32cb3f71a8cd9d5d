//! Partitions that have failed, and when each may run again.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Backoff {
    pub(super) first: Duration,
    pub(super) longest: Duration,
}

impl Backoff {
    /// The wait after a partition has failed this often, which is at least once.
    fn after(self, failures: u32) -> Duration {
        // This many doublings take a nanosecond past the longest `Duration`.
        let doublings = (failures - 1).min(96);
        let wait = (0..doublings).fold(self.first, |wait, _| wait.saturating_mul(2));
        wait.min(self.longest)
    }
}

pub(super) struct Retries {
    backoff: Backoff,
    /// Times count from here. An `Instant` could not hold the end of a very long wait.
    start: Instant,
    /// When it is due, the partition, and how often that has failed.
    queue: BTreeSet<(Duration, u32, u32)>,
}

impl Retries {
    pub(super) fn new(backoff: Backoff) -> Self {
        Self {
            backoff,
            start: Instant::now(),
            queue: BTreeSet::new(),
        }
    }

    pub(super) fn push(&mut self, partition: u32, failures: u32) {
        let due = (self.start.elapsed()).saturating_add(self.backoff.after(failures));
        self.queue.insert((due, partition, failures));
    }

    /// A partition whose wait is over, and how often it has failed.
    pub(super) fn pop_due(&mut self) -> Option<(u32, u32)> {
        self.time_to_next().filter(Duration::is_zero)?;
        let (_, partition, failures) = self.queue.pop_first()?;
        Some((partition, failures))
    }

    pub(super) fn time_to_next(&self) -> Option<Duration> {
        let (due, ..) = self.queue.first()?;
        Some(due.saturating_sub(self.start.elapsed()))
    }

    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }

    pub(super) fn clear(&mut self) {
        self.queue.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_the_longest() {
        let [first, longest] = [10, 50].map(Duration::from_millis);
        let waits = [1, 2, 3, 4, u32::MAX].map(|n| Backoff { first, longest }.after(n).as_millis());
        assert_eq!(waits, [10, 20, 40, 50, 50]);

        let (first, longest) = (Duration::from_nanos(1), Duration::MAX);
        assert_eq!(Backoff { first, longest }.after(u32::MAX), longest);
    }
}
