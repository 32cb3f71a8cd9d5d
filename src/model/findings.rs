//! What a search found, and how far it got.

use std::collections::{BTreeMap, BTreeSet};

use super::engine::loom::HISTORY;
use super::rc11;
use super::rt::event::{Action, Event, OrderSite, Step, schedule};
use super::rt::execution::{Execution, MAX_STEPS};
use super::rt::spins::MOST_SPIN_REPEATS;

/// Something that is wrong whatever the outcome.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The two events of the log that race.
    Race(usize, usize),
    Deadlock,
    Panic {
        thread: usize,
        message: String,
        site: Option<String>,
    },
}

/// Why a search says nothing of some executions.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Limit {
    #[error("the time ran out before the search finished")]
    Time,
    #[error(
        "an execution passed {MAX_STEPS} steps: a loop never ends, or waits without `spin_loop`"
    )]
    Steps,
    #[error("loom's history of {HISTORY} stores an atomic overflowed, so old values went unread")]
    History,
    #[error(
        "a loop spins over {MOST_SPIN_REPEATS} times and then ends by itself: shorten it for the check"
    )]
    FiniteLoop,
    #[error("too many threads: this engine runs {0}, the first one included")]
    Threads(usize),
    #[error("an execution hung: it loops or blocks on something that is not a model type")]
    Hang,
    #[error("the model is not deterministic: the same schedule ran differently")]
    Nondeterministic,
    #[error("the engine failed: {0}")]
    Engine(String),
    #[error("the search stopped at the first violation")]
    FirstViolation,
}

/// Executions that a finished search left out on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(crate) enum Bound {
    #[error("a preemption bound of {0}")]
    Preemptions(u8),
    #[error("a spin loop is varied only until a turn repeats")]
    Spins,
    #[error("`notify_one` wakes only the longest waiter")]
    Waiters,
}

/// How hard an execution is to read: its accesses, its stale reads, and its thread switches.
pub(crate) type Cost = (usize, usize, usize);

/// The simplest execution so far that shows something.
#[derive(Clone, Debug)]
pub(crate) struct Witness {
    pub(crate) cost: Cost,
    pub(crate) schedule: Vec<Step>,
}

pub(crate) struct Findings<T> {
    pub(crate) executions: u64,
    pub(crate) outcomes: BTreeMap<T, Witness>,
    pub(crate) race: Option<Witness>,
    /// A deadlock or a panic.
    pub(crate) crash: Option<Witness>,
    pub(crate) limit: Option<Limit>,
    pub(crate) bounds: BTreeSet<Bound>,
    pub(crate) sites: BTreeSet<OrderSite>,
    pub(crate) saw_access: bool,
    /// Whether two threads ever used one object.
    pub(crate) saw_sharing: bool,
    pub(crate) threads: usize,
}

impl<T> Default for Findings<T> {
    fn default() -> Self {
        Self {
            executions: 0,
            outcomes: BTreeMap::new(),
            race: None,
            crash: None,
            limit: None,
            bounds: BTreeSet::new(),
            sites: BTreeSet::new(),
            saw_access: false,
            saw_sharing: false,
            threads: 0,
        }
    }
}

impl<T: Ord> Findings<T> {
    /// Takes in a finished execution. The memory model is asked only if it would change something.
    pub(super) fn add(&mut self, execution: &mut Execution, outcome: Option<T>) {
        self.executions += 1;
        let log = &execution.log;
        let mut allowed = None;
        let mut is_allowed = || *allowed.get_or_insert_with(|| rc11::allows(log));
        // Even a discarded execution shows that the real ones beside it were cut short.
        if self.limit.is_none() || execution.limit != Some(Limit::History) {
            let limit = execution.limit.take();
            let limit = limit.filter(|limit| *limit != Limit::Steps || begins_possibly(log));
            self.limit = limit.or(self.limit.take());
        }
        if execution.is_discarded {
            return;
        }
        self.bounds.append(&mut execution.bounds);
        self.sites.append(&mut execution.sites);
        self.threads = self.threads.max(execution.threads.len());
        if !self.saw_sharing {
            let accesses = || log.iter().filter(|event| event.object.is_some());
            let shares =
                |a: &Event| accesses().any(|b| a.object == b.object && a.thread != b.thread);
            let is_fence = |event: &Event| matches!(event.action, Action::Fence(_));
            self.saw_access |= accesses().next().is_some() || log.iter().any(is_fence);
            self.saw_sharing = accesses().any(shares);
        }

        let mut improve = |best: Option<&Witness>, shown: &[Event]| {
            let cost = cost(shown);
            (best.is_none_or(|best| cost < best.cost) && is_allowed()).then(|| Witness {
                cost,
                schedule: schedule(log),
            })
        };
        for fault in &execution.faults {
            let (best, shown) = match fault {
                Fault::Race(_, second) => (&mut self.race, &log[..=*second]),
                Fault::Deadlock | Fault::Panic { .. } => (&mut self.crash, &log[..]),
            };
            if let Some(witness) = improve(best.as_ref(), shown) {
                *best = Some(witness);
            }
        }
        if let Some(outcome) = outcome
            && let Some(witness) = improve(self.outcomes.get(&outcome), log)
        {
            self.outcomes.insert(outcome, witness);
        }
    }
}

/// A loop that never ends may be an impossible execution's, and that shows early if at all.
fn begins_possibly(log: &[Event]) -> bool {
    rc11::allows(&log[..log.len().min(200)])
}

fn cost(log: &[Event]) -> Cost {
    let shown = || {
        log.iter()
            .filter(|event| event.object.is_some() || event.action == Action::Spurious)
    };
    let switches = shown()
        .zip(shown().skip(1))
        .filter(|(a, b)| a.thread != b.thread);
    (
        shown().count(),
        shown().filter(|event| event.is_stale()).count(),
        switches.count(),
    )
}
