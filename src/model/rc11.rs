//! Whether an execution is one that the memory model allows.
//!
//! loom treats `SeqCst` as acquire and release, and orders racing stores too loosely. So it finds
//! executions that cannot happen, and this is the filter. The axioms are those of RC11 (Lahav,
//! Vafeiadis, Kang, Hur and Dreyer, "Repairing Sequential Consistency in C/C++11", 2017), under
//! their names there. Release sequences are C++20's, as Rust's are.

use fixedbitset::FixedBitSet;

use super::rt::event::{Action, Event, Order};

/// Whether some modification order makes `log` consistent.
pub(super) fn allows(log: &[Event]) -> bool {
    // If every read saw the newest store, the log itself is a sequentially consistent order.
    if !log.iter().any(Event::is_stale) {
        return true;
    }
    let events: Vec<_> = log.iter().filter(|event| event.site.is_some()).collect();
    let graph = Graph::new(&events);
    graph.can_complete(graph.forced_order())
}

struct Graph<'a> {
    events: &'a [&'a Event],
    hb: Relation,
    rf: Relation,
    /// The store that each read reads, where that is not an initial value.
    sources: Vec<Option<usize>>,
}

impl<'a> Graph<'a> {
    fn new(events: &'a [&'a Event]) -> Self {
        let source = |reader: &&Event| {
            let is_rival =
                |&store: &usize| events[store].is_store() && events[store].object == reader.object;
            (0..events.len())
                .filter(is_rival)
                .nth(reader.read()?.store.checked_sub(1)?)
        };
        let sources: Vec<_> = events.iter().map(source).collect();
        let happens_before = |a: usize, b: usize| {
            let thread = events[a].thread;
            a < b && events[a].clock[thread] <= events[b].clock[thread]
        };
        Self {
            events,
            hb: Relation::new(events.len(), happens_before),
            rf: Relation::new(events.len(), |a, b| sources[b] == Some(a)),
            sources,
        }
    }

    fn relation(&self, relates: impl Fn(usize, usize) -> bool) -> Relation {
        Relation::new(self.events.len(), relates)
    }

    fn same_atomic(&self, a: usize, b: usize) -> bool {
        let (a, b) = (self.events[a], self.events[b]);
        matches!(a.action, Action::Atomic { .. }) && a.object == b.object
    }

    fn are_rival_stores(&self, a: usize, b: usize) -> bool {
        a != b && self.same_atomic(a, b) && self.events[a].is_store() && self.events[b].is_store()
    }

    /// The part of the modification order that needs no search: an access never sees an older
    /// store than one that happens before it saw, and a read-modify-write follows what it read.
    fn forced_order(&self) -> Relation {
        let sees = self.relation(|event, store| {
            self.sources[event] == Some(store) || event == store && self.events[event].is_store()
        });
        let seen_by = self.relation(|store, event| sees.has(event, store));
        let in_order = seen_by.then(&self.hb).then(&sees).or(&self.rf);
        self.relation(|a, b| self.are_rival_stores(a, b) && in_order.has(a, b))
    }

    /// Tries both ways to order each pair of stores that `mo` leaves open. More order never mends
    /// a broken axiom, so a broken one ends the branch.
    fn can_complete(&self, mo: Relation) -> bool {
        let mo = mo.closure();
        if !self.is_consistent(&mo) {
            return false;
        }
        let mut pairs = (0..self.events.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let is_open = |&(a, b): &_| self.are_rival_stores(a, b) && !mo.has(a, b) && !mo.has(b, a);
        pairs.find(is_open).is_none_or(|(a, b)| {
            self.can_complete(mo.clone().with(a, b)) || self.can_complete(mo.clone().with(b, a))
        })
    }

    fn is_consistent(&self, mo: &Relation) -> bool {
        let rb = self.relation(|read, store| {
            read != store
                && self.events[read].read().is_some()
                && self.events[store].is_store()
                && self.same_atomic(read, store)
                && self.sources[read].is_none_or(|source| mo.has(source, store))
        });
        let eco = self.rf.clone().or(mo).or(&rb).closure();
        // A read-modify-write is one event here, so a breach of atomicity is a cycle in `eco`.
        eco.is_irreflexive()
            && self.hb.then(&eco).is_irreflexive()
            && self.psc(&rb.or(mo), &eco).closure().is_irreflexive()
    }

    /// The order that the `SeqCst` events must agree on.
    fn psc(&self, mo_or_rb: &Relation, eco: &Relation) -> Relation {
        let hb = &self.hb;
        let is_fence = |event: usize| self.events[event].action == Action::Fence(Order::SeqCst);
        let is_seq_cst = |event: usize| {
            is_fence(event)
                || matches!(
                    self.events[event].action,
                    Action::Atomic {
                        order: Order::SeqCst,
                        ..
                    }
                )
        };
        let sb = self.relation(|a, b| a < b && self.events[a].thread == self.events[b].thread);
        let sb_elsewhere = self.relation(|a, b| sb.has(a, b) && !self.same_atomic(a, b));
        let scb = (self.relation(|a, b| hb.has(a, b) && self.same_atomic(a, b)))
            .or(&sb)
            .or(&sb_elsewhere.then(hb).then(&sb_elsewhere))
            .or(mo_or_rb);
        let from = self.relation(|a, b| is_seq_cst(a) && (a == b || is_fence(a) && hb.has(a, b)));
        let to = self.relation(|a, b| is_seq_cst(b) && (a == b || is_fence(b) && hb.has(a, b)));
        let across = hb.then(eco).then(hb).or(hb);
        let fences = self.relation(|a, b| is_fence(a) && is_fence(b) && across.has(a, b));
        from.then(&scb).then(&to).or(&fences)
    }
}

/// A relation between events: for each, the set that it relates to.
#[derive(Clone)]
struct Relation(Vec<FixedBitSet>);

impl Relation {
    fn new(size: usize, relates: impl Fn(usize, usize) -> bool) -> Self {
        let row = |a| {
            let mut row = FixedBitSet::with_capacity(size);
            row.extend((0..size).filter(|&b| relates(a, b)));
            row
        };
        Self((0..size).map(row).collect())
    }

    fn has(&self, a: usize, b: usize) -> bool {
        self.0[a].contains(b)
    }

    fn with(mut self, a: usize, b: usize) -> Self {
        self.0[a].insert(b);
        self
    }

    fn or(mut self, other: &Self) -> Self {
        for (row, more) in self.0.iter_mut().zip(&other.0) {
            row.union_with(more);
        }
        self
    }

    fn then(&self, next: &Self) -> Self {
        let row = |first: &FixedBitSet| {
            let mut row = FixedBitSet::with_capacity(first.len());
            first
                .ones()
                .for_each(|middle| row.union_with(&next.0[middle]));
            row
        };
        Self(self.0.iter().map(row).collect())
    }

    fn closure(mut self) -> Self {
        for middle in 0..self.0.len() {
            let onward = self.0[middle].clone();
            for row in self.0.iter_mut().filter(|row| row.contains(middle)) {
                row.union_with(&onward);
            }
        }
        self
    }

    fn is_irreflexive(&self) -> bool {
        (0..self.0.len()).all(|event| !self.has(event, event))
    }
}
