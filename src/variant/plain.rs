use crate::sync::primitives::Cell;
use crate::sync::{Backend, DefaultBackend};
use crate::value::Numeric;

/// Unsynchronised fields, as in Spark.
///
/// Spark shares these between threads, which is a data race. Here only the checker can: on the
/// default backend the type is `Send` but not `Sync`. Any other value is plain as it stands,
/// through `&mut`.
///
/// ```
/// use accumulus::{value::Long, variant::Plain};
///
/// let rows = Plain::<Long>::new();
/// std::thread::scope(|scope| {
///     scope.spawn(move || rows.add(1));
/// });
/// ```
///
/// Without the `move`, two threads would share it:
///
/// ```compile_fail,E0277
/// use accumulus::{value::Long, variant::Plain};
///
/// let rows = Plain::<Long>::new();
/// std::thread::scope(|scope| {
///     scope.spawn(|| rows.add(1));
/// });
/// ```
pub struct Plain<V: Numeric, B: Backend = DefaultBackend> {
    sum: B::Cell<V::Sum>,
    count: B::Cell<u64>,
}

impl<V: Numeric, B: Backend> Plain<V, B> {
    /// Adds one input.
    #[inline]
    pub fn add(&self, input: V::Input) {
        self.merge(&V::of_one(input));
    }

    /// Adds everything that `other` holds.
    #[inline]
    pub fn merge(&self, other: &V) {
        let (sum, count) = other.fields();
        self.sum.set(V::plus(self.sum.get(), sum));
        self.count.set(self.count.get().wrapping_add(count));
    }

    /// Goes back to zero.
    pub fn reset(&self) {
        let (sum, count) = V::default().fields();
        self.sum.set(sum);
        self.count.set(count);
    }

    /// The current value.
    #[inline]
    pub fn snapshot(&self) -> V {
        let sum = self.sum.get();
        let count = self.count.get();
        V::from_fields(sum, count)
    }
}

impl<V: Numeric, B: Backend> Default for Plain<V, B> {
    fn default() -> Self {
        let (sum, count) = V::default().fields();
        Self {
            sum: Cell::named(format_args!("sum"), sum),
            count: Cell::named(format_args!("count"), count),
        }
    }
}

super::new_and_debug!(Plain, Numeric);
