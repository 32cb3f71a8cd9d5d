//! `Arc` and `Weak`. Each is std's own handle, and `rt::counts` decides which calls are steps.

#![expect(
    unsafe_code,
    reason = "the raw-pointer methods, and a handle that is taken in `drop`"
)]

use std::any::{Any, type_name};
use std::fmt;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::panic::Location;
use std::pin::Pin;
use std::sync as native;

use crate::model::event::op::{Class, Effect, Method, Op, Point, Rule, StepKind};
use crate::model::event::order::Order::{Acquire, Relaxed, Release};
use crate::model::event::order::Site;
use crate::model::rt::counts::{self, STRONG, Use, WEAK};
use crate::model::rt::{self, perform};

const fn counting(name: &'static str, rule: Rule) -> Method {
    Method::new(name, StepKind::Count, Class::Read(rule))
}

const fn looking(name: &'static str) -> Method {
    counting(name, |_, _| Effect::Read).or_else(name, StepKind::Count)
}

// The orderings are those of std's source.
static CLONE: Method =
    counting("clone", |old, _| Effect::Write(old.wrapping_add(STRONG))).at(Point::Clone);
static DROP: Method = counting("drop", |old, _| Effect::Write(old.wrapping_sub(STRONG)))
    .ordered(Release, Relaxed)
    .at(Point::Other);
static AFTER_LAST_DROP: Method = Method::hidden(Class::Fence).ordered(Acquire, Acquire);
static DOWNGRADE: Method = counting("downgrade", |old, _| Effect::Write(old.wrapping_add(WEAK)));
static CLONE_WEAK: Method = counting("clone weak", |old, _| Effect::Write(old.wrapping_add(WEAK)));
static DROP_WEAK: Method =
    counting("drop weak", |old, _| Effect::Write(old.wrapping_sub(WEAK))).ordered(Release, Relaxed);
static UPGRADE: Method = counting("upgrade", |old, _| match old % WEAK {
    0 => Effect::Read,
    _ => Effect::Write(old.wrapping_add(STRONG)),
})
.ordered(Acquire, Relaxed)
.or_else("upgrade", StepKind::Count);
static TRY_UNWRAP: Method = counting("try_unwrap", |old, _| match old % WEAK {
    1 => Effect::Write(old - STRONG),
    _ => Effect::Read,
})
.or_else("try_unwrap", StepKind::Count)
.at(Point::Other);
static COMPLETE_CYCLE: Method =
    counting("complete", |old, _| Effect::Write(old + STRONG)).ordered(Release, Relaxed);
static GET_MUT: Method = looking("get_mut")
    .ordered(Acquire, Acquire)
    .at(Point::Other);
static STRONG_COUNT: Method = looking("strong_count").at(Point::Count);
static WEAK_COUNT: Method = looking("weak_count");

fn step<T: ?Sized>(
    value: *const T,
    usage: Use,
    method: &'static Method,
    site: Option<Site>,
) -> Option<u64> {
    counts::step(value.addr(), usage, method, site)
}

const OBSERVE: Use = Use::Observe { is_unique: false };

/// As [`std::sync::Arc`]. A check varies which thread drops last, and what each sees of the counts.
///
/// Only std's can be coerced to `Arc<dyn Trait>` or be a `self` type. Convert with
/// [`from_std`](Self::from_std), or keep std's where nothing depends on its counts or on who drops
/// it.
#[repr(transparent)]
pub struct Arc<T: ?Sized>(ManuallyDrop<native::Arc<T>>);

