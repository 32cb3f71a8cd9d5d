//! A recorder for the [`metrics`] crate, whose counters and histograms are
//! [sharded](crate::variant::Sharded).
//!
//! ```
//! use accumulus::recorder::Recorder;
//! use metrics::Key;
//!
//! let recorder = Recorder::new();
//! metrics::set_global_recorder(recorder.clone())?;
//!
//! metrics::counter!("requests").increment(2);
//! metrics::histogram!("seconds").record(0.25);
//!
//! let snapshot = recorder.snapshot();
//! assert_eq!(snapshot.counters[&Key::from_name("requests")], 2);
//! assert_eq!(snapshot.histograms[&Key::from_name("seconds")].sum(), 0.25);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each call of a macro such as `counter!` looks its key up under a lock that readers share. On a
//! hot path, keep the handle that it returns.
//!
//! A gauge is one atomic, since its last `set` must win. No metric is ever removed, and a counter
//! or a histogram has a shard per thread that uses it, so keep the number of labels bounded.

// A `Key` has a cache inside, which changes neither its order nor its hash.
#![allow(clippy::mutable_key_type)]

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::atomic::Ordering::Acquire;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use metrics::atomics::AtomicU64;
use metrics::{CounterFn, HistogramFn, Key, KeyName, Metadata, SharedString, Unit};

use crate::sync::Std;
use crate::sync::primitives::Lock;
use crate::value::{Bounds, Histogram, Layout, Long, PowersOfTwo};
use crate::variant::{Sharded, ShardedHistogram};

/// Keeps what the `metrics` macros record. Clones share it: install one, and read from another.
#[derive(Clone)]
pub struct Recorder(Arc<Metrics>);

struct Metrics {
    counters: Registry<Counter>,
    gauges: Registry<AtomicU64>,
    histograms: Registry<Distribution>,
    descriptions: Mutex<BTreeMap<String, Description>>,
    bounds_for: Box<dyn Fn(&Key) -> Bounds + Send + Sync>,
}

/// Every metric of a [`Recorder`]. They are read in turn, not at one instant.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// The total of each counter. It wraps.
    pub counters: BTreeMap<Key, u64>,
    /// The value of each gauge.
    pub gauges: BTreeMap<Key, f64>,
    /// All that each histogram has recorded. A snapshot clears nothing.
    pub histograms: BTreeMap<Key, Histogram>,
    /// The latest description of each name that has one.
    pub descriptions: BTreeMap<String, Description>,
}

/// What a `describe_` macro said of a metric.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// The unit, if one was given.
    pub unit: Option<Unit>,
    /// The text.
    pub text: String,
}

impl Recorder {
    /// A recorder whose histograms have the bounds of [`PowersOfTwo`].
    #[must_use]
    pub fn new() -> Self {
        Self::with_bounds(|_| PowersOfTwo::bounds())
    }

    /// A recorder that asks `bounds_for` for the bounds of each new histogram.
    #[must_use]
    pub fn with_bounds(bounds_for: impl Fn(&Key) -> Bounds + Send + Sync + 'static) -> Self {
        Self(Arc::new(Metrics {
            counters: Registry(RwLock::default()),
            gauges: Registry(RwLock::default()),
            histograms: Registry(RwLock::default()),
            descriptions: Mutex::default(),
            bounds_for: Box::new(bounds_for),
        }))
    }

    /// The current value of every metric.
    #[must_use]
    pub fn snapshot(&self) -> Snapshot {
        let metrics = &*self.0;
        Snapshot {
            counters: metrics.counters.read(Counter::total),
            // Acquire: pairs with the stores that `metrics` makes to a gauge.
            gauges: metrics
                .gauges
                .read(|bits| f64::from_bits(bits.load(Acquire))),
            histograms: metrics.histograms.read(|one| one.0.snapshot()),
            descriptions: metrics.descriptions.with(|all| all.clone()),
        }
    }

    fn describe(&self, name: &KeyName, unit: Option<Unit>, text: &str) {
        let (name, text) = (name.as_str().to_owned(), text.to_owned());
        let description = Description { unit, text };
        self.0
            .descriptions
            .with(|all| all.insert(name, description));
    }
}

impl Default for Recorder {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}

impl metrics::Recorder for Recorder {
    fn describe_counter(&self, name: KeyName, unit: Option<Unit>, text: SharedString) {
        self.describe(&name, unit, &text);
    }

    fn describe_gauge(&self, name: KeyName, unit: Option<Unit>, text: SharedString) {
        self.describe(&name, unit, &text);
    }

    fn describe_histogram(&self, name: KeyName, unit: Option<Unit>, text: SharedString) {
        self.describe(&name, unit, &text);
    }

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> metrics::Counter {
        self.0.counters.get_or_make(key, Counter::default).into()
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> metrics::Gauge {
        self.0.gauges.get_or_make(key, AtomicU64::default).into()
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> metrics::Histogram {
        let make = || Distribution(ShardedHistogram::with_backend((self.0.bounds_for)(key)));
        self.0.histograms.get_or_make(key, make).into()
    }
}

/// The metrics of one kind.
struct Registry<M>(RwLock<HashMap<Key, Arc<M>>>);

impl<M> Registry<M> {
    fn get_or_make(&self, key: &Key, make: impl FnOnce() -> M) -> Arc<M> {
        if let Some(metric) = self
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(key)
        {
            return Arc::clone(metric);
        }
        // Outside the lock, since `make` runs the user's code, which may record a metric too.
        let metric = Arc::new(make());
        let mut all = self.0.write().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(all.entry(key.to_retained()).or_insert(metric))
    }

    fn read<T>(&self, value: impl Fn(&M) -> T) -> BTreeMap<Key, T> {
        // A copy, so that a new metric need not wait while all the others are read.
        let all = self
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        all.into_iter()
            .map(|(key, metric)| (key, value(&metric)))
            .collect()
    }
}

#[derive(Default)]
struct Counter {
    increments: Sharded<Long, Std>,
    /// What `absolute` has added. Under a lock, so that two calls do not both close one gap.
    raised_by: Mutex<u64>,
}

impl Counter {
    fn total(&self) -> u64 {
        self.raised_by
            .with(|raised_by| self.increments_plus(*raised_by))
    }

    fn increments_plus(&self, raised_by: u64) -> u64 {
        raised_by.wrapping_add_signed(self.increments.snapshot().sum())
    }
}

impl CounterFn for Counter {
    fn increment(&self, value: u64) {
        self.increments.add(value.cast_signed());
    }

    fn absolute(&self, value: u64) {
        self.raised_by.with(|raised_by| {
            let gap = value.saturating_sub(self.increments_plus(*raised_by));
            *raised_by = raised_by.wrapping_add(gap);
        });
    }
}

struct Distribution(ShardedHistogram<Std>);

impl HistogramFn for Distribution {
    fn record(&self, value: f64) {
        self.0.add(value);
    }

    fn record_many(&self, value: f64, count: usize) {
        // A merge costs about as much as an add per bucket.
        if count <= self.0.bounds().len() {
            return (0..count).for_each(|_| self.0.add(value));
        }
        let mut many = Histogram::new(self.0.bounds().clone());
        many.add_many(value, count as u64);
        self.0.merge(&many).expect("the bounds are the same");
    }
}
