//! Ending an execution early, without ever letting a panic reach an engine.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, resume_unwind};
use std::sync::Once;

use super::execution::{Execution, MAX_STEPS, Phase};
use super::{engine_regardless, threads, try_with, with};
use crate::model::findings::{Fault, Limit};
use crate::protocol::panic_message;

/// What a thread of an aborted execution unwinds with.
struct Aborted;

thread_local! {
    static IS_SEARCHING: Cell<bool> = const { Cell::new(false) };
}

/// Keeps this OS thread's panics off standard error: they are reported as counterexamples.
pub(crate) fn silence() {
    static INSTALL: Once = Once::new();
    IS_SEARCHING.set(true);
    INSTALL.call_once(|| {
        let original = panic::take_hook();
        // On its first run shuttle installs a hook that prints for every panic in the process.
        // Have that happen now, and replace it.
        shuttle::check_dfs(|| (), None);
        panic::set_hook(Box::new(move |info| {
            if !IS_SEARCHING.get() {
                return original(info);
            }
            try_with(|execution| {
                let site = info
                    .location()
                    .map(|at| format!("{}:{}", at.file(), at.line()));
                execution.me().panic_site = site;
                execution.me().unwinding = true;
            });
        }));
    });
}

/// Handles what a model thread unwound with.
pub(super) fn caught(thread: usize, payload: Box<dyn Any + Send>) {
    // After a panic of its own, loom unwinds the other threads and must get each payload back.
    let is_engines = |execution: &mut Execution| {
        execution.current = thread;
        execution.me().unwinding = false;
        execution.me().in_engine
    };
    if try_with(is_engines) != Some(false) {
        resume_unwind(payload);
    }
    with(|execution| {
        if execution.phase == Phase::Exploring {
            let (message, site) = (panic_message(&*payload), execution.me().panic_site.take());
            execution.faults.push(Fault::Panic {
                thread,
                message,
                site,
            });
        }
    });
    abort();
}

/// Lets the execution run on unexplored, to be thrown away.
pub(super) fn discard() {
    with(|execution| {
        execution.is_discarded = true;
        execution.phase = Phase::Discarded;
    });
    engine_regardless(|engine| engine.abandon());
}

/// Has every thread unwind at its next operation.
pub(super) fn abort() {
    let threads = with(|execution| {
        execution.phase = Phase::Aborted;
        execution.threads.len()
    });
    engine_regardless(|engine| engine.abandon());
    (0..threads).for_each(threads::wake);
}

pub(super) fn give_up(limit: Limit) -> ! {
    with(|execution| execution.limit = Some(limit));
    abort();
    unwind_or_hang();
}

#[inline]
pub(super) fn unwind_if_aborted() {
    let is_ordinary = |execution: &mut Execution| {
        execution.phase != Phase::Aborted
            && execution.log.len() < MAX_STEPS
            && !execution.me().unwinding
    };
    if std::thread::panicking() || !with(is_ordinary) {
        unwind_if_due();
    }
}

#[cold]
fn unwind_if_due() {
    let (phase, steps, is_unwinding) = with(|execution| {
        (
            execution.phase,
            execution.log.len(),
            execution.is_unwinding(),
        )
    });
    // A second unwinding, out of a `Drop`, would abort the process.
    if is_unwinding {
        return;
    }
    if phase == Phase::Aborted {
        unwind_or_hang();
    }
    if steps >= MAX_STEPS {
        give_up(Limit::Steps);
    }
}

/// For a thread that cannot go on. In a `Drop` it cannot unwind either, and the search's watchdog
/// reports it as hung.
pub(super) fn unwind_or_hang() -> ! {
    while with(Execution::is_unwinding) {
        std::thread::park();
    }
    with(|execution| execution.me().unwinding = true);
    resume_unwind(Box::new(Aborted));
}

impl Execution {
    /// `std::thread::panicking` speaks for all coroutines at once. This speaks for the current one.
    pub(super) fn is_unwinding(&mut self) -> bool {
        if !std::thread::panicking() {
            self.me().unwinding = false;
        } else if !self.threads.iter().any(|thread| thread.unwinding) {
            self.me().unwinding = true;
        }
        self.me().unwinding
    }
}
