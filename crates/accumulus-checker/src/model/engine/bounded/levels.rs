//! The cheap executions of a large search, from the cheapest.
//!
//! Most bugs need few preemptions, and a depth-first search may come to those last. So this runs
//! beside it. It visits nothing that the whole search would not, and so can only find a bug sooner.
//! `search::orders` also goes by levels, to spend its few runs where bugs are likeliest.

use std::rc::Rc;

use super::{Bounded, Budget, Reduction};
use crate::model::engine::{Engine, Host};

const LAST_LEVEL: u8 = 3;

/// The searches that are left, the next one last.
pub(crate) struct Levels(Vec<Bounded>);

impl Levels {
    /// `None` if no level is cheaper than `whole`.
    pub(crate) fn below(whole: Budget, reduction: Reduction) -> Option<Self> {
        let levels = (0..=LAST_LEVEL).filter(|&it| whole.preemptions.is_none_or(|most| it < most));
        let search = |level| Bounded::new(Budget::level(level).min(whole), reduction);
        let searches: Vec<_> = levels.rev().map(search).collect();
        (!searches.is_empty()).then_some(Self(searches))
    }

    /// The orders with one preemption and one stale read, and then those within `whole`.
    pub(crate) fn of_orders(whole: Budget) -> Self {
        let is_large = whole.preemptions.is_none_or(|most| most > 1);
        let first = is_large.then(|| Budget::level(1).min(whole));
        let budgets = [whole].into_iter().chain(first);
        Self(
            budgets
                .map(|it| Bounded::new(it, Reduction::Orders))
                .collect(),
        )
    }
}

impl Engine for Levels {
    fn explore(&mut self, host: &Rc<dyn Host>) -> bool {
        while self.0.pop_if(|level| level.explore(host)).is_some() {}
        self.0.is_empty()
    }

    fn rejoin(&mut self) -> bool {
        self.0.last_mut().map(Bounded::rejoin).is_some()
    }

    fn can_pause(&self) -> bool {
        true
    }
}
