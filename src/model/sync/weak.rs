use std::fmt;
use std::panic::Location;

use super::Arc;
use crate::model::rt::counts::{self, Effect};
use crate::model::rt::object::Id;

/// As [`std::sync::Weak`]. A check tries each [`upgrade`](Self::upgrade) on both sides of the last
/// drop.
pub struct Weak<T: ?Sized> {
    id: Id,
    inner: std::sync::Weak<T>,
}

impl<T> Weak<T> {
    /// One that never upgrades.
    pub const fn new() -> Self {
        Self {
            id: Id::new(),
            inner: std::sync::Weak::new(),
        }
    }
}

impl<T: ?Sized> Weak<T> {
    /// As std's. It orders nothing.
    #[track_caller]
    pub fn upgrade(&self) -> Option<Arc<T>> {
        let call = counts::observe(&self.id, "upgrade", Location::caller());
        let inner = self.inner.upgrade();
        call.end(self.counts());
        inner.map(|inner| Arc::sharing(&self.id, inner))
    }

    /// As std's. It orders nothing.
    #[track_caller]
    pub fn strong_count(&self) -> usize {
        counts::observe(&self.id, "strong_count", Location::caller()).end(self.counts());
        self.inner.strong_count()
    }

    /// As std's. It orders nothing.
    #[track_caller]
    pub fn weak_count(&self) -> usize {
        counts::observe(&self.id, "weak_count", Location::caller()).end(self.counts());
        self.inner.weak_count()
    }

    /// As std's.
    pub fn ptr_eq(&self, other: &Self) -> bool {
        self.inner.ptr_eq(&other.inner)
    }

    pub(super) fn sharing(id: &Id, inner: std::sync::Weak<T>) -> Self {
        Self {
            id: id.share(),
            inner,
        }
    }

    fn counts(&self) -> Effect {
        Effect {
            strong: self.inner.strong_count(),
            weak: self.inner.weak_count(),
            ..Effect::default()
        }
    }
}

impl<T: ?Sized> Clone for Weak<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        let call = counts::change(&self.id, "clone weak", Location::caller());
        let inner = self.inner.clone();
        call.end(self.counts());
        Self::sharing(&self.id, inner)
    }
}

impl<T: ?Sized> Drop for Weak<T> {
    fn drop(&mut self) {
        // std's handle is dropped straight after, before any other thread runs.
        counts::release(&self.id, "drop weak", &*self, |this| Effect {
            weak: this.inner.weak_count().saturating_sub(1),
            releases: true,
            ..this.counts()
        });
    }
}

impl<T> Default for Weak<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: ?Sized> fmt::Debug for Weak<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}
