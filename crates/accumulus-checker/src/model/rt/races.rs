//! Data races: two accesses to one object, of which one writes and one is plain, and neither
//! happens before the other.

use super::cells::LEND;
use super::fault::{Bound, Crash, Limit};
use super::state::State;
use crate::model::event::graph::{Event, Kind, Source};
use crate::model::event::id::EventId;
use crate::model::event::order::Order;

fn writes(access: &Event) -> bool {
    !matches!(access.kind, Kind::Load | Kind::Attempt)
}

impl State {
    #[inline]
    pub(super) fn look_for_race(&mut self, access: EventId) {
        let event = &self.graph.events[access];
        let object = &self.objects[event.object()];
        let is_plain = event.order == Order::Plain && event.kind != Kind::Attempt;
        if object.last_lent.is_some() || std::ptr::eq(event.op.method, &LEND) {
            self.look_for_unordered_loan(access);
        }
        let object = &self.objects[self.graph.events[access].object()];
        if is_plain || object.last_plain_write.is_some() || object.has_plain_read {
            self.compare_with_earlier(access, is_plain);
        }
    }

    /// A call of `UnsafeCell::get` may be a write, so every other access must be ordered with it.
    fn look_for_unordered_loan(&mut self, access: EventId) {
        let (graph, event) = (&self.graph, &self.graph.events[access]);
        let (object, is_loan) = (
            &mut self.objects[event.object()],
            std::ptr::eq(event.op.method, &LEND),
        );
        let last = object.last_lent;
        // What came before the last call happens before it, or has been reported already.
        let mut rivals = (graph.accesses_from(if is_loan { event.earlier_access } else { last }))
            .take_while(|it| Some(it.0) >= last);
        if let Some((_, rival)) = rivals.find(|it| !graph.happens_before(it.0, access)) {
            let (loan, other) = if is_loan {
                (event, rival)
            } else {
                (rival, event)
            };
            self.limit
                .get_or_insert(Limit::RawCell(loan.op.place(), other.op.place()));
        }
        if is_loan {
            object.last_lent = Some(access);
            self.bounds.insert(Bound::LentPointer);
        }
    }

    fn compare_with_earlier(&mut self, access: EventId, is_plain: bool) {
        let event = self.graph.events[access];
        // After one race only those matter that must not be run.
        if self.race.is_none() || event.op.method.is_raw || !is_plain {
            let rival = self.rival(access, is_plain);
            if let Some(rival) = rival {
                self.graph.may_race = true;
                self.race.get_or_insert((rival, access));
                if event.op.method.is_raw || self.graph.events[rival].op.method.is_raw {
                    self.crash.get_or_insert(Crash::Race);
                }
            }
        }
        let object = &mut self.objects[event.object()];
        match (is_plain, event.is_write()) {
            (true, true) => {
                (object.last_plain_write, object.has_plain_read) = (Some(access), false)
            }
            (true, false) => object.has_plain_read = true,
            (false, _) => {}
        }
    }

    fn rival(&self, access: EventId, is_plain: bool) -> Option<EventId> {
        let (graph, event) = (&self.graph, &self.graph.events[access]);
        let object = &self.objects[event.object()];
        let conflicts = |&other: &EventId| {
            let other = &graph.events[other];
            other.thread != event.thread
                && (writes(other) || writes(event))
                && (is_plain || other.order == Order::Plain)
        };
        let is_unordered = |&other: &EventId| !graph.happens_before(other, access);
        if let Some(open) = object.open.iter().copied().find(conflicts) {
            return Some(open);
        }
        let has_not_seen_end = |&(begin, end): &(EventId, u32)| {
            conflicts(&begin) && graph.happened(access)[graph.events[begin].thread.index()] < end
        };
        if let Some((begin, _)) = object.ends.iter().copied().find(has_not_seen_end) {
            return Some(begin);
        }
        if !is_plain && !object.has_plain_read {
            return object.last_plain_write.filter(is_unordered);
        }
        // What came before the last plain write happens before it, or has raced already.
        let is_recent = |&other: &EventId| Some(other) >= object.last_plain_write;
        let is_rival = |other: &EventId| conflicts(other) && is_unordered(other);
        if writes(event) {
            let accesses = graph.accesses_from(event.earlier_access).map(|(id, _)| id);
            return accesses.take_while(is_recent).find(is_rival);
        }
        // A read must not walk over all the reads before it.
        let stores = graph
            .stores_from(event.earlier_access)
            .map_while(Source::event);
        stores.take_while(is_recent).find(is_rival)
    }
}
