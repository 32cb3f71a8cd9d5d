//! Records from four threads through the `metrics` macros, and prints the totals.
//!
//! Run it with `cargo run --example metrics_recorder --features metrics`.

use std::error::Error;
use std::thread;

use accumulus::recorder::Recorder;
use accumulus::value::Bounds;

fn main() -> Result<(), Box<dyn Error>> {
    let bounds = Bounds::exponential(0.001, 1.5, 20)?;
    let recorder = Recorder::with_bounds(move |_| bounds.clone());
    metrics::set_global_recorder(recorder.clone())?;

    thread::scope(|scope| {
        for route in ["/", "/", "/", "/search"] {
            scope.spawn(move || {
                metrics::gauge!("workers").increment(1);
                // Looked up once, outside the loop.
                let requests = metrics::counter!("requests", "route" => route);
                let seconds = metrics::histogram!("request_seconds");
                for request in 0..100_000 {
                    requests.increment(1);
                    seconds.record(f64::from(request % 200) / 1000.0);
                }
            });
        }
    });

    let snapshot = recorder.snapshot();
    for (key, total) in &snapshot.counters {
        println!("{key}: {total}");
    }
    for (key, value) in &snapshot.gauges {
        println!("{key}: {value}");
    }
    for (key, histogram) in &snapshot.histograms {
        let median = histogram.quantile(0.5).ok_or("nothing was recorded")?;
        println!("{key}: {} inputs, median {median:.3}", histogram.count());
    }
    Ok(())
}
