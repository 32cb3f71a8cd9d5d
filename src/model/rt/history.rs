//! The stores to one atomic, and which of them a thread may still read.

use super::atomics::Notation;
use super::clock::Clock;

#[derive(Clone, Copy, Default)]
pub(crate) struct Store {
    pub(super) value: u64,
    /// What the engine stores in the value's place, so that a load names the store that it read.
    pub(super) token: u64,
    /// What an acquiring read of it acquires.
    pub(super) released: Clock,
    /// What happens before it.
    pub(super) clock: Clock,
    /// For each thread, the first event that wrote or read it.
    pub(super) seen: Clock,
    /// Whether a read-modify-write has read it. No second one can.
    pub(super) is_modified: bool,
}

/// Stores in the order in which they ran. The first is the initial value.
#[derive(Default)]
pub(crate) struct History {
    pub(super) stores: Vec<Store>,
    pub(crate) notation: Notation,
    /// Whether some store was made without sight of the one before it.
    pub(super) has_forked: bool,
    /// The newest store, but for read-modify-writes that slipped in behind it.
    leading: usize,
}

impl History {
    pub(super) fn newest(&self) -> usize {
        self.stores.len() - 1
    }

    pub(super) fn push(&mut self, store: Store, modified: Option<usize>) {
        self.has_forked |= !self.is_seen(self.newest(), &store.clock);
        if modified.is_none_or(|modified| modified == self.leading) {
            self.leading = self.stores.len();
        }
        self.stores.push(store);
    }

    /// The store that a thread reads in the end, if it waits long enough.
    pub(super) fn eventual(&self, reader: &Clock) -> usize {
        if self.is_overwritten(self.leading, reader) {
            self.newest()
        } else {
            self.leading
        }
    }

    pub(super) fn is_seen(&self, store: usize, by: &Clock) -> bool {
        store == 0 || by.knows_any(&self.stores[store].seen)
    }

    /// Whether coherence forbids a read of `store`. A "no" can be wrong, which `rc11` mends.
    pub(super) fn is_overwritten(&self, store: usize, reader: &Clock) -> bool {
        (store + 1..self.stores.len()).any(|later| {
            self.is_seen(later, reader)
                && (!self.has_forked || self.is_seen(store, &self.stores[later].clock))
        })
    }
}
