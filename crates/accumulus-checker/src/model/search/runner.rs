//! Starts executions of one model, and runs parts of a graph again.

use std::cell::Cell;
use std::sync::{Arc, Mutex};

use super::plan::ModelFn;
use crate::model::engine::follower::follow;
use crate::model::event::graph::Graph;
use crate::model::event::id::EventId;
use crate::model::rt::execution::{Execution, Size};
use crate::model::rt::fault::Limit;
use crate::model::rt::fiber::Stacks;
use crate::model::rt::rules::{Refinement, Rules};
use crate::model::rt::unpoisoned;

/// What running a graph again can bring to light.
pub(super) enum Discovery<T> {
    Limit(Limit),
    Refinement(Refinement),
    /// A finished execution that goes wrong, with its outcome and how many events show that.
    Violation(Box<Execution>, Option<T>, usize),
}

pub(super) struct Runner<T> {
    pub(super) model: ModelFn<T>,
    pub(super) rules: Arc<Rules>,
    outcome: Arc<Mutex<Option<T>>>,
    /// How many runs have repeated a graph.
    pub(super) reruns: Cell<u64>,
    pub(super) last_size: Cell<Size>,
}

impl<T: Send + 'static> Runner<T> {
    pub(super) fn new(model: ModelFn<T>, rules: Rules) -> Self {
        // A handle of its own, so that workers do not share a count.
        let model = Arc::new(move || model());
        Self {
            model,
            rules: Arc::new(rules),
            outcome: Arc::default(),
            reruns: 0.into(),
            last_size: Cell::default(),
        }
    }

    /// It runs on `stacks` unless the rules say otherwise.
    pub(super) fn begin(&self, stacks: Stacks) -> Execution {
        let stacks = match stacks {
            _ if self.rules.avoids_real_threads || self.rules.instrument.is_some() => {
                Stacks::Coroutines
            }
            _ if self.rules.needs_real_threads => Stacks::OsThreads,
            asked => asked,
        };
        self.rules.instrument.inspect(|it| it.begin_execution());
        let (model, slot) = (Arc::clone(&self.model), Arc::clone(&self.outcome));
        let main = move || {
            let outcome = model();
            *unpoisoned(&slot) = Some(outcome);
        };
        Execution::new(
            Arc::clone(&self.rules),
            stacks,
            self.last_size.get(),
            Box::new(main),
        )
    }

    pub(super) fn take_outcome(&self) -> Option<T> {
        unpoisoned(&self.outcome).take()
    }

    /// As [`begin`](Self::begin), for a run that repeats a graph.
    pub(super) fn begin_again(&self, stacks: Stacks) -> Execution {
        self.reruns.set(self.reruns.get() + 1);
        self.begin(stacks)
    }

    /// An execution that has run these events of `graph`. `prepare` comes before its first step.
    /// `None` if it did something else.
    pub(super) fn along(
        &self,
        graph: &Graph,
        order: &[EventId],
        prepare: impl FnOnce(&Execution),
    ) -> Option<Execution> {
        let mut execution = self.begin_again(Stacks::Coroutines);
        prepare(&execution);
        if follow(&mut execution, &graph.select(order).0).is_ok() {
            return Some(execution);
        }
        self.discard(execution);
        None
    }

    /// Runs an execution to its end, so that it frees what it owns.
    pub(super) fn discard(&self, mut execution: Execution) {
        execution.finish();
        execution.release(self.take_outcome());
    }
}
