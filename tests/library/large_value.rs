//! A value of 32 KiB goes all the way through the protocol on threads with the usual stack.

use accumulus::local::Runner;
use accumulus::protocol::{Driver, Options, Portable};
use accumulus::value::{Ledger, PartitionId, PerPartition, Value};
use serde::{Deserialize, Serialize};

const BUCKETS: usize = 4096;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Vec<u64>", try_from = "Vec<u64>")]
struct Histogram([u64; BUCKETS]);

impl From<Histogram> for Vec<u64> {
    fn from(histogram: Histogram) -> Self {
        histogram.0.into()
    }
}

impl TryFrom<Vec<u64>> for Histogram {
    type Error = &'static str;

    fn try_from(buckets: Vec<u64>) -> Result<Self, Self::Error> {
        buckets.try_into().map(Self).map_err(|_| "wrong length")
    }
}

impl Default for Histogram {
    fn default() -> Self {
        Self([0; BUCKETS])
    }
}

impl Value for Histogram {
    type Input = usize;

    fn add(&mut self, bucket: usize) {
        self.0[bucket] += 1;
    }

    fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a += b);
    }

    fn is_zero(&self) -> bool {
        self.0 == [0; BUCKETS]
    }
}

impl Portable for Histogram {
    fn type_name() -> String {
        "histogram".into()
    }
}

#[test]
fn a_large_value_does_not_overflow_the_stack() {
    let driver = Driver::new();
    let plain = driver.register::<Histogram>(Options::named("plain"));
    let ledger = driver.register::<Ledger<Histogram>>(Options::named("ledger"));
    let each = driver.register::<PerPartition<Histogram>>(Options::named("each"));
    driver.on_task_end(|event| assert_eq!(event.changes().count(), 3));
    let job = Runner::new(&driver).run(16, |task| {
        let (context, partition) = (task.context(), PartitionId::new(0, task.partition()));
        context.register_buffered(&plain.zero_copy())?.add(3);
        for zero in [ledger.zero_copy(), each.zero_copy()] {
            let copy = context.register_buffered(&zero)?;
            copy.track(partition, [3], |bucket| *bucket).for_each(drop);
        }
        driver.heartbeat(&context.heartbeat()?)?;
        Ok(plain.live().in_flight.0[3] > 0)
    });
    assert_eq!(job.unwrap(), [true; 16]);
    let (plain, ledger, each) = driver.snapshot((&plain, &ledger, &each)).unwrap();
    assert_eq!(
        [plain.0[3], ledger.total().0[3], each.total().0[3]],
        [16; 3]
    );
}
