//! The counts of an `Arc`.
//!
//! Most models clone and drop handles in every thread, and no thread can tell in which order. So
//! the counts start out quiet: a change is no step, and only leaves a mark. Once a thread looks at
//! a count, or runs a destructor that takes a step, with some mark not in its past, the search
//! starts again with every change a conflict.

use super::clock::Clock;
use super::event::{Action, Site};
use super::execution::{Execution, Phase};
use super::object::Id;
use super::{conflict_on, conflict_regardless, engine_regardless, try_with, with};
use crate::model::engine::Need;

/// The counts that a call leaves behind, and what it orders.
#[derive(Clone, Copy, Default)]
pub(crate) struct Effect {
    pub(crate) strong: usize,
    pub(crate) weak: usize,
    /// It gives up a handle.
    pub(crate) releases: bool,
    /// It finds that it has the only one.
    pub(crate) acquires: bool,
}

/// A call on an `Arc` or a `Weak` whose turn has come. No other thread runs until it ends.
#[must_use]
pub(crate) struct Call(Option<(usize, &'static str, Option<Site>)>);

/// A call whose result does not depend on the counts.
pub(crate) fn change(id: &Id, method: &'static str, site: Site) -> Call {
    begin(id, method, site, |_| false)
}

/// A call whose result does.
pub(crate) fn observe(id: &Id, method: &'static str, site: Site) -> Call {
    begin(id, method, site, |execution| {
        !(execution.is_alone() && execution.has_seen_changes(id))
    })
}

fn begin(
    id: &Id,
    method: &'static str,
    site: Site,
    races: impl FnOnce(&mut Execution) -> bool,
) -> Call {
    let object = if try_with(races) == Some(true) {
        engine_regardless(|engine| engine.require(Need::VisibleCounts));
        // A step even now, so that a loop that waits on the count lets the others run.
        Some(with(|execution| execution.object(id)))
    } else {
        try_with(|execution| execution.count_step(id)).flatten()
    };
    object.into_iter().for_each(conflict_on);
    Call(object.map(|object| (object, method, Some(site))))
}

/// Drops `handle`. `effect` says what that will do to the counts.
pub(crate) fn release<H>(
    id: &Id,
    method: &'static str,
    handle: H,
    effect: impl FnOnce(&H) -> Effect,
) {
    // A thread that is suspended in the engine is being torn down by it.
    let is_live =
        |execution: &mut Execution| execution.phase != Phase::Aborted && !execution.me().in_engine;
    if try_with(is_live) != Some(true) {
        return;
    }
    if let Some(object) = with(|execution| execution.count_step(id)) {
        // No unwinding from here, as this may be a part of one.
        conflict_regardless(object);
        Call(Some((object, method, None))).end(effect(&handle));
    } else if effect(&handle).acquires && !with(|execution| execution.has_seen_changes(id)) {
        let _watch = LastByChance::begin(id);
        drop(handle);
    }
}

impl Call {
    pub(crate) fn end(self, effect: Effect) {
        let Some((object, method, site)) = self.0 else {
            return;
        };
        with(|execution| {
            let released = &mut execution.objects[object].dropped;
            let happened = &mut execution.threads[execution.current].past.happened;
            if effect.releases {
                released.join(happened);
            }
            if effect.acquires {
                happened.join(released);
            }
            let Effect { strong, weak, .. } = effect;
            let action = Action::Count {
                method,
                strong,
                weak,
            };
            execution.record(action, Some(object), site);
        });
    }
}

/// Watches a destructor that another schedule would run in another thread.
struct LastByChance {
    events: usize,
    outer: Clock,
}

impl LastByChance {
    fn begin(id: &Id) -> Self {
        with(|execution| {
            let (marks, outer) = (*execution.changes(id), execution.me().drops_for);
            execution.me().drops_for.join(&marks);
            let events = execution.log.len();
            Self { events, outer }
        })
    }
}

impl Drop for LastByChance {
    fn drop(&mut self) {
        let took_a_step = with(|execution| {
            execution.me().drops_for = self.outer;
            execution.log.len() > self.events
        });
        if took_a_step {
            engine_regardless(|engine| engine.require(Need::VisibleCounts));
        }
    }
}

impl Execution {
    /// The object to take a step on, if counts are visible. If not, marks the change.
    fn count_step(&mut self, id: &Id) -> Option<usize> {
        if self.engine.is_met(Need::VisibleCounts) {
            return Some(self.object(id));
        }
        let (me, mut marks) = (self.current, self.me().drops_for);
        // The thread's next event, since a release before the change does not publish it.
        marks[me] = self.me().past.happened[me].saturating_add(1);
        self.changes(id).join(&marks);
        None
    }

    fn changes(&mut self, id: &Id) -> &mut Clock {
        self.count_changes.entry(id.get()).or_default()
    }

    /// Whether every quiet change of the counts happens before this thread's next event.
    fn has_seen_changes(&mut self, id: &Id) -> bool {
        let (me, mut seen) = (self.current, self.me().past.happened);
        seen[me] = u16::MAX;
        seen.covers(self.changes(id))
    }
}
