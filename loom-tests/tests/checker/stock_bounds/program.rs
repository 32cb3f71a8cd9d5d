//! Runs a random program. It is compiled twice, with each of the two crates as `engine`.

use std::cell::RefCell;
use std::future::poll_fn;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Poll;

use super::engine::future::{AtomicWaker, block_on};
use super::engine::model::Builder;
use super::engine::sync::atomic::{AtomicBool, AtomicUsize, fence};
use super::engine::sync::{Arc, Condvar, Mutex, Notify, RwLock, mpsc};
use super::engine::thread;

use super::super::{Means, Outcome, Outcomes, Step, Threads};

struct Memory {
    atomics: [AtomicUsize; 2],
    lock: Mutex<usize>,
    rw_lock: RwLock<()>,
    flags: [AtomicBool; 2],
    tally: AtomicUsize,
    is_spin_locked: AtomicBool,
    tickets: std::sync::atomic::AtomicUsize,
    notify: Notify,
    waker: AtomicWaker,
    farewells: std::sync::Arc<AtomicUsize>,
    monitor: (Mutex<()>, Condvar),
    counted: Arc<()>,
    messages: (mpsc::Sender<usize>, mpsc::Receiver<usize>),
    signals: (mpsc::Sender<()>, mpsc::Receiver<()>),
}

struct Farewell {
    count: std::sync::Arc<AtomicUsize>,
    yields: bool,
}

impl Drop for Farewell {
    fn drop(&mut self) {
        self.count.fetch_add(1, Relaxed);
        self.yields.then(thread::yield_now);
    }
}

super::engine::thread_local!(static FAREWELLS: RefCell<Vec<Farewell>> = RefCell::default());

/// Returns how often it was polled in vain.
fn await_flag(memory: &Memory, flag: usize) -> usize {
    let mut polls = 0;
    block_on(poll_fn(|context| {
        memory.waker.register_by_ref(context.waker());
        if memory.flags[flag].load(Acquire) {
            return Poll::Ready(());
        }
        polls += 1;
        Poll::Pending
    }));
    polls
}

fn signal(memory: &Memory, means: Means, flag: usize) {
    let guard = matches!(means, Means::Condvar | Means::Poll).then(|| memory.monitor.0.lock());
    memory.flags[flag].store(true, Release);
    drop(guard);
    match means {
        Means::Spin | Means::Backoff | Means::Poll | Means::Tally => {}
        Means::Channel => memory.signals.0.send(()).unwrap(),
        Means::Notify => memory.notify.notify(),
        Means::Future => memory.waker.wake(),
        Means::Condvar => memory.monitor.1.notify_one(),
    }
}

fn wait(memory: &Memory, means: Means, flag: usize, turns: &mut Vec<usize>) -> usize {
    let lock = || memory.monitor.0.lock().unwrap();
    let (mut guard, mut seen) = (matches!(means, Means::Condvar).then(lock), vec![]);
    let is_done = || {
        let _guard = matches!(means, Means::Poll).then(lock);
        memory.flags[flag].load(Acquire)
    };
    while !is_done() {
        matches!(means, Means::Tally).then(|| memory.tally.fetch_add(1, Relaxed));
        matches!(means, Means::Backoff | Means::Tally).then(thread::yield_now);
        seen.push(memory.atomics[0].load(Relaxed));
        match means {
            Means::Spin | Means::Poll => thread::yield_now(),
            Means::Backoff => (0..2).for_each(|_| thread::yield_now()),
            Means::Tally => {}
            Means::Channel => memory.signals.1.recv().unwrap(),
            Means::Notify => memory.notify.wait(),
            Means::Future => turns.push(await_flag(memory, flag)),
            Means::Condvar => guard = guard.map(|it| memory.monitor.1.wait(it).unwrap()),
        }
    }
    turns.push(seen.len());
    seen.dedup();
    seen.iter().take(2).fold(0, |all, it| 100 * all + it + 1)
}

fn add_under_spin_lock(memory: &Memory, yields: bool, turns: &mut Vec<usize>) -> usize {
    let is_taken = || {
        memory
            .is_spin_locked
            .compare_exchange(false, true, Acquire, Relaxed)
            .is_err()
    };
    let failures = std::iter::from_fn(|| is_taken().then(thread::yield_now));
    turns.push(failures.count());
    let before = memory.atomics[1].fetch_add(10, Relaxed);
    yields.then(thread::yield_now);
    memory.is_spin_locked.swap(false, Release);
    before
}

