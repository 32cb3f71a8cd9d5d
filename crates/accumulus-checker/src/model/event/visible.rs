//! What is a step only once some thread has shown that it can tell the order.

use serde::{Deserialize, Serialize};

/// A saved schedule lists those that its steps include.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) enum Visible {
    /// Every change of the counts of an `Arc` of this type.
    ArcCounts(String),
    /// The drops of an `Arc` of this type.
    ArcDrops(String),
    /// The end of a thread's closure, before its thread-locals are dropped.
    ThreadEnds,
    /// The parks that std makes inside a channel or a scope.
    HiddenParks,
    /// Every yield and spin hint, since state outside the model may change between any two.
    Hints,
    /// All before which loom may switch threads. Only what is spurious in loom is then spurious.
    LoomPoints,
}

// How a file spells them.
const ARC_COUNTS: &str = "counts of Arc<";
const ARC_DROPS: &str = "drops of Arc<";
const THREAD_ENDS: &str = "the ends of threads";
const HIDDEN_PARKS: &str = "the parks in channels and scopes";
const HINTS: &str = "yields and spin hints";
const LOOM_POINTS: &str = "the points at which loom switches";

impl From<Visible> for String {
    fn from(visible: Visible) -> Self {
        match visible {
            Visible::ArcCounts(type_name) => format!("{ARC_COUNTS}{type_name}>"),
            Visible::ArcDrops(type_name) => format!("{ARC_DROPS}{type_name}>"),
            Visible::ThreadEnds => THREAD_ENDS.to_owned(),
            Visible::Hints => HINTS.to_owned(),
            Visible::LoomPoints => LOOM_POINTS.to_owned(),
            Visible::HiddenParks => HIDDEN_PARKS.to_owned(),
        }
    }
}

impl TryFrom<String> for Visible {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let type_name = |start| Some(text.strip_prefix(start)?.strip_suffix('>')?.to_owned());
        match &*text {
            THREAD_ENDS => Ok(Self::ThreadEnds),
            HINTS => Ok(Self::Hints),
            LOOM_POINTS => Ok(Self::LoomPoints),
            HIDDEN_PARKS => Ok(Self::HiddenParks),
            _ => (type_name(ARC_COUNTS).map(Self::ArcCounts))
                .or_else(|| type_name(ARC_DROPS).map(Self::ArcDrops))
                .ok_or_else(|| format!("`visible` has the unknown entry {text:?}")),
        }
    }
}
