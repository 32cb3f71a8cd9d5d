//! A search that follows one that has passed, and varies what the checker cannot see.

use std::sync::Arc;

use super::findings::Found;
use super::plan::{ModelFn, Plan};
use super::pool;
use crate::model::engine::Engine;
use crate::model::rt::fault::Limit;
use crate::model::rt::rules::Refinement;

/// `first`, in which it matters when each piece of code runs.
pub(super) fn plan<T>(first: &Plan<T>) -> Plan<T> {
    let mut plan = Plan {
        is_follow_up: true,
        observer: None,
        ..first.clone()
    };
    plan.rules.tries_load_buffering = false;
    plan.rules.refine(Refinement::HiddenState);
    plan
}

/// How far one got.
pub(super) struct Extent {
    pub(super) runs: u64,
    pub(super) limit: Option<Limit>,
    pub(super) has_new_outcome: bool,
}

/// Adds what it finds to `found`.
pub(super) fn run<T: Ord + Send + 'static, E: Engine + 'static>(
    model: &ModelFn<T>,
    mut plan: Plan<T>,
    found: &mut Found<T>,
    engine: impl Fn() -> E,
) -> Extent {
    let mut more = loop {
        match pool::run(Arc::clone(model), plan.clone(), Box::new(engine()), None) {
            (_, Some(refinement)) => plan.rules.refine(refinement),
            (more, None) => break more,
        }
    };
    let extent = Extent {
        runs: more.counts.runs(),
        limit: more.limit.take(),
        has_new_outcome: (more.outcomes.keys()).any(|it| !found.outcomes.contains_key(it)),
    };
    found.take_evidence(more);
    extent
}
