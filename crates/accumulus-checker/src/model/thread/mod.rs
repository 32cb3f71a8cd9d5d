//! Stands in for [`std::thread`].

mod end;
mod handle;
mod local;
mod packet;
mod scope;
pub(crate) mod spawn;
pub(super) mod token;

#[doc(no_inline)]
pub use std::thread::{Result, available_parallelism};
use std::time::Duration;

use super::rt::context::try_with;
use super::rt::state::State;
use super::rt::{loops, time};
pub(super) use handle::may_have_parked;
pub use handle::{Thread, ThreadId, current, park, park_timeout};
pub use local::{AccessError, LocalKey};
pub use scope::{Scope, ScopedJoinHandle, scope};
pub(crate) use spawn::named;
pub use spawn::{Builder, JoinHandle, spawn};
pub use token::Parker;

/// What `thread_local!` expands to.
#[doc(hidden)]
pub mod __local {
    pub use std::mem::ManuallyDrop;
    pub use std::thread_local as native;

    pub use super::local::{Given, key, nothing_given};
    pub use crate::model::destructors::{Original, Unlisted};
}

/// As [`std::thread::yield_now`]. In a check it is [`spin_loop`](super::hint::spin_loop).
pub fn yield_now() {
    if !loops::yield_now() {
        std::thread::yield_now();
    }
}

/// As [`std::thread::sleep`]. In a check it moves [the model's clock](super::time), and yields.
#[track_caller]
pub fn sleep(duration: Duration) {
    match super::rt::is_checking() {
        true => time::sleep(duration, std::panic::Location::caller()),
        false => std::thread::sleep(duration),
    }
}

/// As [`std::thread::panicking`], which in a check speaks for all model threads at once.
#[must_use]
pub fn panicking() -> bool {
    let is_unwinding = |state: &mut State| {
        state.depend_on_thread();
        state.ask_if_unwinding()
    };
    try_with(is_unwinding).unwrap_or_else(std::thread::panicking)
}
