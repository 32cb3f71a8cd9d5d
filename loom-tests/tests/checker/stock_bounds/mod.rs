//! Random programs under stock loom and under the drop-in, at the same preemption bound. Every
//! outcome of loom's must be ours too, unless the memory model forbids it.
//!
//! Set `RANDOM_PROGRAMS` for a longer run.

use std::cell::LazyCell;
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
    /// Ends the waits for the flag with this number.
    Signal(Means, usize),
    /// Loads an atomic in each turn of a wait for a flag, and gives the first two values that differ.
    Await(Means, usize),
    /// Adds to an atomic under a spin lock, and may yield while it has that.
    SpinLocked {
        yields: bool,
    },
    /// Takes the next number from a std atomic.
    Ticket,
    /// The first thread joins the last one that it has not joined yet.
    Join,
}

/// `park` is left out, since loom fails if an `unpark` comes during a join.
#[derive(Clone, Copy, Debug)]
enum Means {
    Spin,
    /// A spin with one yield at the start of each turn, and two at its end.
    Backoff,
    /// A spin that looks at the flag under a lock.
    Poll,
    /// A spin that adds to an atomic in each turn, and yields before it loads.
    Tally,
    Notify,
    Condvar,
    Channel,
}

type Threads = Vec<Vec<Step>>;
type Outcomes = BTreeSet<Outcome>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Outcome {
    values: Vec<Vec<usize>>,
    /// For each thread, how many turns each of its waits took, and its tickets.
    turns: Vec<Vec<usize>>,
}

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
    let wait = [(0, Step::Await(means, 0)), (1, Step::Signal(means, 0))];
    let join = (random.u8(..4) == 0).then_some((0, Step::Join));
    for (thread, step) in wait.into_iter().filter(|_| has_wait).chain(join) {
        let place = random.usize(..=threads[thread].len());
        threads[thread].insert(place, step);
    }
    threads
}

/// A program with waits that yield, and whether two of them may go on at once.
fn random_with_spins(seed: u64) -> (Threads, bool) {
    let random = &mut fastrand::Rng::with_seed(seed);
    let mut threads = vec![Vec::new(); [2, 2, 3, 3, 3, 4][random.usize(..6)]];
    for index in 0..random.usize(1..=9 - threads.len()) {
        let (thread, at) = (random.usize(..threads.len()), random.usize(..2));
        let (step, times) = match random.u8(..12) {
            0 => (Step::Load(at, Acquire), 1),
            1 | 2 => (Step::Store(at, index + 1, Release), 1),
            3 => (Step::Add(at, Relaxed), 1),
            4 => (
                Step::Locked {
                    yields: random.bool(),
                },
                1,
            ),
            5 => (Step::Wait, 1),
            6 => (Step::Count, 1),
            _ => (Step::Yield, random.usize(1..=4)),
        };
        threads[thread].extend(vec![step; times]);
    }
    let means = [
        Means::Spin,
        Means::Spin,
        Means::Backoff,
        Means::Poll,
        Means::Tally,
    ];
    let [one, other] = [(); 2].map(|()| means[random.usize(..means.len())]);
    let mut order = Vec::from_iter(0..threads.len());
    random.shuffle(&mut order);
    let (first, second, last) = (order[0], order[1], order[order.len() - 1]);
    let spin_lock = |thread| {
        (
            thread,
            Step::SpinLocked {
                yields: random.bool(),
            },
        )
    };
    let lockers = [first, second, last].map(spin_lock);
    let shape = random.u8(..8);
    // Each is put after those before it, so that no two threads wait for each other.
    let mut steps = vec![(first, Step::Signal(one, 0)), (second, Step::Await(one, 0))];
    match shape {
        0 => steps = lockers[..2].to_vec(),
        1 => steps.extend([
            (second, Step::Signal(other, 1)),
            (first, Step::Await(other, 1)),
        ]),
        2 => steps.extend([
            (second, Step::Signal(other, 1)),
            (last, Step::Await(other, 1)),
        ]),
        4 if last != second => steps = lockers.to_vec(),
        5 if last != second => steps.push((last, Step::Await(one, 0))),
        3 if first == 0 => steps.push((0, Step::Join)),
        3 if second != 0 && last != 0 && threads.len() == 4 => steps.push((0, Step::Join)),
        _ => {}
    }
    let mut earliest = vec![0; threads.len()];
    for (thread, step) in steps {
        let place = random.usize(earliest[thread]..=threads[thread].len());
        threads[thread].insert(place, step);
        earliest[thread] = place + 1;
    }
    (threads, matches!(shape, 2 | 4 | 5) && last != second)
}

