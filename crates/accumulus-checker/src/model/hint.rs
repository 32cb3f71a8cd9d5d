//! Stands in for [`std::hint`].

#[doc(no_inline)]
pub use std::hint::{black_box, cold_path, select_unpredictable};

use super::rt::{self, loops};

/// As [`std::hint::spin_loop`].
///
/// A check finds a loop that waits with or without it. Under a preemption bound, a switch to
/// another thread is free here.
#[inline]
pub fn spin_loop() {
    if !loops::yield_now() {
        std::hint::spin_loop();
    }
}

/// Vouches that the turn of a loop which ends here changed nothing, not even a local variable.
/// Outside a check it is [`spin_loop`].
///
/// A check then drops the executions that have such a turn, as each has a twin without it. That can
/// save most of a search, and its coverage stays `exhaustive`. But the check takes your word: if
/// the turn did change something, or the loop can give up, executions are missed.
#[track_caller]
pub fn wasted_turn() {
    match rt::is_checking() {
        true => loops::wasted_turn(),
        false => std::hint::spin_loop(),
    }
}

/// As [`std::hint::unreachable_unchecked`]. In a check it panics, so that reaching it is reported.
///
/// # Safety
///
/// As for std's.
#[track_caller]
#[expect(unsafe_code, reason = "std's signature")]
pub unsafe fn unreachable_unchecked() -> ! {
    assert!(
        !rt::is_checking(),
        "internal error: entered unreachable code: `unreachable_unchecked` was reached"
    );
    // SAFETY: the caller's promise.
    unsafe { std::hint::unreachable_unchecked() }
}

/// As [`std::hint::assert_unchecked`]. In a check it panics if `condition` is false.
///
/// # Safety
///
/// As for std's.
#[track_caller]
#[expect(unsafe_code, reason = "std's signature")]
pub unsafe fn assert_unchecked(condition: bool) {
    if !condition {
        // SAFETY: the caller's promise.
        unsafe { unreachable_unchecked() }
    }
}
