//! Stops a model thread that std is about to abort the process on.
//!
//! If a destructor panics during a panic, std calls the panic hook and then aborts. A hook that never
//! returned would prevent that. But std holds a lock round the hook, and the test harness takes that
//! lock before it exits, so `cargo test` would never end. The hook therefore returns, and the thread
//! is stopped a moment later, in a handler for the signal that `abort` raises.

#![cfg_attr(unix, expect(unsafe_code, reason = "a signal handler is set"))]

use super::fiber;

/// Suspends this thread for good. The execution has crashed, so nothing resumes it.
#[inline(never)]
pub(crate) fn freeze() -> ! {
    loop {
        fiber::suspend();
    }
}

/// Called in the panic hook. Has the `abort` that follows freeze this thread instead.
#[cfg(unix)]
pub(super) fn intercept() {
    use std::cell::Cell;
    use std::ffi::c_int;
    use std::sync::{Mutex, MutexGuard, PoisonError};

    use libc::{SIGABRT, signal};

    /// One thread at a time may replace the handler.
    static TURN: Mutex<()> = Mutex::new(());
    thread_local! {
        /// The handler to put back.
        static REPLACED: Cell<Option<(usize, MutexGuard<'static, ()>)>> = const { Cell::new(None) };
    }

    extern "C" fn on_abort(_: c_int) {
        // If some other thread aborts meanwhile, this returns, and the process ends as it should.
        if let Some((handler, turn)) = REPLACED.take() {
            // SAFETY: `signal` gave this handler.
            unsafe { signal(SIGABRT, handler) };
            drop(turn);
            freeze();
        }
    }

    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the handler has the right type. This thread raises the signal itself, on its own stack
    // and with no lock held, so the handler interrupts nothing.
    let replaced = unsafe { signal(SIGABRT, on_abort as extern "C" fn(c_int) as usize) };
    REPLACED.set(Some((replaced, turn)));
}

/// Elsewhere an abort cannot be caught, and a report is worth more than a clean exit.
#[cfg(not(unix))]
pub(super) fn intercept() {
    freeze();
}
