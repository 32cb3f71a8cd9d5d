//! An execution graph: the events, the store that each load reads, and each object's order of
//! stores.
//!
//! Events are kept in an order in which they can run, causes first. An event's *causes* are what
//! comes before it in its thread, the store that it reads, and their causes in turn. Adding an
//! event works out its clocks. What may be added is for an engine to decide.

use std::iter;

use super::clock::Clocks;
use super::id::{EventId, IdVec, ObjectId, ThreadId};
use super::op::{Class, Effect, Op};
use super::order::Order;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Load,
    /// The first half of a read-modify-write.
    Take,
    /// The second half, whose `source` is that of the first.
    Put,
    Store,
    /// A look at a lock that was held, or the like. It orders nothing, and the thread tries again.
    Attempt,
    Fence,
    Choice,
    Spawn,
    Start,
    Join,
    Exit,
    Note,
}

/// A store, as something that an event reads or follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// The event reads nothing.
    Nothing,
    /// The value that the object was made with.
    Initial,
    Event(EventId),
    /// A store that has not been made yet (load buffering).
    Future,
}

impl Source {
    /// `store`, or else the initial value.
    #[inline(always)]
    pub(crate) fn or_initial(store: Option<EventId>) -> Self {
        match store {
            Some(store) => Self::Event(store),
            None => Self::Initial,
        }
    }

    #[inline(always)]
    pub(crate) fn event(self) -> Option<EventId> {
        match self {
            Self::Event(event) => Some(event),
            _ => None,
        }
    }

    /// Whether it runs after `event`.
    #[inline]
    pub(crate) fn is_after(self, event: EventId) -> bool {
        match self {
            Self::Event(store) => store > event,
            other => other == Self::Future,
        }
    }

    /// The same store in a graph that [`Graph::select`] has made.
    #[inline]
    pub(crate) fn renumbered(self, numbers: &Renumbering) -> Self {
        match self {
            Self::Event(old) => numbers[old].map_or(Self::Future, Self::Event),
            other => other,
        }
    }
}

/// Each old event's id in a new graph, if it has one.
pub(crate) type Renumbering = IdVec<EventId, Option<EventId>>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub(crate) op: Op,
    pub(crate) kind: Kind,
    pub(crate) order: Order,
    pub(crate) thread: ThreadId,
    /// Its place in its thread, from 1.
    pub(crate) index: u32,
    /// What it read, wrote or chose.
    pub(crate) value: u64,
    /// The store that it reads. For a start that is the spawn, and for a join the exit.
    pub(crate) source: Source,
    /// A store's place in its object's order. The initial value has 0, and there may be gaps.
    pub(crate) rank: usize,
    /// For a store, the [`Put`](Kind::Put) that follows it directly.
    taken_by: Option<EventId>,
    /// The event before it in its thread.
    pub(crate) previous: Option<EventId>,
    /// Its thread's last release fence, itself included.
    release_fence: Option<EventId>,
    /// The access to its object that was added before it.
    pub(crate) earlier_access: Option<EventId>,
    // These three let a walk over an object's accesses skip what cannot matter. Without them a step
    // would cost as much as the object has accesses.
    /// The last earlier access that writes.
    earlier_store: Option<EventId>,
    /// The last earlier access that is not among its causes.
    earlier_concurrent: Option<EventId>,
    /// The newest of the object's stores up to this access.
    newest_so_far: Option<EventId>,
}

impl Event {
    #[inline(always)]
    pub(crate) fn is_read(&self) -> bool {
        matches!(self.kind, Kind::Load | Kind::Take)
    }

    #[inline(always)]
    pub(crate) fn is_write(&self) -> bool {
        matches!(self.kind, Kind::Store | Kind::Put)
    }

    #[inline(always)]
    pub(crate) fn is_access(&self) -> bool {
        matches!(self.kind, Kind::Load | Kind::Take | Kind::Store | Kind::Put)
    }

    /// Whether it has a wait or a weak exchange end for no reason.
    pub(crate) fn is_spurious(&self) -> bool {
        matches!(self.op.method.class, Class::Spurious) && self.value == 1
    }

