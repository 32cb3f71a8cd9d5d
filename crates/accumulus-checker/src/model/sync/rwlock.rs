use std::panic::Location;
use std::sync::{LockResult, TryLockError, TryLockResult};

use super::lock::{self, HELD, Held, POISONED, wrap, wrap_attempt};
use super::mutex::UNLOCK;
use crate::model::contents::Shown;
use crate::model::event::op::{Awaits, Class, Effect, Method, Point, Rule, StepKind};
use crate::model::event::order::Order::{Acquire, Relaxed, Release};
use crate::model::event::order::Site;
use crate::model::rt::object::{Fresh, Id, Word};
use crate::model::rt::statics::PerExecution;

/// One reader, and one writer that waits, in the lock's word.
const READER: u64 = 1 << 2;
const QUEUED: u64 = 1 << 32;

const fn is_free(word: u64) -> bool {
    (word % QUEUED) & !POISONED == 0
}

const fn admits_reader(word: u64) -> bool {
    word & HELD == 0 && word < QUEUED
}

const fn locking(name: &'static str, rule: Rule) -> Method {
    Method::new(name, StepKind::Lock, Class::Read(rule)).ordered(Acquire, Relaxed)
}

static READ: Method = locking("read-lock", |old, _| match admits_reader(old) {
    true => Effect::Write(old + READER),
    false => Effect::Wait,
})
.awaiting(Awaits::Lock)
.at(Point::Lock(admits_reader));
static TRY_READ: Method = locking("read-lock", |old, _| match admits_reader(old) {
    true => Effect::Write(old + READER),
    false => Effect::Read,
})
.or_else("fail to lock", StepKind::Wait)
.at(Point::TryLock(admits_reader));
static WRITE_OR_QUEUE: Method = locking("write-lock", |old, _| match is_free(old) {
    true => Effect::Write(old | HELD),
    false => Effect::Write(old + QUEUED),
})
.at(Point::Lock(is_free));
static WRITE_FROM_QUEUE: Method = locking("write-lock", |old, _| match is_free(old) {
    true => Effect::Write(old.wrapping_sub(QUEUED) | HELD),
    false => Effect::Wait,
})
.awaiting(Awaits::Lock);
static TRY_WRITE: Method = locking("write-lock", |old, _| match is_free(old) {
    true => Effect::Write(old | HELD),
    false => Effect::Read,
})
.or_else("fail to lock", StepKind::Wait)
.at(Point::TryLock(is_free));
static UNLOCK_READ: Method = Method::new(
    "unlock",
    StepKind::Unlock,
    Class::Read(|old, _| Effect::Write(old.wrapping_sub(READER))),
)
.ordered(Release, Relaxed);
static DOWNGRADE: Method = Method::new(
    "downgrade",
    StepKind::Unlock,
    Class::Read(|old, _| Effect::Write((old & !HELD) + READER)),
)
.ordered(Release, Relaxed);

/// As [`std::sync::RwLock`]. In a check a waiting writer holds up later readers, as it may in std.
pub struct RwLock<T: ?Sized> {
    id: Id,
    inner: PerExecution<std::sync::RwLock<T>>,
}

/// As [`std::sync::RwLockReadGuard`].
#[must_use = "the lock is released when this is dropped"]
pub struct RwLockReadGuard<'a, T: ?Sized> {
    // Dropped first: std's lock must be free before another model thread is let in.
    inner: Shown<std::sync::RwLockReadGuard<'a, T>>,
    _held: Option<Held>,
}

/// As [`std::sync::RwLockWriteGuard`].
#[must_use = "the lock is released when this is dropped"]
pub struct RwLockWriteGuard<'a, T: ?Sized> {
    inner: Shown<std::sync::RwLockWriteGuard<'a, T>>,
    held: Option<Held>,
}

impl<T: ?Sized> RwLock<T> {
    /// As std's.
    #[track_caller]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        let site = Location::caller();
        let lock = |word: Word| Held::new(word, word.call(&READ, 0, site), &UNLOCK_READ, site);
        wrap(
            self.word().map(lock),
            self.inner.get().read(),
            RwLockReadGuard::new,
        )
    }

    /// As std's.
    #[track_caller]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        let site = Location::caller();
        let lock = |word: Word| match word.call(&WRITE_OR_QUEUE, 0, site) {
            found if is_free(found) => Held::new(word, found, &UNLOCK, site),
            _ => Held::new(word, word.call(&WRITE_FROM_QUEUE, 0, site), &UNLOCK, site),
        };
        wrap(
            self.word().map(lock),
            self.inner.get().write(),
            RwLockWriteGuard::new,
        )
    }

    /// As std's.
    #[track_caller]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        let Some(word) = self.word() else {
            return wrap_attempt(self.inner.get().try_read(), RwLockReadGuard::new);
        };
        let held = attempt(
            word,
            &TRY_READ,
            admits_reader,
            &UNLOCK_READ,
            Location::caller(),
        );
        let held = Some(held.ok_or(TryLockError::WouldBlock)?);
        Ok(wrap(held, self.inner.get().read(), RwLockReadGuard::new)?)
    }

    /// As std's.
    #[track_caller]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        let Some(word) = self.word() else {
            return wrap_attempt(self.inner.get().try_write(), RwLockWriteGuard::new);
        };
        let held = attempt(word, &TRY_WRITE, is_free, &UNLOCK, Location::caller());
        let held = Some(held.ok_or(TryLockError::WouldBlock)?);
        Ok(wrap(held, self.inner.get().write(), RwLockWriteGuard::new)?)
    }
}

fn attempt(
    word: Word,
    lock: &'static Method,
    succeeds: fn(u64) -> bool,
    unlock: &'static Method,
    site: Site,
) -> Option<Held> {
    let found = word.call(lock, 0, site);
    succeeds(found).then(|| Held::new(word, found, unlock, site))
}

impl<'a, T: ?Sized> RwLockReadGuard<'a, T> {
    fn new(inner: Shown<std::sync::RwLockReadGuard<'a, T>>, _held: Option<Held>) -> Self {
        Self { inner, _held }
    }
}

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    fn new(inner: Shown<std::sync::RwLockWriteGuard<'a, T>>, held: Option<Held>) -> Self {
        Self { inner, held }
    }

    /// As std's.
    #[track_caller]
    pub fn downgrade(guard: Self) -> RwLockReadGuard<'a, T> {
        let Self { inner, mut held } = guard;
        let inner = Shown::new(std::sync::RwLockWriteGuard::downgrade(inner.into_inner()));
        if let Some(held) = &mut held {
            held.change(&DOWNGRADE, &UNLOCK_READ, Location::caller());
        }
        RwLockReadGuard::new(inner, held)
    }
}

lock::lock_basics!(RwLock, try_read, format_args!("<locked>"));
lock::guard_basics!(RwLockReadGuard);
lock::guard_basics!(mut RwLockWriteGuard);
