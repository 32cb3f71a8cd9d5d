//! Events that touch no memory: notes, probes of happens-before, and choices.

use std::fmt::Display;

use super::context::{describing, is_checking, try_with, with};
use super::fault::Bound;
use super::perform::perform;
use crate::model::event::id::EventId;
use crate::model::event::op::{Class, Method, Op, StepKind};

static NOTE: Method = Method::new("note", StepKind::Note, Class::Note);
pub(crate) static END_OF_PROLOGUE: Method = Method::new("", StepKind::Note, Class::Note);
pub(crate) static EPILOGUE: Method = Method::new("", StepKind::Note, Class::Note);
static CHOOSE: Method = Method::new("", StepKind::Choose, Class::Choose);

/// Writes a line in this thread's column of a counterexample. Outside a check it does nothing.
///
/// `text` is formatted only in the run that is reported, so pass `format_args!`.
pub fn note(text: impl Display) {
    if is_checking() {
        perform(Op::new(&NOTE, None));
        describing(|labels, event| drop(labels.events.insert(event, text.to_string())));
    }
}

/// A moment in one thread.
#[derive(Clone, Copy)]
pub(crate) struct Mark(Option<EventId>);

/// A scenario's note. It stands for whatever the thread has done so far, and no loop spans it.
pub(crate) fn mark(text: impl Display) -> Mark {
    note(text);
    with(|state| {
        state.forget_turns(state.current);
        Mark(state.last_event())
    })
}

/// Whether everything before `mark` is visible to the current thread.
pub(crate) fn happened_before(Mark(mark): Mark) -> bool {
    with(|state| {
        let both = mark.zip(state.last_event());
        both.is_none_or(|(mark, now)| state.graph.happens_before(mark, now))
    })
}

/// What came before only set the scene, and a counterexample leaves it out.
pub fn end_prologue() {
    perform(Op::new(&END_OF_PROLOGUE, None));
}

/// What follows only gathers the final value, and most counterexamples can leave it out.
pub(crate) fn begin_epilogue() {
    perform(Op::new(&EPILOGUE, None));
}

/// How many accesses to model types the current thread has made.
pub(crate) fn accesses() -> usize {
    with(|state| state.me().accesses)
}

/// A model type's `Debug` is about to take a step. It may be printing, and so hold a lock of std's.
pub(crate) fn begin_debug() {
    try_with(|state| state.has_stepped_in_debug = true);
}

/// The execution leaves out behaviours of this kind.
pub(crate) fn note_bound(bound: Bound) {
    try_with(|state| state.bounds.insert(bound));
}

/// Each of `0..options`, in turn.
pub(crate) fn choose(options: usize) -> usize {
    match options {
        0 | 1 => 0,
        _ => perform(Op::new(&CHOOSE, None).with(options as u64)) as usize,
    }
}
