//! The driver's accumulators, by id and whatever their types.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::entry::{AnyEntry, AnyValue, Entry, FinalValue, NewProgress};
use super::heartbeat::Additions;
use super::message::Update;
use super::{AccumulatorId, Error, Options, Tally, TaskId, WireError};
use crate::sync::Backend;

/// A driver takes its ids in blocks of this many. It can then tell an accumulator that it has
/// dropped from one of another driver, and keep nothing per dropped accumulator.
const IDS_PER_BLOCK: u64 = 1 << 24;

#[derive(Default)]
pub(super) struct Registry {
    entries: BTreeMap<AccumulatorId, Arc<dyn AnyEntry>>,
    blocks: Vec<u64>,
    unused_ids: Range<u64>,
}

impl Registry {
    pub(super) fn insert<T: Tally, B: Backend>(&mut self, options: Options) -> Arc<Entry<T, B>> {
        let entry = Arc::new(Entry::new(self.next_id(), options));
        self.entries.insert(entry.id, entry.clone());
        entry
    }

    fn next_id(&mut self) -> AccumulatorId {
        static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);
        if self.unused_ids.is_empty() {
            // Relaxed: the blocks only have to differ.
            let block = NEXT_BLOCK.fetch_add(1, Relaxed);
            self.blocks.push(block);
            self.unused_ids = block * IDS_PER_BLOCK..(block + 1) * IDS_PER_BLOCK;
        }
        self.unused_ids.start += 1;
        AccumulatorId(self.unused_ids.start - 1)
    }

    /// Whether `id` is of no accumulator that this driver has, or once had.
    fn is_foreign(&self, id: AccumulatorId) -> bool {
        !self.blocks.contains(&(id.0 / IDS_PER_BLOCK))
    }

    /// Such an update could only be skipped, and its accumulator would be short with no sign.
    pub(super) fn refuse_foreign(&self, updates: &[Update]) -> Result<(), Error> {
        let foreign = updates.iter().find(|update| self.is_foreign(update.id));
        foreign.map_or(Ok(()), |update| Err(Error::OtherDriver(update.id)))
    }

    pub(super) fn remove(&mut self, id: AccumulatorId) -> Option<Arc<dyn AnyEntry>> {
        self.entries.remove(&id)
    }

    /// In the order of registration.
    pub(super) fn entries(&self) -> impl Iterator<Item = (AccumulatorId, &dyn AnyEntry)> {
        self.entries.iter().map(|(id, entry)| (*id, &**entry))
    }

    /// Decodes all of `updates` or none. Those of unknown accumulators are skipped.
    pub(super) fn decode_updates(
        &self,
        updates: &[Update],
    ) -> Result<Vec<Box<dyn FinalValue>>, WireError> {
        refuse_repeats(updates.iter().map(|update| update.id))?;
        let decode = |update: &Update| Some(self.get(update.id)?.decode_update(update));
        updates.iter().filter_map(decode).collect()
    }

    /// The same for a heartbeat, on a driver that shows the task's heartbeat number `shown`.
    pub(super) fn decode_additions(
        &self,
        all: &[Additions],
        shown: u64,
    ) -> Result<Vec<Box<dyn NewProgress>>, WireError> {
        refuse_repeats(all.iter().map(|one| one.id))?;
        let decode = |one: &Additions| Some(self.get(one.id)?.decode_additions(one, shown));
        all.iter().filter_map(decode).collect()
    }

    pub(super) fn forget_progress<'a>(
        &self,
        task: TaskId,
        shown: impl IntoIterator<Item = &'a AccumulatorId>,
    ) {
        for entry in shown.into_iter().filter_map(|id| self.entries.get(id)) {
            entry.forget_progress(task);
        }
    }

    /// The merged values of `ids`, as they all were at one moment.
    ///
    /// The driver's lock, which the caller has, keeps tasks' results out. An add or a reset on the
    /// driver takes only its own accumulator's lock, so each value is held from when it is read
    /// until the last one has been.
    pub(super) fn read_together(
        &self,
        ids: &[AccumulatorId],
    ) -> Result<Vec<Arc<dyn AnyValue>>, Error> {
        let find = |&id| self.get(id).ok_or(Error::OtherDriver(id));
        let entries = ids.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        let values = entries.iter().map(|entry| entry.hold()).collect();
        entries.iter().for_each(|entry| entry.release());
        Ok(values)
    }

    fn get(&self, id: AccumulatorId) -> Option<Arc<dyn AnyEntry>> {
        self.entries.get(&id).cloned()
    }
}

/// No task sends two updates for one accumulator, and both must not be merged.
fn refuse_repeats(mut ids: impl Iterator<Item = AccumulatorId>) -> Result<(), WireError> {
    let mut seen = BTreeSet::new();
    match ids.find(|&id| !seen.insert(id)) {
        Some(id) => Err(WireError::Malformed(format!("it has two updates for {id}"))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_that_uses_up_its_block_of_ids_takes_another() {
        let (mut first, mut second) = (Registry::default(), Registry::default());
        let (early, other) = (first.next_id(), second.next_id());
        first.unused_ids.start = first.unused_ids.end - 1;
        let own = [early, first.next_id(), first.next_id()];
        assert!(own.is_sorted() && first.blocks.len() == 2);
        assert_eq!(own.map(|id| first.is_foreign(id)), [false; 3]);
        assert_eq!(own.map(|id| second.is_foreign(id)), [true; 3]);
        assert!(first.is_foreign(other));
    }
}
