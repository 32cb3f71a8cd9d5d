//! Small programs of the kind that metrics libraries are made of. Each is right, or with one change
//! broken.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use accumulus::check::Program;
use accumulus::check::Property::{self, Completes, Invariant, RaceFree};
use accumulus::model::cell::Cell;
use accumulus::model::collections::HashMap;
use accumulus::model::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use accumulus::model::sync::{Arc, Condvar, Mutex, OnceLock, RwLock, mpsc};
use accumulus::model::{hint, thread};
use loom_tests::violation;

/// `ends_well` takes whether to be right.
#[track_caller]
fn assert_twins(broken: Property, ends_well: fn(bool) -> bool) {
    let program =
        |is_right| Program::new(move || ends_well(is_right)).invariant("it ends well", |it| *it);
    program(true).assert();
    violation(broken, &program(false));
}

fn both<A: Send, B>(spawned: impl FnOnce() -> A + Send, main: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let other = scope.spawn(spawned);
        let mine = main();
        (other.join().unwrap(), mine)
    })
}

#[test]
fn the_peak_of_a_gauge() {
    assert_twins(Invariant, |is_right| {
        let (now, peak) = (AtomicU64::new(0), AtomicU64::new(0));
        let request = || {
            let level = now.fetch_add(1, Relaxed) + 1;
            peak.fetch_max(if is_right { level } else { now.load(Relaxed) }, Relaxed);
            now.fetch_sub(1, Relaxed);
            level
        };
        let (first, second) = both(request, request);
        peak.load(Relaxed) == first.max(second)
    });
}

#[test]
fn a_float_sum() {
    assert_twins(Invariant, |is_right| {
        let sum = AtomicU64::new(0);
        let add = |n: f64| {
            let mut old = sum.load(Relaxed);
            let mut new = f64::from_bits(old) + n;
            while let Err(now) = sum.compare_exchange_weak(old, new.to_bits(), Relaxed, Relaxed) {
                old = now;
                if is_right {
                    new = f64::from_bits(old) + n;
                }
            }
        };
        both(|| add(0.5), || add(2.0));
        f64::from_bits(sum.load(Relaxed)) == 2.5
    });
}

#[test]
fn a_series_that_is_made_on_first_use() {
    assert_twins(Invariant, |is_right| {
        let series = RwLock::new(HashMap::<&str, Arc<AtomicU64>>::default());
        let count = || {
            let known = series.read().unwrap().get("rows").cloned();
            let counter = known.unwrap_or_else(|| {
                let mut series = series.write().unwrap();
                if !is_right {
                    series.remove("rows");
                }
                Arc::clone(series.entry("rows").or_default())
            });
            counter.fetch_add(1, Relaxed);
        };
        both(count, count);
        series.into_inner().unwrap()["rows"].load(Relaxed) == 2
    });
}

#[test]
fn a_sampling_budget() {
    assert_twins(Invariant, |is_right| {
        let left = AtomicU64::new(1);
        let sample = || match is_right {
            true => left
                .fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1))
                .is_ok(),
            false => left.load(Relaxed) > 0 && (left.fetch_sub(1, Relaxed), true).1,
        };
        let (first, second) = both(sample, sample);
        first != second
    });
}

#[test]
fn a_hot_and_a_cold_buffer() {
    assert_twins(Invariant, |is_right| {
        // The low bit says which buffer is hot, and the rest counts the adds that have begun.
        let (state, sums, ended) = (
            AtomicUsize::new(0),
            <[AtomicU64; 2]>::default(),
            <[AtomicUsize; 2]>::default(),
        );
        let add = || {
            let hot = state.fetch_add(2, Acquire) & 1;
            sums[hot].fetch_add(5, Relaxed);
            ended[hot].fetch_add(1, if is_right { Release } else { Relaxed });
        };
        let collect = || {
            let begun = state.fetch_xor(1, AcqRel) / 2;
            while ended[0].load(Acquire) < begun {
                hint::spin_loop();
            }
            sums[0].load(Relaxed) == 5 * begun as u64
        };
        both(add, collect).1
    });
}

#[test]
fn a_flush_at_shutdown() {
    assert_twins(Invariant, |is_right| {
        let (is_stopped, (sender, receiver)) = (&AtomicBool::new(false), mpsc::channel());
        let export = move || {
            let mut total = 0;
            loop {
                let is_last = is_right && is_stopped.load(Acquire);
                total += receiver.try_iter().sum::<u64>();
                if is_last || !is_right && is_stopped.load(Acquire) {
                    return total;
                }
                thread::yield_now();
            }
        };
        let record = || (sender.send(3).unwrap(), is_stopped.store(true, Release));
        both(export, record).0 == 3
    });
}

#[test]
fn an_exporter_that_sleeps_until_a_batch_is_full() {
    assert_twins(Completes, |is_right| {
        let (is_full, lock, changed) = (AtomicBool::new(false), Mutex::new(()), Condvar::new());
        let fill = || {
            is_full.store(true, SeqCst);
            drop(is_right.then(|| lock.lock()));
            changed.notify_one();
        };
        both(fill, || {
            changed
                .wait_while(lock.lock().unwrap(), |()| !is_full.load(SeqCst))
                .is_ok()
        })
        .1
    });
}

