//! The states that a search has been in, so that it explores what follows each only once.
//!
//! Many orders of running give the same graph, as when two threads that share nothing go in either
//! order. A run that comes to a known state, and has spent no fewer preemptions, leaves no forks
//! from there on. The run that came first has left them all.
//!
//! But the runs that follow a state also show where a preemption *before* it is worth trying, and
//! that must reach every path to the state. So the marks of all runs are kept by the names of their
//! events, and each step of a path that ended so *watches* for its name. A name may be marked by a
//! run that has nothing to do with the path. That only tries a preemption in vain.
//!
//! The parts of a search share this. A part adds to it only as it rejoins, and sees only what was
//! there when it last did. So the timing of the workers changes nothing.

use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::path::{Place, Step};
use super::signature::{EventName, Hash, absorb};
use crate::model::rt::unpoisoned;

/// Past about this much, nothing more is remembered and no run is cut short.
const MOST_BYTES: usize = 2 << 30;

/// A state from which a run could have gone another way.
pub(super) struct Junction {
    /// The number of the next step.
    pub(super) at: usize,
    pub(super) state: Hash,
    pub(super) preemptions: u8,
}

impl Junction {
    fn key(&self, preemptions: u8) -> Hash {
        absorb(self.state, preemptions.into())
    }
}

#[derive(Default)]
struct Shared {
    /// How often a part has rejoined.
    round: u64,
    /// Each with the round in which it came.
    states: FxHashMap<Hash, u64>,
    marked: FxHashSet<EventName>,
    watchers: FxHashMap<EventName, Vec<Place>>,
    /// How many steps the watchers keep alive.
    steps: usize,
    /// It stays set even if a table shrinks, since the marks that were let go do not come back.
    is_full: bool,
}

impl Shared {
    fn bytes(&self) -> usize {
        let tables = size_of::<(Hash, u64)>() * self.states.capacity()
            + size_of::<EventName>() * self.marked.capacity()
            + size_of::<(EventName, Vec<Place>)>() * self.watchers.capacity();
        // A step keeps its whole segment alive, which measures about twice as much.
        tables + 2 * (size_of::<Step>() + size_of::<Place>()) * self.steps
    }
}

/// One part's.
#[derive(Default)]
pub(super) struct Visited {
    shared: Arc<Mutex<Shared>>,
    /// The round in which it last rejoined, and whether memory had run out by then.
    round: u64,
    is_full: bool,
    /// What it has found since.
    states: FxHashSet<Hash>,
    marked: FxHashSet<EventName>,
    ends: Vec<Place>,
}

impl Visited {
    /// For a part that is split off, just after this one has rejoined.
    pub(super) fn split(&self) -> Self {
        Self {
            shared: Arc::clone(&self.shared),
            round: self.round,
            is_full: self.is_full,
            ..Self::default()
        }
    }

    /// Remembers a run's junctions up to the first that is known, and returns the step of that one.
    pub(super) fn first_known(&mut self, junctions: &[Junction]) -> Option<usize> {
        if self.is_full || junctions.is_empty() {
            return None;
        }
        let shared = unpoisoned(&self.shared);
        for junction in junctions {
            let mut keys = (0..=junction.preemptions).map(|it| junction.key(it));
            let is_shared = |key| shared.states.get(&key).is_some_and(|&it| it <= self.round);
            if keys.any(|key| self.states.contains(&key) || is_shared(key)) {
                return Some(junction.at);
            }
            self.states.insert(junction.key(junction.preemptions));
        }
        None
    }

    pub(super) fn mark(&mut self, names: impl Iterator<Item = EventName>) {
        self.marked.extend(names);
    }

    /// Has the path that ends at a known state watch for marks.
    pub(super) fn watch(&mut self, end: Place) {
        self.ends.push(end);
    }

    /// Shares what this part has found. Returns the preemptions that have turned out worth trying.
    pub(super) fn rejoin(&mut self) -> Vec<Place> {
        let shared = &mut *unpoisoned(&self.shared);
        let was_full = shared.is_full;
        shared.round += 1;
        for state in self.states.drain() {
            shared.states.entry(state).or_insert(shared.round);
        }
        let mut due = Vec::new();
        for name in self.marked.drain() {
            due.extend(shared.watchers.remove(&name).into_iter().flatten());
            shared.marked.extend((!was_full).then_some(name));
        }
        for place in self.ends.drain(..).flat_map(Place::watch_path) {
            shared.steps += 1;
            match place.open_name() {
                // A part that had not heard that memory is full may watch for a mark that was let go.
                Some(name) if was_full || shared.marked.contains(&name) => due.push(place),
                Some(name) => shared.watchers.entry(name).or_default().push(place),
                None => {}
            }
        }
        shared.is_full |= shared.bytes() > MOST_BYTES;
        (self.round, self.is_full) = (shared.round, shared.is_full);
        due
    }
}
