//! How to search.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::vocabulary::Engine;
use crate::model::search::plan::{Strategy, cores};

/// How many random schedules shuttle runs per spawn order, as a second opinion.
pub(crate) const SAMPLED_SCHEDULES: u64 = 250;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) engine: Engine,
    /// Whether loom and shuttle confirm the graph engine.
    pub(crate) cross_checks: bool,
    pub(crate) preemptions: Option<u8>,
    /// How many random schedules shuttle runs in place of all.
    pub(crate) sample: Option<u64>,
    pub(crate) seed: u64,
    pub(crate) timeout: Duration,
    pub(crate) most_executions: u64,
    /// `None` for one per core.
    pub(crate) workers: Option<usize>,
    pub(crate) allows_leaks: bool,
    pub(crate) tries_load_buffering: bool,
    pub(crate) has_tight_bound: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            engine: Engine::Graph,
            cross_checks: false,
            preemptions: None,
            sample: None,
            seed: 0,
            timeout: Duration::from_secs(60),
            most_executions: u64::MAX,
            workers: None,
            allows_leaks: false,
            tries_load_buffering: true,
            has_tight_bound: false,
        }
    }
}

impl Settings {
    pub(crate) fn deadline(&self) -> Instant {
        // Capped, so that `Duration::MAX` means "no limit" and does not overflow.
        Instant::now() + self.timeout.min(Duration::from_secs(u32::MAX.into()))
    }

    #[cfg(feature = "cli")]
    pub(crate) fn engines(&self) -> Vec<Engine> {
        match self.cross_checks {
            true => Engine::BY_REACH.to_vec(),
            false => vec![self.engine],
        }
    }

    pub(crate) fn worker_count(&self) -> usize {
        self.workers.unwrap_or_else(cores)
    }

    pub(super) fn strategy(&self, engine: Engine) -> Strategy {
        let preemptions = self.preemptions;
        match (engine, self.sample) {
            (Engine::Graph, _) => Strategy::Graph { preemptions },
            (Engine::Loom, _) => Strategy::Loom,
            (Engine::Shuttle, None) => Strategy::DepthFirst { preemptions },
            (Engine::Shuttle, Some(schedules)) => Strategy::Pct {
                schedules,
                seed: self.seed,
            },
        }
    }
}

/// The builder methods that [`Check`](super::Check) and [`Program`](super::Program) share.
macro_rules! settings_methods {
    () => {
        /// Uses this engine alone. The default is the graph engine. loom and shuttle need the
        /// feature `check`.
        pub fn engine(mut self, engine: crate::check::Engine) -> Self {
            (self.settings.engine, self.settings.cross_checks) = (engine, false);
            self
        }

        /// Has loom and shuttle confirm the graph engine. Nothing holds if either finds an outcome
        /// or a fault that it lacks.
        ///
        /// They are far slower, so a [`Check`](crate::check::Check) compares the three at a small
        /// size. shuttle samples if there are over 3,000 interleavings.
        #[cfg(feature = "check")]
        pub fn cross_check(mut self) -> Self {
            (self.settings.engine, self.settings.cross_checks) =
                (crate::check::Engine::Graph, true);
            self
        }

        /// Explores every execution that needs at most this many preemptions, and few others. The
        /// coverage is then `bounded`. By default there is no bound.
        ///
        /// loom's own bound skips executions within it, so that engine searches them all.
        pub fn preemptions(mut self, most: u8) -> Self {
            self.settings.preemptions = Some(most);
            self
        }

        /// Has shuttle alone run this many random schedules (PCT), for sizes that no search can
        /// finish. The coverage is then `sampled`, and no read is ever stale.
        pub fn sample(mut self, schedules: u64, seed: u64) -> Self {
            (self.settings.sample, self.settings.seed) = (Some(schedules), seed);
            self.engine(crate::check::Engine::Shuttle)
        }

        /// How long one scenario or program may be explored before it is inconclusive. The
        /// default is a minute.
        pub fn timeout(mut self, timeout: std::time::Duration) -> Self {
            self.settings.timeout = timeout;
            self
        }

        /// How many executions one scenario or program may take before it is inconclusive, blocked
        /// ones included. Unlike a time limit, this ends at the same place on every machine.
        pub fn max_executions(mut self, most: u64) -> Self {
            self.settings.most_executions = most;
            self
        }

        /// How many threads the graph engine searches on. The default is one per core, and the
        /// result is the same with any number.
        ///
        /// Executions then run at the same time. Use 1 if they share something outside the model,
        /// such as a std `static` that each resets.
        ///
        /// # Panics
        ///
        /// If `workers` is 0.
        #[track_caller]
        pub fn workers(mut self, workers: usize) -> Self {
            assert!(workers > 0, "a search needs at least one worker");
            self.settings.workers = Some(workers);
            self
        }

        /// Accepts an `Arc` that is never dropped. By default that violates `memory-safe`.
        pub fn allow_leaks(mut self) -> Self {
            self.settings.allows_leaks = true;
            self
        }
    };
}
pub(super) use settings_methods;
