//! Threads that are stopped in a loop, for the engines that never go back within a run.
//!
//! TruSt leaves a stopped thread where it is, and revisits its loads. These engines cannot, so they
//! wake it once another thread has written to something that its last turn read.

use std::iter;

use crate::model::event::graph::{Event, Graph};
use crate::model::event::id::{EventId, IdVec, ThreadId};
use crate::model::rt::execution::Execution;
use crate::model::rt::state::Loop;

/// Two threads that poll under one lock would wake each other for ever. So a thread stays stopped
/// once this many wakes in a row have not got it out of its loop.
const MOST_WAKES_IN_VAIN: u8 = 2;
/// How far back the turn of a `wasted_turn` may begin, which nothing records.
const LONGEST_VOUCHED_TURN: u32 = 256;

#[derive(Clone, Copy, Default)]
struct Waiter {
    /// How many events it had when it was last woken.
    woke_at: u32,
    wakes_in_vain: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Readiness {
    Waits,
    Ready,
    /// It is stopped in a loop, and has something new to read.
    HasNews,
}

/// One run's.
#[derive(Default)]
pub(super) struct Waits(IdVec<ThreadId, Waiter>);

impl Waits {
    #[inline]
    pub(super) fn readiness(&self, execution: &Execution, thread: ThreadId) -> Readiness {
        if execution.is_ready(thread) {
            return Readiness::Ready;
        }
        let state = &mut *execution.state();
        let can_go_on = state.can_run(thread);
        let Some(stopped) = can_go_on.then(|| state.looping(thread)).flatten() else {
            return Readiness::Waits;
        };
        let graph = &state.graph;
        let has_news = self.last_turn(graph, thread, stopped).any(|(id, read)| {
            let newest = read.is_read().then(|| graph.objects[read.object()].newest);
            let newest = newest.and_then(|it| it.event());
            newest.is_some_and(|store| store > id && graph.events[store].thread != thread)
        });
        match has_news && self.wakes_in_vain(graph, thread, stopped) < MOST_WAKES_IN_VAIN {
            true => Readiness::HasNews,
            false => Readiness::Waits,
        }
    }

    /// Returns how many wakes in a row have not got the thread out of its loop.
    pub(super) fn wake(&mut self, execution: &Execution, thread: ThreadId) -> u8 {
        let state = &mut *execution.state();
        let Some(stopped) = state.looping(thread) else {
            return 0;
        };
        let waiter = Waiter {
            woke_at: state.graph.events[state.graph.last(thread)].index,
            wakes_in_vain: self.wakes_in_vain(&state.graph, thread, stopped),
        };
        *self.0.entry(thread) = waiter;
        state.woken.push((state.graph.last(thread), stopped));
        state.forget_turns(thread);
        waiter.wakes_in_vain
    }

    /// The events of the turn in which `thread` was stopped, from the last.
    pub(super) fn last_turn<'a>(
        &self,
        graph: &'a Graph,
        thread: ThreadId,
        stopped: Loop,
    ) -> impl Iterator<Item = (EventId, &'a Event)> + use<'a> {
        let last = graph.last(thread);
        let length = match stopped.key {
            0 => (graph.events[last].index - self.waiter(thread).woke_at).min(LONGEST_VOUCHED_TURN),
            _ => stopped.turn as u32,
        };
        let events = iter::successors(Some(last), |&it| graph.events[it].previous);
        (events.take(length as usize)).map(|id| (id, &graph.events[id]))
    }

    fn waiter(&self, thread: ThreadId) -> Waiter {
        self.0.get(thread).copied().unwrap_or_default()
    }

    fn wakes_in_vain(&self, graph: &Graph, thread: ThreadId, stopped: Loop) -> u8 {
        let waiter = self.waiter(thread);
        let has_moved_on = match stopped.key {
            // Wasted turns change no value, so they cannot go on giving each other new ones.
            0 => (self.last_turn(graph, thread, stopped))
                .any(|(_, it)| it.is_read() && it.value != graph.newest_value(it.object())),
            _ => {
                let steps = graph.events[graph.last(thread)].index - waiter.woke_at;
                steps as usize > stopped.quiet + 2 * stopped.turn
            }
        };
        match waiter.woke_at == 0 || has_moved_on {
            true => 0,
            false => waiter.wakes_in_vain + 1,
        }
    }
}