impl<T> Arc<T> {
    /// The first handle to `value`.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self::from_std(native::Arc::new(value))
    }

    /// As std's.
    #[track_caller]
    pub fn new_cyclic<F: FnOnce(&Weak<T>) -> T>(make: F) -> Self {
        let site = Location::caller();
        let made = Self::wrap(native::Arc::new_cyclic(|weak: &native::Weak<T>| {
            counts::register(weak.as_ptr().addr(), 0, type_name::<T>(), Some(site));
            // SAFETY: `Weak` is transparent.
            make(unsafe { &*std::ptr::from_ref(weak).cast() })
        }));
        step(
            Self::as_ptr(&made),
            Use::ChangeWeak,
            &COMPLETE_CYCLE,
            Some(site),
        );
        made
    }

    /// As std's.
    #[track_caller]
    pub fn new_uninit() -> Arc<MaybeUninit<T>> {
        Arc::from_std(native::Arc::new_uninit())
    }

    /// As std's.
    #[track_caller]
    pub fn pin(value: T) -> Pin<Self> {
        // SAFETY: as for std's, nothing moves a value out of a pinned handle.
        unsafe { Pin::new_unchecked(Self::new(value)) }
    }

    /// As std's.
    #[track_caller]
    pub fn try_unwrap(this: Self) -> Result<T, Self> {
        let found = step(
            Self::as_ptr(&this),
            observing(&this),
            &TRY_UNWRAP,
            Some(Location::caller()),
        );
        if found.is_some_and(|counts| counts % WEAK != 1) || native::Arc::strong_count(&this.0) != 1
        {
            return Err(this);
        }
        give_up(into_std(this), found.is_some(), native::Arc::try_unwrap).map_err(Self::wrap)
    }

    /// As std's.
    #[track_caller]
    pub fn into_inner(this: Self) -> Option<T> {
        let found = step(
            Self::as_ptr(&this),
            observing(&this),
            &DROP,
            Some(Location::caller()),
        );
        give_up(into_std(this), found.is_some(), native::Arc::into_inner)
    }
}

impl<T> Arc<MaybeUninit<T>> {
    /// As std's.
    ///
    /// # Safety
    ///
    /// The value must have been initialised.
    pub unsafe fn assume_init(self) -> Arc<T> {
        // SAFETY: the caller's promise.
        Arc::wrap(unsafe { into_std(self).assume_init() })
    }
}

impl Arc<dyn Any + Send + Sync> {
    /// As std's.
    ///
    /// # Errors
    ///
    /// With the handle, if the value is no `T`.
    pub fn downcast<T: Any + Send + Sync>(self) -> Result<Arc<T>, Self> {
        into_std(self).downcast().map(Arc::wrap).map_err(Self::wrap)
    }
}

impl<T: ?Sized + ToOwned> Arc<T>
where
    Self: From<T::Owned>,
{
    /// As std's, but a value that only [`Weak`]s share is cloned too.
    #[track_caller]
    pub fn make_mut(this: &mut Self) -> &mut T {
        if Self::get_mut(this).is_none() {
            *this = T::to_owned(this).into();
        }
        native::Arc::get_mut(&mut this.0).expect("the handle is the only one")
    }
}

impl<T: Clone> Arc<T> {
    /// As std's.
    #[track_caller]
    pub fn unwrap_or_clone(this: Self) -> T {
        Self::try_unwrap(this).unwrap_or_else(|shared| T::clone(&shared))
    }
}

impl<T: ?Sized> Arc<T> {
    /// Takes over std's handle, as to get an `Arc<dyn Trait>`. A check follows its counts only if
    /// it is the only one.
    #[track_caller]
    pub fn from_std(mut handle: native::Arc<T>) -> Self {
        let (address, site) = (
            native::Arc::as_ptr(&handle).addr(),
            Some(Location::caller()),
        );
        match rt::is_checking() && native::Arc::get_mut(&mut handle).is_some() {
            true => counts::register(address, STRONG, type_name::<T>(), site),
            false => counts::register_shared(address, type_name::<T>(), site),
        }
        Self::wrap(handle)
    }

    /// As std's.
    #[track_caller]
    pub fn downgrade(this: &Self) -> Weak<T> {
        step(
            Self::as_ptr(this),
            Use::ChangeWeak,
            &DOWNGRADE,
            Some(Location::caller()),
        );
        Weak(native::Arc::downgrade(&this.0))
    }

