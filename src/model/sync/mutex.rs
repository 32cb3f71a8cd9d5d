use std::panic::Location;
use std::sync::{LockResult, TryLockError, TryLockResult};

use super::{wrap, wrap_attempt};
use crate::model::rt::locks::{self, Held, Mode};
use crate::model::rt::object::Id;

/// As [`std::sync::Mutex`].
#[derive(Default)]
pub struct Mutex<T: ?Sized> {
    pub(in crate::model) id: Id,
    inner: std::sync::Mutex<T>,
}

/// As [`std::sync::MutexGuard`].
#[must_use = "the mutex unlocks when this is dropped"]
pub struct MutexGuard<'a, T: ?Sized> {
    // Dropped first: std's lock must be free before another model thread is let in.
    pub(super) inner: std::sync::MutexGuard<'a, T>,
    pub(super) held: Held,
    pub(super) mutex: &'a Mutex<T>,
}

impl<T: ?Sized> Mutex<T> {
    /// As std's. In a check, a deadlock is a violation.
    #[track_caller]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        let held = locks::lock(&self.id, Mode::Mutex, Location::caller());
        wrap(self.inner.lock(), |inner| self.guard(inner, held))
    }

    /// As std's.
    #[track_caller]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        let held = locks::try_lock(&self.id, Mode::Mutex, Location::caller());
        let held = held.ok_or(TryLockError::WouldBlock)?;
        wrap_attempt(self.inner.try_lock(), |inner| self.guard(inner, held))
    }

    pub(super) fn guard<'a>(
        &'a self,
        inner: std::sync::MutexGuard<'a, T>,
        held: Held,
    ) -> MutexGuard<'a, T> {
        MutexGuard {
            inner,
            held,
            mutex: self,
        }
    }
}

super::lock_basics!(Mutex);
super::guard_basics!(mut MutexGuard);
