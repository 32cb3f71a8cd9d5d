//! The steps of the runs so far, as a tree whose branches share their beginnings.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::prices::Budget;
use super::signature::EventName;
use crate::model::engine::picks::Pick;
use crate::model::event::graph::{Event, Graph, Kind};
use crate::model::event::id::{ObjectId, ThreadId};
use crate::model::event::op::Method;
use crate::model::event::order::Site;

/// What a run does to add one event.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub(super) thread: ThreadId,
    pub(super) pick: Pick,
    /// Whether it preempts the thread that stepped last.
    pub(super) preempts: bool,
    /// Whether it wakes its thread, which was stopped in a loop.
    pub(super) wakes: bool,
    /// Whether its thread has yielded, and no other thread has had the chance to run since.
    pub(super) keeps_yield: bool,
    /// What is left after it.
    pub(super) budget: Budget,
}

pub(super) struct Step {
    pub(super) made: Move,
    pub(super) call: Call,
    pub(super) name: EventName,
    /// Whether it watches for marks, and so do all the steps before it. Relaxed: as `is_open`.
    pub(super) is_watching: AtomicBool,
    /// Whether a preemption before this step is possible, and no task has been made for it yet.
    /// Relaxed: the pool's lock orders the tasks that may clear it.
    pub(super) is_open: AtomicBool,
    /// Whether a run has gone on from the other result of this exchange. Relaxed: it guards no data.
    pub(super) has_turned: AtomicBool,
}

/// What a later run must find in the place of an event.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub(super) method: &'static Method,
    pub(super) site: Option<Site>,
    pub(super) object: Option<ObjectId>,
    pub(super) kind: Kind,
}

impl Call {
    #[inline]
    pub(super) fn of(event: &Event) -> Self {
        Self {
            method: event.op.method,
            site: event.op.site,
            object: event.op.object,
            kind: event.kind,
        }
    }
}

/// The steps that one run added to those of an earlier one. Step `n` of a path makes event `n`.
pub(super) struct Segment {
    pub(super) parent: Option<Arc<Segment>>,
    /// The number of its first step.
    pub(super) start: usize,
    pub(super) steps: Vec<Step>,
    /// Whether its first step is its parent's with another pick. The two share their preemption.
    pub(super) repicks: bool,
    /// The events before the first step of the path.
    pub(super) script: Option<Arc<Graph>>,
    /// While this is the search's own, no other part of the search has the segment.
    pub(super) owner: Arc<()>,
}

/// The moment before step `at` of the path that ends in `segment`.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) segment: Arc<Segment>,
    pub(super) at: usize,
}

impl Place {
    /// The steps that lead here, segment by segment.
    pub(super) fn path(&self) -> Vec<&[Step]> {
        let (mut path, mut next, mut end) = (Vec::new(), Some(&self.segment), self.at);
        while let Some(segment) = next {
            path.push(&segment.steps[..end - segment.start]);
            (next, end) = (segment.parent.as_ref(), segment.start);
        }
        path.reverse();
        path
    }

    /// The place of the exchange `at` of this path, if no run has gone on from its other result.
    /// A stale one is left alone, since another exchange may have taken its store.
    pub(super) fn claim_other_result(&self, at: usize) -> Option<Self> {
        let mut path = std::iter::successors(Some(&self.segment), |it| it.parent.as_ref());
        let segment = Arc::clone(path.find(|it| it.start <= at)?);
        let step = &segment.steps[at - segment.start];
        let is_new = step.made.pick == Pick::Newest && !step.has_turned.swap(true, Relaxed);
        is_new.then_some(Self { segment, at })
    }

    /// Returns whether the preemption here was still to be tried.
    pub(super) fn claim(&self) -> bool {
        (self.step()).is_some_and(|it| it.is_open.swap(false, Relaxed))
    }

    /// The name of the next step, if the preemption here is still to be tried.
    pub(super) fn open_name(&self) -> Option<EventName> {
        (self.step()).and_then(|it| it.is_open.load(Relaxed).then_some(it.name))
    }

    /// Has the steps that lead here watch for marks. Yields the places of those that did not yet.
    pub(super) fn watch_path(self) -> impl Iterator<Item = Self> {
        let before = |place: &Self| {
            let at = place.at.checked_sub(1)?;
            let segment = Arc::clone(Segment::with_step(&place.segment, at)?);
            let place = Self { segment, at };
            let was_watching = (place.step()).is_some_and(|it| it.is_watching.swap(true, Relaxed));
            (!was_watching).then_some(place)
        };
        std::iter::successors(before(&self), before)
    }

    /// `None` if its run was cut here, and left only other picks.
    fn step(&self) -> Option<&Step> {
        self.segment.steps.get(self.at - self.segment.start)
    }
}

impl Segment {
    /// The segment that holds the preemption before step `at`, unless that is in the script.
    pub(super) fn with_step(mut segment: &Arc<Self>, at: usize) -> Option<&Arc<Self>> {
        while at < segment.start + usize::from(segment.repicks) {
            segment = segment.parent.as_ref()?;
        }
        Some(segment)
    }

    pub(super) fn is_open(&self, at: usize) -> bool {
        (self.steps.get(at - self.start)).is_some_and(|step| step.is_open.load(Relaxed))
    }
}

impl Drop for Segment {
    /// A long path would overflow the stack if each segment dropped its parent.
    fn drop(&mut self) {
        let mut next = self.parent.take();
        while let Some(mut segment) = next.and_then(Arc::into_inner) {
            next = segment.parent.take();
        }
    }
}
