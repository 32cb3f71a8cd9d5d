//! A destructor that joins, locks or asserts is ordinary code, and the first failure is reported.

use std::process::{Command, Stdio};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use accumulus::check::Program;
use accumulus::check::Property::Completes;
use accumulus::model::sync::atomic::AtomicU64;
use accumulus::model::sync::{Arc, Mutex};
use accumulus::model::thread;
use loom_tests::{race, violation};

struct OnDrop<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

#[test]
fn a_destructor_joins_a_thread_that_panics() {
    let program = |forbidden: u64| {
        Program::new(move || {
            let rows = Arc::new(AtomicU64::new(0));
            let theirs = Arc::clone(&rows);
            let reporter =
                thread::spawn(move || assert!(theirs.load(SeqCst) != forbidden, "first failure"));
            let _owner = OnDrop(Some(|| reporter.join().unwrap()));
            rows.fetch_add(1, SeqCst);
            rows.fetch_add(1, SeqCst);
        })
    };
    program(3).assert();
    assert!(violation(Completes, &program(1)).ends_with("first failure"));
}

#[test]
fn a_destructor_would_panic_again_or_wait_for_ever() {
    let cleanups: [fn(&Mutex<u8>); 2] = [
        |_| panic!("second failure"),
        |lock| drop((lock.lock(), lock.lock())),
    ];
    for cleanup in cleanups {
        let fail = move |lock: &Mutex<u8>| {
            let _guard = OnDrop(Some(|| cleanup(lock)));
            let seen = *lock.lock().unwrap();
            assert!(seen > 1, "first failure");
        };
        let program =
            Program::new(move || race(|lock: &Mutex<u8>| *lock.lock().unwrap() += 1, fail));
        let explanation = violation(Completes, &program);
        assert!(explanation.ends_with("first failure"), "{explanation}");
    }
}

#[test]
fn only_an_intended_panic_reaches_the_join() {
    let program = || {
        Program::new(|| {
            let quota = Arc::new(AtomicU64::new(0));
            let theirs = Arc::clone(&quota);
            let task =
                thread::spawn(move || assert!(theirs.fetch_add(1, SeqCst) == 0, "over quota"));
            quota.fetch_add(1, SeqCst);
            task.join().is_ok()
        })
    };
    let intended = program().expect_panic("over quota").outcomes().unwrap();
    assert_eq!(intended.set, [false, true].into());
    assert!(violation(Completes, &program().expect_panic("overflow")).ends_with("over quota"));
}

/// The harness takes the panic hook's lock as it exits, so no stopped thread may hold that.
#[test]
fn the_process_ends_after_a_panic_in_a_panic() {
    let test = "destructors::a_destructor_would_panic_again_or_wait_for_ever";
    let mut command = Command::new(std::env::current_exe().unwrap());
    let mut child = command
        .args(["--exact", test])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let status = (0..1200).find_map(|_| {
        std::thread::sleep(Duration::from_millis(50));
        child.try_wait().unwrap()
    });
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(status.is_some_and(|status| status.success()), "{status:?}");
}
