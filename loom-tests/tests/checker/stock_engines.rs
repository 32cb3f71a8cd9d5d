//! Canaries: where loom and shuttle alone mislead, beside what the model finds in the same program.
//!
//! If a stock half fails after an upgrade, the engine has changed, and a workaround in `model`
//! needs another look.

use std::collections::BTreeSet;
use std::panic::catch_unwind;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use accumulus::check::{Engine, Program};
use loom::model::Builder;

fn collect<T: Ord + Clone + Send + 'static>(
    run: impl FnOnce(Box<dyn Fn() + Send + Sync>),
    model: fn() -> T,
) -> BTreeSet<T> {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let log = Arc::clone(&seen);
    run(Box::new(move || {
        let outcome = model();
        log.lock().unwrap().insert(outcome);
    }));
    seen.lock().unwrap().clone()
}

/// A two-thread program on atomics `x` and `y`, written on the given crate's types.
macro_rules! program {
    ($($root:ident)::+; |$x:ident, $y:ident| $spawned:expr, $main:expr) => {
        || {
            #[allow(unused_imports)]
            use $($root)::+::{hint::spin_loop, sync::atomic::{AtomicU64, fence}, thread};
            let memory = Arc::new([AtomicU64::new(0), AtomicU64::new(0)]);
            let theirs = Arc::clone(&memory);
            let spawned = thread::spawn(move || {
                let [$x, $y] = &*theirs;
                let _ = ($x, $y);
                $spawned
            });
            let [$x, $y] = &*memory;
            let _ = ($x, $y);
            let main = $main;
            (spawned.join().unwrap(), main)
        }
    };
}

/// What stock loom misses of the model's outcomes, and what it finds beyond them.
macro_rules! misses_and_extras {
    ($($program:tt)*) => {{
        let stock = collect(loom::model, program!(loom; $($program)*));
        let ours = Program::new(program!(accumulus::model; $($program)*)).outcomes().unwrap().set;
        (Vec::from_iter(&ours - &stock), Vec::from_iter(&stock - &ours))
    }};
}

#[test]
fn loom_forgets_a_load_when_another_thread_loads_and_then_stores() {
    let found = misses_and_extras!(
        |x, y| {
            x.store(x.load(SeqCst) + 1, SeqCst);
            y.store(y.load(SeqCst) + 1, SeqCst);
        },
        (x.load(SeqCst), y.load(SeqCst))
    );
    assert_eq!(
        found,
        (vec![((), (0, 1)), ((), (1, 0)), ((), (1, 1))], vec![])
    );
}

#[test]
fn loom_never_reads_a_stale_value_after_a_spin() {
    let found = misses_and_extras!(
        |x, y| {
            x.store(1, Relaxed);
            y.store(1, Relaxed);
        },
        {
            spin_loop();
            (y.load(Relaxed), x.load(Relaxed))
        }
    );
    assert!(found.0.contains(&((), (1, 0))), "{found:?}");
}

#[test]
fn loom_never_has_a_read_modify_write_read_a_stale_value() {
    let found = misses_and_extras!(
        |x, y| {
            x.store(1, Relaxed);
            y.store(1, Relaxed);
        },
        (y.load(Relaxed), x.fetch_add(10, Relaxed))
    );
    assert_eq!(found, (vec![((), (1, 0))], vec![]));
}

#[test]
fn loom_takes_seq_cst_accesses_for_acquire_and_release() {
    let found = misses_and_extras!(
        |x, y| {
            x.store(1, SeqCst);
            y.load(SeqCst)
        },
        {
            y.store(1, SeqCst);
            x.load(SeqCst)
        }
    );
    assert_eq!(found, (vec![], vec![(0, 0)]));
}

#[test]
fn loom_lets_a_store_slip_inside_a_read_modify_write() {
    let found = misses_and_extras!(|x, y| (x.swap(2, Relaxed), x.load(Relaxed)), {
        x.store(1, Relaxed);
        x.load(Relaxed)
    });
    // The swap read 0, so it comes before the store, and yet the storing thread then reads 2.
    assert!(found.1.contains(&((0, 2), 2)), "{found:?}");
}

#[test]
fn the_outcomes_of_a_program_leave_out_load_buffering() {
    let program = program!(accumulus::model; |x, y| (x.load(Relaxed), y.store(1, Relaxed)).0, (y.load(Relaxed), x.store(1, Relaxed)).0);
    assert_eq!(
        Program::new(program).outcomes().unwrap().set,
        [(0, 0), (0, 1), (1, 0)].into()
    );
}

#[test]
fn shuttle_takes_every_atomic_for_seq_cst() {
    macro_rules! message_passing {
        ($($root:ident)::+) => {
            program!($($root)::+; |x, y| { x.store(1, Relaxed); y.store(1, Relaxed) }, (y.load(Relaxed), x.load(Relaxed)))
        };
    }
    let stock = collect(
        |model| shuttle::check_dfs(model, None),
        message_passing!(shuttle),
    );
    let ours = |engine| {
        Program::new(message_passing!(accumulus::model))
            .engine(engine)
            .outcomes()
            .unwrap()
            .set
    };
    assert_eq!(ours(Engine::Shuttle), stock);
    assert_eq!(&ours(Engine::Loom) - &stock, [((), (1, 0))].into());
}

fn flag() -> fn() -> ((), u64) {
    program!(loom; |x, y| x.store(1, Release), x.load(Acquire))
}

#[test]
fn a_budget_of_looms_own_returns_as_a_pass_does() {
    let with = |limit: fn(&mut Builder)| {
        let mut builder = Builder::new();
        builder.checkpoint_interval = 1;
        limit(&mut builder);
        collect(|model| builder.check(model), flag()).len()
    };
    assert_eq!(with(|_| ()), 2);
    assert_eq!(with(|builder| builder.max_permutations = Some(2)), 1);
    assert_eq!(
        with(|builder| builder.max_duration = Some(Duration::ZERO)),
        0
    );
    assert_eq!(with(|builder| builder.preemption_bound = Some(0)), 1);
}

#[test]
fn shuttles_time_limit_returns_as_a_pass_does() {
    let mut config = shuttle::Config::new();
    config.max_time = Some(Duration::ZERO);
    let runner = shuttle::Runner::new(shuttle::scheduler::DfsScheduler::new(None, false), config);
    assert_eq!(runner.run(|| panic!("a broken model")), 0);
}

#[test]
fn looms_channel_takes_a_dropped_sender_for_a_deadlock() {
    let panic = catch_unwind(|| {
        loom::model(|| {
            let (sender, receiver) = loom::sync::mpsc::channel::<()>();
            drop(sender);
            let receiver = std::mem::ManuallyDrop::new(receiver);
            assert!(receiver.recv().is_err());
        });
    });
    assert!(
        panic
            .unwrap_err()
            .downcast_ref::<String>()
            .unwrap()
            .starts_with("deadlock")
    );
}
