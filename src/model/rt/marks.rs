//! Events that touch no memory: notes, probes of happens-before, and choices.

use std::fmt::Display;

use super::event::{Action, Site};
use super::{describing, engine, is_checking, quiet_step, with};

/// Writes a line in this thread's column of a counterexample. Outside a check it does nothing.
///
/// `text` is formatted only in the run that is reported, so pass `format_args!`.
pub fn note(text: impl Display) {
    if is_checking() {
        mark(text);
    }
}

/// A moment in one thread.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    thread: usize,
    event: u16,
}

/// A note that stands for whatever the thread has done so far.
pub(crate) fn mark(text: impl Display) -> Mark {
    let mark = log(Action::Note, None);
    describing(|labels, event| drop(labels.events.insert(event, text.to_string())));
    mark
}

/// Whether everything before `mark` is visible to the current thread.
pub(crate) fn happened_before(mark: Mark) -> bool {
    with(|execution| execution.me().past.happened[mark.thread] >= mark.event)
}

/// What came before only set the scene, and a counterexample leaves it out.
pub(crate) fn end_prologue() {
    log(Action::EndOfPrologue, None);
}

/// What follows only gathers the final value, and most counterexamples can leave it out.
pub(crate) fn begin_epilogue() {
    log(Action::Epilogue, None);
}

/// How many accesses to model types the current thread has made.
pub(crate) fn accesses() -> usize {
    with(|execution| {
        let mine = execution
            .log
            .iter()
            .filter(|event| event.thread == execution.current);
        mine.filter(|event| event.object.is_some()).count()
    })
}

/// Whether this is the one wait or weak exchange of the execution that ends for no reason.
pub(crate) fn is_spurious(site: Site) -> bool {
    let is_planned = with(|execution| {
        let chance = (execution.current, execution.me().spurious_chances);
        execution.me().spurious_chances += 1;
        execution.rules.spurious == Some(chance)
    });
    let is_spurious = engine(|engine| engine.replays_spurious()).unwrap_or(is_planned);
    if is_spurious {
        log(Action::Spurious, Some(site));
    }
    is_spurious
}

/// Each of `0..options`, in turn. Only shuttle's depth-first search offers this.
pub(crate) fn choose(options: usize) -> usize {
    engine(|engine| engine.choose(options))
}

fn log(action: Action, site: Option<Site>) -> Mark {
    quiet_step();
    with(|execution| {
        let event = execution.tick();
        execution.record(action, None, site);
        Mark {
            thread: execution.current,
            event,
        }
    })
}
