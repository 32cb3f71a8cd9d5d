//! Behaviour of loom's that its users' tests rely on. Each test has a broken and a correct program.

use std::time::Duration;

use accumulus_loom as loom;
use loom::cell::{MutPtr, UnsafeCell};
use loom::model::Builder;
use loom::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use loom::sync::{Arc, Condvar, Mutex, Notify, OnceLock, mpsc};
use loom::thread;

use crate::{assert_fails, outcomes, two_adds, within};

/// `test(false)` must pass, and `test(true)` must fail with these words.
#[track_caller]
fn twins(builder: &Builder, words: &str, test: fn(bool)) {
    builder.check(move || test(false));
    assert_fails(&[words], || builder.check(move || test(true)));
}

fn both<T: 'static>(shared: T, other: impl FnOnce(&T) + 'static, main: impl FnOnce(&T)) {
    let shared = Arc::new(shared);
    let theirs = Arc::clone(&shared);
    let task = thread::spawn(move || other(&theirs));
    main(&shared);
    task.join().unwrap();
}

#[test]
fn a_timed_wait_hides_no_lost_wake_up_unless_timeouts_are_on() {
    fn test(forgets: bool) {
        let set = move |(is_set, changed): &(Mutex<bool>, Condvar)| {
            *is_set.lock().unwrap() = true;
            (!forgets).then(|| changed.notify_one());
        };
        both(Default::default(), set, |(is_set, changed)| {
            let mut is_set = is_set.lock().unwrap();
            while !*is_set {
                is_set = changed
                    .wait_timeout(is_set, Duration::from_secs(1))
                    .unwrap()
                    .0;
            }
        });
    }
    let mut builder = Builder::new();
    twins(&builder, "deadlock", test);
    builder.timeouts = true;
    builder.check(|| test(true));
}

#[test]
fn a_pointer_may_be_dropped_after_the_unlock_and_not_used() {
    twins(&Builder::new(), "still had its pointer", |uses_late| {
        let bump = move |(is_held, cell): &(AtomicBool, UnsafeCell<u32>)| {
            if !is_held.swap(true, Acquire) {
                let pointer: MutPtr<u32> = cell.get_mut();
                is_held.store(false, Release);
                uses_late.then(|| pointer.with(drop));
            }
        };
        both(Default::default(), bump, bump);
    });
}

#[test]
fn accesses_in_one_thread_may_overlap_only_if_both_read() {
    twins(&Builder::new(), "currently reading from cell", |writes| {
        let cell = UnsafeCell::new(0);
        cell.with(|_| {
            if writes {
                cell.with_mut(drop)
            } else {
                cell.with(drop)
            }
        });
    });
    twins(&Builder::new(), "currently writing to cell", |keeps| {
        let cell = UnsafeCell::new(0);
        let _first = Some(cell.get_mut()).filter(|_| keeps);
        cell.get();
    });
}

#[test]
fn a_lazy_static_needs_no_sync_and_is_dropped_when_the_closure_returns() {
    struct Owner(std::rc::Rc<UnsafeCell<u32>>);
    impl Drop for Owner {
        fn drop(&mut self) {
            self.0.with_mut(drop);
        }
    }
    loom::lazy_static! {
        #[derive(Debug)]
        static ref OWNER: Owner = Owner(Default::default());
    }
    twins(&Builder::new(), "Causality violation", |detaches| {
        let cell = OWNER.0.clone();
        let task = thread::spawn(move || cell.with(drop));
        (!detaches).then(|| task.join());
    });
}

#[test]
fn to_reach_unreachable_unchecked_fails() {
    twins(&Builder::new(), "entered unreachable code", |is_relaxed| {
        let order = if is_relaxed { Relaxed } else { SeqCst };
        let write =
            move |flags: &[AtomicBool; 2]| flags.iter().for_each(|it| it.store(true, order));
        both(Default::default(), write, |[first, second]| {
            if second.load(order) && !first.load(order) {
                // SAFETY: in a model it panics.
                unsafe { loom::hint::unreachable_unchecked() }
            }
        });
    });
}