/// A small program whose threads also take tickets. Each follows a step that conflicts with all the
/// others, since no other order is varied on purpose.
fn random_with_tickets(seed: u64) -> Threads {
    let random = &mut fastrand::Rng::with_seed(seed);
    let mut threads = vec![Vec::new(); 2];
    for index in 0..random.usize(2..=5) {
        let steps = [
            Step::Store(0, index + 1, Release),
            Step::Add(0, Relaxed),
            Step::Load(0, Relaxed),
        ];
        let number = if index < 2 { index } else { random.usize(..2) };
        let thread = &mut threads[number];
        thread.extend((random.u8(..4) == 0).then_some(Step::Yield));
        // Two loads do not conflict, so only one thread has any.
        thread.extend([steps[random.usize(..2 + number)], Step::Ticket]);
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

fn count(default: u64) -> u64 {
    std::env::var("RANDOM_PROGRAMS").map_or(default, |count| count.parse().unwrap())
}

fn values(outcomes: &Outcomes) -> BTreeSet<Vec<Vec<usize>>> {
    outcomes.iter().map(|it| it.values.clone()).collect()
}

/// Returns our outcomes at each bound.
fn compare(seed: u64, threads: &Threads, bounds: &[Option<usize>]) -> Vec<Outcomes> {
    let allowed = LazyCell::new(|| values(&ours::program::outcomes(threads, None)));
    let at = |&bound: &Option<usize>| {
        let theirs = theirs::program::outcomes(threads, bound);
        let ours = ours::program::outcomes(threads, bound);
        let missed = (theirs.difference(&ours)).find(|it| allowed.contains(&it.values));
        let case = format!("seed {seed}, bound {bound:?}: {threads:?}");
        assert_eq!(missed, None, "{case}");
        // With no bound, the waits of three or four threads can take minutes.
        if bounds.contains(&None) {
            assert!(values(&ours).is_subset(&allowed), "{case}");
        }
        ours
    };
    bounds.iter().map(at).collect()
}

#[test]
fn a_bound_has_every_allowed_outcome_that_loom_finds_at_it() {
    let mut cuts = 0;
    for seed in 0..count(120) {
        let threads = random(seed);
        let allowed = values(&ours::program::outcomes(&threads, None));
        for bounded in compare(seed, &threads, &[0, 1, 2].map(Some)) {
            assert!(values(&bounded).is_subset(&allowed), "seed {seed}");
            cuts += usize::from(values(&bounded) != allowed);
        }
    }
    assert!(cuts > 0, "no bound left anything out");
}

#[test]
fn a_wait_takes_every_number_of_turns_that_it_takes_in_loom() {
    let mut most_turns = 0;
    for seed in 0..count(16) {
        let (threads, has_two_waits) = random_with_spins(seed);
        // With a preemption left, loom has two waits take turns until it gives up.
        let bounds: &[_] = match threads.len() {
            2 => &[Some(0), Some(1), Some(2), None],
            3 if !has_two_waits => &[Some(0), Some(1)],
            _ => &[Some(0)],
        };
        let outcomes = compare(seed, &threads, bounds).into_iter().flatten();
        most_turns = (outcomes.flat_map(|it| it.turns).flatten()).fold(most_turns, usize::max);
    }
    assert!(most_turns > 3, "each wait was cut once a turn repeated");
}

#[test]
fn a_small_test_has_every_order_that_stds_state_shows_in_loom() {
    for seed in 0..count(300) {
        compare(
            seed,
            &random_with_tickets(seed),
            &[Some(0), Some(1), Some(2), None],
        );
    }
}
