//! What is the same for every execution of a search, and what makes a search start again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::instrument::Instrument;
use super::pulse::Pulse;
use crate::model::event::order::{Order, OrderSite};
use crate::model::event::visible::Visible;

/// The most events for which a loop is followed only because no execution has left it.
pub(crate) const MAX_UNROLLING: usize = 5_000;

/// The most events in one execution.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MaxSteps(pub(crate) usize);

impl MaxSteps {
    /// As many as an event's id can count, with room to spare.
    pub(crate) const UNLIMITED: Self = Self(1 << 31);
}

impl Default for MaxSteps {
    fn default() -> Self {
        Self(1_000_000)
    }
}

/// For how long a thread that could run may be stalled while time passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Timing {
    /// For any time. So every timeout may run out at any moment.
    #[default]
    AnyStall,
    /// For at most this long. A longer timeout runs out only when no other thread can run, so one
    /// that only guards against a hang does not fire.
    MaxStall(Duration),
    /// No timeout ever runs out, as in loom. A sleep is a yield.
    NoTimeouts,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    pub(crate) pulse: Pulse,
    pub(crate) instrument: Option<&'static dyn Instrument>,
    pub(crate) max_steps: MaxSteps,
    /// One ordering of the source, and the weaker one to run in its place.
    pub(crate) weakening: Option<(OrderSite, Order)>,
    pub(crate) collects_sites: bool,
    pub(crate) tries_spurious: bool,
    /// Whether a bounded search leaves out the stale reads and spurious returns that cost a
    /// preemption. loom has none of them.
    pub(crate) keeps_to_free_picks: bool,
    pub(crate) tries_load_buffering: bool,
    pub(crate) reports_leaks: bool,
    pub(crate) timing: Timing,
    pub(crate) has_preemption_bound: bool,
    /// Whether it costs a preemption to go on after a yield while another thread could run.
    pub(crate) yields_give_way: bool,
    /// Whether threads may still wait when the first has ended.
    pub(crate) allows_detached: bool,
    /// Whether no execution may run on OS threads.
    pub(crate) avoids_real_threads: bool,
    /// A panic whose message has one of these ends its thread, and is no failure.
    pub(crate) expected_panics: Vec<String>,

    /// For each loop that can end by itself, for how many more events it may repeat.
    pub(crate) unrolling: BTreeMap<u64, usize>,
    /// For each place from which more than one call in a row may end for no reason, how many.
    pub(crate) spurious_runs: BTreeMap<u64, usize>,
    /// Whether each thread may have a weak exchange fail, and not only one of them.
    pub(crate) fails_in_each_thread: bool,
    /// What is a step only because some thread can tell its order.
    pub(crate) visible: BTreeSet<Visible>,
    /// Whether every execution runs on OS threads, since only those unwind apart.
    pub(crate) needs_real_threads: bool,
    /// Whether every count of every `Arc` is a step, as in schedules that name none.
    pub(crate) counts_all_visible: bool,
    /// Whether some atomic access is weaker than `SeqCst`.
    pub(crate) has_weak_access: bool,
    /// Whether some load could read a later store, so that each thread's histories are kept.
    pub(crate) has_load_buffering: bool,
    /// Whether the threads share state outside the model, so that the order of running matters.
    pub(crate) has_hidden_state: bool,
}

/// Something that a search assumed, and that an execution has disproved. Since the rules decide
/// which graphs there are, the search starts again under better ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Refinement {
    /// These loops repeat for this many events and then end.
    Unrolling(Vec<(u64, usize)>),
    Visible(Visible),
    SpuriousRun(u64, usize),
    FailsInEachThread,
    NeedsRealThreads,
    #[cfg_attr(not(feature = "check"), expect(dead_code))]
    WeakAccess,
    LoadBuffering,
    HiddenState,
    /// The user's code has swapped its imports, so hooks would see inside the model types.
    NoInstrument,
}

impl Rules {
    pub(crate) fn refine(&mut self, refinement: Refinement) {
        match refinement {
            Refinement::Unrolling(loops) => self.unrolling.extend(loops),
            Refinement::SpuriousRun(key, length) => _ = self.spurious_runs.insert(key, length),
            Refinement::FailsInEachThread => self.fails_in_each_thread = true,
            Refinement::NeedsRealThreads => self.needs_real_threads = true,
            Refinement::Visible(what) => drop(self.visible.insert(what)),
            Refinement::WeakAccess => self.has_weak_access = true,
            Refinement::NoInstrument => self.instrument = None,
            Refinement::LoadBuffering => self.has_load_buffering = true,
            Refinement::HiddenState => {
                self.has_hidden_state = true;
                self.visible.insert(Visible::Hints);
            }
        }
    }

    #[inline]
    pub(crate) fn has_points_of_loom(&self) -> bool {
        self.visible.contains(&Visible::LoomPoints)
    }

    pub(crate) fn unrolling(&self, key: u64) -> usize {
        self.unrolling.get(&key).copied().unwrap_or(0)
    }
}
