//! Under `--cfg loom`, a plain `loom::model` sees inside the default-backend types.

#![cfg(loom)]

use std::collections::BTreeSet;
use std::sync::Arc;

use accumulus::value::Long;
use accumulus::variant::{Mutex, SingleWriter, Volatile};

/// With the writer spawned and the reader on the main thread, the order that loom gets wrong.
fn snapshots<W, R>(create: impl Fn() -> (W, R) + Send + Sync + 'static) -> BTreeSet<(i64, u64)>
where
    W: FnOnce() + 'static,
    R: FnOnce() -> Long,
{
    let seen = Arc::new(std::sync::Mutex::new(BTreeSet::new()));
    let log = Arc::clone(&seen);
    loom::model(move || {
        let (write, read) = create();
        let writer = loom::thread::spawn(write);
        let snapshot = read();
        writer.join().unwrap();
        log.lock()
            .unwrap()
            .insert((snapshot.sum(), snapshot.count()));
    });
    seen.lock().unwrap().clone()
}

macro_rules! one_add {
    ($variant:ident) => {
        snapshots(|| {
            let reader = Arc::new($variant::<Long>::new());
            let writer = Arc::clone(&reader);
            (move || writer.add(1), move || reader.snapshot())
        })
    };
}

#[test]
fn loom_finds_the_torn_read_in_volatile() {
    assert_eq!(one_add!(Volatile), [(0, 0), (0, 1), (1, 0), (1, 1)].into());
}

#[test]
fn loom_finds_no_torn_read_in_mutex() {
    assert_eq!(one_add!(Mutex), [(0, 0), (1, 1)].into());
}

#[test]
fn loom_finds_no_torn_read_in_single_writer() {
    let seen = snapshots(|| {
        let mut writer = SingleWriter::<Long>::new();
        let reader = writer.reader();
        (
            move || (1..=2).for_each(|n| writer.add(n)),
            move || reader.snapshot(),
        )
    });
    assert_eq!(seen, [(0, 0), (1, 1), (3, 2)].into());
}
