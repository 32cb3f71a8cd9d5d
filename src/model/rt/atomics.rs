//! Loads, stores, read-modify-writes and fences.

use super::event::{Action, Order, Read, Role, Site};
use super::execution::{Execution, Phase};
use super::history::Store;
use super::object::Id;
use super::{engine, panics, quiet_step, try_with, with};
use crate::model::engine::{Need, Pick, StaleReads};
use crate::model::findings::Limit;

/// How a counterexample shows an atomic's bits.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Notation {
    #[default]
    Unsigned,
    Signed,
    Bool,
}

/// One access to an atomic in the current execution.
#[derive(Clone, Copy)]
pub(crate) struct Atomic {
    object: usize,
    pub(crate) site: Site,
}

/// An ordering as it is written, and what it is an argument of.
type Written = (Role, Order);

impl Atomic {
    /// `None` outside a check.
    pub(crate) fn find(
        id: &Id,
        initial: impl FnOnce() -> u64,
        notation: Notation,
        site: Site,
    ) -> Option<Self> {
        try_with(|execution| {
            let object = execution.object(id);
            let history = &mut execution.objects[object].history;
            if history.stores.is_empty() {
                history.notation = notation;
                history.stores.push(Store {
                    value: initial(),
                    ..Store::default()
                });
            }
            Self { object, site }
        })
    }

    pub(crate) fn load(self, order: Order) -> u64 {
        self.read("load", None, Some((Role::Load, order)), |_| None)
    }

    /// A read through `&mut`, which proves that every other access has happened before it.
    pub(crate) fn load_exclusively(self) -> u64 {
        with(|execution| {
            let happened = &mut execution.threads[execution.current].past.happened;
            let accesses = execution
                .log
                .iter()
                .filter(|event| event.object == Some(self.object));
            accesses.for_each(|access| happened.join(&access.clock));
        });
        self.load(Order::Relaxed)
    }

    pub(crate) fn modify(self, method: &'static str, order: Order, to: impl Fn(u64) -> u64) -> u64 {
        self.read(method, Some((Role::Modify, order)), None, |old| {
            Some(to(old))
        })
    }

    pub(crate) fn compare_exchange(
        self,
        current: u64,
        new: u64,
        success: Order,
        failure: Order,
    ) -> Result<u64, u64> {
        let old = self.read(
            "compare_exchange",
            Some((Role::Modify, success)),
            Some((Role::FailedExchange, failure)),
            |old| (old == current).then_some(new),
        );
        if old == current { Ok(old) } else { Err(old) }
    }

    pub(crate) fn fail_exchange(self, failure: Order) -> u64 {
        let failure = Some((Role::FailedExchange, failure));
        self.read("compare_exchange", None, failure, |_| None)
    }

    pub(crate) fn store(self, value: u64, written: Order) {
        let Self { object, site } = self;
        let (order, token) = with(|execution| {
            execution.note_ordering(site, Role::Store, written);
            (
                execution.ordering(site, Role::Store, written),
                execution.token(),
            )
        });
        require_for(order);
        engine(|engine| engine.store(object, token, order));
        with(|execution| {
            execution.order_write(object);
            execution.push_store(object, value, token, order, None);
            let action = Action::Atomic {
                method: "store",
                order,
                read: None,
                written: Some(value),
            };
            execution.record(action, Some(object), Some(site));
        });
    }

    /// Reads, and in the same step writes what `change` returns, if anything.
    fn read(
        self,
        method: &'static str,
        if_written: Option<Written>,
        if_not: Option<Written>,
        change: impl Fn(u64) -> Option<u64>,
    ) -> u64 {
        let Self { object, site } = self;
        let (acquires, is_settled) = with(|execution| {
            let acquires = |(role, order)| execution.ordering(site, role, order).acquires();
            // The engine may synchronise less than the execution does, and never more.
            let acquires = if_written.into_iter().chain(if_not).all(acquires);
            (acquires, execution.is_settled(object))
        });
        let pick = engine(|engine| engine.load(object, acquires, is_settled));

        let Some(store) = with(|execution| execution.resolve(object, pick, &change)) else {
            panics::discard();
            return self.read(method, if_written, if_not, change);
        };
        let (old, order, write) = with(|execution| {
            let old = execution.objects[object].history.stores[store].value;
            let new = change(old);
            let ordering = if new.is_some() { if_written } else { if_not };
            let (role, written) = ordering.expect("each result of `change` has an ordering");
            execution.note_ordering(site, role, written);
            let order = execution.ordering(site, role, written);

            let read = execution.read_store(object, store, order, new.is_some());
            let write = new.map(|new| {
                let token = execution.token();
                execution.push_store(object, new, token, order, Some(store));
                token
            });
            let action = Action::Atomic {
                method,
                order,
                read: Some(read),
                written: new,
            };
            execution.record(action, Some(object), Some(site));
            (old, order, write)
        });
        require_for(order);
        if let Some(token) = write {
            engine(|engine| engine.finish_modify(object, token, order));
        }
        old
    }
}

