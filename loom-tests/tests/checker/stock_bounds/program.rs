//! Runs a random program. It is compiled twice, with each of the two crates as `engine`.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::engine::sync::atomic::{AtomicBool, AtomicUsize, fence};
use super::engine::sync::{Arc, Condvar, Mutex, Notify, RwLock, mpsc};
use super::engine::thread;

use super::super::{Means, Outcomes, Step, Threads};

struct Memory {
    atomics: [AtomicUsize; 2],
    lock: Mutex<usize>,
    rw_lock: RwLock<()>,
    has_signalled: AtomicBool,
    notify: Notify,
    monitor: (Mutex<()>, Condvar),
    counted: Arc<()>,
    messages: (mpsc::Sender<usize>, mpsc::Receiver<usize>),
    signals: (mpsc::Sender<()>, mpsc::Receiver<()>),
}

fn signal(memory: &Memory, means: Means) {
    let guard = matches!(means, Means::Condvar).then(|| memory.monitor.0.lock());
    memory.has_signalled.store(true, Release);
    drop(guard);
    match means {
        Means::Spin => {}
        Means::Channel => memory.signals.0.send(()).unwrap(),
        Means::Notify => memory.notify.notify(),
        Means::Condvar => memory.monitor.1.notify_one(),
    }
}

fn wait(memory: &Memory, means: Means, at: usize) -> usize {
    let lock = || memory.monitor.0.lock().unwrap();
    let (mut guard, mut seen) = (matches!(means, Means::Condvar).then(lock), vec![]);
    while !memory.has_signalled.load(Acquire) {
        seen.push(memory.atomics[at].load(Relaxed));
        match means {
            Means::Spin => thread::yield_now(),
            Means::Channel => memory.signals.1.recv().unwrap(),
            Means::Notify => memory.notify.wait(),
            Means::Condvar => guard = guard.map(|it| memory.monitor.1.wait(it).unwrap()),
        }
    }
    // A turn that repeats the one before it is cut.
    seen.dedup();
    seen.iter().take(2).fold(0, |all, it| 100 * all + it + 1)
}

fn take(step: Step, memory: &Memory) -> usize {
    let Memory { atomics, lock, .. } = memory;
    let bump = |count: &mut usize| std::mem::replace(count, *count + 1);
    match step {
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
        Step::Send(value) => (memory.messages.0.send(value).unwrap(), 0).1,
        Step::TryReceive => memory.messages.1.try_recv().unwrap_or(0),
        Step::Signal(means) => (signal(memory, means), 0).1,
        Step::Await(means, at) => wait(memory, means, at),
        Step::Join => 0,
    }
}

pub(in super::super) fn outcomes(threads: &Threads, bound: Option<usize>) -> Outcomes {
    let seen = std::sync::Arc::new(std::sync::Mutex::new(Outcomes::new()));
    let (threads, log) = (threads.clone(), seen.clone());
    let mut builder = super::engine::model::Builder::new();
    builder.preemption_bound = bound;
    builder.check(move || {
        #[expect(
            clippy::arc_with_non_send_sync,
            reason = "only the first thread receives"
        )]
        let memory = std::sync::Arc::new(Memory {
            atomics: [0, 0].map(AtomicUsize::new),
            lock: Mutex::new(0),
            rw_lock: RwLock::new(()),
            has_signalled: AtomicBool::new(false),
            notify: Notify::new(),
            monitor: (Mutex::new(()), Condvar::new()),
            counted: Arc::new(()),
            messages: mpsc::channel(),
            signals: mpsc::channel(),
        });
        let spawn = |steps: &Vec<Step>| {
            let (steps, memory) = (steps.clone(), memory.clone());
            thread::spawn(move || Vec::from_iter(steps.iter().map(|&it| take(it, &memory))))
        };
        let mut others: Vec<_> = threads[1..].iter().map(spawn).collect();
        let mut outcome = vec![Vec::new()];
        for &step in &threads[0] {
            outcome[0].push(take(step, &memory));
            let joined = others.pop_if(|_| matches!(step, Step::Join));
            outcome.extend(joined.map(|it| it.join().unwrap()));
        }
        outcome.extend(others.into_iter().map(|it| it.join().unwrap()));
        outcome.push(memory.atomics.iter().map(|it| it.load(Relaxed)).collect());
        outcome.push(std::iter::from_fn(|| memory.messages.1.try_recv().ok()).collect());
        log.lock().unwrap().insert(outcome);
    });
    seen.lock().unwrap().clone()
}
