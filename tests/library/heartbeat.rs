use accumulus::protocol::{
    Accumulator, Buffered, EndReason, Heartbeat, HeartbeatDelta, Message, Options, StageKind,
    TaskContext,
};
use accumulus::value::{Collection, Long};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::{Job, assert_scales, seeded};

#[test]
fn a_repeated_or_overtaken_heartbeat_changes_nothing() {
    let job = Job::new(StageKind::Result, 1);
    let task = job.start(0);
    let mut copy = task.register(&job.sum.zero_copy()).unwrap();
    let [first, second] = [1, 2].map(|input| {
        copy.add(input);
        task.heartbeat().unwrap()
    });
    assert_eq!(first.task(), task.id());
    for heartbeat in [&second, &second, &first] {
        job.driver.heartbeat(heartbeat).unwrap();
        assert_eq!(job.live(), (0, 3));
    }
}

#[test]
fn a_late_heartbeat_never_overrides_the_final_value() {
    let job = Job::new(StageKind::ShuffleMap, 1);
    let task = job.adding(0, 5);
    let late = task.heartbeat().unwrap();
    job.driver
        .end_task(&task.finish(EndReason::Success).unwrap())
        .unwrap();
    job.driver.heartbeat(&late).unwrap();
    assert_eq!(job.live(), (5, 0));
}

#[test]
fn progress_goes_when_a_copy_is_reset() {
    let job = Job::new(StageKind::Result, 1);
    let task = job.start(0);
    let mut copy = task.register(&job.sum.zero_copy()).unwrap();
    copy.add(5);
    job.driver.heartbeat(&task.heartbeat().unwrap()).unwrap();
    copy.reset();
    job.driver.heartbeat(&task.heartbeat().unwrap()).unwrap();
    assert_eq!(job.live(), (0, 0));
}

#[test]
fn a_reset_on_the_driver_leaves_running_tasks_alone() {
    let job = Job::new(StageKind::Result, 1);
    job.sum.add(7).unwrap();
    job.driver
        .heartbeat(&job.adding(0, 5).heartbeat().unwrap())
        .unwrap();
    job.sum.reset();
    assert_eq!(job.live(), (0, 5));
}

/// A running task with a collection.
struct Growing {
    job: Job,
    list: Accumulator<Collection<u32>>,
    task: TaskContext,
    copy: Buffered<Collection<u32>>,
}

impl Growing {
    fn new() -> Self {
        let job = Job::new(StageKind::ShuffleMap, 1);
        let (list, task) = (job.driver.register(Options::default()), job.start(0));
        let copy = task.register_buffered(&list.zero_copy()).unwrap();
        Self {
            job,
            list,
            task,
            copy,
        }
    }
}

fn through_bytes<M: Message>(message: &M) -> M {
    M::decode(&message.encode().unwrap()).unwrap()
}