fn require_for(order: Order) {
    // Every weak access comes here, and asking costs less than an engine call that does nothing.
    if order != Order::SeqCst && !with(|execution| execution.engine.is_met(Need::WeakMemory)) {
        engine(|engine| engine.require(Need::WeakMemory));
    }
}

pub(crate) fn newest(id: &Id) -> Option<u64> {
    try_with(|execution| {
        let history = &execution.objects[execution.known_object(id)?].history;
        let happened = &execution.threads[execution.current].past.happened;
        Some(history.stores[history.eventual(happened)].value)
    })?
}

pub(crate) fn fence(written: Order, site: Site) {
    quiet_step();
    let (order, acquires_all_seen) = with(|execution| {
        execution.note_ordering(site, Role::Fence, written);
        let order = execution.ordering(site, Role::Fence, written);
        execution.tick();
        let me = execution.me();
        if order.acquires() {
            me.past.happened.join(&me.acquirable);
        }
        if order.releases() {
            me.released = me.past.happened;
        }
        execution.record(Action::Fence(order), None, Some(site));
        (order, order.acquires() && execution.has_acquired_all_seen())
    });
    engine(|engine| engine.fence(acquires_all_seen, order.releases()));
}

impl Execution {
    fn token(&mut self) -> u64 {
        self.tokens += 1;
        self.tokens
    }

    /// Whether a load has nothing to race with and only one store to read.
    fn is_settled(&self, object: usize) -> bool {
        let (past, object) = (&self.threads[self.current].past, &self.objects[object]);
        let history = &object.history;
        self.is_alone()
            && past.scheduled.covers(&object.written)
            && (0..history.newest()).all(|store| history.is_overwritten(store, &past.happened))
    }

    /// The store that the engine picked, unless that makes the execution impossible or a repeat.
    fn resolve(
        &mut self,
        object: usize,
        pick: Pick,
        change: impl Fn(u64) -> Option<u64>,
    ) -> Option<usize> {
        let (past, object) = (&self.threads[self.current].past, &self.objects[object]);
        let (history, newest) = (&object.history, object.history.newest());
        let eventual = || history.eventual(&past.happened);
        let modifies = |store: usize| change(history.stores[store].value).is_some();
        let is_readable = |store: usize| {
            let is_taken = history.stores[store].is_modified && modifies(store);
            !is_taken && !history.is_overwritten(store, &past.happened)
        };
        let (token, remembered, stale_reads) = match pick {
            _ if self.phase != Phase::Exploring => return Some(eventual()),
            Pick::Newest => return Some(eventual()),
            Pick::Numbered(store) => return Some(store.min(newest)),
            Pick::Token {
                token,
                remembered,
                stale_reads,
            } => (token, remembered, stale_reads),
        };
        if (0..history.stores.len().saturating_sub(remembered)).any(is_readable) {
            self.limit.get_or_insert(Limit::History);
        }
        let store = history
            .stores
            .iter()
            .position(|store| store.token == token)?;

        // If nothing forces the newest store to run before this load, the schedule with the two
        // swapped gives the same reads, and the engine tries that one too. So a stale read is
        // needed only where something does. Without a fork, the newest store is always on offer.
        let is_repeat = store != newest
            && match stale_reads {
                StaleReads::None => true,
                StaleReads::Unrepeated => {
                    !modifies(store)
                        && !history.has_forked
                        && !past.scheduled.covers(&object.written)
                }
                StaleReads::All => false,
            };
        (is_readable(store) && !is_repeat).then_some(store)
    }

    fn read_store(&mut self, object: usize, index: usize, order: Order, modifies: bool) -> Read {
        if modifies {
            self.order_write(object);
        } else {
            self.order_read(object);
        }
        let (me, history) = (
            &mut self.threads[self.current],
            &mut self.objects[object].history,
        );
        let stale = index != history.newest();
        let store = &mut history.stores[index];
        if store.seen[self.current] == 0 {
            store.seen[self.current] = me.past.happened[self.current];
        }
        store.is_modified |= modifies;
        me.acquirable.join(&store.released);
        if order.acquires() {
            me.past.happened.join(&store.released);
        }
        Read {
            store: index,
            value: store.value,
            stale,
        }
    }

    fn push_store(
        &mut self,
        object: usize,
        value: u64,
        token: u64,
        order: Order,
        modified: Option<usize>,
    ) {
        let (me, history) = (
            &self.threads[self.current],
            &mut self.objects[object].history,
        );
        let clock = me.past.happened;
        let mut store = Store {
            value,
            token,
            released: if order.releases() { clock } else { me.released },
            clock,
            ..Store::default()
        };
        store.seen[self.current] = clock[self.current];
        // A read-modify-write carries a release sequence on.
        if let Some(modified) = modified {
            store.released.join(&history.stores[modified].released);
        }
        history.push(store, modified);
    }

    /// loom's acquire fence acquires from every store that was read before it, by any thread.
    /// Whether that would be no more than this thread has acquired.
    fn has_acquired_all_seen(&self) -> bool {
        let happened = &self.threads[self.current].past.happened;
        let mut stores = self
            .objects
            .iter()
            .flat_map(|object| &object.history.stores);
        stores.all(|store| !happened.knows_any(&store.seen) || happened.covers(&store.released))
    }
}
