//! Replays jobs that were run on Apache Spark, and expects Spark's values, wrong totals included.
//!
//! `data/spark-observed.json` was recorded for this project from Spark 4.3.0 on Java 17, through
//! the JVM's `AccumulatorV2`. `task_ends` is what a listener saw, in order, and `_cfv` marks
//! `countFailedValues`. Each test here says only what the tasks added; the driver decides the rest.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use accumulus::protocol::{
    Accumulator, Driver, EndReason, Options, StageKind, TaskContext, TaskResult,
};
use accumulus::value::{Collection, Long, Value};
use serde::Deserialize;
use serde_json::json;

use crate::support::Picky;

#[derive(Deserialize)]
struct Recording {
    name: String,
    #[serde(rename = "final")]
    values: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    task_ends: Vec<String>,
}

fn recordings() -> Vec<Recording> {
    let mut file: serde_json::Value =
        serde_json::from_str(include_str!("../data/spark-observed.json")).unwrap();
    serde_json::from_value(file["scenarios"].take()).unwrap()
}

/// One line of `task_ends`.
#[derive(Clone, Copy)]
struct End {
    stage: u32,
    stage_attempt: u32,
    kind: StageKind,
    partition: u32,
    attempt: u32,
    reason: EndReason,
}

impl End {
    fn parse(line: &str) -> Self {
        let words: Vec<_> = line.split([' ', '.']).collect();
        let number = |word: usize| words[word].parse().unwrap();
        Self {
            stage: number(1),
            stage_attempt: number(2),
            kind: if words[3] == "ResultTask" {
                StageKind::Result
            } else {
                StageKind::ShuffleMap
            },
            partition: number(5),
            attempt: number(7),
            reason: match words[8] {
                "Success" => EndReason::Success,
                "ExceptionFailure" => EndReason::Exception,
                "TaskKilled" => EndReason::Killed,
                "FetchFailed" => EndReason::FetchFailed,
                "ExecutorLostFailure" => EndReason::ExecutorLost,
                "Resubmitted" => EndReason::Resubmitted,
                other => panic!("unknown end reason {other}"),
            },
        }
    }

    fn partition(self) -> RangeInclusive<i64> {
        let first = i64::from(self.partition) * 25 + 1;
        first..=first + 24
    }

    /// An attempt that does not succeed stops after ten records.
    fn records(self) -> Vec<i64> {
        self.partition()
            .take(if self.reason == EndReason::Success {
                25
            } else {
                10
            })
            .collect()
    }

    /// The reduced value of the even or the odd numbers.
    fn reduced(self) -> Vec<i64> {
        vec![if self.partition == 0 { 2550 } else { 2500 }]
    }
}

/// What an attempt of `job` adds to `accumulator`.
fn adds(job: &str, accumulator: &str, end: End) -> Vec<i64> {
    let only_if = |condition: bool, adds: Vec<i64>| if condition { adds } else { Vec::new() };
    let (is_map, records) = (end.kind == StageKind::ShuffleMap, end.records());
    match (job, accumulator) {
        ("skipped-stage", _) | ("fetch-failed", "sum") => only_if(is_map, records),
        ("fetch-failed", "nondet") => only_if(is_map, vec![1 + i64::from(end.stage_attempt); 25]),
        ("fetch-failed" | "zombie-result-task", _) => only_if(!is_map, end.reduced()),
        ("cached", _) => only_if(end.stage == 0, records),
        ("cached-block-lost", _) => only_if(end.stage == 0 || end.partition == 1, records),
        ("cached-then-fail", _) => only_if(end.attempt == 0, end.partition().collect()),
        // The first two stages only warm the executors up.
        ("executor-lost-resubmitted" | "speculation-map", _) => only_if(end.stage == 2, records),
        ("reset-and-driver-add", "sum#2") => only_if(end.stage == 1, vec![1; 25]),
        _ => records,
    }
}

/// Starts each recorded attempt, has `work` fill it, and ends it as Spark did.
fn replay(driver: &Driver, recording: &Recording, mut work: impl FnMut(End, &TaskContext)) {
    let ends: Vec<_> = recording
        .task_ends
        .iter()
        .map(|line| End::parse(line))
        .collect();
    let (mut stages, mut tasks) = (BTreeMap::new(), BTreeMap::new());
    for &end in &ends {
        let stage = stages.entry(end.stage).or_insert_with(|| {
            let partitions = ends.iter().filter(|other| other.stage == end.stage);
            driver.start_stage(
                end.kind,
                partitions.map(|other| other.partition + 1).max().unwrap(),
            )
        });
        let attempt = (end.stage, end.stage_attempt, end.partition, end.attempt);
        let result = if let Some(&ended) = tasks.get(&attempt) {
            TaskResult::without_updates(ended, end.reason)
        } else {
            let task = TaskContext::new(driver.start_task(stage, end.partition).unwrap());
            tasks.insert(attempt, task.id());
            work(end, &task);
            task.finish(end.reason).unwrap()
        };
        let has_failed_merge = driver.end_task(&result).is_err();
        assert_eq!(
            has_failed_merge,
            recording.name == "merge-throws" && end.partition == 1
        );
    }
}

fn as_recorded(value: Long) -> serde_json::Value {
    json!({"value": value.sum(), "count": value.count()})
}

