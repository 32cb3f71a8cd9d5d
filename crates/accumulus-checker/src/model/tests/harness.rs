//! Runs an engine bare: no crash stops it, and each graph that it visits is kept.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::naive::{Graphs, shape, shape_by_values};
use crate::model::engine::graph::{Explorer, Policy};
use crate::model::engine::{Engine, Host, Run};
use crate::model::event::graph::Graph;
use crate::model::rt::ending::Ending;
use crate::model::rt::execution::{Execution, Size};
use crate::model::rt::fault::{Bound, Crash, Limit};
use crate::model::rt::fiber::Stacks;
use crate::model::rt::rules::{MAX_UNROLLING, Refinement, Rules};

pub(super) type Model = Arc<dyn Fn() + Send + Sync>;

/// Rules for which thread steps next.
pub(super) const POLICIES: [Policy; 4] = [
    |execution, last| {
        [last]
            .into_iter()
            .chain(execution.threads())
            .find(|&it| execution.is_ready(it))
    },
    |execution, _| execution.threads().find(|&it| execution.is_ready(it)),
    |execution, _| execution.threads().rfind(|&it| execution.is_ready(it)),
    |execution, last| {
        let later = execution.threads().skip(last.index() + 1);
        later
            .chain(execution.threads())
            .find(|&it| execution.is_ready(it))
    },
];

#[derive(Default)]
pub(super) struct Visited {
    pub(super) complete: usize,
    pub(super) deadlocks: usize,
    /// The graphs themselves, if they were asked for.
    pub(super) graphs: Option<Graphs>,
    /// The same, with the value that each load read in place of its store.
    pub(super) values: Graphs,
}

struct Bare {
    model: Model,
    rules: Arc<Rules>,
    visited: RefCell<Visited>,
    refinement: Cell<Option<Refinement>>,
    is_stopped: Cell<bool>,
}

/// Every loop is followed to its end, but for a turn that calls `wasted_turn`.
pub(super) fn explore(model: &Model, policy: Policy, keeps_graphs: bool) -> Visited {
    explore_on(
        model,
        Rules::default(),
        || Explorer::with_policy(policy),
        keeps_graphs,
    )
}

pub(super) fn explore_on<E: Engine>(
    model: &Model,
    mut rules: Rules,
    engine: impl Fn() -> E,
    keeps_graphs: bool,
) -> Visited {
    loop {
        let host = Rc::new(Bare {
            model: Arc::clone(model),
            rules: Arc::new(rules.clone()),
            visited: RefCell::new(Visited {
                graphs: keeps_graphs.then(Graphs::default),
                ..Visited::default()
            }),
            refinement: Cell::new(None),
            is_stopped: Cell::new(false),
        });
        engine().explore(&(Rc::clone(&host) as Rc<dyn Host>));
        match host.refinement.take() {
            Some(refinement) => rules.refine(refinement),
            None => return host.visited.take(),
        }
    }
}

impl Host for Bare {
    fn rules(&self) -> &Rules {
        &self.rules
    }

    fn wants_more(&self) -> bool {
        !self.is_stopped.get()
    }

    fn begin(&self) -> Execution {
        let model = Arc::clone(&self.model);
        Execution::new(
            Arc::clone(&self.rules),
            Stacks::Coroutines,
            Size::default(),
            Box::new(move || model()),
        )
    }

    fn end(&self, mut execution: Execution, run: Run) -> Graph {
        let Ending { loops, woken, .. } = execution.finish();
        let (state, visited) = (&mut *execution.state(), &mut *self.visited.borrow_mut());
        assert_eq!((&state.limit, &state.refinement), (&None, &None));
        if let Some(stopped) = loops.iter().chain(&woken).find(|it| it.stopped.key != 0) {
            self.refine(Refinement::Unrolling(vec![(
                stopped.stopped.key,
                MAX_UNROLLING,
            )]));
        } else if loops.is_empty() && run != Run::Refused {
            let is_stuck = state
                .crash
                .take()
                .inspect(|crash| assert_eq!(*crash, Crash::Deadlock))
                .is_some();
            *if is_stuck {
                &mut visited.deadlocks
            } else {
                &mut visited.complete
            } += 1;
            if let Some(graphs) = &mut visited.graphs {
                let shapes = [shape(&state.graph), shape_by_values(&state.graph)];
                for (graphs, shape) in [graphs, &mut visited.values].into_iter().zip(shapes) {
                    graphs.has_race |= state.race.is_some();
                    match is_stuck {
                        true => graphs.stuck.insert(shape),
                        false => graphs.complete.insert(shape),
                    };
                }
            }
        }
        std::mem::take(&mut state.graph)
    }

    fn refine(&self, refinement: Refinement) {
        self.refinement.set(Some(refinement));
        self.is_stopped.set(true);
    }

    fn limit(&self, limit: Limit) {
        panic!("{limit}");
    }

    fn bound(&self, bound: Bound) {
        panic!("{bound}");
    }
}
