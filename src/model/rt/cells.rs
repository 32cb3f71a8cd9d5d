//! Data races on unsynchronised cells.

use std::fmt::Debug;

use super::event::{Action, Site};
use super::execution::{Execution, Phase};
use super::object::Id;
use super::{describing, engine, try_with, with};
use crate::model::engine::Need;
use crate::model::findings::Fault;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

#[derive(Clone, Copy)]
struct Earlier {
    access: Access,
    thread: usize,
    /// The thread's event number when the access ended. The maximum while it lasts.
    until: u16,
    event: usize,
}

/// The accesses to one cell that a later one could race with.
#[derive(Default)]
pub(super) struct Accesses(Vec<Earlier>);

pub(crate) fn access(id: &Id, access: Access, site: Site) {
    during(id, access, site, || ());
}

/// One access that lasts while `body` runs.
pub(crate) fn during<R>(id: &Id, access: Access, site: Site, body: impl FnOnce() -> R) -> R {
    struct End(usize, usize);

    impl Drop for End {
        fn drop(&mut self) {
            with(|execution| execution.end_access(self.0, self.1));
        }
    }

    let Some(object) = try_with(|execution| execution.object(id)) else {
        return body();
    };
    // Until a race is seen, the order of cell accesses follows from that of everything else.
    engine(|engine| engine.conflict_if(Need::RacyCells, object));
    let (event, races) = with(|execution| execution.begin_access(object, access, site));
    let _end = End(object, event);
    if races {
        engine(|engine| engine.require(Need::RacyCells));
    }
    body()
}

/// Shows `value` beside the access that was just made.
pub(crate) fn describe(value: &impl Debug) {
    describing(|labels, event| {
        labels.events.entry(event).or_insert(format!("{value:?}"));
    });
}

impl Execution {
    fn begin_access(&mut self, object: usize, access: Access, site: Site) -> (usize, bool) {
        self.order_write(object);
        let (thread, event) = (self.current, self.log.len());
        let happened = self.me().past.happened;
        let Accesses(accesses) = &mut self.objects[object].cell;
        let racing = accesses.iter().rev().find(|earlier| {
            (access == Access::Write || earlier.access == Access::Write)
                && earlier.thread != thread
                && earlier.until > happened[earlier.thread]
        });
        let race = racing.map(|earlier| Fault::Race(earlier.event, event));
        accesses.push(Earlier {
            access,
            thread,
            until: u16::MAX,
            event,
        });

        let is_first = self.phase == Phase::Exploring && self.faults.is_empty();
        let races = race.is_some();
        self.faults.extend(race.filter(|_| is_first));
        let action = match access {
            Access::Read => Action::CellRead,
            Access::Write => Action::CellWrite,
        };
        self.record(action, Some(object), Some(site));
        (event, races)
    }

    fn end_access(&mut self, object: usize, event: usize) {
        // A new number, so that a release made during the access does not cover its end.
        let until = self.tick();
        let Accesses(accesses) = &mut self.objects[object].cell;
        if let Some(access) = accesses.iter_mut().rfind(|access| access.event == event) {
            access.until = until;
        }
    }
}
