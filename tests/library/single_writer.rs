use std::thread;

use accumulus::protocol::StageKind;
use accumulus::value::{Fixed, Long, Value};
use accumulus::variant::SingleWriter;

use crate::support::Job;

/// Wider than a cache line, so that the hardware would tear it given the chance.
#[derive(Clone, Copy, Default)]
struct Wide([u64; 12]);

impl Value for Wide {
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

impl Fixed for Wide {
    type Words = [u64; 12];

    fn to_words(&self) -> [u64; 12] {
        self.0
    }

    fn from_words(words: [u64; 12]) -> Self {
        assert_eq!(words, [words[0]; 12], "a torn value reached `from_words`");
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
