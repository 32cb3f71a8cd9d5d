//! How a stand-in finds the execution that it runs in.
//!
//! Generic and `#[inline]` code is compiled in the user's crate, which is often not optimised when
//! this one is. So on its common paths, a generic stand-in reaches the state through functions that
//! are neither.

#![expect(unsafe_code, reason = "the state is reached from another stack")]

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

use super::state::{Labels, State};
use crate::model::event::id::EventId;

thread_local! {
    /// Set only while a model thread runs. So the code of an engine or a judge is outside a check.
    static CURRENT: Cell<Option<Context>> = const { Cell::new(None) };
    /// Set in its place while a model thread writes the text of a trace.
    static DESCRIBED: Cell<Option<Context>> = const { Cell::new(None) };
}

/// Leads to an execution's state.
#[derive(Clone, Copy)]
pub(super) struct Context(NonNull<RefCell<State>>);

// SAFETY: a model thread on an OS thread of its own runs only while the engine's thread waits for
// it, and a lock hands the turn over. So one thread at a time uses the state.
unsafe impl Send for Context {}

impl Context {
    /// # Safety
    ///
    /// The context may be entered only while `state` lives and nothing else is using it.
    pub(super) unsafe fn new(state: &RefCell<State>) -> Self {
        Self(NonNull::from(state))
    }

    #[inline]
    pub(super) fn enter<R>(self, run: impl FnOnce() -> R) -> R {
        let _outer = Restore(CURRENT.replace(Some(self)));
        run()
    }
}

/// Puts a context back, even after a panic.
struct Restore(Option<Context>);

impl Drop for Restore {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// `None` outside a check. `access` must run no user code.
#[inline]
pub(crate) fn try_with<R>(access: impl FnOnce(&mut State) -> R) -> Option<R> {
    // SAFETY: `CURRENT` is set only inside `enter`, and so the state lives.
    let state = unsafe { CURRENT.get()?.0.as_ref() };
    Some(access(&mut *state.try_borrow_mut().ok()?))
}

#[inline]
pub(crate) fn with<R>(access: impl FnOnce(&mut State) -> R) -> R {
    try_with(access).expect("a model thread, guard or handle outlived its execution")
}

/// Whether this is a model thread that is not in the middle of a call into the checker.
#[inline]
pub(crate) fn is_free() -> bool {
    try_with(|_| ()).is_some()
}

/// Whether this is a model thread.
pub fn is_checking() -> bool {
    CURRENT.get().is_some()
}

/// Whether this is a model thread in the run that is reported.
pub(crate) fn is_reported() -> bool {
    try_with(|state| state.labels.is_some()) == Some(true)
}

/// Runs `label`, with this thread's last event, only in the run that is reported. It runs as if
/// outside the check, so that a user's `Debug` takes no step.
#[inline]
pub(crate) fn describing(label: impl FnOnce(&mut Labels, EventId)) {
    let take = |state: &mut State| Some((state.last_event()?, state.labels.take()?));
    if is_reported()
        && let Some((event, mut labels)) = with(take)
    {
        struct Resume;

        impl Drop for Resume {
            fn drop(&mut self) {
                CURRENT.set(DESCRIBED.take());
            }
        }

        DESCRIBED.set(CURRENT.take());
        let resume = Resume;
        label(&mut labels, event);
        drop(resume);
        with(|state| state.labels = Some(labels));
    }
}

#[inline]
pub(super) fn is_describing() -> bool {
    DESCRIBED.get().is_some()
}

/// As [`try_with`], but it also works inside [`describing`].
pub(super) fn peek<R>(access: impl FnOnce(&mut State) -> R) -> Option<R> {
    DESCRIBED
        .get()
        .or(CURRENT.get())?
        .enter(|| try_with(access))
}

/// Whether this is a run of one of loom's own schedules.
#[must_use]
pub fn has_points_of_loom() -> bool {
    try_with(|state| state.rules.has_points_of_loom()) == Some(true)
}