    /// As std's. It orders nothing, and may be stale.
    #[track_caller]
    pub fn strong_count(this: &Self) -> usize {
        let found = step(
            Self::as_ptr(this),
            OBSERVE,
            &STRONG_COUNT,
            Some(Location::caller()),
        );
        found.map_or_else(
            || native::Arc::strong_count(&this.0),
            |it| (it % WEAK) as usize,
        )
    }

    /// As std's. It orders nothing, and may be stale.
    #[track_caller]
    pub fn weak_count(this: &Self) -> usize {
        let found = step(
            Self::as_ptr(this),
            OBSERVE,
            &WEAK_COUNT,
            Some(Location::caller()),
        );
        found.map_or_else(
            || native::Arc::weak_count(&this.0),
            |it| (it / WEAK) as usize,
        )
    }

    /// As std's.
    #[track_caller]
    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        let found = step(
            Self::as_ptr(this),
            observing(this),
            &GET_MUT,
            Some(Location::caller()),
        );
        found
            .is_none_or(|counts| counts == STRONG)
            .then(|| native::Arc::get_mut(&mut this.0))?
    }

    /// As std's.
    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        native::Arc::ptr_eq(&this.0, &other.0)
    }

    /// As std's.
    pub fn as_ptr(this: &Self) -> *const T {
        native::Arc::as_ptr(&this.0)
    }

    /// As std's.
    #[must_use = "the value is leaked unless the pointer is turned back"]
    pub fn into_raw(this: Self) -> *const T {
        counts::note_raw(Self::as_ptr(&this).addr());
        native::Arc::into_raw(into_std(this))
    }

    /// As std's. In a check, a pointer to a value that has been dropped is a violation.
    ///
    /// # Safety
    ///
    /// As for [`std::sync::Arc::from_raw`].
    pub unsafe fn from_raw(pointer: *const T) -> Self {
        counts::assert_alive(pointer.addr());
        counts::note_raw(pointer.addr());
        // SAFETY: the caller's promise.
        Self::wrap(unsafe { native::Arc::from_raw(pointer) })
    }

    /// As std's.
    ///
    /// # Safety
    ///
    /// As for [`std::sync::Arc::increment_strong_count`].
    #[track_caller]
    pub unsafe fn increment_strong_count(pointer: *const T) {
        // SAFETY: the caller's promise.
        let borrowed = ManuallyDrop::new(unsafe { Self::from_raw(pointer) });
        std::mem::forget(Self::clone(&borrowed));
    }

    /// As std's.
    ///
    /// # Safety
    ///
    /// As for [`std::sync::Arc::decrement_strong_count`].
    pub unsafe fn decrement_strong_count(pointer: *const T) {
        // SAFETY: the caller's promise.
        drop(unsafe { Self::from_raw(pointer) });
    }

    pub(super) fn wrap(handle: native::Arc<T>) -> Self {
        Self(ManuallyDrop::new(handle))
    }
}

// These are not methods, which would hide those of `T` with the same names.
pub(super) fn into_std<T: ?Sized>(arc: Arc<T>) -> native::Arc<T> {
    // SAFETY: `arc` is never dropped or used again.
    unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(arc).0) }
}

/// For a caller that owns its handle, so that no other thread can clone it.
fn observing<T: ?Sized>(arc: &Arc<T>) -> Use {
    let counts = (
        native::Arc::strong_count(&arc.0),
        native::Arc::weak_count(&arc.0),
    );
    Use::Observe {
        is_unique: counts == (1, 0),
    }
}

