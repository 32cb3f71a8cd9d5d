use serde::{Deserialize, Serialize};

use super::{Fixed, Value};

/// [`Long`] or [`Double`]: a sum and a count, which a variant may keep apart. This trait is sealed.
pub trait Numeric: Fixed<Words = [u64; 2]> + sealed::SumAndCount {}

mod sealed {
    pub trait SumAndCount: crate::value::Value {
        type Sum: Copy + std::fmt::Debug + Send;

        /// Whether adding two sums is the same as adding their bits, which `fetch_add` does.
        const ADDS_AS_BITS: bool;

        fn of_one(input: Self::Input) -> Self;
        fn from_fields(sum: Self::Sum, count: u64) -> Self;
        fn fields(&self) -> (Self::Sum, u64);
        fn plus(left: Self::Sum, right: Self::Sum) -> Self::Sum;
        fn plus_bits(left: u64, right: u64) -> u64;
    }
}

macro_rules! sum_and_count {
    (
        $(#[$doc:meta])*
        $name:ident($sum:ty),
        plus: $plus:expr, to_bits: $to_bits:expr, from_bits: $from_bits:expr,
        adds_as_bits: $adds_as_bits:expr
    ) => {
        $(#[$doc])*
        pub struct $name {
            sum: $sum,
            count: u64,
        }

        impl $name {
            /// The value that `count` adds with this `sum` leave.
            #[must_use]
            pub const fn new(sum: $sum, count: u64) -> Self {
                Self { sum, count }
            }

            /// The sum of all inputs.
            #[must_use]
            pub const fn sum(&self) -> $sum {
                self.sum
            }

            /// The number of inputs.
            #[must_use]
            pub const fn count(&self) -> u64 {
                self.count
            }

            /// The sum over the count. The average of nothing is NaN.
            #[must_use]
            pub fn avg(&self) -> f64 {
                self.sum as f64 / self.count as f64
            }
        }

        impl Value for $name {
            type Input = $sum;

            const MAY_REFUSE: bool = false;

            #[inline]
            fn add(&mut self, input: $sum) {
                self.merge(&Self::new(input, 1));
            }

            #[inline]
            fn merge(&mut self, other: &Self) {
                self.sum = $plus(self.sum, other.sum);
                self.count = self.count.wrapping_add(other.count);
            }

            fn is_zero(&self) -> bool {
                *self == Self::default()
            }
        }

        impl Fixed for $name {
            type Words = [u64; 2];

            const FIELDS: &'static [&'static str] = &["sum", "count"];

            #[inline]
            fn to_words(&self) -> [u64; 2] {
                [$to_bits(self.sum), self.count]
            }

            #[inline]
            fn from_words([sum, count]: [u64; 2]) -> Self {
                Self::new($from_bits(sum), count)
            }
        }

        impl Numeric for $name {}

        impl sealed::SumAndCount for $name {
            type Sum = $sum;

            const ADDS_AS_BITS: bool = $adds_as_bits;

            #[inline]
            fn of_one(input: $sum) -> Self {
                Self::new(input, 1)
            }

            #[inline]
            fn from_fields(sum: $sum, count: u64) -> Self {
                Self::new(sum, count)
            }

            #[inline]
            fn fields(&self) -> ($sum, u64) {
                (self.sum, self.count)
            }

            #[inline]
            fn plus(left: $sum, right: $sum) -> $sum {
                $plus(left, right)
            }

            #[inline]
            fn plus_bits(left: u64, right: u64) -> u64 {
                $to_bits($plus($from_bits(left), $from_bits(right)))
            }
        }
    };
}

sum_and_count! {
    /// A sum and a count of 64-bit integers, as Spark's `LongAccumulator`. The sum wraps.
    ///
    /// ```
    /// use accumulus::value::{Long, Value};
    ///
    /// let mut long = Long::default();
    /// long.add(0);
    /// assert!(!long.is_zero());
    /// long.merge(&Long::new(6, 2));
    /// assert_eq!((long.sum(), long.count(), long.avg()), (6, 3, 2.0));
    /// ```
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    #[derive(Serialize, Deserialize)]
    Long(i64),
    plus: i64::wrapping_add, to_bits: i64::cast_unsigned, from_bits: u64::cast_signed,
    adds_as_bits: true
}

sum_and_count! {
    /// A sum and a count of floats, as Spark's `DoubleAccumulator`.
    ///
    /// The addition is plain IEEE 754, so the sum depends on the order of merges.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
    Double(f64),
    plus: std::ops::Add::add, to_bits: f64::to_bits, from_bits: f64::from_bits,
    adds_as_bits: false
}
