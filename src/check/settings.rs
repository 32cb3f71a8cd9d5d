//! How to search.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Engine;
use crate::model::search::Strategy;

/// How many random schedules shuttle runs, unless it is told.
pub(crate) const SAMPLED_SCHEDULES: u64 = 2000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Settings {
    /// `None` for both.
    pub(crate) engine: Option<Engine>,
    pub(crate) preemptions: Option<u8>,
    /// How many random schedules shuttle runs in place of all.
    pub(crate) sample: Option<u64>,
    pub(crate) seed: u64,
    pub(crate) timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            engine: None,
            preemptions: None,
            sample: None,
            seed: 0,
            timeout: Duration::from_secs(60),
        }
    }
}

impl Settings {
    pub(crate) fn deadline(&self) -> Instant {
        // Capped, so that `Duration::MAX` means "no limit" and does not overflow.
        Instant::now() + self.timeout.min(Duration::from_secs(u32::MAX.into()))
    }

    pub(super) fn strategy(&self, engine: Engine) -> Strategy {
        let preemptions = self.preemptions;
        match (engine, self.sample) {
            (Engine::Loom, _) => Strategy::Loom { preemptions },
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
        /// Uses one engine. By default both run, and loom must find all that shuttle does; shuttle
        /// then samples if there are over 50,000 interleavings.
        pub fn engine(mut self, engine: crate::check::Engine) -> Self {
            self.settings.engine = Some(engine);
            self
        }

        /// Explores only schedules with at most this many preemptions. The coverage is then
        /// `bounded`. By default there is no bound.
        pub fn preemptions(mut self, most: u8) -> Self {
            self.settings.preemptions = Some(most);
            self
        }

        /// Has shuttle alone run this many random schedules (PCT), for sizes beyond loom. The
        /// coverage is then `sampled`, and no read is ever stale.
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
    };
}
pub(super) use settings_methods;
