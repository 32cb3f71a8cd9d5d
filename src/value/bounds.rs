//! Where a histogram's buckets end.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use super::bucket_index::BucketIndex;

/// The upper bounds of a [`Histogram`](super::Histogram)'s buckets: finite, and strictly rising.
///
/// A bucket holds the inputs above the bound before it, up to and including its own. One more
/// bucket holds those above the last bound. A clone shares the list, and derefs to it.
///
/// ```
/// use accumulus::value::Bounds;
///
/// assert_eq!(Bounds::exponential(1.0, 10.0, 3)?, Bounds::explicit([1.0, 10.0, 100.0])?);
/// let unsorted = Bounds::explicit([5.0, 2.0]).unwrap_err();
/// assert_eq!(unsorted.to_string(), "bounds must rise, but bound 1 is 2 and follows 5");
/// # Ok::<(), accumulus::value::HistogramError>(())
/// ```
#[derive(Clone)]
pub struct Bounds(Arc<BucketIndex>);

/// Why bounds were refused, or two histograms could not be merged. Bounds are numbered from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum HistogramError {
    /// There are no bounds.
    #[error("a histogram needs at least one bound")]
    NoBounds,
    /// There are more than [`Bounds::MAX_LEN`].
    #[error("a histogram has at most {} bounds", Bounds::MAX_LEN)]
    TooManyBounds,
    /// A bound is NaN or infinite. The bucket that ends at infinity is always there.
    #[error("bounds must be finite, but bound {index} is {bound}")]
    #[non_exhaustive]
    NotFinite {
        /// Which bound.
        index: usize,
        /// Its value.
        bound: f64,
    },
    /// A bound is not above the one before it.
    #[error("bounds must rise, but bound {index} is {bound} and follows {previous}")]
    #[non_exhaustive]
    NotRising {
        /// Which bound.
        index: usize,
        /// Its value.
        bound: f64,
        /// The value of the one before it.
        previous: f64,
    },
    /// The first bound is not above 0, or the factor is not above 1.
    #[error(
        "exponential bounds need a first above 0 and a factor above 1, not {first} and {factor}"
    )]
    #[non_exhaustive]
    NotExponential {
        /// The first bound.
        first: f64,
        /// The factor.
        factor: f64,
    },
    /// Two histograms have different bounds.
    #[error(
        "the histograms have different bounds: bound {index} is {} in this one and {} in the other",
        or_missing(*ours), or_missing(*theirs)
    )]
    #[non_exhaustive]
    DifferentBounds {
        /// The first bound that differs.
        index: usize,
        /// That bound in the histogram that was merged into, if it has so many.
        ours: Option<f64>,
        /// That bound in the other.
        theirs: Option<f64>,
    },
}

fn or_missing(bound: Option<f64>) -> String {
    bound.map_or_else(|| "missing".to_owned(), |bound| bound.to_string())
}

impl Bounds {
    /// The most bounds of one histogram.
    pub const MAX_LEN: usize = 65_536;

    /// The given bounds.
    ///
    /// # Errors
    ///
    /// If there are none or too many, or one is not finite or not above the one before it.
    pub fn explicit(bounds: impl IntoIterator<Item = f64>) -> Result<Self, HistogramError> {
        let bounds: Box<[f64]> = bounds.into_iter().take(Self::MAX_LEN + 1).collect();
        if bounds.is_empty() {
            return Err(HistogramError::NoBounds);
        }
        if bounds.len() > Self::MAX_LEN {
            return Err(HistogramError::TooManyBounds);
        }
        let mut previous = f64::NEG_INFINITY;
        for (index, &bound) in bounds.iter().enumerate() {
            if !bound.is_finite() {
                return Err(HistogramError::NotFinite { index, bound });
            }
            if bound <= previous {
                return Err(HistogramError::NotRising {
                    index,
                    bound,
                    previous,
                });
            }
            previous = bound;
        }
        Ok(Self(Arc::new(BucketIndex::new(bounds))))
    }

    /// `count` bounds, from `first`, each `factor` times the one before it.
    ///
    /// # Errors
    ///
    /// If `first` is not above 0 or `factor` not above 1, and as for [`explicit`](Self::explicit).
    pub fn exponential(first: f64, factor: f64, count: usize) -> Result<Self, HistogramError> {
        if !(first > 0.0 && factor > 1.0) {
            return Err(HistogramError::NotExponential { first, factor });
        }
        // Not `powi`, whose rounding differs between platforms, which then could not merge.
        let bounds = std::iter::successors(Some(first), |bound| Some(bound * factor));
        Self::explicit(bounds.take(count))
    }

    /// The bucket of an input. A NaN has none.
    #[inline]
    pub(crate) fn bucket_of(&self, input: f64) -> Option<usize> {
        self.0.bucket_of(input)
    }

    pub(crate) fn expect_same(&self, other: &Self) -> Result<(), HistogramError> {
        if self == other {
            return Ok(());
        }
        let pairs = self.iter().zip(other.iter());
        let index = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        Err(HistogramError::DifferentBounds {
            index,
            ours: self.get(index).copied(),
            theirs: other.get(index).copied(),
        })
    }
}

impl Deref for Bounds {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        self.0.bounds()
    }
}

impl PartialEq for Bounds {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || **self == **other
    }
}

impl fmt::Debug for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.bounds().fmt(f)
    }
}

/// Bounds as a type, for where a histogram is made by [`Default`]: in a task, a ledger or a
/// [`Mutex`](crate::variant::Mutex).
///
/// ```
/// use accumulus::value::{Bounds, Histogram, Layout};
///
/// struct Seconds;
///
/// impl Layout for Seconds {
///     fn bounds() -> Bounds {
///         Bounds::explicit([0.1, 1.0, 10.0]).expect("they rise")
///     }
/// }
///
/// let latency = accumulus::variant::Mutex::<Histogram<Seconds>>::new();
/// latency.add(0.25);
/// assert_eq!(latency.snapshot().counts(), [0, 1, 0, 0]);
/// ```
pub trait Layout: 'static {
    /// The same bounds on every call.
    fn bounds() -> Bounds;
}

/// The default [`Layout`]: the 64 powers of two from 2<sup>-20</sup> to 2<sup>43</sup>, which
/// span a microsecond in seconds and a terabyte in bytes.
#[derive(Debug)]
#[non_exhaustive]
pub struct PowersOfTwo;

impl Layout for PowersOfTwo {
    fn bounds() -> Bounds {
        static BOUNDS: LazyLock<Bounds> = LazyLock::new(|| {
            Bounds::exponential(1.0 / f64::from(1 << 20), 2.0, 64).expect("they rise")
        });
        BOUNDS.clone()
    }
}
