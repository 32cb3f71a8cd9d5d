//! Runs a test under every execution.

use std::env;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use accumulus_checker::check::{
    Cause, Config, Counterexample, Fault, Finding, FollowUp, Program, Timing,
};

use crate::{lazy_static, leaks};

/// Runs `test` in every execution that the memory model allows.
///
/// # Panics
///
/// As [`Builder::check`].
#[track_caller]
pub fn model<F: Fn() + Sync + Send + 'static>(test: F) {
    Builder::new().check(test);
}

/// How to search. The fields that have no effect are there so that tests written for loom compile.
#[derive(Debug)]
#[non_exhaustive]
pub struct Builder {
    /// The most preemptions in an execution. It comes from `LOOM_MAX_PREEMPTIONS`.
    pub preemption_bound: Option<usize>,
    /// The most stale reads in an execution. It comes from `ACCUMULUS_STALE_READS`. A small number is
    /// fast, and can miss a weak ordering that loom finds.
    pub stale_reads: Option<u8>,
    /// The most executions. As in loom, it is rounded up to a multiple of `checkpoint_interval`.
    ///
    /// Set in the test, it asks for a part of the search. If it comes from `LOOM_MAX_PERMUTATIONS`,
    /// a test that reaches it fails.
    pub max_permutations: Option<usize>,
    /// The most time. The same holds for it, and for `LOOM_MAX_DURATION`, in seconds.
    pub max_duration: Option<Duration>,
    /// How many random executions to run in place of a search. It comes from `ACCUMULUS_SAMPLE`.
    pub sample: Option<u64>,
    /// Whether a timed wait may run out. It comes from `ACCUMULUS_TIMEOUTS`. The default is `false`,
    /// as in loom, so that a lost wake-up is a deadlock.
    pub timeouts: bool,
    /// How many executions run at once. It comes from `ACCUMULUS_WORKERS`. The default is 1, since
    /// a loom test may reset a `static` in each.
    pub workers: usize,
    /// Whether to try loads that read a later store. It comes from `ACCUMULUS_LOAD_BUFFERING`.
    /// The default is `false`, as in loom.
    pub load_buffering: bool,
    /// How many of loom's own schedules follow the search. They find faults that the search can miss,
    /// such as one in std's types or in a count of turns. It comes from `ACCUMULUS_LOOM_SCHEDULES`.
    /// By default all do, so a test that is too large for loom needs a number here.
    pub loom_schedules: Option<u64>,
    /// No effect: there is no limit on threads.
    pub max_threads: usize,
    /// Where loom would give up, and so where its schedules end. It is also the most steps in an
    /// execution, if it is over a million. It comes from `LOOM_MAX_BRANCHES`.
    pub max_branches: usize,
    /// Where a failure is saved. If the file holds one that still happens, only that is run. It comes
    /// from `LOOM_CHECKPOINT_FILE`.
    pub checkpoint_file: Option<PathBuf>,
    /// What `max_permutations` is rounded up to. It comes from `LOOM_CHECKPOINT_INTERVAL`.
    pub checkpoint_interval: usize,
    /// No effect: the whole test is explored.
    pub expect_explicit_explore: bool,
    /// No effect: a trace always has locations.
    pub location: bool,
    /// Whether a failure shows every step of a long trace. It comes from `LOOM_LOG`.
    pub log: bool,
}

impl Builder {
    /// The defaults, and whatever the environment sets.
    ///
    /// # Panics
    ///
    /// If a variable has a value that it cannot have.
    #[must_use]
    pub fn new() -> Self {
        Self {
            preemption_bound: variable("LOOM_MAX_PREEMPTIONS"),
            max_permutations: variable("LOOM_MAX_PERMUTATIONS"),
            max_duration: variable("LOOM_MAX_DURATION").map(Duration::from_secs),
            workers: variable("ACCUMULUS_WORKERS").unwrap_or(1),
            load_buffering: is_on("ACCUMULUS_LOAD_BUFFERING"),
            loom_schedules: variable("ACCUMULUS_LOOM_SCHEDULES"),
            stale_reads: variable("ACCUMULUS_STALE_READS"),
            sample: variable("ACCUMULUS_SAMPLE"),
            timeouts: is_on("ACCUMULUS_TIMEOUTS"),
            max_threads: crate::MAX_THREADS,
            max_branches: variable("LOOM_MAX_BRANCHES").unwrap_or(1000),
            checkpoint_file: env::var_os("LOOM_CHECKPOINT_FILE").map(PathBuf::from),
            checkpoint_interval: variable("LOOM_CHECKPOINT_INTERVAL").unwrap_or(20_000),
            expect_explicit_explore: false,
            location: false,
            log: env::var_os("LOOM_LOG").is_some(),
        }
    }

    /// Sets the field of this name.
    pub fn checkpoint_file(&mut self, file: &str) -> &mut Self {
        self.checkpoint_file = Some(file.into());
        self
    }

