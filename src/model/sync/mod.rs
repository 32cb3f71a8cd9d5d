//! Stands in for [`std::sync`].

mod arc;
mod arc_traits;
pub mod atomic;
mod condvar;
mod lock;
mod mutex;
mod rwlock;
pub(super) mod waiters;

#[doc(no_inline)]
pub use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};

pub use arc::{Arc, Weak};
pub use condvar::{Condvar, WaitTimeoutResult};
pub use mutex::{Mutex, MutexGuard};
pub use rwlock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
