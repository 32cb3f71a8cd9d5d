//! How to search.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::vocabulary::Engine;
use crate::model::engine::bounded::Budget;
use crate::model::rt::rules::{MaxSteps, Timing};
use crate::model::search::plan::{FollowUp, Strategy, cores};

/// How many random schedules shuttle runs per spawn order, as a second opinion.
pub const SAMPLED_SCHEDULES: u64 = 250;

/// How to search: all that a user can set.
///
/// [`Check`](super::Check) and [`Program`](super::Program) have a method for each of the usual
/// settings. Give them a `Config` to share settings between tests, or to set the rest.
///
/// ```
/// # extern crate accumulus_checker as accumulus;
/// use accumulus::check::{Config, Program};
///
/// let mut config = Config::default();
/// config.preemptions = Some(2);
/// config.expects_sharing = false;
/// Program::new(|| assert_eq!(1 + 1, 2)).config(config).assert();
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Config {
    /// What explores the executions. The default is the graph engine.
    pub engine: Engine,
    /// Whether loom and shuttle confirm the graph engine.
    pub cross_check: bool,
    /// The most preemptions in an execution. By default there is no bound.
    pub preemptions: Option<u8>,
    /// The most stale reads in an execution. By default there is no bound.
    pub stale_reads: Option<u8>,
    /// Whether a yield lets another thread run, as in loom. To go straight on then costs a
    /// preemption. By default it costs nothing. With no bound, both are explored either way.
    pub yields_give_way: bool,
    /// Whether a search that is too large for the time goes as deep as it can, and says how deep.
    pub deepen: bool,
    /// Whether a large search goes on to its end after a violation, to judge the other claims.
    pub keep_going: bool,
    /// How many random executions to run in place of all.
    pub sample: Option<u64>,
    /// The seed of those executions.
    pub seed: u64,
    /// How long one scenario or program may be explored. The default is a minute.
    pub timeout: Duration,
    /// How many executions one scenario or program may take. By default there is no limit.
    pub max_executions: u64,
    /// How many steps one execution may take. The default is a million.
    pub max_steps: usize,
    /// How many threads search. The default, `None`, is one per core.
    pub workers: Option<usize>,
    /// Whether to accept an `Arc` that is never dropped.
    pub allow_leaks: bool,
    /// Whether the threads may share state outside the model, such as a std atomic.
    pub allow_hidden_state: bool,
    /// What varies such state once the search has passed.
    pub follow_up: FollowUp,
    /// Whether a thread that was not joined may still wait when the closure has returned.
    pub allow_detached: bool,
    /// When timeouts may run out, and how far the clock may leap.
    pub timing: Timing,
    /// Whether some executions, and every counterexample, run again on OS threads. That exposes
    /// std's thread-locals, which coroutines share. It is on by default.
    pub real_threads: bool,
    /// Whether to try loads that read a later store. It is on by default.
    pub load_buffering: bool,
    /// Whether a program is inconclusive if its threads share no model object. It is on by default,
    /// as such a program has most likely imported std's types by mistake.
    pub expects_sharing: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            engine: Engine::Graph,
            cross_check: false,
            preemptions: None,
            stale_reads: None,
            yields_give_way: false,
            deepen: false,
            keep_going: false,
            sample: None,
            seed: 0,
            timeout: Duration::from_secs(60),
            max_executions: u64::MAX,
            max_steps: MaxSteps::default().0,
            workers: None,
            allow_leaks: false,
            allow_hidden_state: false,
            follow_up: FollowUp::default(),
            allow_detached: false,
            timing: Timing::AnyStall,
            real_threads: true,
            load_buffering: true,
            expects_sharing: true,
        }
    }
}

impl Config {
    /// When a search that starts now must end.
    pub fn deadline(&self) -> Instant {
        // Capped, so that `Duration::MAX` means "no limit" and does not overflow.
        Instant::now() + self.timeout.min(Duration::from_secs(u32::MAX.into()))
    }

    /// The engines that will search.
    pub fn engines(&self) -> Vec<Engine> {
        match self.cross_check {
            true => Engine::BY_REACH.to_vec(),
            false => vec![self.engine],
        }
    }

    /// How many threads will search.
    pub fn worker_count(&self) -> usize {
        self.workers.unwrap_or_else(cores).max(1)
    }

