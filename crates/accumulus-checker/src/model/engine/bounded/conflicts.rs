//! Where a preemption can make a difference.
//!
//! Suppose that a thread is preempted before an event, and that the event conflicts with nothing
//! that runs before the thread goes on. Then the event could as well have run first, and the
//! preemption after it. That gives the same graph for no more. So the search needs only the
//! executions in which each preempted event does conflict, and two things follow.
//!
//! - A preemption before an event is tried only once a run has shown a later event that conflicts
//!   with it, and that could have come without it. If there is such an event, then the runs that
//!   let the first one go first have it too.
//! - A preempted thread *sleeps* until something that conflicts with its next event has run.
//!
//! A store does not conflict with a later load that can pass over it for free, nor with a later
//! store that can land before it for free. `SeqCst` fences conflict with each other, since their
//! order sets prices. A change to a lock conflicts with a thread that waits for it, since to wait is
//! to switch for free.

use crate::model::engine::picks::{Pick, is_seq_cst_fence, writes};
use crate::model::event::graph::{Event, Graph, Kind, Source};
use crate::model::event::id::{EventId, IdVec, ObjectId, ThreadId};
use crate::model::event::op::{Class, Op};
use crate::model::rt::state::State;

/// Which executions count as the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reduction {
    /// As `Graphs`, and those that differ only in which of two equal values a load read.
    Values,
    /// Those with the same graph.
    Graphs,
    /// Those in which conflicting accesses also run in the same order, as in loom. State outside
    /// the model can tell a stale load from one that ran early.
    Orders,
    #[cfg(test)]
    None,
}

impl Reduction {
    pub(super) fn lets_threads_sleep(self) -> bool {
        matches!(self, Self::Values | Self::Graphs | Self::Orders)
    }

    /// Whether runs with the same graph are the same, in whatever order they made it.
    #[inline]
    pub(super) fn ignores_order(self) -> bool {
        matches!(self, Self::Values | Self::Graphs)
    }
}

/// Finds the events before which a preemption is worth trying. One run's.
#[derive(Default)]
pub(super) struct Conflicts {
    pub(super) marked: Vec<EventId>,
    fences: Vec<EventId>,
    /// Per object, the last write that has marked, and whether it passed over stores.
    last_writes: IdVec<ObjectId, Option<(EventId, bool)>>,
}

impl Conflicts {
    /// Takes in each `SeqCst` fence, in order.
    pub(super) fn note_fence(&mut self, fence: EventId) {
        self.fences.push(fence);
    }

    pub(super) fn has_fence(&self) -> bool {
        !self.fences.is_empty()
    }

    /// Whether a `SeqCst` fence happens before `event`.
    pub(super) fn is_fenced(&self, graph: &Graph, event: EventId) -> bool {
        (self.fences.iter()).any(|&fence| graph.happens_before(fence, event))
    }

    /// Marks what conflicts with the event that has just been added. `passes_stores` is whether it
    /// could have passed over any store for free.
    #[inline]
    pub(super) fn mark(&mut self, graph: &Graph, event: &Event, passes_stores: bool) {
        if is_seq_cst_fence(&event.op) {
            let causes = graph.causes(event.previous());
            // Its thread's last fence has marked those before it.
            let others = self.fences.iter().rev().skip(1);
            let others = others.take_while(|&&it| graph.events[it].thread != event.thread);
            (self.marked).extend(others.filter(|&&it| !graph.events[it].is_in(causes)));
        } else if event.is_access()
            && event.kind != Kind::Put
            && !(passes_stores && event.kind == Kind::Load)
            && !matches!(event.op.method.class, Class::ReadExclusively)
        {
            // A thread that writes again and again must not walk over the same accesses each time.
            let last_write = self.last_writes.entry(event.object());
            let done = last_write.filter(|&(write, passed)| {
                graph.events[write].thread == event.thread && (passes_stores || !passed)
            });
            let is_write = event.kind != Kind::Load;
            if is_write {
                *last_write = Some((graph.last(event.thread), passes_stores));
            }
            let others = graph.concurrent_with(event.previous(), event.earlier_access, !is_write);
            let others = others.take_while(|&(id, _)| done.is_none_or(|(write, _)| id > write));
            self.mark_all(others.filter(|(_, it)| !passes_stores || it.kind != Kind::Store));
        }
    }

    /// Marks what conflicts with the operations that threads are left waiting at.
    pub(super) fn mark_waits(&mut self, state: &State) {
        let graph = &state.graph;
        for (thread, it) in state.threads.iter_ids() {
            if let Some(op) = it
                .pending
                .filter(|op| op.object.is_some() && state.is_blocked(op))
            {
                let last = graph.objects[op.object()].last_access;
                self.mark_all(graph.concurrent_with(graph.last(thread), last, true));
            }
        }
    }

    #[inline]
    fn mark_all<'a>(&mut self, accesses: impl Iterator<Item = (EventId, &'a Event)>) {
        for (id, access) in accesses {
            // A read-modify-write is preempted before its first half.
            self.marked.push(match access.kind {
                Kind::Put => access.previous(),
                _ => id,
            });
        }
    }

    /// Whether it can matter that `thread` makes `op` with `pick` now, and did not before event
    /// `since`. With no `pick`, whether it can with any.
    pub(super) fn has_arisen(
        &self,
        state: &State,
        (thread, op): (ThreadId, &Op),
        pick: Option<Pick>,
        since: EventId,
    ) -> bool {
        let Some(id) = op.object else {
            return self.fences.last().is_some_and(|&fence| fence >= since);
        };
        let (graph, object) = (&state.graph, &state.graph.objects[id]);
        let is_new = |store: Source| store.event().is_some_and(|it| it >= since);
        let store = match pick {
            Some(Pick::Stale(store)) => store,
            _ => object.newest,
        };
        if is_new(store)
            || pick.is_none() && graph.stores_from(object.last_access).take(1).any(is_new)
        {
            return true;
        }
        let waits_for_it = |other: ThreadId| {
            let op = state.threads[other].pending.filter(|_| other != thread);
            op.is_some_and(|op| op.object == Some(id) && state.is_blocked(&op))
        };
        let is_accessed = || object.last_access.is_some_and(|it| it >= since);
        // An exchange that fails on the newest store may succeed on an older one.
        (writes(graph, op, store) || pick.is_none() && op.method.unwritten.is_some())
            && (is_accessed() || state.threads.ids().any(waits_for_it))
    }
}
