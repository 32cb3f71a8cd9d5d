//! The outcomes that RC11 allows a litmus program, by brute force.
//!
//! It shares nothing with the checker: it tries every reads-from map and every modification order,
//! derives happens-before from the definitions, and applies the axioms.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use crate::litmus::{Kind, Op, OutcomeSet};

const MOST_EVENTS: usize = 16;

/// For each event, a bit for each event that it relates to.
#[derive(Clone, Copy, PartialEq)]
struct Relation([u16; MOST_EVENTS]);

impl Relation {
    fn of(size: usize, relates: impl Fn(usize, usize) -> bool) -> Self {
        let mut rows = [0; MOST_EVENTS];
        for pair in 0..size * size {
            let (a, b) = (pair / size, pair % size);
            rows[a] |= u16::from(relates(a, b)) << b;
        }
        Self(rows)
    }

    fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] | other.0[a]))
    }

    fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|a| self.0[a] & other.0[a]))
    }

    fn then(self, next: Self) -> Self {
        Self(self.0.map(|mut row| {
            let mut onward = 0;
            while row != 0 {
                onward |= next.0[row.trailing_zeros() as usize];
                row &= row - 1;
            }
            onward
        }))
    }

    fn plus(self) -> Self {
        let longer = self.or(self.then(self));
        if longer == self { self } else { longer.plus() }
    }

    fn is_irreflexive(self) -> bool {
        (0..MOST_EVENTS).all(|a| self.0[a] >> a & 1 == 0)
    }
}

#[derive(Clone, Copy)]
struct Event {
    thread: usize,
    op: Op,
    /// The event that it reads from. `None` is the initial 0, or no read.
    source: Option<usize>,
    read: Option<u64>,
    written: Option<u64>,
}

impl Event {
    fn order(&self) -> Ordering {
        let has_failed = matches!(self.op.kind, Kind::Exchange(..)) && self.written.is_none();
        if has_failed { Relaxed } else { self.op.order }
    }

    fn shares_location(&self, other: &Self) -> bool {
        let are_accesses = self.op.kind != Kind::Fence && other.op.kind != Kind::Fence;
        are_accesses && self.op.location == other.op.location
    }
}

pub fn rc11(threads: &[Vec<Op>]) -> OutcomeSet {
    outcomes(threads, false)
}

/// The same with load buffering, for a program that writes only constants.
pub fn with_cycles(threads: &[Vec<Op>]) -> OutcomeSet {
    outcomes(threads, true)
}

fn outcomes(threads: &[Vec<Op>], allows_cycles: bool) -> OutcomeSet {
    let event = |thread, op| Event {
        thread,
        op,
        source: None,
        read: None,
        written: None,
    };
    let numbered = threads.iter().enumerate();
    let events: Vec<_> = numbered
        .flat_map(|(t, ops)| ops.iter().map(move |&op| event(t, op)))
        .collect();
    let mut outcomes = OutcomeSet::new();
    choose_sources(events, 0, allows_cycles, &mut outcomes);
    outcomes
}

fn choose_sources(
    mut events: Vec<Event>,
    next: usize,
    allows_cycles: bool,
    outcomes: &mut OutcomeSet,
) {
    if next == events.len() {
        if evaluate(&mut events, allows_cycles) {
            let outcome = events.iter().filter_map(|event| event.read).collect();
            if !outcomes.contains(&outcome) && some_order_fits(&events, &mut Vec::new()) {
                outcomes.insert(outcome);
            }
        }
        return;
    }
    choose_sources(events.clone(), next + 1, allows_cycles, outcomes);
    if !matches!(events[next].op.kind, Kind::Store(_)) {
        for source in (0..events.len()).filter(|&source| source != next) {
            if events[source].op.kind != Kind::Load && events[source].shares_location(&events[next])
            {
                events[next].source = Some(source);
                choose_sources(events.clone(), next + 1, allows_cycles, outcomes);
            }
        }
    }
}

