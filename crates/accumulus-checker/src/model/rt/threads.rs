//! Spawning and joining, and what a thread owns.

use super::context::with;
use super::perform::perform;
use super::state::{Child, State};
use crate::model::event::id::ThreadId;
use crate::model::event::op::{Awaits, Class, Method, Op, Point, StepKind, mix};
use crate::model::event::order::Site;

static SPAWN: Method = Method::new("", StepKind::Spawn, Class::Spawn);
static JOIN: Method = Method::new("join", StepKind::Join, Class::Join)
    .awaiting(Awaits::News)
    .at(Point::Other);
static RETURN: Method = Method::new("", StepKind::Note, Class::Note).at(Point::Other);

/// Returns the new thread's number, which only [`join`] may use.
pub(crate) fn spawn(child: Child, site: Site) -> ThreadId {
    with(|state| state.me().child = Some(child));
    ThreadId::from_bits(perform(Op::new(&SPAWN, Some(site))))
}

/// The id that this thread's next child will have.
pub(crate) fn next_child_id() -> u64 {
    with(|state| mix(state.me().id, state.me().children + 1))
}

pub(crate) fn join(thread: ThreadId, site: Site) {
    perform(Op::new(&JOIN, Some(site)).with(thread.to_bits()));
}

/// Names the current thread's column.
pub(crate) fn name_current(name: &str) {
    with(|state| {
        if state.labels.is_some() {
            state.me().name = Some(name.to_owned());
        }
    });
}

/// Drops the current thread's thread-locals, from the last made, as std does on Linux.
pub(crate) fn drop_locals() {
    let take_last = |state: &mut State| {
        let mut locals = state.me().locals.iter_mut().rev();
        locals.find_map(|(_, value)| value.take())
    };
    while let Some(value) = with(take_last) {
        drop(value);
    }
}

/// loom may switch threads when the closure of a spawned one has returned.
pub(super) fn mark_return() {
    if with(|state| state.rules.has_points_of_loom() && state.me().spawn.is_some()) {
        perform(Op::new(&RETURN, None));
    }
}
