//! What to search, and for how long.

use std::num::NonZero;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::progress::Observer;
use crate::model::engine::bounded::Budget;
use crate::model::rt::fault::Bound;
use crate::model::rt::rules::Rules;

pub(crate) type ModelFn<T> = Arc<dyn Fn() -> T + Send + Sync>;
/// Sets bit `n` if the outcome violates claim `n`.
pub(crate) type Classifier<T> = Arc<dyn Fn(&T) -> u32 + Send + Sync>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Strategy {
    Graph,
    Bounded(Budget),
    Random {
        runs: u64,
        seed: u64,
    },
    /// It has no bound, since loom's own skips executions within it.
    Loom,
    DepthFirst {
        preemptions: Option<u8>,
    },
    Pct {
        schedules: u64,
        seed: u64,
    },
}

impl Strategy {
    /// The search of everything within `budget`.
    pub(crate) fn within(budget: Budget) -> Self {
        match budget == Budget::default() {
            true => Self::Graph,
            false => Self::Bounded(budget),
        }
    }

    /// `None` unless it is a search of our own.
    pub(super) fn budget(&self) -> Option<Budget> {
        match *self {
            Self::Graph => Some(Budget::default()),
            Self::Bounded(budget) => Some(budget),
            _ => None,
        }
    }

    /// What it leaves out on purpose.
    pub(super) fn bounds(&self) -> impl Iterator<Item = Bound> {
        let (preemptions, stale_reads) = match *self {
            Self::Bounded(budget) => (budget.preemptions, budget.stale_reads),
            Self::DepthFirst { preemptions } => (preemptions, None),
            _ => (None, None),
        };
        (preemptions.map(Bound::Preemptions).into_iter()).chain(stale_reads.map(Bound::StaleReads))
    }
}

/// What follows a search that has passed, to vary state that the checker cannot see.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FollowUp {
    /// Nothing. That is for a program that has no such state.
    Nothing,
    /// Other orders of conflicting steps. That takes about as long as the search.
    #[default]
    Orders,
    /// The schedules that loom would run, in its order. They take nearly as long as loom does, and get
    /// the limits on time and executions anew. If some are left, `Orders` follows.
    LoomSchedules {
        /// A number asks for only so many. With `None`, a check that cannot run all is inconclusive.
        most: Option<u64>,
        /// As loom's. They end at the first that has more, since loom gives up there.
        max_branches: usize,
    },
}

pub(crate) struct Plan<T> {
    pub(crate) strategy: Strategy,
    pub(crate) deadline: Instant,
    pub(crate) most_executions: u64,
    pub(crate) workers: usize,
    pub(crate) rules: Rules,
    pub(crate) classify: Option<Classifier<T>>,
    pub(crate) stops_at_violation: bool,
    /// Whether it goes on to the end after a violation, to judge the other claims.
    pub(crate) keeps_going: bool,
    /// Whether the cheap executions are looked at first, beside the search.
    pub(crate) has_scout: bool,
    /// Whether it falls back on bounds, and then on random executions with this seed.
    pub(crate) deepens: bool,
    pub(crate) seed: u64,
    pub(crate) allows_hidden_state: bool,
    pub(crate) follow_up: FollowUp,
    /// The loops that have had their long solo run, in an earlier attempt at this search.
    pub(crate) known_waits: FxHashSet<u64>,
    /// The graphs that have been run in other orders, in an earlier attempt at this search.
    pub(crate) reordered: FxHashSet<u64>,
    /// Whether the type of the outcomes has only one value.
    pub(crate) has_one_outcome: bool,
    /// Whether an earlier search has tested what is taken for granted. Only loops are then tested
    /// again, and briefly, since other rules may have other steps look like one.
    pub(crate) is_follow_up: bool,
    /// Whether to run some graphs again, to find state that the checker cannot see.
    pub(crate) seeks_hidden_state: bool,
    /// Whether an outcome may depend on more of its graph than the values that were read.
    pub(crate) needs_every_graph: bool,
    pub(crate) observer: Option<Observer>,
    /// That of loom's schedules.
    pub(crate) loom_observer: Option<Observer>,
}

impl<T> Plan<T> {
    pub(crate) fn new(strategy: Strategy, deadline: Instant) -> Self {
        Self {
            strategy,
            deadline,
            most_executions: u64::MAX,
            workers: 1,
            rules: Rules::default(),
            classify: None,
            stops_at_violation: false,
            keeps_going: true,
            has_scout: false,
            deepens: false,
            seed: 0,
            allows_hidden_state: false,
            follow_up: FollowUp::default(),
            known_waits: FxHashSet::default(),
            reordered: FxHashSet::default(),
            has_one_outcome: false,
            is_follow_up: false,
            seeks_hidden_state: false,
            needs_every_graph: true,
            observer: None,
            loom_observer: None,
        }
    }
}

pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

impl<T> Clone for Plan<T> {
    fn clone(&self) -> Self {
        Self {
            strategy: self.strategy.clone(),
            rules: self.rules.clone(),
            known_waits: self.known_waits.clone(),
            reordered: self.reordered.clone(),
            classify: self.classify.clone(),
            observer: self.observer.clone(),
            loom_observer: self.loom_observer.clone(),
            ..*self
        }
    }
}
