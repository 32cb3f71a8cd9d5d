use std::panic::Location;
use std::sync::LockResult;
use std::time::{Duration, Instant};

use super::{MutexGuard, wrap};
use crate::model::rt::object::Id;
use crate::model::rt::{self, condvars};

/// As [`std::sync::Condvar`]. A check also explores one spurious wake-up an execution.
#[derive(Debug, Default)]
pub struct Condvar {
    id: Id,
    inner: std::sync::Condvar,
}

/// As [`std::sync::WaitTimeoutResult`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    /// Whether the wait ended with no notification.
    #[must_use]
    pub fn timed_out(&self) -> bool {
        self.0
    }
}

impl Condvar {
    /// A condition variable with no waiters.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            id: Id::new(),
            inner: std::sync::Condvar::new(),
        }
    }

    /// As std's.
    #[track_caller]
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        let MutexGuard { inner, held, mutex } = guard;
        if !rt::is_checking() {
            return wrap(self.inner.wait(inner), |inner| mutex.guard(inner, held));
        }
        condvars::wait(&self.id, Location::caller(), || drop((inner, held)));
        mutex.lock()
    }

    /// As std's.
    #[track_caller]
    pub fn wait_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> LockResult<MutexGuard<'a, T>> {
        while condition(&mut guard) {
            guard = self.wait(guard)?;
        }
        Ok(guard)
    }

    /// As std's. A check has no clock, so there the time may run out at any moment.
    #[track_caller]
    pub fn wait_timeout<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Duration,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)> {
        let MutexGuard { inner, held, mutex } = guard;
        if !rt::is_checking() {
            return wrap(
                self.inner.wait_timeout(inner, timeout),
                |(inner, result)| {
                    (
                        mutex.guard(inner, held),
                        WaitTimeoutResult(result.timed_out()),
                    )
                },
            );
        }
        let unlock = || drop((inner, held));
        let timed_out = condvars::wait_briefly(&self.id, Location::caller(), unlock);
        wrap(mutex.lock(), |guard| (guard, WaitTimeoutResult(timed_out)))
    }

    /// As std's.
    #[track_caller]
    pub fn wait_timeout_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        timeout: Duration,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)> {
        let (start, mut result) = (Instant::now(), WaitTimeoutResult(false));
        while condition(&mut guard) {
            if result.timed_out() {
                return Ok((guard, result));
            }
            (guard, result) = self.wait_timeout(guard, timeout.saturating_sub(start.elapsed()))?;
        }
        Ok((guard, WaitTimeoutResult(false)))
    }

    /// As std's. A check wakes the longest waiter, and is `bounded` if there was another.
    #[track_caller]
    pub fn notify_one(&self) {
        condvars::notify(&self.id, 1, Location::caller());
        self.inner.notify_one();
    }

    /// As std's.
    #[track_caller]
    pub fn notify_all(&self) {
        condvars::notify(&self.id, usize::MAX, Location::caller());
        self.inner.notify_all();
    }
}
