use std::thread;

use accumulus::protocol::StageKind;
use accumulus::value::{Fixed, Long, Value};
use accumulus::variant::{Mutex, Sharded, SingleWriter};

use crate::support::Job;

/// Wider than a cache line, so that the hardware would tear it given the chance.
#[derive(Clone, Copy)]
struct Wide<const N: usize = 12>([u64; N]);

impl<const N: usize> Default for Wide<N> {
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> Value for Wide<N> {
    type Input = u64;

    fn add(&mut self, input: u64) {
        self.0 = self.0.map(|word| word + input);
    }

    fn merge(&mut self, other: &Self) {
        self.add(other.0[0]);
    }

    fn is_zero(&self) -> bool {
        self.0[0] == 0
    }
}

impl<const N: usize> Fixed for Wide<N> {
    type Words = [u64; N];

    fn to_words(&self) -> [u64; N] {
        self.0
    }

    fn from_words(words: [u64; N]) -> Self {
        assert_eq!(words, [words[0]; N], "a torn value reached `from_words`");
        Self(words)
    }
}

#[test]
fn readers_see_whole_rising_values_of_a_writer_that_is_flat_out() {
    const ADDS: u64 = 3_000_000;
    let mut writer = SingleWriter::<Wide>::new();
    thread::scope(|scope| {
        for reader in [writer.reader(), writer.reader()] {
            scope.spawn(move || {
                let mut last = 0;
                while last < ADDS {
                    let seen = reader.snapshot().0[0];
                    assert!(seen >= last, "{seen} came after {last}");
                    last = seen;
                }
            });
        }
        (0..ADDS).for_each(|_| writer.add(1));
    });
}

#[test]
fn a_tasks_add_never_allocates() {
    let job = Job::new(StageKind::Result, 1);
    let mut copy = job.start(0).register(&job.sum.zero_copy()).unwrap();
    let allocations = allocation_counter::measure(|| (1..=1000).for_each(|n| copy.add(n)));
    assert_eq!(allocations.count_total, 0);
    assert_eq!(copy.snapshot(), Long::new(500_500, 1000));
}

/// A whole ring of the largest would be 2 MiB, which is all the stack that the thread has.
#[test]
fn a_large_value_fits_an_ordinary_stack_in_every_variant() {
    fn last_words<const N: usize>() -> [u64; 3] {
        let (mut single, sharded) = (SingleWriter::<Wide<N>>::new(), Sharded::<Wide<N>>::new());
        let mutex = Mutex::<Wide<N>>::new();
        single.add(1);
        sharded.add(2);
        sharded.writer().add(4);
        sharded.reset();
        sharded.add(8);
        sharded.writer().add(16);
        mutex.add(32);
        [
            single.reader().snapshot(),
            sharded.snapshot(),
            mutex.snapshot(),
        ]
        .map(|wide| wide.0[N - 1])
    }
    for run in [last_words::<1>, last_words::<512>, last_words::<4096>] {
        let thread = thread::Builder::new().stack_size(2 << 20).spawn(run);
        assert_eq!(thread.unwrap().join().unwrap(), [1, 24, 32]);
    }
}
