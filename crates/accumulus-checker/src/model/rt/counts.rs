//! The counts of an `Arc`.
//!
//! Most models clone and drop handles in every thread, and no thread can tell in which order. As
//! steps, those changes would multiply the graphs for nothing. So they start out quiet, and only
//! leave a mark. The search starts again, for that type of `Arc`, as soon as a thread could tell:
//!
//! - If a destructor takes a step or asks about its thread, and some owner's change does not happen
//!   before it, then another order would run it in another thread. Drops become steps. Clones need
//!   not: each comes before the drops of both its handles, so the drops alone decide which is last.
//! - A handle that comes from a raw pointer may be cloned after the last drop. So if one is cloned
//!   beside other threads, every change becomes a step.
//! - If a thread looks at a count that another may still change, every change becomes a step.

use super::abort::freeze;
use super::context::{try_with, with};
use super::fault::Crash;
use super::object::Word;
use super::perform::perform;
use super::rules::Refinement;
use super::state::{Counts, Notation, State, Visibility};
use crate::model::event::clock;
use crate::model::event::op::Method;
use crate::model::event::order::Site;
use crate::model::event::visible::Visible;

/// One strong handle and one weak one, in the word that holds both counts.
pub(crate) const STRONG: u64 = 1;
pub(crate) const WEAK: u64 = 1 << 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    /// It makes a strong handle out of a strong handle.
    Clone,
    Drop,
    /// It makes or drops a weak handle.
    ChangeWeak,
    /// Its result depends on the counts. `is_unique`: its caller owns the only handle.
    Observe {
        is_unique: bool,
    },
}

/// Has the execution follow a new allocation. One that was made outside it acts as std's.
pub(crate) fn register(address: usize, initial: u64, type_name: &'static str, site: Option<Site>) {
    try_with(|state| {
        let rules = &state.rules;
        let is_visible = |what: fn(String) -> Visible| {
            !rules.visible.is_empty() && rules.visible.contains(&what(type_name.to_owned()))
        };
        let are_all_visible = rules.counts_all_visible || rules.has_points_of_loom();
        let visibility = if are_all_visible || is_visible(Visible::ArcCounts) {
            Visibility::Everything
        } else if is_visible(Visible::ArcDrops) {
            Visibility::Drops
        } else {
            Visibility::Nothing
        };
        let counts = Counts {
            type_name,
            site,
            serial: state.arcs.len(),
            visibility,
            object: None,
            changes: Vec::new(),
            released: Vec::new(),
            initial,
            is_raw: false,
            handles_beside_std: None,
            remains: None,
        };
        state.arcs.insert(address, counts);
    });
}

/// One more handle to an allocation that std's handles share. Only a leak of it can be seen.
pub(crate) fn register_shared(address: usize, type_name: &'static str, site: Option<Site>) {
    if try_with(|state| state.arcs.contains_key(&address)) == Some(false) {
        register(address, STRONG, type_name, site);
    }
    try_with(|state| {
        let arc = state.arcs.get_mut(&address);
        arc.map(|arc| *arc.handles_beside_std.get_or_insert(0) += 1)
    });
}

/// A handle becomes a raw pointer.
pub(crate) fn note_raw(address: usize) {
    try_with(|state| state.arcs.get_mut(&address).map(|arc| arc.is_raw = true));
}

/// From now on the allocation acts as std's, since a handle has become one of std's.
pub(crate) fn stop_following(address: usize) {
    try_with(|state| state.arcs.remove(&address));
}

/// Returns the counts that the call found, if this use is a step.
pub(crate) fn step(
    address: usize,
    usage: Use,
    method: &'static Method,
    site: Option<Site>,
) -> Option<u64> {
    let needs_value = matches!(usage, Use::Clone | Use::Drop);
    if needs_value {
        assert_alive(address);
    }
    let word = try_with(|state| state.count_step(address, usage))??;
    let found = perform(word.op(method, site));
    if needs_value {
        // Through a raw pointer, another thread may have dropped the last handle meanwhile.
        assert_alive(address);
    }
    Some(found)
}

/// Ends the execution if the value at `address` has been dropped.
pub(crate) fn assert_alive(address: usize) {
    let is_dropped = try_with(|state| {
        let is_dropped = (state.arcs.get(&address)).is_some_and(|it| it.remains.is_some());
        if is_dropped {
            state.me().pending.iter_mut().for_each(|op| op.site = None);
            state.fail(Crash::UseAfterFree(state.current));
        }
        is_dropped
    });
    if is_dropped == Some(true) {
        freeze();
    }
}

