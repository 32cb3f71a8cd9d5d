//! The state of one execution.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use super::clock::{Clock, Past};
use super::event::{Action, Event, Order, OrderSite, Role, Site};
use super::object::{Id, Object};
use super::spins::Spins;
use crate::model::engine::Engine;
use crate::model::findings::{Bound, Fault, Limit};

/// The most events in one execution. The engines' clocks have 16 bits.
pub(crate) const MAX_STEPS: usize = 4000;

/// What is the same for every execution of a search.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rules {
    /// One ordering of the source, and the weaker one to run in its place.
    pub(crate) weakening: Option<(OrderSite, Order)>,
    pub(crate) collects_sites: bool,
    /// The thread, and which of its chances to fail or wake spuriously, that is taken.
    pub(crate) spurious: Option<(usize, usize)>,
    /// How often a turn of a loop may repeat before its thread counts as waiting.
    pub(crate) spin_repeats: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Exploring,
    /// It is impossible or a repeat. It runs on, on the newest values, and is thrown away.
    Discarded,
    /// It cannot go on, and each thread unwinds.
    Aborted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Status {
    #[default]
    Runnable,
    Blocked,
    Done,
}

/// Whether a lock may have been poisoned, and if so whether by its own holder's panic.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Poison {
    None,
    False,
    Real,
}

#[derive(Default)]
pub(crate) struct Thread {
    pub(crate) name: Option<String>,
    pub(crate) status: Status,
    /// The mutex that it is about to ask for.
    pub(super) approaching: Option<usize>,
    pub(super) past: Past,
    /// What its last release fence releases, and what an acquire fence would acquire.
    pub(super) released: Clock,
    pub(super) acquirable: Clock,
    /// In an `Arc`'s destructor, the marks of the owners that might have run it instead.
    pub(super) drops_for: Clock,
    pub(super) joining: Option<usize>,
    pub(super) spins: Spins,
    pub(crate) spurious_chances: usize,
    pub(super) in_engine: bool,
    pub(super) unwinding: bool,
    pub(super) panic_site: Option<String>,
}

/// The text that only a reported run keeps.
#[derive(Default)]
pub(crate) struct Labels {
    pub(crate) objects: Vec<(u64, String)>,
    pub(crate) events: BTreeMap<usize, String>,
}

pub(crate) struct Execution {
    pub(crate) engine: Rc<dyn Engine>,
    pub(super) rules: Rules,
    pub(crate) phase: Phase,
    pub(crate) is_discarded: bool,
    pub(crate) current: usize,
    pub(crate) threads: Vec<Thread>,
    pub(crate) objects: Vec<Object>,
    /// For each `Arc` whose counts are quiet, each thread's event that follows its last change.
    pub(super) count_changes: BTreeMap<u64, Clock>,
    pub(crate) log: Vec<Event>,
    pub(crate) labels: Option<Labels>,
    pub(crate) faults: Vec<Fault>,
    pub(crate) limit: Option<Limit>,
    pub(crate) bounds: BTreeSet<Bound>,
    pub(crate) sites: BTreeSet<OrderSite>,
    pub(super) tokens: u64,
    pub(super) poison: Poison,
    /// The thread that first counted as waiting, and where in the log its last turn is.
    pub(super) first_wait: Option<(usize, Range<usize>)>,
}

impl Execution {
    pub(crate) fn new(engine: Rc<dyn Engine>, rules: Rules) -> Self {
        Self {
            engine,
            rules,
            phase: Phase::Exploring,
            is_discarded: false,
            current: 0,
            threads: vec![Thread::default()],
            objects: Vec::with_capacity(8),
            count_changes: BTreeMap::new(),
            log: Vec::with_capacity(32),
            labels: None,
            faults: Vec::new(),
            limit: None,
            bounds: BTreeSet::new(),
            sites: BTreeSet::new(),
            tokens: 0,
            poison: Poison::None,
            first_wait: None,
        }
    }

    pub(super) fn me(&mut self) -> &mut Thread {
        &mut self.threads[self.current]
    }

    pub(super) fn known_object(&self, id: &Id) -> Option<usize> {
        let id = id.get();
        self.objects.iter().position(|object| object.id == id)
    }

    pub(super) fn object(&mut self, id: &Id) -> usize {
        self.known_object(id).unwrap_or_else(|| {
            self.objects.push(Object::default());
            let index = self.objects.len() - 1;
            self.objects[index].id = id.get();
            index
        })
    }

    /// Starts this thread's next event, and returns its number.
    pub(super) fn tick(&mut self) -> u16 {
        let me = self.current;
        let past = &mut self.me().past;
        // Saturating: a `Drop` may still run after the step limit.
        past.happened[me] = past.happened[me].saturating_add(1);
        past.scheduled[me] = past.happened[me];
        past.happened[me]
    }

    /// Logs the event that the last [`tick`](Self::tick) started.
    pub(super) fn record(&mut self, action: Action, object: Option<usize>, site: Option<Site>) {
        if self.phase == Phase::Aborted {
            return;
        }
        let event = Event {
            thread: self.current,
            action,
            object,
            site,
            clock: self.me().past.happened,
        };
        self.log.push(event);
    }

    pub(super) fn tick_and_record(&mut self, action: Action, object: Option<usize>, site: Site) {
        self.tick();
        self.record(action, object, Some(site));
    }

    pub(super) fn is_alone(&self) -> bool {
        let live = |thread: &&Thread| thread.status != Status::Done;
        self.threads.iter().filter(live).count() == 1
    }

    /// Whether no schedule could put an access to `object` on the other side of this thread's next.
    pub(super) fn has_to_itself(&self, object: usize) -> bool {
        let scheduled = &self.threads[self.current].past.scheduled;
        self.is_alone() && scheduled.covers(&self.objects[object].accessed)
    }

    /// Puts the event that is being made after the earlier writes to `object`.
    pub(super) fn order_read(&mut self, object: usize) {
        self.tick();
        let scheduled = &mut self.threads[self.current].past.scheduled;
        let object = &mut self.objects[object];
        scheduled.join(&object.written);
        object.accessed.join(scheduled);
    }

    /// Puts the event that is being made after all earlier accesses to `object`.
    pub(super) fn order_write(&mut self, object: usize) {
        self.tick();
        let scheduled = &mut self.threads[self.current].past.scheduled;
        let object = &mut self.objects[object];
        scheduled.join(&object.accessed);
        (object.accessed, object.written) = (*scheduled, *scheduled);
    }

    /// The ordering to run with, which under the audit may be weaker than the one written.
    pub(super) fn ordering(&self, site: Site, role: Role, order: Order) -> Order {
        match self.rules.weakening {
            Some((target, weaker)) if target == (OrderSite { site, role, order }) => weaker,
            _ => order,
        }
    }

    pub(super) fn note_ordering(&mut self, site: Site, role: Role, order: Order) {
        if self.rules.collects_sites && order != Order::Relaxed {
            self.sites.insert(OrderSite { site, role, order });
        }
    }

    /// Whether the thread would only queue, were it to run now.
    pub(crate) fn would_queue(&self, thread: usize) -> bool {
        let approaching = self.threads[thread].approaching;
        approaching.is_some_and(|mutex| self.objects[mutex].lock.is_held())
    }
}
