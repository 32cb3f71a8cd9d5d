//! What can be wrong with an execution, and why a search may say nothing of some.

use serde::{Deserialize, Serialize};

use super::memory::fault::MemoryFault;
use crate::model::event::id::ThreadId;
use crate::model::event::order::Site;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Panic {
    pub(crate) thread: ThreadId,
    pub(crate) message: String,
    pub(crate) site: Option<String>,
}

/// Why an execution cannot go on. Its threads are left as they are, and never unwound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Crash {
    /// The next access would be undefined behaviour.
    Race,
    Deadlock,
    /// Some thread loops for ever, however the others run.
    Hang,
    Panic(Panic),
    /// This thread's next operation is on an object that has been dropped.
    UseAfterFree(ThreadId),
    /// An `Arc` of this type, made here, outlived the execution.
    Leak(&'static str, Option<Site>),
    /// It would do what the checker cannot follow. That is no fault, and a [`Limit`] says why.
    Refused,
    /// A fault in memory that is known by its address.
    Memory(MemoryFault),
}

/// Why a search says nothing of some executions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum Limit {
    #[error("the time ran out before the search finished")]
    Time,
    #[error("the limit of {0} executions was reached before the search finished")]
    Executions(u64),
    #[error("an execution passed {0} steps: a loop never ends, or `max_steps` is too low")]
    Steps(usize),
    #[error("loom's history of {0} stores per atomic overflowed, so old values went unread")]
    History(usize),
    #[error("a loop goes on for too long to follow, and may never end: shorten it for the check")]
    LongLoop,
    #[error("too many threads: this engine runs {0}, the first one included")]
    Threads(usize),
    #[error("loom gives up at an execution with more than {0} branches")]
    Branches(usize),
    #[error(
        "loom makes runs here that the memory model or std forbids, and those could lead it to more \
         schedules than can be tried. Use a lower preemption bound, or ask for a part of them, as \
         with ACCUMULUS_LOOM_SCHEDULES=10000"
    )]
    Guesses,
    #[error("an execution hung: it loops or blocks on something that is not a model type")]
    Hang,
    #[error(
        "the model is not deterministic: the same schedule ran differently. Look for the order of \
         a std `HashMap` or `HashSet` (use `accumulus::model::collections`), a clock, a random \
         number, a reused address, or state that outlives an execution"
    )]
    Nondeterministic,
    #[error(
        "the threads share state that the checker cannot see: {0} when they ran in another order \
         that the model types allow. Import every atomic, lock, `Arc`, cell and channel from \
         `accumulus::model`, not from `std`"
    )]
    HiddenState(String),
    #[error(
        "the threads depend on per-thread state that the checker cannot see: {0} on real threads. \
         Look for std's `thread_local!`, its `thread::current`, and the order of a std `HashMap` or \
         `HashSet`. `accumulus::model` has a stand-in for each"
    )]
    HiddenThreadLocal(String),
    #[error(
        "nothing orders the call of `UnsafeCell::get` at {0} and the access at {1}. If either \
         writes, that is a data race. Use `with` and `with_mut`, which say whether they do"
    )]
    RawCell(String, String),
    #[error(
        "the model object that is used at {0} was made outside this execution, and cannot be set \
         back for each. Make it inside the closure, or in a plain `static`, or in a `LazyLock`, \
         `OnceLock` or `thread_local!` from `accumulus::model`"
    )]
    OutsideObject(String),
    #[error(
        "a thread that the checker does not run has used a model object. Spawn with \
         `accumulus::model::thread`, and keep the work away from thread pools such as rayon's"
    )]
    OutsideThread,
    #[error("{0}")]
    Unsupported(String),
    #[error("one execution has too many alternatives to list")]
    TooWide,
    #[error("the engine failed: {0}")]
    Engine(String),
    #[error("the search stopped early, as it had found a violation")]
    FirstViolation,
}

impl Limit {
    /// Whether the executions that are left may still be explored.
    pub(crate) fn lets_search_go_on(&self) -> bool {
        matches!(
            self,
            Self::History(_) | Self::HiddenState(_) | Self::RawCell(..)
        )
    }
}

/// Executions that a finished search left out on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(crate) enum Bound {
    #[error("a preemption bound of {0}")]
    Preemptions(u8),
    #[error("a stale-read budget of {0}")]
    StaleReads(u8),
    #[error("a spin loop is varied only until a turn repeats")]
    Spins,
    #[error("the clock only ticks, or makes one leap as far as it may")]
    Clock,
    #[error("the allocator reused an address in only some runs, so some could not be repeated")]
    ReusedAddress,
    #[error("a hash map is walked in only one order")]
    HashOrder,
    #[error("a pointer from `UnsafeCell::get` is judged at that call, and not where it is used")]
    LentPointer,
    #[error("an `Arc` is left at the end, and only a static that may hold it makes that no leak")]
    HeldByStatic,
    #[error("{0}")]
    Unseen(&'static str),
    #[error("load buffering is possible, and some of it could not be followed")]
    LoadBuffering,
    #[error("state outside the model is varied only as far as the model's own steps vary it")]
    HiddenState,
    #[error("on this platform, races with the making of an object are not seen")]
    Platform,
    #[error("then {0} random executions")]
    AndSamples(u64),
}

/// What every search takes for granted, where an execution came upon it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(crate) enum Assumption {
    #[error("an execution has at most one run of spurious failures or wake-ups")]
    OneSpurious,
    #[error("a turn that calls `hint::wasted_turn` changes nothing")]
    WastedTurns,
    #[error("what orders the end of an object after its last use is unseen, as std's `Arc` is")]
    UnseenOrder,
    #[error("state outside the model does no harm in the orders of running that were not tried")]
    OrdersAlike,
    #[error("loom's own schedules were cut short at run {0}, and the rest would show nothing new")]
    LaterSchedules(u64),
}
