//! An execution, as an engine drives it.

#![expect(
    unsafe_code,
    reason = "model threads reach the state from their own stacks"
)]

use std::cell::{RefCell, RefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::context::Context;
use super::fault::Limit;
use super::fiber::{Fiber, Stacks};
use super::identity::Serial;
use super::rules::Rules;
use super::state::{Body, State};
use super::step::Choice;
use super::{loops, panics, threads};
use crate::model::event::graph::Graph;
use crate::model::event::id::{IdVec, ThreadId};
use crate::model::event::op::{Class, Method, Op, StepKind};

static EXIT: Method = Method::new("", StepKind::Exit, Class::Exit);

/// How much one execution held, as a guess at the room that the next one needs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    events: usize,
    objects: usize,
    freed: usize,
}

pub(crate) struct Execution {
    /// Boxed, since the fibers point at it.
    state: Box<RefCell<State>>,
    fibers: Vec<Option<Fiber>>,
    stacks: Stacks,
    /// The threads that have taken a step and are held back.
    unresumed: Vec<ThreadId>,
}

impl Execution {
    pub(crate) fn new(rules: Arc<Rules>, stacks: Stacks, size: Size, main: Body) -> Self {
        let mut state = State {
            rules,
            graph: Graph::with_capacity(size.events, size.objects),
            threads: IdVec::with_capacity(4),
            objects: IdVec::with_capacity(size.objects),
            freed: Vec::with_capacity(size.freed),
            serial: Serial::next(),
            has_real_threads: stacks == Stacks::OsThreads,
            ..State::default()
        };
        state.add_thread(main.into(), None);
        Self {
            state: Box::new(RefCell::new(state)),
            fibers: Vec::with_capacity(4),
            stacks,
            unresumed: Vec::new(),
        }
    }

    /// Rounded up, so that the allocator can hand the same memory back.
    pub(crate) fn size(&self) -> Size {
        let state = self.state();
        Size {
            events: state.graph.events.len().next_power_of_two(),
            objects: state.objects.len().next_power_of_two(),
            freed: state.freed.len().next_power_of_two(),
        }
    }

    #[inline]
    pub(crate) fn state(&self) -> RefMut<'_, State> {
        self.state.borrow_mut()
    }

    #[inline]
    pub(crate) fn threads(
        &self,
    ) -> impl DoubleEndedIterator<Item = ThreadId> + ExactSizeIterator + Clone + use<> {
        self.state().threads.ids()
    }

    #[inline]
    pub(crate) fn pending(&self, thread: ThreadId) -> Option<Op> {
        self.state().threads.get(thread)?.pending
    }

    /// Whether no thread may take another step.
    #[inline]
    pub(crate) fn is_over(&self) -> bool {
        let state = self.state();
        state.crash.is_some() || state.graph.events.len() > state.rules.max_steps.0
    }

    /// Whether the thread has an operation that it need not wait for, and is not stopped in a loop.
    #[inline]
    pub(crate) fn is_ready(&self, thread: ThreadId) -> bool {
        let state = &mut *self.state();
        let Some(op) = state.threads[thread].pending else {
            return false;
        };
        state.is_half_way(thread) || !state.is_blocked(&op) && state.looping(thread).is_none()
    }

    /// Adds one event, and runs the thread on to its next operation. Each half of a
    /// read-modify-write is a step.
    #[inline]
    pub(crate) fn step(&mut self, thread: ThreadId, choice: Choice) {
        let mut state = self.state.borrow_mut();
        if !state.step(thread, choice) {
            return;
        }
        let place = || {
            (
                state.threads[thread].id,
                state.graph.events[state.graph.last(thread)].index,
            )
        };
        if !state.held_back.is_empty() && state.held_back.contains(&place()) {
            return self.unresumed.push(thread);
        }
        drop(state);
        self.resume(thread);
    }

    /// For when no thread is ready. Has the first timeout run out, and returns its thread.
    pub(crate) fn time_out(&mut self) -> Option<ThreadId> {
        let thread = self.state().next_to_time_out()?;
        self.step(thread, Choice::TimeOut);
        Some(thread)
    }

    /// Steps a whole operation.
    #[inline(always)]
    pub(crate) fn step_whole(&mut self, thread: ThreadId, choice: Choice) {
        self.step(thread, choice);
        if !self.is_over() && self.state().is_half_way(thread) {
            self.step(thread, Choice::Newest);
        }
    }

    #[inline]
    pub(super) fn resume(&mut self, thread: ThreadId) {
        if self.fibers.len() <= thread.index() {
            self.fibers.resize_with(thread.index() + 1, || None);
        }
        let fiber = self.fibers[thread.index()].get_or_insert_with(|| {
            let new = &mut self.state.borrow_mut().threads[thread];
            let body = new.body.take();
            // SAFETY: a fiber runs only within this method, while `self` owns the state and has not
            // borrowed it.
            let context = unsafe { Context::new(&self.state) };
            Fiber::new(
                self.stacks,
                new.stack_size,
                context,
                Box::new(move || live(body)),
            )
        });
        let stamp = self.state.borrow().stamp();
        if fiber.resume(stamp) {
            let mut state = self.state();
            let has_yielded = state.threads[thread].yields > 0;
            state.threads[thread].pending = Some(Op {
                // Such a thread can still hand the turn back, when another gives way to it.
                follows_hint: has_yielded && state.rules.yields_give_way,
                ..Op::new(&EXIT, None)
            });
            drop(state);
            // To hooks, a stack that another thread used again would look like a race.
            if self.state().rules.instrument.is_none() {
                self.fibers[thread.index()] = None;
            }
        }
    }

    /// Lets the threads that were held back run on.
    pub(super) fn release_held_back(&mut self) {
        self.state().held_back.clear();
        for thread in std::mem::take(&mut self.unresumed) {
            self.state().current = thread;
            if !self.is_over() {
                self.resume(thread);
            }
        }
    }

    /// A hash of the thread's local variables.
    pub(super) fn locals(&self, thread: ThreadId) -> Option<u64> {
        let fiber = self.fibers.get(thread.index())?.as_ref()?;
        fiber.locals(self.state().rules.instrument)
    }

    /// Says that the engine cannot follow this execution.
    pub(crate) fn give_up(&self, limit: Limit) {
        self.state().limit.get_or_insert(limit);
    }

    /// Whether the thread stands before a `wasted_turn`.
    pub(crate) fn is_wasting(&self, thread: ThreadId) -> bool {
        (self.pending(thread)).is_some_and(|op| loops::is_wasted_turn(&op))
    }
}

impl Drop for Execution {
    fn drop(&mut self) {
        // What a thread that did not end owns may be borrowed from stacks that are never resumed.
        for thread in self.state.get_mut().threads.iter_mut() {
            if thread.pending.is_some() {
                let locals = std::mem::take(&mut thread.locals);
                std::mem::forget((thread.body.take(), thread.child.take(), locals));
            }
        }
    }
}

/// The whole life of a model thread.
fn live(body: Option<Body>) {
    // Unwind safety: after an unexpected panic nothing of the execution runs again.
    let attempt = |part: Body| {
        let result = catch_unwind(AssertUnwindSafe(part));
        result.map_or_else(panics::caught, |()| true)
    };
    loops::mark_start();
    if body.is_some_and(attempt) {
        threads::mark_return();
        attempt(Box::new(threads::drop_locals));
    }
}