/// The last strong handle is about to be given up. `remains` must keep the allocation.
pub(crate) fn end_life(address: usize, remains: Box<dyn FnOnce()>) -> Option<DropByChance> {
    try_with(|state| {
        let has_seen_all = state.has_seen_changes(address);
        let counts = state.arcs.get_mut(&address)?;
        counts.remains = Some(remains);
        let acquired = &mut state.threads[state.current].acquired;
        acquired.resize(acquired.len().max(counts.released.len()), 0);
        clock::join(acquired, &counts.released);
        let by_chance = counts.visibility == Visibility::Nothing && !has_seen_all;
        let by_chance = by_chance.then(|| (counts.type_name, counts.changes.clone()))?;
        let outer = state.me().drops_by_chance.replace(by_chance);
        Some(DropByChance { outer })
    })?
}

/// While this lives, the thread is in a destructor that another schedule would run elsewhere.
pub(crate) struct DropByChance {
    outer: Option<(&'static str, Vec<u32>)>,
}

impl Drop for DropByChance {
    fn drop(&mut self) {
        with(|state| state.me().drops_by_chance = self.outer.take());
    }
}

impl State {
    /// The current thread does something for which it matters which thread it is.
    #[inline]
    pub(crate) fn depend_on_thread(&mut self) {
        if let Some((type_name, _)) = self.me().drops_by_chance {
            self.refinement = Some(Refinement::Visible(Visible::ArcDrops(type_name.to_owned())));
        }
    }

    fn count_step(&mut self, address: usize, usage: Use) -> Option<Word> {
        if let Some(handles) = &mut self.arcs.get_mut(&address)?.handles_beside_std {
            match usage {
                Use::Clone => *handles += 1,
                Use::Drop if *handles == 1 => drop(self.arcs.remove(&address)),
                Use::Drop => *handles -= 1,
                _ => {}
            }
            return None;
        }
        let Counts {
            visibility,
            type_name,
            object,
            initial,
            is_raw,
            ..
        } = *self.arcs.get(&address)?;
        if visibility != Visibility::Everything {
            let is_alone = || {
                self.threads
                    .iter()
                    .filter(|it| it.pending.is_some())
                    .count()
                    == 1
            };
            let can_tell = match usage {
                Use::Observe { is_unique } => {
                    !((is_unique || is_alone()) && self.has_seen_changes(address))
                }
                Use::Clone => is_raw && !(is_alone() && self.has_seen_changes(address)),
                _ => false,
            };
            if can_tell {
                self.refinement = Some(Refinement::Visible(Visible::ArcCounts(
                    type_name.to_owned(),
                )));
            }
            self.mark_change(address, usage);
            if (visibility, usage) != (Visibility::Drops, Use::Drop) {
                return None;
            }
        }
        let notation = match visibility {
            Visibility::Everything => Notation::Counts,
            _ => Notation::Hidden,
        };
        let object = object.unwrap_or_else(|| self.add_object(initial, notation, true));
        self.arcs.get_mut(&address)?.object = Some(object);
        Some(Word(object))
    }

    fn mark_change(&mut self, address: usize, usage: Use) -> Option<()> {
        let last = self.last_event()?;
        let now = self.graph.events[last].index;
        let Counts {
            changes, released, ..
        } = self.arcs.get_mut(&address)?;
        if usage == Use::Drop {
            released.resize(self.threads.len(), 0);
            clock::join(released, self.graph.happened(last));
            clock::join(released, &self.threads[self.current].acquired);
        }
        changes.resize(self.threads.len(), 0);
        // The thread's next event, since a release before the change does not publish it.
        changes[self.current.index()] = now + 1;
        if let Some((_, others)) = &self.threads[self.current].drops_by_chance {
            clock::join(changes, others);
        }
        Some(())
    }

    /// Whether every quiet change of the counts happens before this thread's next event.
    fn has_seen_changes(&self, address: usize) -> bool {
        let Some((now, counts)) = self.last_event().zip(self.arcs.get(&address)) else {
            return true;
        };
        let mut changes = counts
            .changes
            .iter()
            .zip(self.graph.happened(now))
            .enumerate();
        changes.all(|(thread, (change, seen))| thread == self.current.index() || change <= seen)
    }

    /// The first `Arc` whose value is still alive, unless a static or a detached thread may hold it.
    pub(crate) fn leak(&self) -> Option<Crash> {
        let lost = self
            .live_arcs()
            .filter(|it| !self.static_may_hold_arc(it.is_raw));
        let first = lost.min_by_key(|counts| counts.serial)?;
        let has_ended = self.threads.iter().all(|it| it.pending.is_none());
        has_ended.then_some(Crash::Leak(first.type_name, first.site))
    }

    pub(crate) fn has_live_arc(&self) -> bool {
        self.live_arcs().next().is_some()
    }

    /// Whether an `Arc` is still alive, and is taken for no leak only because of a static.
    pub(crate) fn may_hide_leak(&self) -> bool {
        self.live_arcs()
            .any(|it| self.static_may_hold_arc(it.is_raw))
    }

    fn live_arcs(&self) -> impl Iterator<Item = &Counts> {
        self.arcs.values().filter(|it| it.remains.is_none())
    }
}