#[test]
fn a_label_that_is_formatted_once() {
    assert_twins(RaceFree, |is_right| {
        let (once, is_claimed, label) = (OnceLock::new(), AtomicBool::new(false), Cell::new(""));
        let get = || {
            if is_right {
                once.get_or_init(|| label.set("rows"));
            } else if !is_claimed.swap(true, AcqRel) {
                label.set("rows");
            }
            // Only the race is at issue, so an empty label passes.
            label.get().len() <= 4
        };
        both(get, get) == (true, true)
    });
}

#[test]
fn a_ring_of_samples() {
    assert_twins(RaceFree, |is_right| {
        let (slot, written, read) = (Cell::new(0), AtomicU64::new(0), AtomicU64::new(0));
        let record = |n: u64| {
            if written.load(Relaxed) == read.load(if is_right { Acquire } else { Relaxed }) {
                slot.set(n);
                written.fetch_add(1, Release);
            }
        };
        let take = || {
            let sample = (written.load(Acquire) > 0).then(|| slot.get());
            read.store(sample.is_some().into(), Release);
            sample.is_some()
        };
        both(|| [1, 2].map(record), take);
        true
    });
}

#[test]
fn a_window_that_is_rotated_by_whoever_notices() {
    assert_twins(Invariant, |is_right| {
        let (window, count, past) = (AtomicU64::new(0), AtomicU64::new(4), AtomicU64::new(0));
        let mark = || {
            if window.compare_exchange(0, 1, AcqRel, Acquire).is_ok() {
                let old = if is_right {
                    count.swap(0, Relaxed)
                } else {
                    (count.load(Relaxed), count.store(0, Relaxed)).0
                };
                past.fetch_add(old, Relaxed);
            }
            count.fetch_add(1, Relaxed);
        };
        both(mark, mark);
        past.load(Relaxed) + count.load(Relaxed) == 6
    });
}

#[test]
fn a_minimum_where_zero_means_none() {
    assert_twins(Invariant, |is_right| {
        let least = AtomicU64::new(0);
        let record = |n| {
            if is_right {
                _ = least.compare_exchange(0, n, Relaxed, Relaxed);
            } else if least.load(Relaxed) == 0 {
                least.store(n, Relaxed);
            }
            least.fetch_min(n, Relaxed);
        };
        both(|| record(3), || record(8));
        least.load(Relaxed) == 3
    });
}

#[test]
fn the_expiry_of_an_idle_series() {
    assert_twins(Invariant, |is_right| {
        let slot = Mutex::new(Some(Arc::new(AtomicU64::new(0))));
        let count = || {
            let counter = Arc::clone(slot.lock().unwrap().get_or_insert_default());
            counter.fetch_add(1, Relaxed);
        };
        let expire = || {
            let is_unused = |it: &mut Arc<AtomicU64>| !is_right || Arc::get_mut(it).is_some();
            slot.lock()
                .unwrap()
                .take_if(|it| is_unused(it) && it.load(Relaxed) == 0);
        };
        both(count, expire);
        slot.into_inner()
            .unwrap()
            .is_some_and(|it| it.load(Relaxed) == 1)
    });
}

#[test]
fn two_summaries_that_merge_each_other() {
    assert_twins(Completes, |is_right| {
        let summaries = [Mutex::new(1), Mutex::new(2)];
        let merge = |into: usize| {
            let from = summaries[1 - into].lock().unwrap();
            let (more, _held) = (*from, (!is_right).then_some(from));
            *summaries[into].lock().unwrap() += more;
        };
        both(|| merge(0), || merge(1));
        true
    });
}

#[test]
fn a_wait_for_the_requests_in_flight() {
    assert_twins(Completes, |is_right| {
        let (in_flight, waiter) = (AtomicU64::new(2), thread::current());
        let end = || {
            let before = in_flight.load(SeqCst);
            let exactly = in_flight.fetch_sub(1, SeqCst);
            (1 == if is_right { exactly } else { before }).then(|| waiter.unpark());
        };
        let wait = || {
            while in_flight.load(SeqCst) > 0 {
                thread::park();
            }
        };
        both(|| both(end, end), wait);
        true
    });
}

#[test]
fn an_exemplar_and_its_value() {
    assert_twins(Invariant, |is_right| {
        let (is_busy, trace, value) =
            (AtomicBool::new(false), AtomicU64::new(0), AtomicU64::new(0));
        let offer = |n| {
            if !is_busy.swap(true, Acquire) {
                trace.store(n, Relaxed);
                value.store(n, Relaxed);
                is_busy.store(false, if is_right { Release } else { Relaxed });
            }
        };
        both(|| offer(1), || offer(2));
        trace.load(Relaxed) == value.load(Relaxed)
    });
}

#[test]
fn a_dirty_flag() {
    assert_twins(Invariant, |is_right| {
        let (gauge, is_dirty) = (AtomicU64::new(1), AtomicBool::new(true));
        let set = || {
            gauge.store(2, Release);
            // To skip the write when the flag is already up is a tempting saving.
            if is_right || !is_dirty.load(Acquire) {
                is_dirty.swap(true, AcqRel);
            }
        };
        let export = || is_dirty.swap(false, AcqRel).then(|| gauge.load(Acquire));
        let first = both(set, export).1;
        export().or(first) == Some(2)
    });
}
