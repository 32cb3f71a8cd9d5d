//! A hash of all that decides how a run can go on.
//!
//! Most of that is the graph. Each event is hashed with its causes, and the hashes are added up, so
//! the order in which independent events ran leaves no trace. The rest is what the bounded engine
//! keeps beside the graph, and each such thing must be here. With 128 bits, no two states of a
//! search meet by chance.

use crate::model::engine::picks::is_seq_cst_fence;
use crate::model::event::graph::{Graph, Kind, Source};
use crate::model::event::id::{EventId, IdVec, ObjectId, ThreadId};
use crate::model::event::op::{Class, Op};
use crate::model::rt::state::State;

pub(super) type Hash = u128;
/// The same for an event in every run in which its thread has the same causes before it.
pub(super) type EventName = u64;

#[inline(always)]
pub(super) fn absorb(hash: Hash, more: Hash) -> Hash {
    const ODD: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
    let mixed = (hash.rotate_left(47) ^ more)
        .wrapping_add(1)
        .wrapping_mul(ODD);
    let mixed = (mixed ^ mixed >> 64).wrapping_mul(ODD);
    mixed ^ mixed >> 64
}

/// Hashes of different things are added up, and may be made of the same parts. So each has a tag.
const EVENT: Hash = 1 << 16;
const FENCE_ORDER: Hash = 2 << 16;
const SLEEP: Hash = 3 << 16;

/// One run's.
pub(super) struct Signature {
    events: IdVec<EventId, Hash>,
    /// The sum of all events, and that of the `SeqCst` fences.
    graph: Hash,
    fences: Hash,
    objects: IdVec<ObjectId, Accesses>,
    /// Each thread's last `SeqCst` fence, with those that ran before it. They set its prices.
    fenced: IdVec<ThreadId, Hash>,
}

#[derive(Clone, Copy, Default)]
struct Accesses {
    sum: Hash,
    last_store: Hash,
}

impl Signature {
    pub(super) fn with_capacity(events: usize) -> Self {
        Self {
            events: IdVec::with_capacity(events),
            graph: 0,
            fences: 0,
            objects: IdVec::with_capacity(16),
            fenced: IdVec::default(),
        }
    }

    /// Takes in each event, in order. `landed_after` is the store that a store follows, if that is
    /// not the newest. `wake` tells apart the ways in which the event woke its thread from a loop.
    #[inline]
    pub(super) fn note(&mut self, graph: &Graph, landed_after: Option<Source>, wake: u8) {
        let event = &graph.events[self.events.next_id()];
        let of = |it: Option<EventId>| it.and_then(|it| self.events.get(it)).map_or(0, |it| *it);
        let option = if event.kind == Kind::Choice {
            event.value
        } else {
            0
        };
        let what = EVENT | event.kind as u128 | u128::from(wake) << 8 | u128::from(option) << 64;
        let source = match landed_after.filter(|_| event.kind == Kind::Store) {
            Some(store) => !of(store.event()),
            None => of(event.source.event()),
        };
        let mut hash = absorb(of(event.previous) ^ what, source);
        if let Some(object) = event.op.object {
            let accesses = self.objects.entry(object);
            if event.is_write() {
                // The order in which stores ran gives their ages, and whether they were concurrent.
                hash = absorb(hash, accesses.last_store);
                accesses.last_store = hash;
            } else if matches!(event.op.method.class, Class::ReadExclusively) {
                hash = absorb(hash, accesses.sum);
            }
            accesses.sum = accesses.sum.wrapping_add(hash);
        } else if is_seq_cst_fence(&event.op) {
            *self.fenced.entry(event.thread) = absorb(hash ^ FENCE_ORDER, self.fences);
            self.fences = self.fences.wrapping_add(hash);
        } else if matches!(event.op.method.class, Class::Timeout) {
            hash = absorb(hash, self.graph);
        }
        self.graph = self.graph.wrapping_add(hash);
        self.events.push(hash);
    }

    /// The name of the event that follows `previous` in its thread.
    #[inline]
    pub(super) fn name_after(&self, previous: Option<EventId>) -> EventName {
        previous.map_or(0, |it| self.events[it] as EventName)
    }

    /// What a thread that falls asleep before `op` has already been passed by.
    pub(super) fn of_sleep(&self, thread: u64, op: Option<Op>) -> Hash {
        let so_far = match op.and_then(|it| it.object) {
            Some(object) => self.objects.get(object).map_or(0, |it| it.sum),
            None => self.fences,
        };
        absorb(so_far ^ SLEEP, thread.into())
    }

    /// The graph so far, and the prices of the threads that have not ended.
    #[inline]
    pub(super) fn of_graph(&self, state: &State) -> Hash {
        let live = self.fenced.iter_ids().filter(|it| !state.has_ended(it.0));
        live.fold(self.graph, |sum, it| sum.wrapping_add(*it.1))
    }
}
