//! Follows a search with loom's own schedules, for the faults that only their order shows.

use std::time::{Duration, Instant};

use super::findings::Found;
use super::follow_up;
use super::plan::{FollowUp, ModelFn, Plan};
use crate::model::engine::loom_schedules::{Limits, LoomSchedules};
use crate::model::event::visible::Visible;
use crate::model::rt::fault::{Assumption, Limit};

/// Adds what they find to `found`. Returns whether all were run. `time` is what the first search was
/// given.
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
    let (Some(budget), FollowUp::LoomSchedules { most, max_branches }, 2..) =
        (budget, first.follow_up, found.threads)
    else {
        return false;
    };
    let mut plan = Plan {
        deadline: Instant::now() + time,
        most_executions: u64::MAX,
        observer: first.loom_observer.clone(),
        ..follow_up::plan(first)
    };
    plan.rules.visible.insert(Visible::LoomPoints);
    let limits = Limits {
        preemptions: budget.preemptions,
        branches: max_branches,
        schedules: most.unwrap_or(u64::MAX).min(first.most_executions),
    };
    let extent = follow_up::run(model, plan, found, || LoomSchedules::new(limits));
    let Some(limit) = extent.limit else {
        return true;
    };
    // A pass stands only where the user set the limit, or where loom itself goes no further.
    let may_pass = match limit {
        Limit::Time | Limit::Executions(_) | Limit::Branches(_) | Limit::Threads(_) => true,
        Limit::Guesses => limits.schedules < u64::MAX || found.limit.is_some(),
        _ => false,
    };
    match may_pass {
        true => _ = (found.assumptions).insert(Assumption::LaterSchedules(extent.runs)),
        false => found.limit = Some(limit),
    }
    false
}
