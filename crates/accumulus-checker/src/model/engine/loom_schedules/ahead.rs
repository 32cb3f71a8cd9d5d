//! Steps that threads have taken before loom takes them.
//!
//! loom's `join` returns while the thread still drops its thread-locals, and std's does not. Such a
//! run may be the only one in which loom has some order of the other steps. So the destructors run
//! first, and the schedule then goes on as if they had not: it gives them their turns, and finds
//! their races, where loom does.

use std::collections::VecDeque;

use super::clock::MOST_THREADS;
use super::path::{Threads, only};
use crate::model::event::id::ThreadId;
use crate::model::event::op::Op;
use crate::model::rt::state::State;

/// What a thread stood before at a switch.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) op: Op,
    pub(super) is_yield: bool,
}

/// One run's.
#[derive(Default)]
pub(super) struct Ahead {
    steps: [VecDeque<Step>; MOST_THREADS],
    /// The threads that in loom may see a step that they did not see here.
    unsure: Threads,
}

impl Ahead {
    pub(super) fn push(&mut self, thread: ThreadId, step: Step) {
        self.steps[thread.index()].push_back(step);
    }

    /// What the thread stands before in loom.
    #[inline]
    pub(super) fn next_op<'a>(&'a self, state: &'a State, thread: ThreadId) -> Option<&'a Op> {
        match self.first(thread) {
            Some(taken) => Some(&taken.op),
            None => state.threads.get(thread)?.pending.as_ref(),
        }
    }

    #[inline]
    pub(super) fn first(&self, thread: ThreadId) -> Option<&Step> {
        self.steps[thread.index()].front()
    }

    #[inline]
    pub(super) fn pop(&mut self, thread: ThreadId) -> Option<Step> {
        self.steps[thread.index()].pop_front()
    }

    /// Takes in a step that `thread` takes now in loom.
    #[inline]
    pub(super) fn note(&mut self, thread: ThreadId, op: &Op) {
        let is_rival = |it: &Step| op.object.is_some() && it.op.object == op.object;
        for (other, steps) in self.steps.iter().enumerate() {
            if other != thread.index() && steps.iter().any(is_rival) {
                self.unsure |= only(ThreadId::new(other));
            }
        }
    }

    /// Whether the thread may take other steps in loom than it took here.
    pub(super) fn is_unsure(&self, thread: ThreadId) -> bool {
        self.unsure & only(thread) != 0
    }
}