/// `None` for a ticket, so that the values are the same with tickets and without.
fn take(step: Step, memory: &Memory, turns: &mut Vec<usize>) -> Option<usize> {
    let Memory { atomics, lock, .. } = memory;
    let bump = |count: &mut usize| std::mem::replace(count, *count + 1);
    Some(match step {
        Step::Load(at, order) => atomics[at].load(order),
        Step::Store(at, value, order) => (atomics[at].store(value, order), 0).1,
        Step::Add(at, order) => atomics[at].fetch_add(10, order),
        Step::Exchange(at, [old, new], [success, failure]) => atomics[at]
            .compare_exchange(old, new, success, failure)
            .unwrap_or_else(|found| found),
        Step::Fence(order) => (fence(order), 0).1,
        Step::Yield => (thread::yield_now(), 0).1,
        Step::Wait => {
            let notify = Notify::new();
            (notify.notify(), notify.wait(), 0).2
        }
        Step::Locked { yields } => {
            let mut count = lock.lock().unwrap();
            yields.then(thread::yield_now);
            bump(&mut count)
        }
        Step::TryLocked => lock.try_lock().map_or(99, |mut count| bump(&mut count)),
        Step::Shared(at) => (memory.rw_lock.read(), atomics[at].load(Relaxed)).1,
        Step::Exclusive(at) => (memory.rw_lock.write(), atomics[at].fetch_add(10, Relaxed)).1,
        Step::Count => Arc::strong_count(&memory.counted.clone()),
        Step::Local { yields } => {
            let count = memory.farewells.clone();
            FAREWELLS.with(|it| it.borrow_mut().push(Farewell { count, yields }));
            0
        }
        Step::Send(value) => (memory.messages.0.send(value).unwrap(), 0).1,
        Step::TryReceive => memory.messages.1.try_recv().unwrap_or(0),
        Step::Signal(means, flag) => (signal(memory, means, flag), 0).1,
        Step::Await(means, flag) => wait(memory, means, flag, turns),
        Step::SpinLocked { yields } => add_under_spin_lock(memory, yields, turns),
        Step::Ticket => {
            turns.push(memory.tickets.fetch_add(1, Relaxed));
            return None;
        }
        Step::Join => 0,
    })
}

pub(in super::super) fn outcomes(threads: &Threads, builder: &Builder) -> Outcomes {
    let seen = std::sync::Arc::new(std::sync::Mutex::new(Outcomes::new()));
    let (threads, log) = (threads.clone(), seen.clone());
    builder.check(move || {
        #[expect(
            clippy::arc_with_non_send_sync,
            reason = "only the first thread receives"
        )]
        let memory = std::sync::Arc::new(Memory {
            atomics: [0, 0].map(AtomicUsize::new),
            lock: Mutex::new(0),
            rw_lock: RwLock::new(()),
            flags: [false; 2].map(AtomicBool::new),
            tally: AtomicUsize::new(0),
            is_spin_locked: AtomicBool::new(false),
            tickets: 0.into(),
            notify: Notify::new(),
            waker: AtomicWaker::new(),
            farewells: AtomicUsize::new(0).into(),
            monitor: (Mutex::new(()), Condvar::new()),
            counted: Arc::new(()),
            messages: mpsc::channel(),
            signals: mpsc::channel(),
        });
        let spawn = |steps: &Vec<Step>| {
            let (steps, memory) = (steps.clone(), memory.clone());
            thread::spawn(move || {
                let mut turns = Vec::new();
                let values = steps.iter().filter_map(|&it| take(it, &memory, &mut turns));
                (Vec::from_iter(values), turns)
            })
        };
        let mut others: Vec<_> = threads[1..].iter().map(spawn).collect();
        let mut results = vec![(Vec::new(), Vec::new())];
        for &step in &threads[0] {
            let (values, turns) = &mut results[0];
            values.extend(take(step, &memory, turns));
            let joined = others.pop_if(|_| matches!(step, Step::Join));
            results.extend(joined.map(|it| it.join().unwrap()));
        }
        results.extend(others.into_iter().map(|it| it.join().unwrap()));
        let (mut values, turns): (Vec<_>, _) = results.into_iter().unzip();
        values.push(memory.atomics.iter().map(|it| it.load(Relaxed)).collect());
        values.push(std::iter::from_fn(|| memory.messages.1.try_recv().ok()).collect());
        log.lock().unwrap().insert(Outcome { values, turns });
    });
    seen.lock().unwrap().clone()
}