fn ordinary(recording: &Recording) -> BTreeMap<String, serde_json::Value> {
    let driver = Driver::new();
    let register = |name: &String| {
        let options = Options::named(name)
            .count_failed_values(name.ends_with("_cfv") || recording.name == "retry-count-failed");
        (name.clone(), driver.register(options))
    };
    let accumulators: BTreeMap<_, Accumulator<Long>> =
        recording.values.keys().map(register).collect();
    let adds_on_the_driver = recording.name == "reset-and-driver-add";
    let on_the_driver = accumulators.get("sum").filter(|_| adds_on_the_driver);

    on_the_driver.inspect(|sum| sum.add(7).unwrap());
    let mut stage = 0;
    replay(&driver, recording, |end, task| {
        if std::mem::replace(&mut stage, end.stage) != end.stage {
            on_the_driver.inspect(|sum| sum.reset());
        }
        for (name, accumulator) in &accumulators {
            let mut copy = task.register(&accumulator.zero_copy()).unwrap();
            adds(&recording.name, name, end)
                .into_iter()
                .for_each(|input| copy.add(input));
        }
    });
    on_the_driver.inspect(|sum| sum.add(3).unwrap());
    accumulators
        .into_iter()
        .map(|(name, one)| (name, as_recorded(one.snapshot())))
        .collect()
}

fn merge_throws(recording: &Recording) -> BTreeMap<String, serde_json::Value> {
    let driver = Driver::new();
    let before = driver.register::<Picky<950, 0>>(Options::default());
    let after = driver.register::<Picky<0, 950>>(Options::default());
    let sum = driver.register::<Long>(Options::default());
    replay(&driver, recording, |end, task| {
        let mut update = Long::default();
        end.records()
            .into_iter()
            .for_each(|record| update.add(record));
        task.register_buffered(&before.zero_copy())
            .unwrap()
            .merge(&Picky(update));
        task.register_buffered(&after.zero_copy())
            .unwrap()
            .merge(&Picky(update));
        task.register(&sum.zero_copy()).unwrap().merge(&update);
    });
    let values = [
        ("throws_before", before.snapshot().0),
        ("throws_after", after.snapshot().0),
        ("sum", sum.snapshot()),
    ];
    values
        .map(|(name, value)| (name.to_owned(), as_recorded(value)))
        .into()
}

/// The jobs that try the known cures: a first action, and then the whole job.
fn cures(recording: &Recording) -> BTreeMap<String, serde_json::Value> {
    let (job, size) = (
        &*recording.name,
        if recording.name.contains("size4") {
            4
        } else {
            25
        },
    );
    let partitions = 100 / size;
    // Each task's partition id, and what it adds at a time. On one core they end in this order.
    let whole = |index: u32, records: i64| {
        (
            index,
            i64::from(index) * records + 1..=i64::from(index + 1) * records,
        )
    };
    let first_action = match job {
        "bitset-coalesce" => vec![(0, 1..=25), (0, 26..=50), (1, 51..=75), (1, 76..=100)],
        "take-then-foreach-size25-per-record" => vec![(0, 1..=10)],
        "take-then-foreach-size25-once" => vec![],
        // `take` scans one partition and then three more, and each of those runs out.
        _ => (0..4).map(|index| whole(index, 4)).collect(),
    };
    let whole_job = (0..partitions)
        .map(|index| whole(index, size.into()))
        .collect();

    let driver = Driver::new();
    let naive = driver.register::<Long>(Options::default());
    let updates = driver.register::<Collection<(u32, Long)>>(Options::default());
    for action in [first_action, whole_job] {
        let stage = driver.start_stage(StageKind::Result, partitions);
        for task_adds in action.chunk_by(|a, b| a.0 == b.0) {
            let index = task_adds[0].0;
            let task = TaskContext::new(driver.start_task(&stage, index).unwrap());
            let mut copy = task.register(&naive.zero_copy()).unwrap();
            task_adds
                .iter()
                .flat_map(|(_, records)| records.clone())
                .for_each(|record| copy.add(record));
            task.register_buffered(&updates.zero_copy())
                .unwrap()
                .add((index, copy.snapshot()));
            driver
                .end_task(&task.finish(EndReason::Success).unwrap())
                .unwrap();
        }
    }

    let updates = Vec::from(updates.snapshot());
    let last_of_each = |updates: Vec<_>| Vec::from_iter(BTreeMap::from_iter(updates));
    let first_of_each = last_of_each(updates.iter().copied().rev().collect());
    let kept = [
        ("naive", vec![(0, naive.snapshot())]),
        ("count", updates[..partitions as usize].to_vec()),
        ("bitset", first_of_each.clone()),
        ("map_first", first_of_each),
        ("map_last", last_of_each(updates)),
    ];
    let totals = kept.into_iter().flat_map(|(cure, kept)| {
        let mut total = Long::default();
        kept.iter().for_each(|(_, update)| total.merge(update));
        [
            ("rows", total.count().to_string()),
            ("sum", total.sum().to_string()),
        ]
        .map(|(measure, value)| (format!("{measure}.{cure}"), json!({"value": value})))
    });
    totals.collect()
}

#[test]
fn all_twenty_jobs_give_sparks_values() {
    let recordings = recordings();
    assert_eq!(recordings.len(), 20);
    for recording in &recordings {
        let values = match &*recording.name {
            "merge-throws" => merge_throws(recording),
            _ if recording.values.contains_key("sum.naive") => cures(recording),
            _ => ordinary(recording),
        };
        assert_eq!(values, recording.values, "{}", recording.name);
    }
}
