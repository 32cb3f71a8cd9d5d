//! A replayed execution, put into words.

mod narrator;
pub(crate) mod source;

use serde::{Deserialize, Serialize};

use super::rt::fault::Crash;
use super::search::replay::Replay;
use narrator::Narrator;

/// One line of a counterexample.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Line {
    pub(crate) thread: usize,
    /// A method such as `load` or `lock`, or `note`.
    pub(crate) action: String,
    pub(crate) field: Option<String>,
    pub(crate) value: Option<String>,
    pub(crate) ordering: Option<String>,
    pub(crate) location: Option<String>,
    pub(crate) stale: bool,
    /// Whether it reads a later store.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) early: bool,
    /// The line whose write this one read.
    pub(crate) reads_from: Option<usize>,
}

pub(crate) struct Trace<T> {
    pub(crate) outcome: Option<T>,
    pub(crate) threads: Vec<String>,
    pub(crate) lines: Vec<Line>,
    /// How many lines come before the gathering of the final value.
    pub(crate) before_epilogue: usize,
    /// What is wrong, and how many lines it takes to show it.
    pub(crate) race: Option<(String, usize)>,
    /// A deadlock, a hang or a panic.
    pub(crate) crash: Option<String>,
    /// A use after free, or a leak.
    pub(crate) memory_fault: Option<String>,
}

impl<T> Trace<T> {
    pub(crate) fn new(
        Replay {
            state,
            outcome,
            shown,
        }: Replay<'_, T>,
    ) -> Self {
        let narrator = Narrator::new(state, shown);
        let sentence = |is_of_memory: bool| {
            let crash = state.crash.as_ref()?;
            let matches = matches!(crash, Crash::UseAfterFree(_) | Crash::Leak(..)) == is_of_memory;
            matches.then(|| narrator.explain(crash))?
        };
        Self {
            outcome,
            threads: (0..state.threads.len())
                .map(|thread| narrator.thread(thread))
                .collect(),
            lines: narrator.lines(),
            before_epilogue: narrator.before_epilogue(),
            race: narrator.race(),
            crash: sentence(false),
            memory_fault: sentence(true),
        }
    }
}