/// Fills in the values. RC11 forbids a cycle of program order and reads-from.
fn evaluate(events: &mut [Event], allows_cycles: bool) -> bool {
    let mut done = vec![false; events.len()];
    for _ in 0..events.len() {
        let Some(next) = (0..events.len()).find(|&e| {
            let follows = |before: usize| done[before] || events[before].thread != events[e].thread;
            !done[e]
                && (allows_cycles || (0..e).all(follows))
                && events[e].source.is_none_or(|source| done[source])
        }) else {
            return false;
        };
        let Some(old) = events[next]
            .source
            .map_or(Some(0), |source| events[source].written)
        else {
            return false;
        };
        (events[next].read, events[next].written) = match events[next].op.kind {
            Kind::Load => (Some(old), None),
            Kind::Store(value) => (None, Some(value)),
            Kind::FetchAdd(value) => (Some(old), Some(old + value)),
            Kind::Swap(value) => (Some(old), Some(value)),
            Kind::Exchange(current, new) => (Some(old), (old == current).then_some(new)),
            Kind::Fence => (None, None),
        };
        done[next] = true;
    }
    true
}

/// Tries each order of the writes, one location after the other.
fn some_order_fits(events: &[Event], order: &mut Vec<usize>) -> bool {
    let is_left = |e: &usize| events[*e].written.is_some() && !order.contains(e);
    let left: Vec<_> = (0..events.len()).filter(is_left).collect();
    let Some(&first) = left.first() else {
        return is_consistent(events, order);
    };
    left.iter()
        .filter(|&&e| events[e].shares_location(&events[first]))
        .any(|&write| {
            order.push(write);
            let fits = some_order_fits(events, order);
            order.pop();
            fits
        })
}

fn is_consistent(events: &[Event], order: &[usize]) -> bool {
    let relation = |relates: &dyn Fn(usize, usize) -> bool| Relation::of(events.len(), relates);
    let only = |test: &dyn Fn(&Event) -> bool| relation(&|a, b| a == b && test(&events[a]));
    let place = |event: usize| order.iter().position(|&write| write == event);

    let all = only(&|_| true);
    let fences = only(&|e| e.op.kind == Kind::Fence);
    let (reads, writes) = (only(&|e| e.read.is_some()), only(&|e| e.written.is_some()));
    let same = relation(&|a, b| events[a].shares_location(&events[b]));
    let elsewhere = relation(&|a, b| !events[a].shares_location(&events[b]));
    let sb = relation(&|a, b| a < b && events[a].thread == events[b].thread);
    let rf = relation(&|a, b| events[b].source == Some(a));
    let mo = writes.then(same.and(relation(&|a, b| place(a) < place(b))));
    let is_older = |a: usize, b: usize| a != b && events[a].source.and_then(place) < place(b);
    let rb = reads.then(same.and(relation(&is_older)));
    let eco = rf.or(mo).or(rb).plus();

    let releases = only(&|e| matches!(e.order(), Release | AcqRel | SeqCst));
    let acquires = only(&|e| matches!(e.order(), Acquire | AcqRel | SeqCst));
    let sequence = writes.then(all.or(rf.then(writes).plus()));
    let sw = (releases
        .then(all.or(fences.then(sb)))
        .then(sequence)
        .then(rf))
    .then(all.or(sb.then(fences)).then(acquires));
    let hb = sb.or(sw).plus();

    let seq_cst = only(&|e| e.order() == SeqCst);
    let (sc_fences, far) = (seq_cst.and(fences), sb.and(elsewhere));
    let scb = sb.or(far.then(hb).then(far)).or(hb.and(same)).or(mo).or(rb);
    let base = (seq_cst.or(sc_fences.then(hb)))
        .then(scb)
        .then(seq_cst.or(hb.then(sc_fences)));
    let between_fences = sc_fences.then(hb.or(hb.then(eco).then(hb))).then(sc_fences);

    let is_atomic = rb.then(mo).is_irreflexive() && rf.then(mo).is_irreflexive();
    is_atomic
        && hb.then(all.or(eco)).is_irreflexive()
        && base.or(between_fences).plus().is_irreflexive()
}