#[derive(Clone, Debug)]
enum Event {
    Add,
    Reset,
    Beat,
    /// These deliver any heartbeat so far, so that some are lost, repeated or late.
    Deliver(Index),
    DeliverBytes(Index),
    /// The second index picks what it claims that the driver has, rightly or not.
    DeliverDelta(Index, Index),
    DeliverNewest,
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let event = prop_oneof![
        12 => Just(Event::Add),
        1 => Just(Event::Reset),
        12 => Just(Event::Beat),
        2 => any::<Index>().prop_map(Event::Deliver),
        2 => any::<Index>().prop_map(Event::DeliverBytes),
        6 => any::<(Index, Index)>().prop_map(|(pick, since)| Event::DeliverDelta(pick, since)),
        2 => Just(Event::DeliverNewest),
    ];
    prop::collection::vec(event, 0..150)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_driver_shows_the_newest_heartbeat_that_it_got(events in events()) {
        let Growing { job, list, task, copy } = Growing::new();
        let (mut items, mut shown) = (Vec::new(), 0);
        // Heartbeat number `n` is at `n - 1`, with the items that it stands for.
        let mut sent: Vec<(Heartbeat, Vec<u32>)> = Vec::new();
        for (item, event) in (0..).zip(events) {
            match event {
                Event::Add => {
                    copy.add(item);
                    items.push(item);
                }
                Event::Reset => {
                    copy.reset();
                    items.clear();
                }
                Event::Beat => sent.push((task.heartbeat().unwrap(), items.clone())),
                _ if sent.is_empty() => {}
                Event::DeliverNewest => {
                    job.driver.heartbeat(&sent[sent.len() - 1].0).unwrap();
                    shown = sent.len() as u64;
                }
                Event::Deliver(pick) => {
                    job.driver.heartbeat(&pick.get(&sent).0).unwrap();
                    shown = shown.max(pick.get(&sent).0.sequence());
                }
                Event::DeliverBytes(pick) => {
                    let decoded = through_bytes(&pick.get(&sent).0);
                    prop_assert_eq!(&decoded, &pick.get(&sent).0);
                    job.driver.heartbeat(&decoded).unwrap();
                    shown = shown.max(decoded.sequence());
                }
                Event::DeliverDelta(pick, since) => {
                    let (heartbeat, since) = (&pick.get(&sent).0, since.index(sent.len()) as u64);
                    if since <= shown {
                        shown = shown.max(heartbeat.sequence());
                    }
                    let delta = through_bytes(&heartbeat.since(since));
                    prop_assert_eq!(job.driver.heartbeat_delta(&delta), Ok(shown));
                }
            }
            let expected = shown.checked_sub(1).map_or(&[][..], |at| &sent[at as usize].1);
            prop_assert_eq!(Vec::from(list.live().in_flight), expected);
        }
        job.driver.end_task(&task.finish(EndReason::Success).unwrap()).unwrap();
        let live = list.live();
        prop_assert_eq!((live.committed.items(), live.in_flight.items()), (&items[..], &[][..]));
    }
}

#[test]
fn heartbeats_of_a_growing_collection_cost_what_was_added() {
    for sends_bytes in [false, true] {
        assert_scales(200, |heartbeats| {
            let (growing, mut acknowledged) = (Growing::new(), 0);
            for _ in 0..heartbeats {
                growing.copy.merge(&vec![u32::MAX; 20].into());
                let (heartbeat, driver) = (growing.task.heartbeat().unwrap(), &growing.job.driver);
                if sends_bytes {
                    let delta: HeartbeatDelta = through_bytes(&heartbeat.since(acknowledged));
                    acknowledged = driver.heartbeat_delta(&delta).unwrap();
                } else {
                    driver.heartbeat(&heartbeat).unwrap();
                }
            }
            let shown = growing.list.live().in_flight;
            assert_eq!(shown.items().len(), 20 * heartbeats as usize);
        });
    }
}

#[test]
fn heartbeats_of_a_value_that_does_not_grow_take_no_more_and_more_memory() {
    let job = Job::new(StageKind::Result, 1);
    let task = job.start(0);
    let copy = task.register_buffered(&job.sum.zero_copy()).unwrap();
    let memory = allocation_counter::measure(|| {
        for _ in 0..2000 {
            copy.add(1);
            job.driver.heartbeat(&task.heartbeat().unwrap()).unwrap();
        }
    });
    assert!(memory.bytes_max < 4096, "{memory:?}");
    assert_eq!(job.sum.live().in_flight, Long::new(2000, 2000));
}

#[test]
fn a_value_in_many_pieces_is_dropped_on_a_small_stack() {
    let growing = Growing::new();
    growing.copy.merge(&vec![0; 20_000].into());
    for _ in 0..10_000 {
        growing.copy.add(0);
        growing.task.heartbeat().unwrap();
    }
    let small = std::thread::Builder::new().stack_size(64 << 10);
    assert!(small.spawn(|| drop(growing)).unwrap().join().is_ok());
}
