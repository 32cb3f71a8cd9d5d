//! How the next step of a thread turns out.

use super::{Cut, Fork, Run};
use crate::model::engine::bounded::conflicts::Reduction;
use crate::model::engine::bounded::equal_values;
use crate::model::engine::bounded::path::Move;
use crate::model::engine::bounded::prices::{Budget, Price, Prices, is_load};
use crate::model::engine::picks::{Pick, is_seq_cst, stale_stores};
use crate::model::event::id::ThreadId;
use crate::model::event::op::{Class, Op};
use crate::model::event::order::Order;
use crate::model::rt::spurious::FREE_OF_CHARGE;
use crate::model::rt::state::State;

impl Run<'_> {
    /// Makes a move with the first pick, and leaves a fork for each other pick. `is_new` is whether
    /// nothing has noted the state before it.
    #[inline]
    pub(super) fn advance(
        &mut self,
        mut made: Move,
        is_open: bool,
        is_new: bool,
    ) -> Result<(), Cut> {
        let thread = made.thread;
        let op = self.execution.pending(thread).ok_or(Cut::Diverged)?;
        let passes_stores = self.list_picks(thread, &op, made.budget);
        if !self.picks.is_empty() && self.is_blind_to_equal_values(thread, &op) {
            let graph = &self.execution.state().graph;
            made.pick = equal_values::keep_oldest(graph, op.object(), &mut self.picks, made.budget);
        }
        if is_new && (is_open || !self.picks.is_empty()) {
            self.note_junction();
        }
        if !self.picks.is_empty() {
            let at = self.execution.state().graph.events.len();
            for &(pick, budget) in self.picks.iter().rev() {
                if self.may_matter(thread, Some(pick)) {
                    let made = Move {
                        pick,
                        budget,
                        ..made
                    };
                    let may_break_seq_cst = matches!(pick, Pick::Stale(_))
                        && (is_seq_cst(&op) || self.conflicts.has_fence());
                    self.forks.push((
                        at,
                        Fork::Repick {
                            made,
                            may_break_seq_cst,
                        },
                    ));
                }
            }
        }
        if !self.may_matter(thread, Some(made.pick)) {
            return Err(Cut::Redundant);
        }
        self.add(made, passes_stores, is_open);
        Ok(())
    }

    /// Lists the picks but the newest that `budget` allows. Returns whether `op` can pass over every
    /// store for free, or else would be able to if fences ran in another order.
    #[inline]
    pub(super) fn list_picks(&mut self, thread: ThreadId, op: &Op, budget: Budget) -> bool {
        self.picks.clear();
        let keeps_to_free = self.execution.state().rules.keeps_to_free_picks;
        match op.method.class {
            Class::Choose => {
                let options = (1..op.operands[0]).map(|it| (Pick::Option(it), budget));
                self.picks.extend(options);
            }
            Class::Spurious if self.spurious.allows(op) => {
                let budget = match op.operands[1] == FREE_OF_CHARGE {
                    true => Some(budget),
                    false if keeps_to_free => None,
                    false => budget.after_preemption(),
                };
                self.picks.extend(budget.map(|it| (Pick::Option(1), it)));
            }
            _ => {}
        }
        let mut passes_stores = self.reduction.ignores_order()
            && budget.stale_reads.is_none()
            && op.orders.0 != Order::Plain
            && (matches!(op.method.class, Class::Store) || is_load(op));
        let state: &State = &self.execution.state();
        let Some(stores) = stale_stores(&state.graph, thread, op) else {
            return passes_stores;
        };
        for store in stores.take_while(|_| budget.stale_reads != Some(0)) {
            let price = self.prices.of(&state.graph, (thread, op), store);
            passes_stores &= price != Price::Preemption;
            let left = budget.after_stale_read(price);
            match left.filter(|_| price == Price::Free || !keeps_to_free) {
                Some(left) => self.picks.push((Pick::Stale(store.1), left)),
                None if Prices::is_too_old(store.0) => break,
                None => {}
            }
        }
        passes_stores
    }

    /// Whether [`equal_values`] holds for `op`.
    fn is_blind_to_equal_values(&self, thread: ThreadId, op: &Op) -> bool {
        let graph = &self.execution.state().graph;
        self.reduction == Reduction::Values
            && is_load(op)
            && !is_seq_cst(op)
            && !self.conflicts.is_fenced(graph, graph.last(thread))
    }

    /// Whether a move that an earlier run planned can be made in this one.
    #[inline]
    pub(super) fn is_possible(&self, made: Move) -> bool {
        let Pick::Stale(store) = made.pick else {
            return true;
        };
        let state = self.execution.state();
        (state.threads[made.thread].pending)
            .is_none_or(|op| !state.graph.would_take_again(&op, store))
    }
}
