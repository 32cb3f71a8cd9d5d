//! Which searches a harness makes, and on which engines.

use std::sync::Arc;
use std::time::Instant;

use super::{Harness, Judge};
use crate::check::config::{Config, SAMPLED_SCHEDULES};
use crate::check::evidence::Evidence;
use crate::check::progress;
use crate::check::vocabulary::{Engine, Property};
use crate::model::rt::fault::Limit;
use crate::model::rt::rules::{MaxSteps, Rules};
use crate::model::search;
use crate::model::search::plan::{Plan, Strategy};

const MOST_FOR_A_SECOND_OPINION: u64 = 3_000;
const LOOM_SCHEDULES: &str = "the search has passed, and loom's own schedules follow (limit them with ACCUMULUS_LOOM_SCHEDULES)";

impl<T: Ord + Send + 'static> Harness<T> {
    pub(super) fn rules(&self, config: &Config) -> Rules {
        Rules {
            max_steps: MaxSteps::UNLIMITED,
            timing: config.timing,
            allows_detached: config.allow_detached,
            avoids_real_threads: !config.real_threads,
            tries_spurious: true,
            expected_panics: self.expected_panics.clone(),
            ..Rules::default()
        }
    }

    pub(in crate::check) fn plan(
        &self,
        config: &Config,
        engine: Engine,
        deadline: Instant,
    ) -> Plan<T> {
        let (judge, mut claims) = (Arc::clone(&self.judge), self.properties.clone());
        claims.retain(|claim| !Property::ALWAYS.contains(claim));
        let rules = Rules {
            tries_load_buffering: engine == Engine::Graph && config.load_buffering,
            max_steps: MaxSteps(config.max_steps.min(MaxSteps::UNLIMITED.0)),
            yields_give_way: config.yields_give_way,
            reports_leaks: !config.allow_leaks,
            ..self.rules(config)
        };
        Plan {
            most_executions: config.max_executions,
            workers: config.worker_count(),
            rules,
            classify: Some(Arc::new(move |outcome| violated(&*judge, &claims, outcome))),
            seeks_hidden_state: true,
            has_one_outcome: self.judge.has_one_outcome(),
            needs_every_graph: self.judge.asks_what_happened_before(),
            allows_hidden_state: config.allow_hidden_state,
            follow_up: config.follow_up,
            loom_observer: Some(progress::observer(LOOM_SCHEDULES.to_owned())),
            keeps_going: config.keep_going || config.cross_check,
            has_scout: true,
            deepens: config.deepen,
            seed: config.seed,
            observer: Some(progress::observer(format!("{} ({engine})", self.label))),
            ..Plan::new(config.strategy(engine), deadline)
        }
    }

    /// Each engine's evidence. `plan` gives each one's search.
    pub(in crate::check) fn gather(
        &self,
        config: &Config,
        plan: impl Fn(Engine) -> Plan<T>,
    ) -> Vec<Evidence<T>> {
        let mut first = self.search(plan(config.engine));
        if !config.cross_check {
            return vec![first];
        }
        // If shuttle cannot try everything soon, it samples.
        let every_interleaving = plan(Engine::Shuttle);
        let time_left = every_interleaving
            .deadline
            .saturating_duration_since(Instant::now());
        let mut shuttle = self.search(Plan {
            deadline: Instant::now() + time_left / 3,
            most_executions: config.max_executions.min(MOST_FOR_A_SECOND_OPINION),
            ..every_interleaving
        });
        if shuttle.any(|search| matches!(search.limit, Some(Limit::Time | Limit::Executions(_)))) {
            let (schedules, seed) = (SAMPLED_SCHEDULES, config.seed);
            let strategy = Strategy::Pct { schedules, seed };
            shuttle = self.search(Plan {
                strategy,
                ..plan(Engine::Shuttle)
            });
        }
        let mut loom = self.search(plan(Engine::Loom));
        first.compare_with(&loom);
        first.compare_with(&shuttle);
        loom.compare_with(&shuttle);
        // loom does not try load buffering.
        if first.counts().buffered == 0 {
            loom.compare_with(&first);
        }
        vec![first, loom, shuttle]
    }

    pub(super) fn search(&self, plan: Plan<T>) -> Evidence<T> {
        let (engine, is_whole) = match plan.strategy {
            Strategy::Graph => (Engine::Graph, true),
            Strategy::Bounded(_) => (Engine::Graph, false),
            Strategy::Random { .. } => (Engine::Graph, true),
            Strategy::Loom => (Engine::Loom, true),
            Strategy::DepthFirst { preemptions } => (Engine::Shuttle, preemptions.is_none()),
            Strategy::Pct { .. } => (Engine::Shuttle, false),
        };
        // A search of every execution, or of random ones, cannot depend on the spawn order.
        let orders = self
            .orders
            .iter()
            .take(if is_whole { 1 } else { usize::MAX });
        let start = Instant::now();
        Evidence {
            engine,
            is_sampled: matches!(
                plan.strategy,
                Strategy::Pct { .. } | Strategy::Random { .. }
            ),
            searches: orders
                .map(|model| search::explore(Arc::clone(model), plan.clone()))
                .collect(),
            elapsed: start.elapsed(),
            reason: None,
        }
    }
}

/// A bit for each of `claims` that `outcome` violates.
pub(super) fn violated<T>(judge: &dyn Judge<T>, claims: &[Property], outcome: &T) -> u32 {
    let violated = claims
        .iter()
        .filter(|&&claim| judge.violation(outcome, claim).is_some());
    violated.map(|&claim| 1 << claim as u32).sum()
}
