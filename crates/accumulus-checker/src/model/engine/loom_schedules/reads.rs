//! Whether the memory model allows a read that loom tries.
//!
//! A graph has each object's stores in one order, where loom leaves open what no thread has seen. So
//! a store goes last when it is made, and the order is changed once a read needs another.

use rustc_hash::FxHashSet;

use crate::model::engine::graph::seq_cst;
use crate::model::engine::picks::{
    is_concurrent_store, is_consistent, is_seq_cst, is_seq_cst_fence, writes,
};
use crate::model::engine::replayer::may_read;
use crate::model::event::graph::{Event, Graph, Kind, Source};
use crate::model::event::id::{EventId, ThreadId};
use crate::model::event::op::{Op, mix};
use crate::model::rc11;

const MOST_REMEMBERED: usize = 4096;

#[derive(Default)]
pub(super) struct Reads {
    seq_cst: seq_cst::Checker,
    /// The hashes of recent reads that `SeqCst` allows. Each run repeats most of the last one's.
    consistent: FxHashSet<u64>,
}

impl Reads {
    /// Whether `op` may read `store`. If so, the stores are put in an order that allows it.
    #[inline]
    pub(super) fn allow(
        &mut self,
        graph: &mut Graph,
        thread: ThreadId,
        op: &Op,
        store: Source,
    ) -> bool {
        store == graph.objects[op.object()].newest || self.allow_stale(graph, thread, op, store)
    }

    fn allow_stale(&mut self, graph: &mut Graph, thread: ThreadId, op: &Op, store: Source) -> bool {
        if writes(graph, op, store) && graph.taken_by(op.object(), store).is_some() {
            return false;
        }
        let floor = graph.floor(graph.last(thread), graph.objects[op.object()].last_access);
        let mut reordered = None;
        if graph.rank(store) < floor {
            let Some(ranks) = ranks_with_late(graph, thread, store) else {
                return false;
            };
            reordered.insert(graph.clone()).reorder_stores(&ranks);
        }
        let is_bound =
            |it: &Event| is_seq_cst_fence(&it.op) || reordered.is_some() && is_seq_cst(&it.op);
        let so_far = reordered.as_ref().unwrap_or(graph);
        if !(is_seq_cst(op) || graph.events.iter().any(is_bound))
            || self.is_consistent(so_far, thread, op, store)
        {
            reordered.into_iter().for_each(|it| *graph = it);
            return true;
        }
        // `SeqCst` may still allow it with the stores of other objects in another order.
        graph.events.len() < rc11::MOST_EVENTS
            && has_concurrent_stores(graph)
            && may_read(graph, thread, op, store)
    }

    fn is_consistent(&mut self, graph: &Graph, thread: ThreadId, op: &Op, store: Source) -> bool {
        let (hash, length) = (hash_of_read(graph, thread, op, store), graph.events.len());
        let is_consistent = self.consistent.contains(&hash)
            || is_consistent(&mut self.seq_cst, (graph, length), (thread, op), store);
        if self.consistent.len() == MOST_REMEMBERED {
            self.consistent.clear();
        }
        self.consistent.extend(is_consistent.then_some(hash));
        is_consistent
    }
}

/// Of all that the memory model asks about, in `graph` and in the read.
fn hash_of_read(graph: &Graph, thread: ThreadId, op: &Op, store: Source) -> u64 {
    // Each id has 32 bits.
    let absorb = |hash, thread: ThreadId, op: &Op, source: Source, kind: u8| {
        let object = op.object.map_or(0, |it| it.index() as u64 + 1);
        let source = source.event().map_or(0, |it| it.index() as u64 + 1);
        let how = u32::from_le_bytes([op.orders.0 as u8, op.orders.1 as u8, kind, 0]);
        let hash = mix(hash, thread.to_bits() << 32 | u64::from(how));
        mix(hash, object << 32 | source)
    };
    let events = graph.events.iter().fold(0, |hash, it| {
        absorb(
            mix(hash, it.rank as u64),
            it.thread,
            &it.op,
            it.source,
            it.kind as u8,
        )
    });
    absorb(events, thread, op, store, writes(graph, op, store).into())
}

fn has_concurrent_stores(graph: &Graph) -> bool {
    let mut stores = graph.events.iter().filter(|it| it.kind == Kind::Store);
    stores.any(|it| is_concurrent_store(graph, it))
}

/// Ranks that put `store` after all that `reader` has seen, if coherence allows that. What must stay
/// with it or after it moves too.
fn ranks_with_late(graph: &Graph, reader: ThreadId, store: Source) -> Option<Vec<usize>> {
    let object = graph.store(store)?.object();
    let accesses = Vec::from_iter(graph.accesses_from(graph.objects[object].last_access));
    // A read-modify-write stays just after what it read, so such a chain moves as one.
    let chain = |mut store: Source| {
        while let Some(put) = graph.store(store).filter(|it| it.kind == Kind::Put) {
            store = put.source;
        }
        store
    };
    let seen_by = |&(id, event): &(EventId, &Event)| match event.is_write() {
        true => Source::Event(id),
        false => event.source,
    };
    let chains = Vec::from_iter(accesses.iter().map(|it| chain(seen_by(it))));
    let (mut moved, mut next) = (vec![chain(store)], 0);
    while let Some(&last) = moved.get(next) {
        let own = (accesses.iter().zip(&chains)).filter(|it| *it.1 == last);
        for ((before, _), _) in own {
            for ((after, _), chain) in accesses.iter().zip(&chains) {
                if !moved.contains(chain) && graph.happens_before(*before, *after) {
                    moved.push(*chain);
                }
            }
        }
        next += 1;
    }
    let is_still_later = |(access, chain): (&(EventId, &Event), &Source)| {
        moved.contains(chain)
            && graph.rank(seen_by(access)) > graph.rank(store)
            && graph.happens_before(access.0, graph.last(reader))
    };
    if moved.contains(&Source::Initial) || accesses.iter().zip(&chains).any(is_still_later) {
        return None;
    }
    let shift = graph.rank(graph.objects[object].newest);
    let mut ranks = Vec::from_iter(graph.events.iter().map(|it| it.rank));
    for ((id, _), _) in (accesses.iter().zip(&chains)).filter(|it| moved.contains(it.1)) {
        ranks[id.index()] += shift;
    }
    Some(ranks)
}
