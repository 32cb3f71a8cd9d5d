use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;

use crate::sync::primitives::Word;
use crate::sync::{Backend, DefaultBackend};
use crate::value::Numeric;

/// One atomic a field, updated by `Relaxed` read-modify-write.
///
/// No add is lost, however many threads add. But a snapshot may pair one add's sum with
/// another's count, and seeing an add says nothing of what its thread did before.
///
/// ```
/// use accumulus::{value::Long, variant::Atomic};
///
/// let rows = Atomic::<Long>::new();
/// std::thread::scope(|scope| {
///     scope.spawn(|| rows.add(1));
///     scope.spawn(|| rows.add(2));
/// });
/// assert_eq!(rows.snapshot(), Long::new(3, 2));
/// ```
pub struct Atomic<V: Numeric, B: Backend = DefaultBackend> {
    sum: B::Word,
    count: B::Word,
    value: PhantomData<V>,
}

impl<V: Numeric, B: Backend> Atomic<V, B> {
    /// Adds one input.
    #[inline]
    pub fn add(&self, input: V::Input) {
        self.merge(&V::of_one(input));
    }

    /// Adds everything that `other` holds.
    #[inline]
    pub fn merge(&self, other: &V) {
        let [sum, count] = other.to_words();
        // Relaxed: atomicity alone keeps every add, and this variant promises no order.
        if V::ADDS_AS_BITS {
            self.sum.fetch_add(sum, Relaxed);
        } else {
            self.sum.modify(Relaxed, |bits| V::plus_bits(bits, sum));
        }
        self.count.fetch_add(count, Relaxed);
    }

    /// Goes back to zero. An add at the same time may stay in one field and not in the other.
    pub fn reset(&self) {
        // Relaxed: this variant promises no order.
        self.sum.store(0, Relaxed);
        self.count.store(0, Relaxed);
    }

    /// The sum and then the count, each as it was at some moment.
    #[inline]
    pub fn snapshot(&self) -> V {
        // Relaxed: no ordering could make two loads into one.
        let sum = self.sum.load(Relaxed);
        let count = self.count.load(Relaxed);
        V::from_words([sum, count])
    }
}

impl<V: Numeric, B: Backend> Default for Atomic<V, B> {
    fn default() -> Self {
        Self {
            sum: Word::named(format_args!("sum"), 0),
            count: Word::named(format_args!("count"), 0),
            value: PhantomData,
        }
    }
}

super::new_and_debug!(Atomic, Numeric);
