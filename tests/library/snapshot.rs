use accumulus::protocol::{Driver, EndReason, Error, Options, StageKind};
use accumulus::value::{Collection, Ledger, Long};

use crate::support::Job;

#[test]
fn a_driver_lists_what_is_registered_now() {
    let job = Job::new(StageKind::Result, 1);
    let dropped = job.driver.register::<Long>(Options::named("dropped"));
    let ledger =
        (job.driver).register::<Ledger<Long>>(Options::default().count_failed_values(true));
    let earlier = job.driver.accumulators();
    drop(dropped);
    job.driver.end_task(&job.success(0, 5)).unwrap();

    let all = job.driver.accumulators();
    let lines = all.iter().map(|one| {
        (
            one.id(),
            one.name(),
            one.type_name(),
            one.counts_failed_values(),
        )
    });
    assert_eq!(
        Vec::from_iter(lines),
        [
            (job.sum.id(), Some("sum"), "long", false),
            (ledger.id(), None, "per-partition<long>", true),
        ]
    );
    assert_eq!(format!("{:?}", all[0].value()), "Long { sum: 5, count: 1 }");
    assert_eq!(all[1].value_as(), Some(&Ledger::<Long>::default()));
    assert_eq!(all[1].value_as::<Long>(), None);
    assert_eq!(
        (earlier.len(), earlier[0].value_as()),
        (3, Some(&Long::default()))
    );
}

#[test]
fn a_joint_snapshot_has_the_shape_of_its_argument() {
    let driver = Driver::new();
    let list = driver.register::<Collection<u8>>(Options::default());
    let sums = [1, 2].map(|input| {
        let sum = driver.register::<Long>(Options::default());
        sum.merge(&Long::new(input, 1)).unwrap();
        sum
    });
    list.add(7).unwrap();
    let (one, two) = (Long::new(1, 1), Long::new(2, 1));
    assert_eq!(
        driver.snapshot((&sums[1], &list, &sums, &sums[..1])),
        Ok((two, vec![7].into(), vec![one, two], vec![one]))
    );
}

#[test]
fn a_joint_snapshot_refuses_another_drivers_accumulator() {
    let [job, other] = [(); 2].map(|()| Job::new(StageKind::Result, 1));
    assert_eq!(
        job.driver.snapshot((&job.sum, &other.sum)),
        Err(Error::OtherDriver(other.sum.id()))
    );
}

#[test]
fn a_joint_snapshot_is_of_one_moment_on_real_threads() {
    let job = Job::new(StageKind::ShuffleMap, 1);
    let later = job.driver.register::<Long>(Options::default());
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for _ in 0..500 {
                let task = job.adding(0, 1);
                task.register(&later.zero_copy()).unwrap().add(1);
                let result = task.finish(EndReason::Success).unwrap();
                job.driver.end_task(&result).unwrap();
                job.sum.add(0).unwrap();
                later.add(0).unwrap();
            }
        });
        while !writer.is_finished() {
            let (first, second) = job.driver.snapshot((&job.sum, &later)).unwrap();
            assert_eq!(first.sum(), second.sum());
            assert!((second.count()..=second.count() + 1).contains(&first.count()));
        }
    });
    assert_eq!(later.snapshot(), Long::new(500, 1000));
}