#[test]
fn a_thread_gets_the_stack_that_it_asks_for() {
    let sum = || {
        let body = || std::hint::black_box(&mut [1_u8; 3 << 20])[0];
        thread::Builder::new()
            .stack_size(16 << 20)
            .spawn(body)
            .unwrap()
            .join()
            .unwrap()
    };
    assert_eq!(outcomes(&Builder::new(), sum), [1]);
}

fn leak<T>(leaks: bool, value: T) {
    std::mem::forget(leaks.then_some(value));
}

#[test]
fn leaks_are_reported_in_looms_words() {
    let builder = &Builder::new();
    twins(builder, "Arc leaked", |leaks| {
        leak(leaks, Arc::new(AtomicUsize::new(0)))
    });
    twins(builder, "Arc leaked", |leaks| {
        leak(leaks, Arc::from_std(std::sync::Arc::new(1).clone()))
    });
    twins(builder, "Messages leaked", |leaks| {
        let (sender, receiver) = mpsc::channel();
        sender.send(1).unwrap();
        leak(leaks, receiver);
    });
    #[cfg(feature = "futures")]
    twins(builder, "Arc leaked", |leaks| {
        loom::future::block_on(std::future::poll_fn(|context| {
            leak(leaks, context.waker().clone());
            std::task::Poll::Ready(())
        }))
    });
}

#[test]
fn only_one_thread_may_wait_on_a_notify() {
    twins(
        &Builder::new(),
        "only a single thread may wait",
        |waits_too| {
            both(Notify::new(), Notify::wait, |notify| {
                waits_too.then(|| notify.wait());
                notify.notify();
            });
        },
    );
}

#[test]
fn a_destructor_behind_stds_arc_may_take_steps() {
    struct Handle(Arc<Mutex<u8>>, [AtomicUsize; 2]);
    impl Drop for Handle {
        fn drop(&mut self) {
            *self.0.lock().unwrap() += 1;
        }
    }
    twins(&Builder::new(), "is not closed", |asks_early| {
        let closed = Arc::new(Mutex::new(0));
        let handle = std::sync::Arc::new(Handle(Arc::clone(&closed), Default::default()));
        let use_it = |handle: std::sync::Arc<Handle>, own: usize| {
            handle.1[own].fetch_add(1, Relaxed);
            handle.1[1 - own].load(Relaxed);
        };
        let theirs = handle.clone();
        let task = thread::spawn(move || use_it(theirs, 0));
        use_it(handle, 1);
        let early = *closed.lock().unwrap();
        task.join().unwrap();
        assert!(
            early == 1 || !asks_early && *closed.lock().unwrap() == 1,
            "it is not closed"
        );
    });
}

#[test]
fn a_yield_lets_a_thread_set_a_flag_of_stds() {
    twins(&Builder::new(), "too early", |is_early| {
        let set = move |(is_woken, value): &(std::sync::atomic::AtomicBool, Mutex<u8>)| {
            is_woken.store(is_early, SeqCst);
            *value.lock().unwrap() = 1;
            is_woken.store(true, SeqCst);
        };
        both(Default::default(), set, |(is_woken, value)| {
            while !is_woken.load(SeqCst) {
                thread::yield_now();
            }
            assert!(*value.lock().unwrap() == 1, "too early");
        });
    });
}

#[test]
fn a_ticker_goes_on_while_another_thread_yields() {
    twins(&within(2), "too many ticks", |is_endless| {
        let tick = move |(stops, ticks): &(AtomicBool, AtomicUsize)| {
            while !stops.load(Acquire) && (ticks.fetch_add(1, SeqCst) < 1 || is_endless) {
                thread::yield_now();
            }
        };
        both(Default::default(), tick, |(stops, ticks)| {
            (0..4).for_each(|_| thread::yield_now());
            let seen = ticks.load(SeqCst);
            stops.store(true, Release);
            assert!(seen < 3, "too many ticks");
        });
    });
}

#[test]
fn a_bound_keeps_a_stale_load_after_a_yield_and_one_that_is_seq_cst() {
    twins(&within(1), "it fell", |dips| {
        let values = [7, if dips { 2 } else { 8 }, 9];
        let write =
            move |peak: &AtomicUsize| values.into_iter().for_each(|it| peak.store(it, Release));
        both(Default::default(), write, |peak| {
            let [first, second] = [(); 2].map(|()| (peak.load(Acquire), thread::yield_now()).0);
            assert!(second >= first, "it fell");
        });
    });
    twins(&within(100), "no total", |is_relaxed| {
        let order = if is_relaxed { Relaxed } else { SeqCst };
        let read = move |(total, is_done): &(AtomicUsize, AtomicBool)| {
            assert!(!is_done.load(order) || total.load(SeqCst) == 5, "no total");
        };
        both(Default::default(), read, |(total, is_done)| {
            total.fetch_add(5, SeqCst);
            is_done.store(true, order);
        });
    });
}

