//! Spawning, joining and blocking.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::event::{Action, Site};
use super::execution::{Execution, Phase, Status, Thread};
use super::{engine, engine_regardless, panics, quiet_step, with};
use crate::model::engine::Body;
use crate::model::findings::{Fault, Limit};

pub(crate) fn spawn(name: Option<String>, body: Body, site: Site) -> usize {
    quiet_step();
    let (thread, most) =
        with(|execution| (execution.threads.len(), execution.engine.max_threads()));
    if thread == most {
        panics::give_up(Limit::Threads(most));
    }
    with(|execution| {
        execution.tick_and_record(Action::Spawn, None, site);
        let past = execution.me().past;
        execution.threads.push(Thread {
            name,
            past,
            ..Thread::default()
        });
    });
    engine(|engine| engine.spawn(Box::new(move || run(thread, body))));
    thread
}

/// Names the current thread's column.
pub(crate) fn name_current(name: &str) {
    with(|execution| execution.me().name = Some(name.to_owned()));
}

/// The whole life of a model thread.
pub(crate) fn run(thread: usize, body: impl FnOnce()) {
    with(|execution| execution.current = thread);
    let life = || {
        body();
        quiet_step();
    };
    // Unwind safety: after a panic the execution is abandoned.
    if let Err(payload) = catch_unwind(AssertUnwindSafe(life)) {
        panics::caught(thread, payload);
    }
    let joiner = with(|execution| {
        execution.tick();
        execution.record(Action::Exit, None, None);
        execution.me().status = Status::Done;
        let joins_me = |other: &Thread| other.joining == Some(thread);
        execution.threads.iter().position(joins_me)
    });
    joiner.into_iter().for_each(wake);
    if with(|execution| execution.is_deadlocked()) {
        deadlock();
    }
}

pub(crate) fn join(thread: usize, site: Site) {
    let is_running = || with(|execution| execution.threads[thread].status != Status::Done);
    quiet_step();
    if is_running() {
        with(|execution| {
            execution.me().joining = Some(thread);
            execution.tick_and_record(Action::JoinWait(thread), None, site);
        });
        block();
        quiet_step();
    }
    with(|execution| {
        let past = execution.threads[thread].past;
        execution.me().past.join(&past);
        execution.tick_and_record(Action::Join(thread), None, site);
    });
}

/// Sleeps until another thread calls [`wake`], or finds that none ever can.
pub(super) fn block() {
    panics::unwind_if_aborted();
    let is_deadlocked = with(|execution| {
        execution.me().status = Status::Blocked;
        execution.is_deadlocked()
    });
    if is_deadlocked {
        with(|execution| execution.me().status = Status::Runnable);
        deadlock();
        panics::unwind_or_hang();
    }
    engine(|engine| engine.park());
}

pub(super) fn wake(thread: usize) {
    let was_blocked = with(|execution| {
        let status = &mut execution.threads[thread].status;
        let was_blocked = *status == Status::Blocked;
        if was_blocked {
            *status = Status::Runnable;
        }
        was_blocked
    });
    if was_blocked {
        engine_regardless(|engine| engine.unpark(thread));
    }
}

fn deadlock() {
    with(|execution| {
        if execution.phase == Phase::Exploring {
            execution.faults.push(Fault::Deadlock);
        }
    });
    panics::abort();
}

impl Execution {
    fn is_deadlocked(&self) -> bool {
        let any = |status| self.threads.iter().any(|thread| thread.status == status);
        any(Status::Blocked) && !any(Status::Runnable)
    }
}
