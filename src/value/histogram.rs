use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Bounds, Layout, MergeError, PowersOfTwo, Value};

/// How many inputs fell into each bucket, and their sum.
///
/// ```
/// use accumulus::value::{Bounds, Histogram, Value};
///
/// let mut millis = Histogram::new(Bounds::explicit([10.0, 20.0, 40.0])?);
/// for input in [5.0, 12.0, 20.0, 33.0, f64::NAN] {
///     millis.add(input);
/// }
/// assert_eq!(millis.counts(), [1, 2, 1, 0]);
/// assert_eq!((millis.count(), millis.sum(), millis.nans()), (4, 70.0, 1));
/// assert_eq!(millis.quantile(0.5), Some(15.0));
/// # Ok::<(), accumulus::value::HistogramError>(())
/// ```
///
/// A NaN is counted [apart](Self::nans), and is in no bucket and not in the sum. An infinity goes
/// into the first or the last bucket, and into the sum by the rules of IEEE 754.
///
/// # Merging
///
/// Both histograms must have the same bounds. Otherwise [`try_merge`](Value::try_merge) gives a
/// [`HistogramError`](super::HistogramError) and changes nothing, and [`merge`](Value::merge)
/// panics with it. There are two exceptions. Merging an empty histogram changes nothing, whatever
/// its bounds. And [`Default`] is the zero of all histograms: it has the bounds of the [`Layout`]
/// `L`, but while it is empty it takes those of a histogram that is merged into it.
pub struct Histogram<L = PowersOfTwo> {
    bounds: Bounds,
    /// One per bucket, and then the number of NaNs.
    counts: Vec<u64>,
    sum: f64,
    /// Whether the bounds were given to `new` or to a variant, and so hold even while it is empty.
    has_own_bounds: bool,
    layout: PhantomData<fn() -> L>,
}

impl Histogram {
    /// An empty histogram.
    #[must_use]
    pub fn new(bounds: Bounds) -> Self {
        let counts = vec![0; bounds.len() + 2];
        Self::from_parts(bounds, counts, 0.0)
    }
}

impl<L> Histogram<L> {
    pub(crate) fn from_parts(bounds: Bounds, counts_and_nans: Vec<u64>, sum: f64) -> Self {
        Self {
            bounds,
            counts: counts_and_nans,
            sum,
            has_own_bounds: true,
            layout: PhantomData,
        }
    }

    /// The same histogram as another type. Its bounds stay as they are.
    ///
    /// A variant's snapshot needs this to be merged into a `Histogram<L>`.
    #[must_use]
    pub fn cast<M: Layout>(self) -> Histogram<M> {
        Histogram {
            has_own_bounds: self.has_own_bounds,
            ..Histogram::from_parts(self.bounds, self.counts, self.sum)
        }
    }

    /// The upper bound of each bucket but the last.
    #[must_use]
    pub fn bounds(&self) -> &Bounds {
        &self.bounds
    }

    /// The number of inputs in each bucket alone. There is one more bucket than there are bounds.
    #[must_use]
    pub fn counts(&self) -> &[u64] {
        &self.counts[..=self.bounds.len()]
    }

    /// The number of inputs in all buckets.
    #[must_use]
    pub fn count(&self) -> u64 {
        self.counts()
            .iter()
            .fold(0, |all, &one| all.wrapping_add(one))
    }

    /// The sum of the inputs in all buckets.
    #[must_use]
    pub fn sum(&self) -> f64 {
        self.sum
    }

    /// The sum over the count. The average of nothing is NaN.
    #[must_use]
    pub fn avg(&self) -> f64 {
        self.sum / self.count() as f64
    }

    /// The number of inputs that were NaN.
    #[must_use]
    pub fn nans(&self) -> u64 {
        self.counts[self.bounds.len() + 1]
    }

    /// An estimate of the input that a share `q` of the inputs does not exceed.
    ///
    /// It lies in the same bucket as the true quantile, and assumes that the inputs are spread
    /// evenly there. The first and the last bucket have no width to spread over, so they give
    /// their upper end: the first bound, or infinity.
    ///
    /// `None` if the buckets are empty, or if `q` is not from 0 to 1.
    #[must_use]
    pub fn quantile(&self, q: f64) -> Option<f64> {
        if !(0.0..=1.0).contains(&q) {
            return None;
        }
        let all: u128 = self.counts().iter().map(|&count| u128::from(count)).sum();
        let (rank, mut so_far) = (q * all as f64, 0);
        let index = self.counts().iter().position(|&count| {
            so_far += u128::from(count);
            // Not by `rank`, since 0.55 * 100.0 is a little over 55.
            count > 0 && so_far as f64 / all as f64 >= q
        })?;
        let upper = self.bounds.get(index).copied().unwrap_or(f64::INFINITY);
        if index == 0 || index == self.bounds.len() {
            return Some(upper);
        }
        let lower = self.bounds[index - 1];
        let above = (so_far as f64 - rank) / self.counts[index] as f64;
        // Not by `upper - lower`, which can overflow.
        Some((lower * above + upper * (1.0 - above)).clamp(lower.next_up(), upper))
    }

