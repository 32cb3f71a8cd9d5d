//! What a stale read costs.
//!
//! If every stale read were free, a long test would have exponentially many executions within any
//! bound. loom gets by because it lacks most of them. So those that loom tries are free, and each of
//! the others costs a preemption. None is ruled out.
//!
//! loom keeps an atomic's last 7 stores. It passes over one of them, if it knows a later one, when:
//!
//! - the access is a read-modify-write, even one that fails;
//! - the load and both stores are `SeqCst`;
//! - the thread saw the store before it last yielded;
//! - a later store came before a `SeqCst` fence, which ran before the thread's own last one.
//!
//! loom's order of stores is partial. Once two stores to an atomic have been concurrent, there is no
//! telling which it takes for the later one, and all of the 7 are free.

use std::iter;

use crate::model::engine::picks::{LOOM_HISTORY, is_concurrent_store, is_seq_cst_fence_in_loom};
use crate::model::event::clock::join;
use crate::model::event::graph::{Event, Graph, Kind, Source};
use crate::model::event::id::{EventId, IdVec, ObjectId, ThreadId};
use crate::model::event::op::{Awaits, Class, Effect, Op};
use crate::model::event::order::Order;

/// What an execution may still spend. `None` is no bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Budget {
    pub(crate) preemptions: Option<u8>,
    pub(crate) stale_reads: Option<u8>,
}

fn spend(left: Option<u8>) -> Option<Option<u8>> {
    left.map_or(Some(None), |left| left.checked_sub(1).map(Some))
}

impl Budget {
    /// So many of each.
    pub(crate) fn level(level: u8) -> Self {
        Self {
            preemptions: Some(level),
            stale_reads: Some(level),
        }
    }

    /// What is within both.
    pub(crate) fn min(self, other: Self) -> Self {
        let least = |one: Option<u8>, other| one.into_iter().chain(other).min();
        Self {
            preemptions: least(self.preemptions, other.preemptions),
            stale_reads: least(self.stale_reads, other.stale_reads),
        }
    }

    #[inline]
    pub(super) fn after_preemption(self) -> Option<Self> {
        Some(Self {
            preemptions: spend(self.preemptions)?,
            ..self
        })
    }

    pub(super) fn after_stale_read(self, price: Price) -> Option<Self> {
        let budget = Self {
            stale_reads: spend(self.stale_reads)?,
            ..self
        };
        match price {
            Price::Free => Some(budget),
            Price::Fenced | Price::Preemption => budget.after_preemption(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Price {
    Free,
    /// A preemption, for no other reason than the order in which `SeqCst` fences ran.
    Fenced,
    Preemption,
}

/// What the prices depend on, beyond the graph. One run's.
#[derive(Default)]
pub(super) struct Prices {
    threads: IdVec<ThreadId, Seen>,
    /// Per object, the first store that had not seen the one before it.
    concurrent_stores: IdVec<ObjectId, Option<EventId>>,
    /// What happens before any of the `SeqCst` fences so far.
    fenced: Vec<u32>,
}

#[derive(Default)]
struct Seen {
    /// The index of its first event after its last yield.
    after_yield: u32,
    /// [`Prices::fenced`], as of its last `SeqCst` fence.
    fenced: Vec<u32>,
}

/// Whether `op` is an atomic's `load`, or acts as one.
#[inline]
pub(super) fn is_load(op: &Op) -> bool {
    op.method.unwritten.is_none()
        && op.method.awaits == Awaits::Nothing
        && op.orders.0 != Order::Plain
        && matches!(op.method.class, Class::Read(rule) if rule(0, op.operands) == Effect::Read)
}

impl Prices {
    /// Takes in each event, in order.
    #[inline]
    pub(super) fn note(&mut self, graph: &Graph, id: EventId, event: &Event) {
        if event.op.follows_hint && event.kind != Kind::Put {
            // A hint also stays in force past an operation that has no line in the source.
            let before = event.previous.map(|it| &graph.events[it].op);
            if before.is_none_or(|op| !op.follows_hint || op.site.is_some()) {
                self.threads.entry(event.thread).after_yield = event.index;
            }
        }
        if event.kind == Kind::Store && event.order != Order::Plain {
            if is_concurrent_store(graph, event) {
                self.concurrent_stores
                    .entry(event.object())
                    .get_or_insert(id);
            }
        } else if is_seq_cst_fence_in_loom(&event.op) {
            let happened = graph.happened(id);
            self.fenced.resize(happened.len(), 0);
            join(&mut self.fenced, happened);
            (self.threads.entry(event.thread).fenced).clone_from(&self.fenced);
        }
    }

    /// Whether a store of this age, and so every later one, costs a preemption for its age alone.
    pub(super) fn is_too_old(age: usize) -> bool {
        age > LOOM_HISTORY
    }

    /// The store from which on the object's stale reads are free.
    pub(super) fn concurrent_store(&self, object: ObjectId) -> Option<EventId> {
        self.concurrent_stores.get(object).copied().flatten()
    }

    /// The price of `op` reading or following `store`, after which `age` others ran.
    pub(super) fn of(
        &self,
        graph: &Graph,
        (thread, op): (ThreadId, &Op),
        (age, store): (usize, Source),
    ) -> Price {
        let is_store = matches!(op.method.class, Class::Store);
        // A store can still land before the oldest one that loom keeps.
        if age >= LOOM_HISTORY + usize::from(is_store) {
            return Price::Preemption;
        } else if is_store || self.concurrent_store(op.object()).is_some() {
            return Price::Free;
        }
        let (last, rank) = (graph.objects[op.object()].last_access, graph.rank(store));
        let is_seq_cst = |it: Source| graph.store(it).is_some_and(|it| it.order == Order::SeqCst);
        let is_overwritten_in_seq_cst = op.orders.1 == Order::SeqCst
            && is_seq_cst(store)
            && graph.stores_from_rank(last, rank + 1).any(is_seq_cst);
        if !is_load(op)
            || is_overwritten_in_seq_cst
            || self.saw_before_yield(graph, (thread, op), rank)
        {
            return Price::Preemption;
        }
        let Some(seen) = self.threads.get(thread).filter(|it| !it.fenced.is_empty()) else {
            return Price::Free;
        };
        // Threads that were spawned since the fence are not in its clock.
        let fenced = seen.fenced.iter().copied().chain(iter::repeat(0));
        let fenced: Vec<_> = fenced.take(graph.threads.len()).collect();
        match graph.floor_under(&fenced, last) > rank {
            true => Price::Fenced,
            false => Price::Free,
        }
    }

    fn saw_before_yield(&self, graph: &Graph, (thread, op): (ThreadId, &Op), rank: usize) -> bool {
        let after_yield = match self.threads.get(thread) {
            _ if op.follows_hint && op.site.is_some() => {
                let before = &graph.events[graph.last(thread)];
                let is_new = !before.op.follows_hint || before.op.site.is_some();
                before.index + u32::from(is_new)
            }
            Some(seen) if seen.after_yield > 0 => seen.after_yield,
            _ => return false,
        };
        let mut accesses = graph.accesses_from(graph.objects[op.object()].last_access);
        let last_seen = accesses.find(|(_, it)| it.thread == thread && it.index < after_yield);
        last_seen.is_some_and(|(_, it)| graph.coherence_key(it) / 2 == rank)
    }
}
