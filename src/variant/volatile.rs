use std::marker::PhantomData;
use std::sync::atomic::Ordering::SeqCst;

use crate::sync::primitives::Word;
use crate::sync::{Backend, DefaultBackend};
use crate::value::Numeric;

/// Java's `volatile`: a fenced load and a fenced store a field, and no read-modify-write.
///
/// This is the usual first cure for Spark's race, and it is here to be compared with. It has no
/// data race, but a snapshot can be torn and a second writer loses adds. It has nothing to do
/// with `ptr::write_volatile`.
///
/// ```
/// use accumulus::{value::Long, variant::Volatile};
///
/// let rows = Volatile::<Long>::new();
/// rows.add(4);
/// assert_eq!(rows.snapshot(), Long::new(4, 1));
/// ```
pub struct Volatile<V: Numeric, B: Backend = DefaultBackend> {
    sum: B::Word,
    count: B::Word,
    value: PhantomData<V>,
}

impl<V: Numeric, B: Backend> Volatile<V, B> {
    /// Adds one input.
    #[inline]
    pub fn add(&self, input: V::Input) {
        self.merge(&V::of_one(input));
    }

    /// Adds everything that `other` holds.
    #[inline]
    pub fn merge(&self, other: &V) {
        let [sum, count] = other.to_words();
        // SeqCst: Java puts all volatile accesses in one total order, and this is its price.
        let sum = V::plus_bits(self.sum.load(SeqCst), sum);
        self.sum.store(sum, SeqCst);
        let count = self.count.load(SeqCst).wrapping_add(count);
        self.count.store(count, SeqCst);
    }

    /// Goes back to zero.
    pub fn reset(&self) {
        // SeqCst: volatile stores.
        self.sum.store(0, SeqCst);
        self.count.store(0, SeqCst);
    }

    /// The sum and then the count. An add may fall between the two.
    #[inline]
    pub fn snapshot(&self) -> V {
        // SeqCst: volatile loads.
        let sum = self.sum.load(SeqCst);
        let count = self.count.load(SeqCst);
        V::from_words([sum, count])
    }
}

impl<V: Numeric, B: Backend> Default for Volatile<V, B> {
    fn default() -> Self {
        Self {
            sum: Word::named(format_args!("sum"), 0),
            count: Word::named(format_args!("count"), 0),
            value: PhantomData,
        }
    }
}

super::new_and_debug!(Volatile, Numeric);
