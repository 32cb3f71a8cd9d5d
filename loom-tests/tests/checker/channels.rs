//! `mpsc`, bounded and not.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use accumulus::check::Property::{Completes, RaceFree};
use accumulus::model::cell::Cell;
use accumulus::model::sync::atomic::AtomicU64;
use accumulus::model::sync::mpsc::{self, Receiver, RecvTimeoutError, TryRecvError, TrySendError};
use accumulus::model::thread;
use loom_tests::{fault, real_outcomes};

#[test]
fn each_senders_messages_arrive_in_order_until_all_senders_are_gone() {
    fn collect(keeps_a_sender: bool) -> Vec<u8> {
        let (sender, receiver) = mpsc::channel();
        let theirs = sender.clone();
        thread::spawn(move || [1, 2].map(|n| theirs.send(n).unwrap()));
        sender.send(9).unwrap();
        let _kept = keeps_a_sender.then_some(sender);
        receiver.iter().collect()
    }
    assert_eq!(
        real_outcomes(|| collect(false)),
        [[1, 2, 9], [1, 9, 2], [9, 1, 2]]
    );
    assert!(fault(Completes, || collect(true)).starts_with("Deadlock"));
}

/// Another thread sets a cell, sends and hangs up.
fn beside_a_sender<T>(receive: fn(&Receiver<u8>, &Cell<u8>) -> T) -> T {
    let (data, (sender, receiver)) = (&Cell::new(0), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(move || (data.set(1), sender.send(7)));
        receive(&receiver, data)
    })
}

#[test]
fn a_message_publishes_what_came_before_it() {
    assert_eq!(
        real_outcomes(|| beside_a_sender(|it, data| it.recv().map(|_| data.get()).ok())),
        [Some(1)]
    );
    let regardless = || beside_a_sender(|it, data| (it.try_recv().is_ok(), data.get()));
    assert!(fault(RaceFree, regardless).starts_with("Data race"));
}

#[test]
fn a_receiver_that_does_not_wait_sees_each_stage() {
    let model = || {
        beside_a_sender(|it, _| {
            [(); 2].map(|()| {
                it.try_recv()
                    .map_err(|error| error == TryRecvError::Disconnected)
            })
        })
    };
    let (empty, closed) = (Err(false), Err(true));
    assert_eq!(
        real_outcomes(model),
        [
            [Ok(7), empty],
            [Ok(7), closed],
            [empty, Ok(7)],
            [empty, empty]
        ]
    );
}

#[test]
fn a_timeout_may_or_may_not_run_out() {
    let model = || {
        beside_a_sender(|it, _| {
            let result = it.recv_timeout(Duration::from_micros(1));
            result.map_err(|error| error == RecvTimeoutError::Timeout)
        })
    };
    assert_eq!(real_outcomes(model), [Ok(7), Err(true)]);
}

/// How many of two sends have returned before anything is received.
fn sent_unreceived(bound: usize) -> u64 {
    let (sent, (sender, receiver)) = (&AtomicU64::new(0), mpsc::sync_channel(bound));
    thread::scope(|scope| {
        scope.spawn(move || [1, 2].map(|n| sender.send(n).map(|()| sent.store(n, SeqCst))));
        let early = sent.load(SeqCst);
        assert_eq!(Vec::from_iter(receiver), [1, 2]);
        early
    })
}

#[test]
fn a_bounded_channel_holds_its_sender_back() {
    assert_eq!(real_outcomes(|| sent_unreceived(0)), [0]);
    assert_eq!(real_outcomes(|| sent_unreceived(1)), [0, 1]);
    assert_eq!(real_outcomes(|| sent_unreceived(2)), [0, 1, 2]);
}

#[test]
fn a_send_that_does_not_wait_says_why_it_failed() {
    fn try_send(bound: usize, receive: fn(Receiver<u8>)) -> &'static str {
        let (sender, receiver) = mpsc::sync_channel(bound);
        let task = thread::spawn(move || receive(receiver));
        let result = sender.try_send(1);
        drop(sender);
        task.join().unwrap();
        match result {
            Ok(()) => "sent",
            Err(TrySendError::Full(_)) => "full",
            Err(TrySendError::Disconnected(_)) => "closed",
        }
    }
    assert_eq!(real_outcomes(|| try_send(1, drop)), ["closed", "sent"]);
    assert_eq!(real_outcomes(|| try_send(0, drop)), ["closed", "full"]);
    assert_eq!(
        real_outcomes(|| try_send(0, |it| _ = it.recv())),
        ["full", "sent"]
    );
}
