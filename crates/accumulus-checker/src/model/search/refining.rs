//! One search, started again whenever an execution disproves something that it assumed.

use std::sync::Arc;
use std::time::Instant;

use super::findings::Found;
use super::plan::{ModelFn, Plan, Strategy};
use super::{loom_schedules, orders, pool};
use crate::model::engine::Engine;
use crate::model::engine::bounded::{Bounded, Budget, Reduction, levels::Levels};
use crate::model::engine::graph::Explorer;
use crate::model::engine::sampler::Sampler;
#[cfg(feature = "check")]
use crate::model::engine::{loom::Loom, shuttle::Algorithm, shuttle::Shuttle};
use crate::model::event::graph::Graph;
use crate::model::rt::birth;
use crate::model::rt::fault::{Bound, Limit};
use crate::model::rt::rules::Refinement;

/// `plan` keeps what was learned.
pub(super) fn search<T: Ord + Send + 'static>(model: &ModelFn<T>, plan: &mut Plan<T>) -> Found<T> {
    plan.rules.has_preemption_bound =
        (plan.strategy.budget()).is_some_and(|it| it.preemptions.is_some());
    let time = plan.deadline.saturating_duration_since(Instant::now());
    loop {
        let (mut found, refinement) = attempt(model, plan);
        plan.known_waits.extend(found.known_waits.drain());
        plan.reordered.extend(found.reordered.drain());
        let is_hidden = matches!(
            found.limit,
            Some(Limit::HiddenState(_) | Limit::Nondeterministic)
        );
        if let Some(refinement) = refinement {
            plan.rules.refine(refinement);
        } else if is_hidden && plan.allows_hidden_state && !plan.rules.has_hidden_state {
            plan.rules.refine(Refinement::HiddenState);
        } else if !loom_schedules::run(model, plan, time, &mut found)
            && let Err(refinement) = orders::search(model, plan, &mut found)
        {
            plan.rules.refine(refinement);
        } else {
            found.bounds.extend(plan.strategy.bounds());
            (found.bounds).extend(plan.rules.has_hidden_state.then_some(Bound::HiddenState));
            found
                .bounds
                .extend((!birth::is_run_time()).then_some(Bound::Platform));
            found.bounds.extend(
                plan.rules
                    .instrument
                    .and_then(|it| it.unseen())
                    .map(Bound::Unseen),
            );
            return found;
        }
    }
}

/// The executions that RC11 allows, and then those with load buffering.
fn attempt<T: Ord + Send + 'static>(
    model: &ModelFn<T>,
    plan: &Plan<T>,
) -> (Found<T>, Option<Refinement>) {
    let Some(first) = engine(plan, None) else {
        let mut found = Found::default();
        let cause = "loom and shuttle need the feature `check`";
        found.limit = Some(Limit::Engine(cause.to_owned()));
        return (found, None);
    };
    let (mut found, refinement) = pool::run(Arc::clone(model), plan.clone(), first, scout(plan));
    if let refinement @ Some(_) = refinement.or_else(|| found.more_unrolling(&plan.rules)) {
        return (found, refinement);
    }
    let (scripts, is_all) = std::mem::take(&mut found.cycles).into_safe_scripts();
    found
        .bounds
        .extend((!is_all).then_some(Bound::LoadBuffering));
    let has_stopped = found
        .limit
        .as_ref()
        .is_some_and(|it| !it.lets_search_go_on());
    let has_more = !scripts.is_empty() && !has_stopped;
    let Some(second) = has_more.then(|| engine(plan, Some(scripts))).flatten() else {
        return (found, None);
    };
    let rest = Plan {
        most_executions: plan.most_executions.saturating_sub(found.counts.runs()),
        ..plan.clone()
    };
    let (mut buffered, refinement) = pool::run(Arc::clone(model), rest, second, None);
    if let Some(Limit::Executions(most)) = &mut buffered.limit {
        *most = plan.most_executions;
    }
    found.merge(buffered);
    (found, refinement)
}

/// What runs the whole search, or what can follow `scripts`. `None` if it was not built.
fn engine<T>(plan: &Plan<T>, scripts: Option<Vec<Graph>>) -> Option<Box<dyn Engine>> {
    let has_hidden_state = plan.rules.has_hidden_state;
    let bounded = |budget, scripts: Option<Vec<Graph>>| {
        let reduction = reduction(plan);
        Box::new(match scripts {
            Some(scripts) => {
                Bounded::from_scripts(budget, reduction, scripts.into_iter().map(Some))
            }
            None => Bounded::new(budget, reduction),
        })
    };
    Some(match plan.strategy {
        Strategy::Graph if has_hidden_state => bounded(Budget::default(), scripts),
        Strategy::Graph => Box::new(scripts.map_or_else(Explorer::new, Explorer::from_scripts)),
        Strategy::Bounded(budget) => bounded(budget, scripts),
        Strategy::Random { runs, seed } => Box::new(Sampler::new(runs, seed)),
        #[cfg(feature = "check")]
        Strategy::Loom => Box::new(Loom),
        #[cfg(feature = "check")]
        Strategy::DepthFirst { preemptions } => {
            Box::new(Shuttle(Algorithm::DepthFirst { preemptions }))
        }
        #[cfg(feature = "check")]
        Strategy::Pct { schedules, seed } => Box::new(Shuttle(Algorithm::Pct { schedules, seed })),
        #[cfg(not(feature = "check"))]
        _ => return None,
    })
}

fn reduction<T>(plan: &Plan<T>) -> Reduction {
    // Load buffering is found from the graphs.
    if plan.rules.has_hidden_state {
        Reduction::Orders
    } else if plan.needs_every_graph || plan.rules.tries_load_buffering {
        Reduction::Graphs
    } else {
        Reduction::Values
    }
}

/// What looks at the cheap executions beside the search, which may come to them late.
fn scout<T>(plan: &Plan<T>) -> Option<Box<dyn Engine>> {
    let budget = plan.strategy.budget().filter(|_| plan.has_scout)?;
    Some(Box::new(Levels::below(budget, reduction(plan))?))
}
