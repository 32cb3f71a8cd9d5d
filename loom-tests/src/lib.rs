//! Checks accumulus from outside, as a customer does. This library holds what the tests share.

pub mod litmus;
pub mod oracle;
pub mod seqlock;

use accumulus::check::{Coverage, Report, Verdict};
use accumulus::model::sync::Arc;
use accumulus::model::thread;

/// Runs `spawned` and `main` at once on one new `T`.
pub fn race<T, A, B>(
    spawned: impl FnOnce(&T) -> A + Send + 'static,
    main: impl FnOnce(&T) -> B,
) -> (A, B)
where
    T: Default + Send + Sync + 'static,
    A: Send + 'static,
{
    let shared = Arc::new(T::default());
    let theirs = Arc::clone(&shared);
    let thread = thread::spawn(move || spawned(&theirs));
    let mine = main(&shared);
    (thread.join().unwrap(), mine)
}

/// Asserts that nothing in `report` holds or is violated, for a reason that mentions `cause`.
#[track_caller]
pub fn assert_inconclusive(report: &Report, cause: &str) {
    assert!(!report.findings().is_empty());
    for finding in report.findings() {
        let result = (finding.verdict(), finding.coverage());
        assert_eq!(
            result,
            (Verdict::Inconclusive, Coverage::Partial),
            "{report}"
        );
        assert!(finding.note().unwrap().contains(cause), "{report}");
    }
}
