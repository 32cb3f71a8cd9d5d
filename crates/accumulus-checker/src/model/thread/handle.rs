//! A thread's name, its id, and the token that parks it.

use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use super::token;
use crate::model::event::order::Site;
use crate::model::event::visible::Visible;
use crate::model::rt::context::{try_with, with};
use crate::model::rt::object::{Fresh, Word};
use crate::model::rt::{marks, stray_wakes};

/// As [`std::thread::Thread`].
#[derive(Clone, Debug)]
pub struct Thread(Inner);

#[derive(Clone, Debug)]
enum Inner {
    Std(std::thread::Thread),
    Model {
        id: u64,
        name: Option<Arc<str>>,
        token: Word,
    },
}

/// As [`std::thread::ThreadId`]. In a check a thread has the same one in every execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(Id);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Id {
    Std(std::thread::ThreadId),
    Model(u64),
}

impl Thread {
    pub(super) fn from_std(thread: &std::thread::Thread) -> Self {
        Self(Inner::Std(thread.clone()))
    }

    pub(super) fn modelled(id: u64, name: Option<&str>) -> Self {
        let (name, token) = (name.map(Arc::from), Word::new(Fresh::chain(0)));
        Self(Inner::Model { id, name, token })
    }

    /// Makes this what [`current`] returns in the running model thread.
    pub(super) fn make_current(self) {
        with(|state| state.me().handle = Some(Box::new(self)));
    }

    /// As std's.
    #[must_use]
    pub fn id(&self) -> ThreadId {
        ThreadId(match &self.0 {
            Inner::Std(thread) => Id::Std(thread.id()),
            Inner::Model { id, .. } => Id::Model(*id),
        })
    }

    /// As std's.
    #[must_use]
    pub fn name(&self) -> Option<&str> {
        match &self.0 {
            Inner::Std(thread) => thread.name(),
            Inner::Model { name, .. } => name.as_deref(),
        }
    }

    /// As std's.
    #[track_caller]
    pub fn unpark(&self) {
        match &self.0 {
            Inner::Std(thread) => thread.unpark(),
            Inner::Model { id, token, .. } => {
                token::give(*token, Some(Location::caller()));
                stray_wakes::note_unpark(*id);
            }
        }
    }
}

/// As [`std::thread::current`].
#[must_use]
pub fn current() -> Thread {
    let known = try_with(|state| {
        state.depend_on_thread();
        let me = state.me();
        (me.handle.as_ref().and_then(|it| it.downcast_ref().cloned())).ok_or(me.id)
    });
    match known {
        None => Thread::from_std(&std::thread::current()),
        Some(Ok(thread)) => thread,
        Some(Err(id)) => {
            let first = Thread::modelled(id, None);
            first.clone().make_current();
            first
        }
    }
}

/// As [`std::thread::park`]. A check also explores one spurious wake-up per execution.
#[track_caller]
pub fn park() {
    match current().0 {
        Inner::Std(_) => std::thread::park(),
        Inner::Model { token, .. } => {
            with(|state| {
                if state.me().may_have_parked {
                    state.require_visible(Visible::HiddenParks);
                }
            });
            token::take(token, Some(Location::caller()));
            stray_wakes::note_park();
        }
    }
}

/// Follows a wait that std makes by parking, and that may so have used up the thread's token. It is
/// a choice only once some thread has gone on to call [`park`].
pub(in crate::model) fn may_have_parked(site: Site) {
    let is_choice = with(|state| {
        state.me().may_have_parked = true;
        state.rules.visible.contains(&Visible::HiddenParks)
    });
    if is_choice
        && marks::choose(2) == 1
        && let Inner::Model { token, .. } = current().0
    {
        token::clear(token, site);
    }
}

/// As [`std::thread::park_timeout`]. A check tries it with the time running out, too.
#[track_caller]
pub fn park_timeout(timeout: Duration) {
    match current().0 {
        Inner::Std(_) => std::thread::park_timeout(timeout),
        Inner::Model { token, .. } => token::take_within(token, timeout, Location::caller()),
    }
}
