//! The time for one execution of the checker, beside bare loom and bare shuttle on the same model.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::*};
use std::time::{Duration, Instant};

use accumulus::check::{Engine, Program};
use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};

/// Two adds of a load and a store a field, against two reads, on the given crate's types.
macro_rules! model {
    ($($root:ident)::+) => {
        || {
            use $($root)::+::{sync::atomic::AtomicU64, thread};
            let fields = Arc::new([AtomicU64::new(0), AtomicU64::new(0)]);
            let shared = Arc::clone(&fields);
            let reader = thread::spawn(move || [0, 1, 0, 1].map(|field| shared[field].load(Acquire)));
            for (field, input) in [(0, 1), (1, 1), (0, 2), (1, 1)] {
                fields[field].store(fields[field].load(Acquire) + input, Release);
            }
            reader.join().unwrap()
        }
    };
}

/// Counts the executions of a bare engine.
fn counted(check: fn(Box<dyn Fn() + Send + Sync>), model: fn() -> [u64; 4]) -> u64 {
    let executions = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&executions);
    check(Box::new(move || {
        counter.fetch_add(1, Relaxed);
        model();
    }));
    executions.load(Relaxed)
}

fn ours(engine: Engine) -> u64 {
    let outcomes = Program::new(model!(accumulus::model))
        .engine(engine)
        .outcomes()
        .unwrap();
    assert_eq!(outcomes.set.len(), 26);
    outcomes.executions
}

fn explore(criterion: &mut Criterion) {
    type Search = fn() -> u64;
    let searches: [(_, Search); 4] = [
        ("bare-loom", || {
            counted(
                |model| loom::model::Builder::new().check(model),
                model!(loom),
            )
        }),
        ("loom", || ours(Engine::Loom)),
        ("bare-shuttle", || {
            counted(|model| shuttle::check_dfs(model, None), model!(shuttle))
        }),
        ("shuttle", || ours(Engine::Shuttle)),
    ];
    let mut group = criterion.benchmark_group("execution");
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    group
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    for (id, search) in searches {
        group.bench_function(id, |bencher| {
            bencher.iter_custom(|searches| {
                let start = Instant::now();
                let executions: u64 = (0..searches).map(|_| search()).sum();
                start.elapsed().mul_f64(searches as f64 / executions as f64)
            });
        });
    }
}

criterion_group!(benches, explore);
criterion_main!(benches);
