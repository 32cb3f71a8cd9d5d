//! Running on without a graph.
//!
//! To tell a wait from a long loop takes many thousands of turns. They have no branches, so they
//! need no events: each operation acts on the newest value, and the thread is not even suspended.

use super::spurious;
use super::state::{FastForward, State};
use crate::model::event::op::{Awaits, Class, Effect, Op};

impl State {
    pub(super) fn begin_fast_forwarding(&mut self) -> &mut FastForward {
        let graph = &self.graph;
        self.fast_forward.get_or_insert_with(|| FastForward {
            values: graph
                .objects
                .ids()
                .map(|object| graph.newest_value(object))
                .collect(),
            ..FastForward::default()
        })
    }

    /// Makes the current thread's `op`, unless it has to wait or has had its share.
    pub(super) fn fast_forward_through(&mut self, op: &Op) -> Option<u64> {
        if !self.admits(op) {
            return None;
        }
        let is_blocked = self.is_blocked(op);
        let is_chain = op.object.is_some_and(|it| self.graph.objects[it].is_chain);
        let fast_forward = self.fast_forward.as_mut()?;
        fast_forward.has_hinted |= op.follows_hint;
        let mut stale = None;
        if let Some(&(expected, value)) = fast_forward.turn.front() {
            stale = value;
            let is_same =
                expected.is_same_call(op) && expected.object.is_none_or(|it| Some(it) == op.object);
            if !is_same || stale.is_some_and(|stale| op.effect(stale) != Effect::Read) {
                fast_forward.has_left_turn = true;
                return None;
            }
        }
        if fast_forward.fuel == 0
            || fast_forward.has_left_turn && !fast_forward.turn.is_empty()
            || is_blocked && stale.is_none()
        {
            return None;
        }
        fast_forward.fuel -= 1;
        if let Some(step) = fast_forward.turn.pop_front() {
            fast_forward.turn.push_back(step);
        }
        Some(match op.method.class {
            Class::Read(_) | Class::ReadExclusively => {
                let found = stale.unwrap_or(fast_forward.values[op.object()]);
                if let Effect::Write(value) = op.effect(found) {
                    fast_forward.has_changed |= value != found && !is_chain;
                    fast_forward.values[op.object()] = value;
                }
                found
            }
            Class::Store => {
                fast_forward.has_changed |= fast_forward.values[op.object()] != op.operands[0];
                std::mem::replace(&mut fast_forward.values[op.object()], op.operands[0])
            }
            Class::Spurious => match &mut fast_forward.spurious {
                Some(places) if spurious::is_spurious_return(op) => {
                    places.push(op.fingerprint());
                    1
                }
                _ => stale.unwrap_or(0),
            },
            Class::Spawn => {
                let child = self.me().child.take()?;
                self.add_thread(child, None).to_bits()
            }
            _ => 0,
        })
    }

    /// Whether `op` has to wait for another thread, on the newest values.
    #[inline]
    pub(crate) fn is_blocked(&self, op: &Op) -> bool {
        match op.method.class {
            Class::Read(rule) => {
                op.method.awaits != Awaits::Nothing
                    && rule(self.newest_value(op.object()), op.operands) == Effect::Wait
            }
            Class::Join => !self.has_ended(op.joined()),
            _ => false,
        }
    }
}
