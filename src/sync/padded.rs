//! crossbeam-utils has this type. But its own loom build turns every copy of that crate into one
//! that needs loom, so `accumulus-loom` could not check crossbeam if we depended on it.

use std::ops::{Deref, DerefMut};

/// A value with cache lines to itself. Two of 64 bytes, since processors fetch them in pairs.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(128))]
pub(crate) struct CachePadded<T>(T);

impl<T> CachePadded<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T> Deref for CachePadded<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for CachePadded<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