#[test]
fn long_threads_are_quick_at_a_low_bound_whatever_max_branches_is() {
    let first_seen = || {
        let total = AtomicUsize::new(0);
        let add = || Vec::from_iter((0..100).map(|_| total.fetch_add(1, Relaxed)))[0];
        thread::scope(|scope| {
            let other = scope.spawn(add);
            add();
            other.join().unwrap()
        })
    };
    assert_eq!(outcomes(&within(1), first_seen), Vec::from_iter(0..=100));
    let many_steps = || {
        (0..30_000)
            .map(|it| AtomicUsize::new(it).load(Relaxed))
            .max()
    };
    assert_eq!(outcomes(&Builder::new(), many_steps), [Some(29_999)]);
}

#[test]
fn statics_weak_handles_and_once_locks_work() {
    static FIRST: OnceLock<usize> = OnceLock::new();
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    let test = || {
        let owner = Arc::new(());
        let weak = Arc::downgrade(&owner);
        let task = thread::spawn(move || drop((owner, FIRST.set(NEXT.fetch_add(1, Relaxed)))));
        thread::sleep(Duration::from_secs(1));
        let seen = (*FIRST.get_or_init(|| 0), weak.upgrade().is_some());
        task.join().unwrap();
        seen
    };
    assert_eq!(
        outcomes(&Builder::new(), test),
        [(0, false), (0, true), (1, false), (1, true)]
    );
}

#[test]
fn an_address_that_comes_back_in_only_some_runs_does_not_stop_the_search() {
    /// Gives the address of the first node again in every third execution.
    fn allocate() -> *mut u8 {
        static CALLS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        std::ptr::without_provenance_mut(if CALLS.fetch_add(1, Relaxed).is_multiple_of(3) {
            8
        } else {
            16
        })
    }
    let seen = outcomes(&within(4), || {
        let first = std::ptr::without_provenance_mut(8);
        let shared = Arc::new((AtomicPtr::new(first), AtomicUsize::new(0)));
        let (theirs, null) = (Arc::clone(&shared), std::ptr::null_mut());
        let task = thread::spawn(move || {
            theirs.0.store(allocate(), SeqCst);
            (0..4).for_each(|count| theirs.1.store(count, SeqCst));
        });
        let before = shared.1.load(SeqCst);
        let is_taken = shared
            .0
            .compare_exchange(first, null, SeqCst, SeqCst)
            .is_ok();
        let after = shared.1.load(SeqCst);
        task.join().unwrap();
        (before == 1).then_some((is_taken, after))
    });
    let both = [false, true].map(|is_taken| (1..4).map(move |after| Some((is_taken, after))));
    assert_eq!(seen[1..], Vec::from_iter(both.into_iter().flatten()));
}

#[test]
fn state_that_outlives_an_execution_can_be_sampled() {
    fn test() {
        static RUNS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        if RUNS.fetch_add(1, Relaxed).is_multiple_of(2) {
            AtomicUsize::new(0).load(Relaxed);
        }
        two_adds();
    }
    let mut builder = Builder::new();
    assert_fails(&["ACCUMULUS_SAMPLE"], || builder.check(test));
    builder.sample = Some(100);
    builder.check(test);
}

#[test]
fn a_failure_replays_from_the_checkpoint_file_until_it_is_mended() {
    let folder = tempfile::tempdir().unwrap();
    let mut builder = Builder::new();
    builder.checkpoint_file = Some(folder.path().join("failure.json"));
    let expecting = |total| builder.check(move || assert_eq!(two_adds(), total));
    assert_fails(&["It is saved in"], || expecting(2));
    assert_fails(&["This is a replay"], || expecting(2));
    // The saved execution passes this, and so the rest are searched.
    assert_fails(&["It is saved in"], || expecting(1));
}