    pub(crate) fn counts_and_nans(&self) -> &[u64] {
        &self.counts
    }

    /// Adds `input` so many `times`.
    #[inline]
    pub(crate) fn add_many(&mut self, input: f64, times: u64) {
        let (index, sum) = match self.bounds.bucket_of(input) {
            Some(index) => (index, self.sum + input * times as f64),
            None => (self.bounds.len() + 1, self.sum),
        };
        self.sum = sum;
        self.counts[index] = self.counts[index].wrapping_add(times);
    }
}

impl<L: Layout> Value for Histogram<L> {
    type Input = f64;

    #[inline]
    fn add(&mut self, input: f64) {
        self.add_many(input, 1);
    }

    #[track_caller]
    fn merge(&mut self, other: &Self) {
        if let Err(error) = self.try_merge(other) {
            panic!("{error}");
        }
    }

    fn try_merge(&mut self, other: &Self) -> Result<(), MergeError> {
        if other.is_zero() {
            return Ok(());
        }
        if !self.has_own_bounds && self.is_zero() {
            self.bounds = other.bounds.clone();
            self.counts.resize(other.counts.len(), 0);
        }
        self.bounds.expect_same(&other.bounds)?;
        for (ours, theirs) in self.counts.iter_mut().zip(&other.counts) {
            *ours = ours.wrapping_add(*theirs);
        }
        self.sum += other.sum;
        Ok(())
    }

    fn is_zero(&self) -> bool {
        self.counts.iter().all(|&count| count == 0)
    }

    /// Empties it, and keeps bounds that were given to [`Histogram::new`].
    fn reset(&mut self) {
        if self.has_own_bounds {
            self.counts.fill(0);
            self.sum = 0.0;
        } else {
            *self = Self::default();
        }
    }
}

impl<L: Layout> Default for Histogram<L> {
    fn default() -> Self {
        Self {
            has_own_bounds: false,
            ..Histogram::new(L::bounds()).cast()
        }
    }
}

impl<L> Clone for Histogram<L> {
    fn clone(&self) -> Self {
        Self {
            bounds: self.bounds.clone(),
            counts: self.counts.clone(),
            ..*self
        }
    }
}

impl<L> PartialEq for Histogram<L> {
    fn eq(&self, other: &Self) -> bool {
        (&self.bounds, &self.counts, self.sum) == (&other.bounds, &other.counts, other.sum)
    }
}

impl<L> fmt::Debug for Histogram<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Histogram")
            .field("bounds", &self.bounds)
            .field("counts", &self.counts())
            .field("sum", &self.sum)
            .field("nans", &self.nans())
            .finish()
    }
}

/// What is serialised. A change to it needs a new name in `Portable`.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Histogram")]
struct Encoded<'a> {
    bounds: Cow<'a, [f64]>,
    counts: Cow<'a, [u64]>,
    sum: f64,
    nans: u64,
    has_own_bounds: bool,
}

impl<L> Serialize for Histogram<L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let encoded = Encoded {
            bounds: Cow::Borrowed(&self.bounds),
            counts: Cow::Borrowed(self.counts()),
            sum: self.sum,
            nans: self.nans(),
            has_own_bounds: self.has_own_bounds,
        };
        encoded.serialize(serializer)
    }
}

impl<'de, L> Deserialize<'de> for Histogram<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let encoded = Encoded::deserialize(deserializer)?;
        let bounds = Bounds::explicit(encoded.bounds.iter().copied()).map_err(de::Error::custom)?;
        let mut counts = encoded.counts.into_owned();
        if counts.len() != bounds.len() + 1 {
            let expected = &"one more count than there are bounds";
            return Err(de::Error::invalid_length(counts.len(), expected));
        }
        if encoded.sum != 0.0 && counts.iter().all(|&count| count == 0) {
            return Err(de::Error::custom("a histogram has a sum, and no inputs"));
        }
        counts.push(encoded.nans);
        Ok(Self {
            has_own_bounds: encoded.has_own_bounds,
            ..Self::from_parts(bounds, counts, encoded.sum)
        })
    }
}
