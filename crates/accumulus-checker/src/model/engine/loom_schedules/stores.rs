//! The stores that loom lets a load read.
//!
//! loom keeps the last 7 stores of an atomic, and orders them only as far as the threads have seen
//! them. A read-modify-write may read any that has no later one. A load may also read an older one,
//! unless it has seen a later one, or saw the older one before it last yielded, or all three are
//! `SeqCst`. And a `SeqCst` fence sees all that was seen at any such fence before it.

use std::collections::VecDeque;

use super::clock::Clock;
use crate::model::engine::picks::{LOOM_HISTORY, is_seq_cst_fence_in_loom};
use crate::model::event::graph::{Event, Graph, Source};
use crate::model::event::id::{EventId, IdVec, ObjectId, ThreadId};
use crate::model::event::op::{Op, Point};
use crate::model::event::order::Order;
use crate::model::rt::state::State;

#[derive(Clone, Copy)]
struct Store {
    source: Source,
    /// It comes after each store whose clock is within this one.
    place: Clock,
    /// When each thread made it or first read it.
    first_seen: Clock,
    is_seq_cst: bool,
}

/// One run's.
#[derive(Default)]
pub(super) struct Stores {
    /// From the one that ran first.
    histories: IdVec<ObjectId, VecDeque<Store>>,
    /// Each `SeqCst` fence, with all that was seen at it.
    fences: Vec<(EventId, Clock)>,
    last_yields: Clock,
}

impl Stores {
    /// Takes in the step that a yield is.
    pub(super) fn note_yield(&mut self, graph: &Graph, thread: ThreadId) {
        self.last_yields[thread] = graph.events[graph.last(thread)].index;
    }

    /// Takes in each step at which loom does not switch.
    #[inline]
    pub(super) fn note_plain(&mut self, graph: &Graph, id: EventId) {
        let event = &graph.events[id];
        if is_seq_cst_fence_in_loom(&event.op) {
            let mut seen = Clock::of(graph.happened(id));
            self.fences.last().inspect(|last| seen.join(&last.1));
            self.fences.push((id, seen));
        } else if event.is_write()
            && let Some(history) = self.histories.get_mut(event.object())
        {
            // Every other store has happened before it.
            history.clear();
        }
    }

    /// What loom gives to a plain read, if `object` is an atomic.
    #[inline]
    pub(super) fn last_made(&self, object: ObjectId) -> Option<Source> {
        Some(self.histories.get(object)?.back()?.source)
    }

    /// For before each access to an atomic.
    #[inline]
    pub(super) fn begin_history(&mut self, state: &State, object: ObjectId) {
        let (graph, history) = (&state.graph, self.histories.entry(object));
        if history.is_empty() {
            let source = graph.objects[object].newest;
            let mut first_seen = Clock::default();
            if let Some(birth) = state.objects[object].birth.map(|it| &graph.events[it]) {
                first_seen[birth.thread] = birth.index;
            }
            history.push_back(Store {
                source,
                place: Clock::default(),
                first_seen,
                is_seq_cst: false,
            });
        }
    }

    /// Lists in `readable` what `op` may read.
    #[inline]
    pub(super) fn list(
        &self,
        graph: &Graph,
        (thread, op, point): (ThreadId, &Op, Point),
        readable: &mut Vec<Source>,
    ) {
        let (history, seen) = (
            &self.histories[op.object()],
            self.seen(graph, graph.last(thread)),
        );
        let hides = |later: &Store, store: &Store| {
            let is_skipped = !matches!(point, Point::Load)
                || later.first_seen.is_reached_by(&seen)
                || (1..=self.last_yields[thread]).contains(&store.first_seen[thread])
                || op.orders.1 == Order::SeqCst && store.is_seq_cst && later.is_seq_cst;
            is_skipped && store.place != later.place && store.place.is_within(&later.place)
        };
        let is_readable = |store: &&Store| !history.iter().rev().any(|later| hides(later, store));
        readable.clear();
        readable.extend(history.iter().filter(is_readable).map(|it| it.source));
    }

    /// Takes in each event of an access to an atomic.
    #[inline]
    pub(super) fn note(&mut self, graph: &Graph, id: EventId) {
        let event: &Event = &graph.events[id];
        let is_write = event.is_write();
        let seen = self.seen(graph, if is_write { id } else { event.previous() });
        let history = &mut self.histories[event.object()];
        let mut place = if is_write { seen } else { Clock::default() };
        let known = history
            .iter()
            .filter(|it| it.first_seen.is_reached_by(&seen));
        known.for_each(|it| place.join(&it.place));
        if is_write {
            if history.len() == LOOM_HISTORY {
                history.pop_front();
            }
            history.push_back(Store {
                source: Source::Event(id),
                place,
                first_seen: Clock::default(),
                is_seq_cst: event.order == Order::SeqCst,
            });
        }
        let source = if is_write {
            Source::Event(id)
        } else {
            event.source
        };
        if let Some(store) = history.iter_mut().rfind(|it| it.source == source) {
            store.place.join(&place);
            if store.first_seen[event.thread] == 0 {
                store.first_seen[event.thread] = event.index;
            }
        }
    }

    /// What loom takes to happen before `event`.
    #[inline]
    fn seen(&self, graph: &Graph, event: EventId) -> Clock {
        let mut seen = Clock::of(graph.happened(event));
        let fence = (self.fences.iter()).rfind(|it| graph.happens_before(it.0, event));
        fence.inspect(|it| seen.join(&it.1));
        seen
    }
}
