//! What the runtime asks of loom and of shuttle.

pub(super) mod loom;
pub(super) mod schedulers;
pub(super) mod shuttle;

use super::rt::event::Order;

pub(crate) type Body = Box<dyn FnOnce() + Send>;

/// The stack of a model thread: the same as a std thread's.
const STACK_BYTES: usize = 2 << 20;

/// Which store a load reads.
#[derive(Clone, Copy)]
pub(crate) enum Pick {
    Newest,
    Numbered(usize),
    /// One of the last `remembered` stores. The runtime may still refuse it.
    Token {
        token: u64,
        remembered: usize,
        stale_reads: StaleReads,
    },
}

/// Which stale reads a search has to follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StaleReads {
    /// Every access is `SeqCst`, so every execution is also an interleaving.
    None,
    /// The search tries every schedule, so not those that another schedule gives as well.
    Unrepeated,
    All,
}

/// What an engine explores only once the model turns out to need it.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    /// The order of cell accesses, after a data race.
    RacyCells,
    /// The moment of each unlock, after a `try_lock`.
    VisibleUnlocks,
    /// Stale reads, after an access that is weaker than `SeqCst`.
    WeakMemory,
    /// The order of an `Arc`'s clones and drops, after a thread could tell it.
    VisibleCounts,
}

/// A set of [`Need`]s.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Met(u8);

impl Met {
    const NONE: Self = Self(0);

    const fn with(self, need: Need) -> Self {
        Self(self.0 | 1 << need as u8)
    }

    fn has(self, need: Need) -> bool {
        self.with(need) == self
    }
}

/// One execution's engine. Any call but `unpark` and `abandon` may run other threads.
pub(crate) trait Engine {
    fn max_threads(&self) -> usize;
    fn spawn(&self, body: Body);
    fn park(&self);
    fn unpark(&self, _thread: usize) {}
    /// The current thread spins and has seen nothing new.
    fn idle(&self);
    /// The rest of this execution is of no interest.
    fn abandon(&self);

    fn quiet_step(&self) {}
    fn conflict(&self, object: usize);
    /// A conflict if `need` is met, and a quiet step otherwise. Returns which.
    fn conflict_if(&self, need: Need, object: usize) -> bool {
        let is_met = self.is_met(need);
        if is_met {
            self.conflict(object);
        } else {
            self.quiet_step();
        }
        is_met
    }
    fn is_met(&self, need: Need) -> bool;
    /// If `need` is not met, throws this execution away and starts the search again.
    fn require(&self, need: Need);

    /// `is_settled`: there is nothing to choose.
    fn load(&self, object: usize, acquires: bool, is_settled: bool) -> Pick;
    fn store(&self, object: usize, token: u64, order: Order);
    /// The write of a read-modify-write. No other thread runs between its load and this.
    fn finish_modify(&self, _object: usize, _token: u64, _order: Order) {}
    fn fence(&self, _acquires: bool, _releases: bool) {}

    /// In a replay, whether this thread's next step is a spurious one.
    fn replays_spurious(&self) -> Option<bool> {
        None
    }
    fn choose(&self, _options: usize) -> usize {
        unreachable!("only the depth-first search chooses")
    }
}
