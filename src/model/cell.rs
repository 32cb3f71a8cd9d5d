//! Cells whose data races the checker reports.

use std::fmt::{self, Debug};
use std::panic::Location;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::rt::cells::{self, Access};
use super::rt::object::Id;

/// An unsynchronised field that threads may share, like a field in Java.
///
/// In a check, two accesses with no order between them are a data race, unless both read. The
/// type is safe all the same: behind the checker's back it holds a lock.
#[derive(Default)]
pub struct Cell<T> {
    pub(super) id: Id,
    value: Mutex<T>,
}

impl<T: Debug> Cell<T> {
    /// A cell that holds `value`.
    pub const fn new(value: T) -> Self {
        Self {
            id: Id::new(),
            value: Mutex::new(value),
        }
    }

    /// Reads the value.
    #[track_caller]
    pub fn get(&self) -> T
    where
        T: Clone,
    {
        cells::access(&self.id, Access::Read, Location::caller());
        let value = self.value().clone();
        cells::describe(&value);
        value
    }

    /// Writes the value.
    #[track_caller]
    pub fn set(&self, value: T) {
        self.replace(value);
    }

    /// Writes the value and returns the old one, in one access.
    #[track_caller]
    pub fn replace(&self, value: T) -> T {
        cells::access(&self.id, Access::Write, Location::caller());
        cells::describe(&value);
        std::mem::replace(&mut self.value(), value)
    }

    /// The value of a cell that is no longer shared.
    pub fn into_inner(self) -> T {
        self.value
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn value(&self) -> MutexGuard<'_, T> {
        super::rt::unpoisoned(&self.value)
    }
}

impl<T: Debug> Debug for Cell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cell").field(&*self.value()).finish()
    }
}

/// As loom's `UnsafeCell`: the pointer is lent to a closure, so that the checker knows how long
/// each access lasts. Like std's it is not `Sync`; the type around it says when it may be shared.
#[derive(Debug, Default)]
pub struct UnsafeCell<T: ?Sized> {
    id: Id,
    value: std::cell::UnsafeCell<T>,
}

impl<T> UnsafeCell<T> {
    /// A cell that holds `value`.
    pub const fn new(value: T) -> Self {
        Self {
            id: Id::new(),
            value: std::cell::UnsafeCell::new(value),
        }
    }

    /// The value of a cell that is no longer shared.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> UnsafeCell<T> {
    /// Reads the value for as long as `read` runs.
    #[track_caller]
    pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        cells::during(&self.id, Access::Read, Location::caller(), || {
            read(self.value.get())
        })
    }

    /// Writes the value for as long as `write` runs.
    #[track_caller]
    pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        cells::during(&self.id, Access::Write, Location::caller(), || {
            write(self.value.get())
        })
    }

    /// The value, through an exclusive borrow that needs no check.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}
