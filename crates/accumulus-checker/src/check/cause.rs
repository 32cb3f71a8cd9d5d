//! Why a search is no evidence, and what to try next.

use super::vocabulary::named_enum;
use crate::model::rt::fault::Limit;

named_enum! {
    /// Why a search is `partial`.
    pub enum Cause {
        /// The time ran out.
        Time = "time",
        /// The limit on executions was reached.
        Executions = "executions",
        /// One execution was too long to follow.
        Length = "length",
        /// The engine cannot run this model, or failed.
        Engine = "engine",
        /// A thread blocked or looped on something that is not a model type.
        Hang = "hang",
        /// The same schedule ran differently.
        Nondeterministic = "nondeterministic",
        /// The threads depend on state that the checker cannot see.
        HiddenState = "hidden-state",
        /// The threads never raced, or the outcomes do not bear on the claim.
        NothingToJudge = "nothing-to-judge",
        /// Another engine found what the graph engine did not.
        Disagreement = "disagreement",
        /// The search stopped at a violation.
        Violation = "violation",
    }
}

impl Cause {
    /// What to try next, where the note does not say.
    pub(crate) fn advice(self) -> Option<&'static str> {
        match self {
            Self::Time => Some(
                "Try a smaller size, a bound such as `.preemptions(2)`, or a longer `.timeout(..)`. \
                 An optimised build is several times faster: `cargo test --release`.",
            ),
            Self::Executions => Some(
                "Try a smaller size, a bound such as `.preemptions(2)`, or a higher \
                 `.max_executions(..)`.",
            ),
            Self::Length => {
                Some("Give the loop fewer turns in the check, or raise `.max_steps(..)`.")
            }
            Self::Hang => Some(
                "Import locks, channels and `thread` from `accumulus::model`, and put \
                 `hint::spin_loop()` in a loop that touches no model type.",
            ),
            _ => None,
        }
    }
}

/// A cause, and a sentence on it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Reason(pub Cause, pub String);

impl Reason {
    /// The time ran out.
    #[must_use]
    pub fn out_of_time() -> Self {
        Self::from(&Limit::Time)
    }
}

impl From<&Limit> for Reason {
    fn from(limit: &Limit) -> Self {
        let cause = match limit {
            Limit::Time => Cause::Time,
            Limit::Executions(_) => Cause::Executions,
            Limit::Steps(_) | Limit::Branches(_) | Limit::TooWide | Limit::LongLoop => {
                Cause::Length
            }
            Limit::History(_)
            | Limit::Guesses
            | Limit::Threads(_)
            | Limit::Engine(_)
            | Limit::Unsupported(_) => Cause::Engine,
            Limit::Hang => Cause::Hang,
            Limit::Nondeterministic => Cause::Nondeterministic,
            Limit::HiddenState(_)
            | Limit::HiddenThreadLocal(_)
            | Limit::RawCell(..)
            | Limit::OutsideObject(_)
            | Limit::OutsideThread => Cause::HiddenState,
            Limit::FirstViolation => Cause::Violation,
        };
        Self(cause, limit.to_string())
    }
}
