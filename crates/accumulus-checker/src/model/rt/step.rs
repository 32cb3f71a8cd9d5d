//! An engine's side of an operation: a choice goes in, and an event comes out.

use super::fault::Limit;
use super::perform::roles;
use super::state::State;
use crate::model::event::graph::{Kind, Source};
use crate::model::event::id::{EventId, ThreadId};
use crate::model::event::op::{Class, Op};
use crate::model::event::order::{Order, OrderSite};

/// How a thread's pending operation turns out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    /// It reads the newest store, writes after it, or takes the first option. The memory model
    /// always allows that.
    Newest,
    Read(Source),
    /// It reads this value, of a store that is still to come.
    ReadAhead(u64),
    /// Its store has this rank, which no other has.
    Rank(usize),
    Option(u64),
    /// Its wait runs out.
    TimeOut,
}

impl State {
    /// Whether the thread stands between the halves of a read-modify-write.
    #[inline]
    pub(crate) fn is_half_way(&self, thread: ThreadId) -> bool {
        self.graph.is_half_way(thread)
    }

    /// Adds the thread's next event. Returns whether the thread then runs on.
    #[inline]
    pub(super) fn step(&mut self, thread: ThreadId, choice: Choice) -> bool {
        self.current = thread;
        if choice == Choice::TimeOut {
            self.expire(thread);
        }
        let op = self.me().pending.expect("an ended thread takes no step");
        if !self.admits(&op) {
            return false;
        }
        let id = self.add_event(thread, &op, choice);
        let event = &self.graph.events[id];
        let (kind, order) = (event.kind, event.order);
        let reply = match kind {
            Kind::Attempt => return false,
            Kind::Put => self.graph.events[event.previous()].value,
            _ => event.value,
        };
        if op.object.is_some() {
            self.look_for_race(id);
            self.look_at_birth(id);
        }
        if self.rules.collects_sites && op.method.is_audited && order > Order::Relaxed {
            let (if_written, if_not) = roles(&op);
            let role = if kind == Kind::Load {
                if_not
            } else {
                if_written
            };
            (self.sites).extend(op.site.map(|site| OrderSite { site, role, order }));
        }
        if id.index() >= self.rules.max_steps.0 {
            self.limit = Some(Limit::Steps(self.rules.max_steps.0));
        }
        let me = &mut self.threads[thread];
        me.steps.push(id);
        (me.looping, me.yields) = (None, 0);
        me.accesses += usize::from(op.object.is_some());
        match kind {
            Kind::Take => return false,
            Kind::Exit => me.pending = None,
            Kind::Start => {}
            _ => me.reply = Some(reply),
        }
        kind != Kind::Exit && self.crash.is_none()
    }

    #[inline]
    fn add_event(&mut self, thread: ThreadId, op: &Op, choice: Choice) -> EventId {
        let is_half_way = self.is_half_way(thread);
        let graph = &mut self.graph;
        match op.method.class {
            Class::Read(_) | Class::ReadExclusively if !is_half_way => match choice {
                Choice::Read(store) => graph.add_read(thread, op, store),
                Choice::ReadAhead(value) => graph.add_read_of(thread, op, Source::Future, value),
                _ => graph.add_read(thread, op, graph.objects[op.object()].newest),
            },
            Class::Read(_) | Class::ReadExclusively | Class::Store => {
                let rank = match choice {
                    Choice::Rank(rank) => rank,
                    _ if is_half_way => {
                        let taken = graph.events[graph.last(thread)].source;
                        graph.make_room_after(op.object(), taken)
                    }
                    _ => graph.rank(graph.objects[op.object()].newest) + 1,
                };
                graph.add_write(thread, op, rank)
            }
            Class::Fence => graph.add(thread, op, Kind::Fence, 0),
            Class::Choose | Class::Spurious => {
                let option = if let Choice::Option(option) = choice {
                    option
                } else {
                    0
                };
                graph.add(thread, op, Kind::Choice, option)
            }
            Class::Spawn => {
                let spawn = graph.add(thread, op, Kind::Spawn, self.threads.next_id().to_bits());
                let child = self.me().child.take().expect("a spawn has a body");
                self.add_thread(child, Some(spawn));
                spawn
            }
            Class::Start => graph.add_after(thread, op, Kind::Start, self.threads[thread].spawn),
            Class::Join => {
                let joined = &mut self.threads[op.joined()];
                self.unjoined -= usize::from(!std::mem::replace(&mut joined.is_joined, true));
                graph.add_after(thread, op, Kind::Join, graph.threads[op.joined()])
            }
            Class::Exit => {
                self.look_for_lost_exchange();
                self.graph.add(thread, op, Kind::Exit, 0)
            }
            Class::Note => graph.add(thread, op, Kind::Note, 0),
            Class::Timeout => {
                let timeout = graph.add(thread, op, Kind::Note, 0);
                // A thread in a loop has not come to rest: what follows may give it news.
                for other in self.threads.ids() {
                    if let Some(last) = self.graph.threads[other]
                        && self.looping(other).is_none()
                    {
                        self.graph.add_cause(timeout, last);
                    }
                }
                timeout
            }
        }
    }
}
