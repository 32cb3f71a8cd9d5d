//! What a backend supplies. Nothing here can be named outside the crate.
//!
//! Each constructor takes a name, which only a counterexample ever formats.

use std::fmt::{Arguments, Debug};
use std::sync::atomic::Ordering;

use super::locals::Locals;

pub trait Primitives {
    type Word: Word;
    type Cell<T: Copy + Debug + Send>: Cell<T>;
    type Lock<T: Send>: Lock<T>;
    type Signal: Default + Send + Sync;

    /// Slots in a single writer's ring: a power of two, from 2 to [`MAX_RING`].
    const RING: usize;

    /// Whether a writer loads back what it last published, and compares it with its own copy.
    ///
    /// Those loads order nothing and decide nothing, so only the checker makes them. Saved
    /// counterexamples list them as steps, and would not replay without them.
    const VERIFIES_COPIES: bool = false;

    fn fence(order: Ordering);

    /// Calls `visit` with this thread's table, unless the thread is ending and has dropped it.
    fn with_locals(visit: impl FnOnce(&Locals));

    /// Sleeps on `signal` until `ready`, which runs under `lock`, returns something.
    fn wait_for<T: Send, R>(
        signal: &Self::Signal,
        lock: &Self::Lock<T>,
        ready: impl FnMut(&mut T) -> Option<R>,
    ) -> R;

    fn notify_all(signal: &Self::Signal);
}

/// The largest ring of any backend.
pub(crate) const MAX_RING: usize = 64;

/// An atomic `u64`.
pub trait Word: Send + Sync {
    fn named(name: Arguments<'_>, value: u64) -> Self;
    fn load(&self, order: Ordering) -> u64;
    fn store(&self, value: u64, order: Ordering);
    fn fetch_add(&self, delta: u64, order: Ordering);
    /// A read-modify-write for which the processor has no instruction.
    fn modify(&self, order: Ordering, change: impl FnMut(u64) -> u64);
}

/// An unsynchronised field.
pub trait Cell<T>: Send {
    fn named(name: Arguments<'_>, value: T) -> Self;
    fn get(&self) -> T;
    fn set(&self, value: T);
}

/// A mutex that is never poisoned: one panicking merge must not end all later reads.
pub trait Lock<T>: Send + Sync {
    fn named(name: Arguments<'_>, value: T) -> Self;
    fn with<R>(&self, critical: impl FnOnce(&mut T) -> R) -> R;
}

/// Writes the locking half of a backend for a `Mutex` and a `Condvar` with std's methods.
macro_rules! std_like_locks {
    () => {
        type Lock<T: Send> = Mutex<T>;
        type Signal = Condvar;

        #[track_caller]
        fn wait_for<T: Send, R>(
            signal: &Condvar,
            lock: &Mutex<T>,
            mut ready: impl FnMut(&mut T) -> Option<R>,
        ) -> R {
            let mut guard = lock.lock().unwrap_or_else(PoisonError::into_inner);
            loop {
                if let Some(result) = ready(&mut guard) {
                    return result;
                }
                guard = signal.wait(guard).unwrap_or_else(PoisonError::into_inner);
            }
        }

        #[track_caller]
        fn notify_all(signal: &Condvar) {
            signal.notify_all();
        }
    };
}
pub(crate) use std_like_locks;

/// A source of atomics, locks, cells and thread-locals. This trait is sealed.
pub trait Backend: Primitives + Send + Sync + 'static {}