/// Has `end` give up `handle`, whose step has been taken if `was_step`.
fn give_up<T: ?Sized, R>(
    handle: native::Arc<T>,
    was_step: bool,
    end: fn(native::Arc<T>) -> R,
) -> R {
    if !rt::is_checking() || native::Arc::strong_count(&handle) > 1 {
        return end(handle);
    }
    if was_step {
        perform(Op::new(&AFTER_LAST_DROP, None));
    }
    let (address, weak) = (
        native::Arc::as_ptr(&handle).addr(),
        native::Arc::downgrade(&handle),
    );
    let free: Box<dyn FnOnce() + '_> = Box::new(move || drop(weak));
    // SAFETY: only the lifetime changes, and to drop a `Weak` never touches its `T`.
    let free = unsafe { std::mem::transmute::<Box<dyn FnOnce() + '_>, Box<dyn FnOnce()>>(free) };
    let _by_chance = counts::end_life(address, free);
    end(handle)
}

impl<T: ?Sized> Clone for Arc<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        step(
            Self::as_ptr(self),
            Use::Clone,
            &CLONE,
            Some(Location::caller()),
        );
        Self::wrap(native::Arc::clone(&self.0))
    }
}

impl<T: ?Sized> Drop for Arc<T> {
    fn drop(&mut self) {
        let was_step = step(Self::as_ptr(self), Use::Drop, &DROP, None).is_some();
        // SAFETY: the field is not used again.
        give_up(unsafe { ManuallyDrop::take(&mut self.0) }, was_step, drop);
    }
}

impl<T: ?Sized> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// As [`std::sync::Weak`]. A check tries each [`upgrade`](Self::upgrade) on both sides of the last
/// drop.
#[repr(transparent)]
pub struct Weak<T: ?Sized>(native::Weak<T>);

impl<T> Weak<T> {
    /// One that never upgrades.
    pub const fn new() -> Self {
        Self(native::Weak::new())
    }
}

impl<T: ?Sized> Weak<T> {
    /// As std's.
    #[track_caller]
    pub fn upgrade(&self) -> Option<Arc<T>> {
        let found = step(self.as_ptr(), OBSERVE, &UPGRADE, Some(Location::caller()));
        found
            .is_none_or(|counts| counts % WEAK > 0)
            .then(|| self.0.upgrade().map(Arc::wrap))?
    }

    /// As std's. It orders nothing, and may be stale.
    #[track_caller]
    pub fn strong_count(&self) -> usize {
        let found = step(
            self.as_ptr(),
            OBSERVE,
            &STRONG_COUNT,
            Some(Location::caller()),
        );
        found.map_or_else(|| self.0.strong_count(), |counts| (counts % WEAK) as usize)
    }

    /// As std's. It may be stale.
    #[track_caller]
    pub fn weak_count(&self) -> usize {
        match step(
            self.as_ptr(),
            OBSERVE,
            &WEAK_COUNT,
            Some(Location::caller()),
        ) {
            Some(counts) if counts % WEAK == 0 => 0,
            Some(counts) => (counts / WEAK) as usize,
            None => self.0.weak_count(),
        }
    }

    /// As std's.
    pub fn ptr_eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }

    /// As std's.
    pub fn as_ptr(&self) -> *const T {
        self.0.as_ptr()
    }

    /// As std's.
    #[must_use = "the allocation is leaked unless the pointer is turned back"]
    pub fn into_raw(self) -> *const T {
        ManuallyDrop::new(self).as_ptr()
    }

    /// As std's.
    ///
    /// # Safety
    ///
    /// As for [`std::sync::Weak::from_raw`].
    pub unsafe fn from_raw(pointer: *const T) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { native::Weak::from_raw(pointer) })
    }
}

impl<T: ?Sized> Clone for Weak<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        step(
            self.as_ptr(),
            Use::ChangeWeak,
            &CLONE_WEAK,
            Some(Location::caller()),
        );
        Self(self.0.clone())
    }
}

impl<T: ?Sized> Drop for Weak<T> {
    fn drop(&mut self) {
        // std's handle is dropped straight after, before any other thread runs.
        step(self.as_ptr(), Use::ChangeWeak, &DROP_WEAK, None);
    }
}

impl<T> Default for Weak<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: ?Sized> fmt::Debug for Weak<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
