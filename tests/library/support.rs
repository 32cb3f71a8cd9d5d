use accumulus::protocol::{
    Accumulator, Driver, EndReason, Options, Portable, Stage, StageKind, TaskContext, TaskResult,
};
use accumulus::value::{Long, MergeError, Value};
use proptest::test_runner::{Config, RngSeed};
use serde::{Deserialize, Serialize};

pub fn seeded() -> Config {
    Config {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// A driver with one stage and one named accumulator.
pub struct Job {
    pub driver: Driver,
    pub stage: Stage,
    pub sum: Accumulator<Long>,
}

impl Job {
    pub fn new(kind: StageKind, partitions: u32) -> Self {
        let driver = Driver::new();
        let (stage, sum) = (
            driver.start_stage(kind, partitions),
            driver.register(Options::named("sum")),
        );
        Self { driver, stage, sum }
    }

    pub fn start(&self, partition: u32) -> TaskContext {
        TaskContext::new(self.driver.start_task(&self.stage, partition).unwrap())
    }

    pub fn adding(&self, partition: u32, input: i64) -> TaskContext {
        let task = self.start(partition);
        task.register(&self.sum.zero_copy()).unwrap().add(input);
        task
    }

    pub fn success(&self, partition: u32, input: i64) -> TaskResult {
        self.adding(partition, input)
            .finish(EndReason::Success)
            .unwrap()
    }

    /// The merged sum, and the sum in flight.
    pub fn live(&self) -> (i64, i64) {
        let live = self.sum.live();
        (live.committed.sum(), live.in_flight.sum())
    }
}

/// A sum whose merge on the driver refuses `REFUSED`, and panics after taking in `FATAL`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Picky<const REFUSED: i64, const FATAL: i64>(pub Long);

impl<const REFUSED: i64, const FATAL: i64> Value for Picky<REFUSED, FATAL> {
    type Input = i64;

    fn add(&mut self, input: i64) {
        self.0.add(input);
    }

    fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
    }

    fn try_merge(&mut self, other: &Self) -> Result<(), MergeError> {
        if other.0.sum() == REFUSED {
            return Err("refused".into());
        }
        self.merge(other);
        assert!(other.0.sum() != FATAL, "fatal {FATAL}");
        Ok(())
    }

    fn is_zero(&self) -> bool {
        self.0.is_zero()
    }
}

impl<const REFUSED: i64, const FATAL: i64> Portable for Picky<REFUSED, FATAL> {
    fn type_name() -> String {
        "picky".into()
    }
}

/// Asserts that ten times the `work` allocates at most 15 times the bytes. Unlike time, that is the
/// same on every run.
#[track_caller]
pub fn assert_scales(size: u32, work: impl Fn(u32)) {
    let [small, large] =
        [size, 10 * size].map(|size| allocation_counter::measure(|| work(size)).bytes_total);
    assert!(large <= 15 * small, "from {small} to {large} bytes");
}
