//! Running an execution to its end, once the engine has left it.
//!
//! That frees what the threads own without unwinding them. It also tells a thread that was stopped
//! in a loop from one that can never leave it.

use super::execution::Execution;
use super::fault::{Assumption, Bound, Crash, Limit};
use super::rules::Refinement;
use super::state::{Body, Loop, State};
use super::step::Choice;
use super::{identity, statics};
use crate::model::event::id::{EventId, ThreadId};
use crate::model::event::op::Class;

/// After how many operations the threads count as idle, so that time passes.
const OPERATIONS_TO_IDLE: usize = 200;
/// How many they get before they hang: if their local variables repeat, and if those keep changing.
const OPERATIONS_TO_HANG: usize = 250_000;
const OPERATIONS_TO_GIVE_UP: usize = 4_000_000;
/// How many of a run's wakes are reported, from the last. Each costs a walk over the run.
const MOST_WOKEN: usize = 8;
/// Within how many operations a thread's local variables must repeat.
const LONGEST_CYCLE: usize = 1024;

/// How an execution ended, once [`Execution::finish`] has run it to its end.
pub(crate) struct Ending {
    /// The threads that the engine left stopped in a loop.
    pub(crate) loops: Vec<Stopped>,
    /// The loops in which a thread was stopped, and then woken.
    pub(crate) woken: Vec<Stopped>,
    /// How many events the engine chose.
    pub(crate) explored: usize,
    /// How many events it takes to show how it ended.
    pub(crate) shown: usize,
}

impl Ending {
    /// How many events a replay must follow, so that it ends in the same way.
    pub(crate) fn length(&self, state: &State) -> usize {
        match state.has_fast_forwarded() && state.crash.is_none() {
            true => self.explored,
            false => self.shown,
        }
    }
}

/// A thread that is stopped in a loop.
#[derive(Clone, Copy)]
pub(crate) struct Stopped {
    pub(crate) thread: ThreadId,
    /// Its last event.
    pub(crate) last: EventId,
    pub(crate) stopped: Loop,
    /// A hash of how it came there.
    pub(crate) history: u64,
}

impl State {
    fn stopped(&self, last: EventId, stopped: Loop) -> Stopped {
        Stopped {
            thread: self.graph.events[last].thread,
            stopped,
            last,
            history: if stopped.key == 0 {
                0
            } else {
                self.history_at(last)
            },
        }
    }
}

impl Execution {
    /// Runs whatever the engine has left, on the newest values and with every thread in turn.
    pub(crate) fn finish(&mut self) -> Ending {
        // An engine that did not expect an exchange to succeed leaves it between its halves.
        let current = self.state().current;
        if !self.is_over() && self.state().is_half_way(current) {
            self.step(current, Choice::Newest);
        }
        self.release_held_back();
        let explored = self.state().graph.events.len();
        let mut ending = Ending {
            loops: self.loops(),
            woken: self.woken(),
            explored,
            shown: explored,
        };
        let mut stopped = None;
        while !self.is_over() && !self.state().has_fast_forwarded() {
            let before = self.state().graph.events.len();
            self.run_ready_threads();
            let state = &mut *self.state();
            let loops: Vec<_> = (state.threads.ids())
                .filter(|&it| state.looping(it).is_some())
                .collect();
            if loops.is_empty() || state.crash.is_some() {
                ending.shown = state.graph.events.len();
                break;
            }
            let places = state
                .threads
                .iter()
                .map(|it| Some(it.pending?.fingerprint()));
            let places = Some(places.collect::<Vec<_>>());
            if stopped == places {
                ending.shown = before;
                break;
            }
            stopped = places;
            loops.into_iter().for_each(|it| state.forget_turns(it));
        }
        self.fast_forward();

        let state = &mut *self.state();
        if state.has_guessed_unwinding
            && !state.rules.avoids_real_threads
            && state.rules.instrument.is_none()
            && !matches!(state.crash, Some(Crash::Panic(_)))
        {
            state.refinement = Some(Refinement::NeedsRealThreads);
        }
        if identity::was_used_outside(state.serial) {
            state.limit = Some(Limit::OutsideThread);
        }
        for Stopped { stopped, .. } in ending.loops.iter().chain(&ending.woken) {
            match stopped.key {
                0 => state.assumptions.insert(Assumption::WastedTurns),
                _ => state.bounds.insert(Bound::Spins),
            };
        }
        ending
    }

    pub(crate) fn loops(&self) -> Vec<Stopped> {
        let state = &mut *self.state();
        let has_fast_forwarded = state.has_fast_forwarded();
        let threads = state.threads.ids().filter(|_| !has_fast_forwarded);
        let stopped = |thread| {
            let stopped = state.looping(thread)?;
            Some(state.stopped(state.graph.last(thread), stopped))
        };
        threads.filter_map(stopped).collect()
    }

    fn woken(&self) -> Vec<Stopped> {
        let state = self.state();
        let stopped = |&(last, stopped): &(EventId, Loop)| state.stopped(last, stopped);
        state
            .woken
            .iter()
            .rev()
            .take(MOST_WOKEN)
            .map(stopped)
            .collect()
    }

    fn run_ready_threads(&mut self) {
        while !self.is_over()
            && let Some(thread) =
                (self.threads().find(|&it| self.is_ready(it))).or_else(|| self.time_out())
        {
            while !self.is_over() && self.is_ready(thread) {
                self.step_whole(thread, Choice::Newest);
            }
        }
    }

