//! Waits that end, and weak exchanges that fail, for no reason.
//!
//! One per execution may. A loop that tries again until it succeeds does the same after any number,
//! but code may give up after two. So if the thread meets another such call, the search tries failing
//! them all. Should the thread then get past them, they may all fail in a row. That is a *run*.
//!
//! Under a preemption bound a run is paid for once, and keeps to one object. The next call on another
//! object may always fail too, as the start of a new run, since the bound limits how many do.

use super::context::with;
use super::fault::Assumption;
use super::loops;
use super::object::Word;
use super::perform::perform;
use super::rules::Refinement;
use super::state::{SpuriousRun, State};
use crate::model::event::id::ObjectId;
use crate::model::event::op::{Class, Method, Op, StepKind};
use crate::model::event::order::Site;

static SPURIOUS: Method = Method::new("return spuriously", StepKind::Spurious, Class::Spurious);

/// The second operand of a spurious event that costs no preemption.
pub(crate) const FREE_OF_CHARGE: u64 = 1;

/// A call that may end for no reason.
#[derive(Clone, Copy, Default)]
struct Chance {
    /// The atomic of an exchange, if that is known.
    object: Option<ObjectId>,
    /// Whether it may, whatever other calls have done.
    is_due: bool,
    /// Whether that costs no preemption.
    is_free: bool,
    is_in_loom: bool,
}

/// Whether this wait ends for no reason.
pub(crate) fn ends_wait(site: Site) -> bool {
    happens(site, Chance::default())
}

/// As [`ends_wait`], for a wait that loom may end so.
pub(super) fn ends_wait_in_loom(site: Site) -> bool {
    let chance = Chance {
        object: None,
        is_due: true,
        is_free: true,
        is_in_loom: true,
    };
    happens(site, chance)
}

/// As [`ends_wait`], for `park`. It costs no preemption.
pub(crate) fn ends_park(site: Site) -> bool {
    let chance = Chance {
        is_free: true,
        ..Chance::default()
    };
    happens(site, chance)
}

/// As [`ends_park`], for a parker that no thread owns. Like loom's `Notify`, each may return so once,
/// and then yields.
pub(crate) fn leaves_parker(Word(parker): Word, site: Site) -> bool {
    let is_due = with(|state| !state.me().left_parkers.contains(&parker));
    let chance = Chance {
        object: None,
        is_due,
        is_free: true,
        is_in_loom: is_due,
    };
    let leaves = happens(site, chance);
    if leaves {
        with(|state| state.me().left_parkers.extend(is_due.then_some(parker)));
        loops::yield_now();
    }
    leaves
}

/// Whether this weak exchange fails for no reason.
///
/// A failure that is not tried again has a lasting effect, and two threads may each need one to go
/// wrong. So once a thread has [ended on one](State::look_for_lost_exchange), every thread may fail.
pub(crate) fn fails_exchange(atomic: Option<Word>, site: Site) -> bool {
    let object = atomic.map(|it| it.0);
    let is_due = with(|state| state.rules.fails_in_each_thread && !state.me().has_failed_exchange);
    let chance = Chance {
        object,
        is_due,
        ..Chance::default()
    };
    let fails = happens(site, chance);
    with(|state| {
        state.me().has_failed_exchange |= fails;
        state.me().has_failed_last_exchange = fails;
    });
    fails
}

pub(super) fn is_spurious_return(op: &Op) -> bool {
    std::ptr::eq(op.method, &SPURIOUS)
}

impl State {
    /// For the end of the current thread.
    pub(super) fn look_for_lost_exchange(&mut self) {
        if self.me().has_failed_last_exchange && !self.rules.fails_in_each_thread {
            self.refinement.get_or_insert(Refinement::FailsInEachThread);
        }
    }
}

fn happens(site: Site, chance: Chance) -> bool {
    let op = Op::new(&SPURIOUS, Some(site));
    let asked = with(|state| {
        let is_tried = chance.is_in_loom || !state.rules.has_points_of_loom();
        (state.rules.tries_spurious && is_tried).then_some(())?;
        state.assumptions.insert(Assumption::OneSpurious);
        let last = state.me().spurious_run.take();
        let rules = &state.rules;
        let run = last.filter(|it| !rules.has_preemption_bound || it.object == chance.object);
        let may_go_on = run
            .is_some_and(|it| it.length < rules.spurious_runs.get(&it.key).copied().unwrap_or(1));
        let starts_another = last.is_some() && run.is_none();
        let is_free = may_go_on || chance.is_free && (chance.is_due || !starts_another);
        let is_allowed = may_go_on || starts_another || chance.is_due;
        Some((run, may_go_on, [is_allowed.into(), is_free.into()]))
    });
    let Some((run, may_go_on, operands)) = asked else {
        return false;
    };
    let is_spurious = perform(Op { operands, ..op }) == 1;
    if is_spurious {
        let longer = SpuriousRun {
            key: run.map_or_else(|| op.fingerprint(), |it| it.key),
            length: run.map_or(1, |it| it.length + 1),
            object: chance.object,
        };
        with(|state| state.me().spurious_run = Some(longer));
    } else if let Some(run) = run.filter(|_| !may_go_on) {
        with(|state| state.spurious_retry = state.last_event().map(|event| (event, run.key)));
    }
    is_spurious
}
