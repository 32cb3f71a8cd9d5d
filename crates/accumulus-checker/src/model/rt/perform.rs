//! A model thread's side of an operation.

use backtrace::Backtrace;

use super::context::with;
use super::fault::Crash;
use super::fiber;
use super::rules::Refinement;
use super::state::State;
use crate::model::event::op::{Class, Op};
use crate::model::event::order::{OrderSite, Role};
use crate::model::event::run_order::MOST_READABLE;

/// Waits until the engine has stepped `op`, and returns the value that it found.
#[inline(never)]
pub(crate) fn perform(op: Op) -> u64 {
    loop {
        if let Some(value) = with(|state| state.announce(op)) {
            return value;
        }
        fiber::suspend();
        // With no reply, the execution has begun to fast-forward.
        if let Some(value) = with(State::take_reply) {
            return value;
        }
    }
}

/// What each of an operation's two orderings is an argument of.
pub(super) fn roles(op: &Op) -> (Role, Role) {
    match op.method.class {
        Class::Store => (Role::Store, Role::Store),
        Class::Fence => (Role::Fence, Role::Fence),
        _ if op.method.unwritten.is_some() => (Role::Modify, Role::FailedExchange),
        _ => (Role::Modify, Role::Load),
    }
}

impl State {
    #[inline]
    fn take_reply(&mut self) -> Option<u64> {
        if self.labels.is_some() {
            self.record_callers();
        }
        self.me().reply.take()
    }

    #[cold]
    fn record_callers(&mut self) -> Option<Backtrace> {
        let event = self.last_event().filter(|it| it.index() < MOST_READABLE)?;
        let callers = self.labels.as_mut()?.callers.as_mut()?;
        callers.insert(event, Backtrace::new_unresolved())
    }

    #[inline]
    fn announce(&mut self, mut op: Op) -> Option<u64> {
        if self.rules.instrument.is_some_and(|it| it.stands_down()) {
            self.refinement = Some(Refinement::NoInstrument);
            self.crash = Some(Crash::Refused);
        }
        self.is_unwinding();
        if let (Some((target, weaker)), Some(site)) = (self.rules.weakening, op.site)
            && op.method.is_audited
        {
            let weaken = |role, order| match target == (OrderSite { site, role, order }) {
                true => weaker,
                false => order,
            };
            let (if_written, if_not) = roles(&op);
            op.orders = (weaken(if_written, op.orders.0), weaken(if_not, op.orders.1));
        }
        let me = self.me();
        op.follows_hint = me.hints > 0;
        if op.site.is_some() {
            me.hints = 0;
        }
        me.pending = Some(op);
        self.depend_on_thread();
        self.fast_forward.as_ref()?;
        self.fast_forward_through(&op)
    }
}
