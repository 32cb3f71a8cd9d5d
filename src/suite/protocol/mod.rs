//! Scenarios that run through the shipped task context and driver.

mod driver;
mod executor;
mod whole_job;

use std::time::Instant;

use super::variants::SumAndCount;
use crate::check::counterexample::Label;
use crate::check::subject::Subject;
use crate::check::trial::AnyTrial;
use crate::check::{Program, Property, Scenario};
use crate::model::Model;
use crate::protocol::{self, EndReason, Options, StageKind, TaskId, TaskResult};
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
    Program(Property, fn(usize, Twin) -> Program<Vec<SumAndCount>>),
}

/// Whether a scenario uses the protocol as it should be used. The tests run the misuse, to show
/// that the scenario can fail.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Twin {
    Shipped,
    Broken,
}

const fn scenario(
    name: &'static str,
    meaning: Option<&'static str>,
    model: Kind,
    size: (usize, usize),
) -> ProtocolScenario {
    ProtocolScenario {
        name,
        meaning,
        model,
        size,
        is_sampled: false,
    }
}

pub(crate) const SCENARIOS: &[ProtocolScenario] = &[
    scenario(
        "heartbeat",
        None,
        Kind::Subject(executor::heartbeat),
        (2, 2),
    ),
    scenario(
        "driver-read",
        None,
        Kind::Subject(driver::driver_read),
        (2, 2),
    ),
    scenario(
        "listener",
        None,
        Kind::Program(Property::Exact, driver::listener),
        (2, 0),
    ),
    scenario(
        "job-end",
        None,
        Kind::Program(Property::Exact, driver::job_end),
        (2, 0),
    ),
    scenario(
        "register",
        Some("A task registers accumulators while the heartbeat thread walks them."),
        Kind::Program(Property::Consistent, executor::register),
        (2, 1),
    ),
    scenario(
        "task-end",
        Some("A heartbeat races its task's result to the driver, while a thread reads."),
        Kind::Program(Property::Consistent, executor::task_end),
        (1, 1),
    ),
    scenario(
        "reset",
        Some("The driver resets an accumulator while the loop merges and a thread reads."),
        Kind::Program(Property::Consistent, driver::reset),
        (1, 1),
    ),
    scenario(
        "two-attempts",
        Some("Two attempts at one result partition finish together."),
        Kind::Program(Property::Exact, driver::two_attempts),
        (2, 0),
    ),
    ProtocolScenario {
        is_sampled: true,
        ..scenario(
            "whole-job",
            Some("Two executors, heartbeats, the loop, a reader, a failure and a repeated result."),
            Kind::Program(Property::Exact, whole_job::whole_job),
            (3, 3),
        )
    },
];

pub(super) fn trial(label: &Label, deadline: Instant) -> Option<Box<dyn AnyTrial>> {
    let entry = SCENARIOS
        .iter()
        .find(|entry| entry.name == label.scenario)?;
    let label = label.clone();
    Some(match entry.model {
        Kind::Subject(subject) => {
            Box::new(Scenario::named(entry.name)?.trial(&subject(), label, deadline))
        }
        Kind::Program(property, program) => {
            Box::new(program(label.adds, Twin::Shipped).trial_as(label, property))
        }
    })
}

/// What a scenario of this list judges, apart from `race-free`.
pub(super) fn property(scenario: &str) -> Option<Property> {
    match SCENARIOS.iter().find(|entry| entry.name == scenario)?.model {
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
        Self::with(Options::named("total"), kind, partitions)
    }

    fn with(options: Options, kind: StageKind, partitions: usize) -> Self {
        let driver = Driver::default();
        let (total, stage) = (
            driver.register(options),
            driver.start_stage(kind, partitions as u32),
        );
        Self {
            driver,
            total,
            stage,
        }
    }

    fn start(&self, partition: usize) -> TaskId {
        self.driver
            .start_task(&self.stage, partition as u32)
            .expect(NO_ERROR)
    }

    /// Runs an attempt that adds `update`, up to where its result is sent.
    fn result(&self, partition: usize, update: &Long) -> TaskResult {
        let task = TaskContext::from(self.start(partition));
        task.register(&self.total.zero_copy())
            .expect(NO_ERROR)
            .merge(update);
        task.finish(EndReason::Success).expect(NO_ERROR)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_program_catches_its_broken_twin() {
        for entry in SCENARIOS {
            let Kind::Program(_, program) = entry.model else {
                continue;
            };
            let mut broken = program(entry.size.0, Twin::Broken);
            if entry.is_sampled {
                broken = broken.sample(200, 0);
            }
            assert_eq!(
                broken.run().violated(),
                [Property::Invariant].into(),
                "{}",
                entry.name
            );
        }
    }
}
