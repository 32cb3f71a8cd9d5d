#[cfg(test)]
use accumulus::model::sync::Mutex;
#[cfg(not(test))]
use std::sync::Mutex;

#[derive(Default)]
pub struct Histogram(Mutex<[u64; 2]>);

impl Histogram {
    pub fn record(&self, millis: u64) {
        self.0.lock().unwrap()[usize::from(millis > 10)] += 1;
    }
    pub fn buckets(&self) -> [u64; 2] {
        *self.0.lock().unwrap()
    }
}

#[test]
fn histogram_is_right() {
    // How to create it, what to add, how to add, how to read.
    accumulus::check::Check::shared(Histogram::default, [1, 20], Histogram::record, Histogram::buckets)
        .assert();
}
