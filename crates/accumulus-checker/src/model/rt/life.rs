//! The life of an object: making it, claiming it through `&mut` and dropping it all write to it.
//!
//! None of those is an event, since nothing can depend on its order without racing. Each is checked
//! against happens-before when it is made.
//!
//! An object's end is special, since the commonest order before it is one that the checker cannot
//! see: that of std's `Arc`, which many programs have to keep. So an access that is not ordered
//! before the end is at first only a *suspect*. The search runs the execution again to try it, in
//! `search::suspects`.

use super::fault::{Crash, Limit};
use super::state::{Act, Freed, Moment, Origin, State, Unordered};
use crate::model::event::graph::{Event, Kind};
use crate::model::event::id::{EventId, ObjectId, ThreadId};
use crate::model::event::op::{Class, Effect, Op};

const MOST_SUSPECTS: usize = 16;

impl State {
    /// Whether the current thread may make `op`. If not, the execution has ended.
    #[inline]
    pub(super) fn admits(&mut self, op: &Op) -> bool {
        if !self.rules.pulse.beat() {
            self.refuse(Limit::Time);
            return false;
        }
        let Some(object) = op.object else {
            return true;
        };
        let writes = || {
            let found = self.newest_value(object);
            matches!(op.method.class, Class::Store) || op.effect(found) != Effect::Read
        };
        let is_refused = match self.objects[object].origin {
            Origin::Captured => writes(),
            Origin::Stale => true,
            _ => false,
        };
        if self.objects[object].freed_by.is_some() {
            self.fail(Crash::UseAfterFree(self.current));
        } else if is_refused {
            self.refuse(Limit::OutsideObject(op.place()));
        } else {
            return true;
        }
        false
    }

    /// Checks that the making of the object happens before `access`.
    #[inline]
    pub(super) fn look_at_birth(&mut self, access: EventId) {
        let event = &self.graph.events[access];
        let object = &self.objects[event.object()];
        let Some(birth) = object.birth.filter(|_| object.origin == Origin::Own) else {
            return;
        };
        let (born, before) = (&self.graph.events[birth], event.previous());
        let includes_it = |clock: &[u32]| clock.get(born.thread.index()) > Some(&born.index);
        if born.thread == event.thread
            || includes_it(self.graph.happened(before))
            || includes_it(&self.threads[event.thread].acquired)
        {
            return;
        }
        if includes_it(self.graph.causes(before)) {
            let (act, after) = (Act::Creation, birth);
            self.life_race
                .get_or_insert(Unordered { access, act, after });
        } else if let Some(after) = self.freed_at(object.address).and_then(|it| it.moment.after) {
            // No step has told this thread of the object, so it may be after the one that was here.
            self.suspect(access, Act::Drop, after);
        }
    }

    /// The current thread drops the object at `address`, which may never have been used.
    #[inline]
    pub(super) fn free(&mut self, address: usize, object: Option<ObjectId>) {
        let moment = Moment {
            thread: self.current,
            after: self.last_event(),
        };
        self.freed.push(Freed {
            address,
            moment,
            object,
        });
        if let Some(object) = object {
            self.objects[object].freed_by = Some(Some(self.current));
            self.claim(object, Act::Drop);
        }
    }

    pub(super) fn freed_at(&self, address: usize) -> Option<&Freed> {
        self.freed.iter().rfind(|it| it.address == address)
    }

    /// Checks that every access to the object happens before now.
    pub(super) fn claim(&mut self, object: ObjectId, act: Act) {
        let has_seen_all = self.unjoined == 0 && self.current == ThreadId::MAIN;
        let Some(now) = self.last_event().filter(|_| !has_seen_all) else {
            return;
        };
        let last = self.graph.objects[object].last_access;
        let checked = std::mem::replace(&mut self.objects[object].claimed_after, last);
        let (graph, acquired) = (&self.graph, &self.threads[self.current].acquired);
        let is_unordered = |(_, access): &(EventId, &Event)| {
            !matches!(access.kind, Kind::Attempt | Kind::Take)
                && !access.is_in(graph.happened(now))
                && acquired.get(access.thread.index()) < Some(&access.index)
        };
        let accesses = graph
            .accesses_from(last)
            .take_while(|it| Some(it.0) > checked);
        // One that is not even a cause may come after the end, which is the plainer fault.
        let worst = accesses
            .filter(is_unordered)
            .min_by_key(|it| it.1.is_in(graph.causes(now)));
        if let Some((access, _)) = worst {
            self.suspect(access, act, now);
        }
    }

    fn suspect(&mut self, access: EventId, act: Act, after: EventId) {
        let suspect = Unordered { access, act, after };
        if self.confirms_suspects && !suspect.may_follow_drop(self) && !is_dropping_std_arc() {
            self.life_race.get_or_insert(suspect);
        } else if self.suspects.len() < MOST_SUSPECTS {
            self.suspects.push(suspect);
        }
    }
}

impl Unordered {
    /// Whether the access may come after the drop of its object, in another order of the same graph.
    pub(crate) fn may_follow_drop(&self, state: &State) -> bool {
        let causes = state.graph.causes(self.after);
        self.act == Act::Drop && !state.graph.events[self.access].is_in(causes)
    }
}

/// Whether this thread is in the destructor of a std `Arc`'s value, and so has seen all that its
/// other owners did. std never inlines the function that runs it.
#[cold]
fn is_dropping_std_arc() -> bool {
    let mut is_found = false;
    backtrace::trace(|frame| {
        backtrace::resolve_frame(frame, |symbol| {
            let name = symbol
                .name()
                .map(|it| format!("{it:#}"))
                .unwrap_or_default();
            is_found |= name.contains("alloc::sync::Arc<") && name.ends_with("::drop_slow");
        });
        !is_found
    });
    is_found
}
