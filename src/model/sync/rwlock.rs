use std::panic::Location;
use std::sync::{LockResult, TryLockError, TryLockResult};

use super::{wrap, wrap_attempt};
use crate::model::rt::locks::{self, Held, Mode};
use crate::model::rt::object::Id;

/// As [`std::sync::RwLock`]. In a check a waiting writer holds up later readers, as it may in std.
#[derive(Default)]
pub struct RwLock<T: ?Sized> {
    id: Id,
    inner: std::sync::RwLock<T>,
}

/// As [`std::sync::RwLockReadGuard`].
#[must_use = "the lock is released when this is dropped"]
pub struct RwLockReadGuard<'a, T: ?Sized> {
    // Dropped first: std's lock must be free before another model thread is let in.
    inner: std::sync::RwLockReadGuard<'a, T>,
    _held: Held,
}

/// As [`std::sync::RwLockWriteGuard`].
#[must_use = "the lock is released when this is dropped"]
pub struct RwLockWriteGuard<'a, T: ?Sized> {
    inner: std::sync::RwLockWriteGuard<'a, T>,
    _held: Held,
}

impl<T: ?Sized> RwLock<T> {
    /// As std's.
    #[track_caller]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        let _held = locks::lock(&self.id, Mode::Read, Location::caller());
        wrap(self.inner.read(), |inner| RwLockReadGuard { inner, _held })
    }

    /// As std's.
    #[track_caller]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        let _held = locks::lock(&self.id, Mode::Write, Location::caller());
        wrap(self.inner.write(), |inner| RwLockWriteGuard {
            inner,
            _held,
        })
    }

    /// As std's.
    #[track_caller]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        let held = locks::try_lock(&self.id, Mode::Read, Location::caller());
        let _held = held.ok_or(TryLockError::WouldBlock)?;
        wrap_attempt(self.inner.try_read(), |inner| RwLockReadGuard {
            inner,
            _held,
        })
    }

    /// As std's.
    #[track_caller]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        let held = locks::try_lock(&self.id, Mode::Write, Location::caller());
        let _held = held.ok_or(TryLockError::WouldBlock)?;
        wrap_attempt(self.inner.try_write(), |inner| RwLockWriteGuard {
            inner,
            _held,
        })
    }
}

super::lock_basics!(RwLock);
super::guard_basics!(RwLockReadGuard);
super::guard_basics!(mut RwLockWriteGuard);
