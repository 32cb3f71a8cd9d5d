//! Scenarios that run through the shipped task context and driver.
//!
//! Each has a broken twin in `faults`: a fault in the protocol's code that it must catch.

mod caller;
mod driver;
mod executor;
#[cfg(test)]
mod faults;
mod whole_job;

use std::time::Instant;

use crate::check::Property::{Consistent, Exact};
use crate::check::counterexample::Label;
use crate::check::subject::Subject;
use crate::check::trial::AnyTrial;
use crate::check::{Program, Property, Scenario};
use crate::model::Model;
use crate::model::rt::marks::end_prologue;
use crate::protocol::{self, EndReason, Options, StageKind, TaskId, TaskResult};
use crate::suite::variants::SumAndCount;
use crate::value::Long;

/// What these scenarios have in the place of a variant.
pub(crate) const VARIANT: &str = "protocol";
pub(crate) const MEANING: &str = "The task context and the driver, as they ship.";

pub(crate) struct ProtocolScenario {
    pub(crate) name: &'static str,
    /// `None` for a scenario that the variants have too. The others have one size.
    pub(crate) meaning: Option<&'static str>,
    model: Kind,
    pub(super) size: (usize, usize),
    /// Whether it has too many threads for anything but sampling.
    pub(super) is_sampled: bool,
}

enum Kind {
    /// It takes a variant's place in the scenario of that name.
    Subject(fn() -> Subject),
    Program(Property, fn(usize) -> Program<Seen>),
}

/// A program's outcome: the values that its threads saw.
type Seen = Vec<SumAndCount>;

impl ProtocolScenario {
    /// A scenario that the variants have too.
    const fn shared(name: &'static str, model: Kind, size: (usize, usize)) -> Self {
        Self {
            name,
            meaning: None,
            model,
            size,
            is_sampled: false,
        }
    }

    const fn own(
        name: &'static str,
        meaning: &'static str,
        property: Property,
        program: fn(usize) -> Program<Seen>,
        size: (usize, usize),
    ) -> Self {
        Self {
            meaning: Some(meaning),
            ..Self::shared(name, Kind::Program(property, program), size)
        }
    }
}

pub(crate) const SCENARIOS: &[ProtocolScenario] = &[
    ProtocolScenario::shared("heartbeat", Kind::Subject(executor::heartbeat), (2, 2)),
    ProtocolScenario::shared("driver-read", Kind::Subject(driver::driver_read), (2, 2)),
    ProtocolScenario::shared("listener", Kind::Program(Exact, caller::listener), (2, 0)),
    ProtocolScenario::shared("job-end", Kind::Program(Exact, caller::job_end), (2, 0)),
    ProtocolScenario::own(
        "register",
        "A task registers accumulators while the heartbeat thread walks them.",
        Consistent,
        executor::register,
        (2, 1),
    ),
    ProtocolScenario::own(
        "task-end",
        "A heartbeat races its task's result to the driver, while a thread reads.",
        Consistent,
        executor::task_end,
        (1, 1),
    ),
    ProtocolScenario::own(
        "reset",
        "The driver resets an accumulator while the loop merges and a thread reads.",
        Consistent,
        driver::reset,
        (1, 1),
    ),
    ProtocolScenario::own(
        "two-attempts",
        "Two attempts at one result partition finish together.",
        Exact,
        driver::two_attempts,
        (2, 0),
    ),
    ProtocolScenario::own(
        "beat-order",
        "Two threads take a heartbeat of one task, while it adds.",
        Consistent,
        executor::beat_order,
        (1, 2),
    ),
    ProtocolScenario::own(
        "buffered",
        "A task resets a buffered copy and adds to it, while heartbeats drain it.",
        Exact,
        executor::buffered,
        (2, 2),
    ),
    ProtocolScenario::own(
        "two-ends",
        "A task finishes while another thread kills it.",
        Exact,
        executor::two_ends,
        (1, 0),
    ),
    ProtocolScenario::own(
        "row-count",
        "Two threads of one task each count a partition's rows.",
        Exact,
        executor::row_count,
        (2, 0),
    ),
    ProtocolScenario::own(
        "hand-over",
        "A thread reads while a task's adds go from in flight to merged.",
        Consistent,
        driver::hand_over,
        (1, 1),
    ),
    ProtocolScenario::own(
        "driver-add",
        "A thread adds on the driver while the loop merges.",
        Exact,
        driver::driver_add,
        (2, 0),
    ),
    ProtocolScenario::own(
        "joint-read",
        "A thread reads two accumulators at once, while another merges and adds.",
        Consistent,
        driver::joint_read,
        (2, 1),
    ),
    ProtocolScenario::own(
        "wake",
        "Two threads end a job's tasks and run its listener, and the caller waits.",
        Exact,
        caller::wake,
        (2, 0),
    ),
    ProtocolScenario::own(
        "driver-drop",
        "The loop drops the driver in mid-job, while the caller waits.",
        Exact,
        caller::driver_drop,
        (1, 0),
    ),
    ProtocolScenario {
        is_sampled: true,
        ..ProtocolScenario::own(
            "whole-job",
            "Two executors, heartbeats, the loop, a reader, a failure and a repeated result.",
            Exact,
            whole_job::whole_job,
            (3, 3),
        )
    },
];

