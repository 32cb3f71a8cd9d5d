//! Who is who: the identity of an atomic, a cell, a lock, a condition variable or an `Arc`.

use std::fmt::Arguments;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::cells::Accesses;
use super::clock::Clock;
use super::history::History;
use super::locks::Lock;

/// An identity that survives a move. It is given on first use, so that `new` can be `const`.
#[derive(Debug, Default)]
pub(crate) struct Id(AtomicU64);

impl Id {
    pub(crate) const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub(super) fn get(&self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        // Relaxed: the ids only have to differ, and to be agreed on by checks that share a static.
        let assign = |id| (id == 0).then(|| NEXT.fetch_add(1, Relaxed));
        let _ = self.0.try_update(Relaxed, Relaxed, assign);
        self.0.load(Relaxed)
    }

    /// The same identity, for another handle to the object.
    pub(crate) fn share(&self) -> Self {
        Self(AtomicU64::new(self.get()))
    }

    /// Names the object in a counterexample.
    pub(crate) fn name(&self, name: Arguments<'_>) {
        super::describing(|labels, _| labels.objects.push((self.get(), name.to_string())));
    }
}

/// What one execution knows of an object. Only the part for its kind is used.
#[derive(Default)]
pub(crate) struct Object {
    pub(crate) id: u64,
    pub(crate) history: History,
    pub(super) cell: Accesses,
    pub(super) lock: Lock,
    pub(super) waiters: Vec<usize>,
    /// What an `Arc`'s owners did before they dropped it.
    pub(super) dropped: Clock,
    /// What was scheduled before the last write, and before every access.
    pub(super) written: Clock,
    pub(super) accessed: Clock,
}
