//! Small programs as data, which both the model types and the naive search can run.

#![expect(unsafe_code, reason = "a script may free what another thread uses")]

use crate::model::time::Instant;
use std::mem::ManuallyDrop;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

use crate::model::cell::Cell;
use crate::model::sync::Mutex;
use crate::model::sync::atomic::{AtomicU64, fence};
use crate::model::{hint, thread};

pub(super) const ATOMICS: usize = 3;
pub(super) const LOCKS: usize = 2;

/// The first field names the atomic or the lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Load(usize, Ordering),
    /// A load in a loop that waits.
    Watch(usize, Ordering),
    Store(usize, u64, Ordering),
    FetchAdd(usize, u64, Ordering),
    Swap(usize, u64, Ordering),
    Exchange(usize, [u64; 2], [Ordering; 2]),
    Fence(Ordering),
    Yield,
    Lock(usize),
    /// Gives 1 if it gets the lock.
    TryLock(usize),
    /// Skipped if the thread does not hold the lock.
    Unlock(usize),
    ReadCell,
    WriteCell(u64),
    /// Loads an atomic that `Free` drops.
    Touch,
    Free,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Statement {
    Once(Access),
    /// Only if the thread's last access gave something other than 0.
    IfSet(Access),
    /// Until it gives something other than 0, and at most this often.
    Retry(Access, usize),
    /// The same with a sleep of 1 ms between, for at most this many milliseconds by the clock.
    Until(Access, usize),
}

impl Statement {
    fn access_mut(&mut self) -> &mut Access {
        let (Self::Once(access)
        | Self::IfSet(access)
        | Self::Retry(access, _)
        | Self::Until(access, _)) = self;
        access
    }
}

pub(super) type Script = Vec<Vec<Statement>>;

/// Where one thread is in its statements.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    next: usize,
    last: u64,
    /// The failed turns of the current loop, and the most of any wait.
    pub(super) turns: usize,
    pub(super) longest_wait: usize,
    holds: [bool; LOCKS],
}

impl Cursor {
    pub(super) fn access(&mut self, statements: &[Statement]) -> Option<Access> {
        loop {
            match *statements.get(self.next)? {
                Statement::IfSet(_) if self.last == 0 => self.next += 1,
                Statement::Once(Access::Unlock(lock)) if !self.holds[lock] => self.next += 1,
                Statement::Once(access)
                | Statement::IfSet(access)
                | Statement::Retry(access, _)
                | Statement::Until(access, _) => return Some(access),
            }
        }
    }

    pub(super) fn advance(&mut self, statements: &[Statement], result: u64) {
        let access = self.access(statements);
        match access {
            Some(Access::Lock(lock)) => self.holds[lock] = true,
            Some(Access::TryLock(lock)) => self.holds[lock] |= result == 1,
            Some(Access::Unlock(lock)) => self.holds[lock] = false,
            _ => {}
        }
        self.last = result;
        match statements[self.next] {
            Statement::Retry(_, most) | Statement::Until(_, most)
                if result == 0 && self.turns + 1 < most =>
            {
                self.turns += 1
            }
            _ => (self.next, self.turns) = (self.next + 1, 0),
        }
        if matches!(access, Some(Access::Watch(..))) {
            self.longest_wait = self.longest_wait.max(self.turns);
        }
    }
}

#[derive(Default)]
struct Memory {
    atomics: [AtomicU64; ATOMICS],
    locks: [Mutex<()>; LOCKS],
    cell: Cell<u64>,
    node: Node,
}

/// An atomic that is dropped where it lies, as by a free.
#[derive(Default)]
struct Node(std::cell::UnsafeCell<ManuallyDrop<AtomicU64>>);

// SAFETY: model threads run one at a time.
unsafe impl Sync for Node {}

/// Runs each thread on a model thread of its own. Returns the most failed turns of any wait.
pub(super) fn run(script: &Script) -> usize {
    let memory = &Memory::default();
    thread::scope(|scope| {
        let spawn = |statements| scope.spawn(move || run_thread(statements, memory));
        let threads: Vec<_> = script.iter().map(Vec::as_slice).map(spawn).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .max()
            .unwrap_or(0)
    })
}

