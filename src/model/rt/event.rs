//! The log of one execution. An event is `Copy` and holds no text, so keeping it costs little.

use std::fmt;
use std::panic::Location;
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};

use super::clock::Clock;
use super::locks::Mode;

pub(crate) type Site = &'static Location<'static>;

/// [`Ordering`], but sortable from the weakest. A `Relaxed` fence is one that was taken out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Order {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Order {
    pub(crate) fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    pub(crate) fn releases(self) -> bool {
        self >= Self::Release
    }
}

impl From<Ordering> for Order {
    fn from(order: Ordering) -> Self {
        match order {
            Ordering::Relaxed => Self::Relaxed,
            Ordering::Acquire => Self::Acquire,
            Ordering::Release => Self::Release,
            Ordering::AcqRel => Self::AcqRel,
            _ => Self::SeqCst,
        }
    }
}

/// What an ordering in the source is an argument of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Load,
    Store,
    Modify,
    FailedExchange,
    Fence,
}

/// One ordering, as it is written in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct OrderSite {
    pub(crate) site: Site,
    pub(crate) role: Role,
    pub(crate) order: Order,
}

/// A read of an atomic. Stores are numbered for each atomic, and 0 is its initial value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Read {
    pub(crate) store: usize,
    pub(crate) value: u64,
    /// Whether a newer store had been made.
    pub(crate) stale: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Atomic {
        method: &'static str,
        order: Order,
        read: Option<Read>,
        written: Option<u64>,
    },
    Fence(Order),
    /// A call on an `Arc` or a `Weak`, and the counts after it.
    Count {
        method: &'static str,
        strong: usize,
        weak: usize,
    },
    CellRead,
    CellWrite,
    Lock(Mode),
    LockBusy,
    LockWait,
    Unlock,
    Wait,
    Wake,
    Notify,
    Spurious,
    Spawn,
    JoinWait(usize),
    Join(usize),
    Exit,
    Note,
    /// What came before only set the scene.
    EndOfPrologue,
    /// What follows only gathers the final value.
    Epilogue,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub(crate) thread: usize,
    pub(crate) action: Action,
    pub(crate) object: Option<usize>,
    pub(crate) site: Option<Site>,
    /// What happens before it, itself included.
    pub(crate) clock: Clock,
}

impl Event {
    pub(crate) fn read(&self) -> Option<Read> {
        match self.action {
            Action::Atomic { read, .. } => read,
            _ => None,
        }
    }

    pub(crate) fn is_stale(&self) -> bool {
        self.read().is_some_and(|read| read.stale)
    }

    pub(crate) fn is_store(&self) -> bool {
        matches!(
            self.action,
            Action::Atomic {
                written: Some(_),
                ..
            }
        )
    }

    fn step(&self, object: Option<usize>) -> Step {
        let kind = match self.action {
            Action::Atomic { written: None, .. } => Kind::Load,
            Action::Atomic { read: None, .. } => Kind::Store,
            Action::Atomic { .. } => Kind::Modify,
            Action::Fence(_) => Kind::Fence,
            Action::Count { .. } => Kind::Count,
            Action::CellRead => Kind::Read,
            Action::CellWrite => Kind::Write,
            Action::Lock(_) => Kind::Lock,
            Action::LockBusy | Action::LockWait | Action::JoinWait(_) | Action::Wait => Kind::Wait,
            Action::Unlock => Kind::Unlock,
            Action::Wake => Kind::Wake,
            Action::Notify => Kind::Notify,
            Action::Spurious => Kind::Spurious,
            Action::Spawn => Kind::Spawn,
            Action::Join(_) => Kind::Join,
            Action::Exit => Kind::Exit,
            Action::Note | Action::EndOfPrologue | Action::Epilogue => Kind::Note,
        };
        Step(
            self.thread,
            kind,
            object,
            self.read().map(|read| read.store),
        )
    }
}

/// `log` as it is saved. Objects are numbered by their first event, since the order in which
/// threads come upon them, while they wait for their turn, differs between engines.
pub(crate) fn schedule(log: &[Event]) -> Vec<Step> {
    let mut objects = Vec::new();
    let mut number = |object| {
        objects
            .iter()
            .position(|&known| known == object)
            .unwrap_or_else(|| {
                objects.push(object);
                objects.len() - 1
            })
    };
    log.iter()
        .map(|event| event.step(event.object.map(&mut number)))
        .collect()
}

/// One event of a saved schedule: its thread, its kind, its object, and the store that it reads.
///
/// It holds no source line and no ordering, so a schedule still fits when only those change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Step(
    pub(crate) usize,
    pub(crate) Kind,
    pub(crate) Option<usize>,
    pub(crate) Option<usize>,
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Load,
    Store,
    Modify,
    Fence,
    Count,
    Read,
    Write,
    Lock,
    Unlock,
    Wait,
    Wake,
    Notify,
    Spurious,
    Spawn,
    Join,
    Exit,
    Note,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(thread, kind, object, _) = self;
        write!(f, "{}", format!("{kind:?}").to_lowercase())?;
        if let Some(object) = object {
            write!(f, " of object {object}")?;
        }
        write!(f, " by thread {thread}")
    }
}