    pub(super) fn strategy(&self, engine: Engine) -> Strategy {
        let preemptions = self.preemptions;
        let budget = Budget {
            preemptions,
            stale_reads: self.stale_reads,
        };
        match (engine, self.sample) {
            (Engine::Graph, None) => Strategy::within(budget),
            (Engine::Graph, Some(runs)) => Strategy::Random {
                runs,
                seed: self.seed,
            },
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
macro_rules! config_methods {
    () => {
        /// Replaces every setting.
        pub fn config(mut self, config: crate::check::Config) -> Self {
            self.config = config;
            self
        }

        /// Uses this engine alone. The default is the graph engine. loom and shuttle need the
        /// feature `check`.
        pub fn engine(mut self, engine: crate::check::Engine) -> Self {
            (self.config.engine, self.config.cross_check) = (engine, false);
            self
        }

        /// Has loom and shuttle confirm the graph engine. Nothing holds if either finds an outcome
        /// or a fault that it lacks.
        ///
        /// They are far slower, so a [`Check`](crate::check::Check) compares the three at a small
        /// size. shuttle samples if there are over 3,000 interleavings.
        #[cfg(feature = "check")]
        pub fn cross_check(mut self) -> Self {
            (self.config.engine, self.config.cross_check) = (crate::check::Engine::Graph, true);
            self
        }

        /// Explores every execution that needs at most this many preemptions. That has every
        /// outcome that loom finds at the same bound, unless the memory model forbids it. The
        /// coverage is then `bounded`. By default there is no bound.
        ///
        /// loom's own bound skips executions within it, so that engine searches them all.
        pub fn preemptions(mut self, most: u8) -> Self {
            self.config.preemptions = Some(most);
            self
        }

        /// Explores the executions with at most this many stale reads. A store that lands before
        /// one that has run already counts as one. The coverage is then `bounded`.
        ///
        /// A small budget is fast, and can miss a weak ordering that loom finds.
        pub fn stale_reads(mut self, most: u8) -> Self {
            self.config.stale_reads = Some(most);
            self
        }

        /// Searches as deep as the time allows. If the whole search does not finish in a quarter
        /// of the time, the rest goes to bounds of 0, 1, 2 and more preemptions and stale reads,
        /// and then to random executions. The coverage is then `bounded`, and names the last bounds
        /// that finished.
        pub fn deepen(mut self) -> Self {
            self.config.deepen = true;
            self
        }

        /// Runs this many random executions, for sizes that no search can finish. The coverage is
        /// then `sampled`. With `.engine(Engine::Shuttle)`, shuttle's PCT scheduler chooses them.
        pub fn sample(mut self, executions: u64, seed: u64) -> Self {
            (self.config.sample, self.config.seed) = (Some(executions), seed);
            self.config.cross_check = false;
            self
        }

        /// Goes on to the end after a violation, so that every claim gets a verdict. By default the
        /// search stops 10,000 executions after its first violation.
        pub fn keep_going(mut self) -> Self {
            self.config.keep_going = true;
            self
        }

        /// How long one scenario or program may be explored before it is inconclusive. The
        /// default is a minute.
        pub fn timeout(mut self, timeout: std::time::Duration) -> Self {
            self.config.timeout = timeout;
            self
        }

        /// How many executions one scenario or program may take before it is inconclusive, blocked
        /// ones included. Unlike a time limit, this ends at the same place on every machine.
        pub fn max_executions(mut self, most: u64) -> Self {
            self.config.max_executions = most;
            self
        }

        /// How many steps one execution may take before the search is inconclusive. The default is
        /// a million.
        pub fn max_steps(mut self, most: usize) -> Self {
            self.config.max_steps = most;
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
            self.config.workers = Some(workers);
            self
        }

        /// Accepts a thread that was not joined, and still waits when the closure has returned. By
        /// default that is a deadlock. What such a thread owns is never freed.
        pub fn allow_detached(mut self) -> Self {
            self.config.allow_detached = true;
            self
        }

        /// Says when timeouts may run out. By default each may at any moment.
        pub fn timing(mut self, timing: crate::check::Timing) -> Self {
            self.config.timing = timing;
            self
        }

        /// Accepts an `Arc` that is never dropped. By default that violates `memory-safe`.
        pub fn allow_leaks(mut self) -> Self {
            self.config.allow_leaks = true;
            self
        }

        /// Accepts threads that share state outside the model, such as a std atomic. By default
        /// that is inconclusive. The order of accesses to such state is varied only as far as the
        /// model's own steps vary it. The finding's coverage or its assumptions say so.
        pub fn allow_hidden_state(mut self) -> Self {
            self.config.allow_hidden_state = true;
            self
        }
    };
}
pub(super) use config_methods;