    /// Runs `test` in every execution that the memory model allows, within the bound.
    ///
    /// # Panics
    ///
    /// With a trace, if an execution panics, races, deadlocks, hangs, leaks or uses what was freed.
    /// Also if the search is cut short, unless the test itself asked for that.
    #[track_caller]
    pub fn check<F: Fn() + Sync + Send + 'static>(&self, test: F) {
        let program = Program::new(move || lazy_static::with_fresh_statics(&test));
        let program = program.config(self.config()).workers(self.workers);
        let file = self.checkpoint_file.as_ref();
        if let Some(Ok(again)) = file.map(|file| program.replay(file)) {
            panic!(
                "{}\nThis is a replay of the checkpoint file.",
                self.failure(&again)
            );
        }
        let report = program.run();
        if let Some(counterexample) = report.counterexample() {
            let saved = match file.map(|file| (file.display(), counterexample.save(file))) {
                Some((file, Ok(()))) => {
                    format!("It is saved in {file}, and the next run replays it.")
                }
                Some((file, Err(error))) => format!("It could not be saved in {file}: {error}"),
                None => {
                    "Set LOOM_CHECKPOINT_FILE to save it, and to replay it from then on.".to_owned()
                }
            };
            panic!("{}\n{saved}", self.failure(counterexample));
        }
        let search = &report.findings()[0];
        if let Some(cause) = search.cause().filter(|&cause| !self.asks_to_stop_at(cause)) {
            panic!("the search is inconclusive: {}", explain(cause, search));
        }
        let (coverage, executions) = (search.coverage(), search.executions());
        println!(
            "{coverage}: {executions} executions, and {} blocked",
            search.blocked()
        );
        for assumption in search.assumptions() {
            println!("assumed: {assumption}");
        }
    }

    fn config(&self) -> Config {
        let mut config = Config::default();
        // A loom test may have one thread only, and may keep state in std's types.
        (config.expects_sharing, config.allow_hidden_state) = (false, true);
        // Its threads need not be `Send`.
        config.real_threads = false;
        config.timing = if self.timeouts {
            Timing::AnyStall
        } else {
            Timing::NoTimeouts
        };
        config.yields_give_way = true;
        let max_branches = self.max_branches;
        config.follow_up = match self.loom_schedules {
            Some(0) => FollowUp::Nothing,
            most => FollowUp::LoomSchedules { most, max_branches },
        };
        config.load_buffering = self.load_buffering;
        config.max_steps = config.max_steps.max(self.max_branches);
        config.timeout = self.max_duration.unwrap_or(Duration::MAX);
        let rounded = |most: usize| {
            most.max(1)
                .checked_next_multiple_of(self.checkpoint_interval.max(1))
        };
        config.max_executions = self
            .max_permutations
            .and_then(rounded)
            .map_or(u64::MAX, |most| most as u64);
        // A bound too large for the engine is left out, which only searches more.
        config.preemptions = (self.preemption_bound).and_then(|bound| bound.try_into().ok());
        (config.stale_reads, config.sample) = (self.stale_reads, self.sample);
        config
    }

    /// Whether the test's own code set the limit that ended the search.
    fn asks_to_stop_at(&self, cause: Cause) -> bool {
        let environment = Self::new();
        match cause {
            Cause::Executions => self.max_permutations != environment.max_permutations,
            Cause::Time => self.max_duration != environment.max_duration,
            _ => false,
        }
    }

    /// It begins with loom's word for the fault, which a `#[should_panic]` may expect.
    fn failure(&self, counterexample: &Counterexample) -> String {
        let headline = match counterexample.fault() {
            Some(Fault::DataRace) => "Causality violation",
            Some(Fault::Deadlock) => "deadlock",
            Some(Fault::Leak { type_name, .. }) => leaks::headline(type_name),
            _ => "an execution failed",
        };
        match self.log {
            true => format!("{headline}\n\n{counterexample:#}"),
            false => format!("{headline}\n\n{counterexample}")
                .replace("Print the counterexample with `{:#}`", "Set LOOM_LOG=1"),
        }
    }
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

fn variable<T: FromStr>(name: &str) -> Option<T> {
    let text = env::var_os(name)?;
    let value = text.to_str().and_then(|text| text.trim().parse().ok());
    Some(value.unwrap_or_else(|| panic!("`{name}` must be a whole number, and is {text:?}")))
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|on: u8| on != 0)
}

/// In the terms of a loom test.
fn explain(cause: Cause, search: &Finding) -> &str {
    match cause {
        Cause::Nondeterministic => {
            "the same schedule took other steps when it ran again. Something that is not loom's \
             outlives an execution, such as a std `static`, a `std::thread_local!`, the order of a \
             `HashMap` or an address. Put it in `loom::lazy_static!` or `loom::thread_local!`, or \
             set ACCUMULUS_SAMPLE=10000 to run random executions in place of a search"
        }
        Cause::Hang => {
            "an execution blocked or looped on something that is not loom's, such as std's `Mutex`"
        }
        _ => search.note().unwrap_or_default(),
    }
}