pub(super) fn named(scenario: &str) -> Option<&'static ProtocolScenario> {
    SCENARIOS.iter().find(|entry| entry.name == scenario)
}

pub(super) fn trial(label: &Label, deadline: Instant) -> Option<Box<dyn AnyTrial>> {
    let entry = named(&label.scenario)?;
    let label = label.clone();
    Some(match entry.model {
        Kind::Subject(subject) => {
            Box::new(Scenario::named(entry.name)?.trial(&subject(), label, deadline))
        }
        Kind::Program(property, program) => Box::new(program(label.adds).trial_as(label, property)),
    })
}

/// What a scenario of this list judges, apart from `race-free`.
pub(super) fn property(scenario: &str) -> Option<Property> {
    match named(scenario)?.model {
        Kind::Subject(_) => None,
        Kind::Program(property, _) => Some(property),
    }
}

type Driver = protocol::Driver<Model>;
type TaskContext = protocol::TaskContext<Model>;
type Accumulator = protocol::Accumulator<Long, Model>;

const NO_ERROR: &str = "the scenario follows the protocol";

/// A driver with one named accumulator and one stage.
#[derive(Clone)]
struct Job {
    driver: Driver,
    total: Accumulator,
    stage: protocol::Stage<Model>,
}

impl Job {
    fn new(kind: StageKind, partitions: usize) -> Self {
        let driver = Driver::default();
        let (total, stage) = (
            driver.register(Options::named("total")),
            driver.start_stage(kind, partitions as u32),
        );
        Self {
            driver,
            total,
            stage,
        }
    }

    /// A job whose tasks have all run, and their results, which the driver has yet to get.
    fn with_results(tasks: usize) -> (Self, Vec<TaskResult>) {
        let job = Self::new(StageKind::Result, tasks);
        let results = (0..tasks)
            .map(|task| job.result(task, &update(task)))
            .collect();
        end_prologue();
        (job, results)
    }

    fn start(&self, partition: usize) -> TaskId {
        self.driver
            .start_task(&self.stage, partition as u32)
            .expect(NO_ERROR)
    }

    /// A running attempt that has added `update`.
    fn adding(&self, partition: usize, update: &Long) -> TaskContext {
        let task = TaskContext::from(self.start(partition));
        task.register(&self.total.zero_copy())
            .expect(NO_ERROR)
            .merge(update);
        task
    }

    /// Runs such an attempt up to where its result is sent.
    fn result(&self, partition: usize, update: &Long) -> TaskResult {
        let task = self.adding(partition, update);
        task.finish(EndReason::Success).expect(NO_ERROR)
    }

    fn send_heartbeat(&self, task: &TaskContext) {
        let heartbeat = task.heartbeat().expect(NO_ERROR);
        self.driver.heartbeat(&heartbeat).expect(NO_ERROR);
    }

    fn end(&self, result: &TaskResult) {
        self.driver.end_task(result).expect(NO_ERROR);
    }

    fn snapshot(&self) -> SumAndCount {
        SumAndCount(self.total.snapshot())
    }
}

/// What partition `n` adds.
fn update(partition: usize) -> Long {
    Long::new(1 << partition, 1)
}

/// What the first `partitions` add together.
fn total(partitions: usize) -> SumAndCount {
    SumAndCount(Long::new((1 << partitions) - 1, partitions as u64))
}
