//! A waker whose clones and drops are those of a model `Arc`, as loom's are.
//!
//! So one that is never dropped is a leak, and loom's schedules can switch threads at each. Clones
//! must still be equal to `will_wake`, which rules out a box for each.

#![expect(unsafe_code, reason = "only a raw waker is told of its clones")]

use std::mem::{self, ManuallyDrop};
use std::ptr;
use std::task::{RawWaker, RawWakerVTable, Waker};

use accumulus_checker::model::sync::Arc;

/// What the model `Arc` holds.
pub(crate) struct Count;

/// Each waker owns one of std's handles to this, and one count of `count`.
struct Shared {
    inner: Waker,
    count: ManuallyDrop<Arc<Count>>,
}

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, release);

/// A waker that wakes `inner`.
pub(crate) fn counted(inner: Waker, count: Arc<Count>) -> Waker {
    let count = ManuallyDrop::new(count);
    let shared = std::sync::Arc::into_raw(std::sync::Arc::new(Shared { inner, count }));
    // SAFETY: it owns what each function of the table expects, and `Shared` is `Send` and `Sync`.
    unsafe { Waker::new(shared.cast(), &VTABLE) }
}

// SAFETY, for all four: `data` is that of a live waker from `counted`. So it points to a `Shared`, of
// which that waker owns a handle and a count. `wake` and `release` are the last use of the waker.

unsafe fn clone(data: *const ()) -> RawWaker {
    let shared = data.cast::<Shared>();
    mem::forget(Arc::clone(unsafe { &(*shared).count }));
    unsafe { std::sync::Arc::increment_strong_count(shared) };
    RawWaker::new(data, &VTABLE)
}

unsafe fn wake(data: *const ()) {
    unsafe { wake_by_ref(data) };
    unsafe { release(data) };
}

unsafe fn wake_by_ref(data: *const ()) {
    unsafe { &*data.cast::<Shared>() }.inner.wake_by_ref();
}

unsafe fn release(data: *const ()) {
    let shared = unsafe { std::sync::Arc::from_raw(data.cast::<Shared>()) };
    drop(unsafe { ptr::read::<Arc<Count>>(&*shared.count) });
}
