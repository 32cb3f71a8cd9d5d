//! `Arc`'s counts: who drops last, what that orders, and what the other threads can see of it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use accumulus::check::{Check, Program, Property};
use accumulus::model::cell::Cell;
use accumulus::model::sync::atomic::AtomicU64;
use accumulus::model::sync::{Arc, Mutex, Weak};
use accumulus::model::{hint, thread};
use loom_tests::{fault, outcomes};

/// Runs `spawned` and `main` at once, each on a handle of its own.
fn with_a_handle_each<T: Send + Sync + 'static, A: Send + 'static, B>(
    value: T,
    spawned: impl FnOnce(Arc<T>) -> A + Send + 'static,
    main: impl FnOnce(Arc<T>) -> B,
) -> (A, B) {
    let mine = Arc::new(value);
    let theirs = Arc::clone(&mine);
    let thread = thread::spawn(move || spawned(theirs));
    let mine = main(mine);
    (thread.join().unwrap(), mine)
}

/// A task's own counter, which goes into the total when it is dropped.
struct Local {
    count: AtomicU64,
    total: Arc<AtomicU64>,
}

impl Local {
    fn new(count: u64, total: &Arc<AtomicU64>) -> Self {
        Self {
            count: AtomicU64::new(count),
            total: Arc::clone(total),
        }
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.total.fetch_add(self.count.load(Relaxed), SeqCst);
    }
}

#[test]
fn a_count_is_lost_between_the_last_drop_and_its_flush() {
    let read_while_it_ends = || {
        let total = Arc::default();
        let local = Arc::new(Local::new(1, &total));
        let registered = Arc::downgrade(&local);
        let task = thread::spawn(move || drop(local));
        let seen = match registered.upgrade() {
            Some(local) => local.count.load(Relaxed),
            None => total.load(SeqCst),
        };
        task.join().unwrap();
        seen
    };
    assert_eq!(outcomes(read_while_it_ends), [0, 1]);

    let report = Program::new(read_while_it_ends)
        .invariant("the count is seen", |seen| *seen == 1)
        .run();
    let trace = report.counterexample().unwrap().to_string();
    assert!(trace.contains("upgrade Arc = 0 strong"), "{trace}");
}

#[test]
fn the_last_drop_sees_what_every_owner_did() {
    let flushed = outcomes(|| {
        let total = Arc::default();
        let add = |local: Arc<Local>| local.count.fetch_add(1, Relaxed);
        with_a_handle_each(Local::new(0, &total), add, add);
        total.load(SeqCst)
    });
    assert_eq!(flushed, [2]);
}

#[test]
fn either_thread_may_run_the_destructor() {
    struct Flush(Arc<Cell<u8>>);
    impl Drop for Flush {
        fn drop(&mut self) {
            self.0.set(1);
        }
    }
    fn read(before_dropping: bool) -> ((), u8) {
        let cell = Arc::new(Cell::new(0));
        with_a_handle_each(Flush(Arc::clone(&cell)), drop, |flush| {
            let _kept = before_dropping.then_some(flush);
            cell.get()
        })
    }
    assert_eq!(outcomes(|| read(true)), [((), 0)]);
    assert!(fault(Property::RaceFree, || read(false)).starts_with("Data race"));
}

#[test]
fn happening_to_drop_last_hides_no_race() {
    let explanation = fault(Property::RaceFree, || {
        let cell = Arc::new(Cell::new(0));
        let theirs = Arc::clone(&cell);
        with_a_handle_each(
            (),
            move |handle| {
                drop(handle);
                theirs.get()
            },
            |_handle| cell.set(1),
        )
    });
    assert!(explanation.starts_with("Data race"));
}

#[test]
fn a_handle_inside_a_value_goes_with_whichever_owner_is_last() {
    let handles = outcomes(|| {
        let inner = Arc::new(());
        let first = Arc::new(Arc::clone(&inner));
        let second = Arc::clone(&first);
        thread::spawn(move || drop(first));
        thread::spawn(move || drop(second)).join().unwrap();
        Arc::strong_count(&inner)
    });
    assert_eq!(handles, [1, 2]);
}

