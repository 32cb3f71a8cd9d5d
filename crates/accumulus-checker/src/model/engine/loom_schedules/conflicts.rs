//! Which earlier step loom takes a step to race with. It looks only at the last one that conflicts.

use super::clock::{Clock, MOST_THREADS};
use crate::model::event::id::{IdVec, ObjectId, ThreadId};
use crate::model::event::op::{Class, Op, Point};

#[derive(Clone, Copy)]
struct Access {
    /// The switch that came before it.
    switch: usize,
    clock: Clock,
}

/// The last access of each of these kinds.
type Accesses = [Option<Access>; 3];
/// What a write conflicts with. For an `Arc`, that is a drop.
const RIVAL: usize = 0;
const CHANGE: usize = 1;
/// A look at the count of an `Arc`, or a receive on a channel.
const LOOK: usize = 2;

/// The kind of access that a step conflicts with, and the kinds that it is one of.
fn kinds(point: Point) -> (usize, &'static [usize]) {
    match point {
        Point::Load => (CHANGE, &[RIVAL]),
        Point::Clone => (LOOK, &[CHANGE]),
        Point::Count => (CHANGE, &[LOOK]),
        Point::Receive => (LOOK, &[LOOK]),
        _ => (RIVAL, &[RIVAL, CHANGE]),
    }
}

/// One run's.
#[derive(Default)]
pub(super) struct Conflicts {
    objects: IdVec<ObjectId, Accesses>,
    /// A thread's return and its join conflict.
    ends: [Accesses; MOST_THREADS],
    /// For each thread, the steps that conflicts have put before its next one.
    clocks: [Clock; MOST_THREADS],
}

impl Conflicts {
    pub(super) fn note_spawn(&mut self, parent: ThreadId, child: ThreadId) {
        self.clocks[child.index()] = self.clocks[parent.index()];
    }

    pub(super) fn has_returned(&self, thread: ThreadId) -> bool {
        self.ends[thread.index()][RIVAL].is_some()
    }

    /// The switch before the step that `op` races with.
    #[inline]
    pub(super) fn race(&mut self, thread: ThreadId, op: &Op, point: Point) -> Option<usize> {
        let last = self.accesses(thread, op)[kinds(point).0]?;
        (!last.clock.is_within(&self.clocks[thread.index()])).then_some(last.switch)
    }

    /// The switches before the steps that a later one of `thread`, or of a child of it, may race with.
    pub(super) fn open_races(&self, thread: ThreadId) -> impl Iterator<Item = usize> {
        let last = self.objects.iter().chain(&self.ends).flatten().flatten();
        let seen = self.clocks[thread.index()];
        (last.filter(move |it| !it.clock.is_within(&seen))).map(|it| it.switch)
    }

    /// Takes in the step that follows `switch`.
    #[inline]
    pub(super) fn note(&mut self, thread: ThreadId, op: &Op, point: Point, switch: usize) {
        let (conflicting, own) = kinds(point);
        let mut clock = self.clocks[thread.index()];
        let accesses = self.accesses(thread, op);
        accesses[conflicting].inspect(|last| clock.join(&last.clock));
        clock[thread] += 1;
        (own.iter()).for_each(|&kind| accesses[kind] = Some(Access { switch, clock }));
        self.clocks[thread.index()] = clock;
    }

    #[inline]
    fn accesses(&mut self, thread: ThreadId, op: &Op) -> &mut Accesses {
        match (op.object, op.method.class) {
            _ if matches!(op.method.point, Some(Point::Receive)) => {
                self.objects.entry(ObjectId::new(op.operands[0] as usize))
            }
            (Some(object), _) => self.objects.entry(object),
            (None, Class::Join) => &mut self.ends[op.joined().index()],
            (None, _) => &mut self.ends[thread.index()],
        }
    }
}
