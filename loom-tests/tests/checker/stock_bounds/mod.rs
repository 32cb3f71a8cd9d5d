//! Random programs under stock loom and under the drop-in, at the same preemption bound. Every
//! outcome of loom's must be ours too, unless the memory model forbids it.
//!
//! Set `RANDOM_PROGRAMS` for a longer run, and `FIRST_SEED` for other programs.

use std::collections::BTreeSet;
use std::ops::Range;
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
    /// Uses a thread-local, whose destructor adds to an atomic that nothing else reads, and may yield.
    Local {
        yields: bool,
    },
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
    /// `block_on`, with an `AtomicWaker`.
    Future,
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
            30 if thread > 0 => Step::Local { yields: false },
            29 if thread == 0 => Step::TryReceive,
            _ => Step::Yield,
        };
        threads[thread].push(step);
    }
    let means = [
        Means::Spin,
        Means::Notify,
        Means::Condvar,
        Means::Channel,
        Means::Future,
    ][random.usize(..5)];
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

/// A program in which loom's joins can return early. A thread that has yielded gives way to them.
fn random_with_locals(seed: u64) -> Threads {
    let (mut threads, random) = (random(seed), &mut fastrand::Rng::with_seed(!seed));
    for steps in &mut threads[1..] {
        let yields = random.u8(..4) == 0;
        for step in [Step::Local { yields }, Step::Yield] {
            let place = random.usize(..=steps.len());
            steps.splice(place..place, vec![step; random.usize(..3)]);
        }
    }
    threads
}

/// The same program, with a ticket at the start of each thread and after each step.
fn with_tickets(threads: &Threads) -> Threads {
    let ticketed = |steps: &Vec<Step>| {
        let steps = steps.iter().flat_map(|&step| [step, Step::Ticket]);
        [Step::Ticket].into_iter().chain(steps).collect()
    };
    threads.iter().map(ticketed).collect()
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

fn seeds(count: u64) -> Range<u64> {
    let number = |name| {
        std::env::var(name)
            .ok()
            .map(|it| it.parse::<u64>().unwrap())
    };
    let first = number("FIRST_SEED").unwrap_or(0);
    first..first + number("RANDOM_PROGRAMS").unwrap_or(count)
}

fn values(outcomes: &Outcomes) -> BTreeSet<Vec<Vec<usize>>> {
    outcomes.iter().map(|it| it.values.clone()).collect()
}

fn of_loom(threads: &Threads, bound: Option<usize>) -> Outcomes {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = bound;
    theirs::program::outcomes(threads, &builder)
}

/// With `loom_schedules` off, they are those of the search alone.
fn of_drop_in(threads: &Threads, bound: Option<usize>, loom_schedules: bool) -> Outcomes {
    let mut builder = accumulus_loom::model::Builder::new();
    builder.preemption_bound = bound;
    builder.loom_schedules = (!loom_schedules).then_some(0);
    ours::program::outcomes(threads, &builder)
}

/// The bounds at which loom soon finishes a program with waits. With a preemption left, it has two
/// waits take turns until it gives up.
fn bounds_for_spins(threads: &Threads, has_two_waits: bool) -> &'static [Option<usize>] {
    match threads.len() {
        2 => &[Some(0), Some(1), Some(2), None],
        3 if !has_two_waits => &[Some(0), Some(1)],
        _ => &[Some(0)],
    }
}

/// Asserts that the search alone has the values that loom has. Returns how many bounds left some out.
fn compare_values(seed: u64, threads: &Threads, bounds: &[Option<usize>]) -> usize {
    let allowed = values(&of_drop_in(threads, None, false));
    let leaves_out = |&&bound: &&Option<usize>| {
        let ours = values(&of_drop_in(threads, bound, false));
        let theirs = values(&of_loom(threads, bound));
        let missed = theirs.difference(&ours).find(|it| allowed.contains(*it));
        let case = format!("seed {seed}, bound {bound:?}: {threads:?}");
        assert_eq!(missed, None, "{case}");
        assert!(ours.is_subset(&allowed), "{case}");
        ours != allowed
    };
    bounds.iter().filter(leaves_out).count()
}

/// Asserts that the drop-in has loom's tickets and turns too. Returns at how many bounds the search
/// alone lacks some.
fn compare_orders(seed: u64, threads: &Threads, bounds: &[Option<usize>]) -> usize {
    let allowed = values(&of_drop_in(threads, None, false));
    let threads = &with_tickets(threads);
    let is_allowed = |outcome: &&Outcome| allowed.contains(&outcome.values);
    let needs_schedules = |&&bound: &&Option<usize>| {
        let (theirs, ours) = (of_loom(threads, bound), of_drop_in(threads, bound, true));
        let case = format!("seed {seed}, bound {bound:?}: {threads:?}");
        assert_eq!(theirs.difference(&ours).find(is_allowed), None, "{case}");
        assert_eq!(ours.iter().find(|it| !is_allowed(it)), None, "{case}");
        !ours.is_subset(&of_drop_in(threads, bound, false))
    };
    bounds.iter().filter(needs_schedules).count()
}

#[test]
fn a_bound_has_every_allowed_outcome_that_loom_finds_at_it() {
    let cuts = |seed| compare_values(seed, &random(seed), &[0, 1, 2].map(Some));
    let cuts: usize = seeds(200).map(cuts).sum();
    assert!(cuts > 0, "no bound left anything out");
}

#[test]
fn a_bound_has_them_where_threads_spin() {
    let cuts = |seed| {
        let (threads, has_two_waits) = random_with_spins(seed);
        compare_values(seed, &threads, bounds_for_spins(&threads, has_two_waits))
    };
    let cuts: usize = seeds(30).map(cuts).sum();
    assert!(cuts > 0, "no bound left anything out");
}

#[test]
fn stds_state_shows_every_order_that_it_shows_in_loom() {
    let gains = |seed| {
        let threads = random(seed);
        let bounds = [Some(0), Some(1), Some(2), None];
        compare_orders(
            seed,
            &threads,
            &bounds[..3 + usize::from(threads.len() == 2)],
        )
    };
    let gains: usize = seeds(100).map(gains).sum();
    assert!(gains > 0, "the search alone has every order");
}

#[test]
fn a_wait_takes_every_number_of_turns_that_it_takes_in_loom() {
    let gains = |seed| {
        let (threads, has_two_waits) = random_with_spins(seed);
        compare_orders(seed, &threads, bounds_for_spins(&threads, has_two_waits))
    };
    let gains: usize = seeds(30).map(gains).sum();
    assert!(gains > 0, "the search alone has every number of turns");
}

#[test]
fn an_order_that_loom_has_only_with_an_early_join_is_run() {
    let gains = |seed| compare_orders(seed, &random_with_locals(seed), &[0, 1].map(Some));
    let gains: usize = seeds(19).map(gains).sum();
    assert!(gains > 0, "the search alone has every order");
}
