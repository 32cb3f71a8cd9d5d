//! Every graph of a script, found with no reduction.
//!
//! Any thread may step, a load may read any store, and a store may land anywhere. `rc11` alone says
//! what is allowed, nothing is revisited, and a set removes the repeats.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::Ordering;

use super::script::{ATOMICS, Access, Cursor, LOCKS, Script};
use crate::model::event::graph::{Event, Graph, Kind};
use crate::model::event::id::{ObjectId, ThreadId};
use crate::model::event::op::{Class, Effect, Method, Op};
use crate::model::event::order::Order;
use crate::model::rc11;

/// A graph's accesses, thread by thread: the kind, and the place in its object's order of the store
/// that it reads or is. That does not depend on the order in which the events were added.
pub(super) type Shape = Vec<(ThreadId, Kind, usize)>;

pub(super) fn shape(graph: &Graph) -> Shape {
    shape_of(graph, Event::is_access)
}

/// The same, but a load has the value that it read.
pub(super) fn shape_by_values(graph: &Graph) -> Shape {
    let mut shape = shape_of(graph, Event::is_write);
    let loads = graph.events.iter().filter(|it| it.kind == Kind::Load);
    shape.extend(loads.map(|it| (it.thread, it.kind, it.value as usize)));
    shape.sort_by_key(|(thread, ..)| *thread);
    shape
}

pub(super) fn shape_of(graph: &Graph, is_kept: fn(&Event) -> bool) -> Shape {
    let place = |event: &Event| {
        let rank = if event.is_write() {
            event.rank
        } else {
            graph.rank(event.source)
        };
        let stores = graph.stores_from(graph.objects[event.object()].last_access);
        stores.filter(|&store| graph.rank(store) < rank).count()
    };
    let accesses = graph.events.iter().filter(|event| is_kept(event));
    let mut shape: Shape = accesses
        .map(|event| (event.thread, event.kind, place(event)))
        .collect();
    shape.sort_by_key(|(thread, ..)| *thread);
    shape
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Graphs {
    pub(super) complete: BTreeSet<Shape>,
    /// Those in which some thread waits for ever.
    pub(super) stuck: BTreeSet<Shape>,
    pub(super) has_race: bool,
}

/// Which executions to leave out.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub(super) preemptions: u8,
    /// How many loads may read, and stores may follow, a store that is not the newest.
    pub(super) stale_reads: u8,
    /// Whether each of those costs a preemption too. If not, a yield also pays for a later switch.
    pub(super) has_highest_prices: bool,
}

/// A wait fails at most once.
pub(super) fn graphs(script: &Script, bound: Option<Bound>) -> Graphs {
    search(script, bound).found
}

/// Whether some complete execution has a wait that fails. It can then fail any number of times.
pub(super) fn has_failed_wait(script: &Script) -> bool {
    search(script, None).has_failed_wait
}

fn search(script: &Script, bound: Option<Bound>) -> Search<'_> {
    let mut graph = Graph::default();
    // Thread 0 stands for the one that spawns the others.
    for _ in 0..=script.len() {
        let thread = graph.add_thread();
        graph.add_after(thread, &Op::new(&START, None), Kind::Start, None);
    }
    (0..=NODE).for_each(|_| _ = graph.add_object(0, false));
    let mut search = Search {
        script,
        bound,
        seen: HashSet::new(),
        found: Graphs::default(),
        has_failed_wait: false,
    };
    search.visit(&graph, &vec![Cursor::default(); script.len()], (None, 0, 0));
    search
}

const CELL: usize = ATOMICS + LOCKS;
/// To the naive search, a free is a plain write, and a use of what it frees is a plain read.
const NODE: usize = CELL + 1;

static START: Method = Method::hidden(Class::Start);
static FENCE: Method = Method::hidden(Class::Fence);
static STORE: Method = Method::hidden(Class::Store);
static LOAD: Method = Method::hidden(Class::Read(|_, _| Effect::Read));
static ADD: Method = Method::hidden(Class::Read(|old, [more, _]| Effect::Write(old + more)));
static SWAP: Method = Method::hidden(Class::Read(|_, [new, _]| Effect::Write(new)));
static EXCHANGE: Method = Method::hidden(Class::Read(|old, [current, new]| {
    if old == current {
        Effect::Write(new)
    } else {
        Effect::Read
    }
}));

fn operation(access: Access) -> Op {
    let op = |method, object, operands, orders: [Ordering; 2]| Op {
        object: Some(ObjectId::new(object)),
        operands,
        orders: (orders[0].into(), orders[1].into()),
        ..Op::new(method, None)
    };
    let plain = |method, object, value| Op {
        orders: (Order::Plain, Order::Plain),
        ..op(method, object, [value, 0], [Ordering::Relaxed; 2])
    };
    match access {
        Access::Load(at, order) | Access::Watch(at, order) => op(&LOAD, at, [0; 2], [order; 2]),
        Access::Store(at, value, order) => op(&STORE, at, [value, 0], [order; 2]),
        Access::FetchAdd(at, value, order) => op(&ADD, at, [value, 0], [order; 2]),
        Access::Swap(at, value, order) => op(&SWAP, at, [value, 0], [order; 2]),
        Access::Exchange(at, values, orders) => op(&EXCHANGE, at, values, orders),
        Access::Fence(order) => Op {
            object: None,
            ..op(&FENCE, 0, [0; 2], [order; 2])
        },
        Access::Yield => operation(Access::Fence(Ordering::Relaxed)),
        Access::Lock(at) | Access::TryLock(at) => op(
            &EXCHANGE,
            ATOMICS + at,
            [0, 1],
            [Ordering::Acquire, Ordering::Relaxed],
        ),
        Access::Unlock(at) => op(&SWAP, ATOMICS + at, [0; 2], [Ordering::Release; 2]),
        Access::ReadCell => plain(&LOAD, CELL, 0),
        Access::Touch => plain(&LOAD, NODE, 0),
        Access::Free => plain(&STORE, NODE, 1),
        Access::WriteCell(value) => plain(&STORE, CELL, value),
    }
}