/// As [`run`], but the thread that spawns the others runs the first statements itself.
pub(super) fn run_with_main(script: &Script) {
    let memory = &Memory::default();
    thread::scope(|scope| {
        let spawn = |statements| scope.spawn(move || run_thread(statements, memory));
        let threads: Vec<_> = script[1..].iter().map(Vec::as_slice).map(spawn).collect();
        run_thread(&script[0], memory);
        threads.into_iter().for_each(|it| _ = it.join().unwrap());
    });
}

fn run_thread(
    statements: &[Statement],
    Memory {
        atomics,
        locks,
        cell,
        node,
    }: &Memory,
) -> usize {
    let (mut cursor, mut guards) = (Cursor::default(), [None, None]);
    let mut deadline = None;
    while let Some(access) = cursor.access(statements) {
        let mut result = 0;
        if let Statement::Until(_, most) = statements[cursor.next] {
            if cursor.turns == 0 {
                deadline = Some(Instant::now() + Duration::from_millis(most as u64));
            } else {
                thread::sleep(Duration::from_millis(1));
                if Some(Instant::now()) >= deadline {
                    (cursor.next, cursor.turns) = (cursor.next + 1, 0);
                    continue;
                }
            }
        }
        match access {
            Access::Load(at, order) => result = atomics[at].load(order),
            Access::Watch(at, order) => {
                hint::spin_loop();
                result = atomics[at].load(order);
            }
            Access::Store(at, value, order) => atomics[at].store(value, order),
            Access::FetchAdd(at, value, order) => result = atomics[at].fetch_add(value, order),
            Access::Swap(at, value, order) => result = atomics[at].swap(value, order),
            Access::Exchange(at, [current, new], [success, failure]) => {
                let (Ok(old) | Err(old)) =
                    atomics[at].compare_exchange(current, new, success, failure);
                result = old;
            }
            Access::Fence(order) => fence(order),
            Access::Yield => thread::yield_now(),
            Access::Lock(at) => guards[at] = locks[at].lock().ok(),
            Access::TryLock(at) => {
                if let Ok(guard) = locks[at].try_lock() {
                    (guards[at], result) = (Some(guard), 1);
                }
            }
            Access::Unlock(at) => guards[at] = None,
            Access::ReadCell => result = cell.get(),
            Access::WriteCell(value) => cell.set(value),
            // SAFETY: the memory stays, and the checker stops a use of an atomic that was dropped.
            Access::Touch => _ = unsafe { &*node.0.get() }.load(Relaxed),
            // SAFETY: a script has one of these at most.
            Access::Free => unsafe { ManuallyDrop::drop(&mut *node.0.get()) },
        }
        cursor.advance(statements, result);
    }
    // A lock that the script leaves held stays held.
    std::mem::forget(guards);
    cursor.longest_wait
}

/// Reads `store x 1 Release`, `lock m`, `compare_exchange x 0 1 Relaxed Relaxed` and the like.
pub(super) fn parse(text: &str) -> Statement {
    let words: Vec<_> = text.split(' ').collect();
    let at = || "xyz".find(words[1]).or("mn".find(words[1])).unwrap();
    let number = |word: usize| words[word].parse().unwrap();
    let order = |word: usize| {
        let mut all = [Relaxed, Acquire, Release, AcqRel, SeqCst].into_iter();
        all.find(|order| format!("{order:?}") == words[word])
            .unwrap()
    };
    Statement::Once(match words[0] {
        "load" => Access::Load(at(), order(2)),
        "store" => Access::Store(at(), number(2), order(3)),
        "fetch_add" => Access::FetchAdd(at(), number(2), order(3)),
        "swap" => Access::Swap(at(), number(2), order(3)),
        "compare_exchange" => Access::Exchange(at(), [number(2), number(3)], [order(4), order(5)]),
        "fence" => Access::Fence(order(1)),
        "lock" => Access::Lock(at()),
        "unlock" => Access::Unlock(at()),
        other => panic!("unknown operation {other}"),
    })
}