    fn runnable(&self) -> Vec<ThreadId> {
        let state = self.state();
        let can_run = |&it: &ThreadId| state.can_run(it);
        state.threads.ids().filter(can_run).collect()
    }

    fn fast_forward(&mut self) {
        let (mut operations, mut most) = (0, OPERATIONS_TO_HANG);
        // The shares vary, so that no thread is always interrupted at one point of its loop.
        let mut shares = (1..=41).cycle();
        while self.state().crash.is_none() && self.threads().any(|it| self.pending(it).is_some()) {
            let runnable = self.runnable();
            let is_idle = runnable.is_empty() || operations > OPERATIONS_TO_IDLE;
            let mut state = self.state();
            let sleeper = state.next_to_time_out().filter(|_| is_idle);
            if is_idle
                && state.has_only_detached()
                && state.threads.iter().all(|it| it.body.is_none())
            {
                return;
            } else if let Some(sleeper) = sleeper {
                state.expire(sleeper);
                state.threads[sleeper].reply = Some(0);
            } else if runnable.is_empty() {
                return state.fail(Crash::Deadlock);
            }
            drop(state);
            for (thread, share) in sleeper.into_iter().chain(runnable).zip(&mut shares) {
                // Longer shares later on, since a switch between OS threads is slow.
                operations += self
                    .fast_forward_alone(thread, share + operations / 64)
                    .max(1);
            }
            if operations > most {
                self.judge_endless_loops(most == OPERATIONS_TO_GIVE_UP);
                most = OPERATIONS_TO_GIVE_UP;
            }
        }
    }

    /// A thread whose local variables come round again is going nowhere. One that counts may be in
    /// a long loop. In the end that is a hang only if it gives way and changes nothing.
    fn judge_endless_loops(&mut self, is_last_chance: bool) {
        let mut state = self.state();
        let fast_forward = state.begin_fast_forwarding();
        (fast_forward.has_hinted, fast_forward.has_changed) = (false, false);
        drop(state);
        let runnable = self.runnable();
        let settled = runnable.iter().filter(|&&it| self.comes_round(it)).count();
        // A thread may have worked before it came round, and so have freed another. In so many rounds,
        // that work passes down any chain of threads.
        let is_stuck = !runnable.is_empty()
            && settled == runnable.len()
            && (0..settled).all(|_| runnable.iter().all(|&it| self.stays_round(it)));
        let state = &mut *self.state();
        let fast_forward = state.begin_fast_forwarding();
        if is_stuck || is_last_chance && fast_forward.has_hinted && !fast_forward.has_changed {
            state.fail(Crash::Hang);
        } else if is_last_chance && state.crash.is_none() {
            state.refuse(Limit::LongLoop);
        }
    }

    /// Whether the thread, run alone, settles into local variables that repeat.
    fn comes_round(&mut self, thread: ThreadId) -> bool {
        let mut seen = Vec::new();
        while seen.len() < LONGEST_CYCLE && self.fast_forward_alone(thread, 1) == 1 {
            let Some(locals) = self.locals(thread) else {
                return self
                    .pending(thread)
                    .is_some_and(|it| !matches!(it.method.class, Class::Exit));
            };
            // Twice, since each call leaves other rubbish in slots that are not in use.
            if seen.iter().filter(|&&it| it == locals).count() == 2 {
                return true;
            }
            seen.push(locals);
        }
        false
    }

    /// Whether the thread, run alone, comes back to the local variables that it has now.
    fn stays_round(&mut self, thread: ThreadId) -> bool {
        let start = self.locals(thread);
        for _ in 0..LONGEST_CYCLE {
            if self.fast_forward_alone(thread, 1) == 0 {
                return false;
            } else if self.locals(thread) == start {
                return true;
            }
        }
        false
    }

    /// Returns how many operations the thread made.
    pub(super) fn fast_forward_alone(&mut self, thread: ThreadId, fuel: usize) -> usize {
        let Some(op) = self
            .pending(thread)
            .filter(|_| self.state().crash.is_none())
        else {
            return 0;
        };
        let mut state = self.state();
        state.current = thread;
        state.begin_fast_forwarding().fuel = fuel;
        if matches!(op.method.class, Class::Exit) {
            state.me().pending = None;
            return 1;
        }
        drop(state);
        self.resume(thread);
        fuel - self.state().begin_fast_forwarding().fuel
    }

    /// Runs `body` as one more thread, after the execution has finished.
    pub(crate) fn run_afterwards(&mut self, body: Body) {
        self.state().add_thread(body.into(), None);
        self.fast_forward();
    }

    /// Drops an outcome that nobody keeps, and then the copies of statics, which it may borrow from.
    pub(crate) fn release<T: Send + 'static>(&mut self, outcome: Option<T>) {
        let has_copies = !self.state().static_copies.is_empty();
        if self.state().crash.is_some() {
            return;
        } else if outcome.is_some() && (has_copies || self.state().has_live_arc()) {
            self.run_afterwards(Box::new(move || drop(outcome)));
        }
        let has_ended = self.threads().all(|it| self.pending(it).is_none());
        if has_copies && has_ended && self.state().crash.is_none() {
            self.run_afterwards(Box::new(statics::reclaim_copies));
            // No real program drops a static. So what goes wrong here is no fault, nor is what it
            // leaves behind.
            let state = &mut *self.state();
            if state.crash.take().is_some() {
                state.arcs.clear();
            }
        }
    }
}
