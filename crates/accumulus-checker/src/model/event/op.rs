//! What a thread asks for. Every stand-in type is made of these few operations.

use std::cell::Cell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::id::{ObjectId, ThreadId};
use super::order::{Order, Site};

/// What an operation does with the value that it finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Read,
    Write(u64),
    /// The thread cannot go on with this value.
    Wait,
}

/// Gives the effect from the value that is found and the operands. Since it is a plain function,
/// an engine can ask what another value would do without running user code.
pub(crate) type Rule = fn(u64, [u64; 2]) -> Effect;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Class {
    /// A load, a read-modify-write or a wait.
    Read(Rule),
    /// A load through `&mut`, which proves that every other access has happened before it.
    ReadExclusively,
    /// Writes the first operand.
    Store,
    Fence,
    /// Gives a number below the first operand.
    Choose,
    /// Gives 1 for a spurious failure or wake-up, and otherwise 0.
    Spurious,
    Spawn,
    Start,
    /// The first operand is the thread.
    Join,
    Exit,
    Note,
    /// Takes the place of a timed wait when no other thread can run. All that ran is its cause.
    Timeout,
}

/// What a thread that cannot go on is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Awaits {
    Nothing,
    /// A lock, which a thread that runs alone can take again and again.
    Lock,
    /// Something that only another thread can bring.
    News,
}

/// An operation before which loom may switch threads, by what it conflicts with there.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Point {
    /// Of an atomic. A write is a store or a read-modify-write, even one that fails.
    Load,
    Write,
    /// The function says whether the lock can be taken when its word has this value.
    Lock(fn(u64) -> bool),
    TryLock(fn(u64) -> bool),
    /// Of an `Arc`. A clone conflicts only with a look at the count.
    Clone,
    Count,
    /// It conflicts with the other receives on the channel whose object is its first operand.
    Receive,
    /// It conflicts with the other points of its object, or else with the join of its thread.
    Other,
}

/// The name of an event in a saved schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StepKind {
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
    Choose,
    Spawn,
    Join,
    Exit,
    Note,
    Timeout,
}

/// One kind of operation, such as `fetch_add` or `lock`.
#[derive(Debug)]
pub(crate) struct Method {
    /// What a trace calls it. If that is empty, it gets no line.
    pub(crate) name: &'static str,
    pub(crate) class: Class,
    /// `None` leaves it out of saved schedules. A replay then runs it as soon as it can.
    pub(crate) step: Option<StepKind>,
    /// The name and the step when it reads and does not write, where those differ.
    pub(crate) unwritten: Option<(&'static str, StepKind)>,
    pub(crate) awaits: Awaits,
    /// What follows "wait" in the trace of a thread that it blocks, if not "to" and its name.
    pub(crate) wait_phrase: Option<&'static str>,
    /// The ordering if it writes, and if it does not. The user gives those of an atomic.
    pub(crate) orders: (Order, Order),
    /// Whether the user gives the orderings, so that the audit may weaken them.
    pub(crate) is_audited: bool,
    /// Whether a race on it is undefined behaviour, so that the execution must stop before it.
    pub(crate) is_raw: bool,
    /// `None` if loom never switches before it, or lacks it.
    pub(crate) point: Option<Point>,
}

impl Method {
    pub(crate) const fn new(name: &'static str, step: StepKind, class: Class) -> Self {
        Self {
            name,
            step: Some(step),
            ..Self::hidden(class)
        }
    }

    /// One that is in no trace and no saved schedule.
    pub(crate) const fn hidden(class: Class) -> Self {
        Self {
            name: "",
            class,
            step: None,
            unwritten: None,
            awaits: Awaits::Nothing,
            wait_phrase: None,
            orders: (Order::Relaxed, Order::Relaxed),
            is_audited: false,
            is_raw: false,
            point: None,
        }
    }

    pub(crate) const fn ordered(self, if_written: Order, if_not: Order) -> Self {
        Self {
            orders: (if_written, if_not),
            ..self
        }
    }