/// A random program of 2 to 4 threads, and 4 to 7 statements apart from unlocks.
pub(super) fn random(seed: u64, has_waits: bool) -> Script {
    random_of_size(seed, has_waits, 4..=7)
}

pub(super) fn random_of_size(
    seed: u64,
    has_waits: bool,
    statements: RangeInclusive<usize>,
) -> Script {
    let random = &mut fastrand::Rng::with_seed(seed);
    let mut script = vec![Vec::new(); [2, 2, 3, 3, 3, 4][random.usize(..6)]];
    // Each program favours some kinds, or those that need several of a kind would be rare.
    let [is_seq_cst, has_locks, has_fences, has_cell] =
        [8, 3, 3, 8].map(|odds| random.u8(..odds) == 0);
    for index in 0..random.usize(statements) {
        let (at, value) = (random.usize(..2), index as u64 + 1);
        let mut pick = |orders: &[Ordering]| {
            if is_seq_cst {
                SeqCst
            } else {
                orders[random.usize(..orders.len())]
            }
        };
        let load = pick(&[Relaxed, Relaxed, Acquire, SeqCst]);
        let store = pick(&[Relaxed, Relaxed, Release, SeqCst]);
        let modify = pick(&[Relaxed, Relaxed, Acquire, Release, AcqRel, SeqCst]);
        let fence = pick(&[Acquire, Release, AcqRel, SeqCst, SeqCst, SeqCst]);
        let access = match random.u8(..16) {
            _ if has_locks && random.u8(..5) < 2 => {
                [Access::Lock(at), Access::Lock(0), Access::TryLock(0)][random.usize(..3)]
            }
            _ if has_fences && random.u8(..3) == 0 => Access::Fence(fence),
            _ if has_cell && random.u8(..3) == 0 => {
                [Access::ReadCell, Access::WriteCell(value)][at]
            }
            0..2 if has_waits => Access::Watch(at, load),
            0..5 => Access::Load(at, load),
            5..11 => Access::Store(at, value, store),
            11 | 12 => Access::FetchAdd(at, 10 * value, modify),
            13 => Access::Swap(at, value, modify),
            _ => Access::Exchange(at, [random.u64(..3), value], [modify, load]),
        };
        let statement = match access {
            Access::Watch(..) => Statement::Retry(access, usize::MAX),
            Access::Load(..) | Access::TryLock(_) if random.u8(..5) == 0 => {
                Statement::Retry(access, random.usize(2..=4))
            }
            _ if random.u8(..8) == 0 => Statement::IfSet(access),
            _ => Statement::Once(access),
        };
        // Each thread gets one statement before any gets a second.
        let thread = if index < script.len() {
            index
        } else {
            random.usize(..script.len())
        };
        script[thread].push(statement);
    }
    for statements in &mut script {
        for index in (0..statements.len()).rev() {
            let access = *statements[index].access_mut();
            // Some locks are never freed.
            if let (Access::Lock(at) | Access::TryLock(at), 1..) = (access, random.u8(..8)) {
                let place = random.usize(index + 1..=statements.len());
                statements.insert(place, Statement::Once(Access::Unlock(at)));
            }
        }
    }
    script
}

/// The same with up to two yields.
pub(super) fn with_yields(mut script: Script, seed: u64) -> Script {
    let random = &mut fastrand::Rng::with_seed(!seed);
    for _ in 0..random.u8(..3) {
        let thread = random.usize(..script.len());
        let place = random.usize(..script[thread].len());
        script[thread].insert(place, Statement::Once(Access::Yield));
    }
    script
}

/// The same, but it writes only 0 and 1, and adds nothing. So many stores have equal values.
pub(super) fn with_few_values(mut script: Script) -> Script {
    for statement in script.iter_mut().flatten() {
        match statement.access_mut() {
            Access::Store(_, value, _) | Access::Swap(_, value, _) => *value %= 2,
            Access::Exchange(_, values, _) => *values = values.map(|it| it % 2),
            Access::FetchAdd(_, value, _) => *value = 0,
            _ => {}
        }
    }
    script
}
