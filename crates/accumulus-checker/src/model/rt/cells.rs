//! Plain accesses: to cells, and through the pointers that an `UnsafeCell` lends.

use super::context::{describing, try_with};
use super::object::{Fresh, Id, Word};
use crate::model::event::id::EventId;
use crate::model::event::op::{Class, Effect, Method, StepKind};
use crate::model::event::order::Site;

const LOAD: Class = Class::Read(|_, _| Effect::Read);

pub(crate) static READ: Method = Method::new("read", StepKind::Read, LOAD).plain();
pub(crate) static WRITE: Method = Method::new("write", StepKind::Write, Class::Store).plain();
pub(crate) static REPLACE: Method = Method::new(
    "write",
    StepKind::Write,
    Class::Read(|_, _| Effect::Write(0)),
)
.plain();
pub(crate) static RAW_READ: Method = Method::new("read", StepKind::Read, LOAD).raw();
pub(crate) static RAW_WRITE: Method = Method::new("write", StepKind::Write, Class::Store).raw();

/// One access, which takes no time.
pub(crate) fn access(id: &Id, method: &'static Method, site: Site) -> Option<Word> {
    let word = id.word(Fresh::default)?;
    word.call(method, 0, site);
    Some(word)
}

/// An access that lasts until this is dropped.
#[derive(Debug)]
pub struct Borrow(Option<(Word, EventId)>);

/// # Panics
///
/// If this thread has the cell borrowed already, and either borrow writes.
#[track_caller]
pub(crate) fn borrow(id: &Id, method: &'static Method, site: Site) -> Borrow {
    let begun = access(id, method, site).and_then(|word| {
        try_with(|state| {
            let (event, events) = (state.last_event()?, &state.graph.events);
            let open = &mut state.objects[word.0].open;
            let mut own = open
                .iter()
                .map(|&it| &events[it])
                .filter(|it| it.thread == state.current);
            let rival = own.find(|it| it.is_write() || events[event].is_write());
            let rival = rival.map(|it| {
                if it.is_write() {
                    "writing to"
                } else {
                    "reading from"
                }
            });
            open.push(event);
            Some((Borrow(Some((word, event))), rival))
        })?
    });
    let (borrow, rival) = begun.unwrap_or((Borrow(None), None));
    if let Some(doing) = rival {
        panic!("this thread is currently {doing} cell, so the accesses overlap");
    }
    borrow
}

impl Borrow {
    /// Says that the pointer is used now. A release that came before does not cover that use.
    pub fn touch(&self) {
        self.last_until(1);
    }

    /// Ends the access with the thread's last step, and not after it. That suits a pointer in a
    /// guard, which is dropped just after the unlock.
    pub fn end_quietly(&mut self) {
        self.end(0);
    }

    fn end(&mut self, after_last_step: u32) {
        self.last_until(after_last_step);
        if let Some((word, event)) = self.0.take() {
            try_with(|state| {
                let cell = state.objects.get_mut(word.0);
                cell.map(|cell| cell.open.retain(|&it| it != event))
            });
        }
    }

    fn last_until(&self, after_last_step: u32) -> Option<()> {
        let (word, begin) = self.0?;
        try_with(|state| {
            let last = state.last_event().filter(|&last| last != begin)?;
            let (events, last) = (&state.graph.events, &state.graph.events[last]);
            let is_write = events.get(begin)?.is_write();
            let ends = &mut state.objects.get_mut(word.0)?.ends;
            let end = last.index + after_last_step;
            let is_covered = |&(other, other_end): &(EventId, u32)| {
                events[other].thread == last.thread
                    && other_end <= end
                    && (is_write || !events[other].is_write())
            };
            ends.retain(|it| !is_covered(it));
            ends.push((begin, end));
            Some(())
        })?
    }
}

impl Drop for Borrow {
    fn drop(&mut self) {
        self.end(1);
    }
}

/// Shows `text` beside the access that was just made.
#[inline]
pub(crate) fn describe(text: impl FnOnce() -> Option<String>) {
    describing(|labels, event| labels.events.extend(text().map(|text| (event, text))));
}

/// `UnsafeCell::get`, which does not say whether its caller reads or writes.
pub(crate) static LEND: Method = Method::new("get", StepKind::Read, LOAD).raw();
