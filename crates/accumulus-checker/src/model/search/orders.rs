//! A second search, for a model whose threads may share state that the checker cannot see.
//!
//! Such state can tell apart two orders of one graph, as when a std counter shows that two threads
//! are inside a lock. To try every order of every graph costs up to hundreds of times more. So
//! once the graphs have passed, the orders are searched from the cheapest, for a share of the runs.
//! A small model has them all tried. Otherwise the result says that it assumes the rest to be alike.

use std::sync::Arc;

use super::findings::Found;
use super::plan::{ModelFn, Plan};
use super::pool;
use crate::model::engine::bounded::levels::Levels;
use crate::model::rt::fault::{Assumption, Limit};
use crate::model::rt::rules::Refinement;

/// It gets one run for so many of the first search, and as many more as make so many steps.
const RUNS_PER_ORDER: u64 = 16;
const LEAST_STEPS: usize = 4096;

/// Adds what it finds to `found`, unless an outcome shows that the first search was not enough.
pub(super) fn search<T: Ord + Send + 'static>(
    model: &ModelFn<T>,
    first: &Plan<T>,
    found: &mut Found<T>,
) -> Option<Refinement> {
    let has_passed = found.limit.is_none() && found.witnesses.is_empty();
    let may_hide = first.allows_hidden_state && !first.rules.has_hidden_state && found.threads > 1;
    let whole = first.strategy.budget().filter(|_| has_passed && may_hide)?;
    let runs = found.counts.runs();
    let share = runs / RUNS_PER_ORDER + LEAST_STEPS.div_ceil(found.most_steps) as u64;
    let mut plan = Plan {
        most_executions: share.min(first.most_executions.saturating_sub(runs)),
        tests_assumptions: false,
        observer: None,
        ..first.clone()
    };
    plan.rules.tries_load_buffering = false;
    plan.rules.refine(Refinement::HiddenState);
    let mut orders = loop {
        let levels = Box::new(Levels::of_orders(whole));
        match pool::run(Arc::clone(model), plan.clone(), levels, None) {
            (_, Some(refinement)) => plan.rules.refine(refinement),
            (orders, None) => break orders,
        }
    };
    let has_new_outcome = (orders.outcomes.keys()).any(|it| !found.outcomes.contains_key(it));
    if has_new_outcome && orders.witnesses.is_empty() {
        return Some(Refinement::HiddenState);
    }
    match orders.limit.take() {
        Some(limit @ (Limit::FirstViolation | Limit::Hang)) => found.note_limit(limit),
        Some(_) => _ = found.assumptions.insert(Assumption::OrdersAlike),
        None => {}
    }
    found.take_evidence(orders);
    None
}
