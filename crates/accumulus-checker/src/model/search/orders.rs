//! Further searches, for a model whose threads may share state that the checker cannot see.
//!
//! Such state can tell apart two orders of one graph, as when a std counter shows that two threads
//! are inside a lock. To try every order of every graph costs up to hundreds of times more. So once
//! the graphs have passed, the orders are searched from the cheapest, for a share of the runs. A
//! small model has them all tried, with each stale read that loom tries.
//!
//! A larger one then has every interleaving run, with no stale read. There the graph fixes the order
//! of all conflicting steps, so this needs only one run for each graph, and costs about as much as
//! the first search. The result says that it assumes the other orders to be alike.

use super::findings::Found;
use super::follow_up;
use super::plan::{FollowUp, ModelFn, Plan};
use crate::model::engine::Engine;
use crate::model::engine::bounded::{Bounded, Budget, Reduction, levels::Levels};
use crate::model::engine::loom_schedules::MOST_THREADS;
use crate::model::rt::fault::{Assumption, Limit};
use crate::model::rt::rules::Refinement;

/// The orders get one run for so many of the first search, and as many more as make so many steps.
const RUNS_PER_ORDER: u64 = 16;
const LEAST_STEPS: usize = 1 << 16;

/// Adds what they find to `found`, unless an outcome shows that the first search was not enough.
pub(super) fn search<T: Ord + Send + 'static>(
    model: &ModelFn<T>,
    first: &Plan<T>,
    found: &mut Found<T>,
) -> Result<(), Refinement> {
    let has_passed = |found: &Found<T>| found.limit.is_none() && found.witnesses.is_empty();
    // Under hooks, std's types are part of the model.
    let may_hide = first.allows_hidden_state && first.rules.instrument.is_none();
    let is_due = may_hide
        && first.follow_up != FollowUp::Nothing
        && !first.rules.has_hidden_state
        && found.threads > 1;
    let Some(whole) = (first.strategy.budget()).filter(|_| is_due && has_passed(found)) else {
        return Ok(());
    };
    let share =
        found.counts.runs() / RUNS_PER_ORDER + LEAST_STEPS.div_ceil(found.most_steps) as u64;
    let orders = || Levels::of_orders(whole);
    match run(model, first, found, share, orders)? {
        Some(limit @ (Limit::FirstViolation | Limit::Hang)) => found.note_limit(limit),
        Some(_) => _ = found.assumptions.insert(Assumption::OrdersAlike),
        None => return Ok(()),
    }
    // The interleavings cost twice as much with each thread, even one that shares nothing.
    if has_passed(found) && found.threads <= MOST_THREADS {
        let budget = Budget {
            stale_reads: Some(0),
            ..whole
        };
        let interleavings = || Bounded::new(budget, Reduction::Graphs);
        found.limit = match run(model, first, found, u64::MAX, interleavings)? {
            Some(Limit::Executions(_)) => Some(Limit::Executions(first.most_executions)),
            limit => limit,
        };
    }
    Ok(())
}

/// Makes up to `most` runs, and returns what cut them short.
fn run<T: Ord + Send + 'static, E: Engine + 'static>(
    model: &ModelFn<T>,
    first: &Plan<T>,
    found: &mut Found<T>,
    most: u64,
    engine: impl Fn() -> E,
) -> Result<Option<Limit>, Refinement> {
    let mut plan = follow_up::plan(first);
    plan.most_executions = most.min(first.most_executions.saturating_sub(found.counts.runs()));
    plan.rules.keeps_to_free_picks = true;
    let extent = follow_up::run(model, plan, found, engine);
    match extent.has_new_outcome && found.witnesses.is_empty() {
        true => Err(Refinement::HiddenState),
        false => Ok(extent.limit),
    }
}
