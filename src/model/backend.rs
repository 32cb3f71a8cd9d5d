use std::fmt::{Arguments, Debug};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{self, Relaxed};

use super::cell;
use super::sync::atomic::{self, AtomicI64};
use super::sync::{Condvar, Mutex};
use crate::sync::Backend;
use crate::sync::locals::Locals;
use crate::sync::primitives::{Cell, Lock, Primitives, Word, std_like_locks};

/// The backend that makes this crate's accumulators and protocol out of the model types.
///
/// Name it, as in `Volatile<Long, Model>`, to use them inside a [`check`](crate::check).
#[derive(Debug)]
#[non_exhaustive]
pub struct Model;

impl Backend for Model {}

impl Primitives for Model {
    // Signed, so that a counterexample shows a negative sum as one.
    type Word = AtomicI64;
    type Cell<T: Copy + Debug + Send> = cell::Cell<T>;

    // The smallest ring, so that two adds wrap round it.
    const RING: usize = 2;

    #[track_caller]
    fn fence(order: Ordering) {
        atomic::fence(order);
    }

    const VERIFIES_COPIES: bool = true;

    fn with_locals(visit: impl FnOnce(&Locals)) {
        crate::__model_thread_local!(static LOCALS: Locals = Locals::new());
        // An error means that the thread has dropped its table.
        let _ = LOCALS.try_with(visit);
    }

    std_like_locks!();
}

/// [`Model`] with a ring of 4, in which a reader can fall behind by several laps of a slot.
#[cfg(feature = "cli")]
#[derive(Debug)]
pub(crate) struct RingOfFour;

#[cfg(feature = "cli")]
impl Backend for RingOfFour {}

#[cfg(feature = "cli")]
impl Primitives for RingOfFour {
    type Word = AtomicI64;
    type Cell<T: Copy + Debug + Send> = cell::Cell<T>;

    const RING: usize = 4;
    const VERIFIES_COPIES: bool = true;

    #[track_caller]
    fn fence(order: Ordering) {
        Model::fence(order);
    }

    fn with_locals(visit: impl FnOnce(&Locals)) {
        Model::with_locals(visit);
    }

    std_like_locks!();
}

impl Word for AtomicI64 {
    fn named(name: Arguments<'_>, value: u64) -> Self {
        let word = Self::new(value.cast_signed());
        word.id.name(name);
        word
    }

    #[track_caller]
    fn load(&self, order: Ordering) -> u64 {
        self.load(order).cast_unsigned()
    }

    #[track_caller]
    fn store(&self, value: u64, order: Ordering) {
        self.store(value.cast_signed(), order);
    }

    #[track_caller]
    fn fetch_add(&self, delta: u64, order: Ordering) {
        self.fetch_add(delta.cast_signed(), order);
    }

    #[track_caller]
    fn modify(&self, order: Ordering, mut change: impl FnMut(u64) -> u64) {
        // Relaxed: a failed attempt only fetches the value to try next.
        self.update(order, Relaxed, |old| {
            change(old.cast_unsigned()).cast_signed()
        });
    }
}

impl<T: Copy + Debug + Send> Cell<T> for cell::Cell<T> {
    fn named(name: Arguments<'_>, value: T) -> Self {
        let cell = Self::new(value);
        cell.id.name(name);
        cell
    }

    #[track_caller]
    fn get(&self) -> T {
        self.get()
    }

    #[track_caller]
    fn set(&self, value: T) {
        self.set(value);
    }
}

impl<T: Send> Lock<T> for Mutex<T> {
    fn named(name: Arguments<'_>, value: T) -> Self {
        let lock = Self::new(value);
        lock.id.name(name);
        lock
    }

    #[track_caller]
    fn with<R>(&self, critical: impl FnOnce(&mut T) -> R) -> R {
        critical(&mut self.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
