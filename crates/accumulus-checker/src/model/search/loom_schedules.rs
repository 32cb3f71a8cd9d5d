//! Follows a search with loom's own schedules, so that no test passes here that loom fails.

use std::time::{Duration, Instant};

use super::findings::Found;
use super::follow_up;
use super::plan::{FollowUp, ModelFn, Plan};
use crate::model::engine::loom_schedules::LoomSchedules;
use crate::model::event::visible::Visible;
use crate::model::rt::fault::{Assumption, Limit};

/// Adds what they find to `found`. Returns whether they were run as far as loom would run them, and
/// loom would not give up. `time` is what the first search was given.
pub(super) fn run<T: Ord + Send + 'static>(
    model: &ModelFn<T>,
    first: &Plan<T>,
    time: Duration,
    found: &mut Found<T>,
) -> bool {
    // The part of a search that fits a limit is not the part that loom runs. So they follow that too,
    // with the same limits.
    let has_passed = found.witnesses.is_empty()
        && matches!(found.limit, None | Some(Limit::Time | Limit::Executions(_)));
    // To limit the stale reads is to ask for less than loom tries.
    let budget = (first.strategy.budget()).filter(|it| has_passed && it.stale_reads.is_none());
    let (Some(budget), FollowUp::LoomSchedules { max_branches }, 2..) =
        (budget, first.follow_up, found.threads)
    else {
        return false;
    };
    let mut plan = Plan {
        deadline: Instant::now() + time,
        observer: first.loom_observer.clone(),
        ..follow_up::plan(first)
    };
    plan.rules.visible.insert(Visible::LoomPoints);
    let engine = || LoomSchedules::new(budget.preemptions, max_branches);
    match follow_up::run(model, plan, found, engine).0 {
        None => {}
        Some(limit @ (Limit::FirstViolation | Limit::Hang)) => found.limit = Some(limit),
        Some(Limit::Time | Limit::Executions(_)) => {
            found.assumptions.insert(Assumption::OrdersAlike);
        }
        Some(_) => return false,
    }
    true
}
