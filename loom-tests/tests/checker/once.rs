//! `Once`, `OnceLock` and `LazyLock`.

use std::panic::{catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;

use accumulus::check::Property::{Completes, RaceFree};
use accumulus::model::cell::Cell;
use accumulus::model::sync::atomic::AtomicU64;
use accumulus::model::sync::{LazyLock, Once, OnceLock};
use accumulus::model::thread;
use loom_tests::{fault, outcomes, race, real_outcomes};

fn twice<T: Send>(body: impl Fn() -> T + Sync) -> (T, T) {
    thread::scope(|scope| {
        let other = scope.spawn(&body);
        (body(), other.join().unwrap())
    })
}

#[test]
fn once_runs_one_closure_and_every_caller_sees_its_work() {
    fn initialise(is_done: fn(&Once) -> bool) -> (u8, u8) {
        let (once, runs) = (Once::new(), Cell::new(0));
        twice(|| {
            once.call_once(|| runs.set(runs.get() + u8::from(is_done(&once))));
            runs.get()
        })
    }
    assert_eq!(
        real_outcomes(|| initialise(|once| !once.is_completed())),
        [(1, 1)]
    );
    let reentrant = || initialise(|once| (once.call_once(|| {}), true).1);
    assert!(fault(Completes, reentrant).starts_with("Deadlock"));
}

#[test]
fn a_panic_poisons_a_once_until_it_is_forced() {
    let model = || {
        let once = Once::new();
        thread::scope(|scope| {
            scope.spawn(|| catch_unwind(|| once.call_once(|| resume_unwind(Box::new(())))).is_ok());
            let mut was_poisoned = None;
            once.call_once_force(|state| was_poisoned = Some(state.is_poisoned()));
            (was_poisoned, once.is_completed())
        })
    };
    assert_eq!(
        real_outcomes(model),
        [(Some(false), true), (Some(true), true)]
    );
}

#[test]
fn one_value_wins_a_once_lock() {
    let model = || {
        race::<OnceLock<u8>, _, _>(
            |it| *it.get_or_init(|| 1),
            |it| (it.set(2), it.get().copied()),
        )
    };
    assert_eq!(
        real_outcomes(model),
        [(1, (Err(2), Some(1))), (2, (Ok(()), Some(2)))]
    );
}

#[test]
fn a_once_lock_publishes_only_when_it_is_seen_full() {
    fn read(looks: fn(&OnceLock<()>) -> bool) -> Option<u8> {
        let write = |(full, data): &(OnceLock<()>, Cell<u8>)| {
            data.set(1);
            full.set(()).unwrap();
        };
        race(write, |(full, data)| looks(full).then(|| data.get())).1
    }
    assert_eq!(
        real_outcomes(|| read(|it| it.get().is_some())),
        [None, Some(1)]
    );
    assert_eq!(real_outcomes(|| read(|it| (it.wait(), true).1)), [Some(1)]);
    assert!(fault(RaceFree, || read(|it| it.get().is_none())).starts_with("Data race"));
}

#[test]
fn a_static_lazy_lock_is_made_once_in_each_execution() {
    static MADE: AtomicU64 = AtomicU64::new(0);
    static TOTAL: LazyLock<AtomicU64> =
        LazyLock::new(|| AtomicU64::new(10 + MADE.fetch_add(1, Relaxed)));
    let model = || twice(|| TOTAL.fetch_add(1, Relaxed));
    assert_eq!(outcomes(model), [(10, 11), (11, 10)]);
    let (first, second) = model();
    assert_eq!((first + second, MADE.load(Relaxed)), (21, 1));
}
