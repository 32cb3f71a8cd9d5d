//! The runtime behind the model types: one execution's state, and each operation on it.
//!
//! All model threads of a check are coroutines of one OS thread, so the state is a thread-local.
//! An operation first calls the engine, which may run other threads, then changes the state and
//! logs one event. The state is never borrowed across a call to the engine.

pub(crate) mod atomics;
pub(crate) mod cells;
pub(crate) mod clock;
pub(crate) mod condvars;
pub(crate) mod counts;
pub(crate) mod event;
pub(crate) mod execution;
pub(crate) mod history;
pub(crate) mod locks;
pub(crate) mod marks;
pub(crate) mod object;
pub(crate) mod panics;
pub(crate) mod spins;
pub(crate) mod threads;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::engine::Engine;
use execution::{Execution, Labels, Phase, Poison};

thread_local! {
    static EXECUTION: RefCell<Option<Box<Execution>>> = const { RefCell::new(None) };
}

/// Puts `next` in the place of this thread's execution.
pub(crate) fn replace(next: Option<Execution>) -> Option<Box<Execution>> {
    EXECUTION.replace(next.map(Box::new))
}

#[inline]
pub(crate) fn try_with<R>(access: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    // A model type may be dropped by a thread-local's destructor, after ours has run.
    let access = |slot: &RefCell<Option<Box<Execution>>>| {
        slot.try_borrow_mut().ok()?.as_deref_mut().map(access)
    };
    EXECUTION.try_with(access).ok().flatten()
}

#[inline]
pub(crate) fn with<R>(access: impl FnOnce(&mut Execution) -> R) -> R {
    try_with(access).expect("a model thread, guard or handle outlived its execution")
}

pub(crate) fn is_checking() -> bool {
    try_with(|_| ()).is_some()
}

/// Whether a poisoned lock is the checker's doing. std poisons one whenever any coroutine of this
/// OS thread is unwinding, and the checker's own unwinding is no panic of the user's.
pub(crate) fn is_poison_false() -> bool {
    let is_false = |execution: &mut Execution| {
        execution.phase == Phase::Aborted || execution.poison == Poison::False
    };
    try_with(is_false) == Some(true)
}

/// Runs `label`, with the index of the newest event, only in the run that is reported.
fn describing(label: impl FnOnce(&mut Labels, usize)) {
    let take = |execution: &mut Execution| Some((execution.labels.take()?, execution.log.len()));
    // Taken out, because a user's `Debug` may look at a model type.
    if let Some((mut labels, events)) = try_with(take).flatten() {
        label(&mut labels, events.saturating_sub(1));
        with(|execution| execution.labels = Some(labels));
    }
}

/// Calls the engine, which may run other threads meanwhile. Unwinds if the execution is over.
fn engine<R>(call: impl FnOnce(&dyn Engine) -> R) -> R {
    panics::unwind_if_aborted();
    let result = engine_regardless(call);
    panics::unwind_if_aborted();
    result
}

fn engine_regardless<R>(call: impl FnOnce(&dyn Engine) -> R) -> R {
    let (engine, me) = with(|execution| {
        execution.me().in_engine = true;
        (Rc::clone(&execution.engine), execution.current)
    });
    let result = call(&*engine);
    with(|execution| {
        execution.current = me;
        execution.me().in_engine = false;
    });
    result
}

/// Comes before an event that no other thread can tell from one a moment later.
fn quiet_step() {
    engine(|engine| engine.quiet_step());
}

/// Comes before an event that conflicts with every other such event on `object`.
fn conflict_on(object: usize) {
    panics::unwind_if_aborted();
    conflict_regardless(object);
    panics::unwind_if_aborted();
}

fn conflict_regardless(object: usize) {
    if with(|execution| execution.has_to_itself(object)) {
        engine_regardless(|engine| engine.quiet_step());
    } else {
        engine_regardless(|engine| engine.conflict(object));
    }
    with(|execution| execution.order_write(object));
}

/// For the runtime's own locks, which its unwinding poisons and which hold nothing half-done.
pub(crate) fn unpoisoned<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
