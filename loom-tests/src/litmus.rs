//! Litmus programs: a few threads of loads, stores and fences, run on the model types.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use accumulus::check::Program;
use accumulus::model::sync::Arc;
use accumulus::model::sync::atomic::{AtomicU64, fence};
use accumulus::model::thread;

/// What every read returned, thread by thread, in program order.
pub type Outcome = Vec<u64>;
pub type OutcomeSet = BTreeSet<Outcome>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Load,
    Store(u64),
    FetchAdd(u64),
    Swap(u64),
    /// The value that is expected, and the new one. A failure is `Relaxed`.
    Exchange(u64, u64),
    Fence,
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub kind: Kind,
    /// 0 to 2. A fence has none.
    pub location: usize,
    pub order: Ordering,
}

impl Op {
    /// Reads `store x 1 Release`, `load y Relaxed`, `fence SeqCst` and the like.
    pub fn parse(text: &str) -> Self {
        let words: Vec<_> = text.split(' ').collect();
        let operand = || words[2].parse().unwrap();
        let kind = match words[0] {
            "load" => Kind::Load,
            "store" => Kind::Store(operand()),
            "fetch_add" => Kind::FetchAdd(operand()),
            "swap" => Kind::Swap(operand()),
            "fence" => Kind::Fence,
            other => panic!("unknown operation {other}"),
        };
        let is_named = |order: &Ordering| words.last() == Some(&&*format!("{order:?}"));
        let order = [Relaxed, Acquire, Release, AcqRel, SeqCst]
            .into_iter()
            .find(is_named);
        Self {
            kind,
            location: "xyz".find(words[1]).unwrap_or(0),
            order: order.unwrap(),
        }
    }

    fn run(self, memory: &[AtomicU64; 3]) -> Option<u64> {
        let (atomic, order) = (&memory[self.location], self.order);
        match self.kind {
            Kind::Load => return Some(atomic.load(order)),
            Kind::FetchAdd(value) => return Some(atomic.fetch_add(value, order)),
            Kind::Swap(value) => return Some(atomic.swap(value, order)),
            Kind::Exchange(current, new) => {
                let (Ok(old) | Err(old)) = atomic.compare_exchange(current, new, order, Relaxed);
                return Some(old);
            }
            Kind::Store(value) => atomic.store(value, order),
            Kind::Fence => fence(order),
        }
        None
    }
}

/// Each thread is spawned, except that the first is the main one if `first_on_main`.
pub fn program(threads: &[Vec<Op>], first_on_main: bool) -> Program<Outcome> {
    let threads = threads.to_vec();
    Program::new(move || {
        let memory = Arc::<[AtomicU64; 3]>::default();
        let mut bodies = threads.iter().cloned().map(|ops| {
            let memory = Arc::clone(&memory);
            move || {
                ops.iter()
                    .filter_map(|op| op.run(&memory))
                    .collect::<Outcome>()
            }
        });
        let main = first_on_main.then(|| bodies.next()).flatten();
        let spawned: Vec<_> = bodies.map(thread::spawn).collect();
        let mut outcome = main.map(|body| body()).unwrap_or_default();
        outcome.extend(
            spawned
                .into_iter()
                .flat_map(|thread| thread.join().unwrap()),
        );
        outcome
    })
}

/// A random program of 2 or 3 threads, with at most `most` operations.
pub fn random(random: &mut fastrand::Rng, most: usize) -> Vec<Vec<Op>> {
    let mut threads = vec![Vec::new(); random.usize(2..=3)];
    // The checker has a shorter way for these.
    let is_all_seq_cst = random.u8(..10) == 0;
    for index in 0..random.usize(4..=most) {
        let value = index as u64 + 1;
        let any = [Relaxed, Relaxed, Acquire, Release, AcqRel, SeqCst];
        let (kind, orders): (_, &[_]) = match random.u8(..20) {
            0..7 => (Kind::Load, &[Relaxed, Acquire, SeqCst]),
            7..13 => (Kind::Store(value), &[Relaxed, Release, SeqCst]),
            13 | 14 => (Kind::FetchAdd(10 * value), &any),
            15 => (Kind::Swap(value), &any),
            16 => (Kind::Exchange(0, value), &any),
            _ => (Kind::Fence, &any[2..]),
        };
        let (location, order) = (random.usize(..2), orders[random.usize(..orders.len())]);
        let order = if is_all_seq_cst { SeqCst } else { order };
        let count = threads.len();
        // Each thread gets one operation before any gets a second.
        let thread = if index < count {
            index
        } else {
            random.usize(..count)
        };
        threads[thread].push(Op {
            kind,
            location,
            order,
        });
    }
    threads
}
