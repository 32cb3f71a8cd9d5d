//! What a search found, and how far it got.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::load_buffering::Cycles;
use crate::model::event::order::OrderSite;
use crate::model::event::schedule::Schedule;
use crate::model::rt::fault::{Assumption, Bound, Limit};
use crate::model::rt::memory::fault::MemoryFault;
use crate::model::rt::rules::{MAX_UNROLLING, Refinement, Rules};

/// What an execution can be evidence of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wrong {
    Race,
    /// A deadlock, a hang or a panic.
    Crash,
    /// A use after free, or a leak.
    Memory,
    /// Its outcome violates the claim with this number.
    Claim(u32),
}

/// How hard an execution is to read. The least is the shortest counterexample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cost {
    pub(crate) reads_ahead: bool,
    pub(crate) accesses: usize,
    pub(crate) stale_reads: usize,
    pub(crate) switches: usize,
}

/// The simplest execution so far that shows something.
#[derive(Clone, Debug)]
pub(crate) struct Witness {
    pub(crate) cost: Cost,
    /// The most readable order first, and then the one that ran, in case the order matters.
    pub(crate) schedules: [Schedule; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    /// Runs in which every thread ended, or that crashed. For the graph engine, complete graphs.
    pub(crate) complete: u64,
    /// Runs that stopped a thread in a loop, or that the memory model cut short.
    pub(crate) blocked: u64,
    /// Runs with load buffering.
    pub(crate) buffered: u64,
    /// Runs beside the search: to test an assumption, or to look at cheap executions first.
    pub(crate) reruns: u64,
    /// Runs that left threads which can never be freed.
    pub(crate) crashes: u64,
}

impl Counts {
    pub(crate) fn runs(&self) -> u64 {
        self.complete + self.blocked + self.buffered
    }

    pub(super) fn count_as_reruns(&mut self) {
        *self = Self {
            reruns: self.reruns + self.runs(),
            crashes: self.crashes,
            ..Self::default()
        };
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.complete += other.complete;
        self.blocked += other.blocked;
        self.buffered += other.buffered;
        self.reruns += other.reruns;
        self.crashes += other.crashes;
    }
}

pub(crate) struct Found<T> {
    pub(crate) counts: Counts,
    /// With the claims that each violates.
    pub(crate) outcomes: BTreeMap<T, u32>,
    pub(crate) witnesses: BTreeMap<Wrong, Witness>,
    pub(crate) limit: Option<Limit>,
    pub(crate) bounds: BTreeSet<Bound>,
    pub(crate) assumptions: BTreeSet<Assumption>,
    pub(crate) sites: BTreeSet<OrderSite>,
    /// The loops in which a thread was stopped.
    pub(super) loops: BTreeSet<u64>,
    pub(super) cycles: Cycles,
    /// See [`Plan::known_waits`](super::plan::Plan::known_waits).
    pub(super) known_waits: FxHashSet<u64>,
    /// See [`Plan::reordered`](super::plan::Plan::reordered).
    pub(super) reordered: FxHashSet<u64>,
    pub(crate) saw_access: bool,
    /// Whether two threads ever used one object.
    pub(crate) saw_sharing: bool,
    /// Whether a model `UnsafeCell` was used, and an atomic that holds a pointer.
    pub(crate) saw_raw_cell: bool,
    pub(crate) saw_pointer: bool,
    /// Whether a thread took a step inside a model type's `Debug`.
    pub(crate) saw_debug: bool,
    pub(crate) threads: usize,
    /// The events in its longest execution.
    pub(super) most_steps: usize,
}

impl<T> Default for Found<T> {
    fn default() -> Self {
        Self {
            counts: Counts::default(),
            outcomes: BTreeMap::new(),
            witnesses: BTreeMap::new(),
            limit: None,
            bounds: BTreeSet::new(),
            assumptions: BTreeSet::new(),
            sites: BTreeSet::new(),
            loops: BTreeSet::new(),
            cycles: Cycles::default(),
            known_waits: FxHashSet::default(),
            reordered: FxHashSet::default(),
            saw_access: false,
            saw_sharing: false,
            saw_raw_cell: false,
            saw_pointer: false,
            saw_debug: false,
            threads: 0,
            most_steps: 0,
        }
    }
}

impl<T: Ord> Found<T> {
    /// Whether there is a data race, a crash or a memory fault.
    pub(crate) fn is_faulty(&self) -> bool {
        self.witnesses
            .keys()
            .any(|wrong| !matches!(wrong, Wrong::Claim(_)))
    }

    /// The first limit is kept, except that one which says more replaces one which says less.
    pub(crate) fn note_limit(&mut self, limit: Limit) {
        let weight = |limit: &Limit| match limit {
            Limit::History(_) => 0,
            Limit::HiddenState(_) => 2,
            Limit::HiddenThreadLocal(_) => 3,
            _ => 1,
        };
        if self
            .limit
            .as_ref()
            .is_none_or(|old| weight(old) < weight(&limit))
        {
            self.limit = Some(limit);
        }
    }

    pub(super) fn offer(&mut self, wrong: Wrong, witness: Witness) {
        if self
            .witnesses
            .get(&wrong)
            .is_none_or(|best| witness.cost < best.cost)
        {
            self.witnesses.insert(wrong, witness);
        }
    }

    /// Takes in a later part of the same search.
    pub(super) fn merge(&mut self, later: Self) {
        self.counts.add(later.counts);
        self.outcomes.extend(later.outcomes);
        (later.witnesses.into_iter()).for_each(|(wrong, witness)| self.offer(wrong, witness));
        later
            .limit
            .into_iter()
            .for_each(|limit| self.note_limit(limit));
        self.bounds.extend(later.bounds);
        self.assumptions.extend(later.assumptions);
        self.sites.extend(later.sites);
        self.loops.extend(later.loops);
        self.cycles.merge(later.cycles);
        self.saw_access |= later.saw_access;
        self.saw_sharing |= later.saw_sharing;
        self.saw_raw_cell |= later.saw_raw_cell;
        self.saw_pointer |= later.saw_pointer;
        self.saw_debug |= later.saw_debug;
        self.most_steps = self.most_steps.max(later.most_steps);
        self.threads = self.threads.max(later.threads);
    }

    /// Takes in what another search of the same model saw, and nothing of how far that one got.
    pub(super) fn take_evidence(&mut self, mut other: Self) {
        other.counts.count_as_reruns();
        (other.limit, other.bounds) = (None, BTreeSet::new());
        self.merge(other);
    }

    /// If every run stopped a thread and none hung, the loops were making progress together.
    pub(super) fn more_unrolling(&mut self, rules: &Rules) -> Option<Refinement> {
        if self.counts.complete > 0 || self.limit.is_some() || self.is_faulty() {
            return None;
        }
        let more = |&key| (key, 2 * rules.unrolling(key) + 8);
        let loops: Vec<_> = self.loops.iter().map(more).collect();
        if loops
            .iter()
            .any(|&(_, unrolling)| unrolling > MAX_UNROLLING)
        {
            self.limit = Some(Limit::LongLoop);
            return None;
        }
        (!loops.is_empty()).then_some(Refinement::Unrolling(loops))
    }
}

impl From<&MemoryFault> for Wrong {
    fn from(fault: &MemoryFault) -> Self {
        match fault {
            MemoryFault::Race(..) => Self::Race,
            MemoryFault::Freed(..) | MemoryFault::Null(_) => Self::Memory,
            MemoryFault::Fatal(..) => Self::Crash,
        }
    }
}