/// Under a bound: the thread that stepped last and whether a switch from it is free, and the
/// preemptions and stale reads so far.
type Switches = (Option<(usize, bool)>, u8, u8);

struct Search<'a> {
    script: &'a Script,
    bound: Option<Bound>,
    /// Each partial graph, with how many events each thread has.
    seen: HashSet<(Shape, Vec<u32>, Switches)>,
    found: Graphs,
    has_failed_wait: bool,
}

impl Search<'_> {
    fn visit(&mut self, graph: &Graph, cursors: &[Cursor], switches: Switches) {
        let lengths = graph
            .threads
            .ids()
            .map(|it| graph.events[graph.last(it)].index)
            .collect();
        if !self.seen.insert((shape(graph), lengths, switches)) || !rc11::allows(&graph.events) {
            return;
        }
        self.found.has_race |= has_race(graph, CELL) || has_race(graph, NODE);
        let next = |thread: usize| cursors[thread].clone().access(&self.script[thread]);
        let next: Vec<_> = (0..cursors.len()).map(next).collect();
        let can_go_on = |thread: usize| match next[thread] {
            Some(Access::Lock(at)) => graph.newest_value(ObjectId::new(ATOMICS + at)) == 0,
            Some(Access::Watch(at, _)) => graph.newest_value(ObjectId::new(at)) != 0,
            access => access.is_some(),
        };
        if next.iter().all(Option::is_none) {
            self.found.complete.insert(shape(graph));
            self.has_failed_wait |= cursors.iter().any(|it| it.longest_wait > 0);
        } else if !(0..next.len()).any(can_go_on) {
            self.found.stuck.insert(shape(graph));
        }
        for (thread, access) in next
            .iter()
            .enumerate()
            .filter_map(|(thread, it)| Some((thread, (*it)?)))
        {
            let preempts = switches
                .0
                .is_some_and(|(last, is_free)| last != thread && !is_free && can_go_on(last));
            for (graph, found, is_stale) in
                self.extensions(graph, ThreadId::new(thread + 1), access)
            {
                let mut switches = switches;
                if let Some(bound) = self.bound {
                    let keeps_yield =
                        !bound.has_highest_prices && switches.0 == Some((thread, true));
                    switches.0 = Some((thread, access == Access::Yield || keeps_yield));
                    switches.1 +=
                        u8::from(preempts) + u8::from(is_stale && bound.has_highest_prices);
                    switches.2 += u8::from(is_stale);
                    if switches.1 > bound.preemptions || switches.2 > bound.stale_reads {
                        continue;
                    }
                }
                let result = match access {
                    Access::Lock(_) if found != 0 => continue,
                    Access::Watch(..) if found == 0 && cursors[thread].turns > 0 => continue,
                    Access::TryLock(_) => 1 - found,
                    Access::Lock(_) | Access::Unlock(_) => 0,
                    _ => found,
                };
                let mut cursors = cursors.to_vec();
                cursors[thread].advance(&self.script[thread], result);
                self.visit(&graph, &cursors, switches);
            }
        }
    }

    /// Each way to add `access`, with the value that it finds and whether it is stale.
    fn extensions(
        &self,
        graph: &Graph,
        thread: ThreadId,
        access: Access,
    ) -> Vec<(Graph, u64, bool)> {
        let op = operation(access);
        let Some(object) = op.object.map(|it| graph.objects[it]) else {
            let mut graph = graph.clone();
            graph.add(thread, &op, Kind::Fence, 0);
            return vec![(graph, 0, false)];
        };
        // A cell is real memory, which has one value at a time.
        let is_sequential = op.object().index() >= CELL;
        let stores = graph.stores_from(object.last_access);
        let extend = |store| {
            let (mut graph, mut found) = (graph.clone(), 0);
            if !matches!(op.method.class, Class::Store) {
                let read = graph.add_read(thread, &op, store);
                found = graph.events[read].value;
                if graph.events[read].kind == Kind::Load {
                    return (graph, found, store != object.newest);
                }
            }
            let rank = graph.make_room_after(op.object(), store);
            graph.add_write(thread, &op, rank);
            (graph, found, store != object.newest)
        };
        stores
            .filter(|&store| !is_sequential || store == object.newest)
            .map(extend)
            .collect()
    }
}

fn has_race(graph: &Graph, object: usize) -> bool {
    let accesses = || graph.accesses_from(graph.objects[ObjectId::new(object)].last_access);
    accesses().any(|(late, second)| {
        accesses().any(|(early, first)| {
            early < late
                && (first.is_write() || second.is_write())
                && !graph.happens_before(early, late)
        })
    })
}
