//! Random programs under stock loom and under the drop-in, at the same preemption bound. Every
//! outcome of loom's must be ours too, unless the memory model forbids it.
//!
//! Set `RANDOM_PROGRAMS` for a longer run.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

#[derive(Clone, Copy, Debug)]
enum Step {
    Load(usize, Ordering),
    Store(usize, usize, Ordering),
    Add(usize, Ordering),
    Exchange(usize, [usize; 2], [Ordering; 2]),
    Fence(Ordering),
    Yield,
    /// Waits on a `Notify` that has its notification. That may return for no reason, and yield.
    Wait,
    /// Takes the lock, and reads and changes what it guards. It may yield while it has it.
    Locked {
        yields: bool,
    },
    TryLocked,
    /// Loads an atomic under the read-write lock.
    Shared(usize),
    /// Adds to an atomic under it.
    Exclusive(usize),
    /// Clones an `Arc`, and reads its count.
    Count,
    Send(usize),
    /// Only the first thread does.
    TryReceive,
    /// Ends the first thread's wait. The second thread does, and waits for nothing itself.
    Signal(Means),
    /// Loads an atomic in each turn of a wait for that, and gives the first two values.
    Await(Means, usize),
    /// The first thread joins the last one that it has not joined yet.
    Join,
}

/// `park` is left out, since loom fails if an `unpark` comes during a join.
#[derive(Clone, Copy, Debug)]
enum Means {
    Spin,
    Notify,
    Condvar,
    Channel,
}

type Threads = Vec<Vec<Step>>;
type Outcomes = BTreeSet<Vec<Vec<usize>>>;

fn random(seed: u64) -> Threads {
    let random = &mut fastrand::Rng::with_seed(seed);
    let mut threads = vec![Vec::new(); [2, 2, 3, 3, 4][random.usize(..5)]];
    // Some programs have many yields and other types, and some have a wait.
    let kinds = [21, 36][random.usize(..2)];
    let has_wait = random.u8(..3) == 0;
    for index in 0..random.usize(5..=8) - usize::from(has_wait) {
        let mut pick = |orders: &[Ordering]| orders[random.usize(..orders.len())];
        let (load, store) = (
            pick(&[Relaxed, Relaxed, Acquire, SeqCst]),
            pick(&[Relaxed, Relaxed, Release, SeqCst]),
        );
        let (modify, fence) = (
            pick(&[Relaxed, Acquire, Release, AcqRel, SeqCst]),
            pick(&[Acquire, Release, SeqCst, SeqCst]),
        );
        let thread = if index < threads.len() {
            index
        } else {
            random.usize(..threads.len())
        };
        let (at, value) = (random.usize(..2), index + 1);
        let step = match random.u8(..kinds) {
            0..6 => Step::Load(at, load),
            6..11 => Step::Store(at, value, store),
            11 | 12 => Step::Add(at, modify),
            13 | 14 => Step::Exchange(at, [random.usize(..3), value], [modify, load]),
            15 => Step::Fence(fence),
            16 => Step::Locked { yields: false },
            17 => Step::TryLocked,
            18 | 21 => Step::Wait,
            22 => Step::Locked { yields: true },
            23 => Step::Shared(at),
            24 => Step::Exclusive(at),
            25 | 26 => Step::Count,
            27 | 28 => Step::Send(value),
            29 if thread == 0 => Step::TryReceive,
            _ => Step::Yield,
        };
        threads[thread].push(step);
    }
    let means = [Means::Spin, Means::Notify, Means::Condvar, Means::Channel][random.usize(..4)];
    let wait = [(0, Step::Await(means, 0)), (1, Step::Signal(means))];
    let join = (random.u8(..4) == 0).then_some((0, Step::Join));
    for (thread, step) in wait.into_iter().filter(|_| has_wait).chain(join) {
        let place = random.usize(..=threads[thread].len());
        threads[thread].insert(place, step);
    }
    threads
}

// In a macro all calls would have one place in the source, and look like turns of a loop.
#[path = "."]
mod theirs {
    use loom as engine;
    pub(super) mod program;
}
#[path = "."]
#[expect(clippy::duplicate_mod, reason = "the same source, for the other crate")]
mod ours {
    use accumulus_loom as engine;
    pub(super) mod program;
}

#[test]
fn a_bound_has_every_allowed_outcome_that_loom_finds_at_it() {
    let count = std::env::var("RANDOM_PROGRAMS").map_or(300, |count| count.parse().unwrap());
    let mut cut = 0;
    for seed in 0..count {
        let threads = random(seed);
        let allowed = ours::program::outcomes(&threads, None);
        for bound in 0..=2 {
            let (theirs, ours) = (
                theirs::program::outcomes(&threads, Some(bound)),
                ours::program::outcomes(&threads, Some(bound)),
            );
            let missed = &(&theirs & &allowed) - &ours;
            assert_eq!(missed, [].into(), "seed {seed}, bound {bound}: {threads:?}");
            assert!(
                ours.is_subset(&allowed),
                "seed {seed}, bound {bound}: {threads:?}"
            );
            cut += usize::from(ours != allowed);
        }
    }
    assert!(cut > 0, "no bound left anything out");
}
