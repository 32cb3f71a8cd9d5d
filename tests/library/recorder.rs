use std::thread;

use accumulus::recorder::Recorder;
use accumulus::value::Bounds;
use metrics::{Key, Unit, counter, describe_counter, gauge, histogram, with_local_recorder};

fn key(name: &'static str) -> Key {
    Key::from_name(name)
}

#[test]
fn every_kind_of_metric_adds_up_over_threads_that_have_ended() {
    let recorder = Recorder::new();
    let record = |route: &'static str| {
        with_local_recorder(&recorder, || {
            for _ in 0..1000 {
                counter!("requests", "route" => route).increment(2);
                gauge!("open").increment(0.5);
                histogram!("seconds").record(0.25);
            }
        });
    };
    thread::scope(|scope| {
        for route in ["a", "a", "b"] {
            scope.spawn(move || record(route));
        }
    });

    let snapshot = recorder.snapshot();
    let requests = |route| Key::from(("requests", &[("route", route)]));
    assert_eq!(
        snapshot.counters,
        [(requests("a"), 4000), (requests("b"), 2000)].into()
    );
    assert_eq!(snapshot.gauges, [(key("open"), 1500.0)].into());
    let seconds = &snapshot.histograms[&key("seconds")];
    assert_eq!((seconds.count(), seconds.sum()), (3000, 750.0));
    assert_eq!(recorder.snapshot(), snapshot);
}

#[test]
fn absolute_raises_a_counter_and_never_lowers_it() {
    let recorder = Recorder::new();
    let bytes = with_local_recorder(&recorder, || counter!("bytes"));
    let total = || recorder.snapshot().counters[&key("bytes")];
    bytes.increment(5);
    bytes.absolute(3);
    assert_eq!(total(), 5);
    bytes.absolute(10);
    bytes.absolute(10);
    bytes.increment(1);
    assert_eq!(total(), 11);
    bytes.absolute(u64::MAX);
    assert_eq!(total(), u64::MAX);
}

#[test]
fn each_histogram_gets_its_own_bounds_and_many_inputs_at_once() {
    let recorder =
        Recorder::with_bounds(|key| Bounds::explicit([key.name().len() as f64]).unwrap());
    with_local_recorder(&recorder, || {
        histogram!("a").record_many(2.0, 1 << 30);
        histogram!("a").record_many(f64::INFINITY, 0);
        histogram!("long").record_many(2.0, 1);
        histogram!("long").record_many(f64::NAN, 7);
    });
    let snapshot = recorder.snapshot();
    let (a, long) = (
        &snapshot.histograms[&key("a")],
        &snapshot.histograms[&key("long")],
    );
    assert_eq!(
        (a.counts(), a.sum()),
        (&[0, 1 << 30][..], 2.0 * f64::from(1 << 30))
    );
    assert_eq!((long.counts(), long.nans()), (&[1, 0][..], 7));
}

#[test]
fn a_description_is_kept_by_name() {
    let recorder = Recorder::new();
    with_local_recorder(&recorder, || {
        describe_counter!("sent", Unit::Bytes, "What was sent")
    });
    let sent = &recorder.snapshot().descriptions["sent"];
    assert_eq!(
        (sent.unit, &*sent.text),
        (Some(Unit::Bytes), "What was sent")
    );
}