    pub(crate) const fn or_else(self, name: &'static str, step: StepKind) -> Self {
        Self {
            unwritten: Some((name, step)),
            ..self
        }
    }

    pub(crate) const fn awaiting(self, awaits: Awaits) -> Self {
        Self { awaits, ..self }
    }

    pub(crate) const fn waits(self, phrase: &'static str) -> Self {
        Self {
            wait_phrase: Some(phrase),
            ..self
        }
    }

    pub(crate) const fn audited(self) -> Self {
        Self {
            is_audited: true,
            ..self
        }
    }

    pub(crate) const fn at(self, point: Point) -> Self {
        Self {
            point: Some(point),
            ..self
        }
    }

    pub(crate) const fn plain(self) -> Self {
        self.ordered(Order::Plain, Order::Plain)
    }

    pub(crate) const fn raw(self) -> Self {
        Self {
            is_raw: true,
            ..self.plain()
        }
    }
}

/// One call of a method.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Op {
    pub(crate) method: &'static Method,
    /// `None` in a destructor, which has no caller's line.
    pub(crate) site: Option<Site>,
    pub(crate) object: Option<ObjectId>,
    pub(crate) operands: [u64; 2],
    pub(crate) orders: (Order, Order),
    /// Whether the thread offered to give way just before, as with `yield_now`.
    pub(crate) follows_hint: bool,
}

impl Op {
    #[inline]
    pub(crate) fn new(method: &'static Method, site: Option<Site>) -> Self {
        Self {
            method,
            site,
            object: None,
            operands: [0; 2],
            orders: method.orders,
            follows_hint: false,
        }
    }

    #[inline]
    pub(crate) fn with(self, operand: u64) -> Self {
        Self {
            operands: [operand, 0],
            ..self
        }
    }

    /// The object of an access.
    #[inline(always)]
    pub(crate) fn object(&self) -> ObjectId {
        self.object.expect("an access has an object")
    }

    /// The thread that a join waits for.
    #[inline]
    pub(crate) fn joined(&self) -> ThreadId {
        debug_assert!(matches!(self.method.class, Class::Join));
        ThreadId::from_bits(self.operands[0])
    }

    #[inline]
    pub(crate) fn effect(&self, found: u64) -> Effect {
        match self.method.class {
            Class::Read(rule) => rule(found, self.operands),
            _ => Effect::Read,
        }
    }

    /// Whether both come from one place in the code.
    #[inline]
    pub(crate) fn is_same_call(&self, other: &Self) -> bool {
        let address = |op: &Self| op.site.map(std::ptr::from_ref);
        std::ptr::eq(self.method, other.method)
            && (address(self) == address(other) || self.site == other.site)
    }

    /// Its file and line, for a message.
    pub(crate) fn place(&self) -> String {
        let place = |site: Site| format!("{}:{}", site.file(), site.line());
        self.site.map_or("a destructor".to_owned(), place)
    }

    /// A hash of the place in the code, which is the same in every process.
    #[inline]
    pub(crate) fn fingerprint(&self) -> u64 {
        /// Each is a site, a method and their hash. A file's path is slow to hash at every step.
        type Known = Cell<(usize, usize, u64)>;
        thread_local!(static KNOWN: [Known; 256] = const { [const { Cell::new((0, 0, 0)) }; 256] });

        let site = self.site.map_or(0, |it| std::ptr::from_ref(it).addr());
        let method = std::ptr::from_ref(self.method).addr();
        KNOWN.with(|known| {
            let slot = &known[(site ^ method) / 8 % known.len()];
            if (slot.get().0, slot.get().1) != (site, method) {
                let hash = FxBuildHasher.hash_one((self.site, self.method.name));
                slot.set((site, method, hash));
            }
            slot.get().2
        })
    }
}

/// Hashes two numbers into one.
#[inline]
pub(crate) fn mix(first: u64, second: u64) -> u64 {
    (first.rotate_left(23) ^ second)
        .wrapping_add(1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
