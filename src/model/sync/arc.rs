use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::panic::Location;

use super::Weak;
use crate::model::rt::counts::{self, Effect};
use crate::model::rt::object::Id;

const TAKEN: &str = "std's handle is taken only as ours ends";

/// As [`std::sync::Arc`]. A check varies which thread drops last, and what each sees of the counts.
///
/// Only std's can be coerced to `Arc<dyn Trait>` or be a `self` type. Convert from a
/// `Box<dyn Trait>`, or keep std's where nothing depends on its counts or on who drops it.
pub struct Arc<T: ?Sized> {
    id: Id,
    inner: Option<std::sync::Arc<T>>,
}

impl<T> Arc<T> {
    /// The first handle to `value`.
    pub fn new(value: T) -> Self {
        Self::first(std::sync::Arc::new(value))
    }

    /// As std's.
    #[track_caller]
    pub fn try_unwrap(mut this: Self) -> Result<T, Self> {
        let call = counts::observe(&this.id, "try_unwrap", Location::caller());
        let inner = this.inner.take().expect(TAKEN);
        call.end(match std::sync::Arc::strong_count(&inner) {
            1 => giving_up(&inner),
            _ => looking_at(&inner),
        });
        std::sync::Arc::try_unwrap(inner).map_err(|inner| Self::sharing(&this.id, inner))
    }

    /// As std's.
    #[track_caller]
    pub fn into_inner(mut this: Self) -> Option<T> {
        counts::observe(&this.id, "into_inner", Location::caller()).end(giving_up(std_of(&this)));
        this.inner.take().and_then(std::sync::Arc::into_inner)
    }
}

impl<T: Clone> Arc<T> {
    /// As std's, but a value that only [`Weak`]s share is cloned too.
    #[track_caller]
    pub fn make_mut(this: &mut Self) -> &mut T {
        if Self::get_mut(this).is_none() {
            *this = Self::new(T::clone(this));
        }
        std::sync::Arc::make_mut(this.inner.as_mut().expect(TAKEN))
    }

    /// As std's.
    #[track_caller]
    pub fn unwrap_or_clone(this: Self) -> T {
        Self::try_unwrap(this).unwrap_or_else(|shared| T::clone(&shared))
    }
}

impl<T: ?Sized> Arc<T> {
    /// As std's.
    #[track_caller]
    pub fn downgrade(this: &Self) -> Weak<T> {
        let call = counts::change(&this.id, "downgrade", Location::caller());
        let weak = std::sync::Arc::downgrade(std_of(this));
        call.end(looking_at(std_of(this)));
        Weak::sharing(&this.id, weak)
    }

    /// As std's. It orders nothing.
    #[track_caller]
    pub fn strong_count(this: &Self) -> usize {
        counts::observe(&this.id, "strong_count", Location::caller()).end(looking_at(std_of(this)));
        std::sync::Arc::strong_count(std_of(this))
    }

    /// As std's. It orders nothing.
    #[track_caller]
    pub fn weak_count(this: &Self) -> usize {
        counts::observe(&this.id, "weak_count", Location::caller()).end(looking_at(std_of(this)));
        std::sync::Arc::weak_count(std_of(this))
    }

    /// As std's.
    #[track_caller]
    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        let call = counts::observe(&this.id, "get_mut", Location::caller());
        let mut effect = looking_at(std_of(this));
        let value = this.inner.as_mut().and_then(std::sync::Arc::get_mut);
        effect.acquires = value.is_some();
        call.end(effect);
        value
    }

    /// As std's.
    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        std::sync::Arc::ptr_eq(std_of(this), std_of(other))
    }

    /// As std's.
    pub fn as_ptr(this: &Self) -> *const T {
        std::sync::Arc::as_ptr(std_of(this))
    }

    fn first(inner: std::sync::Arc<T>) -> Self {
        Self::sharing(&Id::new(), inner)
    }

    pub(super) fn sharing(id: &Id, inner: std::sync::Arc<T>) -> Self {
        Self {
            id: id.share(),
            inner: Some(inner),
        }
    }
}

fn looking_at<T: ?Sized>(inner: &std::sync::Arc<T>) -> Effect {
    Effect {
        strong: std::sync::Arc::strong_count(inner),
        weak: std::sync::Arc::weak_count(inner),
        ..Effect::default()
    }
}

fn giving_up<T: ?Sized>(inner: &std::sync::Arc<T>) -> Effect {
    let Effect { strong, weak, .. } = looking_at(inner);
    Effect {
        strong: strong - 1,
        weak,
        releases: true,
        acquires: strong == 1,
    }
}

// Not a method, which would hide one of `T`'s with the same name.
fn std_of<T: ?Sized>(arc: &Arc<T>) -> &std::sync::Arc<T> {
    arc.inner.as_ref().expect(TAKEN)
}

impl<T: ?Sized> Clone for Arc<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        let call = counts::change(&self.id, "clone", Location::caller());
        let inner = std::sync::Arc::clone(std_of(self));
        call.end(looking_at(&inner));
        Self::sharing(&self.id, inner)
    }
}

impl<T: ?Sized> Drop for Arc<T> {
    fn drop(&mut self) {
        if let Some(inner) = self.inner.take() {
            counts::release(&self.id, "drop", inner, giving_up);
        }
    }
}

impl<T: ?Sized> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        std_of(self)
    }
}

impl<T: ?Sized> AsRef<T> for Arc<T> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T: ?Sized> Borrow<T> for Arc<T> {
    fn borrow(&self) -> &T {
        self
    }
}

impl<T: ?Sized> Default for Arc<T>
where
    std::sync::Arc<T>: Default,
{
    fn default() -> Self {
        Self::first(std::sync::Arc::default())
    }
}

macro_rules! conversions {
    ($([$($generics:tt)*] $from:ty => $to:ty,)*) => {$(
        impl<$($generics)*> From<$from> for Arc<$to> {
            fn from(value: $from) -> Self {
                Self::first(value.into())
            }
        }
    )*};
}

conversions! {
    [T] T => T,
    [T: ?Sized] Box<T> => T,
    [T] Vec<T> => [T],
    [T: Clone] &[T] => [T],
    [T, const N: usize] [T; N] => [T],
    [] String => str,
    [] &str => str,
}

impl<T> FromIterator<T> for Arc<[T]> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::first(items.into_iter().collect())
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Arc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: ?Sized + fmt::Display> fmt::Display for Arc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: ?Sized + PartialEq> PartialEq for Arc<T> {
    fn eq(&self, other: &Self) -> bool {
        T::eq(self, other)
    }
}

impl<T: ?Sized + Eq> Eq for Arc<T> {}

impl<T: ?Sized + PartialOrd> PartialOrd for Arc<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        T::partial_cmp(self, other)
    }
}

impl<T: ?Sized + Ord> Ord for Arc<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        T::cmp(self, other)
    }
}

impl<T: ?Sized + Hash> Hash for Arc<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        T::hash(self, state);
    }
}
