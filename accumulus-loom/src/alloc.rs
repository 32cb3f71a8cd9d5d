//! Allocations whose leak fails the test.

#![expect(unsafe_code, reason = "these stand in for std's raw allocator")]

pub use std::alloc::Layout;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use accumulus_checker::model::sync::Arc;

use crate::leaks::{Allocation, token};

/// The raw allocations that have not been freed, by address.
fn live() -> MutexGuard<'static, BTreeMap<usize, Arc<Allocation>>> {
    static LIVE: Mutex<BTreeMap<usize, Arc<Allocation>>> = Mutex::new(BTreeMap::new());
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[track_caller]
fn tracked(pointer: *mut u8) -> *mut u8 {
    if !pointer.is_null() {
        let allocation = token(Allocation);
        live().insert(pointer.addr(), allocation);
    }
    pointer
}

/// As [`std::alloc::alloc`].
///
/// # Safety
///
/// As for std's.
#[track_caller]
pub unsafe fn alloc(layout: Layout) -> *mut u8 {
    // SAFETY: the caller's promise.
    tracked(unsafe { std::alloc::alloc(layout) })
}

/// As [`std::alloc::alloc_zeroed`].
///
/// # Safety
///
/// As for std's.
#[track_caller]
pub unsafe fn alloc_zeroed(layout: Layout) -> *mut u8 {
    // SAFETY: the caller's promise.
    tracked(unsafe { std::alloc::alloc_zeroed(layout) })
}

/// As [`std::alloc::dealloc`].
///
/// # Safety
///
/// As for std's.
///
/// # Panics
///
/// If `pointer` did not come from this module, or has been freed.
#[track_caller]
pub unsafe fn dealloc(pointer: *mut u8, layout: Layout) {
    let allocation = live().remove(&pointer.addr());
    assert!(allocation.is_some(), "freed memory that is not allocated");
    // SAFETY: the caller's promise.
    unsafe { std::alloc::dealloc(pointer, layout) };
}

/// A value that must be dropped before the execution ends.
#[derive(Debug)]
pub struct Track<T> {
    value: T,
    _allocation: Arc<Allocation>,
}

impl<T> Track<T> {
    /// Starts to track `value`.
    #[track_caller]
    pub fn new(value: T) -> Self {
        let _allocation = token(Allocation);
        Self { value, _allocation }
    }

    /// The value.
    pub fn get_ref(&self) -> &T {
        &self.value
    }

    /// The value, to change.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.value
    }

    /// The value, which is no longer tracked.
    pub fn into_inner(self) -> T {
        self.value
    }
}
