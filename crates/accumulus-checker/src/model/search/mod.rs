//! Runs a model under an engine, within a budget, and gathers what is found.

mod deepening;
pub(crate) mod findings;
mod follow_up;
mod hidden_state;
mod host;
mod load_buffering;
mod loom_schedules;
mod loops;
mod orders;
pub(crate) mod plan;
mod pool;
mod probes;
pub(crate) mod progress;
mod refining;
pub(crate) mod replay;
mod runner;
mod suspects;
mod witness;

use super::rt::{instrument, panics};
use findings::Found;
use plan::{ModelFn, Plan};

pub(crate) fn explore<T: Ord + Send + 'static>(model: ModelFn<T>, mut plan: Plan<T>) -> Found<T> {
    silence_panics();
    plan.rules.instrument = instrument::current();
    if plan.rules.instrument.is_some() {
        // Statics and heaps are the process's, and so serve one execution at a time.
        plan.workers = 1;
    }
    instrument::around_search(|| match plan.deepens {
        true => deepening::search(&model, plan),
        false => refining::search(&model, &mut plan),
    })
}

/// A model thread's panic is reported as a counterexample, and so is kept off standard error.
pub(crate) fn silence_panics() {
    panics::install_hook(|| {
        #[cfg(feature = "check")]
        super::engine::shuttle::provoke_hook();
    });
}
