use std::panic::Location;
use std::sync::{LockResult, TryLockError, TryLockResult};

use super::lock::{self, HELD, Held, POISONED, wrap, wrap_attempt};
use crate::model::contents::Shown;
use crate::model::event::op::{Awaits, Class, Effect, Method, Point, StepKind};
use crate::model::event::order::Order::{Acquire, Relaxed, Release};
use crate::model::rt::object::{Fresh, Id, Word};
use crate::model::rt::statics::PerExecution;

const fn is_free(word: u64) -> bool {
    word & HELD == 0
}

const fn take(old: u64, otherwise: Effect) -> Effect {
    if is_free(old) {
        Effect::Write(old | HELD)
    } else {
        otherwise
    }
}

static LOCK: Method = Method::new(
    "lock",
    StepKind::Lock,
    Class::Read(|old, _| take(old, Effect::Wait)),
)
.ordered(Acquire, Relaxed)
.awaiting(Awaits::Lock)
.at(Point::Lock(is_free));
/// A failure is a `Relaxed` load, and so may see a lock that has been freed since.
static TRY_LOCK: Method = Method::new(
    "lock",
    StepKind::Lock,
    Class::Read(|old, _| take(old, Effect::Read)),
)
.ordered(Acquire, Relaxed)
.or_else("fail to lock", StepKind::Wait)
.at(Point::TryLock(is_free));
pub(super) static UNLOCK: Method = Method::new(
    "unlock",
    StepKind::Unlock,
    Class::Read(|old, [poison, _]| Effect::Write(old & !HELD | poison)),
)
.ordered(Release, Relaxed);

/// As [`std::sync::Mutex`]. The data in a `static` one starts each execution afresh.
pub struct Mutex<T: ?Sized> {
    pub(in crate::model) id: Id,
    inner: PerExecution<std::sync::Mutex<T>>,
}

/// As [`std::sync::MutexGuard`].
#[must_use = "the mutex unlocks when this is dropped"]
pub struct MutexGuard<'a, T: ?Sized> {
    // Dropped first: std's lock must be free before another model thread is let in.
    pub(super) inner: Shown<std::sync::MutexGuard<'a, T>>,
    pub(super) held: Option<Held>,
    pub(super) mutex: &'a Mutex<T>,
}

impl<T: ?Sized> Mutex<T> {
    /// As std's. In a check, a deadlock is a violation.
    #[track_caller]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        let site = Location::caller();
        self.granted(
            self.word()
                .map(|word| Held::new(word, word.call(&LOCK, 0, site), &UNLOCK, site)),
        )
    }

    /// As std's.
    #[track_caller]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        let Some(word) = self.word() else {
            return wrap_attempt(self.inner.get().try_lock(), |inner, held| {
                self.guard(inner, held)
            });
        };
        match word.call(&TRY_LOCK, 0, Location::caller()) {
            found if found & HELD != 0 => Err(TryLockError::WouldBlock),
            found => Ok(self.granted(Some(Held::new(word, found, &UNLOCK, Location::caller())))?),
        }
    }

    fn granted(&self, held: Option<Held>) -> LockResult<MutexGuard<'_, T>> {
        wrap(held, self.inner.get().lock(), |inner, held| {
            self.guard(inner, held)
        })
    }

    pub(super) fn guard<'a>(
        &'a self,
        inner: Shown<std::sync::MutexGuard<'a, T>>,
        held: Option<Held>,
    ) -> MutexGuard<'a, T> {
        MutexGuard {
            inner,
            held,
            mutex: self,
        }
    }
}

lock::lock_basics!(Mutex, try_lock, "<locked>");
lock::guard_basics!(mut MutexGuard);