#[test]
fn try_unwrap_can_fail_for_both_owners_and_into_inner_cannot() {
    let unwrap = || {
        let unwrap = |handle| Arc::try_unwrap(handle).is_ok();
        with_a_handle_each((), unwrap, unwrap)
    };
    assert_eq!(
        outcomes(unwrap),
        [(false, false), (false, true), (true, false)]
    );
    let take = || with_a_handle_each(7, Arc::into_inner, Arc::into_inner);
    assert_eq!(outcomes(take), [(None, Some(7)), (Some(7), None)]);
}

#[test]
fn get_mut_orders_the_other_owners_and_strong_count_does_not() {
    fn read_once(is_unique: fn(&mut Arc<Cell<u8>>) -> bool) -> ((), Option<u8>) {
        with_a_handle_each(
            Cell::new(0),
            |cell| cell.set(1),
            |mut cell| is_unique(&mut cell).then(|| cell.get()),
        )
    }
    let by_get_mut = || read_once(|cell| Arc::get_mut(cell).is_some());
    assert_eq!(outcomes(by_get_mut), [((), None), ((), Some(1))]);
    let by_count = || read_once(|cell| Arc::strong_count(cell) == 1);
    assert!(fault(Property::RaceFree, by_count).starts_with("Data race"));
}

#[test]
fn a_loop_can_wait_for_the_other_owners() {
    let value = outcomes(|| {
        let wait = |mut cell: Arc<Cell<u8>>| {
            while Arc::get_mut(&mut cell).is_none() {
                hint::spin_loop();
            }
            cell.get()
        };
        with_a_handle_each(Cell::new(0), |cell| cell.set(1), wait)
    });
    assert_eq!(value, [((), 1)]);
}

#[test]
fn counts_that_nobody_races_to_see_cost_no_executions() {
    macro_rules! executions {
        ($arc:ty) => {{
            let program = Program::new(|| {
                let sum = <$arc>::default();
                let theirs = sum.clone();
                let thread = thread::spawn(move || theirs.fetch_add(1, SeqCst));
                sum.clone().fetch_add(2, SeqCst);
                thread.join().unwrap();
                <$arc>::try_unwrap(sum).unwrap().into_inner()
            });
            program.outcomes().unwrap().executions
        }};
    }
    assert_eq!(
        executions!(Arc<AtomicU64>),
        executions!(std::sync::Arc<AtomicU64>)
    );
}

#[test]
fn a_copy_on_write_snapshot_is_whole() {
    Check::shared(
        Mutex::<Arc<Vec<u8>>>::default,
        [1, 2],
        |list, item| Arc::make_mut(&mut list.lock().unwrap()).push(item),
        |list| Arc::clone(&list.lock().unwrap()),
    )
    .assert();
}

#[test]
fn outside_a_check_it_is_stds() {
    let mut text: Arc<str> = Arc::from("rows");
    let weak = Arc::downgrade(&text);
    assert_eq!((Arc::weak_count(&text), weak.strong_count()), (1, 1));
    assert!(Arc::ptr_eq(&text, &weak.upgrade().unwrap()));
    assert!(Arc::get_mut(&mut text).is_none());
    assert_eq!(format!("{text} {text:?}"), r#"rows "rows""#);
    drop(text);
    assert!(weak.upgrade().is_none() && Weak::<u8>::new().upgrade().is_none());

    let answer: Arc<dyn Fn() -> u8> = Arc::from(Box::new(|| 7_u8) as Box<dyn Fn() -> u8>);
    assert_eq!(answer(), 7);
    let kept = Arc::new(1);
    let mut changed = Arc::clone(&kept);
    *Arc::make_mut(&mut changed) += 1;
    assert_eq!((Arc::unwrap_or_clone(changed), *kept), (2, 1));
}
