//! Stands in for [`std::sync`].

mod arc;
pub mod atomic;
mod condvar;
mod mutex;
mod rwlock;
mod weak;

#[doc(no_inline)]
pub use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};

pub use arc::Arc;
pub use condvar::{Condvar, WaitTimeoutResult};
pub use mutex::{Mutex, MutexGuard};
pub use rwlock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use weak::Weak;

/// Wraps std's guard in ours, poisoned or not.
fn wrap<G, W>(result: LockResult<G>, wrapper: impl FnOnce(G) -> W) -> LockResult<W> {
    match result {
        Ok(guard) => Ok(wrapper(guard)),
        Err(poison) if super::rt::is_poison_false() => Ok(wrapper(poison.into_inner())),
        Err(poison) => Err(PoisonError::new(wrapper(poison.into_inner()))),
    }
}

/// As [`wrap`], for an attempt that std may refuse.
fn wrap_attempt<G, W>(result: TryLockResult<G>, wrapper: impl FnOnce(G) -> W) -> TryLockResult<W> {
    match result {
        Ok(guard) => Ok(wrapper(guard)),
        Err(TryLockError::Poisoned(poison)) => Ok(wrap(Err(poison), wrapper)?),
        Err(TryLockError::WouldBlock) => Err(TryLockError::WouldBlock),
    }
}

/// The methods that a mutex and a read-write lock share.
macro_rules! lock_basics {
    ($lock:ident) => {
        impl<T> $lock<T> {
            /// An unlocked lock.
            pub const fn new(value: T) -> Self {
                Self {
                    id: Id::new(),
                    inner: std::sync::$lock::new(value),
                }
            }

            /// As std's.
            pub fn into_inner(self) -> LockResult<T> {
                self.inner.into_inner()
            }
        }

        impl<T: ?Sized> $lock<T> {
            /// As std's.
            pub fn get_mut(&mut self) -> LockResult<&mut T> {
                self.inner.get_mut()
            }

            /// As std's.
            pub fn is_poisoned(&self) -> bool {
                self.inner.is_poisoned()
            }

            /// As std's.
            pub fn clear_poison(&self) {
                self.inner.clear_poison();
            }
        }

        impl<T> From<T> for $lock<T> {
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $lock<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.inner.fmt(f)
            }
        }
    };
}
use lock_basics;

/// `Deref`, `Debug` and `Display` for a guard, and `DerefMut` after `mut`.
macro_rules! guard_basics {
    ($guard:ident) => {
        impl<T: ?Sized> std::ops::Deref for $guard<'_, T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.inner
            }
        }

        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.inner.fmt(f)
            }
        }

        impl<T: ?Sized + std::fmt::Display> std::fmt::Display for $guard<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.inner.fmt(f)
            }
        }
    };
    (mut $guard:ident) => {
        super::guard_basics!($guard);

        impl<T: ?Sized> std::ops::DerefMut for $guard<'_, T> {
            fn deref_mut(&mut self) -> &mut T {
                &mut self.inner
            }
        }
    };
}
use guard_basics;