    #[inline(always)]
    pub(crate) fn is_in(&self, clock: &[u32]) -> bool {
        self.index <= clock[self.thread.index()]
    }

    /// The object of an access.
    #[inline(always)]
    pub(crate) fn object(&self) -> ObjectId {
        self.op.object()
    }

    /// The event before it in its thread. It must not be a start.
    #[inline(always)]
    pub(crate) fn previous(&self) -> EventId {
        self.previous.expect("a thread begins with its start")
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Object {
    pub(crate) initial: u64,
    /// Whether it is only ever written by read-modify-writes, as a lock is.
    pub(crate) is_chain: bool,
    /// Whether its values are addresses, which differ from run to run.
    pub(crate) is_pointer: bool,
    /// The last store in its order.
    pub(crate) newest: Source,
    pub(crate) last_access: Option<EventId>,
    initial_taken_by: Option<EventId>,
}

/// An event's clocks, at these offsets in the table.
const HAPPENED: usize = 0;
const CAUSES: usize = 1;
/// What an acquire fence after the event would acquire.
const ACQUIRABLE: usize = 2;
/// For a store, what an acquiring read of it acquires.
const RELEASED: usize = 3;
const CLOCKS: usize = 4;

#[inline(always)]
fn clock(event: EventId, offset: usize) -> usize {
    CLOCKS * event.index() + offset
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    pub(crate) events: IdVec<EventId, Event>,
    pub(crate) objects: IdVec<ObjectId, Object>,
    /// Each thread's last event.
    pub(crate) threads: IdVec<ThreadId, Option<EventId>>,
    /// Whether two accesses to a cell may be unordered.
    pub(crate) may_race: bool,
    /// Whether a load may read a store that runs after it.
    pub(crate) may_read_ahead: bool,
    clocks: Clocks,
}

impl Graph {
    pub(crate) fn with_capacity(events: usize, objects: usize) -> Self {
        Self {
            events: IdVec::with_capacity(events),
            objects: IdVec::with_capacity(objects),
            clocks: Clocks::new(1, CLOCKS * events),
            ..Self::default()
        }
    }

    pub(crate) fn add_thread(&mut self) -> ThreadId {
        self.clocks.make_room_for(self.threads.len() + 1);
        self.threads.push(None)
    }

    pub(crate) fn add_object(&mut self, initial: u64, is_chain: bool) -> ObjectId {
        self.objects.push(Object {
            initial,
            is_chain,
            is_pointer: false,
            newest: Source::Initial,
            last_access: None,
            initial_taken_by: None,
        })
    }

    /// The last event of a thread that has started.
    #[inline(always)]
    pub(crate) fn last(&self, thread: ThreadId) -> EventId {
        self.threads[thread].expect("the thread has started")
    }

    /// Whether the thread stands between the halves of a read-modify-write.
    #[inline(always)]
    pub(crate) fn is_half_way(&self, thread: ThreadId) -> bool {
        matches!(self.threads[thread], Some(last) if matches!(self.events[last].kind, Kind::Take))
    }

    /// What happens before `event`, itself included.
    #[inline(always)]
    pub(crate) fn happened(&self, event: EventId) -> &[u32] {
        self.clocks.get(clock(event, HAPPENED))
    }

    /// The causes of `event`, itself included.
    #[inline(always)]
    pub(crate) fn causes(&self, event: EventId) -> &[u32] {
        self.clocks.get(clock(event, CAUSES))
    }

    /// What an acquiring read of `store` acquires.
    pub(crate) fn released(&self, store: EventId) -> &[u32] {
        self.clocks.get(clock(store, RELEASED))
    }

    #[inline]
    pub(crate) fn happens_before(&self, first: EventId, second: EventId) -> bool {
        self.events[first].is_in(self.happened(second))
    }

    /// The event of `store`, if it has one yet.
    #[inline(always)]
    pub(crate) fn store(&self, store: Source) -> Option<&Event> {
        match store {
            Source::Event(store) => self.events.get(store),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn rank(&self, store: Source) -> usize {
        match self.store(store) {
            Some(store) => store.rank,
            None => 0,
        }
    }

    #[inline(always)]
    pub(crate) fn value(&self, object: ObjectId, store: Source) -> u64 {
        match self.store(store) {
            Some(store) => store.value,
            None => self.objects[object].initial,
        }
    }

    #[inline]
    pub(crate) fn newest_value(&self, object: ObjectId) -> u64 {
        self.value(object, self.objects[object].newest)
    }

    /// The read-modify-write that follows `store` directly.
    #[inline]
    pub(crate) fn taken_by(&self, object: ObjectId, store: Source) -> Option<EventId> {
        (self.store(store)).map_or(self.objects[object].initial_taken_by, |it| it.taken_by)
    }

    /// Whether `op` would take `store`, which another has taken. An exchange that failed on an old
    /// pointer in one run may find the address that it expects there in the next.
    #[inline]
    pub(crate) fn would_take_again(&self, op: &Op, store: Source) -> bool {
        op.object.is_some_and(|it| {
            self.taken_by(it, store).is_some()
                && matches!(op.effect(self.value(it, store)), Effect::Write(_))
        })
    }

    /// Sorts an object's accesses: a store, then its readers, then the next store.
    #[inline]
    pub(crate) fn coherence_key(&self, access: &Event) -> usize {
        match access.is_write() {
            true => 2 * access.rank,
            false => 2 * self.rank(access.source) + 1,
        }
    }

    /// `last`, and the accesses to its object that were added before it, from the latest.
    #[inline]
    pub(crate) fn accesses_from(
        &self,
        last: Option<EventId>,
    ) -> impl Iterator<Item = (EventId, &Event)> {
        let mut next = last;
        iter::from_fn(move || {
            let (id, event) = (next?, &self.events[next?]);
            next = event.earlier_access;
            Some((id, event))
        })
    }

    /// Those of [`accesses_from`](Self::accesses_from) that are not among the causes of `event`.
    /// With `stores_only`, those that write.
    #[inline]
    pub(crate) fn concurrent_with(
        &self,
        event: EventId,
        last: Option<EventId>,
        stores_only: bool,
    ) -> impl Iterator<Item = (EventId, &Event)> {
        let (causes, mut next) = (self.causes(event), last);
        iter::from_fn(move || {
            loop {
                let (id, access) = (next?, &self.events[next?]);
                if access.is_in(causes) {
                    next = access.earlier_concurrent;
                } else if stores_only && !access.is_write() {
                    next = access.earlier_store;
                } else {
                    next = access.earlier_access;
                    return Some((id, access));
                }
            }
        })
    }

    /// The stores among [`accesses_from`](Self::accesses_from), and then the initial value.
    pub(crate) fn stores_from(&self, last: Option<EventId>) -> impl Iterator<Item = Source> {
        self.stores_from_rank(last, 0)
    }

    /// Those of [`stores_from`](Self::stores_from) whose rank is at least `floor`.
    #[inline]
    pub(crate) fn stores_from_rank(
        &self,
        last: Option<EventId>,
        floor: usize,
    ) -> impl Iterator<Item = Source> {
        let (mut next, mut has_initial) = (self.last_store(last), floor == 0);
        iter::from_fn(move || {
            while let Some(id) = next.filter(|_| self.rank(self.newest_at(next)) >= floor) {
                next = self.events[id].earlier_store;
                if self.events[id].rank >= floor {
                    return Some(Source::Event(id));
                }
            }
            std::mem::take(&mut has_initial).then_some(Source::Initial)
        })
    }

    /// The newest of [`stores_from`](Self::stores_from).
    #[inline(always)]
    pub(crate) fn newest_at(&self, last: Option<EventId>) -> Source {
        match last {
            Some(last) => Source::or_initial(self.events[last].newest_so_far),
            None => Source::Initial,
        }
    }

    /// The rank of the oldest store that the event after `previous` may read or follow: the newest
    /// that happens before it, or that such a load has read. `last` names the accesses.
    #[inline]
    pub(crate) fn floor(&self, previous: EventId, last: Option<EventId>) -> usize {
        self.floor_under(self.happened(previous), last)
    }

    /// The same for an event that has seen what is in the clock `seen`.
    pub(crate) fn floor_under(&self, seen: &[u32], last: Option<EventId>) -> usize {
        let (mut floor, mut next) = (0, last);
        while let Some(access) = next
            && (floor < self.rank(self.newest_at(next)) || self.may_read_ahead)
        {
            let access = &self.events[access];
            if access.is_in(seen) {
                floor = floor.max(self.coherence_key(access) / 2);
            }
            next = access.earlier_access;
        }
        floor
    }

    /// Adds an event that is no access.
    #[inline]
    pub(crate) fn add(&mut self, thread: ThreadId, op: &Op, kind: Kind, value: u64) -> EventId {
        debug_assert!(!self.is_half_way(thread), "a `Put` must follow its `Take`");
        let event = self.append(thread, op, kind, op.orders.0, value, Source::Nothing);
        if kind == Kind::Fence {
            if op.orders.0.acquires() {
                self.join(event, HAPPENED, event, ACQUIRABLE);
            }
            if op.orders.0.releases() {
                self.events[event].release_fence = Some(event);
            }
        }
        event
    }

    /// Makes `other` a cause of `event`, which is the last. That orders no memory.
    pub(crate) fn add_cause(&mut self, event: EventId, other: EventId) {
        self.join(event, CAUSES, other, CAUSES);
    }

    /// Whether the [`Class::Spurious`] choice `at` may say yes. One of each method may, and then
    /// those whose first operand says so.
    pub(crate) fn may_be_spurious(&self, at: EventId) -> bool {
        let op = &self.events[at].op;
        let is_rival = |it: &Event| it.is_spurious() && std::ptr::eq(it.op.method, op.method);
        op.operands[0] == 1 || !self.events.before(at).iter().any(is_rival)
    }

    /// Adds a start or a join, which comes after all that came before `source`.
    pub(crate) fn add_after(
        &mut self,
        thread: ThreadId,
        op: &Op,
        kind: Kind,
        source: Option<EventId>,
    ) -> EventId {
        debug_assert_eq!(kind == Kind::Start, self.threads[thread].is_none());
        let origin = source.map_or(Source::Nothing, Source::Event);
        let event = self.append(thread, op, kind, Order::Relaxed, 0, origin);
        if let Some(source) = source {
            self.come_after(event, source);
        }
        event
    }

    /// Adds whatever `op` becomes when it finds the value of `source`.
    #[inline]
    pub(crate) fn add_read(&mut self, thread: ThreadId, op: &Op, source: Source) -> EventId {
        self.add_read_of(thread, op, source, self.value(op.object(), source))
    }

    /// As [`add_read`](Self::add_read), for a `source` that may be [`Source::Future`].
    #[inline]
    pub(crate) fn add_read_of(
        &mut self,
        thread: ThreadId,
        op: &Op,
        source: Source,
        value: u64,
    ) -> EventId {
        debug_assert!(
            match source {
                Source::Event(store) => {
                    self.events[store].is_write() && self.events[store].op.object == op.object
                }
                other => other != Source::Nothing,
            },
            "a load reads a store to its own object"
        );
        let (kind, order) = match op.effect(value) {
            Effect::Read => (Kind::Load, op.orders.1),
            Effect::Write(_) => (Kind::Take, op.orders.0),
            Effect::Wait => (Kind::Attempt, Order::Plain),
        };
        let event = self.append(thread, op, kind, order, value, source);
        self.may_read_ahead |= matches!(source, Source::Future);
        if let Source::Event(source) = source {
            self.join(event, CAUSES, source, CAUSES);
            if order != Order::Plain {
                self.join(event, ACQUIRABLE, source, RELEASED);
            }
            if order.acquires() {
                self.join(event, HAPPENED, source, RELEASED);
            }
        }
        if matches!(op.method.class, Class::ReadExclusively) {
            let mut next = self.objects[op.object()].last_access;
            while let Some(access) = next {
                self.come_after(event, access);
                let access = &self.events[access];
                let has_seen_the_rest = matches!(access.op.method.class, Class::ReadExclusively);
                next = access.earlier_access.filter(|_| !has_seen_the_rest);
            }
        }
        self.link_access(event);
        event
    }

    /// Adds the store that `op` makes. If the thread stands between the halves of a
    /// read-modify-write, that is the second half.
    #[inline]
    pub(crate) fn add_write(&mut self, thread: ThreadId, op: &Op, rank: usize) -> EventId {
        let last = &self.events[self.last(thread)];
        let (kind, value, source) = match (last.kind == Kind::Take).then(|| op.effect(last.value)) {
            Some(Effect::Write(value)) => (Kind::Put, value, last.source),
            _ => (Kind::Store, op.operands[0], Source::Nothing),
        };
        let order = op.orders.0;
        let event = self.append(thread, op, kind, order, value, source);
        self.events[event].rank = rank;
        self.link_access(event);
        if order.releases() {
            self.join(event, RELEASED, event, HAPPENED);
        } else if let Some(fence) = self.events[event].release_fence
            && order != Order::Plain
        {
            self.join(event, RELEASED, fence, HAPPENED);
        }
        // A read-modify-write carries a release sequence on.
        if let Source::Event(source) = source {
            self.join(event, RELEASED, source, RELEASED);
        }
        event
    }

    /// Frees the rank just after `store`, and returns it.
    #[inline]
    pub(crate) fn make_room_after(&mut self, object: ObjectId, store: Source) -> usize {
        let rank = self.rank(store) + 1;
        let mut next = self.last_store(self.objects[object].last_access);
        while let Some(later) = next
            && self.rank(self.newest_at(next)) >= rank
        {
            let later = &mut self.events[later];
            later.rank += usize::from(later.rank >= rank);
            next = later.earlier_store;
        }
        rank
    }

    /// Gives every store a new rank. `ranks` has one for each event.
    pub(crate) fn reorder_stores(&mut self, ranks: &[usize]) {
        (self.objects.iter_mut()).for_each(|it| it.newest = Source::Initial);
        for (id, &rank) in self.events.ids().zip(ranks) {
            let event = &mut self.events[id];
            if event.is_write() {
                event.rank = rank;
            }
            if event.is_access() || event.kind == Kind::Attempt {
                self.note_newest(id);
            }
        }
    }

    /// Has the load that read [`Source::Future`] read `store`.
    pub(crate) fn resolve_future_read(&mut self, store: EventId) {
        for event in self.events.ids() {
            if self.events[event].source == Source::Future {
                self.events[event].source = Source::Event(store);
                self.note_taken(event);
            }
        }
    }

    /// A graph of the same threads and objects, with no events.
    pub(crate) fn emptied(&self, capacity: usize) -> Self {
        let mut graph = Self {
            events: IdVec::with_capacity(capacity),
            objects: IdVec::with_capacity(self.objects.len()),
            threads: vec![None; self.threads.len()].into(),
            clocks: Clocks::new(self.threads.len(), CLOCKS * capacity),
            ..*self
        };
        for object in self.objects.iter() {
            let new = graph.add_object(object.initial, object.is_chain);
            graph.objects[new].is_pointer = object.is_pointer;
        }
        graph
    }

    /// The graph of `kept`, in that order, which must have each event's causes before it.
    pub(crate) fn select(&self, kept: &[EventId]) -> (Self, Renumbering) {
        let mut numbers = Renumbering::from(vec![None; self.events.len()]);
        for (new, &old) in kept.iter().enumerate() {
            numbers[old] = Some(EventId::new(new));
        }
        let renumber = |old: Option<EventId>| numbers[old?];
        // Room for a revisit: a store, a load and two second halves.
        let mut graph = self.emptied(kept.len() + 4);
        for &old in kept {
            let event = &self.events[old];
            debug_assert_eq!(
                renumber(event.previous),
                graph.threads[event.thread],
                "a thread's events keep their order"
            );
            let new = graph.events.push(Event {
                source: event.source.renumbered(&numbers),
                previous: renumber(event.previous),
                release_fence: renumber(event.release_fence),
                taken_by: renumber(event.taken_by),
                ..*event
            });
            (graph.clocks).push_from(&self.clocks, clock(old, 0), CLOCKS);
            graph.threads[event.thread] = Some(new);
            if event.is_access() || event.kind == Kind::Attempt {
                graph.link_access(new);
            }
        }
        (graph, numbers)
    }

    #[inline]
    fn append(
        &mut self,
        thread: ThreadId,
        op: &Op,
        kind: Kind,
        order: Order,
        value: u64,
        source: Source,
    ) -> EventId {
        let event = self.events.next_id();
        let previous = self.threads[thread].replace(event);
        let (index, release_fence) = match previous {
            Some(previous) => {
                self.clocks.push_again(clock(previous, 0), RELEASED);
                self.clocks.push_empty(1);
                let last = &self.events[previous];
                (last.index + 1, last.release_fence)
            }
            None => {
                self.clocks.push_empty(CLOCKS);
                (1, None)
            }
        };
        self.clocks.include(clock(event, HAPPENED), thread, index);
        self.clocks.include(clock(event, CAUSES), thread, index);
        self.events.push(Event {
            op: *op,
            kind,
            order,
            thread,
            index,
            value,
            source,
            rank: 0,
            taken_by: None,
            previous,
            release_fence,
            earlier_access: None,
            earlier_store: None,
            earlier_concurrent: None,
            newest_so_far: None,
        })
    }

    #[inline(always)]
    fn join(&mut self, event: EventId, offset: usize, other: EventId, other_offset: usize) {
        (self.clocks).join(clock(event, offset), clock(other, other_offset));
    }

    fn come_after(&mut self, event: EventId, other: EventId) {
        self.join(event, HAPPENED, other, HAPPENED);
        self.join(event, CAUSES, other, CAUSES);
    }

    /// The last of [`accesses_from`](Self::accesses_from) that writes.
    #[inline(always)]
    fn last_store(&self, last: Option<EventId>) -> Option<EventId> {
        match last {
            Some(access) if !self.events[access].is_write() => self.events[access].earlier_store,
            other => other,
        }
    }

    /// The access must have its causes already.
    #[inline]
    fn link_access(&mut self, access: EventId) {
        let object = self.events[access].object();
        let earlier = self.objects[object].last_access.replace(access);
        let (causes, mut concurrent) = (self.causes(access), earlier);
        while let Some(other) = concurrent
            && self.events[other].is_in(causes)
        {
            concurrent = self.events[other].earlier_concurrent;
        }
        let earlier_store = self.last_store(earlier);
        let event = &mut self.events[access];
        event.earlier_access = earlier;
        event.earlier_store = earlier_store;
        event.earlier_concurrent = concurrent;
        self.note_newest(access);
        self.note_taken(access);
    }

    #[inline]
    fn note_newest(&mut self, access: EventId) {
        let event = &self.events[access];
        let object = event.object();
        if event.is_write() && event.rank > self.rank(self.objects[object].newest) {
            self.objects[object].newest = Source::Event(access);
        }
        self.events[access].newest_so_far = self.objects[object].newest.event();
    }

    /// The first to take a store keeps it.
    #[inline]
    fn note_taken(&mut self, put: EventId) {
        let event = &self.events[put];
        let object = event.object();
        let taken_by = match (event.kind, event.source) {
            (Kind::Put, Source::Initial) => Some(&mut self.objects[object].initial_taken_by),
            (Kind::Put, Source::Event(store)) => {
                self.events.get_mut(store).map(|it| &mut it.taken_by)
            }
            _ => None,
        };
        if let Some(taken_by) = taken_by {
            *taken_by = Some(taken_by.map_or(put, |first| first.min(put)));
        }
    }
}
